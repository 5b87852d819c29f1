"""`inspect` on a snapshot: free GPUs, pending pods, moves and drains."""

import itertools
import random

from dumps import listing, messages, node, pod
from harness import ProgramTest
from pod_rules import HOST, REQUIRED, about

JSON = ("--cluster", "nodes.json", "--running", "running.json")
TABLES = ("--cluster", "nodes.csv", "--running", "running.csv")


class SnapshotTest(ProgramTest):
    def dump(self, nodes, pods):
        self.write("nodes.json", listing(nodes))
        self.write("running.json", listing(pods))

    def pending(self, files=JSON):
        return self.json("inspect", *files)["pending"]

    def text(self, *words):
        return " ".join(self.packsim("inspect", *JSON, *words).stdout.split())

    def drains(self, *names):
        words = [word for name in names for word in ("--drain", name)]
        return {each["node"]: each for each in self.json("inspect", *JSON, *words)["drain"]}


class Pending(SnapshotTest):
    def test_one_move_starts_a_pod_that_fragmentation_holds_back(self):
        self.use_case("kubernetes/pending-pod")
        found = self.json("inspect", *JSON)
        self.assertEqual([(each["node"], each["free_gpus"], each["free_cpu"], each["pods"])
                          for each in found["nodes"]], [("n1", 3, 63, 1), ("n2", 3, 63, 1)])
        big, = found["pending"]
        self.assertEqual((big["job"], big["reason"], big["cause"], big["nodes"]),
                         ("big", "insufficient_gpu_count", "fragmented",
                          {"insufficient_gpu_count": 2}))
        self.assertEqual([(move["job"], move["from"], move["to"]) for move in big["moves"]],
                         [("a", "n1", "n2")])
        self.assertEqual((big["starts_on"], big["exhaustive"]), (["n1"], True))
        self.assertEqual((found["workload"]["jobs"], found["workload"]["skipped"]),
                         (2, {"not_on_a_node": 1}))
        self.assertIn("after 1 move, the fewest: a from n1 to n2", self.text())

    def test_each_kind_of_answer(self):
        self.dump([node("n1", 2), node("n2", 2)],
                  [pod("a", "n1", 2), pod("b", "n2", 1), pod("fits", None, 1), pod("full", None, 2),
                   pod("huge", None, 3), pod("picky", None, 1, spec={"nodeSelector": {"k": "v"}})])
        self.assertEqual([(each["reason"], each["cause"], each["moves"])
                          for each in self.pending()],
                         [(None, None, None), ("insufficient_gpu_count", "full", None),
                          ("insufficient_gpu_count", "never", None),
                          ("selector_mismatch", "never", None)])
        self.assertIn("It fits on n2", self.text())
        self.assertIn("No moves would start it", self.text())

    def test_a_pod_with_no_gpu_moves_if_its_cpu_is_in_the_way(self):
        self.dump([node("n1", 4), node("cpu", 0)],
                  [pod("web", "n1", cpu=60), pod("p", None, 1, cpu=8)])
        self.assertEqual([(move["job"], move["to"]) for move in self.pending()[0]["moves"]],
                         [("web", "cpu")])

    def test_daemons_never_move_and_bare_pods_only_if_nothing_else_helps(self):
        def moved(first, second):
            self.dump([node("n1", 4), node("n2", 4)],
                      [pod("a", "n1", 1, first), pod("b1", "n2", 1, second),
                       pod("b2", "n2", 1, second),
                       pod("big", None, 4)])
            moves = self.pending()[0]["moves"]
            return moves and [(move["job"], move["bare"]) for move in moves]

        self.assertEqual(moved(None, "ReplicaSet"), [("b1", False), ("b2", False)])
        self.assertEqual(moved(None, "DaemonSet"), [("a", True)])
        self.assertIn("no controller", self.text())
        self.assertIsNone(moved("Node", "DaemonSet"))

    def test_a_pod_may_move_to_another_card_of_its_node(self):
        self.write("nodes.csv", "node,model,gpus,sharing\nn,L4,2,fractional\n")
        self.write("running.csv", "job,gpus,node,node_devices\na,0.5,n,0\nb,0.25,n,1\nwhole,1,,\n")
        self.assertEqual([(move["from"], move["to"]) for move in self.pending(TABLES)[0]["moves"]],
                         [("n", "n")])

    def test_time_slices_are_counted_as_units(self):
        labels = {"nvidia.com/gpu.count": "1", "nvidia.com/gpu.replicas": "4"}
        self.dump([node("n1", 4, labels=labels), node("n2", 4, labels=labels)],
                  [pod("a", "n1", 1), pod("b", "n1", 1), pod("c", "n2", 1), pod("d", "n2", 1),
                   pod("p", None, 3)])
        self.assertEqual(len(self.pending()[0]["moves"]), 1)

    def test_rules_between_pods_bind_the_pending_one_and_those_that_move(self):
        def avoiding(name, on, app, other):
            term = {"labelSelector": {"matchLabels": {"app": other}},
                    "topologyKey": "kubernetes.io/hostname"}
            rule = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
            return pod(name, on, int(not on), metadata={"labels": {"app": app}},
                       spec={"affinity": rule}, cpu=1)

        self.dump([node("n1", 1), node("c1", 0), node("c2", 0)],
                  [avoiding("db", "n1", "db", "web"), avoiding("web", "c1", "web", "none"),
                   avoiding("p", None, "train", "db")])
        self.assertEqual([(move["job"], move["to"]) for move in self.pending()[0]["moves"]],
                         [("db", "c2")])
        self.assertEqual(self.drains("n1", "c2")["n1"]["stuck"], 1)

    def test_shapes_and_pending_pods_are_kept_apart(self):
        self.use_case("kubernetes/pending-pod")
        found = self.json("inspect", *JSON, "--shape", "gpus=3")
        self.assertEqual(([each["count"] for each in found["fits"]], len(found["pending"]),
                          found["workload"]["gpus_requested"]), ([2], 1, 2))

    def test_a_pod_that_cannot_be_read_is_no_error(self):
        self.dump([node("n1", 2)],
                  [pod("a", "n1", 1), pod("odd", None, 1, **{"nvidia.com/gpumem": "16Gi"})])
        self.assertIn("odd", messages(self.json("inspect", *JSON), "LeftOut")[0])

    def test_many_moves_on_a_large_fleet(self):
        self.dump([node(f"n{i}", 8) for i in range(300)],
                  [pod(f"p{i}-{k}", f"n{i}", 1) for i in range(300)
                   for k in range(6 if i == 200 else 7)]
                  + [pod("big", None, 8)])
        big, = self.pending()
        self.assertEqual((len(big["moves"]), big["starts_on"], big["exhaustive"]),
                         (6, ["n200"], True))


