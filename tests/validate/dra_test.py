"""A real kube-scheduler with partitionable MIG devices, replayed one decision at a time."""

import gzip
import json
import unittest
from collections import Counter

from dumps import listing
from harness import SHARED
from scheduling import SystemTest

RECORDINGS = sorted(path.parent for path in SHARED.glob("recordings/k8s-*/resourceslices.json.gz"))


def items(recording, name):
    return json.loads(gzip.decompress((recording / f"{name}.json.gz").read_bytes()))["items"]


@unittest.skipUnless(RECORDINGS, "no recording has ResourceSlices")
class RecordedDra(SystemTest):
    def cluster(self, recording):
        kinds = ("nodes", "resourceslices", "deviceclasses")
        objects = [each for kind in kinds for each in items(recording, kind)]
        return ["--cluster", self.write("nodes.json", listing(objects))]

    def test_each_pod_gets_a_top_scored_node_or_stays_pending(self):
        for recording in RECORDINGS:
            cluster, before, verdicts = self.cluster(recording), [], Counter()
            claims = {claim["metadata"]["name"]: claim
                      for claim in items(recording, "resourceclaims")}
            log = gzip.decompress((recording / "decisions.jsonl.gz").read_bytes())
            steps = map(json.loads, log.splitlines())
            config = f"config={recording / 'scheduler-config.json'}"
            for pod, step in zip(items(recording, "pods"), steps):
                name, totals = step["pod"], Counter()
                for scores in step["scores"].values():
                    totals.update(scores)
                best = {node for node in totals
                        if totals[node] == max(totals.values())} or {step["node"]}
                fresh = [{**pod, "spec": {**pod["spec"], "nodeName": None}},
                         {**claims[name], "status": {}}]
                files = ["--running", self.write("running.json", listing(before)),
                         "--workload", self.write("pod.json", listing(fresh))]
                for rules in (["--policy", "kube-default"],
                              ["--system", "kubernetes", "--system-option", config]):
                    run = self.results(*cluster, *files, *rules)
                    self.assertIn(run.placements.get(name, [{"node": None}])[0]["node"], best, name)
                verdicts["placed" if step["node"] else "pending"] += 1
                before += [pod, claims[name]] if step["node"] else []
            self.assertTrue(verdicts["placed"] and verdicts["pending"])

    def test_running_pods_keep_the_card_and_start_of_their_claims(self):
        for recording in RECORDINGS:
            claims = items(recording, "resourceclaims")
            running = self.write("running.json", listing(items(recording, "pods") + claims))
            run = self.results(*self.cluster(recording), "--running", running)
            recorded = {}
            for claim in claims:
                for result in claim["status"].get("allocation", {}).get("devices",
                                                                        {}).get("results", []):
                    words = result["device"].split("-")
                    site = (result["pool"], words[1], words[-1] if words[2:] else "0")
                    recorded.setdefault(claim["metadata"]["name"], set()).add(site)
            self.assertEqual({job: {(row["node"], row["gpu"], row["slot"]) for row in rows}
                              for job, rows in run.placements.items()}, recorded)


if __name__ == "__main__":
    unittest.main()
