"""The noise-aware gate, on the steady cases that lab/steady.py makes of openb's default trace."""

import json
import random
import subprocess
import sys

from harness import PACKSIM, SHARED, ProgramTest

sys.dont_write_bytecode = True
sys.path.insert(0, str(SHARED / "lab"))
import steady  # noqa: E402

PODS = SHARED / "traces/openb-2023/openb_pod_list_default.csv"
GATE = ("--workload", "jobs.csv", "--limit", "wait_s.mean<=+5%", "--quiet")
SEEDED = ("--baseline", "seeded.json", "--vary", "ties,arrivals")


def reordered(rows, seed):
    """With new names, by which no order can be restored."""
    shuffled = random.Random(seed).sample(rows, len(rows))
    return [f"n{i},{row.split(',', 1)[1]}" for i, row in enumerate(shuffled)]


class Gate(ProgramTest):
    def case(self, seed):
        """Writes the case at load 0.85, and returns the header and the rows of its nodes."""
        gpus = steady.write_nodes(self.folder / "nodes.csv")
        steady.write_jobs(self.folder / "jobs.csv", self.pods, 0.85 * gpus, seed)
        header, *rows = self.read("nodes.csv").splitlines()
        return header, rows

    @classmethod
    def setUpClass(cls):
        cls.pods = steady.rows(PODS)

    def store(self, *options):
        self.packsim("check", "--cluster", "nodes.csv", *GATE, *options, "--update")

    def fails(self, header, rows, *options):
        self.write("changed.csv", "\n".join([header, *rows]) + "\n")
        done = subprocess.run([PACKSIM, "check", "--cluster", "changed.csv", *GATE, *options,
                               "--json"], cwd=self.folder, capture_output=True, check=False)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        return not json.loads(done.stdout)["passed"]

    def test_it_passes_a_hundred_reorderings(self):
        header, rows = self.case(1)
        # The first 12 hours, in which the cluster fills, to save time.
        head, *jobs = self.read("jobs.csv").splitlines()
        self.write("jobs.csv", "\n".join([head, *jobs[:len(jobs) // 6]]) + "\n")
        gates = {"one run": ("--baseline", "plain.json"),
                 "five seeds": (*SEEDED, "--seeds", "1..5")}
        failures = {}
        for name, options in gates.items():
            self.store(*options)
            failures[name] = sum(
                self.fails(header, reordered(rows, order), *options)
                for order in range(100))
        print(f"of 100 reorderings, the gate fails {failures}")
        self.assertGreater(failures["one run"], 20)
        self.assertLessEqual(failures["five seeds"], 5)

    def test_it_catches_the_loss_of_a_tenth_of_the_nodes(self):
        caught = 0
        for seed in range(1, 11):
            header, rows = self.case(seed)
            lost = random.Random(seed).sample(rows, len(rows) // 10)
            self.store(*SEEDED, "--seeds", "1..8", "--load", "0.85")
            caught += self.fails(header, [row for row in rows if row not in lost], *SEEDED,
                                 "--load", "0.85")
        print(f"the loss is caught in {caught} of 10 workloads")
        self.assertGreaterEqual(caught, 9)
