"""inspect: what was read, and what fits now."""

import unittest

from scheduling import SystemTest, codes, messages, table

CLUSTER = """node,count,model,gpus,sharing,cpu,state
             t4,2,T4,4,,32,\nsliced,1,T4,2,time-slicing:4,32,\nmig,1,A100-80GB,1,mig,32,cordoned
             blank,1,,1,,,\nspark,1,GB10,1,,,"""
JOBS = """job,arrival,duration,gpus,replicas,cpu
          a,0,1h,2,3,\nb,30m,2h,0.5,,\nc,1h,1h,4,,\nd,1h,0,8,,\ne,3h,,1,,\nf,3h,1h,0,,2\nTotal,,,,,"""


class Reading(SystemTest):
    def test_devices(self):
        found = self.inspect(CLUSTER)
        self.assertIsNone(found["workload"])
        self.assertEqual([found["cluster"][key] for key in ["nodes", "gpus", "closed_gpus", "cpu"]],
                         [6, 13, 1, 128])
        keys = ["model", "gpus", "gpu_memory_mib", "sharing", "hardware_class"]
        self.assertEqual([[each[key] for key in keys] for each in found["cluster"]["devices"]],
                         [["T4", 8, 15360, "fractional", "software_shared"],
                          ["T4", 2, 15360, "time-slicing:4", "software_shared"],
                          ["A100-80GB", 1, 81920, "mig", "hardware_isolated"],
                          ["unknown", 1, None, "fractional", "software_shared"],
                          ["GB10", 1, 131072, "unified", "unified_memory"]])

    def test_devices_that_differ_only_in_quirks_are_one_row(self):
        found = self.inspect("node,model,quirks\na,T4,max_tenants=2\nb,T4,")
        self.assertEqual([each["gpus"] for each in found["cluster"]["devices"]], [2])

    def test_demand(self):
        found = self.inspect(None, JOBS)
        self.assertIsNone(found["cluster"])
        expected = {"jobs": 6, "gpus_requested": 19.5, "gpu_hours": 11, "peak_gpus": 6.5,
                    "peak_s": 1800, "largest_job_gpus": 8, "last_arrival_s": 10800, "endless": 1,
                    "gangs": 1}
        self.assertEqual({key: found["workload"][key] for key in expected}, expected)
        self.assertEqual(list(found["workload"]["skipped"].values()), [1])

    def test_memory_is_measured_by_the_cluster(self):
        jobs = "job,gpu_memory\na,5GiB"
        measured = self.inspect("node,model\nn,T4", jobs)["workload"]
        self.assertAlmostEqual(measured["gpus_requested"], 1 / 3)
        self.assertIsNone(measured["gpu_hours"])
        self.assertIn("count as whole GPUs", messages(self.inspect(None, jobs), "Assumption"))

    def test_the_text_has_every_section(self):
        text = self.packsim("inspect", *self.arguments(CLUSTER, JOBS, [], {})).stdout
        for words in ["13 GPUs on 6 nodes", "Closed to new jobs: 1", "6 jobs", "11 GPU-hours",
                      "6.5 GPUs at 30 min", "Rows skipped", "commonest shapes", "PartialDiscovery"]:
            self.assertIn(words, text)
        self.assertNotIn("instance types", text)
        self.assertIn("8/32Gi/100Gi", self.packsim("inspect", "gpustack-views").stdout)

    def test_what_it_writes_simulates_alike(self):
        self.system = "kai"
        original = self.simulate(CLUSTER, JOBS)
        found = self.inspect(CLUSTER, JOBS, "--out", "read")
        self.assertIn(f'"jobs": {found["workload"]["jobs"]}', self.read("read/inspect.json"))
        again = self.simulate(self.read("read/cluster.csv"), self.read("read/workload.csv"))
        self.assertEqual((again.jobs, again.placements), (original.jobs, original.placements))

    def test_it_never_overwrites_its_input(self):
        self.write("here/cluster.csv", "node,model\nn,T4\n")
        self.refused("inspect", "--cluster", "here/cluster.csv", "--out", "here")
        self.assertEqual(self.read("here/cluster.csv"), "node,model\nn,T4\n")


