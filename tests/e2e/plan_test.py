"""`packsim plan` with --add: the search, its bounds and its files."""

import itertools
import json
import random

from harness import ROOT, ProgramTest

TYPES = "node,gpus,cost_per_hour\nbig,8,20\nhalf,4,11\npair,2,6\n"


def added(plan):
    return {item["node"]: item["count"] for item in plan["add"]}


class PlanCase(ProgramTest):
    def files(self, jobs, types=TYPES, cluster=None):
        words = ["--workload", self.write("jobs.csv", jobs), "--add", self.write("types.csv", types)]
        return ["plan", *words, *(["--cluster", self.write("nodes.csv", cluster)] if cluster else [])]

    def plan(self, jobs, *more, types=TYPES, cluster=None, status=0):
        return self.json(*self.files(jobs, types, cluster), *more, status=status)


def alike(count, columns, cells):
    return columns + "\n" + (cells + "\n") * count


def random_jobs(seed, count):
    draw = random.Random(seed)
    rows = [f"{draw.randrange(600)},{draw.randrange(30, 300)},{draw.choice([0.3, 0.5, 1, 1, 2, 4])}"
            for _ in range(count)]
    return "\n".join(["arrival,duration,gpus", *rows, ""])


class Search(PlanCase):
    def test_a_mix_beats_every_single_type(self):
        plan = self.plan(alike(10, "gpus", "1"))
        self.assertEqual(added(plan), {"big": 1, "pair": 1})
        self.assertEqual((plan["cost_per_hour"], plan["lower_bound_cost_per_hour"]), (26, 25))
        self.assertTrue(plan["feasible"] and plan["proved"])
        self.assertAlmostEqual(plan["gap"], 0.04)
        self.assertAlmostEqual(plan["cost_per_requested_gpu_hour"], 2.6)
        self.assertEqual([row["meets_targets"] for row in plan["one_node_fewer"]], [False, False])
        self.assertIn(({"pair": 5}, 30),
                      [(added(row), row["cost_per_hour"]) for row in plan["alternatives"]])

    def test_a_search_with_no_trials_left_still_sheds_nodes_quickly(self):
        jobs = alike(400, "arrival,duration,gpus", "0,1,1")
        plan = self.plan(jobs, "--target", "wait_s.max<=99", "--max-trials", "1",
                         types="node,gpus,cost_per_hour\none,1,1\n")
        self.assertEqual(added(plan), {"one": 4})
        self.assertLess(plan["search"]["trials"], 100)

    def test_a_rule_between_pods_that_no_purchase_meets_ends_the_search_soon(self):
        apart = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "web"}}}
        pod = {"containers": [{"name": "c", "resources": {"limits": {"nvidia.com/gpu": 1}}}],
               "affinity": {"podAntiAffinity": {
                   "requiredDuringSchedulingIgnoredDuringExecution": [apart]}}}
        pods = json.dumps({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
                           "spec": {"replicas": 12, "template": {
                               "metadata": {"labels": {"app": "web"}}, "spec": pod}}})
        types = "node,model,gpus,cost_per_hour,labels\n" + "".join(
            f"n{gpus},L4,{gpus},{gpus + 1},zone={zone}\n" for gpus, zone in zip((1, 2, 4, 8), "abab"))
        plan = self.plan(pods, "--answer-only", types=types, status=1)
        self.assertEqual((plan["blame"]["count"], plan["proved"]), (10, False))
        self.assertLess(plan["search"]["trials"], 600)

    def test_a_plan_with_no_target_says_that_jobs_may_wait_for_ever(self):
        said = self.packsim(*self.files(alike(10, "duration,gpus", "1h,1"))).stdout
        self.assertRegex(said, r"^Add 1 × pair[^$]*No\starget\slimits")

    def test_it_agrees_with_running_every_cluster(self):
        sizes, prices = {"big": 8, "half": 4, "pair": 2}, {"big": 20, "half": 11, "pair": 6}
        for seed in range(3):
            plan = self.plan(random_jobs(seed, 25), "--target", "wait_s.p95<=1m")
            baskets = [dict(zip(sizes, counts))
                       for counts in itertools.product(range(3), range(5), range(8))]
            for basket in sorted(baskets, key=lambda b: sum(prices[t] * b[t] for t in b))[1:]:
                rows = "".join(f"{t},{n},{sizes[t]}\n" for t, n in basket.items() if n)
                run = self.json("run", "--workload", "jobs.csv", "--cluster",
                                self.write("try.csv", "node,count,gpus\n" + rows))
                if run["jobs"]["started"] == 25 and run["wait_s"]["p95"] <= 60:
                    break
            self.assertEqual(plan["cost_per_hour"], sum(prices[t] * basket[t] for t in basket))
            self.assertLessEqual(plan["lower_bound_cost_per_hour"], plan["cost_per_hour"])

    def test_only_what_is_missing_is_bought_and_names_do_not_clash(self):
        plan = self.plan(alike(32, "gpus", "1"), "--out", "out", "--no-plots",
                         cluster="node,count,gpus\nbig,2,8\n")
        self.assertEqual((added(plan), plan["cost_per_hour"]), ({"big": 2}, 40))
        self.assertIsNone(plan["cost_per_requested_gpu_hour"])
        run = self.json("run", "--cluster", "out/cluster.csv", "--workload", "jobs.csv")
        self.assertEqual((run["cluster"]["nodes"], run["jobs"]["started"]), (4, 32))

    def test_count_is_ignored_and_max_count_limits_supply(self):
        types = "node,count,gpus,cost_per_hour,max_count\nbig,0,8,20,1\npair,50,2,6,\n"
        self.assertEqual(added(self.plan(alike(16, "gpus", "1"), types=types)),
                         {"big": 1, "pair": 4})

    def test_nothing_is_bought_if_today_will_do(self):
        words = self.files(alike(100, "gpus", "1"), cluster="count,gpus\n16,8\n")
        plan = self.json(*words)
        self.assertEqual((plan["add"], plan["cost_per_hour"], plan["gap"]), ([], 0, 0))
        self.assertEqual(plan["headroom"]["holds_to_growth"], 1.28)
        self.assertEqual(plan["headroom"]["first_miss_growth"], 1.29)
        self.assertTrue(self.packsim(*words).stdout.startswith("Buy nothing"))

    def test_growth_adds_jobs_and_writes_them(self):
        plan = self.plan(alike(16, "gpus", "1"), "--growth", "1.5", "--out", "out", "--no-plots")
        self.assertEqual((added(plan), plan["search"]["seeds"]), ({"big": 3}, [1, 2, 3]))
        self.assertEqual(len({row["job"] for row in self.rows("out/workload.csv")}), 24)

    def test_spare_nodes_are_bought(self):
        self.assertEqual(added(self.plan(alike(8, "gpus", "1"), "--spare", "1")), {"pair": 5})
        self.assertEqual(added(self.plan(alike(1, "gpus", "8"), "--spare", "2")), {"big": 3})

    def test_a_sharing_strategy_can_be_the_saving(self):
        types = "node,model,gpus,sharing,cost_per_hour\none,A100-80GB,1,exclusive,3\n"
        jobs = alike(14, "gpu_memory", "8Gi")
        self.assertEqual(added(self.plan(jobs, types=types)), {"one": 14})
        self.assertEqual(added(self.plan(jobs, "--try-sharing", "mig,mps:2", types=types)),
                         {"one-mig": 2})
        plan = self.plan(jobs, "--sharing", "mps:2", "--out", "out", "--no-plots", types=types)
        self.assertEqual(added(plan), {"one": 7})
        self.assertEqual(self.rows("out/cluster.csv")[0]["sharing"], "mps:2")

    def test_load_is_fixed_from_todays_cluster(self):
        plan = self.plan(alike(4, "gpus", "1"), "--load", "3", cluster="gpus\n8\n")
        self.assertEqual((added(plan), plan["summary"]["jobs"]["total"]), ({"big": 2}, 24))

    def test_jobs_are_dropped_only_as_far_as_a_target_allows(self):
        jobs = alike(10, "gpus", "1")
        self.assertEqual(added(self.plan(jobs, "--target", "jobs.rejected<=2")), {"big": 1})
        self.assertEqual(added(self.plan(jobs, "--target", "nofit.rate<20%")), {"big": 1, "pair": 1})
        self.assertEqual(self.plan(jobs, "--target", "nofit.by_cause.stranded<=0")["cost_per_hour"], 26)

    def test_a_target_may_be_on_fragmentation(self):
        # Two jobs of 3 GPUs strand 2 of 8; on a node of 6 they strand none.
        types = "node,gpus,cost_per_hour\neight,8,10\nsix,6,12\n"
        plan = self.plan(alike(2, "gpus", "3"), "--target", "fragmentation.final<=1%", types=types)
        self.assertEqual(added(plan), {"six": 1})

    def test_fixed_layouts_that_are_bought_get_a_configuration(self):
        types = "node,model,sharing,cost_per_hour\na,A100-80GB,mig:1g.10gb+2x1g.10gb,1\n"
        self.plan(alike(3, "profile", "1g.10gb"), "--out", "out", "--no-plots", types=types)
        self.assertTrue(self.read("out/mig-parted.yaml").endswith('devices:\n        "1g.10gb": 3\n'))

    def test_a_target_may_ask_for_idle_nodes(self):
        plan = self.plan(alike(4, "gpus", "1"), "--target", "utilization.allocated<=10%")
        self.assertEqual(added(plan), {"big": 5})

    def test_the_files_reproduce_the_result_on_any_number_of_threads(self):
        words = [*self.files(random_jobs(7, 300)), "--target", "wait_s.mean<=10s", "--policy",
                 "random", "--max-trials", "60", "--no-plots"]
        plan = self.json(*words, "--threads", "1", "--out", "one")
        self.packsim(*words, "--threads", "5", "--out", "five")
        for name in ("plan.json", "cluster.csv", "report.html"):
            self.assertEqual(self.read(f"one/{name}"), self.read(f"five/{name}"))
        means = []
        for seed in plan["search"]["seeds"]:
            run = self.json("run", "--cluster", "one/cluster.csv", "--workload", "jobs.csv",
                            "--policy", "random", "--seed", seed)
            means.append(run["wait_s"]["mean"])
        self.assertEqual((len(means), max(means)), (3, plan["targets"][0]["planned"]))
        self.assertFalse(plan["proved"])


