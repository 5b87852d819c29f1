"""GPUStack's modes, limits, instance types and recorded views."""

import unittest

from scheduling import SystemTest, codes, messages, table

A10G = "node,model\nn,A10G"
A10G_TYPE = "gpustack--nvidia-a10g-linux-amd64"
H100_MIG = "node,model,gpus,sharing\nn,H100-80GB,8,mig"
H100_TYPE = "gpustack--nvidia-h100-80gb-hbm3-linux-amd64"
GENERIC = "gpustack--generic-linux-amd64"


class GpuStack(SystemTest):
    system = "gpustack"

    def running(self, jobs):
        return ["--running", self.write("running.csv", table(jobs))] if jobs else []

    def types(self, cluster, jobs=None, **settings):
        found = self.inspect(cluster, None, *self.running(jobs), **settings)
        return {each["name"]: each for each in found["instance_types"]}


class Modes(GpuStack):
    def test_each_vendors_limits(self):
        for vendor, slices, oversold in [("nvidia", 128, True), ("amd", 128, True),
                                         ("thead", 128, True), ("iluvatar", 100, True),
                                         ("ascend", 63, True), ("cambricon", 16, False),
                                         ("metax", 16, False), ("mthreads", 16, False),
                                         ("hygon", 4, False)]:
            found = self.inspect(f"node,model,vendor,gpu_memory\nn,X1,{vendor},64GiB", None,
                                 "--shape", "gpu_memory=1MiB,gpu_compute=0.01",
                                 "--shape", "gpu_memory=16GiB")
            self.assertEqual([each["count"] for each in found["fits"]],
                             [slices, 4 if oversold else 1], vendor)

    def test_vram_is_the_rounded_size(self):
        found = self.inspect("node,model,gpu_memory\na,H100-80GB,\nb,A10G,23028MiB\nc,T4,\nd,L40S,")
        self.assertEqual([each["gpu_memory_mib"] for each in found["cluster"]["devices"]],
                         [81920, 24576, 16384, 49152])
        self.assertEqual(self.room("node,model\nn,H100-80GB", "gpu_memory=40960MiB"), 2)

    def test_modes_never_mix_on_a_device(self):
        run = self.simulate("node,model,gpus\nn,T4,3", """job,gpus,gpu_mode
                            slice,0.2,\nshare,1,shared\nwhole,1,\nslice2,0.2,\nshare2,1,shared\nmore,1,""")
        self.assert_places(run, "n/0 n/1 n/2 n/0 n/1")

    def test_shares_are_ten_a_device_and_on_different_devices(self):
        self.assertEqual(self.room(A10G, "gpus=1,gpu_mode=shared"), 10)
        self.assertEqual(self.room(A10G, "gpus=2,gpu_mode=shared"), 0)

    def test_a_slice_takes_the_fullest_device_that_fits(self):
        run = self.simulate("node,model,gpus\na,T4,3\nb,T4,2", "job,gpus\nw,0.5\nx,0.7\ny,0.3\nz,0.3")
        self.assert_places(run, "b/0 b/1 b/1 b/0")

    def test_a_slice_is_of_one_device_and_of_whole_percents(self):
        self.assertEqual(self.room(A10G, "gpu_fraction=0.125"), 7)
        self.assertEqual(self.room(A10G, "gpu_fraction=0.995"), 1)
        run = self.simulate("node,model,gpus\nn,T4,2", "job,gpus,gpu_fraction\na,2,0.5")
        self.assertEqual(run.jobs["a"]["system_reason"], "InvalidSliceRequest")

    def test_one_percentage_is_copied_to_the_other(self):
        cluster = "node,model\nn,C500"
        self.assertEqual(self.room(cluster, "gpu_fraction=0.25"), 4)
        self.assertEqual(self.room(cluster, "gpu_fraction=0.25,gpu_compute=0.5"), 2)

    def test_an_amd_slice_has_a_least_share_of_compute(self):
        small = "node,model,labels\nn,W7900,amd.com/gpu.cu-count=60"
        for cluster, least in [("node,model\nn,MI300X", 3), (small, 9)]:
            self.assertEqual(self.room(cluster, f"gpu_fraction=0.5,gpu_compute={least}%"), 2)
            self.assertEqual(self.room(cluster, f"gpu_fraction=0.5,gpu_compute={least - 1}%"), 0)

    def test_partitions_are_named_made_on_demand_and_start_at_0(self):
        fixed = "node,model,sharing\nn,H100-80GB,mig:7x1g.10gb"
        run = self.simulate(fixed, """job,arrival,duration,profile,gpu_memory
                                      a,0,5,3g.40gb,\nb,1,5,,1GiB\nc,5,5,7g.80gb,""")
        self.assert_reasons(run, ["", "insufficient_capacity", ""])
        self.assertEqual(run.placements["a"][0]["slot"], "0")

    def test_a_vendor_with_no_partitions_shares_a_mig_card_as_any_other(self):
        found = self.inspect("node,model,vendor,sharing\nn,A100-80GB,metax,mig")
        self.assertEqual(found["cluster"]["devices"][0]["sharing"], "any")

    def test_amd_partitions_are_not_offered(self):
        found = self.inspect("node,model,sharing\nn,MI300X,partition:CPX")
        self.assertEqual(found["cluster"]["devices"][0]["sharing"], "any")

    def test_hygon_partitions_a_whole_node_or_nothing(self):
        cluster = "node,model,vendor,sharing\nn,A30,hygon,mig\nn,A30,hygon,any"
        self.assertIn("Hygon node", self.error(cluster, "job,gpus\na,1"))
        self.system = "none"
        self.assertIn("NoInstanceTypes", codes(self.inspect(cluster)))

    def test_more_than_a_node_but_within_the_pool_would_wait(self):
        run = self.simulate("node,model,gpus\na,T4,4\nb,T4,1", "job,gpus\nwithin,5\nabove,6")
        self.assertEqual([job["cause"] for job in run.jobs.values()], ["never", "never"])
        self.assertIn("job 'within'", messages(run.summary, "WaitsIndefinitely"))


