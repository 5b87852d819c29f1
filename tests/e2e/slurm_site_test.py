"""What --system slurm makes of nodes and jobs, and `compare` over system options."""

import random

from harness import ProgramTest

HOUR = 3600
CYCLES = 120  # seconds that the scheduler's cycles may add to a start
NODES = "node,model,gpus,cpu,memory_gib\n" + "".join(f"n{i},L4,4,32,64\n" for i in (1, 2, 3))
CONF = ("SelectType=select/cons_tres\nPartitionName=a Nodes=n1 Default=YES\n"
        "PartitionName=b Nodes=n2\nPartitionName=c Nodes=n3\n")


def options(*pairs):
    return [word for pair in pairs for word in ("--system-option", pair)]


class SiteTest(ProgramTest):
    def inputs(self, jobs, conf=CONF, nodes=NODES):
        given = [f"conf={self.write('slurm.conf', conf)}"] if conf else []
        return ["--cluster", self.write("nodes.txt", nodes), "--workload", self.write("jobs.txt",
                                                                                      jobs),
                "--system", "slurm", *options(*given)]

    def run_jobs(self, *arguments):
        """Each job's row; `self.said` has the notices."""
        self.said = self.packsim("run", *arguments, "--out", "out").stderr
        return {row["job"]: row for row in self.rows("out/jobs.csv")}

    def nodes_used(self):
        return {row["job"]: row["node"] for row in self.rows("out/placements.csv")}

    def assert_starts(self, job, seconds):
        self.assertTrue(
            seconds <= float(job["start_s"]) - float(job["arrival_s"]) <= seconds + CYCLES, job)


class Partitions(SiteTest):
    CASE = ("--cluster", "nodes.txt", "--workload", "jobs.txt")
    PLAN = ("plan", *CASE, "--add", "offers.csv", "--target", "wait_s.p95<=2h")

    def test_the_nodes_own_partitions_bind_only_under_slurm(self):
        self.use_case("slurm/partitions")
        self.assert_starts(self.run_jobs(*self.CASE, "--system", "slurm")["2"], 10 * HOUR)
        self.assertEqual(self.nodes_used(), {"1": "g1", "2": "g1"})
        self.assertNotIn("PartitionsNotBinding", self.said)
        self.assert_starts(self.run_jobs(*self.CASE)["2"], 0)
        self.assertIn("do not bind without --system slurm", self.said)

    def test_offers_join_the_partitions_that_they_name(self):
        self.use_case("slurm/partitions")
        done = self.packsim(*self.PLAN, "--system", "slurm")
        self.assertIn("Add 1 × new", done.stdout)
        self.assertIn("so it joins batch, bio", done.stderr)
        self.write("offers.csv", "node,model,gpus,cost_per_hour,partitions\n"
                   "cheap,A100-80GB,4,1,bio\ndear,A100-80GB,4,5,batch|bio\n")
        done = self.packsim(*self.PLAN, "--system", "slurm")
        self.assertIn("Add 1 × dear", done.stdout)
        self.assertNotIn("names no partition", done.stderr)

    def test_jobs_run_only_where_their_partitions_and_selectors_allow(self):
        draw = random.Random(1)
        members = {name: draw.sample(range(8), 3) for name in "abcd"}
        conf = "".join(f"PartitionName={name} Nodes={','.join(f'n{i}' for i in nodes)}\n"
                       for name, nodes in members.items())
        nodes = "node,model,gpus,labels\n" + "".join(f"n{i},L4,4,row={i % 3}\n" for i in range(8))
        named = [draw.sample("abcd", draw.randint(1, 3)) for _ in range(80)]
        jobs = "job,arrival,duration,gpus,partition,selector\n" + "".join(
            f"{i},{i},500,2,{'|'.join(names)},{'row=0||row=1' * (i % 2)}\n"
            for i, names in enumerate(named))
        self.run_jobs(*self.inputs(jobs, conf, nodes))
        used = self.nodes_used()
        for i, names in enumerate(named):
            allowed = {f"n{n}" for name in names for n in members[name] if i % 2 == 0 or n % 3 < 2}
            self.assertIn(used.get(str(i)), allowed or {None})

    def test_a_job_that_names_none_takes_the_default(self):
        inputs = self.inputs("job,arrival,duration,gpus\nx,0,1h,4\ny,0,1h,4\n")
        self.assert_starts(self.run_jobs(*inputs)["y"], HOUR)
        self.run_jobs(*inputs, *options("partition/c/Default=YES"))
        self.assertEqual(set(self.nodes_used().values()), {"n3"})

    def test_a_partition_with_no_node_starts_nothing(self):
        self.run_jobs(
            *self.inputs("job,arrival,duration,gpus,partition\nx,0,1h,1,gone\ny,0,1h,1,b\n"))
        self.assertEqual(self.nodes_used(), {"y": "n2"})
        self.assertIn("PartitionWithoutNodes", self.said)

    def test_partitions_cannot_bind_nodes_that_have_none(self):
        jobs = "job,arrival,duration,gpus,partition\nx,0,1h,4,a\ny,0,1h,4,a\n"
        self.assert_starts(self.run_jobs(*self.inputs(jobs, conf=None))["y"], 0)
        self.assertIn("PartitionsNotBinding", self.said)
        self.assert_starts(self.run_jobs(*self.inputs(jobs, "PartitionName=a Nodes=other\n"))["y"],
                           0)
        self.assertIn("list none of these nodes", self.said)

    def test_an_override_moves_nodes_between_partitions(self):
        self.use_case("slurm/partitions")
        for nodes, used in ("g2", {"g2"}), ("g[1-2]", {"g1", "g2"}):
            self.run_jobs(*self.CASE, "--system", "slurm",
                          *options(f"partition/batch/Nodes={nodes}"))
            self.assertEqual(set(self.nodes_used().values()), used)

    def test_the_column_partitions(self):
        inputs = self.inputs("job,arrival,duration,gpus,partition\nx,0,1h,1,c\n", None,
                             'node,model,gpus,partition\nn1,L4,4,a\nn2,L4,4,"b, c"\n')
        self.run_jobs(*inputs)
        self.assertEqual(self.nodes_used(), {"x": "n2"})
        self.run_jobs(*inputs[:4])
        self.assertIn("column partitions has no effect", self.said)

    def test_node_sets_and_weights(self):
        conf = ("NodeName=n1 Weight=1\nNodeName=n2 Weight=9 Features=ib\n"
                "NodeName=n3 Weight=5 Features=ib\n"
                "NodeSet=fast Feature=ib\nPartitionName=a Nodes=fast Default=YES\n")
        jobs = "job,arrival,duration,gpus\nx,0,1h,1\n"
        self.run_jobs(*self.inputs(jobs, conf))
        self.assertEqual(self.nodes_used(), {"x": "n3"})
        dump = "".join(f"NodeName=n{i} CPUTot=8 Gres=gpu:l4:4 Weight={9 - i} Partitions=a\n"
                       for i in (1, 2))
        self.run_jobs(*self.inputs(jobs, None, dump))
        self.assertEqual(self.nodes_used(), {"x": "n2"})

    def test_memory_counts_only_if_it_is_consumable(self):
        inputs = self.inputs("job,arrival,duration,gpus,memory_gib\nx,0,1h,1,64\ny,0,1h,1,64\n")
        for parameters, wait in ("CR_Core_Memory", HOUR), ("CR_Core", 0):
            self.assert_starts(
                self.run_jobs(*inputs, *options(f"SelectTypeParameters={parameters}"))["y"], wait)