class Bounds(PlanCase):
    def bound(self, jobs, node, *more):
        header, cells = node
        plan = self.plan(jobs, *more, types=f"{header},cost_per_hour\n{cells},1\n")
        return plan["lower_bound_cost_per_hour"], plan["lower_bound_method"]

    def test_the_configuration_lp_sees_what_volume_does_not(self):
        cases = [
            (alike(30, "gpus", "0.6"), ("gpus", "1"), 30),
            (alike(12, "gpus", "5"), ("gpus", "8"), 12),
            (alike(12, "gpus,cpu", "1,20") + "1,19\n" * 12, ("gpus,cpu", "8,50"), 12),
            (alike(14, "gpu_memory", "5Gi") + "6Gi\n" * 42, ("model,sharing", "A100-80GB,mig"), 8),
            (alike(12, "profile", "2g.20gb"), ("model,sharing", "A100-80GB,mig:3g.40gb+2g.20gb"), 12),
            (alike(6, "gpus,res:nic", "1,1"), ("gpus,res:nic", "8,2"), 3),
            (alike(6, "gpus,group,max_per_node", "1,web,2"), ("gpus", "8"), 3),
            (alike(250, "gpu_fraction", "0.01"), ("gpus", "1"), 3),
        ]
        for jobs, node, nodes in cases:
            with self.subTest(node=node):
                self.assertEqual(self.bound(jobs, node), (nodes, "configuration_lp"))

    def test_it_is_taken_at_the_peak(self):
        jobs = "arrival,duration,gpus\n0,10,1\n5,10,1\n10,10,1\n12,1,1\n30,99,1\n"
        for words in (["--queue", "none"], ["--target", "wait_s.max<=0"],
                      ["--target", "nofit.count<=0"]):
            self.assertEqual(self.bound(jobs, ("gpus", "1"), *words), (3, "configuration_lp"))

    def test_the_work_bound_leaves_out_the_jobs_that_may_wait(self):
        # 40 hours of work must end within 4 hours; under p50, only 20 of them.
        jobs = alike(40, "arrival,duration,gpus", "0,1h,1")
        self.assertEqual(self.bound(jobs, ("gpus", "1"), "--target", "wait_s.max<=3h"), (10, "work"))
        self.assertEqual(self.bound(jobs, ("gpus", "1"), "--target", "wait_s.p50<=3h"), (5, "work"))

    def test_thousands_of_different_requests_are_rounded_down(self):
        jobs = "gpu_memory_mib\n" + "".join(f"{41000 + 3 * i}\n" for i in range(600))
        bound, _ = self.bound(jobs, ("gpus,gpu_memory", "1,70Gi"), "--max-trials", "20")
        self.assertEqual(bound, 600)

    def test_a_running_pod_keeps_a_node_that_its_taint_now_bars(self):
        pod = {"kind": "Pod", "metadata": {"name": "p"}, "status": {"phase": "Running"},
               "spec": {"nodeName": "old", "containers": [
                   {"name": "c", "resources": {"limits": {"nvidia.com/gpu": "2"}}}]}}
        running = self.write("pods.json", json.dumps({"kind": "List", "items": [pod]}))
        plan = self.plan("gpus\n2\n", "--running", running, cluster="node,gpus,taints\nold,2,x\n")
        self.assertEqual((plan["cost_per_hour"], plan["lower_bound_cost_per_hour"]), (6, 6))


