"""What release 1.1.0 stored opens whole. Nothing in tests/stored may be changed to pass this."""

import shutil

from harness import ROOT, ProgramTest

STORED = ROOT / "tests/stored/v1.1"


class Stored(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(STORED, self.folder, dirs_exist_ok=True)

    def test_each_result_comes_out_again_from_its_scenario(self):
        results = sorted(path.name for path in (self.folder / "results").iterdir())
        self.assertEqual(len(results), 7)
        for name in results:
            with self.subTest(name):
                self.packsim("rerun", f"results/{name}")

    def test_every_column_is_known(self):
        for command in (["run", "site.yaml"], ["size", "serving.yaml"]):
            self.assertNotIn("UnknownColumn", self.packsim(*command).stderr)

    def test_the_baseline_of_several_seeds_is_still_a_gate(self):
        self.packsim("check", "steady.yaml")
        self.packsim("check", "steady.yaml", "--load", "1.5", status=1)

    def test_plug_ins_built_against_its_headers_do_as_they_did(self):
        for source, options in (("ends_together.c", ["--policy"]), ("least_used.c", ["--queue"]),
                                ("lone_jobs.c", ["--defragment", "10m", "--rescheduler"])):
            with self.subTest(source):
                self.build_plugin(f"c/{source}", "-I", "c")
                found = self.json("run", "steady.yaml", *options, "./mine.so")
                self.assertAlmostEqual(found["turnaround_s"]["mean"],
                                       float(self.read(f"c/{source[:-2]}.txt")), places=3)