def holds(nodes, placed):
    return all(sum(size[k] for size, on in placed if on == n) <= nodes[n][k]
               for n in range(len(nodes)) for k in (0, 1))


def fewest_moves(nodes, pods, member, members):
    """By trying every set of pods on every choice of nodes."""
    every = range(len(nodes))
    for count in range(len(pods) + 1):
        for chosen in itertools.combinations(range(len(pods)), count):
            staying = [each for i, each in enumerate(pods) if i not in chosen]
            for targets in itertools.product(*([n for n in every if n != pods[i][1]]
                                               for i in chosen)):
                placed = staying + [(pods[i][0], n) for i, n in zip(chosen, targets)]
                if holds(nodes, placed) and any(
                        holds(nodes, placed + [(member, n) for n in starts])
                        for starts in itertools.combinations_with_replacement(every, members)):
                    return count
    return None


def draw_fleet(draw):
    nodes = [(draw.choice([4, 6, 8]), draw.choice([8, 12])) for _ in range(draw.choice([3, 3, 4]))]
    pods = []
    for _ in range(30):
        more = ((draw.choice([0, 1, 1, 2, 2, 3, 4]), draw.choice([1, 2, 4])),
                draw.randrange(len(nodes)))
        if len(pods) < 10 - len(nodes) and holds(nodes, pods + [more]):
            pods.append(more)
    return nodes, pods