class Systems(PlanCase):
    def test_a_system_chooses_among_what_is_bought_not_what_is_on_offer(self):
        # AIM Engine would prefer the dear type, but only where the cluster has it.
        system = ["--system", "aim", "--system-option",
                  f"templates={ROOT}/scenarios/data/aim-templates.csv"]
        types = "node,model,gpus,cost_per_hour\ndear,MI325X,4,100\ncheap,MI300X,8,10\n"
        plan = self.plan(alike(2, "duration,aim_model", "2h,chat"), *system, "--target",
                         "wait_s.max<=0", types=types)
        self.assertEqual((added(plan), plan["proved"]), ({"cheap": 1}, True))
        self.assertLessEqual(plan["lower_bound_cost_per_hour"], 10)

    def test_under_every_system_run_repeats_the_plan(self):
        types = ("node,model,gpus,cpu,memory,cost_per_hour\n"
                 "h,H100-80GB,4,64,512Gi,12\nl,L40S,2,32,256Gi,5\n")
        today = "node,model,gpus,cpu,memory\nold,L40S,4,64,512Gi\n"
        for system, more in itertools.product(("aim", "gpustack", "hami", "kai", "kamiwaza"),
                                              ((), ("--load", "2", "--growth", "2"))):
            with self.subTest(system=system, more=more):
                plan = self.plan(random_jobs(1, 30), "--system", system, "--target", "wait_s.p95<=60",
                                 *more, "--out", "out", "--no-plots", types=types, cluster=today)
                run = self.json("run", "--system", system, "--cluster", "out/cluster.csv",
                                "--workload", "out/workload.csv" if more else "jobs.csv")
                for section in ("jobs", "wait_s", "utilization"):
                    self.assertEqual(run[section], plan["summary"][section])
                self.assertLessEqual(plan["lower_bound_cost_per_hour"], plan["cost_per_hour"])


