"""least-waste against fgd on the 17 openb traces, on the paper's seeds."""

import statistics

from harness import SHARED, ProgramTest

OPENB = SHARED / "traces/openb-2023"


class LeastWaste(ProgramTest):
    def test_it_beats_fgd_on_every_trace(self):
        traces = sorted(OPENB.glob("openb_pod_list_*.csv"))
        self.assertEqual(len(traces), 17)
        self.packsim("compare", "--cluster", OPENB / "openb_node_list_gpu_node.csv",
                     *(word for trace in traces for word in ("--workload", trace)),
                     "--mode", "fill", "--load", "1.3", "--policy", "fgd,least-waste",
                     "--seeds", "42..51", "--out", "out", "--no-plots", "--quiet")
        runs = self.rows("out/runs.csv")
        self.assertEqual(len(runs), 17 * 2 * 10)

        def gain(trace, percent):
            ours, theirs = (statistics.mean(float(run[f"fill.allocated_at_{percent}"]) for run in runs
                                            if (run["workload"], run["policy"]) == (trace.name, policy))
                            for policy in ("least-waste", "fgd"))
            return 100 * (ours - theirs)

        full = sorted(gain(trace, 100) for trace in traces)
        half = min(gain(trace, 50) for trace in traces)
        print(f"gain at 100%: mean {statistics.mean(full):.2f}, least {full[0]:.2f}, third least "
              f"{full[2]:.2f} points; at 50%: least {half:.2f}")
        self.assertGreaterEqual(full[0], 0)
        self.assertGreaterEqual(full[2], 0.5)
        self.assertGreaterEqual(statistics.mean(full), 1.25)
        self.assertGreaterEqual(half, -0.1)