class AgainstExhaustiveSearch(SnapshotTest):
    def tables(self, nodes, pods, more=""):
        self.write("nodes.csv", "node,model,gpus,cpu\n" + "".join(
            f"n{i},L4,{gpus},{cpu}\n" for i, (gpus, cpu) in enumerate(nodes)))
        self.write("running.csv", "job,gpus,cpu,node,replicas\n" + "".join(
            f"p{i},{gpus},{cpu},n{on},1\n" for i, ((gpus, cpu), on) in enumerate(pods)) + more)

    def test_the_moves_work_and_are_the_fewest(self):
        seen = set()
        for seed in range(120):
            draw = random.Random(seed)
            nodes, pods = draw_fleet(draw)
            members = draw.choice([1, 1, 2])
            member = (draw.choice([4, 5, 6, 8] if members == 1 else [3, 4]), draw.choice([2, 6]))
            self.tables(nodes, pods, f"new,{member[0]},{member[1]},,{members}\n")
            answer, = self.pending(TABLES)
            count = 0 if not answer["reason"] else answer["moves"] and len(answer["moves"])
            self.assertEqual((count, answer["exhaustive"]),
                             (fewest_moves(nodes, pods, member, members), True), seed)
            seen.add(count)
            for move in answer["moves"] or []:
                index = int(move["job"][1:])
                self.assertEqual(move["from"], f"n{pods[index][1]}")
                pods[index] = (pods[index][0], int(move["to"][1:]))
            self.assertTrue(holds(nodes, pods + [(member, int(name[1:]))
                                                 for name in answer["starts_on"] or []]), seed)
        self.assertLessEqual({None, 0, 1, 2, 3}, seen)

    def test_a_drain_overbooks_nothing_and_leaves_no_room_for_a_stuck_pod(self):
        stuck = 0
        for seed in range(40):
            nodes, pods = draw_fleet(random.Random(seed))
            self.tables(nodes, pods)
            for n, drain in enumerate(self.json("inspect", *TABLES, "--drain", "each")["drain"]):
                targets = [(pods[int(each["job"][1:])][0], each["to"]) for each in drain["jobs"]]
                placed = [each for each in pods if each[1] != n] + [
                    (size, int(to[1:])) for size, to in targets if to]
                self.assertEqual(drain["moved"] + drain["stuck"], sum(on == n for _, on in pods))
                self.assertTrue(holds(nodes, placed) and all(on != n for _, on in placed), seed)
                for size in (size for size, to in targets if not to):
                    stuck += 1
                    self.assertFalse(any(holds(nodes, placed + [(size, other)])
                                         for other in range(len(nodes)) if other != n), seed)
        self.assertGreater(stuck, 10)

    def test_a_snapshot_above_capacity_is_left_as_it_was(self):
        for seed in range(40):
            draw = random.Random(seed)
            nodes, pods = draw_fleet(draw)
            pods += [((draw.randrange(4), draw.choice([1, 9])), draw.randrange(2))
                     for _ in range(3)]
            self.tables(nodes, pods)
            before = self.json("inspect", *TABLES)["nodes"]
            self.tables(nodes, pods, "new,4,4,,1\n")
            self.assertEqual(self.json("inspect", *TABLES, "--drain", "each")["nodes"], before,
                             seed)

    def test_so_is_one_whose_shared_cards_are_overbooked(self):
        ways = ["fractional", "mig", "sliced", "time-slicing:2", "exclusive", "mig:7x1g.10gb"]
        for seed in range(60):
            draw = random.Random(seed)
            self.write("nodes.csv", "node,model,gpus,sharing\n" + "".join(
                f"n{i},A100-80GB,2,{draw.choice(ways)}\n" for i in range(3)))
            running = "job,gpus,node,node_devices,replicas\n" + "".join(
                f"p{i},{draw.choice([1, 2, 0.5, 0.25, 0.1, 0.7])},n{draw.randrange(3)},"
                f"{draw.choice(['', 0, 1])},1\n" for i in range(draw.randrange(4, 11)))
            self.write("running.csv", running)
            before = self.json("inspect", *TABLES)["nodes"]
            self.write("running.csv", running + "q,0.25,,,1\nr,1,,,2\ns,2,,,1\n")
            self.assertEqual(self.json("inspect", *TABLES, "--drain", "each")["nodes"], before,
                             seed)


