"""lifetime knows no more of durations than --estimates tells it."""

import random

from harness import ProgramTest

JOBS = 600


class Lifetime(ProgramTest):
    def places(self, lengthen, estimates):
        """`lengthen` is added to the jobs that outlast the last arrival, which shows in no event
        before the last placement."""
        rng, rows = random.Random(1), ["arrival,duration,gpus"]
        for arrival in range(JOBS):
            duration = 1 + int(rng.lognormvariate(3, 1.5))
            duration += lengthen * (arrival + duration >= JOBS)
            rows.append(f"{arrival},{duration},{rng.choice((0.25, 0.5, 0.5, 1, 1, 4))}")
        self.write("c.csv", "count,model,gpus\n16,T4,4\n")
        self.write("w.csv", "\n".join(rows) + "\n")
        self.packsim("run", "--cluster", "c.csv", "--workload", "w.csv", "--policy", "lifetime",
                     "--queue", "none", "--estimates", estimates, "--out", "out", "--no-plots")
        return sorted((row["job"], row["node"], row["gpu"])
                      for row in self.rows("out/placements.csv"))

    def test_with_no_estimates_the_future_does_not_move_a_job(self):
        self.assertEqual(self.places(0, "none"), self.places(100000, "none"))
        self.assertNotEqual(self.places(0, "exact"), self.places(100000, "exact"))