class Jobs(SiteTest):
    def minutes(self, jobs, *pairs):
        rows = self.run_jobs(*self.inputs(jobs), *options(*pairs))
        return [round((float(row["end_s"]) - float(row["start_s"])) / 60, 2)
                for row in rows.values()]

    def test_time_limits_end_jobs(self):
        jobs = "job,arrival,duration,gpus,time_limit\nx,0,90m,1,1h\ny,0,90m,1,\nz,0,20m,1,1h\n"
        self.assertEqual(self.minutes(jobs), [60, 90, 20])
        self.assertIn("[TimeLimitReached] job 'x'", self.said)
        self.assertEqual(self.minutes(jobs, "OverTimeLimit=10", "partition/a/DefaultTime=30"),
                         [70, 40, 20])
        self.assertEqual(self.minutes(jobs, "OverTimeLimit=10",
                                      "partition/a/OverTimeLimit=UNLIMITED"), [90, 90, 20])
        self.assertEqual(self.minutes(jobs, "AccountingStorageEnforce=limits",
                                      "qos/normal/MaxWall=80"), [60, 80, 20])

    def test_recorded_jobs_keep_what_they_really_ran(self):
        jobs = "JobID|Submit|Start|ElapsedRaw|Timelimit|State|AllocTRES\n" + "".join(
            f"{i}|2026-01-01T00:00:00|2026-01-01T00:00:00|{ran}|{limit}|TIMEOUT|gres/gpu=1,node=1\n"
            for i, (ran, limit) in enumerate([(3660, "01:00:00"), (3720, "01:00:00"), (7200, "")],
                                             1))
        self.assertEqual(self.minutes(jobs, "partition/a/DefaultTime=30"), [61, 60, 120])

    def test_the_default_qos_is_the_associations(self):
        self.write("assoc.txt", "Account|User|QOS|Def QOS\n"
                   "lab||normal,one|one\nlab|u||\nops||normal,one|\nops|v||\n")
        self.write("qos.txt", "Name|MaxJobsPU\nnormal|\none|1\n")
        jobs = "job,arrival,duration,gpus,user\n" + "".join(
            f"{user}{i},0,1h,1,{user}\n" for user in "uv" for i in (1, 2))
        rows = self.run_jobs(*self.inputs(jobs, conf=None), *options("assoc=assoc.txt",
                                                                     "qos=qos.txt"))
        self.assert_starts(rows["u2"], HOUR)
        self.assert_starts(rows["v2"], 0)

    def test_misspelt_and_misplaced_options(self):
        inputs = self.inputs("job,arrival,duration,gpus,account\nx,0,1h,1,vision\n", conf=None)
        self.assertIn("'PriorityWeightAge'", self.refused("run", *inputs,
                                                          *options("PriorityWieghtAge=1")))
        self.assertIn("'GrpTRES'", self.refused("run", *inputs, *options("account/a/GrpTRS=cpu=1")))
        self.assertIn("add --system slurm", self.refused("run", *inputs[:4],
                                                         *options("bf_interval=5")))
        self.run_jobs(*inputs, *options("account/vison/GrpJobs=1", "KillWait=1", "killwait=2"))
        self.assertIn("'vison', which no job names", self.said)
        self.assertIn("only the last counts", self.said)


