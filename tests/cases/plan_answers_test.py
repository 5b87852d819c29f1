"""Inputs on which a plan could mislead, and their relatives."""

import json

from harness import ProgramTest, plain_build_only

FILES = ["--cluster", "nodes.csv", "--workload", "jobs.csv", "--add", "offers.csv"]
AT_ONCE = ["--target", "wait_s.max<=0"]


def added(plan):
    return {entry["node"]: entry["count"] for entry in plan["add"]}


def notices(plan, code):
    return " ".join(notice["message"] for notice in plan["notices"] if notice["code"] == code)


def pod(name, gpus, node=None, owner=None, **spec):
    metadata = {"name": name, "ownerReferences": [{"kind": owner, "name": "o"}] if owner else []}
    requests = {"cpu": "100m", **({"nvidia.com/gpu": gpus} if gpus else {})}
    spec.update({"containers": [{
        "name": "c",
        "resources": {
            "requests": requests
        }
    }]}, **({
        "nodeName": node
    } if node else {}))
    return {
        "kind": "Pod",
        "metadata": metadata,
        "spec": spec,
        "status": {
            "phase": "Running" if node else "Pending"
        }
    }


class PlanTest(ProgramTest):

    def files(self, nodes, jobs, offers):
        for name, text in (("nodes.csv", nodes), ("jobs.csv", jobs), ("offers.csv", offers)):
            self.write(name, text)
        return FILES

    def pods(self, *items):
        return ["--running", self.write("pods.json", json.dumps({"kind": "List", "items": items}))]

    def said(self, *words, **options):
        return " ".join(self.packsim("plan", *words, **options).stdout.split())


class Spares(PlanTest):

    def test_no_decoy_is_bought_and_the_worst_node_is_named(self):
        self.use_case("answers/spare-decoy")
        plan = self.json("plan", *FILES, *AT_ONCE, "--spare", 1)
        self.assertEqual(added(plan), {"h100x4": 1})
        self.assertIn(plan["spare"]["worst"], (["h-0"], ["h-1"]))
        self.assertIn(f"worst to lose is {plan['spare']['worst'][0]}",
                      self.said(*FILES, *AT_ONCE, "--spare", 1))

    def test_a_decoy_that_one_job_can_use_is_no_spare_for_the_others(self):
        self.use_case("answers/spare-decoy")
        self.write("jobs.csv", self.read("jobs.csv") + "small,2d,1h,1,\n")
        self.assertEqual(added(self.json("plan", *FILES, *AT_ONCE, "--spare", 1)), {"h100x4": 1})

    def test_the_worst_two_may_be_of_two_kinds(self):
        # Job x needs a, b or a new one, and y needs b, c or a new one; the big nodes serve neither.
        words = self.files("node,gpus,labels\nbig[1-2],8,\na,1,x=1\nb,1,x=1|y=1\nc,1,y=1\n",
                           "job,gpus,selector\nx,1,x=1\ny,1,y=1\n",
                           "node,gpus,labels,cost_per_hour\nboth,1,x=1|y=1,3\n")
        plans = [
            self.json("plan", *words, "--spare", spare, "--policy", "first-fit")
            for spare in (0, 1, 2)
        ]
        self.assertEqual([added(plan) for plan in plans], [{}, {}, {"both": 1}])
        self.assertEqual(len(set(plans[2]["spare"]["worst"]) - {"big1", "big2"}), 2)

    def test_sharing_and_headroom_allow_for_the_worst_node_too(self):
        self.write("nodes.csv", "node,model,gpus\nidle,T4,8\nh[1-2],H100-80GB,1\n")
        self.write("jobs.csv", "job,gpus,models\na,1,H100\nb,1,H100\n")
        plan = self.json("plan", *FILES[:4], "--target", "nofit.count<=0", "--spare", 1, status=1)
        self.assertEqual((plan["spare"]["worst"], plan["headroom"]["holds_to_growth"]),
                         (["h1"], None))

    def test_it_says_when_there_are_too_many_sets_to_try(self):
        rows = "".join(f"n{i},{1 + i % 2}\n" for i in range(2000))
        words = self.files("node,gpus\n" + rows, "job,gpus\na,1\n",
                           "node,gpus,cost_per_hour\nn,1,1\n")
        plan = self.json("plan", *words, "--spare", 1, "--seeds", "1..20", "--answer-only")
        self.assertFalse(plan["spare"]["complete"])
        self.assertIn(str(plan["spare"]["sets_tried"]), notices(plan, "SpareSampled"))


