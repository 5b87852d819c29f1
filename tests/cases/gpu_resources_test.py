"""What a Kubernetes resource stands for is decided by its name and by the node that offers it."""

import random
import unittest

from dumps import listing, node, pod
from scheduling import SystemTest, codes, messages

SYSTEMS = ("none", "kai", "hami", "gpustack", "kamiwaza")
CASE = ("--cluster", "nodes.yaml", "--workload", "jobs.yaml")
A100 = {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB", "nvidia.com/gpu.memory": "81920"}


def sliced(name, cards, replicas, resource="nvidia.com/gpu"):
    labels = {"nvidia.com/gpu.count": str(cards), "nvidia.com/gpu.replicas": str(replicas)}
    return node(name, 0, labels=labels, **{resource: str(cards * replicas)})


def mig_single(name, instances):
    labels = {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB-MIG-1g.10gb",
              "nvidia.com/gpu.count": str(instances)}
    return node(name, instances, labels=labels)


def amd(name, mode, **resources):
    labels = {"amd.com/gpu.device-id": "74a1", "amd.com/gpu.compute-memory-partition": mode}
    return bare(name, labels, **resources)


def bare(name, labels, **resources):
    return {"kind": "Node", "metadata": {"name": name, "labels": labels},
            "status": {"allocatable": resources}}


class Resources(SystemTest):
    def case(self, name, *options):
        self.use_case(f"kubernetes/{name}")
        return self.results(*CASE, *options)

    def place(self, nodes, pods, *options):
        return self.results("--cluster", self.write("n.json", listing(nodes)),
                            "--workload", self.write("p.json", listing(pods)), *options)

    def hardware(self, path="nodes.yaml"):
        self.packsim("inspect", "--cluster", path, "--out", "seen")
        return [(row["model"], row["gpus"], row["sharing"])
                for row in self.rows("seen/cluster.csv")]

    def test_a_cloud_counts_cards_and_its_memory_picks_the_model(self):
        for name, expected in (("eks-count-label", ("A10G", "1", "time-slicing:4")),
                               ("eks-memory-label", ("A100-40GB", "8", "unconfigured"))):
            self.use_case(f"kubernetes/{name}")
            for prefix in ("karpenter.k8s.aws", "eks.amazonaws.com"):
                self.write("n.yaml", self.read("nodes.yaml").replace("karpenter.k8s.aws", prefix))
                self.assertEqual(self.hardware("n.yaml"), [expected])

    def test_managed_clusters_add_the_toleration_and_others_do_not(self):
        self.assertEqual(list(self.case("gke-toleration").placements), ["p"])
        self.write("nodes.yaml", self.read("nodes.yaml").replace("cloud.google.com/gke-accelerator",
                                                                 "nvidia.com/gpu.product"))
        self.assert_reasons(self.results(*CASE), ["selector_mismatch"])

    def test_gpushare_books_one_card_in_the_unit_of_its_nodes(self):
        self.assertEqual(self.case("gpushare").placements, {})
        for unit in (1, 1024):
            nodes = [node("n", 0,
                          **{"aliyun.com/gpu-count": "2", "aliyun.com/gpu-mem": str(32 * unit)})]
            pods = [pod(f"p{i}", None, **{"aliyun.com/gpu-mem": 6 * unit}) for i in range(5)]
            self.assertEqual(len(self.place(nodes, pods).placements), 4)

    def test_names_match_exactly_under_every_system(self):
        mixed = node("n", 0, labels=A100, **{"nvidia.com/mig-7g.80gb": "1"})
        for system in SYSTEMS:
            run = self.case("shared-resource-name", "--system", system)
            self.assertEqual(run.placements, {})
            self.assertIn("nvidia.com/gpu.shared", messages(run.summary, "ResourceNotOffered"))
            for host, resource in ((sliced("n", 1, 4), "nvidia.com/gpu.shared"),
                                   (mig_single("n", 7), "nvidia.com/mig-1g.10gb"),
                                   (mixed, "nvidia.com/gpu"),
                                   (amd("n", "cpx_nps4", **{"amd.com/gpu": 8}), "amd.com/cpx_nps4"),
                                   (amd("n", "dpx_nps1", **{"amd.com/dpx_nps1": 2}),
                                    "amd.com/cpx_nps4")):
                with self.subTest(system=system, resource=resource):
                    run = self.place([host], [pod("p", None, **{resource: 1})], "--system", system)
                    self.assertEqual(run.placements, {})

    def test_another_way_of_sharing_drops_the_names(self):
        self.assertEqual(len(self.case("shared-resource-name", "--sharing",
                                       "exclusive").placements), 1)

    def test_a_unit_is_what_each_node_advertises(self):
        for name, started in (("units-across-vendors", 2), ("units-differ-by-node", 8),
                              ("two-replicas-of-a-card", 1), ("hami-renamed-resource", 1),
                              ("pod-level-limits", 1)):
            with self.subTest(name):
                self.assertEqual(len(self.case(name).placements), started)

    def test_kai_takes_instances_as_gpus_and_shares_any_vendors_card(self):
        self.assertEqual(len(self.case("kai-mig-single", "--system", "kai").placements), 1)
        self.use_case("kubernetes/kai-fraction-on-amd")
        run = self.results("--cluster", "nodes.csv", "--workload", "jobs.yaml", "--system", "kai")
        self.assertEqual(len(run.placements), 1)

    def test_a_container_request_comes_before_a_pod_limit(self):
        pods = [pod(f"p{i}", None, cpu=1, spec={"resources": {"limits": {"cpu": 40}}})
                for i in range(2)]
        self.assertEqual(len(self.place([node("n", 0)], pods).placements), 2)

    def test_renamed_resources_are_known_by_their_nodes(self):
        self.use_case("kubernetes/hami-renamed-resource")
        self.assertEqual(self.hardware(), [("L4", "2", "sliced")])
        for name in ("nodes.yaml", "jobs.yaml"):
            self.write(name, self.read(name).replace("nvidia.com/vgpu", "example.org/vgpu"))
        self.assertEqual(self.results(*CASE).placements["app"][0]["memory_mib"], "1000")
        run = self.place([node("n", 0, labels=A100, **{"nvidia.com/a100": "2"})],
                         [pod("plain", None, 1), pod("own", None, **{"nvidia.com/a100": 2})])
        self.assertEqual({name: len(rows) for name, rows in run.placements.items()}, {"own": 2})
        self.assertNotIn("UnknownResource", codes(run.summary))

    def test_hami_takes_any_names_for_the_count_and_the_size(self):
        cards = "".join(f"GPU-{i},10,23034,100,NVIDIA-NVIDIA L4,0,true:" for i in range(2))
        for count, memory, cores in (("nvidia.com/vgpu", "nvidia.com/vgpumem", "nvidia.com/cores"),
                                     ("nvidia.com/gpu-hami", "nvidia.com/gpumem",
                                      "nvidia.com/gpucores"),
                                     ("a.org/card", "a.org/card-memory", "a.org/card-core")):
            host = node("n", 0, **{count: "20"})
            host["metadata"]["annotations"] = {"hami.io/node-nvidia-register": cards}
            for mib, percent, started in ((9000, 10, 4), (1000, 30, 6)):
                with self.subTest(count=count, mib=mib):
                    asked = {count: 1, memory: mib, cores: percent}
                    run = self.place([host], [pod(f"p{i}", None, **asked) for i in range(9)])
                    self.assertEqual(len(run.placements), started)
        self.assertIn("a.org/card-memory", messages(run.summary, "Assumption"))

    def test_hami_takes_more_than_all_of_the_memory_as_all(self):
        self.use_case("kubernetes/hami-renamed-resource")
        self.write("jobs.yaml", self.read("jobs.yaml").replace("gpumem:", "gpumem-percentage:"))
        self.assertEqual(self.results(*CASE).placements["app"][0]["memory_mib"], "23034")

    def test_cards_are_worked_out_from_totals_as_hami_does(self):
        """Two cards of 24 GiB, each of which holds two slices of 10 GiB."""
        for count, memory, unit, cores, whole in (
                ("cambricon.com/vmlu", "cambricon.com/mlu370.smlu.vmemory", 256,
                 "cambricon.com/mlu370.smlu.vcore", 100),
                ("mthreads.com/vgpu", "mthreads.com/sgpu-memory", 512,
                 "mthreads.com/sgpu-core", 16)):
            host = bare("n", {}, **{count: 32, memory: 2 * 24576 // unit, cores: 2 * whole})
            run = self.place([host], [pod(f"p{i}", None, **{count: 1, memory: 10240 // unit})
                                      for i in range(5)])
            self.assertEqual(sorted(rows[0]["gpu"] for rows in run.placements.values()),
                             ["0", "0", "1", "1"])

    def test_the_labels_of_every_cloud(self):
        aws, azure = "karpenter.k8s.aws/instance-gpu-", "karpenter.azure.com/sku-gpu-"
        ocean, ali = "doks.digitalocean.com/gpu-", "aliyun.accelerator/nvidia_"
        for labels, resource, expected in (
                ({aws + "count": "2"}, "nvidia.com/gpu", ("", "2", "time-slicing:4")),
                ({aws + "name": "gaudi-hl-205", aws + "manufacturer": "habana"}, "habana.ai/gaudi",
                 ("gaudi-hl-205", "8", "unconfigured")),
                ({azure + "name": "T4", azure + "count": "4", azure + "manufacturer": "nvidia"},
                 "nvidia.com/gpu", ("T4", "4", "time-slicing:2")),
                ({ali + "name": "NVIDIA-A10", ali + "count": "8", ali + "mem": "23028MiB"},
                 "nvidia.com/gpu", ("A10", "8", "unconfigured")),
                ({ocean + "brand": "amd", ocean + "model": "mi325x"}, "amd.com/gpu",
                 ("MI325X", "8", "unconfigured")),
                ({"cloud.google.com/gke-accelerator": "nvidia-tesla-t4-vws"}, "nvidia.com/gpu",
                 ("T4", "8", "unconfigured"))):
            self.write("nodes.yaml", listing([bare("n", labels, **{resource: 8})]))
            self.assertEqual(self.hardware(), [expected])

    def test_two_names_of_one_vendor_on_a_node_get_a_notice(self):
        host = bare("n", {}, **{"huawei.com/Ascend910": 2, "huawei.com/Ascend310": 2})
        run = self.place([host], [pod("p", None, **{"huawei.com/Ascend910": 1})])
        self.assertIn("several names", messages(run.summary, "PartialDiscovery"))

    def test_the_table_that_inspect_writes_keeps_the_units(self):
        self.use_case("kubernetes/units-differ-by-node")
        self.hardware()
        run = self.results("--cluster", "seen/cluster.csv", "--workload", "jobs.yaml")
        self.assertEqual(len(run.placements), 8)

    def test_a_running_pod_that_could_move_to_a_smaller_unit_gets_a_notice(self):
        running = self.write("r.json", listing([pod("held", "whole", 1)]))
        for other, expected in ((sliced("other", 1, 4), True), (node("other", 1), False)):
            run = self.place([node("whole", 1), other], [pod("p", None, 1)], "--running", running)
            self.assertEqual("is moved" in messages(run.summary, "NotModelled"), expected)

    def test_explain_gives_names_in_words_and_never_offers_to_drop_them(self):
        nodes = [sliced("a", 1, 4, "nvidia.com/gpu.shared"),
                 amd("b", "spx_nps1", **{"amd.com/gpu": 1})]
        self.place(nodes, [pod("p", None, 1)])
        told = self.json("explain", "--cluster", "n.json", "--workload", "p.json", "--job", "p")
        self.assertIn("not as nvidia.com/gpu.shared", str(told))
        for words in ("packsim/resource", "drop the selector", "had GPUs from"):
            self.assertNotIn(words, str(told))

    def test_first_fit_equals_counting_by_name(self):
        """Kubernetes only subtracts each request from the allocatable of that name."""
        names = ["nvidia.com/gpu", "nvidia.com/gpu.shared", "nvidia.com/mig-1g.10gb", "amd.com/gpu",
                 "amd.com/cpx_nps4"]
        for seed in range(12):
            draw = random.Random(seed)
            nodes = [draw.choice([
                node(name, 4), sliced(name, 2, 4), sliced(name, 2, 3, names[1]),
                mig_single(name, 14),
                node(name, 2, labels={**A100, "nvidia.com/gpu.count": "3"}, **{names[2]: "7"}),
                amd(name, "cpx_nps4", **{names[3]: 16}), amd(name, "spx_nps1", **{names[3]: 2}),
                amd(name, "cpx_nps4", **{names[4]: 8})]) for name in "abcdefgh"]
            asks = [(draw.choice(names), draw.choice([1, 1, 2, 3, 5])) for _ in range(40)]
            free = [{key: int(host["status"]["allocatable"].get(key, 0)) for key in names}
                    for host in nodes]
            expected = {}
            for i, (resource, count) in enumerate(asks):
                for name, left in zip("abcdefgh", free):
                    if left[resource] >= count:
                        left[resource] -= count
                        expected[f"p{i}"] = name
                        break
            pods = [pod(f"p{i}", None, **{resource: count}) for i,
                    (resource, count) in enumerate(asks)]
            for index in ("fast", "scan"):
                run = self.place(nodes, pods, "--policy", "first-fit", "--engine", index)
                self.assertEqual({job: rows[0]["node"] for job, rows in run.placements.items()},
                                 expected, seed)


if __name__ == "__main__":
    unittest.main()