class NoPlan(PlanCase):
    def test_the_jobs_that_no_node_holds_are_named(self):
        jobs = "job,gpus,models\nfine,1,\nhuge,16,\npicky,1,H200\n"
        plan = self.plan(jobs, "--out", "out", "--no-plots", status=1)
        self.assertEqual((plan["feasible"], plan["proved"], plan["add"], plan["cost_per_hour"]),
                         (False, True, [], None))
        self.assertEqual([(job["job"], job["reason"]) for job in plan["blame"]["jobs"]],
                         [("huge", "insufficient_gpu_count"), ("picky", "model_mismatch")])
        self.assertFalse((self.folder / "out/cluster.csv").exists())
        self.assertIn("picky", self.read("out/report.html"))
        self.assertIn("huge", self.packsim(*self.files(jobs), status=1).stdout)

    def test_too_little_supply_names_the_jobs_that_wait(self):
        words = self.files(alike(30, "arrival,duration,gpus", "0,60,1"),
                           "gpus,cost_per_hour,max_count\n8,20,2\n")
        plan = self.json(*words, "--target", "wait_s.max<=10", status=1)
        self.assertEqual((plan["blame"]["count"], plan["blame"]["jobs"][0]["wait_s"]), (14, 60))
        self.assertIn("and 4 more", self.packsim(*words, "--target", "wait_s.max<=10", status=1).stdout)

    def test_targets_may_contradict_each_other(self):
        done = self.packsim(*self.files(alike(3, "gpus", "1")), "--target",
                            "utilization.allocated>=90%", status=1)
        self.assertIn("No purchase was found", done.stdout)

    def test_a_null_fails(self):
        self.plan(alike(3, "gpus", "1"), "--target", "fill.allocated_at_100>=0", status=1)