class Snapshots(PlanTest):

    def test_a_daemon_goes_down_with_its_spare_node(self):
        self.use_case("answers/spare-daemonset")
        plan = self.json("plan", "--cluster", "nodes.json", "--running", "running.json", "--add",
                         "offers.csv", "--spare", 1)
        self.assertEqual((plan["feasible"], added(plan)), (True, {}))

    def test_a_daemon_on_a_down_node_is_no_demand(self):
        self.use_case("answers/daemonset-on-down-node")
        words = ["--cluster", "nodes.yaml", "--running", "running.yaml", "--workload", "jobs.csv"]
        for more in ([], ["--growth", 2], ["--system", "kai"]):
            plan = self.json("plan", *words, "--add", "offers.csv", "--target", "wait_s.p95<=1h",
                             *more)
            self.assertEqual(added(plan), {"l4": 1})
        self.assertEqual(self.json("run", *words)["jobs"]["total"], 2)

    def test_growth_copies_no_daemon_and_the_written_workload_keeps_them(self):
        self.write("nodes.csv", "node,model,gpus\nn1,L4,1\nn2,L4,1\n")
        self.write("offers.csv", "node,model,gpus,cost_per_hour\nl4,L4,1,1\n")
        running = self.pods(pod("proxy", 0, "n1", "DaemonSet"), pod("static", 0, "n1", "Node"),
                            pod("llm", 1, "n1", "ReplicaSet"))
        plan = self.json("plan", "--cluster", "nodes.csv", *running, "--add", "offers.csv",
                         "--growth", 3, "--out", "out", "--no-plots")
        self.assertEqual(added(plan), {"l4": 1})
        self.assertEqual([(row["job"], row["daemon"]) for row in self.rows("out/workload.csv")],
                         [("proxy", "yes"), ("static", "yes"), ("llm", ""), ("llm#2", ""),
                          ("llm#3", "")])
        self.assertIn("DaemonSet", " ".join(plan["assumptions"]))

    def test_running_jobs_dilute_no_wait(self):
        self.use_case("answers/running-dilutes-waits")
        words = ["plan", *FILES, "--target", "wait_s.p95<=1h"]
        self.assertEqual(added(self.json(*words, "--running", "running.csv")), {"h": 11})
        for more in (["--growth", 2], ["--growth", 1.5], ["--spare", 1]):
            self.assertEqual(added(self.json(*words, *more, "--running", "running.csv")),
                             added(self.json(*words, *more)), more)

    def test_pending_pods_are_demand_for_a_plan_and_a_notice_elsewhere(self):
        self.write("nodes.csv", "node,model,gpus\nn1,L4,2\n")
        self.write("offers.csv", "node,model,gpus,cost_per_hour\nl4,L4,2,1\n")
        words = [
            "--cluster", "nodes.csv", *self.pods(pod("a", 2, "n1"), pod("b", 2), pod("c", 1),
                                                 pod("d", 1), pod("agent", 0, None, "DaemonSet"))
        ]
        plan = self.json("plan", *words, "--add", "offers.csv")
        self.assertEqual((added(plan), notices(plan, "PendingPods")), ({"l4": 2}, ""))
        self.assertIn("Pending pods (3)", " ".join(plan["assumptions"]))
        self.assertIn("no room for 3 pods", self.said(*words))
        self.write("b.json", json.dumps(pod("b", 2)))
        self.assertEqual(added(self.json("plan", *words, "--add", "offers.csv", "--workload",
                                         "b.json")), {"l4": 2})
        for command in ("run", "inspect"):
            self.assertIn("3 of the pods", notices(self.json(command, *words), "PendingPods"))

    def test_a_pod_that_no_purchase_could_help_goes_with_its_node(self):
        self.write("nodes.csv", "node,model,gpus,labels\ncontrol,,0,role=c\ng[1-2],L4,1,\n")
        self.write("offers.csv", "node,model,gpus,cost_per_hour\nl4,L4,1,1\n")
        running = self.pods(pod("dns", 0, "control", nodeSelector={"role": "c"}), pod("a", 1, "g1"))
        plan = self.json("plan", "--cluster", "nodes.csv", *running, "--add", "offers.csv",
                         "--spare", 1)
        self.assertEqual(added(plan), {})
        self.assertIn("(1) go down with their node", " ".join(plan["assumptions"]))

    def test_a_repack_that_makes_room_for_a_pending_pod_is_a_remedy(self):
        self.write("nodes.csv", "node,model,gpus\ng[1-2],L4,2\n")
        self.write("offers.csv", "node,model,gpus,cost_per_hour\nl4,L4,2,3\n")
        running = self.pods(pod("a", 1, "g1"), pod("b", 1, "g2"), pod("c", 2))
        plan = self.json("plan", "--cluster", "nodes.csv", *running, "--add", "offers.csv")
        self.assertEqual([(each["change"], each["add"]) for each in plan["remedies"]],
                         [("repack", [])])

    def test_a_repack_names_its_remedy_and_the_remedy_works(self):
        self.use_case("answers/repack-priority")
        self.assertIn("`assume: {set: {preemptible: yes}}`",
                      self.said("--cluster", "nodes.json", "--running", "running.json"))
        self.write(
            "s.yaml",
            "cluster: nodes.json\nrunning: running.json\nassume: {set: {preemptible: yes}}\n")
        repack = self.json("plan", "s.yaml")["repack"]
        self.assertEqual((repack["nodes_freed"], len(repack["moves"])), (1, 1))


