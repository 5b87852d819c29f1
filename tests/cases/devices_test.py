"""Devices as people and labellers name them, and the systems that place jobs on them."""

import json

from harness import ProgramTest

GIB = 1024
AIM = "feature.node.kubernetes.io/aim-accelerator."


def node(name, resources, labels):
    return {"kind": "Node",
            "metadata": {"name": name, "labels": {k: str(v) for k, v in labels.items()}},
            "status": {"allocatable": {"cpu": "256", "memory": "2048Gi", **resources}}}


def pod(name, limits, **spec):
    return {"kind": "Pod", "metadata": {"name": name},
            "spec": {"containers": [{"resources": {"limits": limits}}], **spec}}


def said(result, code):
    return " / ".join(notice["message"] for notice in result["notices"] if notice["code"] == code)


class DeviceTest(ProgramTest):
    def objects(self, name, *items):
        return self.write(name, json.dumps({"kind": "List", "items": items}))

    def inspect(self, name):
        """The groups of devices, and the whole result."""
        result = self.json("inspect", "--cluster", name)
        return result["cluster"]["devices"], result

    def device(self, model, **cells):
        text = ",".join(["node", "model", *cells]) + "\n" + ",".join([
            "n", f'"{model}"', *map(str, cells.values())])
        devices, result = self.inspect(self.write("nodes.csv", text + "\n"))
        return devices[0], result

    def run_(self, cluster, workload, *options):
        return self.json("run", "--cluster", cluster, "--workload", workload, "--out", "out",
                         *options)

    def started(self, cluster, workload, *options):
        return self.run_(cluster, workload, *options)["jobs"]["started"]


