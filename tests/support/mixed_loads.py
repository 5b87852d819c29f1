"""Seeded small workloads with every sort of job, and what must hold of any run of them."""

import csv
import random
from collections import defaultdict

from scheduling import SystemTest

COLUMNS = "job,arrival,duration,gpus,replicas,min_replicas,gang,within,queue,preemptible,cpu"


def mixed_jobs(draw, count):
    rows, now = [COLUMNS], 0
    for number in range(count):
        now += draw.randrange(25)
        sort, queue = draw.randrange(9), draw.choice("abc")
        may_go = draw.choice(["yes"] * 5 + ["no"])
        for row in range(draw.randint(2, 3) if sort == 0 else 1):
            replicas = draw.randint(2, 4) if sort in (1, 2) else 1
            gpus = draw.choice([0.25, 0.5, 0.7] if sort > 6 else [1, 1, 2] if sort < 3
                               else [0, 1, 2, 4])
            rows.append(",".join(map(str, [
                f"j{number}-{row}", now, draw.choice([5, 40, 200, 900]) + draw.randrange(40), gpus,
                replicas, 1 if sort == 1 else "", f"g{number}" if sort == 0 else "",
                "rack" if sort == 2 and draw.random() < .5 else "", queue, may_go,
                draw.randint(1, 6)])))
    return "\n".join(rows)


class MixedLoadTest(SystemTest):
    def mixed(self, seed, *options):
        """Limits, faults, speeds and renting each come with some seeds."""
        draw = random.Random(seed)
        nodes = "node,count,model,gpus,cpu,rack,billing,cost_per_hour\n"
        nodes += "a,2,A100,4,16,r1,,1\nb,2,V100,4,16,r2,,1\n"
        if seed % 5 == 1:
            nodes += "c,2,A100,4,16,r3,per-use,2\n"
        words = ["--topology", "rack", "--seed", seed]
        if seed % 3 == 0:
            words += ["--queues", self.write("queues.csv", "queue,parent,limit,quota\nab,,10,10\n"
                                             "a,ab,8,4\nb,ab,,6\nc,,,6\n")]
        if seed % 4 == 0:
            words += ["--speeds", self.write("speeds.csv", "model,speed\nA100,2\nV100,1\n")]
        if seed % 7 == 2:
            words += ["--mtbf", "20m", "--mttr", "1m", "--checkpoint", "30s"]
        jobs = mixed_jobs(draw, 60)
        run = self.simulate(nodes, jobs, *words, *options)
        self.assertEqual(run.summary["jobs"]["waiting"], 0, seed)
        self.assertEqual(run.summary["jobs"]["finished"], run.summary["jobs"]["started"], seed)
        self.assert_never_overbooked(run, seed, jobs)
        return run

    def assert_never_overbooked(self, run, seed, jobs):
        shares = {row["job"]: min(float(row["gpus"]), 1)
                  for row in csv.DictReader(jobs.splitlines())}
        changes = defaultdict(list)
        for job, rows in run.placements.items():
            for row in rows:
                if row["gpu"]:
                    changes[row["node"], row["gpu"]] += [(float(row["start_s"]), shares[job]),
                                                         (float(row["end_s"]), -shares[job])]
        for steps in changes.values():
            held = 0
            for _, share in sorted(steps):
                held += share
                self.assertLess(held, 1.001, seed)
