"""Worked examples of the rules of Slurm's queue that its twin leaves out."""

from harness import ProgramTest

MULTIFACTOR = "PriorityType=priority/multifactor"
BY_QOS = ("PreemptType=preempt/qos", "PreemptMode=REQUEUE", "qos/low/Priority=1",
          "qos/high/Preempt=low")


class Rules(ProgramTest):
    def play(self, jobs, *settings, nodes="node,count,model,gpus,cpu\nn,1,L4,4,16\n", more=()):
        """Every job's starts in whole minutes, which the cycles' delays do not reach."""
        options = [word for setting in settings for word in ("--system-option", setting)]
        self.summary = self.json("run", "--system", "slurm", "--cluster",
                                 self.write("nodes.csv", nodes), "--workload",
                                 self.write("jobs.csv", jobs), *options, *more, "--out", "out",
                                 "--no-plots")
        self.nodes, starts = {}, {row["job"]: set() for row in self.rows("out/jobs.csv")}
        for row in self.rows("out/placements.csv"):
            starts[row["job"]].add(int(float(row["start_s"]) // 60))
            self.nodes.setdefault(row["job"], []).append(row["node"])
        return {job: sorted(minutes) for job, minutes in starts.items()}

    def factor(self, name):
        return {
            row["job"]: int(row[name])
            for row in self.rows("out/priorities.csv") if row["event"] == "eligible"
        }

    def notices(self):
        return {notice["code"] for notice in self.summary["notices"]}

    # ---- Preemption

    URGENT = "job,arrival,duration,gpus,qos\nvictim,0,1h,4,low\nurgent,10m,20m,4,high\n"

    def test_a_victim_runs_out_its_grace_time(self):
        self.assertEqual(self.play(self.URGENT, *BY_QOS), {"victim": [0, 30], "urgent": [10]})
        self.assertEqual(self.play(self.URGENT, *BY_QOS, "qos/low/GraceTime=00:05:00"),
                         {"victim": [0, 35], "urgent": [15]})

    def test_a_victim_may_end_within_its_grace_time(self):
        self.assertEqual(self.play(self.URGENT, *BY_QOS, "qos/low/GraceTime=02:00:00"),
                         {"victim": [0], "urgent": [60]})

    def test_a_job_is_exempt_for_a_while(self):
        self.assertEqual(self.play(self.URGENT, *BY_QOS, "PreemptExemptTime=00:25:00"),
                         {"victim": [0, 45], "urgent": [25]})

    def test_a_cancelled_victim_is_not_run_again(self):
        self.assertEqual(self.play(self.URGENT, *BY_QOS, "qos/low/PreemptMode=cancel"),
                         {"victim": [0], "urgent": [10]})
        self.assertIn("SlurmCancelled", self.notices())

    def test_a_higher_tier_preempts_only_what_it_must(self):
        jobs = ("job,arrival,duration,gpus,partition\n"
                "old,0,1h,2,low\nsmall,1m,1h,1,low\nyoung,2m,1h,1,low\nurgent,10m,20m,1,high\n")
        settings = ("PreemptType=preempt/partition_prio", "PreemptMode=REQUEUE",
                    "partition/high/PriorityTier=2", "partition/low/PriorityTier=1",
                    "PreemptParameters=youngest_first")
        self.assertEqual(self.play(jobs, *settings),
                         {"old": [0], "small": [1], "young": [2, 30], "urgent": [10]})

    def test_a_job_whose_node_fails_is_requeued_after_two_minutes(self):
        events = self.write("events.csv", "time,node,change\n10m,n-0,down\n")
        starts = self.play("job,arrival,duration,gpus\na,0,1h,1\n", more=("--events", events),
                           nodes="node,model,gpus\nn-0,L4,1\nn-1,L4,1\n")
        self.assertEqual(starts, {"a": [0, 12]})

    # ---- Backfill

    # The wide job is planned for 1 h. The long one would delay it, and the short one would not.
    BLOCKED = ("job,arrival,duration,time_limit,gpus,user,qos\nfirst,0,1h,1h,2,a,normal\n"
               "wide,1m,1h,1h,4,b,big\nlong,2m,2h,2h,1,c,normal\nshort,3m,10m,10m,1,c,normal\n")

    def test_a_reservation_lets_only_the_short_job_pass(self):
        self.assertEqual(self.play(self.BLOCKED),
                         {"first": [0], "wide": [60], "long": [120], "short": [3]})

    def test_without_a_reservation_the_long_job_delays_the_wide_one(self):
        for setting in ("bf_window=30", "bf_min_age_reserve=600", "qos/big/Flags=NoReserve"):
            with self.subTest(setting):
                self.assertEqual(self.play(self.BLOCKED, setting),
                                 {"first": [0], "wide": [122], "long": [2], "short": [3]})

    def test_backfill_does_not_reach_a_job_past_its_caps(self):
        for setting in ("bf_max_job_test=2", "bf_max_job_user=1", "bf_max_job_part=2",
                        "bf_max_job_assoc=1", "SchedulerType=sched/builtin"):
            with self.subTest(setting):
                self.assertGreaterEqual(self.play(self.BLOCKED, setting)["short"], [60])

    def test_a_job_with_no_limit_is_expected_to_run_for_a_year(self):
        starts = self.play(self.BLOCKED.replace("first,0,1h,1h", "first,0,1h,"))
        self.assertEqual((starts["long"], starts["wide"]), ([2], [122]))

    def test_a_reservation_keeps_shared_gpus_from_starving_a_job(self):
        jobs = "job,arrival,duration,time_limit,gpus,profile\nwhole,30,10m,10m,1,7g.80gb\n"
        jobs += "".join(f"small{i},{10 * i}m,25m,25m,1,1g.10gb\n" for i in range(10))
        starts = self.play(jobs, nodes="node,model,gpus,sharing\nn,A100-80GB,1,mig\n")
        self.assertEqual(starts["whole"], [25])

    # ---- Nodes

    def test_least_loaded_nodes(self):
        jobs = "job,arrival,duration,cpu\na,0,1h,4\nb,1m,1h,2\nc,2m,1h,1\n"
        nodes = "node,cpu\nx,8\ny,8\n"
        self.play(jobs, nodes=nodes)
        self.assertEqual(self.nodes, {"a": ["x"], "b": ["x"], "c": ["x"]})
        self.play(jobs, "SelectTypeParameters=CR_Core_Memory,CR_LLN", nodes=nodes)
        self.assertEqual(self.nodes, {"a": ["x"], "b": ["y"], "c": ["y"]})

    def test_a_job_keeps_to_one_vendor(self):
        self.play("job,arrival,duration,gpus,replicas\na,0,1h,1,2\n",
                  nodes="node,model,gpus\nx,L4,2\ny,MI300X,2\nz,L4,2\n")
        self.assertEqual(self.nodes, {"a": ["x", "z"]})

    def test_replicas_need_nodes_of_their_own(self):
        self.assertEqual(self.play("job,arrival,duration,gpus,replicas\na,0,1h,1,2\n"), {"a": []})
        self.assertIn("SlurmRefused", self.notices())

    # ---- Limits

    TWO = ("job,arrival,duration,gpus,account,user,qos,partition\n"
           "a,0,1h,1,x,u,q,p\nb,0,1h,1,x,u,q,p\n")

    def test_the_first_place_that_sets_a_limit_holds(self):
        user, own = "user/x/u/MaxJobs=1", "qos/q/MaxJobsPU=2"
        partition = ("qos/pq/MaxJobsPU=1", "partition/p/QOS=pq")
        for settings, start in (((user, ), 60), ((user, own), 0), ((user, own, *partition), 60),
                                ((user, own, *partition, "qos/q/Flags=OverPartQOS"), 0)):
            with self.subTest(settings):
                self.assertEqual(self.play(self.TWO, *settings)["b"], [start])

    def test_a_limit_on_nodes_counts_each_once(self):
        starts = self.play(self.TWO + "c,0,1h,1,x,u,q,p\n", "account/x/GrpTRES=node=1",
                           nodes="node,count,model,gpus\nn,2,L4,2\n")
        self.assertEqual(starts, {"a": [0], "b": [0], "c": [60]})

    def test_a_typed_limit_binds_only_typed_requests(self):
        jobs = "job,arrival,duration,gpus,account,models\na,0,1h,1,x,\nb,0,1h,1,x,\nc,0,1h,1,x,L4\n"
        self.assertEqual(self.play(jobs, "account/x/GrpTRES=gres/gpu:l4=1"),
                         {"a": [0], "b": [0], "c": [60]})

    def test_billing_weights(self):
        """Each job is billed 1 CPU and 10 for its GPU."""
        for limit, start in ((21, 60), (22, 0)):
            starts = self.play(self.TWO, "partition/p/TRESBillingWeights=CPU=1,GRES/gpu=10",
                               f"account/x/GrpTRES=billing={limit}")
            self.assertEqual(starts["b"], [start])

    def test_a_job_that_could_never_meet_a_limit_is_rejected(self):
        jobs = "job,arrival,duration,time_limit,gpus,account,qos,partition\na,0,1h,2h,2,x,q,p\n"
        for setting, code in (("partition/p/MaxTime=60",
                               "PartitionLimit"), ("partition/p/State=DOWN", "PartitionDown"),
                              ("qos/q/MaxTRES=gres/gpu=1", "QOSLimit"), ("qos/q/MinTRES=gres/gpu=3",
                                                                         "QOSLimit"),
                              ("account/x/GrpTRES=gres/gpu=1", "AssociationLimit"),
                              ("account/x/MaxTRESPerNode=gres/gpu=1", "AssociationLimit")):
            with self.subTest(setting):
                self.assertEqual(self.play(jobs, setting), {"a": []})
                self.assertEqual(self.summary["refusals"], {code: 1})

    # ---- Priority

    def shares(self, *settings):
        """x has 3 of 4 shares and has used half; u has used all of that."""
        self.write(
            "shares.txt", "Account|User|RawShares|RawUsage\nroot|||1000\n x||3|500\n  x|u|1|500\n"
            "  x|v|1|0\n y||1|500\n  y|w|1|500\n")
        self.play(
            "job,arrival,duration,gpus,account,user\nu,0,1h,1,x,u\nv,0,1h,1,x,v\nw,0,1h,1,y,w\n",
            MULTIFACTOR, "PriorityWeightFairshare=9000", "shares=shares.txt", *settings)
        return self.factor("fairshare")

    def test_fair_tree_begins_from_sshare(self):
        self.assertEqual(self.shares(), {"v": 9000, "u": 6000, "w": 3000})

    def test_the_classic_formula(self):
        """2 ** -(effective usage / shares), where v's usage is half of what x has used."""
        self.assertEqual(
            self.shares("PriorityFlags=NO_FAIR_TREE"), {
                "u": round(9000 * 2**(-0.5 / 0.375)), "v": round(9000 * 2**(-0.25 / 0.375)),
                "w": round(9000 * 2**(-0.5 / 0.25))
            })

    def test_the_factors_that_never_change(self):
        jobs = ("job,arrival,duration,time_limit,gpus,cpu,account,partition\n"
                "a,0,1m,10m,1,4,x,p\nb,0,1m,2m,2,8,y,q\n")
        settings = (MULTIFACTOR, "PriorityWeightTRES=CPU=400,GRES/gpu=4000",
                    "PriorityWeightPartition=1000", "PriorityWeightAssoc=1000",
                    "PriorityWeightJobSize=800", "partition/p/PriorityJobFactor=2",
                    "partition/q/PriorityJobFactor=8", "account/x/Priority=10",
                    "account/y/Priority=5")
        self.play(jobs, *settings)
        self.assertEqual([
            self.factor(name)
            for name in ("tres", "partition_factor", "assoc", "jobsize", "priority")
        ], [{"a": 1100, "b": 2200}, {"a": 250, "b": 1000}, {"a": 1000, "b": 500},
            {"a": 500, "b": 600}, {"a": 2850, "b": 4300}])
        self.play(jobs, *settings, "PriorityFavorSmall=yes")
        self.assertEqual(self.factor("jobsize"), {"a": 300, "b": 200})
        self.play(jobs, *settings, "PriorityFlags=SMALL_RELATIVE_TO_TIME,NO_NORMAL_PART")
        self.assertEqual((self.factor("jobsize"), self.factor("partition_factor")),
                         ({"a": 80, "b": 400}, {"a": 2000, "b": 8000}))

    def test_a_job_keeps_its_age_from_before_the_run(self):
        self.play("job,arrival,duration,gpus,eligible\na,2h,1m,1,1h\nb,2h,1m,1,\n", MULTIFACTOR,
                  "PriorityWeightAge=1000", "PriorityMaxAge=240")
        self.assertEqual(self.factor("age"), {"a": 250, "b": 0})

    def test_a_run_ends_though_priorities_go_on_moving(self):
        starts = self.play("job,arrival,duration,gpus\nendless,0,,4\nstuck,1m,1h,1\n", MULTIFACTOR,
                           "PriorityWeightAge=1000", "PriorityCalcPeriod=1")
        self.assertEqual(starts, {"endless": [0], "stuck": []})