class ProductNames(DeviceTest):
    def test_unified_product_names(self):
        self.use_case("reading/unified-product-names")
        devices, result = self.inspect("nodes.csv")
        self.assertEqual([
            (d["model"], d["vendor"], d["gpu_memory_mib"], d["hardware_class"]) for d in devices],
                         [("GB10", "nvidia", 128 * GIB, "unified_memory"),
                          ("Strix-Halo-128GB", "amd", 128 * GIB, "unified_memory"),
                          ("M4-Pro", "apple", 48 * GIB, "unified_memory")])
        self.assertEqual(result["notices"], [])

    def test_machines_with_one_pool(self):
        for name, model, gib in [("NVIDIA DGX Spark", "GB10", 128), ("dgx-spark", "GB10", 128),
                                 ("ASUS Ascent GX10", "GB10", 128),
                                 ("GB10 Grace Blackwell Superchip", "GB10", 128),
                                 ("AMD Ryzen AI Max+ PRO 395 64GB", "Strix-Halo-128GB", 64),
                                 ("AMD Radeon 8060S Graphics (96 GB)", "Strix-Halo-128GB", 96),
                                 ("Mac mini (M4, 24 GB)", "M4", 24),
                                 ("MacBook Pro 16 M3 Max 64GB 1TB", "M3-Max", 64),
                                 ("Apple M2 16GB 10-core GPU", "M2-24GB", 16),
                                 ("Apple M3 Max 40-core GPU 48GB", "M3-Max", 48),
                                 ("Mac Studio M1 Ultra 128GB", "M1-Ultra", 128),
                                 ("M2Pro 32GB", "M2-Pro", 32),
                                 ("Jetson AGX Orin 32GB", "Jetson-AGX-Orin", 32),
                                 ("NVIDIA Jetson AGX Thor", "Jetson-AGX-Thor", 128)]:
            with self.subTest(name):
                device, result = self.device(name)
                self.assertEqual(
                    (device["model"], device["gpu_memory_mib"], device["hardware_class"]),
                    (model, gib * GIB, "unified_memory"))
                self.assertEqual(result["notices"], [])

    def test_every_apple_chip_is_unified(self):
        chips = [
            f"M{n}{tier}" for n in (1, 2, 3, 4, 5, 9) for tier in ("", " Pro", " Max", " Ultra")]
        rows = "".join(f"n{i},Apple {chip},16GB\n" for i, chip in enumerate(chips))
        devices, _ = self.inspect(self.write("nodes.csv", "node,model,gpu_memory\n" + rows))
        self.assertEqual([(d["vendor"], d["hardware_class"]) for d in devices],
                         [("apple", "unified_memory")] * 24)

    def test_a_size_that_the_name_leaves_open_is_not_assumed_in_silence(self):
        for name in ("Apple M4 Pro", "Apple M2", "Ryzen AI Max+ 395", "Jetson Orin NX",
                     "Apple M1 Max 32-core GPU"):
            with self.subTest(name):
                self.assertIn("give gpu_memory", said(self.device(name)[1], "ModelFamily"))
        self.assertIn("A100-80GB", said(self.device("DGX A100", gpus=8)[1], "ModelFamily"))

    def test_a_tesla_m4_is_not_apples(self):
        device, _ = self.device("Tesla M4", gpu_memory="4GB")
        self.assertEqual((device["vendor"], device["hardware_class"]),
                         ("nvidia", "software_shared"))

    def test_a_pool_below_the_usual_reserve_still_takes_jobs(self):
        self.write("nodes.csv", "node,model\nn,Jetson Orin Nano 8GB\n")
        result = self.run_("nodes.csv", self.write("jobs.csv", "job,gpu_memory\na,6GiB\nb,1GiB\n"))
        self.assertEqual(result["jobs"]["started"], 1)
        self.assertIn("a quarter", said(result, "Assumption"))

    def test_stated_sharing_beats_a_products_name(self):
        device, result = self.device("DGX Spark", sharing="exclusive")
        self.assertEqual(device["sharing"], "exclusive")
        self.assertIn("has unified memory", said(result, "Assumption"))

    def test_server_product_names(self):
        self.use_case("reading/server-product-names")
        devices, result = self.inspect("nodes.csv")
        self.assertEqual([(d["model"], d["gpus"]) for d in devices], [("H100-80GB", 16)])
        self.assertEqual(result["notices"], [])

    def test_a_servers_memory_may_be_that_of_all_its_gpus(self):
        for name, gpus, model, gib in [("NVIDIA DGX A100 320GB", 8, "A100-40GB", 40),
                                       ("DGX A100 640GB", 8, "A100-80GB", 80),
                                       ("DGX Station A100 320GB", 4, "A100-80GB", 80),
                                       ("HGX A100 4-GPU 40GB", 4, "A100-40GB", 40),
                                       ("DGXH100 640 GB", 8, "H100-80GB", 80),
                                       ("HGX H100 8-GPU", 8, "H100-80GB", 80),
                                       ("HGX H100", 4, "H100-80GB", 80),
                                       ("DGX H200 1128GB", 8, "H200-141GB", 140),
                                       ("HGX H20", 8, "H20-96GB", 96),
                                       ("dgx_b200", 8, "B200-180GB", 179),
                                       ("DGX-2", 16, "V100-32GB", 32),
                                       ("DGX-1 128GB", 8, "V100-16GB", 16),
                                       ("GB200 NVL72", 4, "GB200-186GB", 185)]:
            with self.subTest(name):
                device, result = self.device(name, gpus=gpus)
                self.assertEqual((device["model"], round(device["gpu_memory_mib"] / GIB)),
                                 (model, gib))
                self.assertEqual(result["notices"], [])

    def test_a_count_that_the_server_does_not_have_is_named(self):
        for name, cells in [("DGX H100", {}), ("2x DGX H100", {}), ("DGX B200", {"gpus": 4})]:
            with self.subTest(name):
                self.assertRegex(said(self.device(name, **cells)[1], "ServerName"), r"server.* 8 ")

    def test_a_cards_name_with_the_memory_of_a_whole_board_is_doubted(self):
        self.assertIn("320 GiB", said(self.device("A100 320GB HGX")[1], "UnusualMemory"))
        self.assertEqual(self.device("RTX 4090 48GB", gpus=1)[1]["notices"], [])
        self.assertEqual(self.device("A100 40GB HGX")[0]["model"], "A100-40GB")

    def test_jobs_may_name_a_machine(self):
        self.write("nodes.csv", "node,model,gpus\na,H100-80GB,1\nb,GB10,1\nc,L4,1\n")
        self.assertEqual(
            self.started(
                "nodes.csv",
                self.write("jobs.csv",
                           "job,gpus,models\nx,1,DGX H100\ny,1,DGX Spark\nz,1,DGX H100\n")), 2)

    def test_unknown_model_vendor(self):
        self.use_case("reading/unknown-model-vendor")
        self.assertEqual(self.started("nodes.csv", "jobs.yaml"), 1)

    def test_a_brand_or_a_series_gives_the_vendor(self):
        for name, vendor in [("GeForce GTX 1080 Ti", "nvidia"), ("rtx3080", "nvidia"),
                             ("Quadro P6000", "nvidia"), ("A5000", "nvidia"),
                             ("Tesla K80", "nvidia"), ("Radeon VII", "amd"), ("MI50", "amd"),
                             ("Intel Gaudi 3", "intel"), ("Ascend 910C", "ascend"), ("Z1", None)]:
            with self.subTest(name):
                self.assertEqual(self.device(name)[0]["vendor"], vendor)

    def test_a_vendor_may_be_spelt_as_lspci_does(self):
        for cell, vendor in [("NVIDIA Corporation", "nvidia"), ("Advanced Micro Devices", "amd")]:
            self.assertEqual(self.device("Z1", vendor=cell)[0]["vendor"], vendor)
        self.write("mine.csv", "model,memory\nRTX-A5000,24GiB\n")
        listed = self.packsim("list", "devices", "--catalogue", "mine.csv").stdout
        self.assertRegex(listed, r"RTX-A5000 +nvidia")

    def test_pods_that_meet_a_gpu_of_no_vendor_are_told_why(self):
        self.write("nodes.csv", "node,model,gpu_memory\nodd,Z1,24GiB\n")
        result = self.run_("nodes.csv", self.objects("pods.json", pod("p", {"nvidia.com/gpu": 1})))
        self.assertIn("node odd", said(result, "PartialDiscovery"))