class Views(GpuStack):
    def views(self, cluster, name, jobs=None):
        found = self.types(cluster, jobs)[name]
        return " ".join(found[key] for key in ["exclusive", "shared_earlier", "sliced", "partitioned"])

    def test_recorded_cases_under_any_system(self):
        for self.system in ["gpustack", "none"]:
            self.assertEqual(self.views("node,model,gpus\na,T4,4\nb,T4,1",
                                        "gpustack--nvidia-tesla-t4-linux-amd64"),
                             "4/5 40/50 100/500 0/0")
            self.assertEqual(self.views(A10G, A10G_TYPE, "job,gpus,node\na,0.2,n"), "0/0 0/0 80/80 0/0")
            self.assertEqual(self.views(H100_MIG, H100_TYPE), "0/0 0/0 0/0 1/56")
            self.assertEqual(self.views(H100_MIG, H100_TYPE, "job,profile,node\na,3g.40gb,n"),
                             "0/0 0/0 0/0 1/52")

    def test_recorded_profile_keys(self):
        running = self.running("job,profile,node\na,3g.40gb,n")
        for name, advertised in [("1g.10gb", 52), ("1g.20gb", 30), ("2g.20gb", 22), ("3g.40gb", 16),
                                 ("4g.40gb", 7), ("7g.80gb", 7)]:
            allocated = name == "3g.40gb"
            self.assertEqual(self.room(H100_MIG, f"profile={name}", *running) + allocated, advertised)

    def test_shared_now_and_earlier(self):
        idle = self.types(A10G)[A10G_TYPE]
        self.assertEqual((idle["shared"], idle["shared_earlier"]), ("1/10", "10/10"))
        used = self.types("node,model,gpus\nn,A10G,2", "job,gpus,gpu_mode,node\na,0.1,shared,n")
        self.assertEqual([used[A10G_TYPE][key] for key in ["exclusive", "shared", "sliced"]],
                         ["1/1", "2/19", "100/100"])

    def test_a_nodes_cards_of_one_pool_count_together(self):
        cluster = "node,model,gpus,sharing\nn,A30,1,any\nn,T4,1,any\nn,A30,1,mig\nn,A30,2,any"
        self.assertEqual(self.views(cluster, "gpustack--nvidia-a30-linux-amd64"),
                         "3/3 30/30 100/300 1/4")

    def test_gpu_nodes_feed_the_cpu_pool_and_an_unmanaged_node_leaves_it(self):
        cluster = "node,model,cpu,labels\ncpu,,16,\nt4,T4,48,\nt,T4,4,\nn,A10G,4,gpustack.ai/managed="
        found = self.types(cluster + "true")
        self.assertEqual((found[GENERIC]["cpu"], found[A10G_TYPE]["cpu"]), ("48/72", "0/0"))
        self.assertEqual(self.types(cluster + "false")[GENERIC]["cpu"], "48/68")
        self.assertEqual(self.room(cluster + "false", "gpus=1"), 2)


