"""Kubernetes dumps from file to result, with the faults that other systems have shipped."""

import gzip
import json

from harness import ProgramTest

GPU = "nvidia.com/gpu"


def node(name, resources, annotations=None, spec=None, **labels):
    """Keywords are NVIDIA's labels: gpu_count is nvidia.com/gpu.count."""
    spelt = {"nvidia.com/" + key.replace("_", ".", 1).replace("_", "-"): str(value)
             for key, value in labels.items()}
    return {"kind": "Node", "spec": spec or {},
            "metadata": {"name": name, "labels": spelt, "annotations": annotations or {}},
            "status": {"allocatable": {"cpu": "64", "memory": "512Gi", **resources}}}


def hami_node(name, cards, slots, mib):
    entry = f"GPU-0,{slots},{mib},100,NVIDIA-Tesla T4,0,true:"
    return node(name, {GPU: str(cards * slots)}, {"hami.io/node-nvidia-register": entry * cards})


def containers(limits):
    return [{"resources": {"limits": each}} for each in limits]


def pod(name, *limits, init=(), annotations=None, labels=None, phase="Pending", **spec):
    return {"kind": "Pod", "status": {"phase": phase},
            "metadata": {"name": name, "annotations": annotations or {}, "labels": labels or {}},
            "spec": {"containers": containers(limits or [{}]), "initContainers": containers(init),
                     **spec}}


def hami(mib):
    return {GPU: "1", "nvidia.com/gpumem": str(mib)}


T4 = {"gpu_product": "Tesla-T4", "gpu_memory": 15360}
SLICED_T4 = node("sliced", {GPU: "4"}, gpu_product="Tesla-T4-SHARED", gpu_memory=15360, gpu_count=1,
                 gpu_replicas=4)


