"""Recorded against simulated waits."""

from harness import ProgramTest

NODES = "node,model,gpus\nn,A100-80GB,4\n"
OFFERS = "node,model,gpus,cost_per_hour\nnew,A100-80GB,4,5\n"


def trace(*recorded, hours=1):
    """Three jobs arrive together and take turns, so they wait 0, 1 and 2 times their length."""
    rows = zip(("a,x,gpu,4", "b,x,gpu,4", "c,y,long,3"), recorded)
    return "job,account,partition,gpus,arrival,duration,recorded_wait\n" + "".join(
        f"{row},0,{hours}h,{wait}\n" for row, wait in rows)


def codes(result):
    return [notice["code"] for notice in result["notices"]]


class Backtest(ProgramTest):

    def given(self, jobs):
        return "--cluster", self.write("nodes.csv",
                                       NODES), "--workload", self.write("jobs.csv", jobs)

    def test_figures(self):
        found = self.json("run", *self.given(trace("0", "2h", "4h")))
        self.assertEqual(
            found["backtest"], {
                "jobs": 3,
                "recorded_mean_s": 7200,
                "simulated_mean_s": 3600,
                "mean_error": -0.5,
                "recorded_p95_s": 14400,
                "simulated_p95_s": 7200,
                "p95_error": -0.5,
                "not_started": 0
            })
        for group, expected in (("account", {
                "x": (2, 3600, 1800),
                "y": (1, 14400, 7200)
        }), ("partition", {
                "gpu": (2, 3600, 1800),
                "long": (1, 14400, 7200)
        }), ("size", {
                "3-4": (3, 7200, 3600)
        })):
            self.assertEqual(
                {
                    name: (row["jobs"], row["recorded_mean_s"], row["simulated_mean_s"])
                    for name, row in found["backtest_by_" + group].items()
                }, expected)

    def test_only_jobs_with_both_waits_count(self):
        given = self.given(trace("0", "", "2h") + "huge,y,gpu,64,0,1h,9d\n")
        found = self.json("run", *given)["backtest"]
        self.assertEqual((found["jobs"], found["mean_error"], found["not_started"]), (2, 0, 1))
        self.assertIn("leaving out 1 job that really ran",
                      " ".join(self.packsim("run", *given).stdout.split()))

    def test_the_verdict_needs_a_quarter_and_a_minute(self):
        for jobs, differs, words in [(trace("0", "1h", "3h"), False, "is close to"),
                                     (trace("0", "1h", "3.01h"), True, "does not reproduce"),
                                     (trace("0", "0", "0"), True, "does not reproduce"),
                                     (trace("0", "0", "0", hours=0.01), False, "within a minute")]:
            with self.subTest(jobs):
                self.assertEqual(
                    "RecordedWaitsDiffer" in codes(self.json("run", *self.given(jobs))), differs)
                self.assertIn(words,
                              " ".join(self.packsim("run", *self.given(jobs)).stdout.split()))

    def test_none_without_recorded_waits_or_at_another_pace(self):
        self.assertNotIn("backtest", self.json("run", *self.given(trace("", "", ""))))
        for options in (("--gap-scale", "2"), ("--mode", "fill")):
            self.assertNotIn("backtest",
                             self.json("run", *self.given(trace("0", "2h", "4h")), *options))

    def test_the_page(self):
        self.packsim("run", *self.given(trace("0", "2h", "4h").replace(",y,", ",<b>y,")), "--out",
                     "out")
        self.assertIn("recorded in the trace", self.read("out/backtest.svg"))
        for text in ("Simulated p95", "&lt;b&gt;y", "-50%"):
            self.assertIn(text, self.read("out/report.html"))

    def plan(self, jobs, *options):
        return self.json("plan", *self.given(jobs), "--add", self.write("offers.csv", OFFERS),
                         "--target", "wait_s.max<=1m", *options)

    def test_a_plan_says_first_that_it_cannot_reproduce_today(self):
        found = self.plan(trace("0", "2h", "4h"))
        self.assertTrue(found["answer"].startswith("This plan does not reproduce today"),
                        found["answer"])
        self.assertIn("RecordedWaitsDiffer", codes(found))

    def test_a_plan_is_tested_on_todays_cluster_and_jobs(self):
        found = self.plan(trace("0", "1h", "2h"), "--growth", "2")
        self.assertEqual((found["add"], found["backtest"]["mean_error"]), ([{
            "node": "new",
            "count": 5
        }], 0))
        self.assertNotIn("RecordedWaitsDiffer", codes(found))
        self.assertNotIn("backtest", found["summary"])

    def test_a_comparison_judges_only_its_first_variant(self):
        given = self.given(trace("0", "1h", "2h"))
        self.write("more.csv", NODES + "m,A100-80GB,8\n")
        self.assertNotIn("RecordedWaitsDiffer",
                         codes(self.json("compare", *given, "--cluster", "more.csv")))
        self.assertIn("RecordedWaitsDiffer",
                      codes(self.json("compare", "--cluster", "more.csv", *given)))

    def test_backfill_is_another_name_for_easy(self):
        given = self.given(trace("0", "1h", "2h"))
        self.assertEqual(self.json("run", *given, "--queue", "backfill"),
                         self.json("run", *given, "--queue", "easy"))
        self.assertIn("backfill",
                      self.packsim("compare", *given, "--queue", "fifo,backfill").stdout)
