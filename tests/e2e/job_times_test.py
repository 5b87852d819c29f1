"""Turnaround, bounded slowdown and the GPU-weighted wait, recomputed from jobs.csv."""

import json
import math
import random

from harness import ProgramTest

FILES = ("--cluster", "nodes.csv", "--workload", "jobs.csv")


def percentile(values, percent):
    return sorted(values)[math.ceil(percent * len(values) / 100) - 1]


class JobTimes(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("nodes.csv", "node,model,gpus,sharing\na,L4,4,fractional\nb,L4,4,fractional\n")

    def test_a_worked_example(self):
        self.write("nodes.csv", "node,model,gpus\na,L4,4\n")
        self.write("jobs.csv", "job,arrival,duration,gpus\nfirst,0,100,4\nbrief,0,2,4\n"
                               "small,0,50,1\ncpu,0,5,0\nhuge,0,9,8\n")
        found = self.json("run", *FILES, "--queue", "fifo")
        # They wait 0, 100, 102 and 102 s, and take 100, 102, 152 and 107 s.
        self.assertAlmostEqual(found["wait_s"]["gpu_weighted_mean"], (4 * 100 + 102) / 9)
        self.assertEqual(found["turnaround_s"],
                         {"mean": 115.25, "p50": 102, "p95": 152, "p99": 152, "jobs": 4})
        self.assertAlmostEqual(found["bounded_slowdown"]["mean"], (1 + 10.2 + 3.04 + 10.7) / 4)
        self.assertRegex(self.packsim("run", *FILES, "--queue", "fifo").stdout,
                         r"bounded slowdown 6\.2\d*\s+\(of 4 finished\)")

    def test_a_fill_has_no_turnaround(self):
        self.write("jobs.csv", "job,gpus\na,1\n")
        found = self.json("run", *FILES)
        self.assertEqual((found["turnaround_s"]["p50"], found["bounded_slowdown"]["mean"],
                          found["wait_s"]["gpu_weighted_mean"]), (None, None, 0))

    def draw(self, seed, gangs):
        """Returns each job's duration and GPUs. Some last for months, and one never ends."""
        dice, jobs, arrival = random.Random(seed), {"kept": (5000, 1)}, 0
        text = "job,arrival,duration,gpus,replicas,priority,gang\nendless,0,,0.25,1,0,\n"
        jobs["endless"] = (None, 0.25)
        for i in range(150):
            arrival += dice.randrange(400) * (not gangs or i % 10 != 1)
            duration = dice.choice([0, 3, 9.5, 70, dice.randrange(3000), dice.randrange(3000)])
            duration += (i % 40 == 7) * 6e6
            gpus = 0 if duration > 1e6 else dice.choice([0, 0.25, 0.5, 1, 2, 4, 16])
            replicas = dice.choice([1, 1, 2])
            gang = f"g{i // 10}" if gangs and i % 10 < 2 else ""
            priority = 0 if gang else dice.choice([0, 50])
            text += f"j{i},{arrival},{duration},{gpus},{replicas},{priority},{gang}\n"
            jobs[f"j{i}"] = (duration, gpus * replicas)
        self.write("jobs.csv", text)
        self.write("running.csv", "job,gpus,duration,node,priority\nkept,1,5000,a,200\n")
        return jobs

    def times(self, jobs):
        """Each job's wait with its GPUs, its turnaround, and its bounded slowdown."""
        waits, turnarounds, slowdowns = [], [], []
        for row in self.rows("out/jobs.csv"):
            duration, gpus = jobs[row["job"]]
            if row["start_s"] and row["job"] != "kept":
                waits.append((round(float(row["start_s"]) - float(row["arrival_s"]), 3), gpus))
            if row["end_s"] and row["job"] != "kept":
                turnarounds.append(round(float(row["end_s"]) - float(row["arrival_s"]), 3))
                slowdowns.append(max(1, turnarounds[-1] / max(duration, 10)))
        return waits, turnarounds, slowdowns

    def test_they_follow_from_jobs_csv(self):
        for seed, options in enumerate(["--queue greedy", "--queue fifo --warmup 1h",
                                        "--queue fair", "--queue fair --checkpoint 1m",
                                        "--slowdown", "--queue none", "--queue fair"]):
            with self.subTest(options):
                jobs = self.draw(seed, gangs=seed == 6)
                self.packsim("run", *FILES, "--running", "running.csv", *options.split(),
                             "--out", "out", "--no-plots")
                found = json.loads(self.read("out/summary.json"))
                waits, turnarounds, slowdowns = self.times(jobs)
                self.assertEqual(found["evictions"]["preemptions"] > 0, "fair" in options)
                self.assertEqual(found["turnaround_s"]["jobs"], len(turnarounds))
                for percent in (50, 95, 99):
                    self.assertEqual(found["turnaround_s"][f"p{percent}"],
                                     percentile(turnarounds, percent))
                self.assertAlmostEqual(found["bounded_slowdown"]["mean"],
                                       sum(slowdowns) / len(slowdowns))
                self.assertAlmostEqual(found["wait_s"]["gpu_weighted_mean"],
                                       sum(wait * gpus for wait, gpus in waits)
                                       / sum(gpus for _, gpus in waits))
                self.assert_cdfs({"wait_s": [wait for wait, _ in waits],
                                  "turnaround_s": turnarounds, "bounded_slowdown": slowdowns})

    def assert_cdfs(self, values):
        rows = self.rows("out/cdf.csv")
        for row in rows:
            at_most = sum(value <= float(row["value"]) for value in values[row["metric"]])
            self.assertEqual((int(row["jobs"]), float(row["share"])),
                             (at_most, at_most / len(values[row["metric"]])), row)
        for metric, each in values.items():
            steps = [float(row["value"]) for row in rows if row["metric"] == metric]
            for value in each:
                self.assertLessEqual(min(step for step in steps if step >= value),
                                     max(value * 1.13, 0.01))
