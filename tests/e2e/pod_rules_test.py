"""The hard rules on pods, under every queue, against a plain twin of kube-scheduler's filters."""

import json
import math
import random
from collections import namedtuple

from dumps import listing
from harness import ProgramTest
from pod_rules import draw_nodes, draw_pods, fits

Stay = namedtuple("Stay", "name node start end")
SCENARIO = {
    "cluster": "nodes.json",
    "workload": "pods.json",
    "assume": [
        {"where": {"job": f"*-{seconds}"}, "set": {"duration": f"{seconds}s"}}
        for seconds in (7, 19, 41)
    ],
}


def name_of(pod):
    return "{namespace}/{name}".format(**pod["metadata"])


class SeededPods(ProgramTest):
    def begin(self, seed, nodes=0, pods=40):
        draw = random.Random(seed)
        self.nodes = {
            node["metadata"]["name"]: node for node in draw_nodes(draw, nodes or draw.randint(3, 6))
        }
        self.pods = {name_of(pod): pod for pod in draw_pods(draw, pods)}
        self.write("nodes.json", listing(self.nodes.values()))
        self.write("pods.json", listing(self.pods.values()))
        self.write("case.yaml", json.dumps(SCENARIO))
        self.write("queues.csv", "queue,quota\nq,6\nr,6\n")

    def stays(self, *options):
        self.packsim("run", "case.yaml", "--out", "out", "--no-plots", *options)
        return sorted(
            {
                Stay(
                    row["job"], row["node"], float(row["start_s"]), float(row["end_s"] or math.inf)
                )
                for row in self.rows("out/placements.csv")
            }
        )

    def fits(self, name, node, others):
        placed = [(self.pods[stay.name], self.nodes[stay.node]) for stay in others]
        return fits(self.pods[name], self.nodes[node], placed, list(self.nodes.values()))

    def can_happen(self, present, starts, stops):
        """Is there an order of one instant's starts and evictions in which each start is legal?"""
        if not starts:
            return True
        return any(
            self.fits(stay.name, stay.node, present)
            and self.can_happen(present | {stay}, starts - {stay}, stops)
            for stay in starts
        ) or any(
            self.can_happen(present - {stay}, starts, stops - {stay}) for stay in stops & present
        )

    def check_starts(self, stays):
        for now in {stay.start for stay in stays}:
            ended = {
                stay
                for stay in stays
                if stay.end == now == stay.start + int(stay.name.split("-")[1])
            }
            present = {stay for stay in stays if stay.start < now <= stay.end} - ended
            self.assertTrue(
                self.can_happen(
                    present,
                    {stay for stay in stays if stay.start == now},
                    {stay for stay in stays if stay.end == now},
                ),
                f"at {now}",
            )

    def check_none_waits_in_vain(self, stays):
        arrivals = {row["job"]: float(row["arrival_s"]) for row in self.rows("out/jobs.csv")}
        for now in {*arrivals.values(), *(stay.end for stay in stays)}:
            present = [stay for stay in stays if stay.start <= now < stay.end]
            for name in {stay.name for stay in stays if stay.start > now} | (
                set(arrivals) - {stay.name for stay in stays}
            ):
                if arrivals[name] <= now and name not in {stay.name for stay in present}:
                    self.assertFalse(
                        [node for node in self.nodes if self.fits(name, node, present)],
                        f"{name} waits at {now}",
                    )

    def test_no_queue_breaks_a_rule_and_both_searches_agree(self):
        policies = ("best-fit", "kube-default", "fgd", "random", "least-waste", "kai-binpack")
        ways = [
            ("--queue", queue) for queue in ("greedy", "fifo", "sjf", "easy", "none", "kubernetes")
        ]
        ways += [
            ("--queue", "fair", "--queues", "queues.csv"),
            ("--system", "kai", "--queues", "queues.csv"),
            ("--queue", "srtf", "--defragment", "7s"),
        ]
        for seed in range(12):
            self.begin(seed)
            for way in ways:
                with self.subTest(seed=seed, way=way):
                    options = (*way, "--policy", policies[seed % len(policies)])
                    scanned, stays = self.stays(*options, "--engine", "scan"), self.stays(*options)
                    self.assertEqual(stays, scanned)
                    self.check_starts(stays)
                    if way[1] in ("greedy", "kubernetes"):
                        self.check_none_waits_in_vain(stays)

    def test_both_searches_agree_on_a_large_cluster_under_every_policy(self):
        self.begin(1, nodes=150, pods=900)
        policies = (
            "best-fit first-fit spread random fgd pwr-fgd least-waste dot-product gpu-packing "
            "kube-default kai-binpack kai-spread hami gpustack"
        ).split()
        for policy in policies:
            with self.subTest(policy):
                options = ("--policy", policy, "--mode", "fill")
                self.assertEqual(self.stays(*options), self.stays(*options, "--engine", "scan"))

    def test_rules_hold_while_nodes_fail(self):
        for seed in range(6):
            self.begin(seed)
            for queue in ("greedy", "easy", "kubernetes"):
                with self.subTest(seed=seed, queue=queue):
                    stays = self.stays(
                        "--queue", queue, "--mtbf", "1m", "--mttr", "10s", "--seed", seed
                    )
                    self.check_starts(stays)
