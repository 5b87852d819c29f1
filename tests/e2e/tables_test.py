"""Our own cluster, workload, queue, event and catalogue files."""

import json

from reading import ReadingTest

CLUSTER = """\
node,count,model,gpus,gpu_memory,sharing,vendor,reserve,quirks,cpu,memory,accel_version,labels,taints,rack,cost_per_hour,max_count,state,joins,product,res:example.com/RDMA
train,2,H100,8,,Time Slicing: 4,,,,96,1TiB,12.4,"zone = a, tier=gold",,r1,$32.77,5,,,NVIDIA-H100,2k
mixed,,a100_40,1,,mig: 3g.20gb + 2x1g.5gb,,,profile_only,500m,64 GB,,,team=x:NoSchedule,,,unlimited,,,,
mixed,,T4,2,unknown,none,,,,500m,,,,,,,,,,,
=mi,,MI300X,1,,partition:cpx,,,,,,,,,,,,cordoned,,,
'total,,Zeta 64GB,1,,unified,Acme,4Gi,,,,,,,,,,down,1h,,
hami,,L4,1,,sliced,,,budget_steps=100|max_tenants=10|compute_oversold|compute_strict,unlimited,,,,,,,,,,,
"""
WORKLOAD = """\
job,arrival,duration,gpus,gpu_fraction,gpu_memory,profile,gpu_compute,gpu_memory_limit,compute_mode,gpu_mode,node_policy,device_policy,models,vendor,min_accel_version,selector,tolerations,cpu,memory,res:example.com/RDMA,max_per_node,group,containers,replicas,multi_node,queue,priority,preemptible,time_limit,checkpoint,recorded_wait,node,in_place
=1+1,-5,90m,0.25,,,,10%,50%,SM sharing,,spread,binpack,nvidia h100|G2,NVIDIA,12.1,zone=a||tier=,*,500m,2Gi,1.5,1,,,2,,-research,-7,no,2h,10m,3,,
'sum,1.5,1-00:00:00,,,20 GB,,,30GiB,,shared,,,,,,,,,,,2,g,gpu_fraction=0.5 gpu_memory_limit=75%|gpus=2 gpu_memory=1Gi,,,,100,,unlimited,,,,
"#3",60,,,,,MIG-1g.5gb,,,,,,,any,,,,team=x,,,,-1,,,,,,,,,,,,
,60,never,16,100%,,,,,,,,,,,,,,,,,,,,,yes,,,,,,,,
" cpu ",0,0,0,0,,,,,,,,,,,,,,2,,,,,,,,,,,,,,train-1,yes
"""