# The instances that fill one card, from the GPU Operator's default MIG configuration.
EIGHTY = "1g.10gb:7 1g.10gb.me:1 1g.20gb:4 2g.20gb:3 3g.40gb:2 4g.40gb:1 7g.80gb:1"
FORTY = "1g.5gb:7 1g.5gb.me:1 1g.10gb:4 2g.10gb:3 3g.20gb:2 4g.20gb:1 7g.40gb:1"
NVL = "1g.12gb:7 1g.12gb.me:1 1g.24gb:4 2g.24gb:3 3g.47gb:2 4g.47gb:1 7g.94gb:1"
NINETY_SIX = "1g.12gb:7 1g.12gb.me:1 1g.24gb:4 2g.24gb:3 3g.48gb:2 4g.48gb:1 7g.96gb:1"
MIG_CARDS = [
    ("NVIDIA-A30", 24576, "1g.6gb:4 1g.6gb.me:1 2g.12gb:2 2g.12gb.me:1 4g.24gb:1"),
    ("NVIDIA-A100-SXM4-40GB", 40960, FORTY), ("NVIDIA-A800-40GB-Active", 40960, FORTY),
    ("NVIDIA-A100-80GB-PCIe", 81920, EIGHTY), ("NVIDIA-A800-SXM4-80GB", 81920, EIGHTY),
    ("NVIDIA-H100-80GB-HBM3", 81559, EIGHTY), ("NVIDIA-H800", 81559, EIGHTY),
    ("NVIDIA-H100-NVL", 95830, NVL), ("NVIDIA-H800-NVL", 95830, NVL),
    ("NVIDIA-H100", 97871, NINETY_SIX), ("NVIDIA-GH200-480GB", 97871, NINETY_SIX),
    ("NVIDIA-H20", 97871, NINETY_SIX),
    ("NVIDIA-H200", 143771,
     "1g.18gb:7 1g.18gb.me:1 1g.35gb:4 2g.35gb:3 3g.71gb:2 4g.71gb:1 7g.141gb:1"),
    ("NVIDIA-GH200-144G-HBM3e", 146831,
     "1g.18gb:7 1g.18gb.me:1 1g.36gb:4 2g.36gb:3 3g.72gb:2 4g.72gb:1 7g.144gb:1"),
    ("NVIDIA-B200", 183359,
     "1g.23gb:7 1g.23gb.me:1 1g.45gb:4 2g.45gb:3 3g.90gb:2 4g.90gb:1 7g.180gb:1"),
    ("NVIDIA-GB200", 189471,
     "1g.23gb:7 1g.23gb.me:1 1g.24gb:7 1g.24gb.me:1 1g.47gb:4 2g.47gb:3 3g.93gb:2 3g.95gb:2 "
     "4g.93gb:1 4g.95gb:1 7g.186gb:1 7g.189gb:1"),
    ("NVIDIA-B300-SXM6-AC", 275040,
     "1g.34gb:7 1g.34gb.me:1 1g.67gb:4 2g.67gb:3 3g.135gb:2 4g.135gb:1 7g.269gb:1"),
    ("NVIDIA-GB300", 284208,
     "1g.35gb:7 1g.35gb.me:1 1g.70gb:4 2g.70gb:3 3g.139gb:2 4g.139gb:1 7g.278gb:1"),
    ("NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition", 97887,
     "1g.24gb:4 1g.24gb.me:1 1g.24gb.gfx:4 1g.24gb.me.all:1 1g.24gb-me:4 2g.48gb:2 "
     "2g.48gb.gfx:2 2g.48gb.me.all:1 2g.48gb-me:2 4g.96gb:1 4g.96gb.gfx:1")]