class KubernetesTest(ProgramTest):
    def listed(self, name, items):
        return self.write(name, json.dumps({"items": items, "kind": "List"}, indent=1))

    def simulate(self, nodes, pods, *options):
        self.packsim("run", "--cluster", self.listed("nodes.json", nodes), "--workload",
                     self.listed("pods.json", pods), "--out", "out", "--no-plots", *options)
        return {row["job"]: row["reason"] or row["status"] for row in self.rows("out/jobs.csv")}

    def held(self, *columns):
        return [tuple(row[column] for column in columns) for row in self.rows("out/placements.csv")]

    def test_a_node_name_with_a_space_at_its_end_is_refused(self):
        self.write("nodes.json", json.dumps({"items": [node("a", {}), node("a ", {})]}))
        self.assertIn('"a " begins or ends with a space', self.refused("inspect", "--cluster", "nodes.json"))

    def test_unknown_memory_is_not_replaced(self):
        nodes = [node("bare", {GPU: "1"}, gpu_product="NVIDIA-A100-SXM4-40GB"),
                 node("known", {GPU: "1"}, gpu_product="NVIDIA-A100-SXM4-40GB", gpu_memory=40960)]
        self.simulate(nodes, [pod("p", annotations={"gpu-memory": "2000"})], "--sharing", "fractional")
        self.assertEqual(self.held("node", "memory_mib"), [("known", "2000")])
        summary = json.loads(self.read("out/summary.json"))
        self.assertAlmostEqual(summary["utilization"]["final"], 2000 / 40960 / 2, 6)
        self.assertIn("node bare: no label gives the GPU memory", json.dumps(summary["notices"]))

    def test_a_card_is_not_overbooked(self):
        pods = [pod(f"p{i}", hami(2000)) for i in range(24)]
        outcomes = list(self.simulate([hami_node("n", 1, 100, 46068)], pods).values())
        self.assertEqual(outcomes, ["started"] * 23 + ["insufficient_capacity"])

    def test_zero_percent_is_the_whole_card(self):
        pods = [pod("full", hami("15k")), pod("zero", {GPU: "1", GPU + "mem-percentage": "0"})]
        self.assertEqual(self.simulate([hami_node("n", 1, 10, 15000)], pods),
                         {"full": "started", "zero": "insufficient_capacity"})

    def test_a_unit_in_a_field_of_mib_is_an_error(self):
        message = self.refused("inspect", "--workload", self.listed("p.json", [pod("p", hami("16Gi"))]))
        self.assertRegex(message, r'p\.json:\d+: nvidia.com/gpumem: "16Gi" .* MiB')

    def test_each_container_is_charged_to_its_own_card(self):
        self.simulate([hami_node("n", 2, 10, 10240)], [pod("p", hami(10240), hami(1024))])
        self.assertEqual(self.held("gpu", "memory_mib"), [("0", "10240"), ("1", "1024")])

    def test_slots_are_counted_by_container(self):
        pods = [pod("two", hami(1), hami(1)), pod("next", hami(1))]
        self.assertEqual(self.simulate([hami_node("n", 1, 2, 15360)], pods),
                         {"two": "started", "next": "insufficient_capacity"})

    def test_init_containers_are_not_summed(self):
        self.simulate([hami_node("n", 1, 10, 16000)], [pod("p", init=[hami("10k")] * 3)])
        self.assertEqual(self.held("memory_mib"), [("10000",)])

    def test_finished_pods_hold_nothing(self):
        done = self.listed("done.json", [pod("done", {GPU: "1"}, phase="Succeeded", nodeName="n")])
        nodes = [node("n", {GPU: "1"}, **T4)]
        self.assertEqual(self.simulate(nodes, [pod("new", {GPU: "1"})], "--running", done), {"new": "started"})
        summary = self.json("run", "--cluster", "nodes.json", "--workload", "done.json")
        self.assertEqual(summary["jobs"]["total"], 0)

    def test_replicas_are_not_cards(self):
        pods = [pod("two", {GPU: "2"})] + [pod(f"p{i}", {GPU: "1"}) for i in range(5)]
        self.assertEqual(list(self.simulate([SLICED_T4], pods).values()),
                         ["started"] * 3 + ["insufficient_capacity"] * 3)
        self.assertEqual(self.json("inspect", "--cluster", "nodes.json")["cluster"]["gpus"], 1)

    def test_pods_past_a_shrunken_node_leave_no_room(self):
        running = self.listed("running.json", [pod(f"r{i}", {GPU: "1"}, phase="Running", nodeName="n")
                                               for i in range(8)])
        outcomes = self.simulate([node("n", {GPU: "6"}, gpu_count=8, **T4)], [pod("six", {GPU: "6"})],
                                 "--running", running)
        self.assertEqual(outcomes["six"], "insufficient_gpu_count")
        self.assertEqual(sorted(gpu for (gpu,) in self.held("gpu")), ["", "", *"012345"])

    def test_running_pods_stay_where_they_are(self):
        nodes = [node("a", {GPU: "2"}, **T4), node("b", {GPU: "2"}, spec={"unschedulable": True}, **T4)]
        running = self.listed("running.json", [pod("old", {GPU: "1"}, phase="Running", nodeName="b")])
        self.simulate(nodes, [pod("new", {GPU: "1"})], "--running", running)
        self.assertEqual(sorted(self.held("job", "node")), [("new", "a"), ("old", "b")])

    def test_a_scenario_overrides_partial_discovery(self):
        self.listed("nodes.json", [node("n", {GPU: "4"})])
        self.write("s.yaml", "cluster: nodes.json\noverride:\n- where: {node: n}\n"
                             "  set: {model: T4, gpus: 1, sharing: 'time-slicing:4'}\n")
        found = self.json("inspect", "s.yaml")
        self.assertIn("before the overrides", found["notices"][0]["message"])
        device, = found["cluster"]["devices"]
        self.assertEqual((device["gpus"], device["gpu_memory_mib"], device["sharing"]),
                         (1, 15360, "time-slicing:4"))

    def test_a_dump_reads_the_same_however_it_was_saved(self):
        text = json.dumps({"items": [SLICED_T4], "kind": "List"}, indent=2)
        forms = {"crlf": text.replace("\n", "\r\n").encode("utf-16"), "gz": gzip.compress(text.encode()),
                 "jq": json.dumps(SLICED_T4), "yaml": "# ours\n---\n" + text.replace('"', "'")}
        expected = self.json("inspect", "--cluster", "-", input=text)["cluster"]
        for name, content in forms.items():
            self.assertEqual(self.json("inspect", "--cluster", self.write(name, content))["cluster"], expected)

    def test_kai_queue_manifests_drive_reclaim(self):
        queue = ("---\napiVersion: scheduling.run.ai/v2\nkind: Queue\nmetadata: {{name: {}}}\n"
                 "spec: {{parentQueue: {}, resources: {{gpu: {{quota: {}, limit: -1}}}}}}\n")
        self.write("q.yaml", queue.format("a", "all", 1) + queue.format("b", "all", 1) + queue.format("all", "''", -1))
        self.write("w.csv", "job,arrival,duration,gpus,queue\nx,0,100,1,a\ny,0,100,1,a\nz,10,50,1,b\n")
        self.packsim("run", "--cluster", self.listed("n.json", [node("n", {GPU: "2"}, **T4)]), "--workload", "w.csv",
                     "--queues", "q.yaml", "--system", "kai", "--out", "out", "--no-plots")
        self.assertEqual([float(row["end_s"]) for row in self.rows("out/jobs.csv")], [100, 160, 60])

    def test_a_resource_needs_a_name_that_kubernetes_allows(self):
        for name in ("nvidia.com/mig-1g 10gb", "nvidia.com/mig-", "a|b"):
            for option, item in (("--workload", pod("p", {name: "1"})), ("--cluster", node("n", {name: "1"}))):
                self.assertIn("does not allow", self.refused("inspect", option, self.listed("in.json", [item])))

    def test_aws_labels_name_the_model_of_each_vendors_devices(self):
        nodes = [node("a", {GPU: "4"}), node("b", {"amd.com/gpu": "1"})]
        nodes[0]["metadata"]["labels"]["karpenter.k8s.aws/instance-gpu-name"] = "a10g"
        nodes[1]["metadata"]["labels"]["karpenter.k8s.aws/instance-gpu-name"] = "radeon-pro-v520"
        self.packsim("inspect", "--cluster", self.listed("nodes.json", nodes), "--out", "csv")
        self.assertEqual([(row["model"], row["gpus"], row["vendor"]) for row in self.rows("csv/cluster.csv")],
                         [("A10G", "4", "nvidia"), ("radeon-pro-v520", "1", "amd")])

    def test_our_csv_gives_the_same_simulation(self):
        taint = {"taints": [{"key": "team", "value": "x", "effect": "NoSchedule"}]}
        a100 = {"gpu_product": "NVIDIA-A100-SXM4-40GB", "gpu_memory": 40960}
        unified = node("pool", {"kamiwaza.ai/vram-gb-gpu-0": "56"}, gpu_product="Thor")
        unified["metadata"]["labels"] |= {"kamiwaza.ai/gpu-memory-class": "unified", "role": ""}
        nodes = [SLICED_T4, hami_node("hami", 2, 2, 15360), node("bare", {GPU: "2", "rdma/HCA": "2"}), unified,
                 node("unsized", {GPU: "1"}, gpu_product="Tesla-T4"),
                 node("mig", {GPU: "1", "nvidia.com/mig-3g.20gb": "2"}, spec=taint, gpu_count=2, **a100),
                 node("stack", {GPU: "1", GPU + ".sliced": "128"}), node("amd", {"amd.com/gpu": "1"}),
                 node("cordoned", {GPU: "8"}, spec={"unschedulable": True}, **T4)]
        terms = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
                 for name in ("bare", "amd")]
        affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
        sliced = {GPU + ".sliced": "1", GPU + ".sliced.memory-percentage": "30"}
        pods = [pod("parts", hami(9000), hami(8000), annotations={"hami.io/gpu-scheduler-policy": "binpack"}),
                pod("mig", {"nvidia.com/mig-3g.20gb": "2"}, tolerations=[{"key": "team", "value": "x"}]),
                pod("rdma", {GPU: "1", "rdma/HCA": "1", "cpu": "1500m"}, affinity=affinity, priority=-3),
                pod("role", {"memory": "1G"}, nodeSelector={"role": ""}, activeDeadlineSeconds=60),
                pod("burst", annotations={"gpu-fraction": "0.2", "kai.scheduler/container.c.gpu-memory.portion.limit": "0.9"},
                    labels={"kai.scheduler/queue": "q"}),
                *[pod(f"gang{i}", {GPU + ".shared": "1"}, annotations={"pod-group-name": "g"}) for i in range(2)],
                *[pod(f"slice{i}", sliced) for i in range(8)], *[pod(f"small{i}", hami(500)) for i in range(8)]]
        self.simulate(nodes, pods)
        self.packsim("inspect", "--cluster", "nodes.json", "--workload", "pods.json", "--out", "csv")
        self.packsim("run", "--cluster", "csv/cluster.csv", "--workload", "csv/workload.csv", "--out", "again", "--no-plots")
        for name in ("jobs.csv", "placements.csv", "series.csv"):
            self.assertEqual(self.read(f"again/{name}"), self.read(f"out/{name}"), name)
