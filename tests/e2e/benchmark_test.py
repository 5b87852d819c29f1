"""`packsim benchmark`: its pinned suite, its figures from other commands' files, and its errors."""

import hashlib
import math
import os
import re
import shlex
import subprocess
import sys
from statistics import mean, stdev

from harness import ROOT, ProgramTest

# Scores are published under a suite's name. If its digest no longer matches, undo the change, or
# give the suite a new name in sim/study/benchmark/suite.h and a new line here. Never edit a line.
SUITES = {"packsim-1": "82aee3c088f79d4f"}

# Every estimate that it is given decides where a job goes.
PLUGIN = """#include <packsim.h>
static int32_t score(const void *state, const struct ps_moment *moment, struct ps_offer *offer)
{
    return (moment->job->duration_ms / 1000 + 7 * ps_node_id(moment->cluster, offer->node)) % 101
           * (offer->node->members > 0);
}
const struct ps_timed_policy packsim_timed_policy = {
    .policy = {.abi = PS_TIMED_POLICY_ABI, .name = "mine"}, .score = score};
"""
SCENARIOS = sorted(ROOT.glob("scenarios/benchmark/*/*.yaml"))
STUDENT_T = 3.182446  # 95%, two-sided, for four seeds


def counted(closed):
    return closed if closed >= 0 else closed / (1 - closed)


