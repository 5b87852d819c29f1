"""Plans for seeded mixed fleets, against giving every purchase in supply to `packsim run`."""

import itertools
import os
import random

from harness import ProgramTest

INSTANCES = range(int(os.environ.get("PACKSIM_PLAN_INSTANCES", 10)))
NODE_NAMED_COLUMNS = "node,model,gpus,sharing,cpu,memory,taints,res:nic,cost_per_hour"
JOB_COLUMNS = "arrival,duration,gpus,gpu_memory,cpu,memory,vendor,tolerations,res:nic,group,max_per_node"
HARDWARE = ["H100-80GB,2,", "H100-80GB,1,mig", "L40S,4,", "L40S,2,time-slicing:2", "L40S,2,exclusive",
            "MI300X,1,partition:QPX", "MI300X,2,", "GB10,1,"]
SUPPLY = 2


def node(draw, name):
    hardware = draw.choice(HARDWARE)
    memory = "" if hardware.startswith("GB10") else draw.choice(["", "128Gi"])
    return (f"{name},{hardware},{draw.choice(['', 16, 48])},{memory},"
            f"{draw.choice(['', '', '', 'own'])},{draw.choice([2, 4])},{draw.randrange(2, 9)}")


def job(draw):
    gpus = draw.choice(["0,", "1,", "1,", "0.25,", "0.5,", "1,9Gi", "1,30Gi"])
    return (f"{draw.randrange(40)},{draw.randrange(1, 60)},{gpus},{draw.choice([1, 4, 6])},"
            f"{draw.choice([1, 20, 40])}Gi,{draw.choice([''] * 9 + ['nvidia'])},"
            f"{draw.choice(['', 'own'])},{draw.choice([0, 0, 1])},{draw.choice([',', ',', 'g,2'])}")


class Oracle(ProgramTest):
    def table(self, name, heading, rows):
        return self.write(name, "\n".join([heading, *rows, ""]))

    def options(self, draw):
        words = ["--workload", self.table("jobs.csv", JOB_COLUMNS, [job(draw) for _ in range(9)]),
                 "--system", draw.choice(["none"] * 4 + ["aim", "gpustack", "hami", "kai", "kamiwaza"])]
        if draw.random() < 0.3:
            words += ["--running", self.table("pods.csv", "job,node,gpus,duration", ["p,old,1,30"])]
        return words + draw.choice([[], [], ["--queue", "fifo"], ["--mode", "fill"]])

    def test_the_plan_is_the_cheapest_that_run_accepts_and_the_bound_is_no_higher(self):
        bought = 0
        for seed in INSTANCES:
            draw = random.Random(seed)
            today, types = node(draw, "old"), [node(draw, name) for name in "abc"]
            options = self.options(draw)
            rank, limit = draw.choice([("max", 0), ("max", 20), ("p50", 0), ("mean", 4)])
            cheapest = None
            for counts in sorted(itertools.product(range(SUPPLY + 1), repeat=3),
                                 key=lambda counts: self.cost(types, counts)):
                rows = [f"{today},1", *(f"{row},{n}" for row, n in zip(types, counts) if n)]
                run = self.json("run", "--cluster", self.table("try.csv", NODE_NAMED_COLUMNS + ",count", rows),
                                *options)
                if run["jobs"]["started"] == run["jobs"]["total"] and run["wait_s"][rank] <= limit:
                    cheapest = self.cost(types, counts)
                    break
            with self.subTest(seed=seed):
                plan = self.json(
                    "plan", "--cluster", self.table("nodes.csv", NODE_NAMED_COLUMNS, [today]), "--add",
                    self.table("types.csv", NODE_NAMED_COLUMNS + ",max_count", [f"{t},{SUPPLY}" for t in types]),
                    *options, "--target", f"wait_s.{rank}<={limit}", "--out", "out", "--no-plots",
                    status=int(cheapest is None))
                self.assertEqual((plan["cost_per_hour"], plan["proved"]), (cheapest, True))
                if cheapest:
                    self.assertLessEqual(plan["lower_bound_cost_per_hour"], cheapest)
                    again = self.json("run", "--cluster", "out/cluster.csv", *options)
                    for section in ("jobs", "wait_s", "utilization"):
                        self.assertEqual(again[section], plan["summary"][section])
                    bought += 1
        self.assertGreater(bought, len(INSTANCES) // 3)

    @staticmethod
    def cost(types, counts):
        return sum(int(row.split(",")[-1]) * count for row, count in zip(types, counts))
