"""The published figures of NVIDIA's and AMD's device plugins, and of MIG's geometry."""

import json
import unittest

from scheduling import SystemTest, codes, table


def node(model, sharing, gpus=1):
    return f"node,model,gpus,sharing\nn,{model},{gpus},{sharing}"


class Nvidia(SystemTest):
    def test_g_gpus_give_g_times_r_replicas_with_no_memory_limit(self):
        self.assertEqual(self.room(node("T4", "time-slicing:4", 2), "gpu_memory=14GiB"), 8)

    def test_mps_gives_a_replica_the_floor_of_its_share(self):
        cluster = node("H100-80GB", "mps:10")
        for shape, count in [("gpu_memory=8155MiB", 10), ("gpu_memory=8156MiB", 0), ("gpus=1", 0),
                             ("gpu_memory=1GiB,gpu_compute=11%", 0)]:
            self.assertEqual(self.room(cluster, shape), count, shape)
        self.assertIn("48", self.error(node("H100-80GB", "mps:49"), "job,gpus\na,1"))

    def test_replicas_come_from_the_least_used_gpu(self):
        run = self.simulate(node("T4", "time-slicing:4", 2), "job,gpus\na,0.1\nb,0.1\nc,0.1",
                            "--policy", "kube-default")
        self.assert_places(run, "n/0 n/1 n/0")

    def test_time_slicing_can_replicate_mig_slices(self):
        self.assertEqual(self.room(node("A100-80GB", "mig:7x1g.10gb/2"), "profile=1g.10gb"), 14)


class Labels(SystemTest):
    def dump(self, labels, allocatable):
        def named(pairs):
            return {f"nvidia.com/{key}": str(value) for key, value in pairs.items()}
        item = {"kind": "Node", "metadata": {"name": "n", "labels": named(labels)},
                "status": {"allocatable": named(allocatable)}}
        return self.write("nodes.json", json.dumps(item))

    def read_node(self, suffix, count, memory, replicas, allocatable, **more):
        labels = {"gpu.product": f"NVIDIA-A100-SXM4-80GB{suffix}", "gpu.count": count,
                  "gpu.memory": memory, "gpu.replicas": replicas,
                  **{key.replace("_", "."): value for key, value in more.items()}}
        return self.json("inspect", "--cluster", self.dump(labels, allocatable))

    def devices(self, *arguments, **more):
        found = self.read_node(*arguments, **more)["cluster"]["devices"]
        return sorted((each["gpus"], each["gpu_memory_mib"], each["sharing"]) for each in found)

    def test_each_setup_of_two_cards(self):
        self.assertEqual(self.devices("", 2, 81920, 1, {"gpu": 2}), [(2, 81920, "unconfigured")])
        for suffix, resource in [("-SHARED", "gpu"), ("", "gpu.shared")]:
            self.assertEqual(self.devices(suffix, 2, 81920, 4, {resource: 8}),
                             [(2, 81920, "time-slicing:4")])
        self.assertEqual(self.devices("-MIG-1g.10gb", 14, 9728, 1, {"gpu": 14}, mig_strategy="single"),
                         [(2, 81920, "mig:7x1g.10gb")])
        self.assertEqual(self.devices("", 2, 81920, 1, {"gpu": 1, "mig-3g.40gb": 2}, mig_strategy="mixed"),
                         [(1, 81920, "mig:2x3g.40gb"), (1, 81920, "unconfigured")])

    def test_the_static_layouts_of_mig_config(self):
        balanced = {"mig-1g.10gb": 4, "mig-2g.20gb": 2, "mig-3g.40gb": 2}
        for config, allocatable, counts in [("all-balanced", balanced, (4, 2, 2, 0)),
                                            ("all-1g.10gb", {"mig-1g.10gb": 14}, (14, 0, 0, 0)),
                                            ("all-3g.40gb", {"mig-3g.40gb": 4}, (0, 0, 4, 0)),
                                            ("all-disabled", {"gpu": 2}, (0, 0, 0, 2))]:
            self.read_node("", 2, 81920, 1, allocatable, mig_strategy="mixed", mig_config=config)
            shapes = ("profile=1g.10gb", "profile=2g.20gb", "profile=3g.40gb", "gpus=1")
            self.assertEqual(tuple(self.room(None, shape, "--cluster", "nodes.json")
                                   for shape in shapes), counts, config)

    def test_media_engines_do_not_change_an_instances_size(self):
        self.read_node("", 1, 81920, 0, {"mig-1g.10gb": 6, "mig-1g.10gb.me": 1}, mig_strategy="mixed")
        self.assertEqual(self.room(None, "profile=1g.10gb", "--cluster", "nodes.json"), 7)

    def test_an_invalid_mig_setup_offers_nothing(self):
        found = self.read_node("-MIG-INVALID", 0, 0, 0, {}, mig_strategy="single")
        self.assertEqual(found["cluster"]["gpus"], 0)
        self.assertIn("PartialDiscovery", codes(found))

    def test_old_nodes(self):
        for product, memory, expected in [("Tesla-T4", 16106127360, ("T4", 15360)),
                                          ("A100-SXM4-40GB", 40537, ("A100-40GB", 40537))]:
            path = self.dump({"gpu.product": product, "gpu.count": 1, "gpu.memory": memory}, {"gpu": 1})
            [found] = self.json("inspect", "--cluster", path)["cluster"]["devices"]
            self.assertEqual((found["model"], found["gpu_memory_mib"]), expected)

    def test_each_system_shares_a_plain_node_in_its_own_way(self):
        path = self.dump({"gpu.product": "Tesla-T4", "gpu.count": 1, "gpu.memory": 15360}, {"gpu": 1})
        for system, count in [("kamiwaza", 1), ("aim", 1), ("kai", 15), ("hami", 10), ("gpustack", 16)]:
            found = self.json("inspect", "--cluster", path, "--system", system, "--shape", "gpu_memory=1000MiB")
            self.assertEqual(found["fits"][0]["count"], count, system)