class Growth(PlanTest):

    @plain_build_only
    def test_independent_users_need_less_and_each_mode_prices_the_other(self):
        self.use_case("answers/growth-independent")
        cloned = self.json("plan", "scenario.yaml", "--growth", 2)
        independent = self.json("plan", "scenario.yaml", "--growth", 2, "--growth-mode",
                                "independent")
        self.assertEqual(added(cloned), {"n": 22})
        self.assertIn(added(independent)["n"], range(13, 21))
        self.assertEqual(cloned["other_growth_mode"]["add"], independent["add"])
        self.assertEqual(independent["other_growth_mode"]["add"], cloned["add"])

    def copies(self, arrivals, growth):
        rows = "".join(f"j{i},{at},60,1\n" for i, at in enumerate(arrivals))
        words = self.files("node,gpus\nn,8\n", "job,arrival,duration,gpus\n" + rows,
                           "node,gpus,cost_per_hour\nm,8,1\n")
        self.packsim("plan", *words, "--growth", growth, "--growth-mode", "independent", "--out",
                     "out", "--no-plots")
        grown = {row["job"]: float(row["arrival"]) for row in self.rows("out/workload.csv")}
        self.assertEqual(len(grown), len(arrivals) * growth)
        self.assertEqual([grown[f"j{i}"] for i in range(len(arrivals))], arrivals)
        return [[grown[f"j{i}#{copy}"] for i in range(len(arrivals))]
                for copy in range(2, growth + 1)]

    def test_a_copy_keeps_its_hour_and_weekday_and_stays_in_the_trace(self):
        for days, cycle in ((30, 7 * 86400), (5, 86400)):
            arrivals = [day * 86400 + hour * 3600 for day in range(days) for hour in (0, 9, 12, 18)]
            layers = self.copies(arrivals, 3)
            for layer in layers:
                self.assertTrue(all(0 <= at <= days * 86400 + 3600 for at in layer))
                for before, after in list(zip(arrivals, layer))[1::4]:
                    self.assertLessEqual(abs((after - before + cycle / 2) % cycle - cycle / 2),
                                         3600)
                    self.assertGreater(abs(after - before), cycle / 2)
            self.assertGreater(abs(layers[0][1] - layers[1][1]), cycle / 2)

    def test_a_burst_stays_a_burst(self):
        layer, = self.copies([0, 0, 0, 5000, 5000, 9000], 2)
        self.assertEqual((len(set(layer[:3])), len(set(layer))), (1, 3))
        self.assertNotEqual(layer[0], 0)


