"""What holds under every system."""

import random
import unittest

from scheduling import SystemTest, messages

SYSTEMS = ["kamiwaza", "aim", "gpustack", "kai", "hami"]
SETTINGS = {"kai": [{}, {"placement": "spread"}, {"cpu-placement": "spread"}],
            "hami": [{}, {"node-policy": "spread"}, {"gpu-policy": "binpack"}]}
DEVICES = ["T4,", "T4,time-slicing:4", "H100-80GB,", "A100-80GB,mig", "A100-80GB,mig:2x3g.40gb",
           "MI300X,", "MI325X,partition:QPX", "L40S,unconfigured", "C500,sliced"]


def random_inputs(draw):
    nodes = ["node,count,gpus,model,sharing,cpu,memory", "cpu,2,0,,,32,128GiB", "spark,1,1,GB10,,20,"]
    nodes += [f"{name},{draw.randint(1, 6)},{draw.choice([1, 2, 4, 8])},{draw.choice(DEVICES)},"
              f"{draw.choice([32, 96])},512GiB" for name in draw.sample("abcdefghij", 7)]
    jobs = ["job,arrival,duration,gpus,gpu_fraction,gpu_memory,profile,gpu_compute,cpu,models,replicas,"
            "priority,queue"]
    for i in range(300):
        ask = draw.choice(["0,,,,", f"{draw.choice([1, 2, 4])},,,,", "1,,,3g.40gb,", "1,,,1g.10gb,",
                           f"1,{draw.randint(1, 90) / 100},,,{draw.choice(['', 0.3])}",
                           f"{draw.choice([1, 2])},,{draw.randint(500, 30000)}MiB,,"])
        models = draw.choice(["", "", "", "MI300X|MI325X", "T4"]) if ask[0] != "0" else ""
        jobs.append(f"j{i},{draw.randint(0, 600)},{draw.randint(1, 400)},{ask},{draw.randint(0, 8)},"
                    f"{models},{draw.choice([1, 1, 1, 3])},{draw.choice([50, 75, 125])},q{i % 3}")
    return "\n".join(nodes), "\n".join(jobs)


class EverySystem(SystemTest):
    def test_fast_equals_scan_and_the_ledger_adds_up(self):
        for self.system in SYSTEMS:
            for seed in range(3):
                inputs = random_inputs(random.Random(f"{self.system}{seed}"))
                settings = SETTINGS.get(self.system, [{}] * 3)[seed]
                fast = self.simulate(*inputs, **settings)
                self.assertEqual(fast, self.simulate(*inputs, "--engine", "scan", **settings))
                self.assertGreater(fast.summary["jobs"]["started"], 50)
                self.assertGreater(fast.summary["nofit"]["count"], 0)
                hours = fast.summary["gpu_hours"]
                parts = ["requested", "rounding", "fragmented", "idle", "offline"]
                self.assertAlmostEqual(sum(hours[part] for part in parts), hours["capacity"], 4)

    def test_options_are_checked(self):
        inputs = "node,model\nn,T4", "job,gpus\na,1"
        self.system = "kai"
        self.assertIn("did you mean 'placement'", self.error(*inputs, placment="spread"))
        self.assertIn("list systems", self.error(*inputs, zzzzzzzzzzzz="1"))
        self.assertIn("binpack|spread", self.error(*inputs, placement=""))
        run = self.simulate(*inputs, split_count=2)
        self.assertIn("--system hami", messages(run.summary, "SystemOptionIgnored"))


class Scenarios(SystemTest):
    """Each says in its comments what should happen."""

    def started(self, name):
        return [job for job, row in self.results(name).jobs.items() if row["status"] == "started"]

    def test_worked_examples(self):
        self.assertEqual(self.started("kamiwaza-t4"), ["first", "second"])
        self.assert_places(self.results("kamiwaza-two-cards"), "box/1")
        self.assertEqual(self.started("kai-rounding"), ["half-1", "half-2", "memory-1"])
        self.assertEqual(self.started("mig-starts"), ["3g", "1g-1", "1g-2", "1g-3"])

    def test_recorded_views(self):
        found = self.json("inspect", "gpustack-views")["instance_types"]
        self.assertEqual([(each["exclusive"], each["sliced"], each["partitioned"]) for each in found[1:]],
                         [("4/5", "100/500", "0/0"), ("0/0", "80/80", "0/0"), ("0/0", "0/0", "1/52")])

    def test_kamiwaza_shows_all_six_reasons(self):
        self.assertEqual({job["reason"] for job in self.results("kamiwaza").jobs.values()},
                         {"", "insufficient_capacity", "insufficient_system_memory",
                          "insufficient_gpu_count", "vendor_mismatch", "accel_version_unmet",
                          "sharing_not_configured"})

    def test_aim_leaves_a_pool_idle(self):
        run = self.results("aim")
        self.assertEqual(run.jobs["chat-3"]["start_s"], "7200")
        self.assertEqual(run.placements["chat-3"][0]["node"], "mi325x")
        self.assertEqual(run.jobs["coder"]["system_reason"], "TemplateSelectionAmbiguous")

    def test_gpustack_uses_all_four_modes(self):
        classes = {rows[0]["sharing_class"] for rows in self.results("gpustack").placements.values()}
        self.assertLessEqual({"whole_gpu", "sliced", "time_slicing", "mig_3g_40gb"}, classes)

    def test_kai_reclaims(self):
        run = self.results("kai")
        self.assertEqual(run.jobs["serve"]["start_s"], run.jobs["serve"]["arrival_s"])
        self.assertGreater(run.summary["jobs"]["preempted"], 0)

    def test_hami_packs_one_node_and_spreads_over_its_gpus(self):
        run = self.results("hami")
        self.assertEqual({(row["node"], row["gpu"]) for row in run.placements["notebooks"]},
                         {("a10-0", "0"), ("a10-0", "1")})
        self.assertEqual(run.placements["training"][0]["node"], "a10-1")


if __name__ == "__main__":
    unittest.main()
