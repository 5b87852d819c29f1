"""A running pod stays where the dump records it, even above capacity."""

import json
import random

from dumps import listing, messages, node, pod
from harness import ProgramTest

YAML = ("--cluster", "nodes.yaml", "--running", "running.yaml")
JSON = ("--cluster", "nodes.json", "--running", "running.json")


def hami_node(*cards):
    made = node("n1", 10 * len(cards))
    made["metadata"]["annotations"] = {"hami.io/node-nvidia-register": json.dumps(
        [{"id": name, "count": 10, "devmem": 23034, "type": "NVIDIA L4", "health": healthy}
         for name, healthy in cards])}
    return made


def hami_pod(name, card, mib):
    record = {"hami.io/vgpu-devices-allocated": f"{card},NVIDIA,{mib},0:;"}
    return pod(name, "n1", 1, metadata={"annotations": record}, **{"nvidia.com/gpumem": mib})


class SnapshotTest(ProgramTest):
    def dump(self, nodes, pods):
        self.write("nodes.json", listing(nodes))
        self.write("running.json", listing(pods))

    def room(self, shape, files=JSON):
        return self.json("inspect", *files, "--shape", shape)["fits"][0]["count"]


class RecordedCards(SnapshotTest):
    def test_hami_puts_a_pod_on_each_card(self):
        self.use_case("kubernetes/running-device-hami")
        self.assertEqual(self.room("gpu_memory=20000MiB", YAML), 0)

    def test_each_group_of_kai_is_one_card(self):
        self.use_case("kubernetes/running-device-kai")
        result = self.json("run", *YAML, "--system", "kai")
        self.assertEqual((result["jobs"]["in_place"], result["nofit"]["count"]), (4, 0))
        self.assertFalse(messages(result, "AboveCapacity"))

    def test_the_cards_are_written_back(self):
        self.dump([hami_node(("GPU-a", True), ("GPU-b", True), ("GPU-c", True))],
                  [hami_pod("p", "GPU-c", 6000), hami_pod("q", "GPU-a", 6000)])
        self.packsim("inspect", *JSON, "--out", "read")
        self.assertEqual([row["node_devices"] for row in self.rows("read/workload.csv")],
                         ["2", "0"])
        tables = ("--cluster", "read/cluster.csv", "--running", "read/workload.csv")
        self.assertEqual(self.room("gpu_memory=20000MiB", tables), 1)

    def test_every_schedulers_record_is_read(self):
        records = [({"annotations": {"ALIYUN_COM_GPU_MEM_IDX": "3"}}, "3|"),
                   ({"annotations": {"volcano.sh/gpu-index": "2,0"}}, "2|0"),
                   ({"annotations": {"volcano.sh/vgpu-ids-new": "x,NVIDIA,1,0:y,NVIDIA,1,0:"}},
                    "0|1"),
                   ({"labels": {"runai-gpu-group/a": "a", "runai-gpu-group/b": "b"}}, "0|1")]
        for metadata, cards in records:
            self.dump([node("n1", 4)], [pod("p", "n1", 2, metadata=metadata)])
            self.packsim("inspect", *JSON, "--out", "read")
            self.assertEqual(self.rows("read/workload.csv")[0]["node_devices"], cards.strip("|"))

    def test_a_pod_with_no_record_does_not_take_a_recorded_card(self):
        self.write("nodes.csv", "node,model,gpus\nn,L4,2\n")
        self.write("running.csv", "job,gpus,node,node_devices\nwhole,1,n,\nhalf,0.5,n,0\n")
        result = self.json("run", "--cluster", "nodes.csv", "--running", "running.csv")
        self.assertFalse(messages(result, "AboveCapacity"))

    def test_other_text_in_the_column_is_no_error(self):
        self.write("jobs.csv", "job,gpus,node_devices\na,1,left one\n")
        self.assertTrue(messages(self.json("inspect", "--workload", "jobs.csv"), "IgnoredCell"))


