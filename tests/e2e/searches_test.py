"""The two searches agree on clusters and mixes too large for the engine's own tests."""

import random

from harness import ProgramTest


class Searches(ProgramTest):
    def assert_same_placements(self, nodes, gpus, shapes, jobs, *options):
        rng = random.Random(nodes)
        self.write("c.csv", f"count,model,gpus,cpu\n{nodes - 40},T4,{gpus},32\n40,L4,2,24\n")
        asks = [(rng.choice((0, 1, 1, 0.25, 0.5, rng.randint(1, 99) / 100)), rng.randint(1, 9000))
                for _ in range(shapes)]
        self.write("w.csv", "arrival,duration,gpus,cpu\n" + "".join(
            "{},{},{},{}m\n".format(job, rng.randint(1, jobs), *rng.choice(asks))
            for job in range(jobs)))
        for engine in ("fast", "scan"):
            self.packsim("run", "--cluster", "c.csv", "--workload", "w.csv", "--engine", engine,
                         "--out", engine, "--no-plots", *options)
        for name in ("placements.csv", "jobs.csv", "summary.json"):
            self.assertTrue(self.read(f"fast/{name}") == self.read(f"scan/{name}"), name)
        return self.rows("fast/placements.csv")

    def test_fgd_on_boards_of_several_pages(self):
        placed = self.assert_same_placements(2200, 1, 12, 6000, "--policy", "fgd", "--mode", "fill")
        self.assertGreater(len({row["node"] for row in placed}), 2100)

    def test_more_recurring_shapes_than_boards(self):
        placed = self.assert_same_placements(120, 4, 400, 8000, "--policy", "fgd", "--load", "1")
        self.assertEqual(len(placed), 8000)

    def test_lifetime_on_more_nodes_than_it_scores(self):
        placed = self.assert_same_placements(400, 4, 1500, 5000, "--policy", "lifetime",
                                             "--load", "1", "--estimates", "noisy:1")
        self.assertEqual(len(placed), 5000)

    def test_more_recurring_shapes_than_the_memo_holds(self):
        placed = self.assert_same_placements(60, 4, 1500, 8000, "--policy", "least-waste",
                                             "--load", "1")
        self.assertEqual(len(placed), 8000)
