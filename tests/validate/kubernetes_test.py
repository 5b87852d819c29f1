"""Real Kubernetes dumps and the InfiniteHBD fault trace, against their known readings."""

import json
import os
import subprocess
import sys

from harness import PACKSIM, SHARED
from reading import ReadingTest

SAMPLES = SHARED / "samples"
FAULTS = SHARED / "traces/infinitehbd-faults-2024/fault_trace.json"


class KubernetesSamples(ReadingTest):
    def test_unlabelled_node(self):
        found = self.json("inspect", "--cluster", SAMPLES / "k8s-nodes-unlabelled.json", "--out", "csv")
        device, = found["cluster"]["devices"]
        self.assertEqual((found["cluster"]["nodes"], device["gpus"], device["gpu_memory_mib"]), (1, 4, None))
        self.assertIn("PartialDiscovery", [notice["code"] for notice in found["notices"]])
        row, = self.rows("csv/cluster.csv")
        self.assertEqual((row.get("model", ""), row["res:rdma/hca"]), ("", "1000"))

    def test_label_map_under_mixed_mig(self):
        found = self.json("inspect", "--cluster", SAMPLES / "k8s-labels-h100-mig-mixed.json")
        self.assertEqual([(each["model"], each["gpus"], each["gpu_memory_mib"], each["sharing"])
                          for each in found["cluster"]["devices"]],
                         [("H100-80GB", 1, 81559, "mig:3g.40gb+2g.20gb+2x1g.10gb")])

    def test_pending_pod_that_is_bound(self):
        pods, nodes = SAMPLES / "k8s-pods-pending.json", SAMPLES / "k8s-nodes-unlabelled.json"
        found = self.json("inspect", "--workload", pods)["workload"]
        self.assertEqual((found["jobs"], found["gpus_requested"], found["skipped"]["no_containers"]), (1, 1, 1))
        self.write("none.csv", "job,cpu\nidle,0\n")
        used = self.json("run", "--cluster", nodes, "--running", pods, "--workload", "none.csv")["utilization"]
        self.assertEqual(used["final"], 1 / 4)
        self.assertAlmostEqual(used["cpu"], 4 / 24)
        self.assertAlmostEqual(used["memory"], 40 * 1024 / (227951272 // 1024))

    def test_round_trips(self):
        for nodes in ("k8s-nodes-unlabelled.json", "k8s-labels-h100-mig-mixed.json"):
            self.write("jobs.csv", "gpus,gpu_fraction\n" + "1,0.2\n" * 6)
            self.assert_round_trip(SAMPLES / nodes, "jobs.csv")
        self.assert_round_trip(SAMPLES / "k8s-nodes-unlabelled.json", SAMPLES / "k8s-pods-pending.json")

    def test_fault_trace(self):
        self.write("nodes.csv", "node,count,gpus\nn,400,1\n")
        self.write("jobs.csv", "job,arrival,duration,gpus\nfirst,0,1,1\nlast,400d,1,1\n")
        found = self.json("run", "--cluster", "nodes.csv", "--workload", "jobs.csv", "--events", FAULTS)
        days = found["gpu_hours"]["offline"] / 24
        print(f"{found['faults']}, {days:.1f} node-days down")
        self.assertEqual((round(days, 1), found["faults"]["count"]), (3231.3, 584))
        self.assertIn("the 231 nodes with faults", json.dumps(found["notices"]))

    def peak_mb(self, start, item, end):
        """Of reading 500 MB of pods from a pipe. `item` holds NUMBER where they differ."""
        child = subprocess.Popen([PACKSIM, "inspect", "--workload", "-", "--json"], stdin=subprocess.PIPE,
                                 stdout=subprocess.PIPE, text=True)
        thousand = "".join(item.replace("NUMBER", f"NUMBER{i:03}").replace("NODE", f"{i:04}") for i in range(1000))
        batches = 500_000_000 // (1000 * len(item)) + 1
        pods = 1000 * batches
        with child.stdin as pipe:
            pipe.write(start)
            for batch in range(batches):
                pipe.write(thousand.replace("NUMBER", f"{batch:03}"))
            pipe.write(end)
        with child.stdout as pipe:
            self.assertEqual(json.load(pipe)["workload"]["jobs"], pods)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        print(f"{pods} pods in 500 MB: {peak_mb:.0f} MB of memory, {usage.ru_utime:.1f} s of CPU")
        return peak_mb

    def test_large_dumps_take_little_memory(self):
        real = max(json.loads((SAMPLES / "k8s-pods-pending.json").read_text())["items"],
                   key=lambda item: "nvidia.com/gpu" in json.dumps(item))
        lean = {"kind": "Pod", "status": {"phase": "Running", "message": "x" * 200},
                "metadata": {"ownerReferences": [{"kind": "Job", "name": "job-NUMBER"}]},
                "spec": {"containers": [{"resources": {"limits": {"nvidia.com/gpu": "1"}}}]}}
        for pod, indent in ((real, 4), (lean, None)):
            pod["metadata"]["name"], pod["spec"]["nodeName"] = "pod-NUMBER", "node-NODE"
            self.assertLess(self.peak_mb('{"items": [', json.dumps(pod, indent=indent) + ",\n", "null]}"), 200)