class Drain(SnapshotTest):
    def test_a_pod_with_no_room_is_stuck(self):
        self.use_case("kubernetes/drain")
        drain = self.drains("n1")["n1"]
        self.assertEqual((drain["moved"], drain["stuck"], drain["safe"]), (0, 1, False))
        self.assertIn("a stuck (insufficient_gpu_count", self.text("--drain", "n1"))
        self.assertIn("0 of 2 nodes", self.text("--drain", "each"))

    def test_daemons_and_static_pods_stay_and_a_bare_pod_makes_it_unsafe(self):
        mirror = {"annotations": {"kubernetes.io/config.mirror": "abc"}}
        self.dump([node("n1", 4), node("n2", 4)],
                  [pod("agent", "n1", 1, "DaemonSet"), pod("etcd", "n1", 0, None, mirror, cpu=1),
                   pod("web", "n1", 1), pod("bare", "n2", 1, None)])
        keys = ("moved", "stuck", "staying", "bare", "safe")
        expected = [[1, 0, 2, 0, True], [1, 0, 0, 1, False]]
        self.assertEqual([[each[key] for key in keys] for each in self.drains("each").values()],
                         expected)
        self.packsim("inspect", *JSON, "--out", "read")
        again = self.json("inspect", "--cluster", "read/cluster.csv", "--running",
                          "read/workload.csv",
                          "--drain", "each")["drain"]
        self.assertEqual([[each[key] for key in keys] for each in again], expected)

    def test_nodes_named_together_take_none_of_each_others_pods(self):
        self.dump([node("n1", 4), node("n2", 4), node("n3", 2)],
                  [pod("a", "n1", 2), pod("b", "n2", 2)])
        self.assertTrue(all(each["safe"] for each in self.drains("each").values()))
        self.assertEqual([each["stuck"] for each in self.drains("n1", "n2", "n1").values()], [0, 1])

    def test_a_selector_or_a_cordon_keeps_a_pod_off_free_gpus(self):
        closed = {**node("n3", 4, labels={"k": "v"}), "spec": {"unschedulable": True}}
        self.dump([node("n1", 4, labels={"k": "v"}), node("n2", 4), closed],
                  [pod("a", "n1", 1, spec={"nodeSelector": {"k": "v"}}), pod("b", "n1", 1)])
        self.assertEqual({each["job"]: each["to"] for each in self.drains("n1")["n1"]["jobs"]},
                         {"a": None, "b": "n2"})

    def test_room_that_depends_on_the_order_is_not_safe(self):
        self.dump([node("n1", 8), node("n2", 3), node("n3", 4)],
                  [pod("a", "n1", 3), pod("b", "n1", 2), pod("c", "n1", 2)])
        drain = self.drains("n1")["n1"]
        self.assertEqual((drain["stuck"], drain["order_matters"], drain["safe"]), (0, True, False))

    def test_a_pod_that_requests_nothing_is_stuck_or_lost_like_any_other(self):
        self.dump([node("n1", 4), node("n2", 4)],
                  [pod("tied", "n1", spec={"nodeSelector": {HOST: "n1"}}),
                   pod("bare", "n2", 0, None)])
        self.assertEqual([(each["stuck"], each["bare"], each["safe"])
                          for each in self.drains("each").values()], [(1, 0, False), (0, 1, False)])

    def test_a_pod_follows_the_smaller_one_that_it_needs(self):
        near = {"affinity": {"podAffinity": {REQUIRED: [about("cache", HOST)]}}}
        self.dump([node("n1", 4), node("n2", 4)],
                  [pod("model", "n1", 2, spec=near),
                   pod("cache", "n1", cpu=1, metadata={"labels": {"app": "cache"}})])
        drain = self.drains("n1")["n1"]
        self.assertEqual(([each["to"] for each in drain["jobs"]], drain["safe"]),
                         (["n2", "n2"], True))

    def test_pods_spread_as_kubernetes_spreads_them(self):
        """The small pod goes to the idler n3, where alone the large one would fit."""
        self.dump([node("n1", 8), node("n2", 1, cpu=4), node("n3", 4)],
                  [pod("small", "n1", 1, cpu=2), pod("large", "n1", 4, cpu=2)])
        self.assertTrue(self.drains("n1")["n1"]["order_matters"])

    def test_a_pod_that_tolerates_the_cordon_may_come_back(self):
        anywhere = {"tolerations": [{"operator": "Exists"}]}
        self.dump([node("n1", 4), node("n2", 4)],
                  [pod("a", "n1", 1, spec=anywhere),
                   pod("agent", "n2", 1, "DaemonSet", spec=anywhere)])
        self.assertEqual([(each["returning"], each["safe"])
                          for each in self.drains("each").values()], [(1, False), (0, True)])

    def test_a_persistent_volume_is_named_beside_a_drain_and_a_move(self):
        claim = {"volumes": [{"emptyDir": {}}, {"persistentVolumeClaim": {"claimName": "c"}}]}
        self.dump([node("n1", 4), node("n2", 4)],
                  [pod("a", "n1", 1, spec=claim), pod("agent", "n2", 1, "DaemonSet"),
                   pod("big", None, 4)])
        self.assertEqual([each["with_volume"] for each in self.drains("each").values()], [1, 0])
        text = self.text("--drain", "n1")
        self.assertIn("is safe, if the volumes of 1 pod can follow", text)
        self.assertIn("a from n1 to n2 (if its volumes can follow)", text)

    def test_the_rule_that_leaves_a_pod_stuck_is_named(self):
        self.dump([node("n1", 4), node("n2", 4, pods=1)],
                  [pod("a", "n1", cpu=1), pod("b", "n2", cpu=1)])
        why = "1 node could run it and had enough CPU and memory, but the pod cap ruled out 1."
        self.assertEqual(self.drains("n1")["n1"]["jobs"][0]["why"], why)
        self.assertIn(why, self.text("--drain", "n1"))

    def test_many_unsafe_nodes_do_not_hide_the_safe_one(self):
        self.dump([node(f"n{i}", 4) for i in range(30)],
                  [pod(f"p{i}", f"n{i}", 1, None) for i in range(29)])
        text = self.text("--drain", "each")
        self.assertIn("Verdict n29 0 0 safe n0 1 0 not safe", text)
        self.assertIn("and 9 more", text)

    def test_what_cannot_be_drained_is_refused(self):
        self.use_case("kubernetes/drain")
        self.assertIn("'n1'", self.refused("inspect", *JSON, "--drain", "N1"))
        self.assertIn("no other",
                      self.refused("inspect", *JSON, "--drain", "n1", "--drain", "each"))
        for words in [(), ("--workload", "running.json")]:
            self.assertIn("--running", self.refused("inspect", *JSON[:2], *words, "--drain", "n1"))

    def test_it_is_a_scenario_key(self):
        self.use_case("kubernetes/drain")
        self.write("s.yaml", "cluster: nodes.json\nrunning: running.json\ndrain: each\n")
        self.assertEqual(len(self.json("inspect", "s.yaml")["drain"]), 2)