class Fits(SystemTest):
    NODES = "node,count,model,gpus,cpu,labels\nn,3,T4,4,16,zone=b"

    def test_counts(self):
        for shape, count in [("gpus=1", 12), ("gpus=3", 3), ("gpu_memory=4GiB", 36),
                             ("gpus=1,cpu=6", 6), ("gpus=1,replicas=5", 2),
                             ("gpus=7,multi_node=yes", 1), ("gpus=1,max_per_node=1", 3),
                             ("gpus=4,selector=zone=a,b,cpu=1", 3)]:
            self.assertEqual(self.room(self.NODES, shape), count, shape)

    def test_the_count_is_what_a_fill_places(self):
        for shape in [{"gpu_memory": "3000MiB", "cpu": "1"}, {"gpus": "2"}, {"profile": "1g.10gb"}]:
            jobs = "\n".join([",".join(shape)] + [",".join(shape.values())] * 150)
            self.assertEqual(self.room(CLUSTER, ",".join(f"{k}={v}" for k, v in shape.items())),
                             self.simulate(CLUSTER, jobs).summary["jobs"]["started"], shape)

    def test_running_jobs_are_in_place(self):
        running = self.write("running.csv", table("job,gpus,node\na,1,n-0\nb,1,n-1\nc,0.5,n-2\nd,1,gone"))
        found = self.inspect(self.NODES, None, "--running", running, "--shape", "gpus=4",
                             "--shape", "gpus=0.5")
        self.assertEqual([(each["count"], each["reason"], each["cause"]) for each in found["fits"]],
                         [(0, "insufficient_gpu_count", "fragmented"), (19, None, None)])
        self.assertEqual(found["cluster"]["allocated_gpus"], 2.5)
        self.assertIn("RunningNotPlaced", codes(found))

    def test_a_running_job_outranks_its_nodes_taints_as_in_a_run(self):
        nodes = "node,model,gpus,taints\nn,T4,4,since:NoSchedule"
        running = ("--running", self.write("running.csv", "job,gpus,node\na,3,n\n"))
        found = self.inspect(nodes, None, *running, "--shape", "gpus=1,tolerations=since")
        self.assertEqual((found["cluster"]["allocated_gpus"], found["fits"][0]["count"]), (3, 1))
        self.assertEqual(self.simulate(nodes, "job,gpus\nb,1", *running).jobs["a"]["status"], "started")

    def test_a_shape_that_needs_nothing(self):
        text = self.packsim("inspect", *self.arguments(self.NODES, None, ["--shape", "gpus=0",
                                                                          "--shape", "gpus=5"], {})).stdout
        self.assertRegex(text, r"^How many more.*\n +over 300,000 +gpus=0\n +0 +gpus=5 .*never")

    def test_the_commonest_shapes_can_be_asked_for_again(self):
        jobs = """gpus,gpu_memory,profile,gpu_compute,cpu,memory,models,vendor,compute_mode,gpu_mode
                  2,,,,,,,,,\n1,1500MiB,,0.5,2.5,1GiB,T4,nvidia,sm-sharing,\n1,,2g.20gb,,,,,,,
                  0.25,,,,,,,,,shared\n0.25,,,,,,,,,shared\n0,,,,1,,,,,"""
        fits = self.inspect(CLUSTER, jobs)["fits"]
        self.assertEqual(len(fits), 4)
        self.assertEqual(fits[0]["shape"], "gpus=1,gpu_fraction=0.25,gpu_mode=shared")
        for each in fits:
            self.assertEqual(self.room(CLUSTER, each["shape"]), each["count"], each)

    def test_bad_usage(self):
        self.assertIn("nothing to inspect", self.refused("inspect"))
        for shape, words in [("large", "is not a shape"), ("gpsu=1", "did you mean gpus"),
                             ("parameters=7", "--shape: parameters")]:
            self.assertIn(words, self.refused("inspect", "hami", "--shape", shape))
        self.assertIn("no cluster", self.refused("inspect", *self.arguments(None, JOBS, ["--shape", "gpus=1"], {})))


if __name__ == "__main__":
    unittest.main()
