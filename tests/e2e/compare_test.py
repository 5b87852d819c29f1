"""Sweeps: their rows, statistics, ranking, files, and sameness however they are run."""

import json
import math
import os
import resource
import shutil
import statistics
import subprocess
import time
import unittest

from harness import BUILD, PACKSIM,  ProgramTest

SCENARIO = """\
cluster: [{node: n, count: 3, model: A100-80GB, gpus: 2}]
workload:
  jobs: 80
  arrivals: 9/h
  duration: {law: exponential, mean: 1h}
  shapes: [{gpu_memory: 5Gi..50Gi, weight: 4}, {gpus: 1..2}]
"""
FILES = ("--cluster", "nodes.csv", "--workload", "jobs.csv")
SWEEP = ("s.yaml", "--policy", "best-fit,random,fgd", "--queue", "greedy,fifo", "--seeds", "1..8",
         "--no-plots")
RESULTS = ("runs.csv", "curves.csv", "comparison.json", "ranking.md", "report.html")
T_975_OF_9 = 2.262157  # Student's t, from a table


def flatten(tree, prefix=""):
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


class CompareTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("s.yaml", SCENARIO)
        self.write("nodes.csv", "node,model,gpus\nn,A100-80GB,1\n")
        self.write("jobs.csv", "job,arrival,duration,gpu_fraction\na,0,100,.5\nb,40,100,.5\n")

    def runs(self, *words):
        self.packsim("compare", *words, "--out", "out", "--no-plots")
        return self.rows("out/runs.csv")

    def variants(self, *words):
        return {v["name"]: v for v in self.json("compare", *words)["cases"][0]["variants"]}

    def results(self, folder):
        return [self.read(f"{folder}/{name}") for name in RESULTS]

    def test_each_row_is_what_run_gives(self):
        rows = self.runs("s.yaml", "--policy", "random,fgd", "--queue", "fifo, none", "--seeds",
                         "5,2", "--load", "0.5,90%")
        self.assertEqual(list(rows[0])[:7],
                         ["workload", "cluster", "sharing", "policy", "queue", "load", "seed"])
        self.assertEqual([(r["policy"], r["queue"], r["load"], r["seed"]) for r in rows],
                         [(p, q, x, s) for p in ("random", "fgd") for q in ("fifo", "none")
                          for x in ("0.5", "0.9") for s in "52"])
        for row in rows[::3]:
            words = [f"--{key}={row[key]}" for key in ("policy", "queue", "load", "seed")]
            summary = dict(flatten(self.json("run", "s.yaml", *words)))
            for name, cell in list(row.items())[7:]:
                self.assertEqual(float(cell) if cell else None, summary.get(name), name)

    def test_intervals_and_paired_differences(self):
        rows = self.runs("s.yaml", "--queue", "greedy,fifo", "--seeds", "1..10")
        waits = {queue: [float(r["wait_s.mean"]) for r in rows if r["queue"] == queue]
                 for queue in ("greedy", "fifo")}
        gaps = [b - a for a, b in zip(waits["greedy"], waits["fifo"])]
        greedy, fifo = json.loads(self.read("out/comparison.json"))["cases"][0]["variants"]
        figure = fifo["metrics"]["wait_s.mean"]
        for estimate, values in ((figure, waits["fifo"]), (figure["difference"], gaps)):
            margin = T_975_OF_9 * statistics.stdev(values) / math.sqrt(10)
            self.assertAlmostEqual(estimate["mean"], statistics.mean(values), 6)
            self.assertAlmostEqual(estimate["high"] - estimate["mean"], margin, 2)
            self.assertAlmostEqual(estimate["mean"] - estimate["low"], margin, 2)
        self.assertEqual((greedy["baseline"], figure["difference"]["verdict"]), (True, "worse"))
        self.assertIn("is beyond noise", " ".join(self.read("out/ranking.txt").split()))

    def test_a_column_has_one_unit(self):
        self.write("jobs.csv", "arrival,duration,gpus\n0,900,1\n0,100,1\n")
        text = self.packsim("compare", *FILES, "--queue", "fifo,sjf").stdout
        self.assertRegex(text, r"sjf +0 +0.83 min .*\n.*fifo +0 +7.50 min")

    def test_noise_is_called_noise(self):
        # Two policies that differ only in which of two equal devices they try first.
        self.write("even.yaml", SCENARIO.replace("count: 3", "count: 1").replace("9/h", "4/h")
                   .replace(", {gpus: 1..2}", ""))
        words = ("compare", "even.yaml", "--policy", "first-fit,best-fit", "--seeds", "1..3")
        self.assertIn("within noise", self.packsim(*words).stdout)

    def test_a_variant_compared_with_itself_is_the_same(self):
        text = self.packsim("compare", "s.yaml", "--policy", "random,random", "--seeds=1..3").stdout
        self.assertIn("All 2 variants do equally well", text)
        self.assertRegex(text, r"1 +random#2 .* same")

    def test_one_seed_claims_no_interval(self):
        words = (*FILES, "--sharing", "exclusive,as-is")
        self.assertIn("rests on one seed", " ".join(self.packsim("compare", *words).stdout.split()))
        figure = self.variants(*words)["as-is"]["metrics"]["wait_s.mean"]
        self.assertEqual((figure["low"], figure["difference"]["mean"]), (None, -30))
        self.assertIn("All 2 seeds", self.packsim("compare", *words, "--seeds", "1,2").stdout)

    def test_dropping_jobs_does_not_win(self):
        words = (*FILES, "--sharing", "exclusive", "--queue", "fifo,none")
        variants = self.variants(*words)
        self.assertEqual(variants["none"]["metrics"]["wait_s.mean"]["mean"], 0)
        self.assertEqual([variants[name]["rank"] for name in ("fifo", "none")], [1, 2])
        self.assertIn("; starts fewer", self.packsim("compare", *words).stdout)

    def test_the_answer_names_a_variant_that_is_ahead_only_by_dropping_jobs(self):
        words = (*FILES, "--sharing", "exclusive", "--queue", "fifo,none")
        self.assertIn("On mean wait alone none is best, at 0 s, but it starts fewer jobs",
                      self.json("compare", *words)["answer"])
        self.assertIn("on mean wait alone, none is best in 2",
                      self.json("compare", *words, "--load", "4,5")["answer"])

    def test_a_winner_that_overcommits_memory_is_flagged(self):
        self.write("jobs.csv", "arrival,duration,gpu_memory\n0,100,50Gi\n40,100,50Gi\n")
        found = self.json("compare", *FILES, "--sharing", "fractional,time-slicing:2")
        self.assertIn("time-slicing:2 ranks first for jobs.csv, but 2 of its jobs",
                      " ".join(notice["message"] for notice in found["notices"]))

    def test_the_result_records_inputs_and_options_without_paths(self):
        self.write("sub/events.csv", "time,node,event\n1,n,down\n2,n,up\n")
        found = self.json("compare", *FILES, "--warmup", "1s", "--events", "sub/events.csv")
        self.assertEqual(found["options"], {"warmup": "1s", "events": "events.csv"})
        self.assertEqual(found["inputs"]["workloads"], [self.json("run", *FILES)["inputs"]["workload"]])

    def test_the_ranking_metric_can_be_chosen(self):
        words = (*FILES, "--sharing", "exclusive,fractional", "--metric", "wait_s.max")
        self.assertEqual(list(self.variants(*words)), ["fractional", "exclusive"])
        self.assertEqual(list(self.variants(*words, "--rank-by", "wait_s.p95:max")),
                         ["exclusive", "fractional"])
        self.assertIn("wait_s.max", self.packsim("compare", *words).stdout)
        self.assertIn("did you mean 'wait_s.p95'",
                      self.refused("compare", *words, "--rank-by", "wait.p95"))
        self.assertIn("unknown metric", self.refused("compare", *FILES, "--metric", "by_" + "z" * 40))

    def test_jobs_never_started_can_be_ranked_either_way(self):
        self.write("one.csv", "gpus\n1\n")
        self.write("two.csv", "gpus\n2\n")
        self.write("pair.csv", "gpus\n1\n1\n")
        words = ("--cluster", "one.csv", "--cluster", "two.csv", "--workload", "pair.csv")
        for direction, first in (("min", "two"), ("max", "one")):
            ranked = self.variants(*words, "--rank-by", f"jobs.never_started:{direction}")
            self.assertIn(first, list(ranked)[0])

    def test_the_first_cluster_fixes_the_arrivals(self):
        self.write("big.csv", "node,model,gpus\nn,A100-80GB,4\n")
        for source in (FILES[2:], ("s.yaml",)):
            rows = self.runs(*source, "--cluster", "big.csv", "--cluster", "nodes.csv", "--load",
                             "0.8", "--queue", "none", "--seed", "3")
            first = self.json("run", *source, "--cluster", "big.csv", "--load", "0.8", "--seed", "3")
            second = self.json("run", *source, "--cluster", "nodes.csv", "--queue", "none", "--seed",
                               "3", "--gap-scale", first["settings"]["gap_scale"])
            self.assertEqual(float(rows[1]["gpu_hours.capacity"]), second["gpu_hours"]["capacity"])

    def test_each_workload_is_ranked_apart(self):
        self.write("b/jobs.csv", "job,gpu_fraction,queue\na,.5,only-here\nb,.5,\n")
        words = (*FILES, "b/jobs.csv", "--sharing", "exclusive,fractional")
        rows = self.runs(*words)
        self.assertEqual([(r["workload"], r["queue"]) for r in rows[::2]],
                         [("jobs.csv", "greedy"), ("b/jobs.csv", "none")])
        column = next(name for name in rows[0] if name.startswith("by_queue.only-here"))
        self.assertEqual([bool(row[column]) for row in rows], [False, False, True, True])
        self.assertIn("fractional ranks first in 2 of 2 cases", self.read("out/ranking.txt"))
        self.assertIn("no other variant", self.packsim("compare", *words[:5]).stdout)

    def test_loads_alone_are_variants(self):
        self.assertEqual(list(self.variants("s.yaml", "--load", "1.2,0.4")), ["load 0.4", "load 1.2"])

    def test_systems_bring_their_own_defaults(self):
        rows = self.runs(*FILES, "--system", "none,kamiwaza")
        self.assertEqual([(r["system"], r["queue"]) for r in rows],
                         [("none", "greedy"), ("kamiwaza", "none")])

    def test_named_inline_clusters_and_a_seed_that_overrides_seeds(self):
        self.write("two.yaml", """\
workload: jobs.csv
clusters: [{name: one, rows: [{gpus: 1}]}, {name: two, rows: [{gpus: 2}]}]
seeds: [1, 4..5]
""")
        self.assertEqual([r["cluster"] + r["seed"] for r in self.runs("two.yaml")],
                         ["one1", "one4", "one5", "two1", "two4", "two5"])
        self.assertEqual(self.json("compare", "two.yaml", "--seed", "9")["seeds"], [9])
        notices = self.json("compare", "two.yaml", "--mode", "fill", "--load", "1.3")["notices"]
        self.assertIn("DifferentDemand", [notice["code"] for notice in notices])

    def test_bad_sweeps_are_refused(self):
        for words, hint in [
            (["--seeds", "1..2000000"], "limit"),
            (["--seeds", "0..9223372036854775807"], "limit"),
            (["--seeds", "1..600000", "--policy", "fgd,spread"], "1,200,000 runs"),
            (["--seeds", "5..1"], "rising range"),
            (["--seeds", "1..3,2"], "seed 2 is given twice"),
            (["--seeds", "1..3", "--seed", "2"], "give one of them"),
            (["--threads", "0"], "from 1 to"),
            (["--policy", "fgd,"], "is empty"),
            (["--queue", "fifo,lifo"], "unknown queue"),
            (["--sharing", "fractional,nonsense"], "nonsense"),
            (["--workload", "missing.csv"], "missing.csv"),
        ]:
            with self.subTest(words):
                self.assertIn(hint, self.refused("compare", *FILES, *words))
        self.assertIn("no cluster", self.refused("compare"))

    def test_names_stay_text(self):
        name = self.write("=a&<b>_|$.csv", self.read("nodes.csv"))
        self.assertEqual(self.runs(*FILES, "--cluster", name)[1]["cluster"], "'" + name)
        self.assertNotIn("<b>", self.read("out/report.html") + self.read("out/ranking.md"))
        self.assertIn("a\\&", self.read("out/ranking.tex"))

    @unittest.skipUnless(shutil.which("gnuplot"), "needs gnuplot")
    def test_plots(self):
        for words, names in [([], {"differences", "allocated", "waiting", "cdf_wait",
                                   "cdf_turnaround", "cdf_slowdown"}),
                             (["--mode", "fill", "--load", "1.2"], {"differences", "allocated"})]:
            self.packsim("compare", "s.yaml", "--policy", "spread,fgd", "--seeds", "1..3", "--out",
                         "out", *words)
            self.assertEqual({path.stem for path in (self.folder / "out").glob("*.svg")}, names)
            self.assertIn("spread", self.read("out/allocated.svg"))
        last = [row for row in self.rows("out/curves.csv") if row["variant"] == "fgd"][-1]
        final = [float(r["utilization.final"]) for r in self.rows("out/runs.csv")[3:]]
        self.assertAlmostEqual(float(last["allocated"]), statistics.mean(final), delta=0.05)

    def test_threads_do_not_show(self):
        for source in ([], ["--workload", "jobs.csv"]):
            for threads in "125":
                self.packsim("compare", *SWEEP, *source, "--threads", threads, "--out", threads)
                self.assertEqual(self.results(threads), self.results("1"))

    def interrupt(self, *words):
        """Stops a sweep part of the way through a write to its journal, which it returns."""
        self.packsim("compare", *words, "--out", "cut", status=3, preexec_fn=lambda:
                     resource.setrlimit(resource.RLIMIT_FSIZE, (100_001, 100_001)))
        self.assertFalse((self.folder / "cut/runs.csv").exists())
        (journal,) = (self.folder / "cut").rglob("*.journal")
        return journal

    def test_a_torn_or_damaged_journal_resumes_from_its_sound_runs(self):
        self.packsim("compare", *SWEEP, "--out", "whole")
        for damaged in (False, True):
            journal = self.interrupt(*SWEEP)
            if damaged:
                content = bytearray(journal.read_bytes())
                content[50_000] ^= 1
                journal.write_bytes(content)
            self.assertRegex(self.packsim("compare", *SWEEP, "--out", "cut").stderr,
                             r"Resuming: \d+ of 48 runs")
            self.assertEqual(self.results("cut"), self.results("whole"))
            self.assertFalse(journal.exists())
            shutil.rmtree(self.folder / "cut")

    def test_a_sweep_of_options_resumes_unless_an_included_file_changed(self):
        self.write("slurm.conf", "Include more.conf\n")
        words = ("s.yaml", "--seeds", "1..16", "--system", "slurm", "--no-plots", "--system-option",
                 "conf=slurm.conf", "--system-option", "bf_interval=as-is,300,600")
        for window, resumes in (60, True), (90, False):
            self.write("more.conf", "SchedulerParameters=bf_window=60\n")
            self.interrupt(*words)
            self.write("more.conf", f"SchedulerParameters=bf_window={window}\n")
            said = self.packsim("compare", *words, "--out", "cut").stderr
            self.assertEqual("Resuming" in said, resumes)
            self.packsim("compare", *words, "--out", "whole")
            self.assertEqual(self.read("cut/runs.csv"), self.read("whole/runs.csv"))
            shutil.rmtree(self.folder / "cut")

    def test_a_killed_sweep_resumes(self):
        words = ("compare", "s.yaml", "--seeds", "1..100", "--no-plots", "--out")
        with subprocess.Popen([PACKSIM, *words, "cut", "--threads", "1"], cwd=self.folder,
                              stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not any(
                    path.stat().st_size > 20_000 for path in self.folder.glob("cut/**/*.journal")):
                time.sleep(0.001)
            process.kill()
        self.packsim(*words, "cut")
        self.packsim(*words, "whole")
        self.assertEqual(self.results("cut"), self.results("whole"))

    def test_another_sweeps_journal_is_not_used(self):
        self.write("more.csv", "model,vendor,gpu_memory\nX1,acme,1Gi\n")
        words = (*SWEEP, "--cluster", "nodes.csv", "--catalogue", "more.csv")
        for change in (lambda: ["--warmup", "1h"],
                       lambda: self.write("s.yaml", SCENARIO.replace("9/h", "8/h")) and [],
                       lambda: self.write("more.csv", "model,vendor,gpu_memory\nX1,acme,2Gi\n") and [],
                       lambda: self.write("nodes.csv", "node,model,gpus\nn,A100-80GB,2\n") and []):
            self.interrupt(*words)
            self.assertNotIn("Resuming",
                             self.packsim("compare", *words, *change(), "--out", "cut").stderr)
            shutil.rmtree(self.folder / "cut")

    @unittest.skipUnless((BUILD / "packsim-mpi").exists() and shutil.which("mpirun"), "needs MPI")
    def test_mpi_ranks_do_not_show(self):
        # MPI libraries keep memory to the end, and there may be fewer than three cores.
        environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0",
                       "OMPI_MCA_rmaps_base_oversubscribe": "1"}

        def mpirun(*words):
            return subprocess.run(["mpirun", "-n", "3", BUILD / "packsim-mpi", "compare", *words],
                                  cwd=self.folder, capture_output=True, text=True, timeout=120,
                                  stdin=subprocess.DEVNULL, env=environment, check=False)

        alone = self.packsim("compare", *SWEEP, "--out", "whole")
        together = mpirun(*SWEEP, "--out", "ranks")
        self.assertEqual((together.returncode, together.stdout), (0, alone.stdout))
        self.assertEqual(self.results("ranks"), self.results("whole"))
        refused = mpirun(*SWEEP, "--sharing", "fractional,nonsense")
        self.assertEqual(refused.returncode, 2)
        self.assertEqual(sum("nonsense" in line for line in refused.stderr.splitlines()), 1)
