"""Waits that no purchase removes, and what `plan` makes of them."""

import random

from harness import ProgramTest

NODES = "node,model,gpus\nn,A100-80GB,4\n"
OFFERS = "node,model,gpus,cost_per_hour\nnew,A100-80GB,4,5\n"
HEADER = "job,arrival,duration,time_limit,gpus,eligible,array,array_limit,account,user\n"
CYCLES = 120  # seconds that Slurm's own cycles may add to a wait


def codes(result):
    return [notice["code"] for notice in result["notices"]]


def array(tasks, limit, gpus):
    return "".join(f"t{task},0,1h,1h,{gpus},,sweep,{limit},lab,ann\n" for task in range(tasks))


class HoldsCase(ProgramTest):

    def given(self, rows, nodes=NODES):
        return ("--cluster", self.write("nodes.csv", nodes), "--workload",
                self.write("jobs.csv", HEADER + rows), "--system", "slurm")

    def plan(self, rows, *options, target="wait_s.max<=10m"):
        return self.json("plan", *self.given(rows), "--add", self.write("offers.csv", OFFERS),
                         "--target", target, *options)

    def assert_near(self, figures, **expected):
        for key, value in expected.items():
            self.assertAlmostEqual(figures[key], value, delta=CYCLES, msg=key)


class Run(HoldsCase):

    def test_a_wait_is_a_hold_and_then_a_wait_for_hardware(self):
        found = self.json("run",
                          *self.given("a,0,3h,3h,4,,,,lab,ann\nb,0,1h,1h,4,7200,,,lab,ann\n"))
        self.assert_near(found["wait_s"], max=10800, mean=5400)
        self.assert_near(found["hardware_wait_s"], max=3600, mean=1800)
        self.assertEqual(found["held_s"], {
            "jobs": 1,
            "mean": 3600,
            "max": 7200,
            "by_cause": {
                "not_eligible": 3600,
                "limit": 0
            }
        })

    def test_a_throttle(self):
        found = self.json("run", *self.given(array(3, 1, 1)))
        self.assert_near(found["held_s"]["by_cause"], limit=3600, not_eligible=0)
        self.assert_near(found["hardware_wait_s"], max=0)
        self.assertAlmostEqual(found["wait_s"]["mean"],
                               found["held_s"]["mean"] + found["hardware_wait_s"]["mean"],
                               places=3)

    def test_another_queue_holds_nothing_and_says_so(self):
        found = self.json("run", *self.given(array(3, 1, 1))[:4])
        self.assertEqual((found["wait_s"]["max"], found["held_s"]["jobs"]), (0, 0))
        del found["wait_s"]["gpu_weighted_mean"]
        self.assertEqual(found["hardware_wait_s"], found["wait_s"])
        self.assertIn("HoldsIgnored", codes(found))

    def test_a_pending_array_keeps_its_throttle(self):
        self.use_case("holds/array-pending-throttle")
        self.packsim("run", "--cluster", "nodes.txt", "--workload", "jobs.txt", "--system", "slurm",
                     "--no-plots", "--out", "out")
        waits = sorted(
            float(row["start_s"]) - float(row["arrival_s"]) for row in self.rows("out/jobs.csv"))
        self.assertEqual([int(wait // 300) * 300 for wait in waits], [0, 0, 3600, 3600, 7200, 7200])

    def test_a_job_that_waits_as_a_window_begins_keeps_its_age(self):
        """`old` has aged for a day, which outweighs the larger size of `new`."""
        self.write(
            "jobs.csv", "job,arrival,recorded_wait,duration,time_limit,gpus,cpu\n"
            "first,0,0,25h,25h,4,1\nnew,86399,3h,1h,1h,4,8\nold,1,25h,1h,1h,4,1\n")
        self.packsim(
            "run", "--cluster", self.write("nodes.csv",
                                           "node,model,gpus,cpu\nn,L4,4,8\n"), "--workload",
            "jobs.csv", "--system", "slurm", "--from", "24h", "--no-plots", "--out", "out",
            *(f"--system-option={option}"
              for option in ("PriorityType=priority/multifactor", "PriorityWeightAge=7000",
                             "PriorityWeightJobSize=500")))
        starts = {row["job"]: float(row["start_s"]) for row in self.rows("out/jobs.csv")}
        self.assertLess(starts["old"], starts["new"])


class Plan(HoldsCase):

    def test_nothing_is_bought_for_a_throttle_or_a_dependency(self):
        for rows in (array(6, 1,
                           4), "".join(f"j{n},0,1h,1h,4,{3700 * n},,,lab,ann\n" for n in range(6))):
            with self.subTest(rows):
                found = self.plan(rows)
                self.assertEqual(
                    (found["feasible"], found["add"], found["lower_bound_cost_per_hour"]),
                    (True, [], 0))
                self.assertGreaterEqual(found["summary"]["wait_s"]["max"], 5 * 3600)
                self.assertIn("HeldJobs", codes(found))

    def test_nothing_is_bought_past_a_users_cap(self):
        self.write("qos.txt", "Name|MaxTRESPU\nnormal|gres/gpu=8\n")
        found = self.plan(array(6, 0, 4),
                          "--system-option",
                          "qos=qos.txt",
                          "--system-option",
                          "AccountingStorageEnforce=limits,qos",
                          target="by_queue.default.wait_max_s<=10m")
        self.assertEqual(found["add"], [{"node": "new", "count": 1}])

    def test_growth_adds_arrays_and_not_tasks(self):
        self.assertEqual(
            self.plan(array(4, 1, 4), "--growth", "3")["add"], [{
                "node": "new",
                "count": 2
            }])

    def test_the_bound_counts_jobs_from_when_they_are_eligible(self):
        found = self.plan("".join(f"j{n},{7200 * n},1h,1h,4,36000,,,lab,ann\n" for n in range(4)),
                          target="hardware_wait_s.max<=10m")
        self.assertEqual((found["cost_per_hour"], found["lower_bound_cost_per_hour"]), (15, 15))

    def test_no_purchase_below_the_bound_meets_the_target(self):
        for seed in range(6):
            draw = random.Random(seed)
            rows = array(draw.randint(2, 6), draw.randint(1, 3), 4)
            for job in range(12):
                arrival = draw.randrange(7200)
                rows += (f"j{job},{arrival},{draw.randint(20, 90)}m,2h,{draw.choice((1, 2, 4))},"
                         f"{arrival + draw.choice((0, draw.randrange(20000)))},,,lab,ann\n")
            with self.subTest(seed):
                found = self.plan(rows, "--answer-only")
                least = next(count for count in range(20) if self.json(
                    "run",
                    *self.given(rows, NODES +
                                "".join(f"new{n},A100-80GB,4\n"
                                        for n in range(count))))["hardware_wait_s"]["max"] <= 600)
                self.assertLessEqual(found["lower_bound_cost_per_hour"], 5 * least)
                self.assertEqual(found["cost_per_hour"], 5 * least)

    def test_waits_that_the_model_lacks_are_no_silent_purchase(self):
        for case, nodes in (("array-ran-throttled", "nodes.csv"), ("partitions", "nodes.txt")):
            with self.subTest(case):
                self.use_case("holds/" + case)
                found = self.json("plan", "--cluster", nodes, "--workload", "jobs.txt", "--add",
                                  "offers.csv", "--target", "wait_s.p95<=30m")
                self.assertIn("RecordedWaitsDiffer", codes(found))
                self.assertIn("does not reproduce today", found["answer"])