class AboveCapacity(SnapshotTest):
    def test_a_new_pod_does_not_start_and_every_command_says_why(self):
        self.use_case("kubernetes/running-above-allocatable")
        files = (*YAML, "--workload", "jobs.yaml")
        jobs = self.json("run", *files)["jobs"]
        self.assertEqual((jobs["in_place"], jobs["started"]), (1, 1))
        self.write("offers.csv", "node,model,gpus,cost_per_hour\nbig,H100,8,20\n")
        for command in [("run",), ("inspect",), ("explain", "--job", "new"),
                        ("compare", "--policy", "best-fit,spread"),
                        ("plan", "--add", "offers.csv", "--target", "nofit.count<=0")]:
            done = self.packsim(*command, *files)
            self.assertIn("held on n1", " ".join((done.stdout + done.stderr).split()), command)

    def test_what_is_overbooked_stops_only_pods_that_ask_for_it(self):
        for name, each, shape in [("cpu", "40", "cpu=1"), ("memory", "200Gi", "memory=1Gi"),
                                  ("example.com/nic", "2", "res:example.com/nic=1")]:
            self.dump([node("n1", 4, **{"example.com/nic": "3"})],
                      [pod(each_name, "n1", 1, **{name: each}) for each_name in "ab"])
            self.assertEqual((self.room(f"gpus=1,{shape}"), self.room("gpus=1")), (0, 2), name)
            self.assertIn("b on n1", messages(self.json("run", *JSON), "AboveCapacity")[0])

    def test_pods_stay_past_the_cap_and_against_their_own_rule(self):
        term = {"labelSelector": {}, "topologyKey": "kubernetes.io/hostname"}
        apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        for more, spec, room in [({"pods": "2"}, {}, 0), ({}, {"affinity": apart}, 5)]:
            self.dump([node("n1", 8, **more)], [pod(name, "n1", 1, spec=spec) for name in "abc"])
            self.assertEqual(self.json("run", *JSON)["jobs"]["in_place"], 3)
            self.assertEqual(self.room("gpus=1"), room)

    def test_room_that_frees_up_goes_first_to_those_that_run(self):
        self.write("nodes.csv", "node,model,gpus\nn,L4,6\n")
        self.write("running.csv", "job,gpus,node,duration\na,2,n,10\nb,2,n,20\nc,4,n,30\n")
        self.write("jobs.csv", "job,gpus,arrival,duration\nx,1,0,100\ny,5,0,100\n")
        for queue in ("fifo", "easy", "greedy", "fair"):
            self.packsim("run", "--cluster", "nodes.csv", "--running", "running.csv", "--workload",
                         "jobs.csv", "--queue", queue, "--no-plots", "--out", queue)
            starts = {row["job"]: float(row["start_s"]) for row in self.rows(f"{queue}/jobs.csv")}
            self.assertEqual((starts["x"], starts["y"]), (20, 30), queue)

    def test_every_job_ends_on_fleets_whose_cards_are_overbooked(self):
        ways = ["fractional", "mig", "time-slicing:2", "exclusive", "any"]
        for seed in range(25):
            draw = random.Random(seed)
            self.write("nodes.csv", "node,model,gpus,sharing\n" + "".join(
                f"n{i},A100-80GB,2,{draw.choice(ways)}\n" for i in range(2)))
            self.write("running.csv", "job,gpus,node,duration\n" + "".join(
                f"p{i},{draw.choice([1, 1, 0.5, 0.25, 0.7])},n{i % 2},{draw.randrange(5, 60)}\n"
                for i in range(9)))
            self.write("jobs.csv", "job,gpus,arrival,duration,priority\n" + "".join(
                f"j{i},{draw.choice([1, 0.5, 0.1])},{3 * i},{draw.randrange(5, 40)},{i % 3}\n"
                for i in range(12)))
            for queue in ("easy", "fair"):
                found = self.json("run", "--cluster", "nodes.csv", "--running", "running.csv",
                                  "--workload", "jobs.csv", "--queue", queue)["jobs"]
                self.assertEqual((found["in_place"], found["finished"] + found["rejected"]),
                                 (9, 21), (seed, queue))

    def test_a_pod_on_an_unhealthy_card_takes_no_healthy_one(self):
        self.dump([hami_node(("GPU-a", False), ("GPU-b", True))], [hami_pod("p", "GPU-a", 20000)])
        self.assertEqual(self.room("gpu_memory=20000MiB"), 1)
        result = self.json("run", *JSON, "--out", "result")
        self.assertEqual(result["jobs"]["in_place"], 1)
        self.assertIn("unhealthy", messages(result, "AboveCapacity")[0])

    def test_an_overbooked_card_leaves_its_neighbour_free(self):
        self.dump([hami_node(("GPU-a", True), ("GPU-b", True))],
                  [hami_pod(name, "GPU-b", 15000) for name in "pq"])
        self.assertEqual(self.room("gpu_memory=8000MiB"), 2)

    def test_sharing_that_would_not_hold_the_pods_is_not_passed_as_holding_them(self):
        self.use_case("kubernetes/running-device-kai")
        result = self.json("run", *YAML, "--sharing", "exclusive")
        self.assertEqual(result["nofit"]["count"], 2)


class PendingPods(SnapshotTest):
    def setUp(self):
        super().setUp()
        self.use_case("kubernetes/pending-pod")

    def test_a_run_says_that_it_leaves_them_out(self):
        self.assertTrue(messages(self.json("run", *JSON), "PendingPods"))

    def test_one_file_given_as_both_counts_each_job_once(self):
        result = self.json("run", *JSON, "--workload", "running.json")
        self.assertEqual((result["jobs"]["total"], result["jobs"]["in_place"]), (3, 2))
        self.assertFalse(messages(result, "PendingPods"))
        self.write("both.csv", "job,gpus,node\na,1,n1\nb,1,n2\nc,1,\n")
        jobs = self.json("run", "--cluster", "nodes.json", "--running", "both.csv", "--workload",
                         "./both.csv")["jobs"]
        self.assertEqual((jobs["total"], jobs["in_place"]), (3, 2))

    def test_a_plan_counts_them_as_demand(self):
        plan = self.json("plan", *JSON, "--add", "offers.csv", "--target", "nofit.count<=0")
        self.assertEqual(sum(each["count"] for each in plan["add"]), 1)