class RowOrder(PlanTest):
    WORDS = ["--workload", "jobs.csv", "--add", "offers.csv", "--target", "nofit.count<=0"]

    def test_a_cheaper_order_is_given_and_can_be_deployed(self):
        self.use_case("answers/row-order")
        plan = self.json("plan", *self.WORDS, "--out", "out", "--no-plots")
        self.assertEqual((added(plan), added(plan["reordered"])), ({"h": 3}, {"h": 2}))
        self.assertIn("order of the rows matters", notices(plan, "RowOrder"))
        self.write("two.csv", "node,count,model,gpus\nh,2,H100-80GB,1\n")
        self.assertEqual(
            self.json("run", "--cluster", "two.csv", "--workload",
                      "out/reordered.csv")["nofit"]["count"], 0)

    def test_a_lucky_order_is_pointed_out(self):
        self.use_case("answers/row-order")
        self.write("jobs.csv", "job,gpu_memory\nd,45GiB\nc,45GiB\nb,30GiB\na,30GiB\n")
        plan = self.json("plan", *self.WORDS)
        self.assertEqual(added(plan), {"h": 2})
        self.assertIn("smallest jobs first", notices(plan, "RowOrder"))

    def test_jobs_that_never_end_are_a_list_whenever_they_came(self):
        self.use_case("answers/row-order")
        self.write("jobs.csv", "arrival,gpu_memory\n1,30GiB\n2,30GiB\n3,45GiB\n4,45GiB\n")
        self.assertEqual(added(self.json("plan", *self.WORDS)["reordered"]), {"h": 2})

    def test_it_says_so_where_only_some_other_order_might_do_better(self):
        self.use_case("answers/row-order")
        self.write("jobs.csv", "gpu_memory\n" + "32GiB\n" * 2 + "23GiB\n" * 4)
        self.assertIn("as little as 6", notices(self.json("plan", *self.WORDS), "RowOrder"))

    def test_alike_jobs_have_no_order(self):
        self.use_case("answers/row-order")
        self.write("jobs.csv", "job,gpu_memory\na,30GiB\nb,30GiB\nc,30GiB\n")
        self.assertNotIn("order", self.said(*self.WORDS))


class Layouts(PlanTest):

    def layouts(self):
        plan = self.json("plan", *FILES[:4], *AT_ONCE, "--out", "out", "--no-plots")
        self.assertTrue(plan["fixed_mig"]["meets_targets"])
        run = self.json("run", "--cluster", "out/cluster-mig.csv", "--workload", "jobs.csv")
        self.assertEqual((run["jobs"]["started"], run["wait_s"]["max"]), (3, 0))

    def test_the_layout_goes_on_the_node_that_the_jobs_select(self):
        self.use_case("answers/mig-layout-missed")
        self.layouts()

    def test_the_layout_goes_on_the_node_that_is_too_small_for_the_others(self):
        self.write(
            "nodes.csv",
            "node,model,gpus,sharing\ni1,A100-80GB,1,exclusive\nb[1-3],A100-80GB,4,exclusive\n")
        self.write(
            "jobs.csv", "job,arrival,duration,gpus,gpu_memory,replicas\n"
            "train,0,4h,4,,3\nnb1,0,4h,1,18GiB,\nnb2,0,4h,1,18GiB,\n")
        self.layouts()