class EvictEvent(SnapshotTest):
    def replay(self, events):
        self.write("events.csv", "time,node,event\n" + events)
        return self.json("run", *JSON, "--events", "events.csv", "--mode", "replay", "--no-plots",
                         "--out", "out")

    def test_evict_moves_pods_and_drain_does_not(self):
        self.use_case("kubernetes/drain")
        for events, count in [("0,n1,evict\n", 1), ("0,n1,drain\n", 0), ("5,n1,evict\n", 1)]:
            found = self.replay(events)
            self.assertEqual((found["evictions"]["by_faults"], found["nofit"]["count"],
                              found["faults"]["count"]), (count, count, 0), events)

    def test_a_daemon_stays_and_the_others_go_elsewhere(self):
        self.dump([node("n1", 4), node("n2", 4)],
                  [pod("a", "n1", 1), pod("agent", "n1", 1, "DaemonSet"), pod("b", "n1", 1)])
        self.assertEqual(self.replay("10,n1,evict\n")["evictions"]["by_faults"], 2)
        self.assertEqual({row["job"]: row["node"] for row in self.rows("out/placements.csv")},
                         {"a": "n2", "agent": "n1", "b": "n2"})

    def test_one_before_the_first_arrival_evicts_as_the_run_begins(self):
        self.use_case("kubernetes/drain")
        self.write("jobs.csv", "job,gpus,arrival,duration\nx,1,100,5\n")
        self.assertEqual(self.json("run", *JSON, "--workload", "jobs.csv", "--events",
                                   "evict.csv")["evictions"]["by_faults"], 1)


class Repack(SnapshotTest):
    def test_the_page_shows_before_and_after(self):
        self.dump([node("n1", 4), node("n2", 4), node("n3", 4)],
                  [pod("a", "n1", 1), pod("b", "n2", 3), pod("c", "n3", 4)])
        repack = self.json("plan", *JSON, "--out", "out")["repack"]
        self.assertEqual([(each["node"], each["before"], each["after"])
                          for each in repack["nodes"]],
                         [("n1", 1, 0), ("n2", 3, 4), ("n3", 4, 4)])
        self.assertEqual([row["after"] for row in self.rows("out/repack_nodes.csv")],
                         ["0", "4", "4"])
        self.assertIn("In use after", self.read("out/report.html"))

    def test_it_says_that_pods_with_no_gpu_stay_on_a_freed_node(self):
        self.dump([node("n1", 4), node("n2", 4)],
                  [pod("a", "n1", 1), pod("b", "n2", 3), pod("web", "n1", cpu=1),
                   pod("agent", "n1", 0, "DaemonSet", cpu=1), pod("db", "n2", cpu=1)])
        self.assertIn("Pods with no GPU (1) stay on the freed nodes",
                      " ".join(self.packsim("plan", *JSON).stdout.split()))

    def test_it_counts_on_no_room_that_recorded_cards_do_not_leave(self):
        self.write("nodes.csv", "node,model,gpus,sharing\nn1,L4,1,fractional\nn2,L4,2,fractional\n")
        self.write("running.csv", "job,gpus,node,node_devices\nw,1,n1,\na,0.5,n2,0\nb,0.5,n2,1\n")
        self.assertEqual(self.json("plan", *TABLES)["repack"]["nodes_freed"], 0)