class ClusterFile(ReadingTest):
    def test_every_column(self):
        self.assert_cells(
            self.nodes(CLUSTER),
            {"node": "train", "count": "2", "model": "H100-80GB", "gpus": "8",
             "gpu_memory": "81559MiB", "sharing": "time-slicing:4", "vendor": "nvidia", "cpu": "96",
             "memory": "1024GiB", "accel_version": "12.4", "labels": "zone=a|tier=gold", "rack": "r1",
             "cost_per_hour": "32.77", "max_count": "5", "product": "NVIDIA-H100",
             "res:example.com/RDMA": "2000"},
            {"node": "mixed", "model": "A100-40GB", "sharing": "mig:3g.20gb+2x1g.5gb", "cpu": "0.5",
             "memory": "64GiB", "quirks": "profile_only", "taints": "team=x:NoSchedule",
             "max_count": None},
            {"node": "mixed", "model": "T4", "gpus": "2", "gpu_memory": "unknown",
             "sharing": "exclusive"},
            {"node": "'=mi", "sharing": "partition:CPX", "state": "cordoned", "cpu": None},
            {"node": "'total", "model": "Zeta 64GB", "gpu_memory": "64GiB", "vendor": "acme",
             "reserve": "4GiB", "state": "down", "joins": "3600"},
            {"quirks": "budget_steps=100|max_tenants=10|compute_oversold|compute_strict"})
        self.assertEqual((self.found["cluster"]["nodes"], self.found["cluster"]["gpus"]), (6, 22))
        self.assertIn("Zeta 64GB", self.notice("UnknownModel"))
        self.assertIn("2 GPUs (T4)", self.notice("PartialDiscovery"))
        self.assertIn("H100-80GB", self.notice("ModelFamily"))

    def test_defaults(self):
        self.assert_cells(
            self.nodes("model,gpus,gpu_memory\nGB10,,\nA100,,40GB\n,2,\n,,8GB\nL4,0,\n"),
            {"node": "node1", "gpus": "1", "sharing": "unified", "reserve": "8GiB"},
            {"model": "A100-40GB", "sharing": "fractional"},
            {"model": None, "gpus": "2", "gpu_memory": None}, {"gpus": "0"}, {"gpus": "0"})
        self.assertIn("line 5", self.notice("NoDevices"))

    def test_counts_and_models_in_one_cell(self):
        self.assert_cells(
            self.nodes("Host,GPU\na,8x A100 80GB\nb,L4 x2\nc,2 \u00d7 T4 + 1x L4\nd,4\ne,none\n"
                       "f,MLU370-X4\ng,RTX 4090 48GB\nh,T4\nh,T4\n"),
            {"model": "A100-80GB", "gpus": "8"}, {"model": "L4", "gpus": "2"},
            {"node": "c", "model": "T4", "gpus": "2"}, {"node": "c", "model": "L4", "gpus": "1"},
            {"model": None, "gpus": "4"}, {"gpus": "0"}, {"model": "MLU370-X4", "gpus": "1"},
            {"model": "RTX-4090", "gpu_memory": "48GiB"}, {"node": "h", "gpus": "2"})
        self.assert_cells(self.nodes("node,gpus\na,4x L4\nb,2 GPUs\nc,none\n"),
                          {"model": "L4", "gpus": "4"}, {"gpus": "2"}, {"gpus": "0"})

    def test_a_count_needs_no_sign_and_is_never_taken_for_a_size(self):
        self.assert_cells(
            self.nodes("Host,GPU\na,8 H100\nb,RTX A6000 (2)\nc,L4 (x12)\nd,A100 (40)\ne,16 GB V100\n"),
            {"model": "H100-80GB", "gpus": "8"}, {"gpus": "2", "gpu_memory": "48GiB"},
            {"model": "L4", "gpus": "12"}, {"model": "A100-40GB", "gpus": "1"}, {"gpus": "1"})
        self.assert_cells(self.nodes("node,gpus\na,4 L4\nb,T4 x2\n"),
                          {"model": "L4", "gpus": "4"}, {"model": "T4", "gpus": "2"})

    def test_totals_of_memory_and_of_nodes_are_noticed(self):
        rows = self.nodes("node,count,model,gpu_memory\na,3,8x H100,640 GB\nb,2,T4,16 GB\n,5,,\n")
        self.assertEqual([row["node"] for row in rows], ["a", "b"])
        self.assertRegex(self.notice("UnusualMemory"), "^H100 is given 640 GiB[^\n]*$")

    def test_other_output_is_named_with_the_command_to_use(self):
        self.assert_refusals("cluster", [
            ("NAME   STATUS   ROLES    AGE\nn1     Ready    <none>   4d\n", "kubectl get nodes -o json"),
            ("+---+\n| NVIDIA-SMI 550.54   Driver Version: 550.54 |\n", "nvidia-smi --query-gpu="),
            ("GPU 0: Tesla T4 (UUID: GPU-1)\n", "nvidia-smi --query-gpu="),
            ('{"nodes": [{"name": "a", "gres": "gpu:1"}]}', "scontrol show nodes")])
        self.assert_refusals("workload", [
            ("NAME   READY   STATUS    RESTARTS   AGE\np      1/1     Running   0   2d\n", "kubectl get pods -A"),
            ("```yaml\nkind: Pod\nmetadata:\n  name: a\n```\n", "Kubernetes YAML with stray text"),
            ("JOBID|PARTITION|TRES_PER_NODE\n1|gpu|gres/gpu:2\n", "squeue, which packsim does not read")])

    def test_a_site_inventory(self):
        rows = self.nodes("Name,GPU,,,CPUs,Memory (GB)\n,Model,Mem (GB),#,,\nCompute nodes,,,,,\n"
                          "cn-a[009-010],A100,40,4,48,1024\nStorage,,,,,\ncn-b1,-,-,-,32,256\n"
                          ",,,8,128,\n")
        self.assert_cells(rows, {"node": "cn-a009", "model": "A100-40GB", "gpus": "4"},
                          {"node": "cn-a010", "memory": "1024GiB"}, {"node": "cn-b1", "gpus": "0"})
        self.assertIn("2 rows were left out as a note", self.notice("RowsLeftOut"))
        self.assertIn("as a total, the first on line 7", self.notice("RowsLeftOut"))

    def test_refusals(self):
        self.assert_refusals("cluster", [
            ("", "in.csv: the file is empty"),
            ("node,model\n", "lists no nodes"),
            ("a,b\n1,2\n", "in.csv:1: no header was found"),
            ("job,arrival,duration\na,0,1\n", "holds jobs, not nodes"),
            ("node,gpu_memory,gpus\na,40,1\n", 'in.csv:2: gpu_memory: "40" has no unit; give one in '
             "the cell, as in 40GiB or 40MiB, or in the heading, as in gpu_memory_gib"),
            ("node,model,sharing\na,L4,\nb,T4,mig\n", "in.csv:3: sharing:"),
            ("node,gpus\na,many\n", 'gpus: "many" is not a whole number'),
            ("node,cpu\na,2x AMD EPYC 7742\n", "pass over it with --cluster-mapping cpu="),
            ("node,model\na,GB10\na,T4\n", "in.csv:2: model: a has a unified device beside others"),
            ("node,gpus\na,1025\n", "1024 devices at most"),
            ("node,model\na,2000x T4\n", "too many devices"),
            ("node,count\na,1000001\n", "count: the cluster has more than"),
            ("node,count,gpus\na,1000000,9\n", "count: the cluster has more than"),
            ("node,count\na,2\na-1,1\n", 'in.csv:3: node: "a-1" is also the name of a node on line 2'),
            ("node,gpus\nnode2,1\n,1\n", "name every row"),
            ("node,cpu\na,4\na,8\n", "in.csv:3: cpu: differs from line 2"),
            ("node,res:x\na,4\na,8\n", "differs from line 2"),
            ("node,model,gpus\na,8x T4,4\n", "is not the count under model"),
            ("node,gpu,gpus\na,2,4\n", "gpus is set too"),
            ("node,count\nn[1-3],2\n", "names 3 nodes"),
            ("node,gpus\nn[3-1],2\n", "not a list of hosts"),
            ("node,state\na,asleep\n", "write up, cordoned or down"),
            ("node,accel_version\na,new\n", "in.csv:2: accel_version:"),
            ("node,gpus,quirks\na,1,max_tenants=1.5\n", "is not a quirk"),
            ("node,cost_per_hour\na,-1\n", "is negative"),
            ("node,res:x\na,lots\n", 'res:x: "lots"'),
            ("node,res:x,res:x\na,1,1\n", "there twice"),
            ("node,memory_gb,memory_mb\na,1,1\n", "both give memory")])