class NothingHelps(PlanTest):
    JOBS = "job,arrival,duration,gpus,models,cpu,queue\na,0,1h,2,A100,8,q\nb,0,1h,2,A100,8,q\n"

    def test_the_jobs_that_miss_and_the_missing_label_come_first(self):
        self.use_case("answers/blame-wrong-jobs")
        words = [*FILES, "--target", "wait_s.max<=2h"]
        blame = self.json("plan", *words, status=1)["blame"]
        self.assertEqual([job["job"] for job in blame["jobs"]],
                         [f"j{n}" for n in range(20, 13, -1)])
        self.assertIn("no node on offer has the label partition/batch", self.said(*words, status=1))

    def test_each_cause_is_named(self):
        self.write("queues.csv", "queue,limit\nq,2\n")
        for offer, more, cause in [("T4,2,8,,", [], "has the GPU model A100"),
                                   ("A100-80GB,1,8,,", [], "can hold it"),
                                   ("A100-80GB,2,4,,", [], "has 8 cores"),
                                   ("A100-80GB,2,8,own,", [], "a taint"),
                                   ("A100-80GB,2,8,,0", [], "raise its max_count"),
                                   ("A100-80GB,2,8,,", ["--queues",
                                                        "queues.csv"], "limit of the queue q")]:
            words = self.files(
                "node,model,gpus\nold,A100-80GB,2\n", self.JOBS,
                f"node,model,gpus,cpu,taints,max_count,cost_per_hour\nnew,{offer},1\n")
            self.assertIn(cause, self.said(*words, *AT_ONCE, *more, status=1)[:240])

    def test_a_target_on_one_queue_blames_that_queue(self):
        words = self.files(
            "node,gpus,labels\nold,1,p=1\n",
            "job,arrival,duration,gpus,selector,queue\n"
            "a,0,1h,1,p=1,x\nb,0,1h,1,p=1,y\nc,0,1h,1,p=1,x\n",
            "node,gpus,cost_per_hour\nnew,1,1\n")
        plan = self.json("plan", *words, "--target", "by_queue.y.wait_max_s<=1m", status=1)
        self.assertEqual([job["job"] for job in plan["blame"]["jobs"]], ["b"])


class Beside(PlanTest):

    def test_the_offers_get_the_notices_that_inspect_gives(self):
        self.use_case("answers/offers-notices")
        words = ["--workload", "jobs.csv", "--add", "offers.csv", "--target", "nofit.count<=0"]
        self.assertIn("max_cuont", self.packsim("plan", *words).stderr)
        self.write("offers.csv",
                   self.read("offers.csv") + "odd,Mystery 9000,1,9,1\nfam,A100,1,9,1\n")
        given = self.json("inspect", "--cluster", "offers.csv")["notices"]
        self.assertGreater(len(given), 2)
        planned = self.json("plan", *words)["notices"]
        self.assertEqual([notice for notice in given if notice not in planned], [])

    def test_assumptions_are_in_the_terminal_and_on_the_page(self):
        words = self.files("node,model,gpus\nold,A100-80GB,1\n",
                           "job,arrival,duration,gpus,cpu\na,0,2h,1,4\nb,1h,2h,1,4\n",
                           "node,model,gpus,cost_per_hour\nnew,L4,1,1\n")
        said = self.said(*words, *AT_ONCE, "--growth", 2, "--out", "out", "--no-plots", "--quiet")
        for part in ("as long on every GPU model", "--growth-mode", "No node fails",
                     "has all the CPU"):
            self.assertIn(part, said)
            self.assertIn(part, self.read("out/report.html"))
        self.assertTrue(notices(json.loads(self.read("out/plan.json")), "SameSpeed"))

    def test_evictions_that_waits_leave_out_are_said(self):
        words = self.files("gpus\n1\n", "arrival,duration,gpus,priority\n0,10h,1,50\n9h,1h,1,90\n",
                           "gpus,cost_per_hour\n1,1\n")
        # The first job begins again at 10 h, so the two take 20 h and 1 h.
        self.assertIn("take 10 h 30 min on average", self.said(*words, *AT_ONCE, "--queue", "fair"))

    def test_only_a_tight_bound_is_a_headline(self):
        self.use_case("answers/row-order")
        for rows, shown in (("a,30GiB\nb,30GiB\nc,45GiB\nd,45GiB\n", False), ("a,45GiB\nb,45GiB\n",
                                                                              True)):
            self.write("jobs.csv", "job,gpu_memory\n" + rows)
            self.packsim("plan", *RowOrder.WORDS, "--out", "out", "--no-plots")
            self.assertEqual("Lower bound" in self.read("out/report.html"), shown)
