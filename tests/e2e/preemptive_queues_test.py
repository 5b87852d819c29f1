"""las and srtf, and the price of a preemption, on examples worked by hand."""

import os

from mixed_loads import MixedLoadTest
from scheduling import codes, messages, table

ONE = "node,model,gpus\nn,A100,1"
TWO = "node,model,gpus\nn,A100,2"
FOUR = "node,model,gpus\nn,A100,4"
LONG_THEN_SHORT = "job,arrival,duration,gpus\na,0,400,2\nb,10,60,1"
THREE = "job,arrival,duration,gpus\na,0,100,1\nb,10,30,1\nc,20,25,1"
LAS = ("--queue", "las:100s:1000s")


def spans(run):
    """Each job's times on its devices."""
    return {job: sorted({(float(row["start_s"]), float(row["end_s"] or "inf")) for row in rows})
            for job, rows in run.placements.items()}


def ends(run):
    return {job: float(row["end_s"]) for job, row in run.jobs.items()}


class Las(MixedLoadTest):
    def test_a_job_is_demoted_by_its_gpu_time_and_resumes_with_its_work(self):
        run = self.simulate(TWO, LONG_THEN_SHORT, *LAS)
        self.assertEqual(spans(run), {"a": [(0, 50), (110, 460)], "b": [(50, 110)]})
        self.assertEqual(run.summary["evictions"], {"preemptions": 1, "moves": 0, "by_faults": 0,
                                                    "suspensions": 1, "mean_wait_s": 30})
        self.assertEqual(run.summary["gpu_hours"]["lost"], 0)
        self.assertLessEqual({"Suspended", "FreePreemptions"}, set(codes(run.summary)))
        self.assertNotIn("begins again", self.packsim(
            "run", *self.arguments(TWO, LONG_THEN_SHORT, LAS, {})).stdout)

    def test_the_default_thresholds_are_a_minute_and_each_fourfold(self):
        run = self.simulate(ONE, "job,arrival,duration,gpus\na,0,1000,1\nb,0,1000,1", "--queue",
                            "las")
        # A job that is demoted to the other's level runs on.
        self.assertEqual(spans(run), {"a": [(0, 60), (300, 1200), (1960, 2000)],
                                      "b": [(60, 300), (1200, 1960)]})

    def test_the_price_is_paid_on_resuming_and_is_in_the_ledger(self):
        run = self.simulate(TWO, LONG_THEN_SHORT, *LAS, "--preempt-cost", "20s")
        self.assertEqual(spans(run)["a"], [(0, 50), (110, 480)])
        hours = run.summary["gpu_hours"]
        self.assertAlmostEqual(hours["preemptions"] * 3600, 40, places=3)
        self.assertAlmostEqual(hours["allocated"] * 3600, 800 + 60 + 40, places=3)
        self.assertEqual(run.summary["settings"]["preempt_cost_s"], 20)
        self.assertNotIn("FreePreemptions", codes(run.summary))

    def test_a_minimum_runtime_puts_a_preemption_off(self):
        run = self.simulate(TWO, LONG_THEN_SHORT, *LAS, "--preempt-min-runtime", "80s")
        self.assertEqual(spans(run)["b"], [(80, 140)])

    def test_a_job_that_cannot_be_preempted_stays(self):
        jobs = "job,arrival,duration,gpus,preemptible\na,0,400,2,no\nb,10,60,1,no"
        run = self.simulate(TWO, jobs, *LAS)
        self.assertEqual(spans(run), {"a": [(0, 400)], "b": [(400, 460)]})

    def test_a_job_that_never_ends_gives_way_but_two_do_not_keep_the_run_going(self):
        run = self.simulate(ONE, "job,arrival,duration,gpus\na,0,,1\nb,10,5,1\nc,105,,1", *LAS)
        self.assertEqual(spans(run)["b"], [(100, 105)])
        self.assertAlmostEqual(run.summary["gpu_hours"]["capacity"] * 3600, 105, places=3)

    def test_a_queue_at_its_limit_preempts_its_own_jobs(self):
        run = self.simulate(FOUR, """job,arrival,duration,gpus,queue
                                     a,0,500,1,x
                                     other,0,500,2,y
                                     b,200,10,1,x""", *LAS,
                            "--queues", self.write("queues.csv", "queue,limit\nx,1\ny,4\n"))
        self.assertEqual(spans(run), {"a": [(0, 200), (210, 510)], "other": [(0, 500)],
                                      "b": [(200, 210)]})

    def test_a_gang_counts_all_its_rows_and_goes_and_pays_whole(self):
        run = self.simulate(FOUR, """job,arrival,duration,gpus,gang
                                     lead,0,300,1,g
                                     rest,0,200,3,g
                                     b,5,10,1,""", *LAS, "--preempt-cost", "7s")
        self.assertEqual(spans(run), {"lead": [(0, 25), (35, 317)], "rest": [(0, 25), (35, 217)],
                                      "b": [(25, 35)]})
        self.assertAlmostEqual(run.summary["gpu_hours"]["preemptions"] * 3600, 28, places=3)

    def test_an_elastic_job_shrinks_for_nothing(self):
        run = self.simulate(FOUR, """job,arrival,duration,gpus,replicas,min_replicas
                                     e,0,100,1,4,2
                                     b,30,20,2,1,""", *LAS, "--preempt-cost", "7s")
        self.assertEqual(ends(run), {"e": 110, "b": 50})
        self.assertEqual(run.summary["evictions"]["preemptions"], 0)

    def test_a_fault_loses_only_the_work_since_the_job_resumed(self):
        events = self.write("events.csv", "time,node,event\n150,n,down\n160,n,up\n")
        run = self.simulate(TWO, LONG_THEN_SHORT, *LAS, "--events", events)
        self.assertEqual(spans(run)["a"], [(0, 50), (110, 150), (160, 510)])

    def test_bad_thresholds_are_refused(self):
        for thresholds, words in (("1h:10m", "above 0 and the one before"), ("0", "above 0"),
                                  (":".join(f"{n}s" for n in range(1, 34)), "at most 32")):
            self.assertIn(words, self.error(ONE, THREE, "--queue", f"las:{thresholds}"))

    def test_compare_takes_a_grid_of_thresholds(self):
        # b starts once a has had the threshold on two GPUs, and a then ends at 460.
        self.packsim("compare", *self.arguments(TWO, LONG_THEN_SHORT, (), {}), "--queue",
                     "greedy,las:100s,200s:1000s", "--out", "out", "--no-plots")
        self.assertEqual({row["queue"]: float(row["turnaround_s.mean"])
                          for row in self.rows("out/runs.csv")},
                         {"greedy": 425, "las:100s:1000s": 280, "las:200s:1000s": 305})


