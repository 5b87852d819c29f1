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
