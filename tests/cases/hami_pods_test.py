"""HAMi's annotations and limits, on pods whose answers come from its source."""

import json
import unittest

from scheduling import SystemTest, messages

SXM, PCIE, T4 = "NVIDIA A100-SXM4-40GB", "NVIDIA A100-PCIE-40GB", "NVIDIA-Tesla T4"
POLICY = "hami.io/gpu-scheduler-policy"


def node(name, *types):
    cards = [{"id": f"GPU-{name}{i}", "count": 10, "devmem": 15360 if each == T4 else 40960,
              "devcore": 100, "type": each, "health": True} for i, each in enumerate(types)]
    return {"kind": "Node",
            "metadata": {"name": name,
                         "annotations": {"hami.io/node-nvidia-register": json.dumps(cards)}},
            "status": {"allocatable": {"cpu": 64, "memory": "512Gi",
                                       "nvidia.com/gpu": 10 * len(cards)}}}


def pod(name, annotations=None, **more):
    limits = {f"nvidia.com/{key}": value for key, value in dict(gpu=1, gpumem=1000, **more).items()}
    return {"kind": "Pod", "metadata": {"name": name, "annotations": annotations or {}},
            "spec": {"containers": [{"name": "c", "resources": {"limits": limits}}]}}


class Hami(SystemTest):
    system = "hami"

    def case(self, name):
        self.use_case(f"kubernetes/{name}")
        return self.results(*"--system hami --cluster nodes.yaml --workload jobs.yaml".split())

    def dump(self, name, objects):
        return self.write(name, "\n---\n".join(json.dumps({"apiVersion": "v1", **each})
                                               for each in objects))

    def schedule(self, nodes, pods, **settings):
        return self.simulate(None, None, "--cluster", self.dump("nodes.yaml", nodes),
                             "--workload", self.dump("pods.yaml", pods), **settings)

    def cards_open_to(self, nodes, annotations):
        """Each pod takes all of a card's cores, so they fill every card that they may have."""
        run = self.schedule(nodes, [pod(f"p{i}", annotations, gpucores=100) for i in range(5)])
        return " ".join(sorted(row["node"] + row["gpu"] for row, in run.placements.values()))


class Cards(Hami):
    def test_any_part_of_the_type_matches(self):
        self.assert_reasons(self.case("hami-gpu-type"), [""] * 6)

    def test_types_to_use_and_to_avoid(self):
        nodes = [node("a", SXM), node("b", PCIE), node("c", T4, SXM)]
        for use, avoid, cards in [("sxm", "", "a0 c1"), ("A10", "", "a0 b0 c1"),
                                  ("Tesla T4 , pcie", "", "b0 c0"), ("", "a100", "c0"),
                                  ("A100", "PCIE", "a0 c1"), (" ", "", "a0 b0 c0 c1"),
                                  ("H100", "", ""), ("", "NVIDIA", "")]:
            with self.subTest(use=use, avoid=avoid):
                choices = {"nvidia.com/use-gputype": use, "nvidia.com/nouse-gputype": avoid}
                self.assertEqual(self.cards_open_to(nodes, choices), cards)

    def test_the_catalogues_name_is_no_part_of_a_registered_type(self):
        choices = {"nvidia.com/use-gputype": "A100-40GB"}
        self.assertEqual(self.cards_open_to([node("a", SXM)], choices), "")

    def test_a_type_that_nothing_has_is_named(self):
        run = self.schedule([node("a", T4)], [pod("p", {"nvidia.com/use-gputype": "Z999"})])
        self.assert_reasons(run, ["model_mismatch"])
        self.assertIn("fits nowhere", messages(run.summary, "Assumption"))

    def test_a_tables_model_has_its_products_name(self):
        pods = self.dump("pods.yaml", [pod("p", {"nvidia.com/use-gputype": "SXM4"})])
        run = self.simulate("node,model\na,A100-40GB-PCIe\nb,A100-40GB", None, "--workload", pods)
        self.assert_places(run, "b/0")

    def test_uuids_to_use_and_to_avoid(self):
        nodes = [node("a", T4, T4), node("b", T4)]
        for use, avoid, cards in [("GPU-a1", "", "a1"), ("GPU-b0, GPU-a0", "", "a0 b0"),
                                  ("", "GPU-a0", "a1 b0"), ("GPU-a0,GPU-a1", "GPU-a0", "a1"),
                                  ("GPU-a", "", ""), ("", "GPU-a", "a0 a1 b0")]:
            with self.subTest(use=use, avoid=avoid):
                choices = {"nvidia.com/use-gpuuuid": use, "nvidia.com/nouse-gpuuuid": avoid}
                self.assertEqual(self.cards_open_to(nodes, choices), cards)

    def test_a_table_has_no_uuids(self):
        pods = self.dump("pods.yaml", [pod("p", {"nvidia.com/use-gpuuuid": "GPU-1"})])
        run = self.simulate("node,model\na,T4", None, "--workload", pods)
        self.assertIn("UUID", messages(run.summary, "NotModelled"))


class Policies(Hami):
    def test_mutex_needs_an_idle_device(self):
        self.assert_reasons(self.case("hami-mutex"), ["", "insufficient_capacity"])

    def test_others_may_follow_it(self):
        run = self.schedule([node("n", T4)], [pod("a", {POLICY: "mutex"}), pod("b")])
        self.assert_places(run, "n/0 n/0")

    def test_a_list_of_policies(self):
        for policy, gpu in [("binpack", 0), ("numa, binpack", 0), ("binpack,spread", 0),
                            ("binpack,mutex", 1), ("mutex,binpack", 1), ("topology-aware", 1)]:
            with self.subTest(policy):
                run = self.schedule([node("n", T4, T4)], [pod("a"), pod("b", {POLICY: policy})],
                                    gpu_policy="binpack")
                self.assert_places(run, f"n/0 n/{gpu}")

    def test_mutex_as_a_column_and_as_the_schedulers_policy(self):
        jobs = "job,gpu_fraction,device_policy\na,0.1,\nb,0.1,mutex\nc,0.1,\nd,0.1,spread"
        waits = "insufficient_capacity"
        self.assert_reasons(self.simulate("node,model\nn,T4", jobs, gpu_policy="mutex"),
                            ["", waits, waits, ""])
        self.system = "none"
        self.assert_reasons(self.simulate("node,model\nn,T4", jobs), ["", waits, "", ""])

    def test_a_mutex_job_that_was_joined_can_be_spared_by_a_preemption(self):
        jobs = """job,arrival,gpu_fraction,device_policy,priority
                  first,0,0.1,mutex,10\nkept,1,0.2,,60\nlarge,2,0.6,,20\nnew,3,0.6,,50"""
        run = self.simulate("node,model\nn,T4", jobs, "--queue", "fair")
        evicted = [job for job, rows in run.placements.items() if rows[0]["end_s"]]
        self.assertEqual(evicted, ["large"])


class Cores(Hami):
    def test_more_than_100_are_100(self):
        self.assert_reasons(self.case("hami-cores-over-100"), [""])
        run = self.schedule([node("n", T4)], [pod("a", gpucores=200), pod("b", gpucores=1)])
        self.assert_reasons(run, ["", "insufficient_capacity"])

    def test_gpustack_refuses_them(self):
        pods = self.dump("pods.yaml", [pod("a", **{"gpu.sliced.cores-percentage": 200})])
        self.assertIn("cores-percentage", self.error("node,model\nn,T4", None, "--workload", pods))


if __name__ == "__main__":
    unittest.main()