def mig_node(name, product, mib, instances, cards=1):
    labels = {"nvidia.com/gpu.product": product, "nvidia.com/gpu.memory": mib,
              "nvidia.com/gpu.count": cards, "nvidia.com/mig.strategy": "mixed"}
    return node(name, {f"nvidia.com/mig-{key}": n for key, n in instances.items()}, labels)


def mig_pods(profile, count, **spec):
    return [pod(f"p{profile}-{i}", {f"nvidia.com/mig-{profile}": 1}, **spec) for i in range(count)]


class Mig(DeviceTest):
    def test_cases(self):
        for case in ("mig-advertised-name", "h800-nvl", "mig-media-suffix"):
            with self.subTest(case):
                self.use_case(f"reading/{case}")
                self.assertEqual(self.started("nodes.yaml", "jobs.yaml"), 1)

    def test_every_profile_of_the_gpu_operator_takes_as_many_pods_as_are_advertised(self):
        for product, mib, profiles in MIG_CARDS:
            with self.subTest(product):
                counts = {
                    name: 2 * int(count)
                    for name, count in (each.split(":") for each in profiles.split())}
                self.objects(
                    "nodes.json",
                    *(mig_node(name, product, mib, {name: n}, 2) for name, n in counts.items()))
                self.objects("pods.json",
                             *(p for name, n in counts.items() for p in mig_pods(name, n + 1)))
                result = self.run_("nodes.json", "pods.json")
                self.assertEqual(result["cluster"]["gpus"], 2 * len(counts))
                self.assertEqual(said(result, "PartialDiscovery"), "")
                placed = [(row["job"][1:].rsplit("-", 1)[0], row["node"])
                          for row in self.rows("out/placements.csv")]
                self.assertEqual(
                    sorted(placed),
                    sorted((name, name) for name, n in counts.items() for _ in range(n)))

    def test_a_plain_pod_does_not_take_the_media_instance(self):
        self.use_case("reading/mig-media-suffix")
        self.assertEqual(
            self.started("nodes.yaml", self.objects("pods.json", *mig_pods("1g.10gb", 7))), 6)
        self.packsim("inspect", "--cluster", "nodes.yaml", "--workload", "pods.json", "--out",
                     "read")
        self.assertEqual(self.started("read/cluster.csv", "read/workload.csv"), 6)

    def test_a_card_makes_one_media_instance_on_demand(self):
        self.write("nodes.csv", "node,model,gpus,sharing\nn,A100-80GB,2,mig\n")
        self.objects("pods.json", *mig_pods("1g.10gb.me", 4), *mig_pods("1g.10gb", 14))
        for engine in ("fast", "scan"):
            self.run_("nodes.csv", "pods.json", "--engine", engine)
            jobs = [row["job"] for row in self.rows("out/placements.csv")]
            self.assertEqual((sum(".me" in job for job in jobs), len(jobs)), (2, 14))
        self.write("nodes.csv", "node,model,sharing\nn,A100-80GB,mig:2x1g.10gb+me\n")
        self.assertIn("does not fit", self.refused("inspect", "--cluster", "nodes.csv"))

    def test_a_name_that_no_table_has_is_kept_and_written_out(self):
        self.objects(
            "nodes.json",
            mig_node("n", "NVIDIA-H100-NVL", 95830, {"1g.11gb": 2, "1g.11gb.me": 1, "3g.44gb": 1}))
        self.objects("pods.json", *mig_pods("1g.11gb", 3), *mig_pods("1g.11gb.me", 2),
                     *mig_pods("3g.44gb", 2))
        self.assertEqual(self.started("nodes.json", "pods.json"), 4)
        self.packsim("inspect", "--cluster", "nodes.json", "--out", "read")
        self.assertEqual(self.started("read/cluster.csv", "pods.json"), 4)

    def test_profiles_tell_the_members_of_a_family_apart(self):
        devices, result = self.inspect(
            self.objects("n.json", mig_node("n", "NVIDIA-GH200-480GB", 0, {"1g.18gb": 7})))
        self.assertEqual((devices[0]["model"], devices[0]["gpus"]), ("GH200-144GB", 1))
        self.assertIn("GH200-96GB lacks", said(result, "PartialDiscovery"))

    def test_with_no_model_the_fewest_cards_are_assumed(self):
        devices, _ = self.inspect(
            self.objects("n.json", node("n", {"nvidia.com/mig-1g.10gb": 7}, {})))
        self.assertEqual([(d["gpus"], d["gpu_memory_mib"]) for d in devices], [(1, 80 * GIB)])