class Answers(MixedLoadTest):
    """A wait ends at the first start, and no answer may rest on that unsaid."""

    def words(self, command, *options, cluster=TWO, jobs=LONG_THEN_SHORT):
        done = self.packsim(command, *self.arguments(cluster, jobs, options, {}))
        return " ".join(done.stdout.split())

    def test_a_run_adds_the_later_waits(self):
        text = self.words("run", "--queue", "srtf")
        self.assertIn("No job had to wait for its first start.", text)
        self.assertIn("1 eviction, which adds 30 s to the mean", text)

    def test_a_ranking_by_waits_is_qualified(self):
        options = ("--queue", "greedy,srtf", "--metric", "evictions.mean_wait_s", "--threads", 1)
        self.assertNotIn("rank by turnaround", self.words("compare", *options))
        self.assertIn("rank by turnaround",
                      self.words("compare", *options, "--rank-by", "wait_s.p95"))

    def test_a_plan_for_waits_alone_begins_with_a_warning(self):
        offers = self.write("types.csv", "node,model,gpus,cost_per_hour\nnew,A100,1,3\n")
        options = ("--queue", "srtf", "--add", offers, "--answer-only", "--target", "wait_s.max<=0")
        self.assertRegex(self.words("plan", *options),
                         "^This plan may be far too small.* 30 s a job.*Buy nothing")
        self.assertRegex(self.words("plan", *options, "--target", "evictions.mean_wait_s<=0"),
                         "^Add 1 . new")

    def test_check_fails_when_only_the_time_suspended_grows(self):
        self.simulate(FOUR, LONG_THEN_SHORT, "--queue", "srtf")
        checked = self.json("check", *self.arguments(TWO, LONG_THEN_SHORT, (), {}), "--queue",
                            "srtf", "--baseline", "out", status=1)
        self.assertEqual([each["metric"] for each in checked["limits"] if each["verdict"] != "met"],
                         ["turnaround_s.mean"])

    def test_explain_does_not_order_estimates_by_true_durations(self):
        jobs = "job,arrival,duration,gpus,time_limit\na,0,100,1,100\nbig,1,50,2,60\nc,2,10,1,500"
        options = ("--job", "c", "--queue", "sjf", "--estimates", "time-limit")
        self.assertIn("The sjf queue held it back until 1 min 40 s",
                      self.words("explain", *options, jobs=jobs))
        told = self.json("explain", *self.arguments(TWO, jobs, options, {}))
        self.assertIsNone(told["jobs_ahead"])

    def test_jobs_that_cannot_be_suspended_are_counted(self):
        jobs = "job,arrival,duration,gpus,priority\na,0,400,2,1000\nb,10,60,1,\ncpu,0,5,0,1000"
        for options in (("--queue", "srtf"), ("--defragment", "1m")):
            self.assertIn("1 of 2 jobs",
                          messages(self.simulate(TWO, jobs, *options).summary, "NotPreemptible"))
        self.assertNotIn("NotPreemptible", codes(self.simulate(TWO, jobs).summary))
        scenario = self.write("s.yaml", "assume: {set: {preemptible: yes}}\n")
        run = self.simulate(TWO, jobs, scenario, "--queue", "srtf")
        self.assertEqual(spans(run)["b"], [(10, 70)])
        self.assertNotIn("NotPreemptible", codes(run.summary))

    def test_jobs_that_defragmenting_leaves_alone_are_counted(self):
        jobs = """job,arrival,duration,gpus,replicas,min_replicas,gang
                  lead,0,9,1,1,,g
                  rest,0,9,1,1,,g
                  elastic,10,9,1,2,1,
                  plain,20,9,1,2,,"""
        summary = self.simulate(FOUR, jobs, "--defragment", "1m").summary
        self.assertIn("2 of 3 jobs", messages(summary, "NotMoved"))
        self.assertNotIn("NotMoved", codes(self.simulate(FOUR, jobs, *LAS).summary))

    def test_jobs_in_place_are_in_no_wait_and_the_answer_says_so(self):
        running = ("--running", self.write("now.csv", "job,duration,gpus,node\nold,500,1,n\n"))
        jobs = "job,arrival,duration,gpus\na,0,100,1\nb,10,30,1"
        run = self.simulate(ONE, jobs, *running, "--queue", "srtf")
        self.assertEqual(ends(run), {"old": 630, "a": 130, "b": 40})
        self.assertEqual(run.summary["evictions"]["mean_wait_s"], 30 / 2)
        self.assertIn("SuspendedInPlace", codes(run.summary))
        self.assertIn("NoServiceYet", codes(self.simulate(ONE, jobs, *running, *LAS).summary))
        self.assertIn("their delay counts for nothing", self.words(
            "compare", *running, "--queue", "greedy,srtf", cluster=ONE, jobs=jobs))

    def test_a_limit_is_whole_after_a_fault_whoever_else_was_suspended(self):
        # By 100, x has 80 s saved and is down. With its whole limit of 200 it is behind y's 150.
        nodes = "node,model,gpus\nn,A100,1\nm,V100,1"
        jobs = """job,arrival,duration,gpus,time_limit,models
                  x,0,190,1,200,A100
                  y,95,150,1,150,A100
                  long,0,50,1,50,V100
                  short,5,5,1,5,V100"""
        events = self.write("events.csv", "time,node,event\n90,n,down\n100,n,up\n")
        run = self.simulate(nodes, jobs, "--queue", "srtf", "--events", events, "--checkpoint", 40)
        self.assertEqual(spans(run)["long"], [(0, 5), (10, 55)])
        self.assertEqual([spans(run)[job] for job in "xy"], [[(0, 90), (250, 360)], [(100, 250)]])


