"""What `explain`, jobs.csv and `plan` say of a job that Slurm's queue kept or refused."""

import random

from harness import ProgramTest

HEADER = "job,arrival,duration,time_limit,gpus,eligible,array,array_limit,account,user,qos\n"
OFFERS = "node,model,gpus,cost_per_hour\nnew,A100-80GB,4,5\n"
CYCLES = 65  # seconds that Slurm's own cycles may add to a wait


def job(name, arrival=0, gpus=1, hours=1, eligible="", array=",", user="ann", qos="normal"):
    return f"{name},{arrival},{hours}h,{hours}h,{gpus},{eligible},{array},lab,{user},{qos}\n"


class SlurmCase(ProgramTest):

    def given(self, rows, *options):
        return ("--cluster", self.write("nodes.csv", "node,model,gpus\nn,A100-80GB,4\n"),
                "--workload", self.write("jobs.csv", HEADER + "".join(rows)), "--system", "slurm",
                *(word for option in options for word in ("--system-option", option)))

    def explain(self, name, rows, *options):
        return self.json("explain", *self.given(rows, *options), "--job", name)


class Explain(SlurmCase):

    def assert_pending(self, found, **expected):
        for reason, seconds in found["pending_s"].items():
            self.assertAlmostEqual(seconds, expected.get(reason, 0), delta=CYCLES, msg=reason)
        self.assertNotIn("queue tree", found["answer"])

    def test_a_dependency_and_then_hardware(self):
        found = self.explain("b", [job("a", gpus=4, hours=3), job("b", eligible=7200)])
        self.assert_pending(found, not_eligible=7200, resources=3600)
        self.assertIn("not yet eligible", found["answer"])

    def test_each_limit_is_named(self):
        for option, words in (
            ("account/lab/GrpTRES=gres/gpu=1", "GrpTRES=gres/gpu=1 of the account lab"),
            ("qos/normal/MaxJobsPU=1", "MaxJobsPU=1 of the QOS normal"),
            ("qos/normal/MaxTRESPA=cpu=1", "MaxTRESPA=cpu=1 of the QOS normal"),
            ("account/lab/GrpJobs=1", "GrpJobs=1 of the account lab"),
        ):
            with self.subTest(option):
                found = self.explain("b", [job("a"), job("b")], option)
                self.assert_pending(found, limit=3600)
                self.assertEqual((found["limit"], found["changes"]), (words, []))
                self.assertIn(words, found["answer"])

    def test_a_throttle(self):
        found = self.explain("b", [job(name, array="sweep,1") for name in "ab"])
        self.assertEqual(found["limit"], "the throttle %1 of the array sweep")

    def test_a_reservation_for_an_earlier_job(self):
        found = self.explain("small", [job("a", gpus=2), job("big", 1, 4), job("small", 2, 1, 5)])
        self.assert_pending(found, priority=3600, resources=3600)
        self.assertEqual((found["blocked_by"], found["jobs_ahead"]), ("big", 1))

    def test_the_blocker_is_first_by_priority_and_not_by_arrival(self):
        rows = [
            job("a", gpus=2, hours=4),
            job("early", 1, 4),
            job("urgent", 2, 4, qos="high"),
            job("small", 60, 1, 9)
        ]
        found = self.explain("small", rows, "PriorityWeightQOS=1000", "qos/high/Priority=10")
        self.assertEqual(found["blocked_by"], "urgent")
        self.assertIn("reservations", found["answer"])

    def test_a_refusal(self):
        for option, code, words in (
            ("qos/normal/MaxTRES=gres/gpu=1", "QOSLimit", "MaxTRES=gres/gpu=1 of the QOS normal"),
            ("account/lab/MaxWall=30", "AssociationLimit", "MaxWall=0-00:30:00 of the account lab"),
        ):
            with self.subTest(option):
                found = self.explain("a", [job("a", gpus=2)], option)
                self.assertEqual((found["system_reason"], found["limit"]), (code, words))
                self.assertIn(words, found["answer"])

    def test_the_reasons_add_up_to_the_wait_of_the_run(self):
        draw = random.Random(3)
        rows = [
            job(f"j{n}", draw.randrange(20000), draw.choice([1, 2, 4]), draw.randint(1, 3),
                user=draw.choice("xy")) for n in range(16)
        ]
        for n in range(len(rows)):
            found = self.explain(f"j{n}", rows, "qos/normal/MaxJobsPU=2", "PriorityWeightAge=100")
            self.assertAlmostEqual(sum(found["pending_s"].values()), found["wait_s"], places=3)


class Elsewhere(SlurmCase):
    TOO_LARGE = [job("a", gpus=2), job("b")], "qos/normal/MaxTRES=gres/gpu=1"
    SPACED = [job(f"j{n}", 7200 * n + n / 10) for n in range(5)]

    def plan(self, given, *targets, status=0):
        return self.packsim("plan", *given, "--add", self.write("offers.csv", OFFERS),
                            *(word for target in targets for word in ("--target", target)),
                            status=status)

    def test_jobs_csv_has_the_code_of_a_refusal(self):
        self.packsim("run", *self.given(*self.TOO_LARGE), "--out", "out")
        self.assertEqual([row["system_reason"] for row in self.rows("out/jobs.csv")],
                         ["QOSLimit", ""])

    def test_plan_blames_the_setting_and_gives_a_remedy_that_works(self):
        given = self.given(*self.TOO_LARGE)
        said = " ".join(self.plan(given, status=1).stdout.split())
        self.assertIn("Slurm's settings refuse a (QOSLimit)", said)
        self.assertIn("'jobs.rejected<=1'", said)
        self.assertIn("Buy nothing", self.plan(given, "jobs.rejected<=1").stdout)

    def test_waiting_for_the_next_pass_is_not_having_to_wait(self):
        found = self.json("run", *self.given(self.SPACED))
        self.assertGreater(found["wait_s"]["max"], 0)
        self.assertEqual(found["jobs"]["waited"], 0)
        self.assertIn("Buy nothing", self.plan(self.given(self.SPACED), "jobs.waited<=0").stdout)
        said = self.plan(self.given(self.SPACED), "wait_s.max<=0", status=2).stderr
        self.assertIn("Slurm's next pass", " ".join(said.split()))

    def test_values_to_compare_are_not_taken_for_one_list(self):
        for values in ("gres/gpu=1,gres/gpu=2", "as-is,gres/gpu=2"):
            given = self.given(self.SPACED, "account/lab/GrpTRES=" + values)
            self.assertIn("give the option once for each", self.refused("compare", *given))

    def test_shards_on_only_some_nodes_get_a_notice(self):
        jobs = self.write(
            "jobs.txt", "JobID|Submit|Start|End|State|AllocTRES\n1|2025-01-01T00:00:00|"
            "2025-01-01T00:00:00|2025-01-01T01:00:00|COMPLETED|cpu=1,node=1,gres/shard=1\n")
        for other, noticed in (("", True), (",shard:4", False)):
            nodes = self.write(
                "slurm.conf", "NodeName=a CPUs=8 Gres=gpu:a100:1,shard:4\n"
                f"NodeName=b CPUs=8 Gres=gpu:a100:1{other}\n")
            done = self.packsim("run", "--cluster", nodes, "--workload", jobs, "--system", "slurm")
            self.assertEqual("keeps shards and MPS" in done.stderr, noticed)
