"""Kamiwaza's documented placements, and the estimate of a model's memory."""

import unittest

from scheduling import SystemTest, codes, messages

T4 = "node,model\nn,T4"


class Placement(SystemTest):
    system = "kamiwaza"

    def test_a_t4_takes_two_6_gb_models_and_refuses_a_third_at_once(self):
        run = self.simulate(T4, """job,arrival,duration,gpu_memory
                                   a,0,10,6GB\nb,1,10,6GB\nc,2,10,6GB""")
        self.assert_reasons(run, ["", "", "insufficient_capacity"])
        self.assertEqual(run.jobs["c"]["status"], "rejected")

    def test_an_option_overrides_the_queue(self):
        run = self.simulate(T4, "job,arrival,duration,gpus\na,0,10,1\nb,1,10,1", "--queue", "fifo")
        self.assertEqual(run.jobs["b"]["start_s"], "10")

    def test_a_10_gb_model_goes_to_the_24_gb_card(self):
        run = self.simulate("node,model,gpu_memory\nn,T4,8GB\nn,A10,24GB", "job,gpu_memory\na,10GB")
        self.assert_places(run, "n/1")

    def test_placement_fields(self):
        run = self.simulate(T4, "job,gpu_memory\na,6GB")
        expected = {"topology": "standalone_cluster", "node_name": "n", "gpu_index": "0",
                    "gpu_vendor": "nvidia", "hardware_class": "software_shared",
                    "sharing_class": "fractional", "allocated_capacity_gb": "6"}
        self.assertEqual({key: run.placements["a"][0][key] for key in expected}, expected)

    def test_free_space_on_two_cards_never_adds_up(self):
        run = self.simulate("node,model,gpus\nn,T4,2", "job,gpu_memory\na,9GB\nb,9GB\nc,9GB")
        self.assert_reasons(run, ["", "", "insufficient_capacity"])
        self.assertEqual(run.jobs["c"]["cause"], "fragmented")

    def test_a_discrete_card_has_no_reserve_and_a_unified_pool_8_gib(self):
        self.assertEqual(self.room(T4, "gpu_memory=15360MiB"), 1)
        run = self.simulate("node,model\nn,GB10", "job,gpu_memory\na,120GiB\nb,1MiB")
        self.assert_reasons(run, ["", "insufficient_system_memory"])

    def test_published_sharing_classes(self):
        for model, sharing, hardware_class, sharing_class in [
                ("T4", "exclusive", "software_shared", "whole_gpu"),
                ("H100-80GB", "", "software_shared", "fractional"),
                ("GB10", "", "unified_memory", "unified_memory"),
                ("M2-24GB", "", "unified_memory", "metal_spawner"),
                ("A100-80GB", "mig:2g.20gb+3g.40gb", "hardware_isolated", "mig_2g_20gb")]:
            run = self.simulate(f"node,model,sharing\nn,{model},{sharing}", "job,gpu_memory\na,12GB")
            row = run.placements["a"][0]
            self.assertEqual((row["hardware_class"], row["sharing_class"]),
                             (hardware_class, sharing_class))

    def test_a_model_above_the_largest_partition_fails_on_a_card_that_is_large_enough(self):
        run = self.simulate("node,model,sharing\nn,A100-80GB,mig:3x2g.20gb", "job,gpu_memory\na,30GB")
        self.assert_reasons(run, ["insufficient_capacity"])

    def test_without_fractional_booking_a_second_model_is_refused(self):
        run = self.simulate(T4, "job,gpu_memory\na,1GB\nb,1GB", fractional="off")
        self.assert_reasons(run, ["", "insufficient_capacity"])

    def test_tensor_parallelism_stays_on_one_node(self):
        cluster, jobs = "node,count,model,gpus\nn,2,T4,2", "job,gpus,multi_node\na,4,yes"
        run = self.simulate(cluster, jobs)
        self.assert_reasons(run, ["insufficient_gpu_count"])
        self.assertIn("multi_node", messages(run.summary, "Assumption"))
        self.system = "none"
        self.assert_reasons(self.simulate(cluster, jobs), [""])

    def test_vendor_and_version(self):
        run = self.simulate("node,model,accel_version\nn,T4,12.9",
                            "job,gpus,vendor,min_accel_version\na,1,amd,\nb,1,,12.10\nc,1,,12.4")
        self.assert_reasons(run, ["vendor_mismatch", "accel_version_unmet", ""])

    def test_a_managed_cluster_with_no_sharing_gives_whole_cards(self):
        jobs = "job,gpu_memory\na,1GB\nb,1GB"
        labelled = "node,model,sharing,labels\nn,T4,exclusive,nvidia.com/gpu.product=Tesla-T4"
        for cluster, settings in [(T4, {"topology": "managed"}), (labelled, {}),
                                  ("node,model,sharing\nn,T4,unconfigured", {})]:
            run = self.simulate(cluster, jobs, **settings)
            self.assert_reasons(run, ["", "sharing_not_configured"])
            self.assertIn("SharingNotConfigured", codes(run.summary))
            self.assertEqual(run.placements["a"][0]["topology"], "managed_cluster")

    def test_the_notice_clears_once_sharing_is_set_up(self):
        run = self.simulate(T4, "job,gpu_memory\na,1GB\nb,1GB", "--sharing", "time-slicing:2",
                            topology="managed")
        self.assert_reasons(run, ["", ""])
        self.assertNotIn("SharingNotConfigured", codes(run.summary))

    def test_standalone_books_memory(self):
        cluster = "node,model,sharing\nn,T4,unconfigured"
        self.assertEqual(self.room(cluster, "gpu_memory=5GB", topology="standalone"), 3)

    def test_a_node_of_unknown_capacity_is_never_chosen(self):
        run = self.simulate("node,model,gpus\nblank,,1\nknown,T4,1", "job,gpu_memory\na,9GB\nb,9GB")
        self.assert_places(run, "known/0")
        self.assertIn("PartialDiscovery", codes(run.summary))


