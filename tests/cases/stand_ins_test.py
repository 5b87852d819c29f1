"""What an operator asks of the guide's stand-in dumps, beyond what the guide runs."""

from dumps import listing, messages, node
from harness import ProgramTest

DUMPS = ("--cluster", "nodes.json", "--running", "pods.json")


class Operator(ProgramTest):
    def setUp(self):
        super().setUp()
        for name in ("nodes.json", "pods.json"):
            self.write(name, self.packsim("list", "scenarios", f"data/kubernetes/{name}").stdout)

    def test_a_pending_pod_is_explained(self):
        # The H100 nodes have 8 - 7, 8 - 3 and 8 - 3 free.
        found = self.json("explain", *DUMPS, "--job", "research/train-0")
        self.assertEqual((found["reason"], found["cause"]),
                         ("insufficient_gpu_count", "fragmented"))
        self.assertIn("ask for 5 GPUs instead of 8", [each["change"] for each in found["changes"]])

    def test_beside_a_workload_the_error_says_how_to_explain_it(self):
        self.write("new.csv", "job,gpus\nresearch/train-1,1\n")
        refusal = self.packsim("explain", *DUMPS, "--workload", "new.csv", "--job",
                               "research/train-0", status=2)
        self.assertIn("leave out --workload", refusal.stderr)

    def test_sharing_says_that_whole_requests_stay_whole(self):
        for command in ("inspect", "run", "compare"):
            for sharing, told in (("time-slicing:2", 1), ("exclusive", 0)):
                with self.subTest(command, sharing=sharing):
                    found = self.json(command, *DUMPS, "--sharing", sharing)
                    self.assertEqual(len(messages(found, "WholeGpuPods")), told)

    def test_inspect_says_where_a_strategy_does_not_apply(self):
        found = self.json("inspect", *DUMPS, "--sharing", "mig")
        self.assertIn("4 L4 GPUs", messages(found, "SharingNotApplied")[0])

    def test_instance_types_are_shown_only_to_users_of_gpustack(self):
        self.assertNotIn("instance types", self.packsim("inspect", *DUMPS).stdout)
        self.assertTrue(self.json("inspect", *DUMPS)["instance_types"])
        self.write("nodes.json", listing([node("n", 1, labels={"gpustack.ai/managed": "true"})]))
        self.assertIn("instance types", self.packsim("inspect", *DUMPS[:2]).stdout)