class Labels(DeviceTest):
    def read(self, resources, labels):
        devices, result = self.inspect(self.objects("nodes.json", node("n", resources, labels)))
        return [(d["gpus"], d["model"], d["sharing"])
                for d in devices], said(result, "PartialDiscovery")

    def test_amd_family_label(self):
        self.use_case("reading/amd-family-label")
        devices, result = self.inspect("nodes.yaml")
        self.assertEqual([(d["gpus"], d["model"], d["gpu_memory_mib"]) for d in devices],
                         [(8, "MI300X", 192 * GIB)])
        self.assertEqual(result["notices"], [])

    def test_the_family_is_the_last_resort(self):
        for labels, model in [({"beta.amd.com/gpu.family": "MI325X"}, "MI325X"),
                              ({"amd.com/gpu.family.MI210": 8}, "MI210"),
                              ({"amd.com/gpu.family": "Instinct-MI355X"}, "MI355X"),
                              ({"amd.com/gpu.family": "MI300X", "amd.com/gpu.device-id": "74a5"},
                               "MI325X"),
                              ({"amd.com/gpu.family": "AI"}, "unknown")]:
            with self.subTest(labels):
                self.assertEqual(
                    self.read({"amd.com/gpu": 8}, labels)[0], [(8, model, "unconfigured")])

    def test_amd_config_profile(self):
        self.use_case("reading/amd-config-profile")
        devices, _ = self.inspect("nodes.yaml")
        self.assertEqual([(d["gpus"], d["model"], d["sharing"]) for d in devices],
                         [(1, "MI300X", "partition:CPX")])

    def test_compute_units_and_the_profile_betray_partitions(self):
        profile, units = "dcm.amd.com/gpu-config-profile", "amd.com/gpu.cu-count"
        for labels, cards, sharing, doubted in [
            ({units: 152}, 4, "partition:DPX", True),
            ({"beta." + units + ".76": 8}, 2, "partition:QPX", True),
            ({"amd.com/gpu.simd-count": 152}, 1, "partition:CPX", True),
            ({profile: "my-cpx-profile"}, 1, "partition:CPX", True),
            ({profile: "cpx_nps4", units: 304}, 8, "unconfigured", True),
            ({units: 60}, 8, "unconfigured", True),
            ({profile: "spx_nps1", units: 304}, 8, "unconfigured", False),
            ({profile: "default"}, 8, "unconfigured", False),
        ]:
            with self.subTest(labels):
                devices, doubt = self.read({"amd.com/gpu": 8},
                                           {"amd.com/gpu.device-id": "74a1", **labels})
                self.assertEqual((devices, bool(doubt)), ([(cards, "MI300X", sharing)], doubted))

    def test_the_labels_of_aims_detector(self):
        amd = {AIM + "GPU": 8, AIM + "vendor.GPU.AMD": 8, AIM + "CDNA3": 8, AIM + "EPYC_9965": 192}
        nvidia = {
            AIM + "GPU": 2, AIM + "vendor.GPU.NVIDIA": 2, AIM + "partitioning-scheme.default": 2}
        for resources, labels, devices in [
            ({"amd.com/gpu": 8}, {**amd, AIM + "MI300X": 8}, (8, "MI300X", "unconfigured")),
            ({"amd.com/gpu": 64},
             {**amd, AIM + "MI300X": 8, AIM + "partitioning-scheme.CPX-NPS4": 64},
             (8, "MI300X", "partition:CPX")),
            ({"amd.com/gpu": 4}, {AIM + "RadeonR9700": 4}, (4, "R9700", "unconfigured")),
            ({"nvidia.com/gpu": 2}, {**nvidia, AIM + "H100": 2}, (2, "H100-80GB", "unconfigured")),
            ({"nvidia.com/gpu": 2}, {**nvidia, AIM + "RTX6000Ada": 2},
             (2, "RTX-6000-Ada", "unconfigured")),
        ]:
            with self.subTest(devices):
                self.assertEqual(self.read(resources, labels), ([devices], ""))


