"""check --seeds: intervals from stored figures, worked by hand, and the gate on real runs."""

import json
import random
import xml.etree.ElementTree as xml

from harness import ProgramTest

# Student's t from tables: 95% with 4 and with 8 degrees of freedom, and 97.5% with 4.
T_4, T_8, T_4_OF_TWO = 2.776, 2.306, 3.495
BEFORE = [100, 120, 80, 140, 60]


def words(done):
    return " ".join(done.stdout.split())


class StoredFigures(ProgramTest):
    def store(self, name, means, first=1, p95=None):
        runs = [{"jobs": {"total": 9}, "wait_s": {"mean": mean, "p95": (p95 or means)[i]}}
                for i, mean in enumerate(means)]
        seeds = [{"seed": first + i, "figures": run} for i, run in enumerate(runs)]
        self.write(name, json.dumps({"schema": 1, **runs[0], "settings": {"seed": first},
                                     **({"seeds": seeds} if len(runs) > 1 else {})}))

    def judge(self, before, after, *limits, status=0, first=1):
        self.store("old.json", before)
        self.store("new.json", after, first)
        self.command = ["check", "old.json", "new.json"]
        for limit in limits:
            self.command += ["--limit", limit]
        self.text = words(self.packsim(*self.command, status=status))
        return self.json(*self.command, status=status)["limits"][0]

    def test_a_limit_fails_only_if_the_paired_interval_is_past_it(self):
        # The differences are 20, 30, 40, 30 and 30: a mean of 30 with a standard error of sqrt(10).
        after, margin = [120, 150, 120, 170, 90], T_4 * 10 ** 0.5
        limit = self.judge(BEFORE, after, "wait_s.mean<=+21", status=1)
        self.assertEqual((limit["before"], limit["after"], limit["bound"]), (100, 130, 121))
        self.assertAlmostEqual(limit["low"], 130 - margin, places=2)
        self.assertAlmostEqual(limit["high"], 130 + margin, places=2)
        limit = self.judge(BEFORE, after, "wait_s.mean<=+22")
        self.assertEqual((limit["verdict"], limit["within_noise"]), ("met", True))
        self.assertIn("Passed, but noise is too wide to show that 1 of 1 limit holds", self.text)
        self.assertFalse(self.judge(BEFORE, after, "wait_s.mean<=+39")["within_noise"])
        self.assertIn("Passed: 1 of 1 limit met", self.text)
        for test, status in ((">=+38", 0), (">=+39", 1), ("==+25", 0), ("==+20", 1), ("==+40", 1)):
            self.judge(BEFORE, after, "wait_s.mean" + test, status=status)

    def test_a_percentage_is_of_each_seeds_own_figure(self):
        limit = self.judge(BEFORE, [1.06 * each for each in BEFORE], "wait_s.mean<=+5%", status=1)
        self.assertAlmostEqual(limit["high"] - limit["after"], 0.01 * T_4 * 200 ** 0.5, places=3)

    def test_an_absolute_limit_has_the_interval_of_the_run_alone(self):
        limit = self.judge(BEFORE, BEFORE, "wait_s.mean<=61")
        self.assertAlmostEqual(limit["low"], 100 - T_4 * 200 ** 0.5, places=1)
        self.judge(BEFORE, BEFORE, "wait_s.mean<=60", status=1)

    def test_several_limits_share_the_chance_of_a_false_alarm(self):
        limit = self.judge(BEFORE, [120, 150, 120, 170, 90], "wait_s.mean<=+21", "wait_s.p95<=+21",
                           "jobs.total<=+0")
        self.assertAlmostEqual(limit["low"], 130 - T_4_OF_TWO * 10 ** 0.5, places=2)
        self.assertIn("97.5% interval (95% over all limits)", self.text)

    def test_it_says_how_many_seeds_would_see_the_limit_in_every_form(self):
        # The differences deviate by 10. t(17) x 10 / sqrt(18) is 4.97, and 17 seeds give 5.14.
        limit = self.judge(BEFORE, [110, 110, 90, 130, 60], "wait_s.mean<=+5")
        self.assertEqual(limit["seeds_needed"], 18)
        self.packsim(*self.command, "--junit", "out.xml", "--markdown", "out.md")
        case = xml.fromstring(self.read("out.xml")).find(".//testcase")
        self.assertIsNone(case.find("failure"))
        for text in (self.text, self.read("out.md"), case.findtext("system-out")):
            self.assertIn("The noise is too wide to see a change of the size", text)
            self.assertIn("about 18 seeds", text)
        self.judge(BEFORE, [110, 110, 90, 130, 60], "wait_s.mean<=+1ms")
        self.assertIn("Not even a million seeds", self.text)

    def test_a_zero_baseline_allows_only_noise(self):
        self.judge([0] * 5, [0] * 5, "wait_s.mean<=+5%")
        self.assertTrue(self.judge([0] * 5, [0, 0, 9, 0, 0], "wait_s.mean<=+5%")["within_noise"])
        self.judge([0] * 5, [8, 9, 9, 7, 9], "wait_s.mean<=+5%", status=1)
        self.assertIn("beyond the noise of 5 seeds", self.text)
        self.assertIn("Any percentage of a zero baseline is zero", self.text)

    def test_a_figure_may_be_missing_only_where_the_baseline_lacks_it(self):
        limit = self.judge([None, 10, 20, None], [None, 10, 20, 900], "wait_s.mean<=+0")
        self.assertEqual((limit["seeds"], limit["after"]), (2, 15))
        self.assertIn("no figure in 2 of the seeds", self.text)
        limit = self.judge([5, 10, 20], [None, 10, 20], "wait_s.mean<=+0", status=1)
        self.assertEqual(limit["verdict"], "null")
        self.assertIn("null in 1 of the seeds", self.text)
        for test in ("<=+0", "==+0"):
            limit = self.judge([None, None], [1, 3], "wait_s.mean" + test, status=1)
            self.assertEqual((limit["verdict"], limit["after"]), ("null_baseline", 2))
            self.assertNotIn("one seed", self.text)

    def test_other_seeds_are_two_samples_and_shared_ones_pairs(self):
        limit = self.judge(BEFORE, [each + 40 for each in BEFORE], "wait_s.mean<=+0", first=11)
        self.assertAlmostEqual(limit["high"], 140 + T_8 * 400 ** 0.5, places=1)
        self.assertIn("has other seeds", self.text)
        limit = self.judge(BEFORE, [81, 141, 61, 0, 0], "wait_s.mean<=+0", first=3, status=1)
        self.assertEqual(limit["seeds"], 3)
        self.assertIn("only 3 of these 5 seeds", self.text)

    def test_a_baseline_of_one_run_is_one_draw_with_the_runs_noise(self):
        limit = self.judge([50], BEFORE, "wait_s.mean<=+0")
        self.assertAlmostEqual(limit["high"], 100 + T_4 * 1200 ** 0.5, places=1)
        self.assertIn("only one run", self.text)
        self.judge(BEFORE, [121], "wait_s.mean<=+0", first=2, status=1)
        self.assertIn("one seed gives no interval", self.text)

    def test_damaged_seeds_are_refused(self):
        self.store("old.json", BEFORE)
        for good, bad in (('"seed": 2', '"seed": 1'), ('"seed": 2', '"seed": "x"'),
                          ('"figures"', '"other"')):
            self.write("new.json", self.read("old.json").replace(good, bad))
            self.assertIn("new.json:1: seeds:", self.refused("check", "old.json", "new.json"))
        for seeds in (3, [], [{"seed": 1, "figures": {}}]):
            damaged = {**json.loads(self.read("old.json")), "seeds": seeds}
            self.write("new.json", json.dumps(damaged))
            self.assertIn("new.json:1: seeds:", self.refused("check", "old.json", "new.json"))

    def test_a_merge_conflict_is_kept_and_the_way_out_is_given(self):
        conflict = '{\n<<<<<<< HEAD\n"schema": 1\n'
        self.write("old.json", conflict)
        self.assertRegex(self.refused("check", "demo", "--baseline", "old.json", "--update"),
                         "old.json:2: .* remove it first")
        self.assertEqual(self.read("old.json"), conflict)

    def test_slips_on_the_command_line_are_named(self):
        self.judge(BEFORE, BEFORE, "wait_s.mean<=+5%")
        self.assertIn("--policy changes nothing",
                      self.packsim(*self.command, "--policy", "fgd").stderr)
        self.assertIn("'<=+5%'", self.refused(*self.command, "--limit", "wait_s.mean<=5%"))

    def test_the_noise_of_a_percentage_is_in_points(self):
        # The differences are 1 point and -1, so the margin is t(1) = 12.7 points.
        for name, shares in (("old.json", (0.5, 0.5)), ("new.json", (0.51, 0.49))):
            self.write(name, json.dumps({"schema": 1, "jobs": {"total": 9}, "seeds": [
                {"seed": seed, "figures": {"utilization": {"allocated": share}}}
                for seed, share in enumerate(shares)]}))
        done = self.packsim("check", "old.json", "new.json", "--limit",
                            "utilization.allocated>=-0.01")
        self.assertIn("\u00b112.7 pt", done.stdout)


