"""`inspect` on the last dump of each recording of a real kube-scheduler."""

import gzip
import json

from harness import SHARED, ProgramTest


class RecordedSnapshots(ProgramTest):
    def test_bound_pods_are_in_place_and_pending_ones_fit_nowhere(self):
        explained = 0
        for folder in sorted(SHARED.glob("recordings/k8s-*")):
            if (folder / "resourceslices.json.gz").exists():
                continue
            pods = json.loads(gzip.decompress((folder / "pods.json.gz").read_bytes()))["items"]
            unbound = [pod["metadata"]["name"] for pod in pods if not pod["spec"].get("nodeName")]
            found = self.json("inspect", "--cluster", folder / "nodes.json.gz", "--running",
                              folder / "pods.json.gz")
            self.assertEqual(sum(node["pods"] for node in found["nodes"]),
                             len(pods) - len(unbound), folder.name)
            self.assertEqual([pod["job"] for pod in found["pending"] if pod["reason"]], unbound,
                             folder.name)
            self.assertNotIn("AboveCapacity", [notice["code"] for notice in found["notices"]])
            explained += len(unbound)
        self.assertGreater(explained, 100)