class Srtf(MixedLoadTest):
    def test_the_job_with_least_left_runs(self):
        run = self.simulate(ONE, THREE, "--queue", "srtf")
        self.assertEqual(spans(run), {"a": [(0, 10), (65, 155)], "b": [(10, 40)], "c": [(40, 65)]})

    def test_it_preempts_only_where_that_gains_more_than_it_costs(self):
        self.assertEqual(ends(self.simulate(ONE, THREE, "--queue", "srtf", "--preempt-cost",
                                            "59s")),
                         {"a": 214, "b": 40, "c": 65})
        self.assertEqual(ends(self.simulate(ONE, THREE, "--queue", "srtf", "--preempt-cost",
                                            "60s")),
                         {"a": 100, "b": 155, "c": 125})

    def test_with_no_estimates_it_goes_by_arrival(self):
        self.assertEqual(ends(self.simulate(ONE, THREE, "--queue", "srtf", "--estimates", "none")),
                         {"a": 100, "b": 130, "c": 155})

    def test_a_time_limit_runs_down_across_a_suspension(self):
        run = self.simulate(ONE, """job,arrival,duration,gpus,time_limit
                                    a,0,150,1,200s
                                    b,100,10,1,50s
                                    c,105,10,1,150s""", "--queue", "srtf")
        self.assertEqual(ends(run), {"a": 160, "b": 110, "c": 170})

    def test_on_a_slow_gpu_jobs_are_still_compared_by_their_work(self):
        run = self.simulate("node,model,gpus\nslow,V100,1\nfast,A100,1",
                            """job,arrival,duration,gpus,models,preemptible
                               pin,0,900,1,A100,no
                               a,0,100,1,,
                               b,20,90,1,,
                               c,30,10,1,,""", "--queue", "srtf",
                            "--speeds", self.write("speeds.csv", "model,speed\nV100,1\nA100,2\n"))
        self.assertEqual(ends(run), {"pin": 450, "a": 110, "b": 200, "c": 40})

    def test_replicas_go_first_and_are_never_suspended(self):
        services = self.write("services.csv", table("""
            service,llm,rate,input_tokens,output_tokens,ttft_p95,tpot_p95,tp
            chat,Llama-3.1-8B,1,500,100,2s,100ms,1"""))
        for queue in ("las", "srtf"):
            run = self.simulate("node,model,gpus\nn,H100-80GB,2", THREE, "--queue", queue,
                                "--services", services)
            self.assertEqual(run.summary["serving"]["attainment"], 1)
            self.assertEqual(max(float(run.jobs[job]["end_s"]) for job in "abc"), 155)