class Benchmark(ProgramTest):
    def benchmark(self, *words):
        """Without the recounts, which other tests make, and which would take most of the time."""
        return self.json("benchmark", *words, env={**os.environ, "PACKSIM_CHECK": ""})

    def build_plugin(self):
        lookup = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
        subprocess.run([*shlex.split(os.environ.get("CC", "cc")), "-shared", "-fPIC", *lookup,
                        "-I", ROOT / "engine", "-o", "mine.so", self.write("mine.c", PLUGIN)],
                       cwd=self.folder, check=True)
        return "./mine.so"

    def test_the_name_of_the_suite_pins_its_cases(self):
        found = self.benchmark("--policy", "best-fit")
        self.assertEqual((found["score"], found["tuning"]["score"], found["traces"]["score"]),
                         (0, 0, None))
        self.assertEqual([case["name"] for case in found["cases"] if not case["pinned"]], [])
        self.assertCountEqual([case["name"] for case in found["cases"]],
                              [f"{path.parent.name}/{path.stem}" for path in SCENARIOS
                               if path.parent.name != "traces"])
        noisy = self.benchmark("--policy", self.build_plugin(), "--cases", "tuning/loss-shared",
                               "--seeds", "1")
        self.assertEqual(noisy["policy"], "mine.so")
        table = (ROOT / "sim/study/benchmark/cases.c").read_text()
        figures = re.findall(r"(?<=,)\s+([\d.]+)", table)  # each baseline and reference
        self.assertEqual(len(figures), 2 * len(SCENARIOS))
        text = "\n".join([*(path.read_text() for path in SCENARIOS), *figures,
                          f"{noisy['cases'][0]['value']:.7g}"])
        self.assertEqual(hashlib.sha256(text.encode()).hexdigest()[:16], SUITES[found["suite"]])
        for case in found["cases"]:
            gap = case["reference"] - case["baseline"]
            self.assertTrue(gap > 0.025 if case["metric"] == "demand_served" else gap < -250, case)

    def test_a_case_run_alone_gives_its_value(self):
        """These ask only for fractions and whole GPUs, so that what is requested is the demand."""
        for name, section, key in (("fill-gangs", "utilization", "requested"),
                                   ("loss-shared", "utilization", "requested"),
                                   ("queue-gangs", "wait_s", "gpu_weighted_mean")):
            with self.subTest(name):
                case, = self.benchmark("--policy", "first-fit", "--cases", f"tuning/{name}",
                                       "--seeds", "7")["cases"]
                copy = self.packsim("list", "scenarios", f"benchmark/tuning/{name}").stdout
                for scenario, policy, figure in (
                        (f"benchmark/tuning/{name}", "best-fit", "baseline"),
                        (self.write("a.yaml", copy), "first-fit", "value")):
                    run = self.json("run", scenario, "--seed", "7", "--policy", policy)
                    self.assertAlmostEqual(run[section][key], case[figure], places=7)
        self.assertNotIn("benchmark", self.packsim("list", "scenarios").stdout)

    def test_the_score_and_its_interval_follow_from_the_runs(self):
        first = self.benchmark("--policy", "spread,best-index", "--cases", "tuning", "--seeds",
                               "1..4", "--out", "out", "--no-plots")
        self.assertEqual((first["suite"], first["score"]), ("packsim-1-modified", None))
        self.assertEqual([notice["code"] for notice in first["notices"]], ["SuiteModified"])
        runs = self.rows("out/runs.csv")

        def closed(result, case, without=None):
            mine = [run for run in runs if (run["policy"], run["case"]) ==
                    (result["policy"], case["name"]) and run["seed"] != without]
            value, baseline = (mean(float(run[key]) for run in mine)
                               for key in ("value", "baseline"))
            return (value - baseline) / (case["reference"] - baseline)

        def score(result, without=None):
            return mean(counted(closed(result, case, without)) for case in result["cases"])

        def check(estimate, figure):
            """The jackknife agrees with the delta method to first order."""
            self.assertAlmostEqual(estimate["score"], figure(None))
            margin = STUDENT_T * stdev(figure(seed) for seed in "1234") * 3 / math.sqrt(4)
            self.assertAlmostEqual(estimate["margin"], margin, delta=0.2 * margin)

        other, = first["others"]
        for result in (first, other):
            check(result["tuning"], lambda without: score(result, without))
            check(result["behind_best"],
                  lambda without: score(other, without) - score(result, without))
            for case in result["cases"]:
                self.assertAlmostEqual(case["gap_closed"], closed(result, case))
                self.assertTrue(case["reference_proved"] and case["gap_closed"] < 1)
        self.assertLess(min(case["gap_closed"] for case in first["cases"]), -0.5)
        mine = [run for run in runs if run["policy"] == "spread"]
        self.assertAlmostEqual(first["cost"]["scores_per_decision"],
                               sum(int(run["scores"]) for run in mine) /
                               sum(int(run["decisions"]) for run in mine))
        self.assertRegex(self.read("out/report.html"),
                         r"best-index scores .* on the tuning cases.* points ahead of spread")

    def test_a_grid_is_ranked_on_a_few_cases_and_is_no_score(self):
        def grid(split):
            return self.benchmark("--policy", "spread,pwr-fgd:0,1", "--seeds", "1..2", "--cases",
                                  f"{split}/fill-[su]*", "--out", "out", "--no-plots")

        found = grid("tuning")
        results = [found, *found["others"]]
        means = {result["policy"]: mean(counted(case["gap_closed"]) for case in result["cases"])
                 for result in results}
        self.assertEqual(list(means), ["spread", "pwr-fgd:0", "pwr-fgd:1"])
        for result in results:
            self.assertEqual((result["score"], result["tuning"]["score"]), (None, None))
            self.assertAlmostEqual(result["ranked"]["score"], means[result["policy"]])
            self.assertAlmostEqual(result["behind_best"]["score"],
                                   max(means.values()) - means[result["policy"]])
        self.assertIn(f"On 2 of the tuning cases, the mean for {max(means, key=means.get)} is",
                      self.read("out/report.html"))
        self.assertNotIn("BestOfGrid", str(found["notices"]))
        self.assertRegex(str(grid("reporting")["notices"]), "BestOfGrid.*one of 2 settings")

    def test_the_same_bytes_on_any_threads(self):
        def written(threads):
            done = self.packsim("benchmark", "--policy", "random,fgd", "--threads", threads,
                                "--cases", "tuning/fill-gangs", "--out", threads, "--no-plots")
            self.assertRegex(done.stderr, "fgd took .* a decision")
            return done.stdout, {path.name: path.read_bytes()
                                 for path in (self.folder / threads).iterdir()}

        text, files = written("1")
        self.assertEqual((text, files), written("5"))
        self.assertTrue(self.json("rerun", "5")["equal"])
        self.assertIn("Only part of packsim-1 was run, so there is no score", text)
        self.assertLessEqual({"report.html", "benchmark.json", "benchmark.md", "benchmark.tex"},
                             set(files))

    def test_a_process_is_a_policy_and_its_failure_is_placed(self):
        case = ("benchmark", "--cases", "tuning/fill-gangs", "--seeds", "3")
        self.write("first.py", "import sys\nfor line in sys.stdin:\n    print(0, flush=True)\n")
        found = self.json(*case, "--policy", f"exec:{shlex.quote(sys.executable)} first.py")
        self.assertGreater(found["cases"][0]["value"], 0.5)
        self.assertIn("benchmark/tuning/fill-gangs, seed 3: ",
                      self.refused(*case, "--policy", "exec:true"))

    def test_traces_join_where_they_are_and_stay_apart(self):
        words = ("--policy", "first-fit", "--cases", "tuning/fill-gangs,*/fill-openb-*")
        alone = self.benchmark(*words)
        self.assertEqual((len(alone["cases"]), alone["notices"]), (1, []))
        self.write("traces/openb-2023/openb_node_list_gpu_node.csv",
                   "sn,cpu_milli,memory_mib,gpu,model\na,64000,262144,8,T4\nb,8000,262144,8,T4\n")
        self.write("traces/openb-2023/openb_pod_list_default.csv",
                   "name,cpu_milli,memory_mib,num_gpu,gpu_milli\na,4000,10,1,600\nb,0,10,1,300\n")
        joined = self.benchmark(*words)
        self.assertEqual([(case["split"], case["pinned"]) for case in joined["cases"]],
                         [("tuning", True), ("traces", False)])
        self.assertEqual([notice["code"] for notice in joined["notices"]],
                         ["TracesMissing", "SuiteModified"])
        self.assertEqual((joined["suite"], joined["cost"], joined["cases"][0]),
                         ("packsim-1", alone["cost"], alone["cases"][0]))

    def test_bad_usage(self):
        for words, message in (
                (("--cases", "tunning"), "did you mean 'tuning'?"),
                (("--cases", "gangs"), "give reporting, tuning, traces, a name such as reporting/"),
                (("--cases", "traces"), "is not there; run `make traces`"),
                (("--cases", "*openb*"), "need the public traces"),
                (("--traces", "nowhere"), "nowhere/openb-2023/"),
                (("--policy", "fdg"), "did you mean 'fgd'?"),
                (("--policy", "least-waste:nothing"), "benchmark/reporting/fill-shared, seed 1: ")):
            with self.subTest(words):
                self.assertIn(message, self.refused("benchmark", *words))