class WorkloadFile(ReadingTest):
    def test_every_column(self):
        self.assert_cells(
            self.jobs(WORKLOAD),
            {"job": "'=1+1", "arrival": "-5", "duration": "5400", "gpus": "1", "gpu_fraction": "0.25",
             "gpu_compute": "0.1", "gpu_memory_limit": "50%", "compute_mode": "sm-sharing",
             "node_policy": "spread", "device_policy": "binpack", "models": "H100|G2",
             "vendor": "nvidia", "min_accel_version": "12.1", "selector": "zone=a||tier=",
             "tolerations": "*", "cpu": "0.5", "memory": "2GiB", "res:example.com/RDMA": "1.5",
             "max_per_node": "1", "group": "'=1+1", "replicas": "2", "queue": "'-research",
             "priority": "-7", "preemptible": "no", "time_limit": "7200", "checkpoint": "600",
             "recorded_wait": "3"},
            {"job": "'sum", "arrival": "1.5", "duration": "86400", "gpus": "1", "gpu_memory": "20GiB",
             "gpu_memory_limit": "30GiB", "gpu_mode": "shared", "group": "g", "preemptible": None,
             "containers": "gpus=1 gpu_fraction=0.5 gpu_memory_limit=75%|gpus=2 gpu_memory=1GiB",
             "time_limit": None},
            {"job": "#3", "duration": None, "profile": "1g.5gb", "models": None, "max_per_node": None},
            {"job": "4", "duration": None, "gpus": "16", "gpu_fraction": None, "multi_node": "yes"},
            {"job": " cpu ", "gpus": "0", "duration": "0", "node": "train-1", "in_place": "yes"})

    def test_what_is_written_reads_back_the_same(self):
        self.assert_round_trip(self.write("c.csv", CLUSTER), self.write("w.csv", WORKLOAD))
        for kind in ("cluster", "workload"):
            self.inspect(kind, self.read(f"copy/{kind}.csv"))
            self.assertEqual(self.read(f"out/{kind}.csv"), self.read(f"copy/{kind}.csv"))

    def test_fields_for_systems_pass_through(self):
        rows = self.jobs("job,gpus,templates,min_vram_gb,system_fields\na,1,x|y,80,colour=red|blue\n")
        self.assert_cells(rows, {"templates": "x|y", "min_vram": "81920MiB",
                                 "system_fields": "colour=red|blue"})

    def test_a_log_of_starts_and_ends(self):
        rows = self.jobs("Job ID,Submitted,Started,Finished,GPUs\n"
                         "a,2024-03-31T01:00:00.5+01:00,2024-03-31 03:30+02:00,2024-03-31 02:00Z,2x T4\n"
                         "b,2024-03-31 01:00,,,1\n")
        self.assert_cells(rows, {"arrival": "2024-03-31T00:00:00.500Z", "recorded_wait": "5399.5",
                                 "duration": "1800", "gpus": "2", "models": "T4"})
        self.assertEqual(self.found["workload"]["skipped"], {"never_started": 1})

    def test_unknown_columns_and_similar_queues_are_pointed_out(self):
        self.jobs("job,name,GPU Memroy (GB),colour,queue\na,b,1,red,Prod\nc,d,1,red,prod.\n")
        for part in ("did you mean gpu_memory?", 'job is read from "job"', '"colour" is not used'):
            self.assertIn(part, self.notice("UnknownColumn"))
        self.assertIn('"Prod" and "prod."', self.notice("SimilarNames"))
        self.assertEqual(self.jobs("job,gpus\n"), [])
        self.assertIn("lists no jobs", self.notice("NoJobs"))

    def test_cells_do_not_make_our_file_another_format(self):
        self.assert_cells(self.jobs("job,gpus\nfix AllocTRES export,1\n"), {"gpus": "1"})
        self.assert_cells(self.nodes("node,gpus,rack\nn1,2,gres gpu:2\nNodeName=n2,1,\n"), {"gpus": "2"}, {"gpus": "1"})

    def test_a_profile_is_named_however_it_is_spelt(self):
        rows = self.jobs("profile\n1g.10gb\nMIG-1g.10GB\n1g.10gb+me\nmig-1g.10gb.me\n")
        self.assertEqual([row["profile"] for row in rows], ["1g.10gb"] * 4)

    def test_a_table_without_gpus_is_pointed_out(self):
        self.assert_cells(self.jobs("job,gpus,nodes\na,none,2\n"), {"gpus": "0"})
        self.assertIn("name it replicas", self.notice("UnknownColumn"))
        self.jobs("job,duration,cards\na,1,2\n")
        self.assertIn("has no column of GPUs", self.notice("NoGpuJobs"))
        self.assert_cells(self.jobs("job,gpus,models\na,1,A100/H100\n"), {"models": "A100|H100"})
        self.assertEqual(self.notice("NoGpuJobs"), "")
        self.assert_refusals("workload", [("job,arrival\na,1710408600000\n", "end the heading with _ms")])

    def test_mappings_and_given_columns(self):
        rows = self.jobs("ticket;Card size (GB);mins;cpu\nx;10;2;4\n", "--mapping", "job=ticket",
                         "--mapping", "gpu_memory=card size (gb)", "--mapping", "duration_min=mins",
                         "--mapping", "res:n=mins", "--mapping", "cpu=")
        self.assert_cells(rows, {"job": "x", "gpu_memory": "10GiB", "duration": "120", "res:n": "2",
                                 "cpu": None})
        self.assert_cells(self.jobs("x\t9\t2\n", "--columns", "job,,gpus"), {"job": "x", "gpus": "2"})
        self.assert_refusals("workload", [("job,a\nx,1\n", "the file lacks")], "--mapping", "gpus=b")
        self.assert_refusals("workload", [("job,a\nx,1\n", "did you mean gpus")], "--mapping", "gpsu=a")
        self.assert_refusals("workload", [("job\nx\n", "not a format of jobs")], "--format", "sinfo")
        self.assert_cells(self.jobs("node,model,gpus\nx,T4,1\n", "--format", "packsim"), {"node": "x"})

    def test_refusals(self):
        self.assert_refusals("workload", [
            ("job,gpu_fraction\na,NaN\n", 'in.csv:2: gpu_fraction: "NaN" is not a fraction'),
            ("job,gpu_fraction\na,0%\n", "must be above 0"),
            ("job,gpu_fraction\na,50\n", "is more than 1"),
            ("job,gpu_memory_mib\na,17179869184\n", "too large"),
            ("job,gpu_fraction,gpu_memory\na,0.5,1Gi\n", "gpu_memory is set too"),
            ("job,gpus,gpu_memory\na,0.5,1Gi\n", "is a fraction, and gpu_memory is set too"),
            ("job,gpus,gpu_memory\na,0,1Gi\n", "the job has 0 gpus"),
            ("job,gpus\na,1.5\n", "neither whole nor below 1"),
            ("job,gpus\na,65536\n", "is more than 65535"),
            ("job,gpus\na,two\n", 'gpus: "two" is not a number'),
            ("job,profile,gpu_compute\na,1g.5gb,0.5\n", "own share of compute"),
            ("job,gpu_memory,gpu_memory_limit\na,2Gi,1Gi\n", "below the request"),
            ("job,gpu_memory_limit\na,12\n", "has no unit"),
            ("job,gpu_memory_limit\na,120%\n", "is more than 1"),
            ("job,compute_mode\na,fast\n", "write time-slicing or sm-sharing"),
            ("job,replicas\na,0\n", "replicas: 0 is not from 1"),
            ("job,priority\na,3e9\n", "within 32 bits"),
            ("job,multi_node\na,perhaps\n", "neither yes nor no"),
            ("job,selector\na,=b\n", "in.csv:2: selector:"),
            ("job,min_accel_version\na,x\n", "in.csv:2: min_accel_version:"),
            ("job,containers\na,cpu=1\n", "not a GPU column"),
            ("job,containers\na,gpus=x\n", "not a number"),
            ("job,containers\na," + "gpus=1|" * 17 + "\n", "more than 16"),
            ("job,duration\na,n/a\n", "not a duration"),
            ("job,arrival\na,soon\n", "is not a time"),
            ("job,arrival\na,2024-01-01\nb,5\n", "in.csv:3: arrival: \"5\" mixes dates"),
            ("job,arrival,start\na,5,4\n", "before the arrival"),
            ("job,start,end\na,5,4\n", "before the start")])