class Prices(MixedLoadTest):
    def test_every_queue_that_preempts_charges_it(self):
        tiers = "PartitionName=low Nodes=n PriorityTier=1\n" + \
            "PartitionName=high Nodes=n PriorityTier=2\n"
        slurm = ("--system", "slurm", "--system-option", "PreemptType=preempt/partition_prio",
                 "--system-option", "PreemptMode=REQUEUE", "--system-option",
                 "partitions=" + self.write("partitions.txt", tiers))
        for options in (("--queue", "fair"), ("--queue", "kubernetes"), slurm):
            jobs = ("job,arrival,duration,gpus,partition\nlow,0,100,1,low\nhigh,40,30,1,high"
                    if options is slurm else
                    "job,arrival,duration,gpus,priority\nlow,0,100,1,10\nhigh,40,30,1,90")
            with self.subTest(options[1]):
                words = ("--cluster", self.write("n.csv", "node,model,gpus,cpu\nn,A100,1,8\n"),
                         "--workload", self.write("j.csv", jobs), "--checkpoint", "30s", *options)
                free, priced = self.results(*words), self.results(*words, "--preempt-cost", "15s")
                self.assertEqual(ends(priced)["low"] - ends(free)["low"], 15)
                self.assertAlmostEqual(priced.summary["gpu_hours"]["preemptions"] * 3600, 15,
                                       places=3)
                self.assertIn("FreePreemptions", codes(free.summary))
                self.assertNotIn("preemptions", free.summary["gpu_hours"])

    def test_consolidation_pays_for_its_move(self):
        run = self.simulate("node,count,model,gpus\nn,2,A100,2", """job,arrival,duration,gpus
                            a,0,100,1
                            b,0,10,1
                            c,0,100,1
                            d,20,10,2""",
                            "--queue", "fair", "--checkpoint", "10s", "--move-cost", "5s")
        self.assertEqual(sorted(ends(run).values()), [10, 30, 100, 105])
        self.assertAlmostEqual(run.summary["gpu_hours"]["moves"] * 3600, 5, places=3)


class Mixed(MixedLoadTest):
    def test_every_job_ends_and_only_faults_lose_work(self):
        preemptions = 0
        for seed in range(int(os.environ.get("PACKSIM_SEEDS", 12))):
            for queue in ("las", "srtf"):
                run = self.mixed(seed, "--queue", queue, "--preempt-cost", f"{seed % 3 * 8}s")
                evictions = run.summary["evictions"]
                preemptions += evictions["preemptions"]
                self.assertEqual(evictions["suspensions"], evictions["preemptions"])
                self.assertTrue(evictions["by_faults"] or not run.summary["gpu_hours"]["lost"])
        self.assertGreater(preemptions, 200)
