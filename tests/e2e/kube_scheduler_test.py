"""--system kubernetes: its configuration, scores and preemption, on worked cases."""

import json

from dumps import listing, messages, node, pod
from harness import ProgramTest
from pod_rules import HOST, REQUIRED, ZONE, about

GPU = "nvidia.com/gpu"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def config(*profiles, **more):
    return json.dumps({"kind": "KubeSchedulerConfiguration", "profiles": list(profiles), **more})


def args(plugin, **given):
    return {"pluginConfig": [{"name": plugin, "args": given}]}


def scoring(kind, **more):
    return args(
        "NodeResourcesFit", scoringStrategy={"type": kind, "resources": [{"name": GPU}], **more}
    )


def fit(weight):
    return {"enabled": [{"name": "NodeResourcesFit", "weight": weight}]}


def ranked(name, on, gpus, priority, started=None, **more):
    made = pod(name, on, gpus, spec={"priority": priority, **more.pop("spec", {})}, **more)
    if started:
        made["status"]["startTime"] = f"2026-01-01T00:00:{started:02}Z"
    return made


class KubeScheduler(ProgramTest):
    def place(self, nodes, running, pods, text=None, *options):
        self.result = self.json(
            "run",
            "--system",
            "kubernetes",
            "--cluster",
            self.write("n.json", listing(nodes)),
            "--running",
            self.write("r.json", listing(running)),
            "--workload",
            self.write("p.json", listing(pods)),
            "--mode",
            "replay",
            "--out",
            "out",
            "--no-plots",
            *options,
            *(["--system-option", "config=" + self.write("config.yaml", text)] if text else []),
        )
        rows = self.rows("out/placements.csv")
        self.victims = {row["job"] for row in rows if row["end_s"]}
        return {row["job"]: row["node"] for row in rows if not row["end_s"]}