class NothingInSilence(DeviceTest):
    def setUp(self):
        super().setUp()
        self.objects(
            "nodes.json",
            node("n", {"nvidia.com/gpu": 2, "rdma/hca": 8, "hugepages-2Mi": "1Gi", "pods": 110},
                 {"nvidia.com/gpu.product": "NVIDIA-L4", "nvidia.com/gpu.memory": 23034}))
        self.plain = pod("plain", {"nvidia.com/gpu": 1, "rdma/hca": 1})

    def test_a_clean_dump_has_no_such_notice(self):
        codes = {
            notice["code"]
            for notice in self.run_("nodes.json", self.objects("p.json", self.plain))["notices"]}
        self.assertFalse(
            codes & {"LeftOut", "UnknownResource", "NotModelled", "Ignored", "PartialDiscovery"})

    def test_run_and_plan_name_what_a_workload_loses(self):
        template = {"template": pod("", {"nvidia.com/gpu": 1})}
        misplaced = {"containers": [{"resources": {"nvidia.com/gpu": 1}}]}
        with_port = pod("port", {"cpu": 1})
        with_port["spec"]["containers"][0]["ports"] = [{"hostPort": 80}]
        self.objects(
            "p.json", self.plain, with_port, {
                "kind": "CronJob", "metadata": {"name": "nightly"}, "spec": {
                    "jobTemplate": {"spec": template}}},
            {"kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": template},
            {**pod("done", {"nvidia.com/gpu": 1}), "status": {"phase": "Succeeded"}},
            {"kind": "Pod", "metadata": {"name": "typo"}, "spec": misplaced},
            pod("gated", {"cpu": 1}, schedulingGates=[{"name": "quota"}]),
            pod("claim", {}, resourceClaims=[{"name": "gpu"}]),
            pod("part", {"alibabacloud.com/ppu.partitioned": 1}), pod("tpu", {"google.com/tpu": 4}))
        self.write("offers.csv", "node,model,cost_per_hour\no,L4,1\n")
        inputs = ("--cluster", "nodes.json", "--workload", "p.json")
        for result in (self.json("run", *inputs),
                       self.json("plan", *inputs, "--add", "offers.csv", "--target",
                                 "nofit.count<=9")):
            for code, words in [
                ("LeftOut", "nightly agent done typo"), ("Ignored", "nvidia.com/gpu"),
                ("NotModelled", "schedulingGates resourceClaims ppu.partitioned"),
                ("UnknownResource", "google.com/tpu"),
            ]:
                for word in words.split():
                    self.assertIn(word, said(result, code))

    def test_devices_under_unknown_resources_are_named(self):
        for resource in ("nvidia.com/a100", "nvidia.com/GA102GL_A10", "aws.amazon.com/neuron",
                         "tencent.com/vcuda-core"):
            with self.subTest(resource):
                _, result = self.inspect(self.objects("n.json", node("n", {resource: 4}, {})))
                self.assertIn(resource, said(result, "UnknownResource"))

    def test_replicas_that_have_no_pod_yet_are_named(self):
        own = pod("db-0", {"nvidia.com/gpu": 1})
        own["metadata"]["ownerReferences"] = [{"kind": "StatefulSet", "name": "db"}]
        for replicas in (1, 3):
            owner = {"kind": "StatefulSet", "metadata": {"name": "db"},
                     "spec": {"replicas": replicas, "template": own}}
            result = self.run_("nodes.json", self.objects("p.json", owner, own))
            self.assertEqual("StatefulSet default/db" in said(result, "LeftOut"), replicas > 1)

    def test_a_misspelt_kind_and_an_empty_amount_are_named(self):
        good, bad = node("a", {}, {}), {**node("b", {}, {}), "kind": "Nodes"}
        self.objects("p.json", pod("p", {"cpu": 1, "nvidia.com/gpu": None}))
        result = self.run_(self.objects("n.json", good, bad), "p.json")
        self.assertIn('"Nodes"', said(result, "Ignored"))
        self.assertIn("nvidia.com/gpu has no value", said(result, "Assumption"))

    def test_resource_slices_are_named(self):
        _, result = self.inspect(
            self.objects("n.json", node("n", {"nvidia.com/gpu": 8, "pods": 4}, {}),
                         {"kind": "ResourceSlice", "spec": {}}))
        self.assertIn("ResourceSlices", said(result, "NotModelled"))


