"""The figures and notices of `run`, on inputs where a plain reading would mislead."""

from harness import ProgramTest

FILES = ("--cluster", "nodes.csv", "--workload", "jobs.csv")


class JobsInPlace(ProgramTest):
    def setUp(self):
        super().setUp()
        self.use_case("answers/running-dilutes-waits")

    def test_they_change_no_figure_of_waits(self):
        for queue in ("greedy", "fifo", "easy", "fair"):
            with self.subTest(queue):
                alone = self.json("run", *FILES, "--queue", queue)
                beside = self.json("run", *FILES, "--queue", queue, "--running", "running.csv")
                # The twelfth job arrives at 11 s, and starts after eleven jobs of 10 h.
                self.assertEqual(beside["wait_s"]["p95"], 11 * 36000 - 11)
                self.assertEqual(beside["wait_s"], alone["wait_s"])
                self.assertEqual(beside["nofit"], alone["nofit"])
                for key in ("wait_mean_s", "wait_p50_s", "wait_p95_s"):
                    self.assertEqual(beside["by_queue"]["default"][key],
                                     alone["by_queue"]["default"][key])
                self.assertEqual(beside["by_size"]["cpu_only"]["wait_mean_s"], 0)
                self.assertEqual((beside["jobs"]["total"], beside["jobs"]["in_place"]), (312, 300))

    def test_nor_the_turnaround_or_the_slowdown(self):
        self.write("running.csv", "job,gpus,duration,node\n" + "".join(
            f"p{i},0,10m,a\n" for i in range(50)))
        self.write("jobs.csv", "job,arrival,duration,gpus\n" + "".join(
            f"j{i},0,1h,0.5\n" for i in range(16)))
        found = self.json("run", *FILES, "--running", "running.csv", "--slowdown")
        self.assertEqual((found["turnaround_s"]["mean"], found["slowdown"]["mean"]), (7200, 2))
        alone = self.json("run", *FILES[:2], "--running", "running.csv")
        self.assertEqual(alone["turnaround_s"]["mean"], 600)

    def test_one_that_is_evicted_is_in_the_turnaround(self):
        self.write("running.csv", "job,gpus,duration,node,priority\nlong,8,10h,a,10\n")
        self.write("jobs.csv", "job,arrival,duration,gpus,priority\n"
                               "first,0,1h,0,90\nurgent,9h,2h,8,90\n")
        found = self.json("run", *FILES, "--running", "running.csv", "--queue", "fair")
        self.assertEqual(found["turnaround_s"]["mean"], (1 + 2 + 21) * 3600 / 3)

    def test_one_that_is_slowed_is_in_the_slowdown(self):
        self.write("nodes.csv", "node,model,gpus\na,L4,1\n")
        self.write("running.csv", "job,gpus,duration,node\nr,0.5,2h,a\n")
        self.write("jobs.csv", "job,arrival,duration,gpus\nj,0,1h,0.5\n")
        found = self.json("run", *FILES, "--running", "running.csv", "--slowdown")
        self.assertEqual(found["slowdown"]["mean"], (1.5 + 2) / 2)

    def test_a_queue_with_no_other_jobs_meets_a_limit_on_its_waits(self):
        self.write("running.csv", "job,gpus,node,queue\nservice,0,a,serving\n")
        self.packsim("check", *FILES, "--running", "running.csv", "--baseline", "b.json",
                     "--update", "--limit", "by_queue.serving.wait_p95_s<=1h")

    def test_nor_the_rate_of_a_fill(self):
        found = self.json("run", *FILES, "--running", "running.csv", "--mode", "fill")
        self.assertEqual(found["nofit"]["rate"], 11 / 12)

    def test_nor_the_plot(self):
        self.packsim("run", *FILES, "--out", "alone")
        self.packsim("run", *FILES, "--running", "running.csv", "--out", "beside")
        plots = [path.name for path in self.folder.glob("alone/waits.*")]
        self.assertTrue(plots)
        for plot in plots:
            self.assertEqual(self.read(f"beside/{plot}"), self.read(f"alone/{plot}"))

    def test_nor_when_they_move_to_another_node_at_once(self):
        self.write("running.csv", self.read("running.csv").replace(",a\n", ",gone\n"))
        self.assertEqual(self.json("run", *FILES, "--running", "running.csv")["wait_s"],
                         self.json("run", *FILES)["wait_s"])

    def test_one_that_lost_its_place_and_waits_is_counted(self):
        self.write("running.csv", "job,gpus,duration,node\nfirst,8,100,a\nsecond,8,100,gone\n")
        self.write("jobs.csv", "job,arrival,duration,gpus\nj,0,10,0\n")
        found = self.json("run", *FILES, "--running", "running.csv")
        self.assertEqual((found["wait_s"]["mean"], found["nofit"]["rate"]), (50, 0.5))

    def test_one_that_is_evicted_and_finds_no_room_is_in_the_rate(self):
        self.write("running.csv", "job,gpus,duration,node\nr,8,100,a\n")
        self.write("jobs.csv", "job,arrival,duration,gpus\nj,0,1,0\n")
        self.write("events.csv", "time,node,event\n10,a,down\n20,a,up\n")
        found = self.json("run", *FILES, "--running", "running.csv", "--events", "events.csv")
        self.assertEqual(found["nofit"]["rate"], 0.5)


