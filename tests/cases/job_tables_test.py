"""Lists of jobs as people keep them are read right, or a notice names the cell."""

from reading import ReadingTest

HEADER = "job,arrival,duration,gpus\n"


class JobTableTest(ReadingTest):
    def case(self, name):
        self.use_case(f"reading/{name}")
        return self.jobs(self.read("jobs.csv"))

    def assert_notices(self, code, cases):
        for content, words in cases:
            with self.subTest(content):
                self.jobs(content)
                self.assertIn(words, self.notice(code))

    def assert_quiet(self, *contents):
        for content in contents:
            with self.subTest(content):
                self.jobs(content)
                self.assertEqual(self.found["notices"], [])


class Rows(JobTableTest):
    def test_a_row_of_averages_is_named(self):
        self.assert_notices("AmbiguousCell", [("job,gpus\na,1\nb,3\nAverage,2\n", '"Average"')])

    def test_a_first_row_of_a_tenth_is_no_row_of_units(self):
        for units in ["", ",0-1\n"]:
            self.assert_cells(self.jobs(f"job,gpu_fraction\n{units}a,0.1\nb,0.100\n"),
                              {"job": "a"}, {"job": "b"})

    def test_a_row_of_totals_is_no_job(self):
        self.assert_cells(self.case("totals-row"), {"job": "a"}, {"job": "b"})
        self.assertIn("as a total, the first on line 4", self.notice("RowsLeftOut"))
        for content, jobs in [(HEADER + "a,0,1h,1\nb,5,2h,2\n,,,3\n", 2),
                              (HEADER + "a,10,60,1\nb,20,60,2\n,30,120,3\n", 2),
                              (HEADER + "a,0,1,1\nb,0,2,2\n,,3,3\nc,0,4,1\nd,0,4,1\n"
                               ",,8,2\n,,11,5\n", 4),
                              ("Submitted,Runtime (h),GPUs\n2024-03-01,0.33,1\n"
                               "2024-03-02,0.333,2\n,0.66,3\n", 2)]:
            with self.subTest(content):
                self.assertEqual(len(self.jobs(content)), jobs)

    def test_a_total_under_another_label_is_named(self):
        self.assert_notices("AmbiguousCell", [
            ("job,gpus\na,1\nb,2\nAll jobs,3\n", 'line 4: job: "All jobs"'),
            ("job,gpus\na,1\nb,2\n\u5408\u8a08,3\n", "\u5408\u8a08"),
            (HEADER + "a,0,1h,1\nb,0,2h,2\nQ1,,3h,3\n", '"Q1"')])
        self.assert_notices("BlankCells",
                            [(HEADER + "a,0,1h,1\nb,0,3h,1\nAverage,,2h,1\n", "line 4: arrival")])
        self.assert_quiet(HEADER + "a,0,1h,1\nb,0,1h,1\nc,0,2h,2\n", "gpus\n1\n1\n2\n4\n")

    def test_a_row_pasted_twice(self):
        self.assert_notices("RepeatedRow",
                            [(HEADER + "a,0,1h,1\nb,5,1h,1\na,0,1h,1\n", '"a" repeats line 2')])
        self.assert_quiet(HEADER + "a,0,1h,1\na,5,1h,1\n", "arrival,gpus\n0,1\n0,1\n")


class Profiles(JobTableTest):
    def test_a_media_instance_is_asked_for_where_the_cluster_has_them(self):
        self.write("jobs.csv", "job,profile\na,1g.10gb+me\nb,1g.10gb.me\n")
        for sharing, started in [("mig:1g.10gb+me+6x1g.10gb", 1), ("mig", 1), ("mig:7x1g.10gb", 2)]:
            self.write("nodes.csv", f"node,model,gpus,sharing\nn,A100-80GB,1,{sharing}\n")
            self.found = self.json("run", "--cluster", "nodes.csv", "--workload", "jobs.csv")
            self.assertEqual(self.found["jobs"]["started"], started, sharing)
            self.assertEqual("media engines" in self.notice("Assumption"), started == 2)