class Types(GpuStack):
    def test_published_names_entrances_and_units(self):
        found = self.types("node,model\na,A10G\nb,T4")
        self.assertEqual(
            {name: (each["entrance"][15:], each["unit_cpu"], each["unit_memory_mib"], each["storage_mib"])
             for name, each in found.items()},
            {GENERIC: ("3b93966fd73eb9ec", 1, 2048, 102400),
             A10G_TYPE: ("c4680bb149644f1c", 8, 65536, 102400),
             "gpustack--nvidia-tesla-t4-linux-amd64": ("6b371caa2da0b799", 8, 32768, 102400)})

    def test_names_come_from_labels_before_the_catalogue(self):
        found = self.types("""node,model,labels
            a,V100-32GB,nvidia.com/gpu.product=Tesla-V100-PCIE-32GB
            b,GH200-96GB,kubernetes.io/arch=arm64
            c,MI300X,
            d,T4,acceleratable.feature.gpustack.ai/nvidia-t4=true|acceleratable.feature.gpustack.ai/nvidia-t4.count=1
            e,M2-24GB,""")
        self.assertEqual(set(found), {GENERIC, "gpustack--generic-linux-arm64",
                                      "gpustack--nvidia-tesla-v100-pcie-32gb-linux-amd64",
                                      "gpustack--nvidia-gh200-480gb-linux-arm64",
                                      "gpustack--amd-mi300x-linux-amd64",
                                      "gpustack--nvidia-t4-linux-amd64"})

    def test_the_cpu_key_comes_first(self):
        found = self.types("node,model,labels\nn,A10G,general.feature.gpustack.ai/amd-epyc-7r32=true",
                           cpu_aware="on")
        self.assertEqual({name: each["entrance"] for name, each in found.items()}, {
            "gpustack--amd-epyc-7r32-linux-amd64": "gpustack-fnv64-d3390f10cd57a632",
            "gpustack--amd-epyc-7r32--nvidia-a10g-linux-amd64": "gpustack-fnv64-029fd9550e0c70bd"})

    def booked(self, device, job, **settings):
        """The cores and GiB that one job books."""
        run = self.simulate(f"node,model,gpus,sharing,cpu,memory\nn,{device},1000,1000GiB",
                            f"job,{','.join(job)}\na,{','.join(job.values())}", **settings)
        return tuple(round(1000 * run.summary["utilization"][key], 3) for key in ["cpu", "memory"])

    def test_host_cpu_and_ram_follow_from_the_unit(self):
        h100 = "H100-80GB,8,any"
        self.assertEqual(self.booked(h100, {"gpus": "1"}), (1.2, 24))
        self.assertEqual(self.booked(h100, {"instance_type": GENERIC, "cpu": "4"}), (3.2, 1))
        self.assertEqual(self.booked("H100-80GB,8,mig", {"profile": "3g.40gb"}, overcommit="off"),
                         (6, 96))
        for job, expected in [({"gpus": "2"}, (24, 384)), ({"gpus": "0.25"}, (3, 48)),
                              ({"gpu_memory": "40GiB"}, (6, 96)),
                              ({"instance_type": H100_TYPE, "cpu": "64", "memory": "8GiB"}, (12, 8)),
                              ({"gpus": "1", "cpu": "64"}, (64, 0))]:
            self.assertEqual(self.booked(h100, job, overcommit="off"), expected, job)

    def test_a_custom_type_is_a_second_view_of_the_same_devices(self):
        manifest = ("kind: InstanceType\nmetadata: {name: roomy}\nspec:\n"
                    "  acceleratorGroup: nvidia-a10g\n  unitResources: {cpu: '12', ram: 128Gi}\n"
                    "  localStorage: 200Gi\n")
        for text in [manifest, "name,model,cpu,memory,storage\nroomy,A10G,12,128GiB,200GiB\n"]:
            path = self.write("types", text)
            custom = self.types(A10G, instance_types=path)["roomy"]
            self.assertEqual([custom[key] for key in ["unit_cpu", "unit_memory_mib", "storage_mib",
                                                      "exclusive"]], [12, 131072, 204800, "1/1"])
            run = self.simulate(A10G, f"job,instance_type\na,roomy\nb,{A10G_TYPE}", instance_types=path)
            self.assert_reasons(run, ["", "insufficient_capacity"])

    def test_pools_never_borrow(self):
        run = self.simulate("node,model,labels\nn,A10G,z=1\nt,T4,z=2\narm,A10G,z=2|kubernetes.io/arch=arm64",
                            f"job,instance_type,selector\na,{A10G_TYPE},z=2||z=1\nb,{A10G_TYPE},z=2||z=1\n"
                            f"c,{H100_TYPE},")
        self.assert_places(run, "n/0")
        self.assertEqual(run.jobs["c"]["system_reason"], "InstanceTypeNotAvailable")

    def test_a_job_that_may_land_outside_every_pool_has_no_type(self):
        run = self.simulate(A10G + "\nother,X1", "job,gpus,models\na,1,A10G\nb,1,")
        self.assertEqual([job["system_choice"] for job in run.jobs.values()], [A10G_TYPE, ""])

    def test_an_inactive_type_holds_new_work_and_leaves_running_work(self):
        cluster = "node,model,gpus\nn,A10G,3\nt,T4,1"
        run = self.simulate(cluster, f"job,gpus,instance_type\nnamed,1,{A10G_TYPE}\nany,1,\nmore,1,",
                            *self.running(f"job,node,instance_type\nold,n,{A10G_TYPE}"),
                            inactive=A10G_TYPE)
        self.assert_places(run, "n/0 t/0")
        self.assertEqual(run.jobs["named"]["system_reason"], "InstanceTypeInactive")
        self.assertEqual(self.types(cluster, inactive=A10G_TYPE)[A10G_TYPE]["phase"], "Inactive")

    def test_bad_types(self):
        self.assertIn("no instance type 'tiny'", self.error(A10G, "job,instance_type\na,tiny"))
        self.assertIn("inactive", self.error(A10G, "job,gpus\na,1", inactive="tiny"))
        self.assertIn("does not have the GPUs",
                      self.error(A10G, f"job,gpus,instance_type\na,1,{GENERIC}"))
        for rows, words in [("x,A100-40GB\nx,A100-40GB", "twice"), ("x,A100", "it could be")]:
            path = self.write("types.csv", f"instance_type,model\n{rows}\n")
            self.assertIn(words, self.error("node,model\na,A100-40GB\nb,A100-80GB", "job,gpus\na,1",
                                            instance_types=path))


if __name__ == "__main__":
    unittest.main()
