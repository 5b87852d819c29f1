"""Every system on a real trace: both searches agree, and inspect gives the known readings."""

import unittest

from harness import SHARED, ProgramTest

OPENB = ["--cluster", SHARED / "traces/openb-2023/openb_node_list_gpu_node.csv",
         "--workload", SHARED / "traces/openb-2023/openb_pod_list_default.csv"]


class Openb(ProgramTest):
    def test_fast_equals_scan(self):
        for system in ["kamiwaza", "aim", "gpustack", "kai", "hami"]:
            run = ["run", *OPENB, "--system", system, "--mode", "fill", "--load", "1.3"]
            fast = self.json(*run)
            self.assertEqual(fast, self.json(*run, "--engine", "scan"), system)
            used = fast["utilization"]
            print(f"{system}: {used['final']:.2%} allocated, {used['requested']:.2%} requested")

    def test_demand(self):
        workload = self.json("inspect", *OPENB)["workload"]
        self.assertAlmostEqual(workload["gpus_requested"], 6086.8, 6)
        self.assertAlmostEqual(workload["peak_gpus"], 65.6, 1)


if __name__ == "__main__":
    unittest.main()