class Times(JobTableTest):
    def test_durations_that_a_spreadsheet_saved_as_days(self):
        self.assert_notices("SerialDates",
                            [(HEADER + "a,0,0.041666667,1\nb,0,2.5,1\n", "duration_days")])
        self.assert_quiet(HEADER + "a,0,0.041666667,1\nb,0,90,1\n", HEADER + "a,0,1.5,1\n",
                          "job,duration_s,gpus\na,0.041666667,1\n")

    def test_days_before_a_point(self):
        self.assert_cells(self.case("days-dot-hours"), {"duration": str(26 * 3600)})
        self.assert_cells(self.jobs("arrival;duration;cpu\n2.00:00:00;10.00:00:01.5000000;0,5\n"),
                          {"arrival": "172800", "duration": "864001.5", "cpu": "0.5"})
        self.assert_refusals("workload",
                             [(f"job,duration\na,{text}\n", f'"{text}" is not a duration')
                              for text in ("1.5:00:00", "1.24:00:00", "1:02.5:00", "1:02:00:00")])

    def test_a_duration_with_two_meanings(self):
        self.case("minutes-or-months")
        self.assertIn('line 2: duration: "3M" was read as minutes', self.notice("AmbiguousCell"))
        self.assert_notices("AmbiguousCell",
                            [(f"job,gpus,{column}\na,1,{text}\n", f'{column}: "{text}"')
                             for column in ("arrival", "duration", "time_limit")
                             for text in ("6 M", "1.5M", "1y 6m", "2-4", "2024-03")])
        self.assert_quiet(*(f"job,gpus,duration\na,1,{text}\n"
                            for text in ("3m", "3 MIN", "1H30M", "PT3M", "1-04:00:00", "5e-1",
                                         "500MS")))

    def test_dates_with_no_separators(self):
        self.case("compact-dates")
        self.assertIn('line 2: arrival: "20240301"', self.notice("CompactDates"))
        self.assert_notices("CompactDates", [(f"{HEADER}a,{text},1h,1\n", f'"{text}"') for text in
                                             ("2024030109", "202403", "240301", "01032024",
                                              "20240301.0", "2026")])
        self.assert_refusals("workload",
                             [(f"{HEADER}a,{text},1h,1\n", f'"{text}" is more than 1,000 years of '
                               "seconds; if it is a date")
                              for text in ("202403010930", "20240301093000")])
        self.assert_quiet(HEADER + "a,20240301,1h,1\nb,20240377,1h,1\n",
                          HEADER + "a,1709283600,1h,1\n",
                          "job,arrival_s,gpus\na,20240301,1\n", HEADER + "a,0,1h,1\nb,2024,1h,1\n")

    def test_units_that_do_not_agree(self):
        self.case("limit-in-minutes")
        self.assertRegex(self.notice("UnitInDoubt"),
                         r'time_limit: "180" .* 3 min.* 2 h.*time_limit_min')
        self.assert_notices("UnitInDoubt", [
            ("job,gpus,duration,time_limit\na,1,10,24\nb,1,20,24\nc,1,5h,24\n",
             'line 4: time_limit: "24"'),
            ("job,gpus,start,end,time_limit\na,1,2024-03-01 09:00,2024-03-01 11:00,240\n",
             'time_limit: "240"'),
            ("job,gpus,duration,time_limit\na,1,2h,00:04:00\n", 'time_limit: "00:04:00"'),
            ("job,gpus,duration,time_limit\na,1,90,04:00:00\nb,1,200,04:00:00\n", 'duration: "90"'),
            ("job,gpus,start,end,Elapsed\na,1,2024-03-01 09:00,2024-03-01 11:00,120\n",
             'Elapsed: "120"')])
        self.assert_quiet("job,gpus,duration,time_limit\na,1,3630,3600\n",
                          "job,gpus,duration,time_limit\na,1,3h,1h\n",
                          "job,gpus,duration,time_limit_min\na,1,7200,180\nb,1,5,180\n")


class Blanks(JobTableTest):
    def test_a_blank_arrival_among_dates(self):
        self.use_case("reading/blank-arrival")
        self.found = self.json("run", "--cluster", "nodes.csv", "--workload", "jobs.csv")
        self.assertIn('line 3: arrival: the cell is blank among dates, so "b"',
                      self.notice("BlankCells"))
        self.assertEqual(self.found["gpu_hours"]["capacity"], 8 * (8 + 1 + 8))

    def test_a_blank_start_is_the_first_date(self):
        rows = self.jobs("job,gpus,start,end\na,1,1709283600,1709287200\nb,1,-,1709290800\n")
        self.assert_cells(rows, {"duration": "3600"}, {"arrival": "1709283600", "duration": "7200"})
        self.assertIn("line 3: start:", self.notice("BlankCells"))

    def test_other_blanks_that_change_the_demand(self):
        self.assert_notices("BlankCells", [
            (HEADER + "a,500,1h,1\nb,,1h,1\n", "line 3: arrival:"),
            (HEADER + "a,2024-03-01,1h,1\nb,2024-03-02,,1\n",
             "line 3: duration: the cell is blank, so the job never"),
            ("job,gpus,Runtime\na,1,\nb,1,1h\n", "line 2: Runtime:"),
            ("job,gpus,start,end\na,1,0,5\nb,1,0,\n", "line 3: end:"),
            ("job,gpus,models\na,,L4\n", "line 2: gpus:"),
            ("job,GPU count,Cores\na,1,n/a\nb,1,2\n", "line 2: Cores:"),
            ("job_id,submission_time,duration,num_gpu\na,0,5,\nb,0,5,1\n", "line 2: num_gpu:")])

    def test_blanks_as_the_manual_uses_them_get_no_notice(self):
        self.assert_quiet("job,arrival,duration,gpus,cpu\na,0,1h,1,\nchat,5,,1,2\nprep,9,1h,,2\n",
                          "job,arrival,gpus,in_place\na,,1,yes\nb,2024-03-01,1,\n",
                          HEADER + "a,,,1\n")


class TimesOfDay(JobTableTest):
    def test_passing_midnight(self):
        self.assert_notices("AmbiguousCell",
                            [(HEADER + "a,23:50:00,1h,1\nb,00:10:00,1h,1\n", "pass midnight")])
        self.assert_quiet(HEADER + "a,00:10:00,1h,1\nb,23:50:00,1h,1\n",
                          HEADER + "a,23h,1h,1\nb,1h,1h,1\n")


class Width(JobTableTest):
    def test_too_many_columns(self):
        for heading, delimiter in [("x#", ","), ("x#", ";"), ("x#", "\t"),
                                   ("a_rather_long_heading_#", ",")]:
            with self.subTest(heading + delimiter):
                names = ["job", "gpus"] + [heading.replace("#", str(i)) for i in range(4095)]
                table = delimiter.join(names) + "\n" + delimiter.join("1" * len(names)) + "\n"
                self.assertIn("4096 columns",
                              self.refused("inspect", "--workload", self.write("w.csv", table)))

    def test_a_header_too_far_down(self):
        self.assert_refusals("workload", [("a title\n" * 41 + "job,gpus\na,1\n", "first 40 rows"),
                                          ("# a comment\n" * 6000 + "job,gpus\na,1\n", "64 KiB")])
