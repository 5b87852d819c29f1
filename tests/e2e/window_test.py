"""--from and --to."""

import random

from reading import ReadingTest

NODES = "node,model,gpus\nn,A100-80GB,4\n"
# At 100 s `done` has ended, `long` has run for 90 s, and `early` and `late` wait.
JOBS = ("job,arrival,recorded_wait,duration,time_limit,gpus\n"
        "done,0,0,10,,4\nlong,5,5,140,200,4\nlate,60,100,10,,4\nearly,30,120,10,,4\n"
        "inside,120,50,100,,4\nafter,200,70,10,,4\n")
DATED = "job,arrival,duration,gpus\n" + "".join(f"d{day},2025-03-0{day}T12:00:00,1h,1\n"
                                                for day in range(1, 6))


class Window(ReadingTest):

    def run_jobs(self, jobs, *options):
        self.found = self.json("run", "--cluster", self.write("nodes.csv", NODES), "--workload",
                               self.write("jobs.csv", jobs), "--queue", "fifo", "--no-plots",
                               "--out", "run", *options)
        return {row["job"]: float(row["start_s"]) for row in self.rows("run/jobs.csv")}

    def test_jobs_that_cross_the_start(self):
        self.assert_cells(self.jobs(JOBS, "--from", "100", "--to", "200"), {
            "job": "long",
            "in_place": "yes",
            "duration": "50",
            "time_limit": "110"
        }, {
            "job": "early",
            "arrival": "100",
            "recorded_wait": "50",
            "eligible": "30"
        }, {
            "job": "late",
            "arrival": "100",
            "recorded_wait": "60",
            "eligible": "60"
        }, {
            "job": "inside",
            "arrival": "120",
            "duration": "100",
            "recorded_wait": "50"
        })
        self.assertEqual(self.found["workload"]["skipped"], {"outside_window": 2})
        self.assertRegex(self.notice("Window"),
                         "window: 1; running .*: 1; waiting .*: 2; left out: 2")
        self.assertIn("1 of the jobs outlast", self.notice("Window"))

    def test_what_inspect_writes_is_the_same_window(self):
        first = self.jobs(JOBS, "--from", "100")
        self.assertEqual(self.jobs(self.read("out/workload.csv")), first)

    def test_a_window_of_a_faithful_trace_is_faithful(self):
        """One node serves in order of arrival, so Lindley's recursion gives the true starts."""
        for seed in range(8):
            draw, rows, starts, arrival, free = random.Random(seed), [], {}, 0, 0
            for job in range(40):
                arrival += draw.randint(1, 30)
                start, length = max(arrival, free), draw.randint(1, 28)
                starts[f"j{job}"], free = start, start + length
                rows.append(f"j{job},{arrival},{start - arrival},{length},4\n")
            draw.shuffle(rows)
            begin = draw.randint(50, 300)
            with self.subTest(seed):
                found = self.run_jobs("job,arrival,recorded_wait,duration,gpus\n" + "".join(rows),
                                      "--from", begin, "--to", begin + 150)
                later = {
                    job: start
                    for job, start in found.items() if starts[job] >= min(found.values())
                }
                self.assertEqual(later, {job: starts[job] for job in later})
                self.assertEqual(self.found["backtest"]["jobs"], len(later))
                self.assertEqual(self.found["backtest"]["mean_error"], 0)

    def test_without_recorded_waits_jobs_began_on_arrival(self):
        self.assertEqual(
            self.run_jobs("job,arrival,duration,gpus\na,0,10h,4\nb,6h,1h,4\n", "--from", "5h")["b"],
            36000)
        self.assertIn("taken to have started on arrival", self.notice("Window"))

    def test_a_job_that_was_still_pending_waits(self):
        text = ("JobID|Submit|Start|ElapsedRaw|TimelimitRaw|State|ReqTRES\n"
                "1|2025-03-01T00:00:00|Unknown|0|60|PENDING|gres/gpu=1\n")
        self.assert_cells(self.jobs(text, "--from", "2025-03-09"), {
            "arrival": "2025-03-09T00:00:00Z",
            "eligible": "2025-03-01T00:00:00Z",
            "in_place": None
        })

    def test_a_job_in_the_snapshot_is_not_in_place_twice(self):
        self.write("now.csv", "job,node,gpus,duration\nlong,n,4,20\n")
        self.assertEqual(self.run_jobs(JOBS, "--from", "100", "--running", "now.csv")["early"], 120)
        self.assertEqual(self.found["jobs"]["in_place"], 1)

    def test_ways_to_give_the_times(self):
        for window in (("2025-03-02", "2025-03-04"), ("12h", "3d"), ("1740873600",
                                                                     "2025-03-04T13:00+01:00")):
            with self.subTest(window):
                rows = self.jobs(DATED, "--from", window[0], "--to", window[1])
                self.assertEqual([row["job"] for row in rows], ["d2", "d3"])

    def test_in_a_scenario(self):
        self.write("nodes.csv", NODES)
        self.write("jobs.csv", DATED)
        self.write("s.yaml",
                   "cluster: nodes.csv\nworkload: jobs.csv\nfrom: 2025-03-02\nto: 2025-03-05\n")
        found = self.json("run", "s.yaml")
        self.assertEqual((found["jobs"]["total"], found["inputs"]["other"]["from"]),
                         (3, "2025-03-02"))

    def test_refusals(self):
        for jobs, options, message in [
            (DATED, ("--from", "2026-01-01"),
             "arrivals run from 2025-03-01T12:00:00 to 2025-03-05T12:00:00"),
            (DATED, ("--from", "2025-03-03", "--to", "2025-03-02"), "is not after"),
            (DATED, ("--from", "20250303"), "not a date or a time"),
            (DATED, ("--to", "soon"), "not a date"),
            (JOBS, ("--from", "2025-03-01"), "the workload's times are not"),
            ("gpus\n1\n", ("--to", "1h"), "no arrivals")
        ]:
            self.assert_refusals("workload", [(jobs, message)], *options)