class Scores(KubeScheduler):
    NODES = [node("empty", 8), node("half", 8), node("full", 8)]
    RUNNING = [pod("a", "half", 3), pod("b", "full", 7)]

    def choice(self, text, **spec):
        return self.place(self.NODES, self.RUNNING, [pod("p", None, 1, spec=spec)], text)["p"]

    def test_a_pod_level_request_is_scored_only_once_the_pod_is_placed(self):
        """By its container's 1 core the pod leaves 87% of `small` and 73% of `large`. By its own 6
        it would leave 25% and 65%, and once it is placed it does."""
        nodes, running = [node("small", 0, cpu=8), node("large", 0)], [pod("a", "large", cpu=16)]
        text = config({
            "plugins": {"score": {"disabled": [{"name": "NodeResourcesBalancedAllocation"}]}}})
        pods = [pod("p", None, cpu=1, spec={"resources": {"requests": {"cpu": "6"}}}),
                pod("q", None, cpu=1)]
        placed = self.place(nodes, running, pods, text)
        self.assertEqual((placed["p"], placed["q"]), ("small", "large"))

    def test_a_profile_that_no_pod_names_gets_a_notice(self):
        text = config({}, {"schedulerName": "packer", **scoring("MostAllocated")})
        self.assertEqual(self.choice(text), "empty")
        self.assertIn("packer", messages(self.result, "ProfileUnused")[0])
        self.assertEqual(self.choice(text, schedulerName="packer"), "full")
        self.assertEqual(messages(self.result, "ProfileUnused"), [])

    def test_a_pod_that_tolerates_a_cordon_gets_a_notice(self):
        closed = {**node("closed", 8), "spec": {"unschedulable": True}}
        for toleration, more, count in [({}, [closed], 1), ({}, [], 0),
                                        ({"key": "k"}, [closed], 0)]:
            spec = {"tolerations": [{"operator": "Exists", **toleration}]}
            self.place(self.NODES + more, self.RUNNING, [pod("p", None, 1, spec=spec)])
            self.assertEqual(len(messages(self.result, "CordonTolerated")), count)

    def test_each_strategy(self):
        """The pod would bring the nodes to 12%, 50% and 100%."""
        peak = [
            {"utilization": 0, "score": 0},
            {"utilization": 60, "score": 10},
            {"utilization": 100, "score": 2},
        ]
        self.assertEqual(self.choice(config(scoring("LeastAllocated"))), "empty")
        self.assertEqual(self.choice(config(scoring("MostAllocated"))), "full")
        self.assertEqual(
            self.choice(
                config(
                    scoring("RequestedToCapacityRatio", requestedToCapacityRatio={"shape": peak})
                )
            ),
            "half",
        )

    def test_a_pod_is_scored_by_the_profile_that_it_names(self):
        text = config(
            {"schedulerName": "packer", **scoring("MostAllocated")}, scoring("LeastAllocated")
        )
        self.assertEqual(
            (self.choice(text, schedulerName="packer"), self.choice(text)), ("full", "empty")
        )
        self.assertEqual(self.choice(text, schedulerName="volcano"), "empty")
        self.assertTrue(messages(self.result, "OtherScheduler"))

    def test_weights(self):
        """Before weighting, NodeAffinity puts `empty` 100 ahead, and MostAllocated `full` 88."""
        wish = {
            "affinity": {
                "nodeAffinity": {
                    PREFERRED: [
                        {
                            "weight": 1,
                            "preference": {
                                "matchExpressions": [
                                    {"key": HOST, "operator": "In", "values": ["empty"]}
                                ]
                            },
                        }
                    ]
                }
            }
        }
        for plugins, expected in (
            ({}, "empty"),
            ({"score": fit(2)}, "empty"),
            ({"score": fit(3)}, "full"),
            ({"multiPoint": fit(3)}, "full"),
            ({"multiPoint": fit(3), "score": fit(1)}, "empty"),
            ({"score": {"disabled": [{"name": "NodeAffinity"}]}}, "full"),
            ({"score": {"disabled": [{"name": "*"}], **fit(1)}}, "full"),
            ({"score": {"enabled": [{"name": "NodeAffinity"}, *fit(2)["enabled"]]}}, "full"),
        ):
            with self.subTest(plugins):
                self.assertEqual(
                    self.choice(config({"plugins": plugins, **scoring("MostAllocated")}), **wish),
                    expected,
                )

    def test_jobs_of_a_table_are_scored_by_their_devices(self):
        self.write("c.csv", "node,count,model,gpus\nn,2,L4,4\n")
        self.write("j.csv", "job,gpus\na,1\nb,1\n")
        for kind, nodes in (("MostAllocated", 1), ("LeastAllocated", 2)):
            self.packsim(
                "run",
                "--cluster",
                "c.csv",
                "--workload",
                "j.csv",
                "--system",
                "kubernetes",
                "--out",
                "out",
                "--no-plots",
                "--system-option",
                "config=" + self.write("k.json", config(scoring(kind))),
            )
            self.assertEqual(len({row["node"] for row in self.rows("out/placements.csv")}), nodes)

    def test_a_controllers_pods_spread_unless_the_defaults_are_emptied(self):
        pods = [
            pod(
                f"p{i}",
                None,
                1,
                metadata={"ownerReferences": [{"kind": "ReplicaSet", "name": "web"}]},
            )
            for i in range(2)
        ]
        nodes = [node("a", 8, labels={ZONE: "1"}), node("b", 8, labels={ZONE: "2"})]
        packing = scoring("MostAllocated")
        self.assertEqual(len(set(self.place(nodes, [], pods, config(packing)).values())), 2)
        packing["pluginConfig"] += args("PodTopologySpread", defaultingType="List")["pluginConfig"]
        self.assertEqual(len(set(self.place(nodes, [], pods, config(packing)).values())), 1)

    def test_a_config_map_gives_what_its_file_does(self):
        wrapped = {"kind": "ConfigMap", "data": {"config.yaml": config(scoring("MostAllocated"))}}
        self.assertEqual(self.choice(json.dumps(wrapped)), "full")

    def test_compare_says_what_bin_packing_gains(self):
        """Spread, four small jobs leave no node whole for the large one."""
        self.write("c.csv", "node,count,model,gpus\nn,2,L4,4\n")
        self.write(
            "j.csv",
            "job,gpus,arrival_s,duration_s\n"
            + "".join(f"s{i},1,{i},100\n" for i in range(4))
            + "big,4,5,10\n",
        )
        self.write("today.yaml", config(scoring("LeastAllocated")))
        self.write("packing.yaml", config(scoring("MostAllocated")))
        said = self.packsim(
            "compare",
            "--cluster",
            "c.csv",
            "--workload",
            "j.csv",
            "--system",
            "kubernetes",
            "--system-option",
            "config=today.yaml",
            "--system-option",
            "config=packing.yaml",
            "--out",
            "out",
            "--no-plots",
        ).stdout
        self.assertEqual([float(row["wait_s.max"]) for row in self.rows("out/runs.csv")], [97, 0])
        self.assertIn("packing.yaml", said.split(".\n")[0])

    def test_what_is_not_modelled_is_named(self):
        profile = {
            "plugins": {
                "score": {"enabled": [{"name": "Trimaran"}]},
                "filter": {"disabled": [{"name": "NodePorts"}]},
            },
            "pluginConfig": [
                {"name": "NodeAffinity", "args": {"addedAffinity": {"a": 1}}},
                {
                    "name": "NodeResourcesFit",
                    "args": {"ignoredResources": ["x"], "scoringstrategy": 1},
                },
            ],
        }
        self.choice(
            config(profile, extenders=[{"urlPrefix": "x"}], leaderElection={"leaderElect": True})
        )
        said = messages(self.result, "NotModelled")
        for (
            word
        ) in "Trimaran NodePorts addedAffinity ignoredResources scoringstrategy extenders".split():
            self.assertIn(word, " ".join(said))
        self.assertEqual(len(said), 6)

    def test_a_configuration_that_the_scheduler_would_refuse(self):
        for text, words in (
            (config(scoring("Most")), "use LeastAllocated, MostAllocated"),
            (config(scoring("RequestedToCapacityRatio")), "needs points"),
            (config({}, {}), "two profiles"),
            ("kind: Pod", 'no "kind: KubeSchedulerConfiguration"'),
            (config({"pluginConfig": {"name": "x"}}), "not a list"),
        ):
            self.assertIn(
                words,
                self.refused(
                    "run",
                    "demo",
                    "--system",
                    "kubernetes",
                    "--system-option",
                    "config=" + self.write("bad.yaml", text),
                ),
            )


