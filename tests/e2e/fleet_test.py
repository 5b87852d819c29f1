"""Services on a cluster. Traffic is given in replicas' worth, so each figure is worked by hand."""

import random
import re

from harness import ProgramTest
from scheduling import codes

NODES = "node,count,gpus,model,sharing,cost_per_hour,billing,startup\n"
SERVICE = {"service": "chat", "llm": "llama-3.1-8b", "rate": "", "traffic": "", "tp": 1,
           "input_tokens": 2000, "output_tokens": 20, "ttft_p95": "2s", "tpot_p95": "100ms",
           "min_replicas": 1, "startup": "10m", "queue": "", "priority": "", "models": ""}
EXACT = ("--headroom", "0", "--scale-down-after", "0")
QUEUES = ("fifo", "greedy", "easy", "sjf", "fair", "kubernetes", "slurm")


class FleetTest(ProgramTest):
    rate = None  # of one replica on an L40S, rounded down

    def setUp(self):
        super().setUp()
        self.cluster("n,2,2,L40S,exclusive,4,,")
        if FleetTest.rate is None:
            self.services({"rate": 1})
            held = self.simulate()["service_options"][0]["rate_per_replica"]
            FleetTest.rate = int(held * 1000) / 1000

    def cluster(self, *rows):
        self.write("nodes.csv", NODES + "\n".join(rows) + "\n")

    def services(self, *changes):
        rows = [",".join(str(cell) for cell in {**SERVICE, **each}.values()) for each in changes]
        self.write("services.csv", "\n".join([",".join(SERVICE), *rows, ""]))

    def steady(self, replicas, **more):
        return {"rate": replicas * self.rate, **more}

    def hourly(self, *replicas, name="chat", times=None, **more):
        times = times or [3600 * hour for hour in range(len(replicas))]
        rows = [f"{time},{each * self.rate}\n" for time, each in zip(times, replicas)]
        self.write(f"{name}.csv", "time,rate\n" + "".join(rows))
        return {"service": name, "traffic": f"{name}.csv", **more}

    def jobs(self, *rows):
        self.write("jobs.csv", "\n".join(["job,arrival,duration,gpus", *rows, ""]))
        return "--workload", "jobs.csv"

    def arguments(self, *options, command="run"):
        return command, "--cluster", "nodes.csv", "--services", "services.csv", *options

    def simulate(self, *options):
        return self.json(*self.arguments(*options))

    def written(self, *options):
        return self.simulate("--out", "out", "--no-plots", *options)

    def fates(self):
        return {row["job"]: (row["status"], row["start_s"], row["end_s"])
                for row in self.rows("out/jobs.csv")}

    def assert_figures(self, figures, **expected):
        for name, value in expected.items():
            self.assertAlmostEqual(figures[name], value, places=6, msg=name)