class Gate(ProgramTest):
    SEEDED = ("--seeds", "1..8", "--vary", "ties,arrivals")
    ROWS = [f"n{i},{(4, 8)[i % 2]},{(24, 48, 64)[i % 3]}" for i in range(20)]

    def setUp(self):
        super().setUp()
        rng = random.Random(2)
        self.write("jobs.csv", "arrival,duration,gpus,cpu\n" + "".join(
            f"{rng.uniform(0, 30000):.3f},{rng.randint(60, 3000)},{rng.choice([1, 1, 2, 4])},"
            f"{rng.choice([4, 8, 16])}\n" for _ in range(1000)))

    def check(self, rows, *options, status=0, baseline="base.json"):
        self.write("nodes.csv", "\n".join(["node,gpus,cpu", *rows]) + "\n")
        return self.packsim("check", "--cluster", "nodes.csv", "--workload", "jobs.csv",
                            "--baseline", baseline, "--limit", "wait_s.mean<=+5%", *options,
                            status=status)

    def test_it_passes_reordered_rows_and_catches_lost_nodes(self):
        for vary in ("ties,arrivals", "arrivals"):
            options = ("--vary", vary, "--load", "0.85")
            made = self.check(self.ROWS, *options, "--seeds", "1..8", "--update")
            self.assertIn("The noise may be too wide", words(made))
            for order in range(4):
                self.check(random.Random(order).sample(self.ROWS, 20), *options)
            lost = words(self.check(self.ROWS[2:], *options, status=1))
            self.assertIn("over 8 seeds", lost)
            self.assertIn("where --load 0.85 was of 120 GPUs; there are now 108", lost)

    def test_each_stored_seed_is_what_run_gives_on_any_number_of_threads(self):
        options = ("--steady", "5h", "--load", "0.85", "--vary", "ties", "--limit",
                   "work.node_checks<=+0", "--limit", "fragmentation.mean==+0")
        self.check(self.ROWS, *options, "--seeds", "4..6", "--update", "--threads", "1")
        self.check(self.ROWS, *options, "--seeds", "4..6", "--update", "--threads", "3",
                   baseline="again.json")
        self.assertEqual(self.read("base.json"), self.read("again.json"))
        for stored in json.loads(self.read("base.json"))["seeds"]:
            run = self.json("run", "--cluster", "nodes.csv", "--workload", "jobs.csv", *options[:6],
                            "--seed", stored["seed"])
            self.assertEqual(stored["figures"]["wait_s"], run["wait_s"])
        for seeds in (("--seeds", "6,5"), ("--seed", "5"), ()):
            result = json.loads(self.check(self.ROWS, *options[:8], *seeds, "--json").stdout)
            self.assertTrue(result["paired"])
            self.assertEqual([limit["after"] for limit in result["limits"]],
                             [limit["before"] for limit in result["limits"]])

    def test_a_steady_load_keeps_the_baselines_jobs(self):
        options = ("--steady", "8h", "--load", "0.85", "--limit", "jobs.total==+0", "--json")
        self.check(self.ROWS, *options, "--seeds", "1..8", "--update")
        result = json.loads(self.check(self.ROWS[2:], *options, status=1).stdout)
        self.assertEqual([limit["verdict"] for limit in result["limits"]], ["missed", "met"])
        self.assertIn("--steady-jobs", words(self.check(self.ROWS[2:], *options[:4], "--update")))

    def test_one_plain_run_rescales_as_released_and_says_so(self):
        self.assertIn("--seeds", self.check(self.ROWS, "--load", "0.2", "--update").stdout)
        gaps = json.loads(self.read("base.json"))["settings"]["gap_scale"]
        text = words(self.check(self.ROWS[2:], "--load", "0.2"))
        self.assertIn("--load hides the change of capacity", text)
        self.assertIn(f"give --gap-scale {gaps} in place", text)
        self.assertNotIn("--load", self.check(self.ROWS, "--load", "0.2").stdout)

    def test_seeds_alone_vary_a_trace_and_a_check_varies_what_its_baseline_did(self):
        self.check(self.ROWS, *self.SEEDED, "--update", baseline="spelt.json")
        self.check(self.ROWS, "--seeds", "1..8", "--update")
        self.assertEqual(self.read("base.json"), self.read("spelt.json"))
        renamed = [f"x{i},{row.split(',', 1)[1]}" for i, row in enumerate(reversed(self.ROWS))]
        for vary in ("ties", "ties,arrivals"):
            self.check(self.ROWS, "--vary", vary, "--update")
            self.check(self.ROWS, "--update")
            for seeds in ((), ("--seed", "3")):
                result = json.loads(self.check(renamed, *seeds, "--limit", "wait_s.mean==+0",
                                               "--json", "--out", "new", "--no-plots").stdout)
                self.assertNotIn("inputs.other.vary", [each["name"] for each in result["changed"]])
                self.assertTrue(self.json("rerun", "new")["equal"])

    def test_seeds_vary_nothing_more_where_they_draw_the_jobs_or_ties_are_chosen(self):
        self.check(self.ROWS, "--update")
        for options, varied in ((("--steady", "2h", "--load", "0.5"), None),
                                (("--mode", "fill", "--load", "1.3"), None),
                                (("--mode", "fill"), "ties"), (("--ties", "name"), "arrivals")):
            self.write("new.json", "")
            self.check(self.ROWS, *options, "--seeds", "1..2", "--update", baseline="new.json")
            other = json.loads(self.read("new.json"))["inputs"].get("other") or {}
            self.assertEqual(other.get("vary"), varied)

    def test_a_comment_in_the_trace_does_not_let_a_load_hide_lost_nodes(self):
        self.check(self.ROWS, "--load", "0.85", *self.SEEDED, "--update")
        jobs = self.read("jobs.csv")
        self.write("jobs.csv", "# March\n" + jobs)
        self.assertIn("arrive as in the baseline",
                      words(self.check(self.ROWS[2:], "--load", "0.85", status=1)))
        self.write("jobs.csv", jobs.replace(",4,", ",1,"))
        self.assertIn("--load hides", words(self.check(self.ROWS[2:], "--load", "0.85")))

    def test_seeds_that_change_nothing_are_pointed_out(self):
        self.assertIn("write --seeds 1..10",
                      words(self.check(self.ROWS, "--seeds", "10", "--update")))
        self.assertIn("add --vary", words(self.check(self.ROWS, "--seeds", "1..3", "--vary", "none",
                                                     "--update")))
        self.assertIn("add --vary", words(self.check(self.ROWS)))
        self.assertIn("the baseline has --vary none",
                      words(self.check(self.ROWS + ["more,80,640"], "--vary", "ties")))
        self.assertIn("at most 1000 seeds",
                      self.check(self.ROWS, "--seeds", "1..1001", status=2).stderr)

    def test_a_counter_that_the_run_does_not_use_is_pointed_out(self):
        for engine, unused in (("scan", True), ("fast", False)):
            text = words(self.check(self.ROWS, "--engine", engine, "--update", "--limit",
                                    "work.index_steps<=+5%"))
            self.assertEqual("work.index_steps is 0" in text, unused)

    def test_a_folder_keeps_its_seeds_until_a_run_replaces_it(self):
        self.check(self.ROWS, *self.SEEDED, "--update", "--no-plots", baseline="old/")
        self.check(self.ROWS[2:], *self.SEEDED, "--out", "new", "--no-plots", baseline="old",
                   status=1)
        result = self.json("check", "old", "new", "--limit", "wait_s.mean<=+5%", status=1)
        self.assertEqual((result["seeds"], result["paired"]), (list(range(1, 9)), True))
        self.packsim("run", "demo", "--out", "old", "--no-plots")
        self.assertFalse((self.folder / "old/seeds.json").exists())

    def test_rerun_repeats_the_seeds_with_the_arrivals_that_they_had(self):
        for options in (("--load", "0.85", "--vary", "ties"), ("--load", "0.85", "--steady", "8h")):
            self.check(self.ROWS, *options, "--seeds", "4..9", "--update")
            self.check(self.ROWS[4:], *options, "--out", "new", "--no-plots", status=1)
            self.assertTrue(self.json("rerun", "new")["equal"])

    def test_seeds_at_a_scenarios_top_are_not_checks_unless_it_varies(self):
        self.check(self.ROWS, "--update")
        top = "cluster: nodes.csv\nworkload: jobs.csv\n"
        for more, seeded in (("seeds: 1..3\n", False), ("seeds: 1..3\nvary: [ties]\n", True),
                             ("check: {seeds: 1..3}\n", True)):
            self.write("s.yaml", top + more)
            result = self.json("check", "s.yaml", "--baseline", "base.json", "--limit",
                               "jobs.total==+0")
            self.assertEqual("seeds" in result, seeded)