class Kamiwaza(DeviceTest):
    def test_missing_labels(self):
        self.use_case("reading/missing-labels")
        result = self.run_("nodes.yaml", "jobs.csv", "--system", "kamiwaza")
        self.assertEqual(result["jobs"]["started"], 0)
        self.assertIn("nvidia.com/gpu.memory", said(result, "PartialDiscovery"))
        self.assertIn("kamiwaza.ai/gpu-memory-mb", said(result, "PartialDiscovery"))
        self.assertEqual(self.started("nodes.yaml", "jobs.csv"), 2)

    def test_only_a_node_with_capacity_labels_is_chosen(self):
        amd = {"amd.com/gpu.device-id": "74a1"}
        self.objects(
            "nodes.json", node("bare", {"nvidia.com/gpu": 1}, {}),
            node("amd", {"amd.com/gpu": 1}, amd),
            node("vram", {"amd.com/gpu": 1}, {**amd, "amd.com/gpu.vram": "192G"}),
            node("budget", {"kamiwaza.ai/vram-gb-gpu-0": 16}, {"kamiwaza.ai/gpu-vendor": "nvidia"}))
        self.write("jobs.csv", "job,gpus\na,1\nb,1\nc,1\nd,1\n")
        result = self.run_("nodes.json", "jobs.csv", "--system", "kamiwaza")
        self.assertEqual(sorted(row["node"] for row in self.rows("out/placements.csv")),
                         ["budget", "vram"])
        self.assertIn("amd.com/gpu.vram is missing", said(result, "PartialDiscovery"))

    def test_crash_neighbours(self):
        self.use_case("answers/crash-neighbours")

        def neighbours(*options):
            return self.run_("nodes.csv", "jobs.csv", *options)["sharing"]["crash_neighbours"]

        self.assertEqual(neighbours("--system", "kamiwaza"), 2)
        self.assertEqual(neighbours("--system", "kai"), 0)
        for row, others in [("L40S,1,time-slicing:4", 2), ("GB10,1,", 0),
                            ("A100-80GB,1,mig:3x2g.20gb", 0)]:
            self.write("nodes.csv", f"node,model,gpus,sharing\nn,{row}\n")
            self.assertEqual(neighbours("--system", "kamiwaza"), others)


def profile(name, **spec):
    return {"kind": "AIMProfile", "metadata": {"name": name}, "spec": spec}


def service(name, **spec):
    return {"kind": "AIMService", "metadata": {"name": name}, "spec": spec}