class Following(FleetTest):
    def test_a_constant_rate_runs_for_a_day_with_its_replicas_in_place(self):
        self.services(self.steady(1.9))
        run = self.simulate()
        # With 10% of headroom 1.9 replicas' worth takes 3, each on a GPU that costs 2 an hour.
        tokens = 1.9 * self.rate * 86400 * 2020
        self.assert_figures(run["by_service"]["chat"], attainment=1, replicas_max=3, gpu_hours=72,
                            starts=0, cost_per_million_tokens=144e6 / tokens)
        self.assertEqual(run["run_s"]["total"], 86400)
        self.assertEqual(self.simulate(*EXACT)["by_service"]["chat"]["replicas_max"], 2)

    def test_reacting_loses_the_requests_of_the_start_up_and_foreseeing_does_not(self):
        self.services(self.hourly(0.5, 2.5, 1))
        # Ten minutes of 2.5 are missed, of 4 hours' worth. Two more replicas run for an hour.
        self.assert_figures(self.simulate(*EXACT)["serving"], attainment=1 - 2.5 / 6 / 4,
                            missed_starting=2.5 / 6 / 4, missed_unplaced=0, gpu_hours=5)
        self.assert_figures(self.simulate(*EXACT, "--scaling", "forecast")["serving"],
                            attainment=1, gpu_hours=5 + 2 / 6)

    def test_a_replica_outlasts_a_short_dip(self):
        self.services(self.hourly(2, 1, 2, 2, times=[0, 3600, 3840, 7200]))
        self.assertEqual(self.simulate("--headroom", "0")["by_service"]["chat"]["starts"], 0)
        self.assertEqual(self.simulate(*EXACT)["by_service"]["chat"]["starts"], 1)

    def test_with_no_minimum_a_service_scales_to_zero(self):
        self.services(self.hourly(1, 0, 1, min_replicas=0))
        self.assert_figures(self.simulate(*EXACT)["serving"], gpu_hours=2, attainment=1 - 1 / 12)

    def test_a_fault_costs_a_start_up_unless_there_is_a_replica_to_spare(self):
        self.write("events.csv", "time,node,event\n6h,n-0,down\n")
        for spare, attainment in ((1, 1 - 1 / 144), (2, 1)):
            self.services(self.steady(0.5, min_replicas=spare))
            run = self.simulate("--events", "events.csv")
            self.assert_figures(run["serving"], attainment=attainment, gpu_hours=24 * spare)
            self.assertEqual((run["evictions"]["by_faults"], run["gpu_hours"]["lost"]), (1, 0))

    def test_the_window_and_the_scale_apply_to_the_traffic(self):
        self.services(self.hourly(1, 2, 1))
        run = self.simulate(*EXACT, "--from", "1h", "--to", "2h", "--traffic-scale", "2")
        self.assert_figures(run["serving"], attainment=1, gpu_hours=4)
        self.assertIn("leaves none", self.refused(*self.arguments("--from", "3h")))

    def test_it_agrees_with_a_plain_twin_that_steps_by_the_minute(self):
        for seed in range(8):
            draw = random.Random(seed)
            worth = [draw.choice([0.3, 0.8, 1.6, 2.5, 3.4, 5.2]) for _ in range(20)]
            traffic = [each for each in worth for _ in range(7)]
            startup, keep = draw.choice([0, 3, 12]), draw.choice([0, 5, 20])
            least = draw.randrange(3)
            scaling, queue = draw.choice(["reactive", "forecast"]), QUEUES[seed % 6]
            ahead = startup if scaling == "forecast" else 0
            ready_at, met, minutes = [], 0, 0
            for now, rate in enumerate(traffic):
                wanted = -int(-1.2 * max(traffic[max(now - keep, 0):now + ahead + 1]) // 1)
                count = min(max(wanted, least), 4)
                ready_at = (ready_at + [now + startup if now else 0] * count)[:count]
                met += rate * (sum(time <= now for time in ready_at) >= rate)
                minutes += count
            self.services(self.hourly(*worth, times=range(0, 8400, 420), min_replicas=least,
                                      startup=f"{startup}m"))
            with self.subTest(seed=seed):
                run = self.simulate("--headroom", "20%", "--scale-down-after", f"{keep}m",
                                    "--scaling", scaling, "--queue", queue)
                self.assert_figures(run["serving"], attainment=met / sum(traffic),
                                    gpu_hours=minutes / 60)


class BesideJobs(FleetTest):
    def test_a_replica_that_is_no_longer_needed_is_withdrawn_under_every_queue(self):
        self.cluster("n,1,2,L40S,exclusive,4,,")
        self.services(self.hourly(1, 2, 1, 1, priority=50))
        jobs = self.jobs("train,30m,2h,1", "next,100m,10m,1")
        for queue in QUEUES:
            with self.subTest(queue=queue):
                run = self.written(*EXACT, *jobs, "--queue", queue)
                self.assert_figures(run["serving"], attainment=0.6, missed_unplaced=0.4,
                                    unplaced=0.2, gpu_hours=4, withdrawn=1)
                self.assertEqual(self.fates()["chat#3"], ("withdrawn", "", ""))
                self.assertEqual([run["jobs"][key] for key in ("total", "started", "waiting")],
                                 [3, 3, 0])
                # The jobs wait 0 and 50 minutes, and the replicas are left out.
                self.assertAlmostEqual(run["wait_s"]["mean"], 1500, delta=5)

    def test_a_withdrawn_replica_frees_the_job_that_it_held_up(self):
        self.cluster("n,1,2,L40S,exclusive,4,,")
        self.services(self.hourly(0, 0.1, 0, 0, tp=2, min_replicas=0))
        jobs = self.jobs("first,0,3h,1", "behind,90m,5h,1")
        for queue in "fifo", "easy":
            self.written(*EXACT, *jobs, "--queue", queue)
            self.assertEqual(self.fates()["behind"][1], "7200")

    def test_running_jobs_are_in_place_before_the_replicas(self):
        self.services(self.steady(3))
        self.write("running.csv", "job,gpus,node\nold,2,n-0\n")
        run = self.simulate(*EXACT, "--running", "running.csv")
        self.assert_figures(run["by_service"]["chat"], replicas_max=2, gpu_hours=48)

    def test_a_window_of_the_jobs_is_that_of_the_traffic(self):
        self.services(self.hourly(4, 1, 2, 4))
        jobs = self.jobs("a,0,1m,1", "b,1h,1m,1", "c,150m,30m,1", "d,200m,1m,1")
        run = self.simulate(*EXACT, *jobs, "--from", "1h", "--to", "3h")
        self.assert_figures(run["serving"], gpu_hours=3)

    def test_hundreds_of_waiting_replicas_leave_from_among_waiting_jobs(self):
        self.services(self.hourly(4, 700, 300, 1, priority=50))
        jobs = self.jobs(*[f"j{n},{n + 3400},1,{n % 2 + 1}" for n in range(400)])
        for options in ("--queue", "easy"), ("--system", "kai"), ("--system", "slurm"):
            run = self.simulate(*EXACT, *jobs, *options)
            self.assertEqual((run["serving"]["withdrawn"], run["jobs"]["finished"]), (696, 404))

    def test_an_elastic_job_shrinks_for_a_replica_and_the_run_ends_with_it(self):
        self.services(self.hourly(1, 2, 1))
        self.write("jobs.csv",
                   "job,arrival,duration,gpus,replicas,min_replicas\ntrain,0,4h,1,3,1\n")
        run = self.simulate(*EXACT, "--workload", "jobs.csv", "--system", "kai")
        self.assertEqual((run["serving"]["unplaced"], run["jobs"]["preempted"]), (0, 0))
        self.assertEqual(run["jobs"]["finished"], run["jobs"]["total"])

    def test_a_late_replica_leaves_with_the_traffic(self):
        self.cluster("n,1,2,L40S,exclusive,4,,")
        self.services(self.hourly(1, 2, 1))
        jobs = self.jobs("train,0,90m,1")
        for queue in ("greedy", "none"):
            run = self.written(*EXACT, *jobs, "--queue", queue, "--by", "priority")
            self.assertIn(("started", "5400", "7200"), self.fates().values())
            self.assert_figures(run["serving"], missed_unplaced=1 / 4, missed_starting=1 / 12)
            self.assertEqual((run["wait_s"]["max"], run["turnaround_s"]["mean"]), (0, 5400))

    def test_a_replica_preempts_training_by_its_priority(self):
        self.cluster("n,1,2,L40S,exclusive,4,,")
        self.services(self.hourly(1, 2, 1, 1))
        run = self.written(*EXACT, *self.jobs("train,0,90m,1"), "--system", "kubernetes")
        self.assert_figures(run["serving"], missed_unplaced=0, missed_starting=2 / 6 / 5)
        self.assertEqual(self.fates()["train"], ("started", "0", "12600"))

    def test_a_job_that_no_trough_can_hold_does_not_keep_the_run_going(self):
        self.cluster("n,1,2,L40S,exclusive,4,,")
        self.services(self.hourly(1, 2))
        run = self.simulate(*EXACT, *self.jobs("train,0,90m,1"), "--queue", "kubernetes")
        self.assertLessEqual({"NoProgress", "TrafficRepeated"}, set(codes(run)))
        self.assertEqual(run["jobs"]["waiting"], 1)

    def test_a_job_that_the_replicas_keep_out_never_starts(self):
        for service in self.steady(3), self.hourly(3, 4):
            self.services(service)
            self.written(*EXACT, *self.jobs("train,1h,1h,2"))
            self.assertEqual(self.fates()["train"], ("waiting", "", ""))

    def test_a_job_waits_for_the_next_trough(self):
        self.services(self.hourly(1, 4))
        self.written(*EXACT, *self.jobs("train,90m,10m,2"))
        self.assertEqual(self.fates()["train"], ("started", "7200", "7800"))

    def test_quotas_and_limits_bind_from_the_first_moment(self):
        self.services(self.steady(3, queue="serve"))
        for row, queue in ("serve,4,2", "greedy"), ("serve,2,", "fair"):
            self.write("queues.csv", f"queue,quota,limit\n{row}\n")
            run = self.simulate(*EXACT, "--queues", "queues.csv", "--queue", queue)
            self.assert_figures(run["by_service"]["chat"], attainment=0, replicas_max=2,
                                replicas_needed=3, unplaced=1 / 3)
        self.write("queues.csv", "queue,quota\nother,4\n")
        run = self.simulate("--queues", "queues.csv")
        self.assertIn("QueueDoesNotExist", codes(run))
        self.assertEqual(run["serving"]["attainment"], 0)

    def test_traffic_without_dates_begins_with_a_dated_workload(self):
        self.services(self.hourly(1, 2))
        run = self.written(*EXACT, *self.jobs("train,2025-03-01T08:00,30m,1"))
        self.assertEqual(self.fates()["chat#2"][1], str(1740816000 + 3600))
        self.assertIn("ClocksDiffer", codes(run))

    def test_traffic_files_of_different_years_meet(self):
        def day(date):
            return [f"{date}T00:00", f"{date}T01:00"]

        self.services(self.hourly(1, 1, times=day("2023-11-16")),
                      self.hourly(1, 1, name="code", times=day("2024-05-10")),
                      self.hourly(1, 1, name="plain", times=[0, 1800]))
        run = self.simulate(*EXACT)
        self.assertEqual((run["run_s"]["total"], codes(run).count("ClocksDiffer")), (7200, 3))
        self.assertEqual(run["by_service"]["plain"]["requests"], round(3600 * self.rate))

    def test_a_constant_rate_lasts_as_long_as_the_jobs(self):
        self.services(self.steady(1))
        jobs = self.jobs("a,1h,1h,1", "b,3h,1h,1")
        self.assert_figures(self.simulate(*EXACT, *jobs)["serving"], gpu_hours=3)
        # A replica needs no speed, and keeps its rate.
        self.write("speeds.csv", "model,speed\nH100,2\n")
        run = self.simulate(*EXACT, "--speeds", "speeds.csv")
        self.assert_figures(run["serving"], gpu_hours=24)
        self.assert_figures(self.simulate(*EXACT, *jobs, "--gap-scale", "0.5")["serving"],
                            gpu_hours=2)


class Placing(FleetTest):
    def nodes_of(self, service):
        return [row["node"] for row in self.rows("out/service_map.csv")
                if row["service"] == service]

    def test_replicas_are_spread_over_nodes_where_there_are_several(self):
        self.services(self.hourly(1, 2))
        self.written(*EXACT)
        self.assertEqual(self.nodes_of("chat"), ["n-0", "n-1"])
        self.written(*EXACT, "--no-spread")
        self.assertEqual(self.nodes_of("chat"), ["n-0", "n-0"])

    def test_spreading_leaves_a_node_for_a_wider_replica(self):
        self.services(self.steady(2), self.hourly(0, 0.1, name="wide", tp=2, min_replicas=0))
        run = self.written(*EXACT)
        self.assertEqual(self.nodes_of("chat"), ["n-0", "n-0"])
        self.assertEqual(run["serving"]["unplaced"], 0)

    def test_a_service_takes_other_gpus_when_its_own_run_out(self):
        self.cluster("cheap,1,2,L40S,exclusive,2,,", "dear,1,1,H100-80GB,exclusive,50,,")
        self.services(self.hourly(1, 2, 1))
        run = self.written(*EXACT, *self.jobs("train,0,3h,1"), "--policy", "first-fit")
        self.assertEqual([(each["model"], each["gpu_hours"]) for each in run["service_options"]],
                         [("L40S", 3), ("H100-80GB", 1)])
        self.assertEqual(run["serving"]["unplaced"], 0)

    def test_a_waiting_replica_takes_the_gpu_that_is_freed_first(self):
        self.cluster("cheap,1,2,L40S,exclusive,2,,", "dear,1,1,H100-80GB,exclusive,50,,")
        self.services(self.hourly(1, 2, 1))
        run = self.simulate(*EXACT, *self.jobs("long,0,3h,1", "short,1,5399,1"), "--policy",
                            "first-fit")
        self.assertEqual([each["gpu_hours"] for each in run["service_options"]], [3, 0.5])

    def test_rented_nodes_follow_the_traffic_and_the_first_is_there_already(self):
        self.cluster("cloud,4,1,L40S,exclusive,2,per-use,5m")
        self.services(self.hourly(1, 2, 1))
        run = self.simulate(*EXACT)
        self.assert_figures(run["serving"], missed_unplaced=2 / 12 / 4, missed_starting=2 / 6 / 4)
        self.assert_figures(run["cost"], rented=8)

    def test_two_replicas_never_count_on_the_same_compute(self):
        light = {"rate": 0.01, "input_tokens": 100}
        self.services(*[{**light, "service": name} for name in "abc"])
        for sharing, noted in ("fractional", True), ("sliced", False), ("mig", False):
            self.cluster(f"n,1,1,H100-80GB,{sharing},4,,")
            run = self.written()
            seats = self.rows("out/service_map.csv")
            self.assertEqual(len(seats), 3)
            self.assertLessEqual(sum(float(seat["share"]) for seat in seats), 1)
            self.assertEqual("ComputeNotIsolated" in codes(run), noted)

    def test_every_system_runs_the_replicas(self):
        self.services(self.hourly(1, 2, 1))
        for system in "kai", "slurm", "kubernetes", "kamiwaza", "hami", "gpustack", "aim":
            with self.subTest(system=system):
                run = self.simulate(*EXACT, "--system", system)
                self.assertAlmostEqual(run["serving"]["missed_starting"], 2 / 6 / 4, places=2)
                self.assertLess(run["serving"]["missed_unplaced"], 0.01)


class Answers(FleetTest):
    def test_a_service_that_nothing_can_serve_leads_the_answer(self):
        self.services(self.steady(1), self.steady(3, service="fast", tpot_p95="1ms"))
        self.assert_figures(self.simulate()["serving"], attainment=0.25)
        done = self.packsim(*self.arguments())
        self.assertIn("No GPU here can serve fast", " ".join(done.stdout.split()))
        self.assertIn("NoOption", done.stderr)
        self.services(self.steady(3, tpot_p95="1ms"))
        self.assertEqual(self.written()["by_service"]["chat"]["attainment"], 0)

    def test_the_page_and_the_tables(self):
        self.services(self.hourly(1, 6, name="=chat<b>"))
        done = self.packsim(*self.arguments(*EXACT, "--out", "out"))
        self.assertIn("85.7% came while replicas had no room", " ".join(done.stdout.split()))
        self.assertIn("4 of 6", done.stdout)
        self.assertEqual([[row[key] for key in ("time_s", "needed", "placed", "ready")]
                          for row in self.rows("out/replicas.csv")],
                         [["0", "1", "1", "1"], ["3600", "6", "4", "1"], ["4200", "6", "4", "4"]])
        self.assertEqual(self.rows("out/by_service.csv")[0]["service"], "'=chat<b>")
        for name in "service_map.svg", "replicas_1.svg", "report.html":
            self.assertIn("=chat&lt;b&gt;", self.read(f"out/{name}"))

    def test_check_sees_the_traffic_change_and_gates_on_attainment(self):
        self.services(self.hourly(1, 1))
        gate = self.arguments("--baseline", "base", command="check")
        self.packsim(*gate, "--update")
        self.packsim(*gate)
        self.hourly(1, 9)
        verdict = self.packsim(*gate, status=1).stdout
        self.assertIn("inputs.other.services", verdict)
        self.assertIn("serving.attainment", verdict)
        self.assertNotIn("where it had", verdict)
        self.assertIn("services input differs", self.refused(*gate, "--require-same", "services"))

    def test_compare_ranks_clusters_by_attainment(self):
        self.services(self.steady(3))
        self.write("small.csv", NODES + "n,1,2,L40S,exclusive,4,,\n")
        self.packsim(*self.arguments("--cluster", "small.csv", "--out", "out", "--no-plots",
                                     command="compare"))
        self.assertEqual([row["serving.attainment"] for row in self.rows("out/runs.csv")],
                         ["1", "0"])

    def test_services_alone_are_not_said_to_run_as_fast_on_every_gpu(self):
        self.services(self.steady(1))
        self.write("other.csv", NODES + "n,1,2,H100-80GB,exclusive,4,,\n")
        both = self.arguments("--cluster", "other.csv", command="compare")
        self.assertNotIn("SameSpeed", self.packsim(*both).stderr)
        self.assertIn("SameSpeed", self.packsim(*both, *self.jobs("train,0,1h,1")).stderr)

    def test_a_job_that_spreading_keeps_out_gets_the_remedy(self):
        self.services(self.steady(1.5))
        jobs = self.jobs("train,1h,1h,2")
        self.assertIn("ServicesBesideJobs", codes(self.simulate(*jobs)))
        self.assertNotIn("ServicesBesideJobs", codes(self.simulate(*jobs, "--no-spread")))

    def requests(self, arrivals, **more):
        self.write("asked.csv", "arrival,input_tokens,output_tokens\n"
                   + "".join(f"{at:.3f},2000,20\n" for at in arrivals))
        self.services({"traffic": "asked.csv", "input_tokens": "", "output_tokens": "", **more})

    def test_bursts_within_a_step_are_replayed(self):
        # A replica reads under 10 of these prompts a second, so 40 at once take it over 2 s.
        self.assertLess(self.rate, 10)
        self.cluster("n,8,2,L40S,exclusive,4,,")
        self.write("types.csv", "node,gpus,model,cost_per_hour\nn,2,L40S,4\n")
        self.requests(range(2400))
        self.assertNotIn("Bursts", codes(self.simulate()))
        bursts = [40 * (index // 40) for index in range(2400)]
        self.requests(bursts)
        for command, *more in ("run",), ("size",), ("plan", "--add", "types.csv", "--answer-only"):
            said = " ".join(self.packsim(*self.arguments(*more, command=command)).stdout.split())
            self.assertIn("come in bursts", said, command)
        enough = int(re.search(r"min_replicas of (\d+)", said)[1])
        self.requests(bursts, min_replicas=enough)
        self.assertNotIn("Bursts", codes(self.simulate()))
        for replicas in enough - 1, enough:
            self.requests(bursts[::replicas])
            alone = self.json("size", "--llm", "llama-3.1-8b", "--gpu", "L40S", "--tp", 1,
                              "--requests", "asked.csv")
            self.assertEqual(alone["ttft_ms"]["p95"] <= 2000 and alone["tpot_ms"]["p95"] <= 100,
                             replicas == enough)

    def test_a_latency_with_no_target_is_in_the_answer(self):
        for command in "run", "size":
            for target, is_said in ("", True), ("100ms", False):
                self.services(self.steady(1, tpot_p95=target))
                said = " ".join(self.packsim(*self.arguments(command=command)).stdout.split())
                self.assertEqual("chat has a tpot_p95 of" in said, is_said)

    def plan(self, *options, **expected):
        self.write("types.csv", "node,gpus,model,cost_per_hour\nn,2,L40S,4\n")
        return " ".join(self.packsim("plan", "--services", "services.csv", "--add", "types.csv",
                                     "--answer-only", *options, **expected).stdout.split())

    def test_a_plan_says_what_its_targets_leave_open(self):
        self.services(self.hourly(0.5, 2.5, 1))
        said = self.plan(*EXACT)
        self.assertIn("Attainment is not one of the targets", said)
        self.assertIn("89.6% came while enough", said)
        self.assertIn("--scaling forecast, or", said)
        self.assertNotIn("not one of", self.plan(*EXACT, "--scaling", "forecast"))
        self.assertIn(">= 99.95%", self.plan("--target", "serving.attainment>=99.95%", status=1))
        # One node holds the replica and one job at a time, so the third job waits for two.
        self.services(self.steady(0.5))
        jobs = self.jobs("a,0,1h,1", "b,0,1h,1", "c,0,1h,1")
        self.assertIn("other jobs wait up to 2 h", self.plan(*jobs))
        self.assertNotIn("other jobs wait", self.plan(*jobs, "--target", "wait_s.max<=2h"))

    def test_explain_says_why_a_replica_or_a_job_beside_it_waited(self):
        self.services(self.steady(5))
        jobs = self.jobs("train,1h,1h,1")
        for name, words in ("chat", "No GPU"), ("chat#1", "at once"), ("train", "still waiting"):
            done = self.packsim(*self.arguments(*EXACT, *jobs, "--job", name, command="explain"))
            self.assertIn(words, " ".join(done.stdout.split()))
        done = self.packsim(*self.arguments("--job", "chat", command="explain"))
        self.assertIn("withdrawn", done.stdout)

    def test_gangs_and_racks_keep_their_names_and_spans_beside_replicas(self):
        self.write("nodes.csv", "node,gpus,model,rack\na,2,L40S,r1\nb,2,L40S,r1\nc,1,L40S,r2\n")
        self.services(self.steady(1.5))
        self.write("jobs.csv", "job,arrival,duration,gpus,replicas,gang,gang_within\n"
                               "head,1h,1h,0,1,g,rack\nworkers,2h,1h,2,2,g,rack\n")
        options = (*EXACT, "--workload", "jobs.csv")
        self.written(*options)
        spans = [row["spans:rack"] for row in self.rows("out/jobs.csv")]
        self.assertEqual(spans, ["", "", "1", "1"])
        done = self.packsim(*self.arguments(*options, "--job", "head", command="explain"))
        self.assertIn("what follows is of workers", " ".join(done.stdout.split()))

    def test_benchmarks_calibrate_the_rate_and_are_recorded(self):
        self.services(self.steady(1))
        self.write("mine.csv",
                   "llm,model,tp,input_tokens,output_tokens,concurrency,ttft_ms,tpot_ms\n"
                   "llama-3.1-8b,L40S,1,2000,20,1,900,80\nllama-3.1-8b,L4,1,2000,20,1,900,80\n")
        run = self.simulate("--benchmarks", "mine.csv")
        self.assertEqual(run["service_options"][0]["grade"], "calibrated")
        self.assertLess(run["service_options"][0]["rate_per_replica"], self.rate)
        self.assertIn("benchmarks", run["inputs"]["other"])
        self.assertIn("UnusedBenchmark", codes(run))
        measured = "--benchmarks", "mine.csv"
        self.assertIn("UnusedBenchmark", self.packsim(*self.arguments(
            *measured, "--policy", "best-fit,spread", command="compare")).stderr)
        for model, is_unused in ("A100-80GB", True), ("L4", False):
            self.write("types.csv", f"node,gpus,model,cost_per_hour\nn,2,{model},4\n")
            done = self.packsim(*self.arguments(*measured, "--add", "types.csv", "--answer-only",
                                                command="plan"))
            self.assertEqual("UnusedBenchmark" in done.stderr, is_unused)
            sweep = self.arguments(*measured, "--cluster", "types.csv", "--out", model,
                                   "--no-plots", command="compare")
            said = self.packsim(*sweep).stderr
            self.assertEqual(said.count("UnusedBenchmark"), is_unused)
            self.assertEqual("1 of the 2 benchmarks" in " ".join(said.split()), is_unused)

    def test_no_result_overwrites_a_traffic_file(self):
        self.services(self.hourly(1, 1, name="series"))
        self.assertIn("series.csv", self.refused(*self.arguments("--out", ".", "--no-plots")))

    def test_a_scenario_holds_the_services(self):
        self.write("fleet.yaml", f"""cluster: nodes.csv
headroom: 100%
services:
  - {{service: chat, llm: llama-3.1-8b, rate: {self.rate}, tp: 1, input_tokens: 2000,
     output_tokens: 20, ttft_p95: 2s, tpot_p95: 100ms}}
""")
        run = self.json("run", "fleet.yaml")
        self.assertEqual(run["by_service"]["chat"]["replicas_max"], 2)
        self.assertEqual(run["inputs"]["other"]["headroom"], "100%")

    def test_what_does_not_apply_is_refused(self):
        self.services(self.steady(1))
        for options, words in ((("--mode", "fill"), "needs a clock"),
                               (("--load", "2"), "--traffic-scale"),
                               (("--headroom", "20"), "20%"),
                               (("--traffic-scale", "1e6"), "requests a second")):
            self.assertIn(words, self.refused(*self.arguments(*options)))
        self.assertIn("add --services", self.refused("run", "demo", "--headroom", "0"))