class BadInput(PlanCase):
    def test_options(self):
        words = self.files(alike(3, "gpus", "1"))
        for more, message in [
            (["--target", "wait.p95<=1h"], "did you mean 'wait_s.p95'"),
            (["--target", "wait_s.p95<=+5%"], "baseline"),
            (["--target", "wait_s.p95"], "in quotes"),
            (["--target", "nofit.count<=1"] * 17, "more than 16"),
            (["--growth", "30%"], "write 1.3"),
            (["--spare", "-1"], "--spare"),
            (["--seeds", "1..2000"], "at most 1000"),
            (["--load", "1.2"], "no cluster"),
            (["--try-sharing", "fractonal"], "--try-sharing"),
        ]:
            with self.subTest(more=more):
                self.assertIn(message, self.refused(*words, *more))
        self.assertIn("--add", self.refused("plan", "--workload", "jobs.csv"))

    def test_node_types(self):
        for types, message in [
            ("node,gpus,cost_per_hour\na,8,20\nb,4,\n", "types.csv:3: cost_per_hour"),
            ("node,gpus,cost_per_hour\na,8,0\n", "free and unlimited"),
            ("node,gpus,cost_per_hour\na,8,1e12\n", "cost_per_hour"),
            (alike(129, "gpus,cost_per_hour", "8,20"), "more than 128"),
        ]:
            with self.subTest(types=types):
                self.assertIn(message, self.refused(*self.files(alike(3, "gpus", "1"), types)))

    def test_an_input_is_never_overwritten(self):
        self.write("cluster.csv", "gpus\n2\n")
        words = self.files(alike(3, "gpus", "1"))
        self.refused(*words, "--cluster", "cluster.csv", "--out", ".", "--no-plots")
        self.assertEqual(self.read("cluster.csv"), "gpus\n2\n")


class Page(PlanCase):
    def test_it_leads_with_the_answer_and_has_its_plots(self):
        types = 'node,gpus,cost_per_hour\n"<b>&",8,20.25\npair,2,6\n'
        words = self.files(random_jobs(1, 150), types, "count,gpus,cost_per_hour\n10,8,10\n")
        done = self.packsim(*words, "--target", "wait_s.p95<=30s", "--growth", "2", "--spare", "1",
                            "--out", "out")
        self.assertTrue(done.stdout.startswith("Add "))
        page = self.read("out/report.html")
        for part in ("Add ", "&lt;b&gt;&amp;", "20.25", "This assumes"):
            self.assertIn(part, page)
        self.assertNotIn("<b>&", page)
        for plot in ("options", "spend", "growth"):
            self.assertIn("</svg>", self.read(f"out/{plot}.svg"))

    def test_the_built_in_scenario(self):
        plan = self.json("plan", "budget", "--seeds", "1", "--spare", "0", "--max-trials", "10")
        self.assertLessEqual(plan["targets"][0]["planned"], 3600)
        self.assertGreater(plan["targets"][0]["today"], 3600)
