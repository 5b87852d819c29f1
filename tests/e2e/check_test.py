"""`packsim check`. On one GPU three jobs of 100 s wait 0, 100 and 200 s; on three, none waits."""

import json
import re
import shlex
import shutil
from xml.etree import ElementTree

from harness import ROOT, ProgramTest

INPUTS = ("--cluster", "nodes.csv", "--workload", "work.csv")
STORED = ROOT / "tests/stored/v1"


class Check(ProgramTest):
    def setUp(self):
        super().setUp()
        self.inputs()
        self.check("--update")

    def inputs(self, gpus=1, duration=100):
        self.write("nodes.csv", f"node,model,gpus\nn,T4,{gpus}\n")
        self.write("work.csv", "job,arrival,duration,gpus\n"
                   + "".join(f"{name},0,{duration},1\n" for name in "abc"))

    def check(self, *options, status=0, baseline="base.json"):
        done = self.packsim("check", *INPUTS, "--baseline", baseline, *options, status=status)
        return " ".join((done.stdout + done.stderr).split())

    def run_into(self, folder, *options):
        self.packsim("run", *INPUTS, *options, "--out", folder, "--no-plots")

    def test_a_baseline_is_a_summary(self):
        self.assertEqual(self.read("base.json"), self.packsim("run", *INPUTS, "--json").stdout)
        self.assertIn("Passed: 4 of 4 default limits", self.check())

    def test_limits(self):
        self.inputs(duration=110)
        for limit, status in (("<=+10%", 0), ("<+10%", 1), ("<=+9.99%", 1), ("<=+20s", 0),
                              ("<=+19", 1), ("<=220", 0), ("<=3m", 1), (">=-0%", 0)):
            with self.subTest(limit):
                self.check("--limit", "wait_s.max" + limit, status=status)
        self.check(status=1)

    def test_a_pass_by_dropping_jobs_is_pointed_out(self):
        options = ("--queue", "none", "--limit", "wait_s.max<=+0")
        self.assertIn("Warning: 2 more jobs never started", self.check(*options))
        self.assertNotIn("Warning", self.check(*options, "--limit", "jobs.rejected<=2"))

    def test_a_baseline_with_nothing_to_check_does_not_pass(self):
        self.write("base.json", '{"schema": 1, "jobs": {"total": 3}}')
        self.assertIn("none of the figures", self.check(status=2))

    def test_a_changed_catalogue_or_system_option_is_listed(self):
        def changed(memory, policy):
            self.write("more.csv", f"name,vendor,memory_mib\nMine,nvidia,{memory}\n")
            found = self.json("check", *INPUTS, "--baseline", "base.json", "--update", "--catalogue",
                              "more.csv", "--system", "hami", "--system-option", "gpu-policy=spread",
                              "--system-option", f"gpu-policy={policy}")
            return [change["name"] for change in found["changed"]]

        changed(1000, "spread")
        self.assertEqual(changed(1000, "spread"), [])
        self.assertEqual(changed(2000, "spread"), ["inputs.other.catalogue"])
        self.assertEqual(changed(2000, "binpack"), ["inputs.other.gpu-policy"])

    def test_the_reports(self):
        self.inputs(duration=110)
        options = ("--limit", "wait_s.max<=+5%", "--limit", "jobs.rejected==0")
        text = self.check(*options, "--junit", "ci/j.xml", "--markdown", "ci/m.md", status=1)
        self.assertIn("wait_s.max 3 min 20 s 3 min 40 s +10% <= 3 min 30 s FAIL", text)
        self.assertRegex(text, r"inputs.workload work.csv \(\w{8}\) work.csv")
        self.assertNotIn("inputs.cluster", text)
        self.assertIn("| +10% | &lt;= 3 min 30 s | **FAIL** |", self.read("ci/m.md"))
        suite = ElementTree.parse(self.folder / "ci/j.xml").find("testsuite")
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("2", "1"))
        self.assertEqual([len(case) for case in suite.iter("testcase")], [1, 0])
        found = self.json("check", *INPUTS, "--baseline", "base.json", *options, "--load", "1",
                          "--mode", "fill", status=0)
        self.assertIn({"name": "settings.mode", "before": "replay", "after": "fill"},
                      found["changed"])

    def test_a_small_miss_gets_the_digits_that_show_it(self):
        self.inputs(duration=100.001)
        self.assertIn("200 s 200.002 s", self.check("--limit", "wait_s.max<=+0%", status=1))

    def test_update_accepts_a_change(self):
        self.inputs(duration=110)
        limits = ("--limit", "wait_s.max<=+5%")
        self.assertIn("accepted", self.check(*limits, "--update"))
        self.check(*limits)
        self.assertIn("does not move an absolute", self.check("--limit=wait_s.max<=1", "--update"))

    def test_zero_and_null_baselines(self):
        self.inputs(gpus=3)
        self.check("--update")
        self.check("--limit", "wait_s.max<=+5%")
        self.assertIn("null in this run", self.check("--limit=fill.allocated_at_50>=0", status=1))
        self.inputs(gpus=1)
        self.assertIn("zero baseline", self.check("--limit", "wait_s.max<=+500%", status=1))
        self.check("--limit", "wait_s.max<=+5m")
        self.inputs(gpus=0)
        self.check("--update")
        self.inputs(gpus=1)
        self.assertIn("null in the baseline", self.check("--limit=wait_s.max<=+5%", status=1))
        self.check("--limit", "wait_s.max<=1h")

    def test_bad_usage_changes_nothing(self):
        before = self.read("base.json"), self.read("work.csv")
        self.write("later.json", before[0].replace('"schema": 1', '"schema": 2'))
        self.write("other.json", '{"name": "mine"}')
        self.assertIn("'wait_s.p95'?", self.check("--limit=waits.p95<=1", "--update", status=2))
        self.assertIn("--limit: ", self.check("--limit", "wait_s.p95", status=2))
        self.assertIn("--update", self.check(baseline="absent.json", status=2))
        self.assertIn("later packsim", self.check("--update", baseline="later.json", status=2))
        self.assertIn("not a result", self.check("--update", baseline="other.json", status=2))
        self.check("--update", baseline="-", status=2)
        for report in ("base.json", "work.csv"):
            self.assertIn("is an input", self.check("--junit", report, status=2))
        self.assertIn("--baseline", self.refused("check", *INPUTS))
        self.assertIn("no use", self.refused("check", "a", "b", "--update"))
        self.assertEqual((self.read("base.json"), self.read("work.csv")), before)

    def test_work_counters(self):
        limit = ("--limit", "work.decisions<=+5%")
        self.assertIn("missing in the baseline", self.check(*limit, status=1))
        self.check(*limit, "--update")
        self.run_into("out")
        for baseline in ("base.json", "out", "out/summary.json"):
            self.check(*limit, baseline=baseline)
        self.write("work.csv", "job,arrival,duration,gpus\n" + "".join(
            f"j{i},{i},1,1\n" for i in range(30)))
        self.check(*limit, status=1)
        (self.folder / "out/.packsim-files").unlink()
        self.check(*limit, "--update", baseline="out/summary.json")
        self.assertEqual(json.loads(self.read("out/work.json"))["work"]["decisions"], 30)

    def test_update_keeps_a_result_folder_whole(self):
        self.run_into("out")
        self.inputs(duration=110)
        self.check("--out", "out", baseline="out", status=2)
        self.check("--update", "--no-plots", "--out", "new", baseline="out/summary.json")
        self.assertEqual(self.rows("out/jobs.csv")[2]["start_s"], "220")
        self.packsim("check", "out", "new")

    def test_two_folders_name_the_first_job_in_time(self):
        self.write("nodes.csv", "node,count,model,gpus\nn,2,T4,2\n")
        self.write("work.csv", "job,arrival,duration,gpus\nlate,9,99,2\na,0,99,1\n=b,1,99,1\n")
        self.run_into("packed")
        self.run_into("spread", "--policy", "spread")
        self.assertIn("Every job was placed alike", self.packsim("check", "packed", "packed").stdout)
        found = self.json("check", "packed", "spread", "--junit", "j.xml", status=1)
        self.assertEqual(found["placements"], {
            "jobs_differing": 2, "first_job": "=b", "before": "n-0, GPU 1, whole_gpu, at 1 s",
            "after": "n-1, GPU 0, whole_gpu, at 1 s"})
        self.assertIn("placed differently is =b", self.read("j.xml"))
        self.packsim("check", "packed", "spread", "--limit", "jobs.rejected<=+0")
        self.assertIn("is =b", self.check("--policy", "spread", baseline="packed", status=1))

    def test_damaged_placements_are_refused(self):
        self.run_into("out")
        whole = self.read("out/placements.csv")
        for damaged in (whole[:-12], whole.replace("node", "x"), whole.replace(",100,", ",x,")):
            self.write("out/placements.csv", damaged)
            self.assertRegex(self.refused("check", "out", "out"), r"placements.csv:\d+: ")

    def test_the_commands_of_the_github_actions_example(self):
        example = (ROOT / "docs/examples/github-actions.yml").read_text()
        guide = (ROOT / "docs/guide/ci.md").read_text()
        scenario = re.search(r"capacity.yaml <<END\n(.*?)END", guide, re.DOTALL)[1]
        self.write("capacity.yaml", scenario.replace("jobs.csv", "work.csv"))
        commands = re.findall(r"packsim (check .*)", example)
        self.assertEqual(len(commands), 2)
        for command in commands:
            self.packsim(*shlex.split(command), "--no-plots")
        self.assertIn("Passed: 4 of 4", self.read("result/check.md"))

    def test_version_1_results_still_open_whole(self):
        shutil.copytree(STORED, self.folder / "v1")

        def figures(value, name=""):
            if isinstance(value, dict):
                return [figure for key, inner in value.items() for figure in
                        figures(inner, f"{name}.{key}" if name else key)]
            return [(name, value)]
        stored = json.loads(self.read("v1/baseline.json"))
        for key in ("schema", "notices", "inputs", "settings", "engine"):
            del stored[key]
        limits = [f"--limit={name}>=0" for name, _ in figures(stored)]
        for baseline in ("v1/baseline.json", "v1/result"):
            found = self.json("check", "v1/scenario.yaml", "--baseline", baseline, *limits, status=1)
            self.assertEqual([(limit["metric"], limit["before"]) for limit in found["limits"]],
                             figures(stored))
            self.assertEqual(found["changed"], [])
            self.assertEqual([limit["after"] is None for limit in found["limits"]],
                             [value is None for _, value in figures(stored)])
        self.assertEqual(found["placements"]["jobs_differing"], 0)
        self.packsim("check", "v1/scenario.yaml")
