"""`compare` for a paper: grids of parameters, trends and CDFs."""

import shutil
import statistics
import subprocess
import unittest

from harness import ROOT, ProgramTest

SCENARIO = """cluster: [{node: n, count: 3, model: A100-40GB, gpus: 2, sharing: fractional}]
workload:
  jobs: 80
  arrivals: {rate: 6/h}
  duration: {law: exponential, mean: 1h}
  shapes: [{gpus: 0.3}, {gpus: 1}, {gpus: 2}]
"""
PLUGIN = """#include "packsim.h"
static bool prepare(const struct ps_policy_setup *setup, void **state, struct ps_error *error)
{
    return true;
}
static int32_t score(const void *state, struct ps_offer *offer)
{
    return 0;
}
const struct ps_policy packsim_policy = {
    .abi = PS_POLICY_ABI, .name = "any", .prepare = prepare, .score = score};
"""
T_OF_3_SEEDS = 4.302652730


class Sweep(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("s.yaml", SCENARIO)

    def sweep(self, *words, plots=False):
        return self.json("compare", "s.yaml", *words, "--out", "out", *["--no-plots"] * (not plots))

    def values(self, option, text):
        self.sweep(f"--{option}", text)
        return " ".join(row[option] for row in self.rows("out/runs.csv"))

    def build_plugin(self):
        self.write("p.c", PLUGIN)
        subprocess.run(["cc", "-shared", "-fPIC", "-I", ROOT / "engine", "-o", "p.so", "p.c"],
                       cwd=self.folder, check=True)


class Grids(Sweep):
    def test_lists_and_ranges(self):
        for option, text, values in [
                ("policy", "fgd,pwr-fgd:0.1,0.9,spread", "fgd pwr-fgd:0.1 pwr-fgd:0.9 spread"),
                ("policy", "pwr-fgd:0,0.1..0.35,1",
                 "pwr-fgd:0 pwr-fgd:0.1 pwr-fgd:0.2 pwr-fgd:0.3 pwr-fgd:1"),
                ("policy", "pwr-fgd:0.3,0.2..0", "pwr-fgd:0.3 pwr-fgd:0.2 pwr-fgd:0.1 pwr-fgd:0"),
                ("sharing", "time-slicing:2,4,mig", "time-slicing:2 time-slicing:4 mig"),
                ("estimates", "exact,noisy:0.5,1..1.5,none",
                 "exact noisy:0.5 noisy:1 noisy:1.5 none"),
                ("load", "0.3,0.5,0.6..0.8", "0.3 0.5 0.6 0.7 0.8")]:
            with self.subTest(text):
                self.assertEqual(self.values(option, text), values)

    def test_a_plug_in_has_several_parameters_and_keeps_its_own_spellings(self):
        self.build_plugin()
        shutil.copy(self.folder / "p.so", self.folder / "2.so")
        for text, values in [
                ("./p.so:a=1,2:fixed:b=x,y", "p.so:a=1:fixed:b=x p.so:a=1:fixed:b=y "
                                             "p.so:a=2:fixed:b=x p.so:a=2:fixed:b=y"),
                ("p.so:a=1,a=2", "p.so:a=1 p.so:a=2"), ("p.so:1..4,fgd", "p.so:1..4 fgd"),
                ("./p.so:a/w,./p.so:b/w", "p.so:a/w p.so:b/w"),
                ("p.so:x,spread,p.so:1,2.so:3", "p.so:x spread p.so:1 2.so:3")]:
            with self.subTest(text):
                self.assertEqual(self.values("policy", text), values)
        for text, words in [("p.so:x,best-fti", "did you mean 'best-fit'"),
                            ("p.so:1,lifelong", "unknown policy"), ("fgd,3", "unknown policy"),
                            ("p.so:a=1,b=2", "put a colon between"),
                            ("p.so:1,2..40:1,2..40", "limit of 1000"), ("p.so:0,1e-9..1", "limit"),
                            ("exec:true x,2", "put quotes"), ("exec:true a,b c", "put quotes"),
                            ("exec:true x,best-fti", "did you mean 'best-fit'")]:
            with self.subTest(text):
                self.assertIn(words, self.refused("compare", "s.yaml", "--policy", text))

    def test_the_numbers_of_a_command_make_a_grid_and_quoted_commas_do_not(self):
        self.write("p", 'echo "$*" >>got; while read l; do echo 0; done\n')
        for text, got in [("0,0.5..1 ../x", ["0 ../x", "0.5 ../x", "1 ../x"]),
                          ("--set=a=1,2 'x,y'", ["--set=a=1 x,y", "--set=a=2 x,y"]),
                          ("-a=1,2 -b 3,4", ["-a=1 -b 3", "-a=1 -b 4", "-a=2 -b 3", "-a=2 -b 4"]),
                          ("""'1,2' "it's, a:b" c\\,d 1..4""", ["1,2 it's, a:b c,d 1..4"])]:
            with self.subTest(text):
                self.write("got", "")
                self.sweep("--policy", f"exec:sh p {text},fgd")
                self.assertCountEqual(self.read("got").splitlines(), got)
        found = self.sweep("--policy", "exec:sh p --weight 9,10,exec:sh p other")
        self.assertRegex(str(found["notices"]), "BestOfGrid.*best of 2 settings")
        self.assertEqual({(row["series"], row["parameter"], row["value"])
                          for row in self.rows("out/trends.csv") if row["value"]},
                         {("exec:sh p --weight *", "weight", value) for value in ("9", "10")})

    def test_a_range_needs_a_step_that_gets_there(self):
        for text in ("0..1", "0,0..1", "0.5,0.6..0", "0,0.1...1", "0,0.1..x"):
            self.assertIn("0,0.25..1",
                          self.refused("compare", "s.yaml", f"--policy=pwr-fgd:{text}"))

    def test_a_grid_is_its_cells_spelt_out_also_in_a_scenario(self):
        spelt = self.sweep("--policy", "fgd,pwr-fgd:0,pwr-fgd:0.5,pwr-fgd:1")
        for policy in ("fgd,pwr-fgd:0,0.5..1", "[fgd, pwr-fgd:0, 0.5..1]"):
            self.write("s.yaml", f"{SCENARIO}compare:\n  policy: {policy}\n")
            self.assertEqual(self.sweep(), spelt)
            self.packsim("rerun", "out")

    def test_the_answer_says_that_the_best_of_a_grid_is_flattered(self):
        found = self.sweep("--policy", "pwr-fgd:0,0.5..1", "--seeds", "1..2")
        self.assertIn("flatters it: confirm it on other seeds", found["answer"])
        self.assertRegex(str(found["notices"]), "BestOfGrid.*best of 3 settings")
        self.assertNotIn("flatters", self.sweep("--policy", "pwr-fgd:0,spread")["answer"])


class Axes(Sweep):
    def test_allocation_that_is_gained_by_blocking_more_is_said_to_be(self):
        """A quarter blocks a whole GPU if exclusive. Four halves fill both GPUs either way."""
        self.write("nodes.csv", "node,model,gpus\na,T4,2\n")
        for jobs, sharing, words in (
                ("0.25", "fractional,exclusive", ["exclusive allocates more than fractional"]),
                ("0.25", "exclusive,fractional", ["fractional allocates less than exclusive"]),
                ("0.5\n0.5\n0.5\n0.5", "exclusive,fractional", [])):
            self.write("jobs.csv", f"gpu_fraction\n{jobs}\n")
            found = self.json("compare", "--cluster", "nodes.csv", "--workload", "jobs.csv",
                              "--mode", "fill", "--sharing", sharing)
            self.assertEqual([notice["message"].split(" mainly")[0] for notice in found["notices"]
                              if notice["code"] == "RoundingInAllocation"], words)

    def test_each_variant_is_the_run_with_its_settings(self):
        found = self.sweep("--queue", "srtf", "--estimates", "exact,noisy:2", "--preempt-cost",
                           "0,10m", "--defragment", "0,30m", "--move-cost", "1s,2m")
        rows = self.rows("out/runs.csv")
        self.assertEqual(len(rows), 16)
        self.assertGreater(len({row["turnaround_s.mean"] for row in rows}), 4)
        self.assertIn("estimates=exact / defragment=0 / move-cost=1s / preempt-cost=10m",
                      [variant["name"] for variant in found["cases"][0]["variants"]])
        for row in rows:
            alone = self.json("run", "s.yaml", *(f"--{name}={row[name]}" for name in (
                "queue", "estimates", "preempt-cost", "defragment", "move-cost")))
            self.assertEqual(float(row["turnaround_s.mean"]), alone["turnaround_s"]["mean"])
        self.assertEqual({row["value"] for row in self.rows("out/trends.csv")
                          if row["parameter"] == "preempt-cost"}, {"0", "600"})


class Trends(Sweep):
    def test_each_point_is_the_mean_and_interval_of_its_runs(self):
        self.sweep("--policy", "spread,pwr-fgd:1,0", "--load", "0.9,0.6", "--seeds", "1..3")
        runs = self.rows("out/runs.csv")
        rows = [row for row in self.rows("out/trends.csv") if row["metric"] == "wait_s.mean"]
        self.assertEqual([(row["series"], row["value"]) for row in rows[4:9]],
                         [("pwr-fgd:0", "0.6"), ("pwr-fgd:0", "0.9"), ("spread", ""),
                          ("pwr-fgd:*", "0"), ("pwr-fgd:*", "1")])
        self.assertEqual(len(rows), 12)
        for row in rows:
            load = row["value"] if row["parameter"] == "load" else row["case"].split()[-1]
            waits = [float(run["wait_s.mean"]) for run in runs if run["load"] == load
                     and run["policy"] == row["series"].replace("*", row["value"])]
            margin = T_OF_3_SEEDS * statistics.stdev(waits) / 3 ** 0.5
            self.assertAlmostEqual(float(row["mean"]), statistics.mean(waits))
            self.assertAlmostEqual(float(row["high"]), statistics.mean(waits) + margin, places=3)

    def test_there_are_none_where_no_number_varies(self):
        self.sweep("--policy", "spread,pwr-fgd:1", "--load", "0.9")
        self.assertFalse((self.folder / "out/trends.csv").exists())

    @unittest.skipUnless(shutil.which("gnuplot"), "needs gnuplot")
    def test_plots_name_their_parameter_and_show_dropped_jobs(self):
        self.build_plugin()
        self.sweep("--policy", "./p.so:a=1,100:b=1m,2m", "--queue", "none,fifo", "--seeds", "1..2",
                   "--rank-by", "bounded_slowdown.mean", plots=True)
        self.assertIn("Bounded slowdown against p.so a", self.read("out/trend-1.svg"))
        self.assertIn("p.so b (minutes)", self.read("out/trend-2.svg"))
        self.assertIn("Never started against", self.read("out/trend-1-1.svg"))
        self.assertIn("unstarted)", self.read("out/cdf_slowdown.svg"))


class Cdfs(Sweep):
    def test_a_variant_s_is_the_mean_of_its_seeds(self):
        self.sweep("--queue", "fifo,none", "--seeds", "1..3")
        for seed in "123":
            self.packsim("run", "s.yaml", "--queue", "fifo", "--seed", seed, "--out", seed,
                         "--no-plots")
        alone = [self.rows(f"{seed}/cdf.csv") for seed in "123"]
        rows = self.rows("out/cdf.csv")
        own = [row for row in rows if row["variant"] == "fifo"]
        self.assertEqual({(row["metric"], row["value"]) for row in own},
                         {(row["metric"], row["value"]) for each in alone for row in each})
        for row in own:
            shares = [max([float(at["share"]) for at in each if at["metric"] == row["metric"]
                           and float(at["value"]) <= float(row["value"])], default=0)
                      for each in alone]
            self.assertAlmostEqual(float(row["share"]), statistics.mean(shares))
            self.assertAlmostEqual(float(row["share_margin"]),
                                   T_OF_3_SEEDS * statistics.stdev(shares) / 3 ** 0.5)
        self.assertGreater(float(rows[-1]["never_started"]), 0)