class WhatIfs(SiteTest):
    JOBS = "job,arrival,duration,gpus,account\n" + "".join(f"{i},0,1h,4,lab\n" for i in range(3))
    LIMIT = "account/lab/GrpJobs"

    def hours_waited(self, *arguments):
        """The mean, by each variant's options."""
        variants = self.json("compare", *arguments)["cases"][0]["variants"]
        return {tuple(variant["system_options"].values()):
                round(variant["metrics"]["wait_s.mean"]["mean"] / HOUR, 1)
                for variant in variants}

    def test_each_value_is_a_variant(self):
        inputs = self.inputs(self.JOBS, conf=None)
        expected = {("as-is",): 0, ("2",): 0.3, ("1",): 1}
        self.assertEqual(self.hours_waited(*inputs, *options(f"{self.LIMIT}=as-is,2,1")), expected)
        repeated = options(*(f"{self.LIMIT}={value}" for value, in expected))
        self.assertEqual(self.hours_waited(*inputs, *repeated), expected)
        self.write("study.yaml", "cluster: nodes.txt\nworkload: jobs.txt\nsystem: slurm\n"
                   f"compare:\n  system-option: {{{self.LIMIT}: [as-is, 2, 1]}}\n")
        self.assertEqual(self.hours_waited("study.yaml"), expected)

    def test_a_section_keeps_the_files_of_the_top_level(self):
        self.inputs(self.JOBS)
        self.write("study.yaml", "cluster: nodes.txt\nworkload: jobs.txt\nsystem: slurm\n"
                   "system-option: {conf: slurm.conf}\n"
                   "compare:\n  system-option: {partition/a/Nodes: [as-is, 'n1,n2']}\n")
        self.assertEqual(self.hours_waited("study.yaml"), {("as-is",): 1, ("n1,n2",): 0.3})

    def test_every_run_equals_the_same_run_alone(self):
        inputs = self.inputs(self.JOBS)
        self.write("wide/slurm.conf",
                   "PartitionName=a Nodes=ALL Default=YES\nAccountingStorageEnforce=limits\n")
        self.write("two.csv", NODES.rsplit("n3", 1)[0])
        self.packsim("compare", *inputs, "--cluster", "two.csv", "--out", "sweep",
                     *options("conf=wide/slurm.conf", f"{self.LIMIT}=1,3"))
        runs = self.rows("sweep/runs.csv")
        self.assertEqual(len({(run["cluster"], run["conf"], run[self.LIMIT]) for run in runs}), 8)
        for run in runs:
            alone = self.json("run", "--cluster", run["cluster"], *inputs[2:6],
                              *options(f"conf={run['conf']}", f"{self.LIMIT}={run[self.LIMIT]}"))
            self.assertAlmostEqual(float(run["wait_s.mean"]), alone["wait_s"]["mean"], places=3)

    def test_the_options_of_any_system_vary(self):
        self.write("nodes.csv", "node,model,gpus\nn,L4,1\n")
        self.write("jobs.csv", "job,arrival,duration,gpus\nx,0,1h,0.25\ny,0,1h,0.25\n")
        self.assertEqual(self.hours_waited("--cluster", "nodes.csv", "--workload", "jobs.csv",
                                           "--system", "hami",
                                           *options("split-count=1", "split-count=2")),
                         {("1",): 0.5, ("2",): 0})

    def test_a_baseline_sees_a_change_in_an_included_file(self):
        inputs = self.inputs(self.JOBS, "Include more.conf\n" + CONF)
        seen = []
        for wait in 1, 2:
            self.write("more.conf", f"KillWait={wait}\n")
            seen.append(self.json("run", *inputs)["inputs"])
        self.assertNotEqual(*seen)