class Aim(DeviceTest):
    def placed(self, workload="jobs.csv", cluster="nodes.csv", templates="profiles.json"):
        """The node of each device or partition that is held, and the result."""
        result = self.run_(cluster, workload, "--system", "aim", "--system-option",
                           f"templates={templates}")
        return [row["node"] for row in self.rows("out/placements.csv") if row["gpu"]], result

    def setUp(self):
        super().setUp()
        self.write(
            "nodes.csv",
            "node,model,gpus,sharing\nmi,MI300X,8,exclusive\ncpx,MI300X,1,partition:CPX\n"
            "h,H100-80GB,8,exclusive\n")
        self.write("jobs.csv", "job,templates\na,p\n")

    def test_aim_profile_resources(self):
        self.use_case("reading/aim-profile-resources")
        self.assertEqual(self.placed(templates="profile.yaml")[0], ["n"] * 4)

    def test_each_way_in_which_a_profile_asks_for_devices(self):
        mi = {"acceleratorModel": "MI300X", "acceleratorType": "gpu"}
        for spec, nodes in [
            ({**mi, "acceleratorCount": 1, "resources": {"limits": {"amd.com/gpu": "2"}}},
             ["mi"] * 2),
            ({"resources": {"requests": {"nvidia.com/gpu": 2}}}, ["h"] * 2),
            ({**mi, "acceleratorCount": 0, "resources": {"requests": {"amd.com/cpx_nps4": "4"}}},
             ["cpx"] * 4),
            ({"acceleratorVendor": "nvidia", "acceleratorCount": 1}, ["h"]),
            ({"accelerator": {"model": "H100", "count": 3}}, ["h"] * 3),
        ]:
            with self.subTest(spec):
                self.objects("profiles.json", profile("p", **spec))
                self.assertEqual(self.placed()[0], nodes)

    def test_what_a_file_of_profiles_loses_is_named(self):
        self.objects("profiles.json", profile("p", resources={"requests": {"rdma/hca": 1}}),
                     {"kind": "AIMProfileSet"})
        nodes, result = self.placed()
        self.assertEqual(nodes, [])
        self.assertIn("hold no GPU", said(result, "Assumption"))
        self.assertIn("rdma/hca", said(result, "NotModelled"))
        self.assertIn("AIMProfileSet", said(result, "Ignored"))

    def test_eight_cpx_partitions_have_the_host_defaults_of_one_gpu(self):
        self.objects(
            "profiles.json",
            profile("p", acceleratorModel="MI300X", acceleratorCount=8,
                    acceleratorPartitioningMode="CPX-NPS4"))
        self.write("nodes.csv", "node,model,sharing,cpu,memory\ncpx,MI300X,partition:CPX,4,32GiB\n")
        self.assertEqual(self.placed()[0], ["cpx"] * 8)

    def test_a_profile_avoids_a_node_of_mixed_models(self):
        self.objects("profiles.json", profile("p", acceleratorModel="R9700", acceleratorCount=1))
        self.objects(
            "nodes.json",
            node(
                "mixed", {"amd.com/gpu": 6},
                {AIM + "MI300X": 4, AIM + "R9700": 2, AIM + "GPU": 6, AIM + "mixed-models.GPU": 2}))
        nodes, result = self.placed(cluster="nodes.json")
        self.assertEqual((nodes, result["cluster"]["gpus"]), ([], 6))

    def test_services_are_a_workload(self):
        common = {"aimId": "qwen", "image": "aim-qwen:0.8", "type": "optimized"}
        self.objects("profiles.json",
                     profile("p", acceleratorModel="MI300X", acceleratorCount=2, **common),
                     profile("q", acceleratorModel="H100", acceleratorCount=1, **common))
        for spec, nodes in [
            ({"model": {"name": "qwen"}, "replicas": 3}, ["mi"] * 6),
            ({"model": {"image": "aim-qwen:0.8"}, "minReplicas": 2, "maxReplicas": 5}, ["mi"] * 4),
            ({"model": {"name": "qwen"}, "template": {"name": "q"}}, ["h"]),
            ({"model": {"name": "qwen"}, "profile": {"selector": {"acceleratorModel": "H100"}}},
             ["h"]),
            ({"model": {"custom": {"hardware": {"gpu": {"model": "H100", "requests": 4}}}}},
             ["h"] * 4),
        ]:
            with self.subTest(spec):
                self.assertEqual(
                    self.placed(self.objects("services.json", service("s", **spec)))[0], nodes)

    def test_a_service_is_not_counted_beside_its_pods_nor_an_error_without_its_template(self):
        own = pod("a-0", {"amd.com/gpu": 2})
        own["metadata"]["labels"] = {"aim.eai.amd.com/service": "a"}
        self.objects("all.json", service("a", model={"name": "qwen"}), own,
                     service("b", template={"name": "gone"}))
        self.run_("nodes.csv", "all.json", "--system", "aim")
        self.assertEqual([(row["job"], row["system_reason"]) for row in self.rows("out/jobs.csv")],
                         [("a-0", ""), ("b", "TemplateNotFound")])