class ExactAmounts(ReadingTest):
    """Faults that other schedulers have shipped, from the file to the placement."""

    def started(self, cluster, workload):
        return self.json("run", "--cluster", self.write("c.csv", cluster), "--workload",
                         self.write("w.csv", workload), "--no-plots", "--out", "out")["jobs"]["started"]

    def test_decimal_amounts_fill_a_card_exactly(self):
        self.assertEqual(self.started("model\nL40S\n", "gpus\n" + "0.05\n" * 21), 20)
        self.assertEqual(self.started("model\nL40S\n", "gpu_memory_mib\n" + "2000\n" * 24), 23)
        self.assertEqual(self.started("model\nA10\n", "gpu_memory_gb\n" + "2.4\n" * 11), 10)

    def test_unknown_memory_takes_no_memory_request(self):
        self.started("node,gpus,gpu_memory_mib\na,1,\nb,1,40960\n", "gpu_memory\n2000Mi\n")
        self.assert_cells(self.rows("out/placements.csv"), {"node": "b", "memory_mib": "2000"})

    def test_a_mig_layout_is_valid_in_any_order(self):
        cluster = "model,sharing\nA100-40GB,mig:1g.5gb+3g.20gb+1g.5gb+2g.10gb\n"
        self.assertEqual(self.started(cluster, "profile\n3g.20gb\n2g.10gb\n" + "1g.5gb\n" * 3), 4)