class ModelSize(SystemTest):
    def mib(self, **columns):
        run = self.simulate("node,gpus,gpu_memory\nn,16,1000GiB",
                            f"job,{','.join(columns)}\na,{','.join(map(str, columns.values()))}")
        self.assertIn("estimated", messages(run.summary, "Assumption"))
        return [int(row["memory_mib"]) for row in run.placements["a"]]

    def test_the_formula_by_hand(self):
        # Weights of 16e9 bytes and 5% are 16021.7 MiB; 128 KiB a token is 1024; overhead 1024.
        llama = dict(parameters="8B", precision="bf16", layers=32, kv_heads=8, head_dim=128)
        self.assertEqual(self.mib(**llama, context="8k", sequences=1), [18070])
        self.assertEqual(self.mib(**llama, context=8192, sequences=4), [18070 + 3 * 1024])
        self.assertEqual(self.mib(**llama, kv_precision="fp8"), [18070 - 512])
        self.assertEqual(self.mib(**llama, vision="yes"), [22588])
        self.assertEqual(self.mib(**llama, gpus=2), [8011 + 512 + 1024] * 2)
        self.assertEqual(self.mib(**llama, gpus=16), [1002 + 128 + 1024] * 16)

    def test_layers_follow_from_the_size(self):
        self.assertEqual(self.mib(parameters="8e9"), self.mib(parameters="8000 M", layers=36))

    def test_kamiwazas_sizing_hints_hold(self):
        for parameters, precision, gib in [("20B", "fp8", 24), ("120B", "fp4", 80),
                                           ("235B", "int4", 150)]:
            [mib] = self.mib(parameters=parameters, precision=precision)
            self.assertTrue(0.75 * gib < mib / 1024 <= gib, (parameters, mib))

    def test_bad_sizes(self):
        for column, value in [("parameters", "70"), ("parameters", "8x7B"), ("parameters", "1e30"),
                              ("precision", "fp7"), ("context", "0"), ("layers", "1.5"),
                              ("vision", "perhaps")]:
            cells = {"parameters": "7B", column: value}
            message = self.error(T4, f"job,{','.join(cells)}\na,{','.join(cells.values())}")
            self.assertIn(f"jobs.csv:2: {column}:", message)
        self.assertIn("check its context",
                      self.error(T4, "job,parameters,context,sequences\na,7B,1000000,1000000"))

    def test_fields_that_have_no_effect_are_reported(self):
        run = self.simulate(T4, """job,gpu_memory,parameters,context,instance_type,aim_model
                                   a,1GB,70B,,,\nb,1GB,,4096,,\nc,1GB,,,small,qwen""")
        self.assert_reasons(run, ["", "", ""])
        text = messages(run.summary, "SystemFieldIgnored")
        for words in ["`parameters` is not used", "context", "--system gpustack", "--system aim"]:
            self.assertIn(words, text)


if __name__ == "__main__":
    unittest.main()