class Preemption(KubeScheduler):
    NODES = [node("a", 4), node("b", 4)]

    def test_the_node_whose_victims_matter_least(self):
        for why, running, victims in (
            (
                "highest priority",
                [("x", "a", 4, 5), ("y", "b", 2, 4), ("z", "b", 2, 4)],
                {"y", "z"},
            ),
            ("their number", [("x", "a", 2, 4), ("y", "a", 2, -9), ("z", "b", 4, 4)], {"z"}),
            (
                "their sum",
                [("w", "a", 2, 4), ("x", "a", 2, 3), ("y", "b", 2, 4), ("z", "b", 2, 2)],
                {"y", "z"},
            ),
            ("latest start", [("x", "a", 4, 4, 1), ("y", "b", 4, 4, 2)], {"y"}),
            ("no lower", [("x", "a", 4, 500), ("y", "b", 3, 1), ("z", "b", 1, 500)], set()),
        ):
            with self.subTest(why):
                self.place(
                    self.NODES,
                    [ranked(*each, owner=None) for each in running],
                    [ranked("p", None, 4, 500)],
                )
                self.assertEqual(self.victims, victims)

    def test_the_most_important_are_spared_first(self):
        running = [
            ranked("late", "a", 1, 200, 9),
            ranked("early", "a", 1, 200, 1),
            ranked("high", "a", 1, 300, 9),
        ]
        self.place(self.NODES[:1], running, [ranked("p", None, 2, 400)])
        self.assertEqual(self.victims, {"late"})

    def test_only_a_controllers_pod_comes_back(self):
        for owner, expected in (("Job", {"p": "a", "x": "small"}), (None, {"p": "a"})):
            placed = self.place(
                [node("a", 4), node("small", 1)],
                [ranked("x", "a", 1, 1, owner=owner)],
                [ranked("p", None, 4, 2)],
            )
            self.assertEqual(
                (placed, bool(messages(self.result, "PodsDeleted"))), (expected, not owner)
            )

    def test_a_pod_in_the_way_of_a_rule_is_a_victim(self):
        running = [
            ranked("x", "a", 1, 1, metadata={"labels": {"app": "x"}}),
            ranked("y", "a", 1, 1),
        ]
        rule = {"affinity": {"podAntiAffinity": {REQUIRED: [about("x", HOST)]}}}
        self.assertEqual(
            self.place(self.NODES[:1], running, [ranked("p", None, 1, 2, spec=rule)]),
            {"p": "a", "y": "a"},
        )

    def test_classes_and_what_turns_preemption_off(self):
        classes = [
            {"kind": "PriorityClass", "metadata": {"name": name}, "value": value, **more}
            for name, value, more in (
                ("high", 20, {}),
                ("polite", 30, {"preemptionPolicy": "Never"}),
                ("usual", 5, {"globalDefault": True}),
            )
        ]
        option = (
            "--system-option",
            "priority-classes=" + self.write("classes.json", listing(classes)),
        )
        off = config({"plugins": {"postFilter": {"disabled": [{"name": "DefaultPreemption"}]}}})
        for name, text, victims in (
            ("high", None, {"x"}),
            ("polite", None, set()),
            ("", None, set()),
            ("high", off, set()),
        ):
            self.place(
                self.NODES[:1],
                [ranked("x", "a", 4, 10)],
                [pod("p", None, 4, spec={"priorityClassName": name})],
                text,
                *option,
            )
            self.assertEqual(self.victims, victims)
            self.assertNotIn("not defined", " ".join(messages(self.result, "Assumption")))

    def test_a_gang_evicts_for_all_its_members_or_for_none(self):
        self.write("c.csv", "node,count,model,gpus\nn,2,L4,4\n")
        for other, evictions in ((1, 2), (9, 0)):
            self.write(
                "j.csv",
                "job,gpus,replicas,priority,arrival_s,duration_s\n"
                f"x,4,1,1,0,100\ny,4,1,{other},0,100\ngang,4,2,5,10,10\n",
            )
            self.packsim(
                "run",
                "--cluster",
                "c.csv",
                "--workload",
                "j.csv",
                "--system",
                "kubernetes",
                "--out",
                "out",
                "--no-plots",
            )
            self.assertEqual(
                len(
                    {row["job"] for row in self.rows("out/placements.csv") if row["end_s"] == "10"}
                ),
                evictions,
            )