class Mig(SystemTest):
    def test_starts_on_a_seven_way_card(self):
        for name, starts in [("1g.10gb", "0123456"), ("1g.20gb", "0246"), ("2g.20gb", "024"),
                             ("3g.40gb", "04"), ("4g.40gb", "0"), ("7g.80gb", "0")]:
            run = self.simulate(node("H100-80GB", "mig"), "profile\n" + f"{name}\n" * 8)
            self.assertEqual("".join(sorted(rows[0]["slot"] for rows in run.placements.values())), starts)

    def test_a_3g_at_4_leaves_room_for_the_4g_or_four_1g(self):
        for name, count in [("4g.40gb", 1), ("1g.10gb", 4)]:
            run = self.simulate(node("H100-80GB", "mig"), "profile\n3g.40gb\n" + f"{name}\n" * 5,
                                "--policy", "best-index")
            self.assertEqual(next(iter(run.placements.values()))[0]["slot"], "4")
            self.assertEqual(run.summary["jobs"]["started"], 1 + count)

    def test_a_profiles_name_overstates_its_memory(self):
        for name, gib in [("1g.18gb", 16), ("1g.35gb", 32.25)]:
            cluster = node("H200-141GB", f"mig:{name}")
            self.assertEqual([self.room(cluster, f"gpu_memory={int(gib * 1024) + more}MiB")
                              for more in (0, 1)], [1, 0])

    def test_one_name_can_mean_different_shapes(self):
        for model, name, part in [("A100-80GB", "1g.10gb", 1 / 8), ("A100-40GB", "1g.10gb", 2 / 8),
                                  ("H100-94GB", "1g.24gb", 2 / 8), ("A30", "1g.6gb", 1 / 4),
                                  ("RTX-PRO-6000-Blackwell", "1g.24gb", 1 / 4)]:
            running = self.write("running.csv", table(f"profile,node\n{name},n"))
            found = self.inspect(node(model, "mig"), None, "--running", running)
            self.assertEqual(found["cluster"]["allocated_gpus"], part, model)

    def test_the_balanced_layouts_are_legal(self):
        self.assertEqual(self.room(node("A100-80GB", "mig:2x1g.10gb+2g.20gb+3g.40gb"), "gpu_memory=1GiB"), 4)
        self.assertEqual(self.room(node("A30", "mig:2x1g.6gb+2g.12gb"), "gpu_memory=1GiB"), 3)


class Amd(SystemTest):
    def test_every_device_id_that_aim_engine_knows(self):
        known = {"MI100": "738c 738e", "MI210": "740f 7410", "MI250X": "7408 740c", "MI300A": "74a0",
                 "MI300X": "74a1 74a9 74b5 74bd", "MI308X": "74a2 74a8 74b6", "MI325X": "74a5 74b9",
                 "MI350X": "75a0 75b0", "MI355X": "75a3 75b3", "V710": "7460 7461", "V620": "73a1 73ae",
                 "W7900": "7448 744a", "W7800": "7449 745e", "W6900X": "73a2", "W6800": "73a3",
                 "W6800X": "73ab", "RX9070": "7550", "RX7900": "744c", "RX6900": "73af",
                 "RX6800": "73bf", "R9700": "7551"}
        nodes = [{"kind": "Node", "metadata": {"name": each, "labels": {"amd.com/gpu.device-id": each}},
                  "status": {"allocatable": {"amd.com/gpu": "1"}}}
                 for ids in known.values() for each in ids.split()]
        found = self.json("inspect", "--cluster", self.write("nodes.json", json.dumps({"items": nodes})))
        self.assertEqual({each["model"]: each["gpus"] for each in found["cluster"]["devices"]},
                         {model: len(ids.split()) for model, ids in known.items()})

    def test_even_shares_of_an_mi300x(self):
        for mode, count, gib in [("SPX", 1, 192), ("DPX", 2, 96), ("QPX", 4, 48), ("CPX", 8, 24)]:
            found = self.inspect(node("MI300X", f"partition:{mode}", 8), None,
                                 "--shape", f"gpu_memory={gib}GiB", "--shape", f"gpu_memory={gib + 1}GiB")
            self.assertEqual([each["count"] for each in found["fits"]], [8 * count, 0], mode)

    def test_which_cards_can_be_partitioned(self):
        for mode, count in [("DPX", 2), ("TPX", 3), ("CPX", 6)]:
            self.assertEqual(self.room(node("MI300A", f"partition:{mode}"), "gpu_memory=1GiB"), count)
        for model, mode in [("MI210", "DPX"), ("MI250X", "CPX"), ("MI300X", "TPX")]:
            self.assertIn("nodes.csv:2", self.error(node(model, f"partition:{mode}"), "job,gpus\na,1"))

    def test_partitions_come_from_the_gpu_with_the_fewest_free(self):
        run = self.simulate(node("MI300X", "partition:DPX", 2), "job,gpus\na,0.1\nb,0.1\nc,0.1",
                            "--policy", "kube-default")
        self.assert_places(run, "n/0 n/0 n/1")


if __name__ == "__main__":
    unittest.main()
