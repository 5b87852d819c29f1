"""--system kubernetes against recordings of kube-scheduler 1.34, one decision at a time.

One random tie changes all that follows, so each pod is placed beside the real earlier ones."""

import gzip
import json
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import SHARED, ProgramTest

RECORDINGS = SHARED / "recordings"
# The scheduler scored a sample of the nodes in the first; the others have tests of their own.
APART = ("k8s-240-nodes", "k8s-dra", "k8s-preemption")
AHEAD = 12


def load(path):
    with gzip.open(path) as file:
        return json.load(file)["items"]


def steps_of(recording):
    with gzip.open(recording / "decisions.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def best_nodes(step):
    """Where only one node fits, none is scored."""
    total = Counter()
    for scores in step["scores"].values():
        total.update(scores)
    top = max(total.values(), default=0)
    return (
        {node for node in total if total[node] == top} if total and step["node"] else {step["node"]}
    )


def on_node(pod, node, **status):
    spec = {key: value for key, value in pod["spec"].items() if key != "nodeName"}
    return json.dumps(
        {
            **pod,
            "spec": {**spec, **({"nodeName": node} if node else {})},
            "status": {"phase": "Running" if node else "Pending", **status},
        }
    )


class Recordings(ProgramTest):
    def place(self, recording, running, pods, *options):
        """The rows of placements.csv."""
        work = recording.name
        for name, texts in (("running", running), ("pods", pods)):
            self.write(
                f"{work}/{name}.json", '{"kind": "List", "items": [' + ",".join(texts) + "]}"
            )
        self.packsim(
            "run",
            "--system",
            "kubernetes",
            "--cluster",
            recording / "nodes.json.gz",
            "--system-option",
            f"config={recording / 'scheduler-config.json'}",
            "--workload",
            f"{work}/pods.json",
            "--out",
            f"{work}/out",
            "--no-plots",
            "--quiet",
            *(["--running", f"{work}/running.json"] if running else []),
            *options,
            env={**os.environ, "PACKSIM_CHECK": ""},
        )
        return self.rows(f"{work}/out/placements.csv")

    def departures(self, recording):
        """A run counts for as long as it repeats the real choices, and so has the real state."""
        steps, pods = steps_of(recording), load(recording / "pods.json.gz")
        running, wrong, at = [], [], 0
        while at < len(steps):
            ahead = list(zip(pods, steps))[at:at + AHEAD]
            rows = self.place(
                recording, running, [on_node(pod, None) for pod, _ in ahead], "--mode", "fill"
            )
            chosen = {row["job"]: row["node"] for row in rows}
            for pod, step in ahead:
                at += 1
                if chosen.get(step["pod"]) not in best_nodes(step):
                    wrong.append(
                        (step["pod"], step["kind"], chosen.get(step["pod"]), best_nodes(step))
                    )
                if step["node"]:
                    running.append(on_node(pod, step["node"]))
                if chosen.get(step["pod"]) != step["node"]:
                    break
        return len(steps), wrong

    def test_each_pod_gets_a_top_scored_node_or_stays_pending(self):
        recordings = [path for path in sorted(RECORDINGS.glob("k8s-*")) if path.name not in APART]
        self.assertGreaterEqual(len(recordings), 8)
        with ThreadPoolExecutor(2) as pool:
            for recording, (count, wrong) in zip(recordings, pool.map(self.departures, recordings)):
                print(f"{recording.name}: {count - len(wrong)} of {count}")
                with self.subTest(recording.name):
                    self.assertEqual(wrong, [])

    def test_preemption_takes_the_same_victims(self):
        recording = RECORDINGS / "k8s-preemption"
        pods = {pod["metadata"]["name"]: pod for pod in load(recording / "created.json.gz")}
        before, started, cases = {}, {}, 0
        for second, step in enumerate(steps_of(recording)):
            name = step["pod"]
            running = [
                on_node(pods[other], node, startTime=started[other])
                for other, node in before.items()
            ]
            rows = self.place(recording, running, [on_node(pods[name], None)])
            victims = set(before) - set(step["after"])
            cases += bool(victims)
            with self.subTest(name):
                self.assertEqual({row["job"] for row in rows if row["end_s"]}, victims)
                self.assertIn(
                    {row["job"]: row["node"] for row in rows}.get(name),
                    {step["node"]} if victims else best_nodes(step),
                )
            # As the recorder did in the kubelet's place: a second for each step.
            before = {other: node for other, node in step["after"].items() if node}
            for other in before:
                started.setdefault(other, f"2026-01-01T00:{second // 60:02}:{second % 60:02}Z")
        print(f"{recording.name}: {cases} preemptions")
        self.assertEqual(cases, 16)
