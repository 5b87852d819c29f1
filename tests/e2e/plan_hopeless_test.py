"""A search gives up on a node type that no number of nodes would make enough."""

import resource
import shutil

from harness import ROOT, ProgramTest, plain_build_only


def within_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2**28, 2**28))


@plain_build_only
class Hopeless(ProgramTest):
    def test_nine_jobs_are_not_tried_on_a_million_nodes(self):
        shutil.copytree(ROOT / "tests/stored/v1.1", self.folder, dirs_exist_ok=True)
        # No node has more than four GPUs.
        self.write("jobs.csv", self.read("jobs.csv").replace("split,1h,2h,4,", "split,1h,2h,6,"))
        plan = self.json("plan", "site.yaml", "--periods", 2, "--growth-per-period", "50%",
                         "--threads", 1, status=1, preexec_fn=within_memory)
        self.assertEqual([period["meets_targets"] for period in plan["schedule"]], [False, False])