class Edits(ReadingTest):
    def scenario(self, **keys):
        return self.write("s.yaml", json.dumps(keys))

    def test_assumptions_change_only_the_jobs_that_match(self):
        workload = ("job,gpus,gpu_fraction,queue,memory,res:a,res:b,models,precision,templates\n"
                    "a,2,0.5,infer,1024Mi,1,1,T4,fp8,x|y\nb,0,,infer,,,,,,\nc,1,,,,,,,,\n")
        rows = self.jobs(workload, self.scenario(assume=[
            {"where": {"queue": "inf*|other"}, "set": {"gpu_memory": "20GiB"}},
            {"where": {"memory": "1Gi", "res:a": "1"},
             "set": {"res:a": 0, "models": "any", "templates": "z"}},
            {"where": {"queue": "default", "priority": 50, "preemptible": "true"},
             "set": {"priority": 100, "gpus": 0}},
            {"where": {"job": "nobody"}, "set": {"cpu": 1}}]))
        self.assert_cells(rows, {"gpus": "2", "gpu_fraction": None, "gpu_memory": "20GiB",
                                 "res:a": None, "res:b": "1", "models": None, "precision": "fp8",
                                 "templates": "z"},
                          {"gpus": "0", "gpu_memory": None}, {"priority": "100", "gpus": "0"})
        self.assertIn("gpu_memory=20GiB was set on 1 job with queue=inf*|other, but not on 1 with no GPU",
                      self.notice("Assumption"))
        self.assertIn("set on 0 jobs with job=nobody; check", self.notice("Assumption"))

    def test_overrides_change_only_the_devices_that_match(self):
        cluster = ("node,count,model,gpus,sharing,labels\nu,2,,4,exclusive,a=1|b=2\nm,,H100,1,,\n"
                   "m,,T4,2,,\ncpu,,,0,,\n")
        rows = self.nodes(cluster, self.scenario(override=[
            {"where": {"model": "unknown", "state": "up"}, "set": {"model": "L4"}},
            {"where": {"node": "u", "labels": "a=*"}, "set": {"labels": "a=3", "cpu": 8}},
            {"where": {"model": "H100"}, "set": {"sharing": "mig"}},
            {"where": {"model": "T4"}, "set": {"model": "4x A10"}},
            {"where": {"node": "cpu", "res:x": ""}, "set": {"model": "T4", "gpus": 1}}]))
        self.assert_cells(rows, {"count": "2", "model": "L4", "gpus": "4", "gpu_memory": "23034MiB",
                                 "sharing": "exclusive", "labels": "a=3|b=2", "cpu": "8"},
                          {"model": "H100-80GB", "sharing": "mig"},
                          {"model": "A10", "gpus": "4", "gpu_memory": "24GiB", "sharing": "fractional"},
                          {"node": "cpu", "model": "T4"})
        self.assertEqual(self.found["cluster"]["gpus"], 14)
        self.assertEqual(self.notice("PartialDiscovery"), "")

    def test_refusals(self):
        self.write("c.csv", "node,model\na,T4\n")
        for edit, message in [({"set": {"sharng": "mig"}}, "did you mean sharing?"),
                              ({"where": {"xyzzy": 1}, "set": {"cpu": 1}}, "no column has this name"),
                              ({"set": {"count": 2}}, "cannot change names or the count"),
                              ({"set": {"cpu": 1, "cores": 2}}, "both give cpu"),
                              ({"set": {"cpu": ""}}, "has no value"),
                              ({"set": {"sharing": "mig"}}, "sharing:"),
                              ({"set": {"gpus": 2000}}, "may have 1024"),
                              ({"set": {"model": "1x T4 + 1x L4"}}, "several models")]:
            with self.subTest(message):
                scenario = self.scenario(cluster="c.csv", override=[edit])
                self.assertIn(message, self.refused("inspect", scenario))


