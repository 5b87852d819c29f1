"""--steady and --cap-duration: the load, the arrivals, and what stays whole."""

import collections
import math
import random
import statistics

from dumps import messages
from harness import ProgramTest

NODES = "node,count,gpus,model\nn,2,4,A100-80GB\n"
FILES = ("--cluster", "nodes.csv", "--workload", "jobs.csv")
DAY = 86400


def wait_s(job):
    return float(job["start_s"]) - float(job["arrival_s"])


class Steady(ProgramTest):
    def trace(self, jobs, nodes=NODES):
        self.write("nodes.csv", nodes)
        self.write("jobs.csv", jobs)

    def mixed(self):
        """Returns each job's GPU-seconds."""
        rng = random.Random(4)
        jobs = {f"j{i}": (rng.choice([0.5, 1, 2, 4]), rng.randint(60, 1800)) for i in range(300)}
        self.trace("job,arrival,gpus,duration\n" + "".join(
            f"{name},{5000 + i},{gpus},{s}\n" for i, (name, (gpus, s)) in enumerate(jobs.items())))
        return {name: gpus * s for name, (gpus, s) in jobs.items()}

    def drawn(self, *options):
        summary = self.json("run", *FILES, *options, "--out", "out", "--no-plots")
        return summary, self.rows("out/jobs.csv")

    def test_every_seed_offers_the_load_as_poisson_arrivals(self):
        work = self.mixed()
        draws = set()
        for seed, load in ((1, 0.5), (2, 0.5), (3, 0.85)):
            summary, jobs = self.drawn("--steady", "10d", "--load", load, "--seed", seed)
            offered = sum(work[job["job"].split("#")[0]] for job in jobs)
            self.assertAlmostEqual(offered, load * 8 * 10 * DAY, delta=max(work.values()) / 2)
            self.assertEqual(len({job["job"] for job in jobs}), len(jobs))
            self.assertEqual(summary["settings"]["steady_jobs"], len(jobs))
            times = [float(job["arrival_s"]) for job in jobs]
            self.assertEqual(times[0], 5000)
            self.assertTrue(9.9 * DAY < times[-1] - 5000 < 10 * DAY)
            gaps = [b - a for a, b in zip(times, times[1:])]
            mean = statistics.mean(gaps)
            below_mean = sum(gap < mean for gap in gaps) / len(gaps)
            self.assertAlmostEqual(below_mean, 1 - math.exp(-1), delta=0.03)
            self.assertEqual(messages(summary, "NotSteady"), [])
            draws.add(times[1])
        self.assertEqual(len(draws), 3)

    def test_one_job_makes_a_queue_with_pollaczek_khinchines_wait(self):
        self.trace("duration,gpus\n100,1\n", "node,gpus\nn,1\n")
        result = self.json("run", *FILES, "--steady", "100d", "--load", "0.5")
        self.assertEqual(result["jobs"]["total"], 43200)
        self.assertAlmostEqual(result["wait_s"]["mean"], 0.5 / (2 * 0.5) * 100, delta=2.5)

    def test_compare_gives_each_arm_the_jobs_that_run_draws_on_the_first_cluster(self):
        self.mixed()
        self.write("more.csv", NODES.replace(",2,", ",3,"))
        self.packsim("compare", *FILES, "--cluster", "more.csv", "--steady", "2d", "--load",
                     "0.6,0.9", "--queue", "greedy,fifo", "--seeds", "1..2", "--out", "all",
                     "--no-plots")
        runs = self.rows("all/runs.csv")
        self.assertEqual(len(runs), 16)
        for run in runs:
            first = self.json("run", *FILES, "--steady", "2d", "--load", run["load"], "--seed",
                              run["seed"])
            again = self.json("run", *FILES[2:], "--cluster", run["cluster"], "--steady", "2d",
                              "--steady-jobs", first["settings"]["steady_jobs"], "--seed",
                              run["seed"], "--queue", run["queue"])
            self.assertEqual(float(run["wait_s.mean"]), again["wait_s"]["mean"])
        self.assertEqual(len({run["wait_s.mean"] for run in runs}), 16)

    def test_a_plan_holds_on_the_jobs_that_it_writes(self):
        self.mixed()
        self.write("types.csv", "node,gpus,model,cost_per_hour\nnew,4,A100-80GB,1\n")
        plan = self.json("plan", *FILES, "--add", "types.csv", "--steady", "6h", "--load", "2",
                         "--target", "wait_s.mean<=10m", "--out", "plan", "--no-plots")
        self.assertGreater(len(plan["search"]["seeds"]), 1)
        _, jobs = self.drawn("--steady", "6h", "--load", "2")
        self.assertEqual([job["job"] for job in self.rows("plan/workload.csv")],
                         [job["job"] for job in jobs])
        result = self.json("run", "--cluster", "plan/cluster.csv",
                           "--workload", "plan/workload.csv")
        self.assertGreaterEqual(result["cluster"]["gpus"], 16)
        self.assertLessEqual(result["wait_s"]["mean"], 600)

    def test_explain_knows_a_draw_by_its_name(self):
        self.mixed()
        options = ("--steady", "1d", "--load", "0.9")
        late = next(job for job in self.drawn(*options)[1] if wait_s(job) > 0)
        self.assertIn(late["job"],
                      self.packsim("explain", *FILES, *options, "--job", late["job"]).stdout)

    def test_a_gang_stays_whole_and_joins_no_other_draw(self):
        self.trace("job,arrival,duration,gpus,gang\nhead,0,600,1,g\nalone,1,500,1,\n"
                   "tail,5,600,3,g\n")
        summary, jobs = self.drawn("--steady", "1d", "--load", "0.9")
        by_name = {job["job"]: job for job in jobs}
        heads = [name for name in by_name if name.startswith("head")]
        self.assertGreater(len(heads), 100)
        for name in heads:
            head, tail = by_name[name], by_name[name.replace("head", "tail")]
            self.assertEqual(head["start_s"], tail["start_s"])
            self.assertAlmostEqual(float(tail["arrival_s"]),
                                   min(float(head["arrival_s"]) + 5, DAY - 0.001), places=3)
        self.assertIn(f"gangs of several rows: {len(heads)},", messages(summary, "Gangs")[0])

    def test_each_draw_of_an_array_has_its_own_throttle_and_its_hold(self):
        self.trace("job,arrival,duration,gpus,time_limit,array,array_limit,eligible\n" + "".join(
            f"t{i},0,600,1,20m,a,1,100\n" for i in range(3)))
        summary, jobs = self.drawn("--steady", "1d", "--load", "0.2", "--system", "slurm")
        starts = collections.defaultdict(list)
        for job in jobs:
            starts[job["job"].split("#")[1]].append(wait_s(job))
        self.assertEqual(len(starts), round(0.2 * 8 * DAY / 1800))
        for first, second, third in map(sorted, starts.values()):
            self.assertTrue(99.99 < first < 600 and second - first >= 600 and third - second >= 600)
        said = " ".join(messages(summary, "Steady"))
        self.assertIn("3 of the trace's jobs are tasks of arrays", said)
        self.assertIn("3 of the trace's jobs were held", said)

    def test_jobs_that_could_never_start_are_drawn_but_are_no_load(self):
        self.trace("job,arrival,duration,gpus,models\nfits,0,864,1,\nnever,9,9000,4,H100\n")
        summary, _ = self.drawn("--steady", "1d", "--load", "0.5")
        self.assertEqual(summary["jobs"]["started"], 400)
        self.assertGreater(summary["jobs"]["rejected"], 300)
        self.assertIn("1 of the trace's jobs could never start", messages(summary, "Steady")[0])

    def test_jobs_in_place_come_once_and_dates_keep_their_clock(self):
        self.trace("job,arrival,duration,gpus,recorded_wait\na,2025-03-01T00:00:00,864,1,7\n")
        self.write("running.csv", "job,gpus,node\nold,2,n-0\n")
        self.write("events.csv", "time,node,event\n2025-03-01T12:00:00,n-1,down\n"
                                 "2025-03-01T18:00:00,n-1,up\n")
        summary, _ = self.drawn("--steady", "1d", "--load", "0.25", "--running", "running.csv",
                                "--events", "events.csv", "--cap-duration", "1h")
        self.assertEqual((summary["jobs"]["total"], summary["jobs"]["in_place"]), (201, 1))
        self.assertEqual(summary["jobs"]["finished"], 200)
        self.assertEqual(summary["faults"]["node_days_down"], 0.25)
        self.assertNotIn("backtest", summary)
        self.assertIsNone(summary["recorded_wait_s"]["mean"])
        said = " ".join(messages(summary, "Steady"))
        for words in ("on top of the load", "recorded waits", "keep their times"):
            self.assertIn(words, said)

    def test_a_span_too_short_for_the_jobs_is_pointed_out(self):
        self.trace("duration,gpus\n12h,0.1\n")
        options = ("run", *FILES, "--steady", "2d", "--load", "0.8")
        # The load ramps up for 12 of 48 hours, which loses an eighth.
        self.assertIn("only 87% of the load", messages(self.json(*options), "NotSteady")[0])
        self.assertEqual(messages(self.json(*options, "--warmup", "12h"), "NotSteady"), [])
        self.trace("duration,gpus\n2h,4\n")
        self.assertIn("one submission is 10.0% of all",
                      messages(self.json("run", *FILES, "--steady", "20h", "--load", "0.5",
                                         "--warmup", "2h"), "NotSteady")[0])

    def test_the_cap_cuts_long_and_endless_jobs_with_or_without_steady(self):
        self.trace("job,arrival,duration,gpus,time_limit\nshort,0,30m,1,\nlong,1,5h,1,6h\n"
                   "endless,2,,1,\n")
        self.assertIn("--cap-duration",
                      self.refused("run", *FILES, "--steady", "1d", "--load", "1"))
        summary = self.json("run", *FILES, "--cap-duration", "1h")
        self.assertEqual(summary["gpu_hours"]["allocated"], 2.5)
        self.assertIn("cut 2 of the 3 jobs to 1 h", messages(summary, "DurationsCapped")[0])
        self.trace("gpus\n1\n")
        summary = self.json("run", *FILES, "--steady", "10h", "--load", "0.5",
                            "--cap-duration", "6m")
        self.assertEqual((summary["settings"]["mode"], summary["jobs"]["finished"]),
                         ("replay", 400))

    def test_a_generator_serves_as_a_trace(self):
        result = self.json("run", "demo", "--steady", "2d", "--load", "0.3", "--cap-duration", "1h")
        self.assertAlmostEqual(result["gpu_hours"]["requested"] / result["cluster"]["gpus"] / 48,
                               0.3, delta=0.04)

    def test_what_has_no_meaning_is_refused(self):
        self.mixed()
        for options, words in (
                (("--steady", "1d"), "--load 0.85"),
                (("--steady", "0", "--load", "1"), "above 0"),
                (("--steady", "1d", "--gap-scale", "2"), "give --load"),
                (("--steady", "1d", "--load", "1", "--mode", "fill"), "--mode replay"),
                (("--steady", "1d", "--load", "1", "--steady-jobs", "5"), "one of them"),
                (("--steady-jobs", "5"), "give --steady"),
                (("--steady", "900y", "--load", "1"), "shorten it"),
                (("--cap-duration", "0"), "above 0")):
            self.assertIn(words, self.refused("run", *FILES, *options))
        self.trace("duration,gpus,cpu\n1h,0,1\n")
        self.assertIn("no GPU time", self.refused("run", *FILES, "--steady", "1d", "--load", "1"))
        self.write("running.csv", "job,gpus,node\nold,2,n-0\n")
        self.assertIn("no job to draw", self.refused("run", *FILES[:2], "--running", "running.csv",
                                                     "--steady", "1d", "--load", "1"))
