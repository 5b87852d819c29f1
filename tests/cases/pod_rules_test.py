"""Worked cases of the hard rules on pods. Each answer follows from Kubernetes' own rule."""

import json

from dumps import listing, messages, node, pod
from harness import ProgramTest
from pod_rules import HOST, REQUIRED, ZONE, about


def labelled(name, app, on=None, gpus=1, space="default", at=None, **spec):
    metadata = {"labels": {"app": app}, "namespace": space}
    if at is not None:
        metadata["creationTimestamp"] = f"1970-01-01T00:00:{at:02}Z"
    return pod(name, on, gpus, metadata=metadata, spec=spec)


def avoiding(*terms):
    return {"affinity": {"podAntiAffinity": {REQUIRED: list(terms)}}}


def seeking(*terms):
    return {"affinity": {"podAffinity": {REQUIRED: list(terms)}}}


def on_port(name, **port):
    made = pod(name, None)
    made["spec"]["containers"][0]["ports"] = [{"containerPort": 80, **port}]
    return made


class Rules(ProgramTest):
    def inputs(self, nodes, pods, running=()):
        return [
            "--cluster",
            self.write("n.json", listing(nodes)),
            "--workload",
            self.write("p.json", listing(pods)),
            *(["--running", self.write("r.json", listing(running))] if running else []),
        ]

    def placed(self, *arguments):
        self.result = self.json("run", *arguments, "--out", "out", "--no-plots")
        return {row["job"]: row["node"] for row in self.rows("out/placements.csv")}

    def timed(self, nodes, pods, seconds, *options):
        self.inputs(nodes, pods)
        self.write(
            "s.yaml",
            json.dumps(
                {
                    "cluster": "n.json",
                    "workload": "p.json",
                    "assume": [
                        {"where": {"job": name}, "set": {"duration": f"{length}s"}}
                        for name, length in seconds.items()
                    ],
                }
            ),
        )
        self.placed("s.yaml", *options)
        return {
            row["job"]: float(row["start_s"]) for row in self.rows("out/jobs.csv") if row["start_s"]
        }

    def test_the_pod_cap_and_bytes_under_every_system(self):
        for case, started in (("max-pods", 29), ("decimal-exact-fit", 2)):
            self.use_case(f"kubernetes/{case}")
            for more in ([], ["--system", "kubernetes"], ["--mode", "replay"]):
                self.assertEqual(
                    len(self.placed("--cluster", "nodes.yaml", "--workload", "jobs.yaml", *more)),
                    started,
                )
        for system in ("kai", "hami", "aim", "gpustack", "kamiwaza"):
            pods = [pod(f"p{i}", None, cpu=1) for i in range(3)]
            self.assertEqual(
                len(self.placed(*self.inputs([node("n", 8, pods=2)], pods), "--system", system)), 2
            )

    def test_one_byte_too_many_does_not_fit(self):
        pods = [
            pod("a", None, memory=10**9),
            pod("b", None, memory=10**9 + 1),
            pod("c", None, memory=10**9),
        ]
        self.assertEqual(
            set(self.placed(*self.inputs([node("n", 0, memory="2G")], pods))), {"a", "c"}
        )

    def test_a_running_pod_that_requests_nothing_takes_a_place(self):
        inputs = self.inputs(
            [node("n", 8, pods=2)], [pod("a", None, 1), pod("b", None, 1)], [pod("proxy", "n")]
        )
        self.assertEqual(set(self.placed(*inputs)), {"proxy", "a"})
        self.assertIn(
            "the pod cap ruled out 1",
            " ".join(self.packsim("explain", *inputs, "--job", "b").stdout.split()),
        )
        inputs = self.inputs([node("n", 8, pods=3)], [pod("a", None, 1), pod("idle", None)])
        self.assertEqual(set(self.placed(*inputs)), {"a"})

    def test_max_pods_is_a_column_and_is_written_back(self):
        self.packsim(
            "inspect",
            "--cluster",
            self.write("n.json", listing([node("n", 8, pods=3)])),
            "--out",
            "csv",
        )
        self.write("jobs.csv", "job,gpus\n" + "".join(f"j{i},1\n" for i in range(5)))
        self.assertEqual(
            len(self.placed("--cluster", "csv/cluster.csv", "--workload", "jobs.csv")), 3
        )

    def test_ports_clash_by_number_protocol_and_address(self):
        pods = [
            on_port("first", hostPort=80, hostIP="10.0.0.1"),
            on_port("beside", hostPort=80, hostIP="10.0.0.2"),
            on_port("any", hostPort=80),
            on_port("udp", hostPort=80, protocol="UDP"),
            on_port("host-network"),
            on_port("same", hostPort=80, hostIP="10.0.0.1"),
        ]
        pods[4]["spec"]["hostNetwork"] = True
        self.placed(*self.inputs([node("n", 0)], pods))
        self.assertEqual(
            [row["job"] for row in self.rows("out/jobs.csv") if row["status"] != "started"],
            ["any", "host-network", "same"],
        )

    def test_a_running_pod_keeps_others_away_within_the_namespaces_that_it_names(self):
        nodes = [node("a", 8, labels={ZONE: "z"}), node("b", 8, labels={ZONE: "z"})]
        pods = [labelled("p", "web", space=space) for space in ("red", "green", "default")]
        spaces = [{"kind": "Namespace", "metadata": {"name": "red", "labels": {"team": "x"}}}]
        for scope, kept_out in (
            ({}, {"p"}),
            ({"namespaces": ["green"]}, {"green/p"}),
            (
                {"namespaceSelector": {"matchLabels": {"team": "x"}}, "namespaces": ["green"]},
                {"red/p", "green/p"},
            ),
            ({"namespaceSelector": {}}, {"p", "red/p", "green/p"}),
        ):
            guard = labelled("guard", "db", "a", **avoiding(about("web", ZONE, **scope)))
            started = self.placed(*self.inputs(nodes, pods, [guard, *spaces]))
            self.assertEqual({"p", "red/p", "green/p"} - set(started), kept_out)

    def test_explain_names_each_rule(self):
        nodes = [node("a", 8, labels={ZONE: "1"}), node("b", 0, labels={ZONE: "2"})]
        spread = {
            "topologySpreadConstraints": [
                about("db", ZONE, maxSkew=1, whenUnsatisfiable="DoNotSchedule")
            ]
        }
        for words, rules in (
            ("pod affinity", seeking(about("cache", HOST))),
            ("topology spread", spread),
            ("pod anti-affinity", avoiding(about("db", ZONE))),
        ):
            inputs = self.inputs(
                nodes, [labelled("new", "db", **rules)], [labelled("old", "db", "a")]
            )
            self.assertIn(
                f"{words} ruled out 1",
                " ".join(self.packsim("explain", *inputs, "--job", "new").stdout.split()),
            )

    def test_a_topology_key_that_no_node_has_is_never_met(self):
        self.placed(*self.inputs([node("a", 8)], [labelled("p", "x", **seeking(about("x", ZONE)))]))
        (row,) = self.rows("out/jobs.csv")
        self.assertEqual((row["reason"], row["cause"]), ("selector_mismatch", "never"))

    def test_a_term_that_kubernetes_would_refuse_is_named(self):
        self.placed(
            *self.inputs(
                [node("a", 8)], [labelled("p", "x", **avoiding({"labelSelector": {"app": "x"}}))]
            )
        )
        self.assertIn("podAntiAffinity", messages(self.result, "Ignored")[0])

    def test_a_pod_starts_as_soon_as_the_one_that_it_needs_does(self):
        pods = [
            labelled("client", "c", at=0, **seeking(about("db", HOST))),
            labelled("db", "db", at=5),
        ]
        for queue in ("greedy", "easy", "fair", "kubernetes"):
            self.assertEqual(
                self.timed([node("a", 8), node("b", 8)], pods, {"*": 9}, "--queue", queue),
                {"client": 5, "db": 5},
            )

    def test_backfill_starts_nothing_that_would_keep_the_head_out_by_a_rule(self):
        """The head needs all of `big` at 10. `long` fits on `small`, but in the head's zone."""
        nodes = [node("big", 8, labels={ZONE: "z"}), node("small", 2, labels={ZONE: "z"})]
        pods = [
            labelled("first", "f", gpus=8, at=0),
            labelled("head", "h", gpus=8, at=1, **avoiding(about("x", ZONE))),
            labelled("long", "x", at=2),
            labelled("short", "x", at=3),
            labelled("other", "y", at=4),
        ]
        seconds = {"first": 10, "head": 10, "long": 50, "short": 5, "other": 50}
        self.assertEqual(
            self.timed(nodes, pods, seconds, "--queue", "easy"),
            {"first": 0, "short": 3, "other": 4, "head": 10, "long": 20},
        )

    def test_plan_buys_for_the_cap_and_for_ports(self):
        self.write("offers.csv", "node,model,gpus,max_pods,cost_per_hour\nbox,L4,8,3,1\n")
        pods = self.write("p.json", listing(pod(f"p{i}", None, 1) for i in range(7)))
        plan = self.json("plan", "--workload", pods, "--add", "offers.csv")
        self.assertEqual((plan["cost_per_hour"], plan["lower_bound_cost_per_hour"]), (3, 3))
        self.write("p.json", listing(on_port(f"p{i}", hostPort=80) for i in range(5)))
        self.assertEqual(
            self.json("plan", "--workload", pods, "--add", "offers.csv")["cost_per_hour"], 5
        )

    def test_plans_bound_counts_bytes(self):
        """Six of 700M are 4,005.4 MiB, where rounding each up would make 4,008."""
        self.write("offers.csv", "node,memory,gpus,cost_per_hour\nbox,4006MiB,0,1\n")
        pods = self.write("p.json", listing(pod(f"p{i}", None, memory="700M") for i in range(12)))
        plan = self.json("plan", "--workload", pods, "--add", "offers.csv")
        self.assertEqual((plan["cost_per_hour"], plan["lower_bound_cost_per_hour"]), (2, 2))

    def test_rented_nodes_keep_the_rules(self):
        self.write(
            "c.csv",
            "node,count,model,gpus,billing,cost_per_hour,startup\nown,1,L4,8,always,1,\n"
            "rent,3,L4,8,per-use,1,10s\n",
        )
        pods = [
            labelled(f"p{i}", "x", at=0, **avoiding(about("x", HOST, namespaces=["default"])))
            for i in range(5)
        ]
        placed = self.placed(
            "--cluster", "c.csv", "--workload", self.write("p.json", listing(pods))
        )
        self.assertEqual((len(placed), len(set(placed.values()))), (4, 4))

    def test_an_evicted_pod_that_fits_no_node_is_rejected_under_every_queue(self):
        inputs = self.inputs(
            [node("a", 4), node("b", 4)], [labelled("new", "x", at=0)], [pod("big", "a", 1, cpu=99)]
        )
        self.write("down.csv", "time,node,event\n5s,a,down\n")
        for queue in ("greedy", "fifo", "easy", "fair", "kubernetes"):
            self.placed(*inputs, "--queue", queue, "--events", "down.csv")
            self.assertEqual(self.rows("out/jobs.csv")[0]["cause"], "never")

    def test_tables_that_lose_a_rule_say_so(self):
        inputs = self.inputs([node("a", 4)], [labelled("p", "x", **seeking(about("x", HOST)))])
        self.assertTrue(messages(self.json("inspect", *inputs, "--out", "csv"), "RulesNotWritten"))
        self.assertFalse(messages(self.json("inspect", *inputs), "RulesNotWritten"))

    def test_a_gang_never_starts_against_its_own_rule(self):
        nodes = [node(name, 8, labels={ZONE: "z"}) for name in "ab"]
        pods = [labelled(name, "x", at=0, **avoiding(about("x", ZONE))) for name in "pq"]
        for each in pods:
            each["metadata"]["annotations"] = {"pod-group-name": "gang"}
        for queue in ("greedy", "fifo", "easy", "fair", "kubernetes", "slurm"):
            self.assertEqual(self.placed(*self.inputs(nodes, pods), "--queue", queue), {}, queue)