class QueuesAndEvents(ReadingTest):
    def run_options(self, option, content):
        return ("run", "--cluster", self.write("c.csv", "node,count,model\nn,2,T4\n"), "--workload",
                self.write("w.csv", "job,arrival,duration,gpus,queue\na,0,1h,1,x\nb,0,1h,1,x\n"),
                option, self.write("in.csv", content))

    def test_a_queues_limit_holds_its_children(self):
        queues = "Queue;Parent;Quota;Limit (GPUs);Weight\ntop;;-1;1,5;2\nx;top;1;;\n"
        self.assertEqual(self.json(*self.run_options("--queues", queues))["wait_s"]["max"], 3600)

    def test_events_take_nodes_away(self):
        events = "time,node,event\n0,n-[0-1],Down\n30m,n-0,up\n30m,n-1,UP\n"
        self.assertAlmostEqual(self.json(*self.run_options("--events", events))["gpu_hours"]["offline"], 1)

    def test_refusals(self):
        for option, content, message in [
                ("--queues", "queue,parent\nx,y\ny,x\n", "in.csv:2: parent: the parents of \"x\" go round"),
                ("--queues", "queue,parent\nx,z\n", 'there is no queue "z"'),
                ("--queues", "queue\nx\nx\n", "is also on line 2"),
                ("--queues", "queue,quota\nx,1e9\n", "is more than"),
                ("--queues", "queue,quota\nx,50%\n", "is a percentage"),
                ("--queues", "queue,quota\n,1\n", "queue: the cell is empty"),
                ("--queues", "queue,quota\n", "lists no queues"),
                ("--events", "time,node,event\n1,n-0,explode\n", "write down, up, drain or evict"),
                ("--events", "time,node\n1,n-0\n", "event: this column is missing")]:
            with self.subTest(message):
                self.assertIn(message, self.refused(*self.run_options(option, content)))