class Load(ProgramTest):
    def notice(self, *options, command="run"):
        notices = self.json(command, *FILES, *options)["notices"]
        return "".join(item["message"] for item in notices if item["code"] == "LoadNotReached")

    def even_jobs(self, duration):
        self.write("nodes.csv", "node,model,gpus\nn,L4,8\n")
        self.write("jobs.csv", "job,arrival,duration,gpus\n" + "".join(
            f"j{i},{i},{duration(i)},1\n" for i in range(400)))

    def test_one_long_job_holds_the_work(self):
        self.use_case("answers/load-not-reached")
        self.assertIn("only 0.017", self.notice("--load", "0.9"))
        self.assertTrue(self.notice("--load", "0.9", "--queue", "fifo,sjf", command="compare"))
        self.assertFalse(self.notice())
        text = self.packsim("run", *FILES, "--load", "0.9", "--out", "out").stdout
        self.assertIn("The load of 0.9 was not reached.", " ".join(text.split()))
        page = self.read("out/report.html")
        self.assertLess(page.index("LoadNotReached"), page.index("<figure"))

    def test_the_work_lies_in_the_warm_up(self):
        self.even_jobs(lambda i: 100 if i < 100 else 1)
        self.assertFalse(self.notice("--load", "0.5"))
        self.assertIn("warm-up", self.notice("--load", "0.5", "--warmup", "1000"))

    def test_a_load_that_is_offered_though_it_cannot_be_served(self):
        self.even_jobs(lambda i: 10)
        self.assertFalse(self.notice("--load", "3"))
        self.assertFalse(self.notice("--load", "0.9", "--warmup", "100"))

    def test_a_larger_second_cluster_is_meant_to_have_less(self):
        self.even_jobs(lambda i: 10)
        self.write("large.csv", "node,model,gpus\nn,L4,64\n")
        self.assertFalse(self.notice("--load", "0.9", "--cluster", "large.csv", command="compare"))

    def test_a_fill_whose_next_job_is_too_large(self):
        self.write("nodes.csv", "node,model,gpus\nn,L4,8\n")
        self.write("jobs.csv", "job,gpus\na,4\n")
        self.assertIn("only 0.5", self.notice("--load", "0.9"))
        self.assertFalse(self.notice("--load", "1.1"))


class Messages(ProgramTest):
    def test_the_option_that_spread_the_arrivals_is_named(self):
        self.use_case("reading/gap-scale-message")
        for command in (("run",), ("compare",), ("explain", "--job", "a")):
            self.assertRegex(self.refused(*command, *FILES, "--gap-scale", "1e9"),
                             r"--gap-scale: .*lower it")
        self.assertRegex(self.refused("run", *FILES, "--load", "1e-15"), r"--load: .*raise it")

    def test_the_option_that_squeezed_them_into_the_warm_up(self):
        self.use_case("reading/gap-scale-message")
        self.assertIn("under --gap-scale",
                      self.refused("run", *FILES, "--gap-scale", "0.001", "--warmup", "1h"))

    def test_a_fill_has_no_gaps(self):
        self.use_case("reading/gap-scale-message")
        self.assertIn("leaves out --gap-scale",
                      self.packsim("run", *FILES, "--gap-scale", "2", "--mode", "fill").stderr)

    def test_waits_include_the_warm_up(self):
        self.use_case("answers/warmup-help")
        self.assertEqual(self.json("run", *FILES, "--warmup", "500")["wait_s"]["mean"], 25)
        self.assertRegex(" ".join(self.packsim("run", "--help").stdout.split()),
                         r"--warmup TIME [^-]*waits are included")


class Assumptions(ProgramTest):
    def assert_stated(self, words, with_these, but_not_with):
        text = self.packsim("run", *FILES, *with_these, "--out", "out", "--no-plots").stdout
        page = self.read("out/report.html")
        self.assertIn(words, " ".join(text.split()))
        self.assertLess(page.index('class="tiles"'), page.index("<li>"))
        self.assertLess(page.index(words), page.index("<h2"))
        self.assertNotIn(words, " ".join(self.packsim("run", *FILES, *but_not_with).stdout.split()))

    def test_each_only_where_it_bears_on_the_figures(self):
        self.use_case("answers/evictions-hide-delay")
        fair = ("--queue", "fair")
        self.assert_stated("jobs took 11 h 30 min on average", fair, ())
        self.assert_stated("begins again", fair, (*fair, "--checkpoint", "1h"))
        self.assert_stated("knows true durations", ("--queue", "easy"), ("--queue", "fifo"))
        self.assert_stated("arrived in the warm-up", ("--warmup", "1h"), ())
        self.write("nodes.csv", "node,model,gpus\nn,L4,1\nm,T4,1\n")
        self.assert_stated("every GPU model", (), ("--mode", "fill"))
