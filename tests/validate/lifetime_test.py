"""lifetime against the best other policy, on openb mixes and seeds that it was not tuned on."""

import statistics
import subprocess
import sys

from harness import SHARED, ProgramTest

OPENB = SHARED / "traces/openb-2023"
MIXES = ("cpu050", "cpu200", "gpushare40", "gpushare80", "gpuspec20", "gpuspec25")
OTHERS = ("best-fit", "fgd", "least-waste")


class Lifetime(ProgramTest):
    def steady_cases(self, load, seeds):
        words = ["--cluster", f"{MIXES[0]}/nodes.csv", "--warmup", "12h"]
        for mix in MIXES:
            for seed in seeds:
                subprocess.run([sys.executable, SHARED / "lab/steady.py",
                                OPENB / f"openb_pod_list_{mix}.csv", load, str(seed), mix],
                               cwd=self.folder, check=True)
                (self.folder / mix / "jobs.csv").rename(self.folder / f"{mix}-{seed}.csv")
                words += ["--workload", f"{mix}-{seed}.csv"]
        return words

    def figures(self, metric, policies, *options):
        """For each policy, its figure in each case."""
        self.packsim("compare", "--policy", ",".join(policies), "--out", "out", "--no-plots",
                     "--quiet", *options)
        runs = self.rows("out/runs.csv")
        return [[float(run[metric]) for run in runs if run["policy"] == policy]
                for policy in policies]

    def test_it_allocates_more(self):
        options = [*self.steady_cases("1", [201]), "--queue", "none"]
        ours, *others = self.figures("utilization.allocated", ("lifetime", *OTHERS), *options)
        blind, = self.figures("utilization.allocated", ["lifetime"], *options,
                              "--estimates", "none")
        gain = statistics.mean(100 * (mine - max(rest)) for mine, *rest in zip(ours, *others))
        least = min(100 * (mine - fgd) for mine, fgd in zip(blind, others[OTHERS.index("fgd")]))
        print(f"{gain:.2f} points more; with no estimates at least {least:+.2f} against fgd")
        self.assertEqual(len(ours), len(MIXES))
        self.assertGreaterEqual(gain, 1.5)
        self.assertGreaterEqual(least, -0.5)

    def test_it_cuts_the_wait(self):
        options = [*self.steady_cases("0.87", [201, 202]), "--queue", "greedy"]
        best = list(map(min, *self.figures("wait_s.mean", OTHERS, *options)))
        for estimates, target in (("exact", 45), ("noisy:1", 35)):
            ours, = self.figures("wait_s.mean", ["lifetime"], *options, "--estimates", estimates)
            saved = statistics.mean(100 * (1 - mine / other) for mine, other in zip(ours, best))
            print(f"{saved:.0f}% less wait with estimates {estimates}")
            self.assertGreaterEqual(saved, target)

    def test_it_fills_as_well_as_least_waste(self):
        options = ["--cluster", OPENB / "openb_node_list_gpu_node.csv", "--mode", "fill",
                   "--load", "1.05", "--seeds", "201"]
        for mix in MIXES:
            options += ["--workload", OPENB / f"openb_pod_list_{mix}.csv"]
        ours, theirs = self.figures("fill.allocated_at_100", ("lifetime", "least-waste"), *options)
        self.assertGreaterEqual(100 * (statistics.mean(ours) - statistics.mean(theirs)), -0.1)
        ours, fgd = self.figures("fill.allocated_at_50", ("lifetime", "fgd"), *options)
        self.assertGreaterEqual(min(100 * (mine - other) for mine, other in zip(ours, fgd)), -0.1)
