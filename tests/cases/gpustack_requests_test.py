"""What GPUStack makes of models on several devices, of several containers, and of rounded VRAM."""

import unittest

from scheduling import SystemTest, messages

LLAMA = "job,parameters,precision,gpus\nllama,70B,bf16,{}"  # a shard of two is 72,399 MiB


class Gpustack(SystemTest):
    system = "gpustack"

    def case(self, name):
        self.use_case(f"kubernetes/{name}")
        return self.results(*"--system gpustack --cluster nodes.csv --workload jobs.csv".split())

    def refusals(self, run):
        return [job["system_reason"] for job in run.jobs.values()]

    def test_a_model_on_two_devices_takes_both_whole(self):
        run = self.case("gpustack-tensor-parallel")
        self.assertEqual(len(run.placements["llama70b"]), 2)
        self.assertEqual(run.summary["utilization"]["final"], 2 / 8)

    def test_they_must_hold_its_shards(self):
        self.assert_places(self.simulate("node,model,gpus\na,L4,2\nb,H100-80GB,8", LLAMA.format(2)),
                           "b/0")
        self.assertEqual(self.refusals(self.simulate("node,model,gpus\na,L4,8", LLAMA.format(2))),
                         ["ShardExceedsDevice"])

    def test_a_shard_is_held_to_the_real_memory_of_its_instance_type(self):
        jobs = "job,parameters,gpus,gpu_memory,instance_type\n" + "\n".join(
            f"j{mib},20B,2,{mib}MiB,gpustack--nvidia-l4-linux-amd64" for mib in (23034, 23035))
        run = self.simulate("node,model,gpus\na,L4,4\nb,H100-80GB,8", jobs)
        self.assertEqual(self.refusals(run), ["", "ShardExceedsDevice"])

    def test_a_model_on_one_device_is_a_slice(self):
        run = self.simulate("node,model\nn,H100-80GB", "job,parameters\na,8B\nb,8B")
        self.assert_places(run, "n/0 n/0")

    def test_only_one_container_may_have_a_slice(self):
        run = self.simulate("node,model,gpus\nn,T4,8", """job,gpus,gpu_fraction,gpu_mode,containers
                            slices,1,0.5,,gpu_fraction=0.5
                            mixed,1,,,gpu_fraction=0.5
                            share,1,,shared,gpus=1
                            whole,1,,,gpus=1""")
        self.assertEqual(self.refusals(run), ["InvalidSliceRequest"] * 3 + [""])

    def test_overcommit_by_rounding_is_named(self):
        run = self.case("gpustack-overbooks")
        self.assert_reasons(run, ["", ""])
        self.assertRegex(messages(run.summary, "Assumption"),
                         "23034 MiB of each L4 as 24576.*overcommit it by 1542 MiB")

    def test_only_where_it_can_happen(self):
        for jobs in ["job,gpus\na,1", "job,gpu_memory,models\na,1GiB,A10G"]:
            run = self.simulate("node,model\na,L4\nb,A10G", jobs)
            self.assertNotIn("overcommit it", messages(run.summary, "Assumption"))


if __name__ == "__main__":
    unittest.main()
