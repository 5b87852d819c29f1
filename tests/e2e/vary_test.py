"""--vary: what a seed changes in a replayed trace, and what it leaves."""

import collections
import random

from dumps import messages
from harness import ProgramTest

FILES = ("--cluster", "nodes.csv", "--workload", "jobs.csv")
KINDS = [(8, 64), (8, 32), (4, 32), (4, 16), (2, 16), (8, 64), (4, 32), (2, 8)]


class Vary(ProgramTest):
    def setUp(self):
        super().setUp()
        self.nodes([f"n{i * 3},{gpus},{cpu}" for i, (gpus, cpu) in enumerate(KINDS)])
        rng, clock, self.arrivals, rows = random.Random(1), 1000.0, {}, []
        for i in range(900):
            clock += rng.expovariate(1 / (60 if clock // 3600 % 24 < 8 else 300)) * (i % 10 > 0)
            self.arrivals[f"j{i}"] = round(clock, 3)
            rows.append(f"j{i},{clock:.3f},{rng.randint(60, 2000)},{rng.choice([1, 1, 2, 4])},"
                        f"{rng.choice([2, 4, 8, 12])}\n")
        self.write("jobs.csv", "job,arrival,duration,gpus,cpu\n" + "".join(rows))

    def nodes(self, rows, header="node,gpus,cpu"):
        self.write("nodes.csv", "\n".join([header, *rows]) + "\n")

    def figures(self, *options):
        result = self.json("run", *FILES, *options)
        return result["wait_s"]["mean"], result["jobs"]["waited"]

    def test_under_ties_the_order_of_the_rows_decides_nothing(self):
        rows = self.read("nodes.csv").splitlines()[1:]
        for options in ((), ("--policy", "fgd"), ("--policy", "random"), ("--system", "kai"),
                        ("--system", "slurm"), ("--mtbf", "1d", "--mttr", "1h")):
            varied = set()
            for order in range(3):
                random.Random(order).shuffle(rows)
                self.nodes(rows)
                varied.add(self.figures("--vary", "ties", "--seed", 5, *options))
            self.assertEqual(len(varied), 1, options)

    def test_nor_does_it_where_the_rows_have_no_names(self):
        rows = [f"{gpus},{cpu}" for gpus, cpu in KINDS]
        plain, varied = set(), set()
        for order in range(4):
            random.Random(order).shuffle(rows)
            self.nodes(rows, "gpus,cpu")
            plain.add(self.figures())
            varied.add(self.figures("--vary", "ties"))
        self.assertEqual((len(plain) > 1, len(varied)), (True, 1))

    def test_a_node_that_is_down_leaves_the_order_of_the_others(self):
        self.write("jobs.csv", "arrival,duration,gpus\n0,9,1\n1,9,1\n")

        def used(down):
            self.nodes([f"n{i},1,{'down' if f'n{i}' == down else ''}" for i in range(6)],
                       "node,gpus,state")
            self.packsim("run", *FILES, "--vary", "ties", "--out", "out", "--no-plots")
            return [row["node"] for row in self.rows("out/placements.csv")]
        all_up = used(None)
        for idle in {f"n{i}" for i in range(6)} - set(all_up):
            self.assertEqual(used(idle), all_up)

    def test_every_equal_node_wins_a_tie_as_often(self):
        self.nodes(["a,1,8", "b,1,8", "c,1,16"])
        self.write("jobs.csv", "job,arrival,duration,gpus\nj,0,1,1\n")
        wins = collections.Counter()
        for seed in range(90):
            self.packsim("run", *FILES, "--policy", "first-fit", "--vary", "ties", "--seed", seed,
                         "--out", "out", "--no-plots")
            wins[self.rows("out/placements.csv")[0]["node"]] += 1
        self.assertTrue(all(18 <= wins[node] <= 42 for node in "abc"), wins)

    def test_arrivals_keep_their_hour_their_span_and_their_bursts(self):
        seen = set()
        for seed in (1, 2):
            self.packsim("run", *FILES, "--vary", "arrivals", "--seed", seed, "--out", "out",
                         "--no-plots")
            drawn = {job["job"]: float(job["arrival_s"]) for job in self.rows("out/jobs.csv")}
            self.assertEqual({job: time // 3600 for job, time in drawn.items()},
                             {job: time // 3600 for job, time in self.arrivals.items()})
            for end in (min, max):
                self.assertEqual(end(drawn.values()), end(self.arrivals.values()))
            for i in range(10, 900, 10):
                self.assertEqual(drawn[f"j{i}"], drawn[f"j{i - 1}"])
            # Two uniform times in an hour are a third of it apart on average.
            moved = sum(abs(drawn[job] - self.arrivals[job]) for job in drawn) / len(drawn)
            self.assertAlmostEqual(moved, 1200, delta=200)
            seen.add(drawn["j50"])
        self.assertEqual(len(seen), 2)

    def test_the_runs_of_a_gang_stay_apart_and_whole(self):
        self.write("jobs.csv", "job,arrival,duration,gpus,gang,recorded_wait\n" + "".join(
            f"head,{t},5,1,g,0\ntail,{t + 90},5,2,g,0\n" for t in range(0, 7000, 100)))
        summary = self.json("run", *FILES, "--vary", "arrivals", "--out", "out", "--no-plots")
        jobs = self.rows("out/jobs.csv")
        self.assertEqual([job["start_s"] for job in jobs[::2]],
                         [job["start_s"] for job in jobs[1::2]])
        self.assertIn("gangs of several rows: 70,", messages(summary, "Gangs")[0])
        self.assertNotIn("backtest", summary)

    def test_run_repeats_any_seed_of_a_comparison(self):
        options = ("--vary", "ties,arrivals", "--load", "0.7")
        result = self.json("compare", *FILES, *options, "--policy", "best-fit,spread", "--seeds",
                           "1..3", "--out", "all", "--no-plots")
        self.assertTrue(result["cases"][0]["seeds_matter"])
        for run in self.rows("all/runs.csv"):
            wait, _ = self.figures(*options, "--policy", run["policy"], "--seed", run["seed"])
            self.assertEqual(float(run["wait_s.mean"]), wait)

    def test_a_plan_holds_on_every_seed(self):
        self.write("types.csv", "node,gpus,cpu,cost_per_hour\nnew,2,16,1\n")
        options = ("--vary", "ties,arrivals")
        plan = self.json("plan", *FILES, *options, "--add", "types.csv", "--target",
                         "wait_s.mean<=20s", "--out", "plan", "--no-plots")
        self.assertGreater(len(plan["search"]["seeds"]), 1)
        self.write("nodes.csv", self.read("plan/cluster.csv"))
        waits = [self.figures(*options, "--seed", seed)[0] for seed in plan["search"]["seeds"]]
        self.assertEqual(max(waits), plan["targets"][0]["planned"])
        self.assertLessEqual(max(waits), 20)

    def test_an_unvaried_replay_is_told_of_it_once(self):
        self.write("jobs.csv", "arrival,duration,gpus\n0,60,1\n10,60,2\n20,60,1\n")
        self.write("types.csv", "node,gpus,cpu,cost_per_hour\nnew,2,16,1\n")
        for command in (("compare", "--policy", "best-fit,spread"),
                        ("plan", "--add", "types.csv", "--target", "wait_s.mean<=1d")):
            self.assertEqual(self.packsim(*command, *FILES).stdout.count("--vary"), 1)
            self.assertNotIn("--vary", self.packsim(*command, *FILES, "--vary", "ties").stdout)

    def test_what_cannot_vary_is_said(self):
        for options in (("--vary", "arrivals", "--mode", "fill"),
                        ("--vary", "ties", "--system", "slurm")):
            self.assertEqual(len(messages(self.json("run", *FILES, *options), "NothingToVary")), 1)
        self.assertIn("did you mean 'arrivals'", self.refused("run", *FILES, "--vary", "arrival"))
        self.assertIn("one of them",
                      self.refused("run", *FILES, "--vary", "ties", "--ties", "name"))
        self.assertEqual(self.figures("--vary", "none", "--seed", 3), self.figures())
