"""What must hold of every plan, on seeded small clusters. `packsim run` is the judge."""

import csv
import itertools
import os
import random

from harness import ProgramTest, plain_build_only

INSTANCES = range(int(os.environ.get("PACKSIM_PLAN_INSTANCES", 24)))
MODELS = ["H100-80GB", "L40S", "A100-80GB"]


def node(draw, name):
    return f"{name},{draw.choice(MODELS)},{draw.choice([1, 2, 4])},{draw.choice([16, 32])}"


def job(draw, number):
    ask = draw.choice(["1,", "1,", "2,", "0.5,", "1,20Gi"])
    return (
        f"j{number},{draw.randrange(60)},{draw.randrange(1, 60)},{ask},{draw.choice([1, 4, 6])},"
        f"{draw.choice(['', '', *MODELS])}")


class Properties(ProgramTest):

    def table(self, name, heading, rows):
        return self.write(name, "\n".join([heading, *rows, ""]))

    def instance(self, seed):
        """Writes the files. Returns the options of a run, the target, and the random stream."""
        draw = random.Random(seed)
        self.today = [node(draw, f"old{n}") for n in range(draw.randrange(1, 5))]
        self.offers = [
            f"{model.lower()},{model},{draw.choice([2, 4])},32,{draw.randrange(2, 9)}"
            for model in MODELS
        ]
        self.table("nodes.csv", "node,model,gpus,cpu", self.today)
        self.table("offers.csv", "node,model,gpus,cpu,cost_per_hour", self.offers)
        self.table("jobs.csv", "job,arrival,duration,gpus,gpu_memory,cpu,models",
                   [job(draw, number) for number in range(draw.randrange(6, 30))])
        options = draw.choice([[], [], ["--queue", "fifo"], ["--queue", "easy"],
                               ["--policy", "spread"], ["--policy", "fgd"], ["--system", "kai"]])
        return ["--workload", "jobs.csv", *options], draw.choice([("max", 0), ("p95", 15),
                                                                  ("mean", 3)]), draw

    def plan(self, options, target, *more):
        return self.json("plan", "--cluster", "nodes.csv", "--add", "offers.csv", *options,
                         "--answer-only",
                         "--target", "wait_s.%s<=%d" % target, *more)

    def holds_without(self, down, options, target):
        rows = self.rows("out/cluster.csv")
        with open(self.folder / "less.csv", "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, [*rows[0], "state"])
            writer.writeheader()
            for row in rows:
                for name in self.names(row):
                    single = {"count": 1} if "count" in row else {}
                    writer.writerow({
                        **row,
                        **single, "node": name,
                        "state": "down" if name in down else ""
                    })
        run = self.json("run", "--cluster", "less.csv", *options)
        self.assertEqual(run["jobs"]["started"], run["jobs"]["total"], down)
        self.assertLessEqual(run["wait_s"][target[0]], target[1], down)
        return run["wait_s"][target[0]]

    @staticmethod
    def names(row):
        count = int(row.get("count") or 1)
        return [f"{row['node']}-{n}" for n in range(count)] if count > 1 else [row["node"]]

    def test_a_plan_with_spares_holds_with_each_set_of_nodes_down(self):
        for seed in INSTANCES:
            with self.subTest(seed=seed):
                options, target, draw = self.instance(seed)
                spare = 2 if seed % 6 == 5 else 1
                if draw.random() < 0.4:
                    options += [
                        "--running",
                        self.table("pods.csv", "job,node,gpus,duration", ["p,old0,1,40"])
                    ]
                plan = self.plan(options, target, "--spare", spare, "--out", "out", "--no-plots")
                nodes = [name for row in self.rows("out/cluster.csv") for name in self.names(row)]
                waits = {
                    frozenset(down): self.holds_without(down, options, target)
                    for down in itertools.combinations(nodes, spare)
                }
                self.assertEqual(waits[frozenset(plan["spare"]["worst"])], max(waits.values()))
                self.assertGreaterEqual(plan["targets"][0]["planned"], max(waits.values()))

    def variations(self):
        for seed in INSTANCES:
            options, target, draw = self.instance(seed)
            options += draw.choice([[], ["--spare", 1], ["--growth", 1.5],
                                    ["--growth", 2, "--growth-mode", "independent"]])
            options += draw.choice([[], ["--max-trials", 12]])
            yield seed, options, target, draw

    @plain_build_only
    def test_an_offer_that_no_job_can_use_changes_nothing(self):
        for seed, options, target, draw in self.variations():
            with self.subTest(seed=seed):
                before = self.plan(options, target)
                self.offers.insert(draw.randrange(4), "decoy,T4,8,0.5,0.01")
                self.table("offers.csv", "node,model,gpus,cpu,cost_per_hour", self.offers)
                after = self.plan(options, target)
                for key in ("add", "targets", "proved", "alternatives",
                            "lower_bound_cost_per_hour"):
                    self.assertEqual(after[key], before[key])

    @plain_build_only
    def test_pods_that_compete_for_nothing_change_nothing(self):
        for seed, options, target, draw in self.variations():
            with self.subTest(seed=seed):
                before = self.plan(options, target)
                # Every node has more memory than they take, and no job asks for any.
                pods = [
                    f"p{n},{draw.choice(self.today).split(',')[0]},0,1Mi"
                    for n in range(draw.choice([3, 300]))
                ]
                after = self.plan(
                    [*options, "--running",
                     self.table("pods.csv", "job,node,gpus,memory", pods)], target)
                for key in ("add", "targets"):
                    self.assertEqual(after[key], before[key])