class Catalogue(ReadingTest):
    def test_users_add_and_change_devices_and_mig_tables(self):
        devices = self.write("d.csv", "model,vendor,family,family_default,memory_gib,aliases,tdp_watts,"
                             "partitioning\nZ1,Acme,Z,,48,zed one,200,1|2\nT4,,,,16,,,\n"
                             "A100-40GB,,,yes,,,,mig\n")
        mig = self.write("m.csv", "model,profile,compute_slices,memory_slices,memory_mib,starts\n"
                         "Z1,1g.24gb,1,1,24000,0|1\nZ1,2g.48gb,2,2,48000,0\n")
        rows = self.nodes("model,sharing\nZed-One,mig:2x1g.24gb\nZ,partition:DPX\nTesla T4,\nA100,mig\n",
                          "--catalogue", devices, "--catalogue", mig)
        self.assert_cells(rows, {"model": "Z1", "vendor": "acme", "gpu_memory": "48GiB"},
                          {"model": "Z1"}, {"gpu_memory": "16GiB"}, {"model": "A100-40GB"})

    def test_refusals(self):
        mig = "model,profile,compute_slices,memory_slices,memory_mib,starts\n"
        for content, message in [
                ("model,vendor\nZ1,acme\n", "memory: this column is missing"),
                ("model,memory_gb,famly\nZ1,1,Z\n", "did you mean family?"),
                ("model,idle_watts\nT4,80\n", "from idle_watts"),
                ("model,unified\nT4,partly\n", "write no or yes"),
                (mig + "Z1,1g.5gb,1,1,5,0\n", "not in the catalogue"),
                (mig + "T4,1g.5gb,1,9,5,0\n", "from 1 to 8"),
                (mig + "T4,1g.5gb,1,1,0,0\n", "above 0"),
                (mig + "T4,1g.5gb,1,4,5,0|5\n", "numbers up to 4"),
                (mig + "T4,1g.5gb,1,1,5,0\n" * 2, "give it once"),
                (mig + "".join(f"T4,1g.{i}gb,1,1,5,0\n" for i in range(17)), "may have 16")]:
            with self.subTest(message):
                self.assertIn(message, self.refused("inspect", "--cluster", self.write("c.csv", "model\nT4\n"),
                                                    "--catalogue", self.write("d.csv", content)))
