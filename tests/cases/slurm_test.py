"""Slurm's files, read by Slurm's own rules."""

import itertools
import json

from reading import ReadingTest

GPU_NODE = "CPUs=8 Gres=gpu:l4:4"


class SlurmCase(ReadingTest):
    def case(self, name, *options):
        """The rows of the case's cluster; `self.found` is as after `nodes`."""
        self.use_case("reading/" + name)
        self.found = self.json("inspect", *options, "--out", "out")
        return self.rows("out/cluster.csv") if "--cluster" in options else None

    def conf_case(self, name):
        return self.case(name, "--cluster", "slurm.conf")

    def size(self):
        return self.found["cluster"]["nodes"], self.found["cluster"]["gpus"]


class ConfSyntax(SlurmCase):
    def test_keys_in_any_case(self):
        self.conf_case("conf-any-case")
        self.assertEqual(self.size(), (3, 12))
        self.assert_cells(
            self.nodes("NODENAME=default GRES=GPU:L4:2 state=drain\n  nodename=N1 cpus=4\n"), {
                "node": "N1",
                "model": "L4",
                "gpus": "2",
                "cpu": "4",
                "state": "cordoned"
            })

    def test_quotes(self):
        self.assert_cells(self.conf_case("conf-quotes"), {
            "gpus": "4",
            "labels": "ib=true|nvlink=true"
        })
        self.assert_cells(
            self.nodes(
                f'NodeName=DEFAULT {GPU_NODE}\nNodeName="a" Reason="was Gres=gpu:1 State=DOWN"\n'
                'NodeName=b Gres=""\n'), {
                    "node": "a",
                    "gpus": "4",
                    "state": None
                }, {
                    "node": "b",
                    "gpus": "0"
                })
        self.assertEqual(self.found["notices"], [])

    def test_every_spelling_of_a_line_reads_alike(self):
        for text in [
                "NodeName = a CPUs = 8 Gres = gpu:l4:4",
                "NodeName=a\tCPUs=8\tGres=gpu:l4:4#2 are spare",
                "NodeName=a CPUs=8 \\ # goes on\n Gres=gpu:l4:4",
                "NodeName=a CPUs=8 Gres=gpu:\\\nl4:4", "NodeName=a Reason=bug\\#12 " + GPU_NODE,
                "NodeName=a Gres=gpu:t4:1 " + GPU_NODE, "NodeName=a CPUs=8\n   Gres=gpu:l4:4",
                "NodeName=a Procs=8 Gres=gpu:l4:4 \\", f"#NodeName=b \\\nNodeName=a {GPU_NODE}",
                f"NodeName=a {GPU_NODE} #1 was State=DOWN",
                f"NodeName=a {GPU_NODE}\nFrontendName=f State=DOWN",
                f"NodeName=a\u00a0{GPU_NODE}\nUpTime=1-02:03:04"
        ]:
            with self.subTest(text):
                self.assert_cells(self.nodes(text + "\n"), {
                    "node": "a",
                    "model": "L4",
                    "gpus": "4",
                    "cpu": "8",
                    "state": None
                })
                self.assertEqual(self.found["notices"], [])

    def test_nothing_is_dropped_in_silence(self):
        for line, code, word in [
            ("NodeName=b CPUs=8 Gres=gpu:l4:2, gpu:t4:2", "TextLeftOut", 'in.csv:2: "gpu:t4:2"'),
            ("NodeName=b CPUs=8 Gress=gpu:l4:2", "TextLeftOut", "Gress"),
            ("NodName=b CPUs=8 Gres=gpu:l4:2", "TextLeftOut", "in.csv:2: Gres follows no NodeName"),
            ("NodeName=a CPUs=8 Gres=gpu:l4:8", "RepeatedNode", "in.csv:2: a is listed again"),
            ("NodeName=a " + GPU_NODE, "RepeatedNode", "a is listed again"),
            ("NodeName=b CPUs=8 Gres=fpga:2,lustre:no_consume:4G", "IgnoredResource",
             "Gres fpga was"), ("NodeName=b CPUs=8 Gres=gpu:l4", "PartialDiscovery", "counts as 1"),
            ("NodeName=b Gres=gpu:l4:2", "PartialDiscovery", "do not state their CPUs"),
            ("NodeName=b CPUs=8 State=BROKEN", "PartialDiscovery", "BROKEN"),
            ("NodeName=b CPUs=8 State=CLOUD", "Assumption", "CLOUD"),
            ("NodeName=b CPUs=8 Sockets=2 CoresPerSocket=16", "PartialDiscovery",
             "resets that to the 32"),
            ("NodeName=b CPUs=8 CoreSpecCount=8", "PartialDiscovery", "CoreSpecCount"),
            ("NodeName=b CPUs=8 CpuSpecList=7-8", "PartialDiscovery", "CpuSpecList"),
            ("NodeName=b CPUs=8 RealMemory=10 MemSpecLimit=10", "PartialDiscovery", "MemSpecLimit"),
            ("MaxNodeCount=100", "PartialDiscovery", "dynamic nodes"),
            ("PartitionName=p Nodes=a,z[1-2]", "PartialDiscovery", "z1 is named here"),
            ("PartitionName=p Nodes=\"\"", "NoPartition", "1 of the GPU nodes, the first a"),
            ("PartitionName=p Nodes=a State=INACTIVE", "NoPartition", "the first a")
        ]:
            with self.subTest(line):
                self.nodes(f"NodeName=a {GPU_NODE}\n{line}\n")
                self.assertIn(word, self.notice(code))

    def test_gres_conf_and_files_with_no_nodes_are_named(self):
        self.use_case("reading/gres-conf")
        self.assertIn("gres.conf:1: Name: this is a line of gres.conf",
                      self.refused("inspect", "--cluster", "gres.conf"))
        self.assert_refusals(
            "cluster",
            [("Name=gpu Type=l4 File=/dev/nvidia[0-3]\n", "a gres.conf"),
             ("# GPUs\nAutoDetect=nvml\n", "a gres.conf"),
             ("NodeName=n[1-2] AutoDetect=nvml\n", "gres.conf"),
             ("PartitionName=gpu\n   Nodes=g[1-4]\n   State=UP TotalCPUs=8\n", "no NodeName line"),
             ("Configuration data as of 2026-02-03T09:00:00\nClusterName             = c\n",
              "no NodeName line"),
             ("ClusterName=c\nInclude nodes.conf\n", "in.csv:2: Include nodes.conf was not read"),
             ('NodeName="a CPUs=8"\n', "is not a list of hosts"),
             ("NodeName= CPUs=8\n", "is not a list of hosts"),
             ("NodeName=a CPUs=many\n", 'CPUs: "many" is not a number'),
             ("NodeName=a Sockets=70000\n", "limit of 65535")])


class ConfCapacity(SlurmCase):
    def test_a_partition_that_changes_what_a_node_holds(self):
        for setting, named in [("OverSubscribe=EXCLUSIVE", True), ("OverSubscribe=FORCE:4", True),
                               ("MaxCPUsPerNode=4", True), ("OverSubscribe=FORCE:1", False),
                               ("OverSubscribe=NO", False), ("ExclusiveUser=NO", False)]:
            self.nodes(f"NodeName=n1 {GPU_NODE}\nPartitionName=p Nodes=n1 {setting}\n")
            self.assertEqual(setting in self.notice("TextLeftOut"), named, setting)

    def test_sockets_in_sinfo_are_not_dropped_in_silence(self):
        self.nodes("NODELIST|GRES|S:C:T\nn1|gpu:l4:2|2:8:2\n")
        self.assertIn("CPUs are taken as unlimited", self.notice("PartialDiscovery"))

    def test_boards_and_system_cores(self):
        self.assert_cells(self.conf_case("conf-boards"), {"cpu": "32"})
        self.assert_cells(self.conf_case("conf-core-spec"), {"cpu": "6"})
        smt = "Sockets=2 CoresPerSocket=8 ThreadsPerCore=2"
        for keys, cpus in [("Boards=2 CoresPerSocket=8", 16),
                           ("Boards=2 Sockets=2 CoresPerSocket=8", 32),
                           ("Sockets=4 SocketsPerBoard=2 CoresPerSocket=8", 16),
                           (smt + " CPUs=16", 16), (smt + " CoreSpecCount=2", 28),
                           (smt + " CPUs=16 CoreSpecCount=2", 14),
                           ("CPUs=32 ThreadsPerCore=2 CoreSpecCount=1", 30),
                           ("CPUs=8 CpuSpecList=0,6-7", 5), (smt + " CpuSpecList=0,1,2", 28),
                           ("CPUs=8 CpuSpecList=0 CoreSpecCount=4", 7), ("", 1)]:
            with self.subTest(keys):
                self.assert_cells(self.nodes(f"NodeName=a {keys}\n"), {"cpu": str(cpus)})

    def test_system_cores_in_a_dump_are_taken_off_once(self):
        old = ("NodeName=a CPUTot=32 Gres=(null) Sockets=2 Boards=2 CoresPerSocket=8 "
               "ThreadsPerCore=2 CoreSpecCount=2")
        for more in ("", " CfgTRES=cpu=32", " CPUEfctv=28", " CPUEfctv=28 CfgTRES=cpu=28"):
            with self.subTest(more):
                self.assert_cells(self.nodes(old + more + "\n"), {"cpu": "28"})

    def test_a_filtered_dump_does_not_take_one_socket_for_the_node(self):
        self.assert_cells(
            self.nodes("NodeName=a Arch=x86_64 CoresPerSocket=16\n   Gres=gpu:l4:4(S:0-1)\n"), {
                "gpus": "4",
                "cpu": None
            })
        self.assertIn("unlimited", self.notice("PartialDiscovery"))
        self.nodes("NodeName=a Arch=x86_64\n   CPUAlloc=0 CPUTot=8\n")
        self.assertIn("has no Gres", self.notice("PartialDiscovery"))

    def test_defaults_add_up_and_apply_only_below(self):
        self.assert_cells(
            self.nodes("NodeName=a CPUs=2\nNodeName=DEFAULT CPUs=4 Gres=gpu:l4:1\nNodeName=b\n"
                       "NodeName=DEFAULT RealMemory=3072 MemSpecLimit=1024\nNodeName=c Procs=6\n"),
            {
                "gpus": "0",
                "cpu": "2"
            }, {
                "gpus": "1",
                "cpu": "4",
                "memory": None
            }, {
                "gpus": "1",
                "cpu": "6",
                "memory": "2GiB"
            })

    def test_down_nodes(self):
        self.assert_cells(self.conf_case("conf-down-nodes"), {
            "node": "n1",
            "state": ""
        }, {
            "node": "n2",
            "state": "down"
        })
        rows = self.nodes(f'downnodes=n[1-2] Reason="no fan"\nNodeName=n[1-5] {GPU_NODE}\n'
                          "DownNodes=n2,n3 State=DRAIN\nDownNodes=n4 State=FUTURE\n")
        self.assertEqual([row.get("state") for row in rows],
                         ["down", "down", "cordoned", "down", None])

    def test_partitions_become_labels(self):
        rows = self.nodes(
            f"PartitionName=DEFAULT Nodes=ALL\nPartitionName=every\nNodeName=DEFAULT {GPU_NODE}\n"
            "NodeName=a Feature=ib\nNodeName=b\nNodeName=c Features=big\n"
            "NodeSet=fast Feature=ib Nodes=b\n"
            "PartitionName=set Nodes=fast\nPartitionName=few Nodes=a,feature{big} State=DOWN\n")
        self.assertEqual(
            [row["labels"].replace("=true", "").replace("partition/", "") for row in rows],
            ["ib|every|set|few", "every|set", "big|every|few"])
        self.assertEqual(self.found["notices"], [])


class ConfInclude(SlurmCase):
    def test_an_include_is_followed_and_counts_in_the_digest(self):
        self.conf_case("conf-include")
        self.assertEqual(self.size(), (6, 36))
        self.write("jobs.csv", "gpus\n1\n")

        def digest():
            run = self.json("run", "--cluster", "slurm.conf", "--workload", "jobs.csv",
                            "--no-plots", "--out", "run")
            return run["inputs"]["cluster"]["digest"]

        before = digest()
        self.assertEqual(digest(), before)
        self.write("more.conf", self.read("more.conf").replace("l40s:8", "l40s:4"))
        self.assertNotEqual(digest(), before)

    def test_paths(self):
        self.write("etc/lab.d/nodes.conf",
                   "NodeName=DEFAULT Gres=gpu:l4:2\nNodeName=a\ninclude last.conf\n")
        self.write("etc/last.conf", "NodeName=b\n")
        for name in ("%c.d/nodes.conf", self.folder / "etc/lab.d/nodes.conf",
                     '"lab.d/nodes.conf" # ours'):
            with self.subTest(name):
                self.write(
                    "etc/slurm.conf",
                    f"ClusterName=LAB\nNodeName=DEFAULT CPUs=8\nINCLUDE\t{name}\nNodeName=c\n")
                self.found = self.json("inspect", "--cluster", "etc/slurm.conf")
                self.assertEqual((self.size(), self.found["notices"]), ((3, 6), []))

    def test_a_copy_of_the_folder(self):
        self.write("nodes.conf", f"NodeName=a {GPU_NODE}\n")
        self.assert_cells(self.nodes(f"Include {self.folder}/gone/nodes.conf\n"), {"gpus": "4"})
        self.assertIn("beside in.csv", self.notice("Assumption"))

    def test_one_that_cannot_be_followed_is_named(self):
        for name, why in [("gone.conf", "no such file"), ("conf.d/*.conf", "does not expand *"),
                          ("%c.conf", "no ClusterName"), ("in.csv", "includes itself"),
                          (".", "no such file"), ("a.conf b.conf", "more than one name")]:
            with self.subTest(name):
                self.assertEqual(len(self.nodes(f"NodeName=a {GPU_NODE}\nInclude {name}\n")), 1)
                self.assertIn(f"in.csv:2: Include {name.split()[0]} was not read",
                              self.notice("IncludeNotRead"))
                self.assertIn(why, self.notice("IncludeNotRead"))

    def test_an_error_names_the_included_file(self):
        self.write("more.conf", "\nNodeName=b CPUs=x\n")
        self.assert_refusals("cluster",
                             [("ClusterName=c\nInclude more.conf\n", "more.conf:2: CPUs")])


class SinfoWithNoHeader(SlurmCase):
    def test_counts_are_not_taken_for_hosts(self):
        self.use_case("reading/sinfo-counts")
        self.assertIn("--cluster-columns NODES,GRES\n",
                      self.refused("inspect", "--cluster", "nodes.txt"))
        self.case("sinfo-counts", "--cluster", "nodes.txt", "--cluster-columns", "NODES,GRES")
        self.assertEqual(self.size(), (45, 16))
        for content, columns in [("gpu:l4:2(S:0,1) 3\n", "GRES,NODES"),
                                 ("gpu* 3 gpu:l4:2\n", "PARTITION,NODES,GRES"),
                                 ("gpu|3|gpu:l4:2|idle\n", "PARTITION,NODES,GRES,STATE"),
                                 ("research 3 gpu:l4:2\n", "PARTITION,NODES,GRES"),
                                 ("x 1 gpu:l4:4\nx 2 gpu:l4:1\n", "PARTITION,NODES,GRES")]:
            with self.subTest(content):
                self.assert_refusals("cluster", [(content, f"--cluster-columns {columns}\n")])
                self.nodes(content, "--cluster-columns", columns)
                self.assertEqual(self.size(), (3, 6))

    def test_hosts_are_found_in_any_order_of_fields(self):
        self.case("sinfo-hosts", "--cluster", "nodes.txt")
        self.assertEqual(self.size(), (3, 12))
        for hosts, partitions, features in [(["ash", "birch"], ["h100"], "nvlink"),
                                            (["ash", "birch"], ["p1"], "ib,rack2"),
                                            (["g1", "g2"], ["x", "y", "z"], "(null)"),
                                            (["ash"], ["debug", "long"], "h100"),
                                            (["ash", "birch"], ["x*", "y"], "(null)")]:
            rows = [(host, partition, features, "gpu:h100:4") for host in hosts
                    for partition in partitions]
            for number, order in enumerate(itertools.permutations(range(4))):
                content = "".join("| "[number % 2].join(row[i] for i in order) + "\n"
                                  for row in rows)
                with self.subTest(content):
                    self.assert_cells(self.nodes(content),
                                      *({
                                          "node": host,
                                          "gpus": "4"
                                      } for host in hosts))

    def test_other_fields_are_not_taken_for_the_gres_or_the_state(self):
        self.assert_cells(
            self.nodes(
                "g1 maint gpu:l4:1(IDX:0) gpu:l4:4 idle\ng2 x gpu:l4:0(IDX:N/A) gpu:l4:4 drain\n"),
            {
                "node": "g1",
                "gpus": "4",
                "state": None
            }, {
                "node": "g2",
                "gpus": "4",
                "state": "cordoned"
            })

    def test_an_odd_host_does_not_make_a_feature_the_hosts(self):
        rows = "".join(f"{host}|gpu:l4:1|nvlink\n" for host in ("4090-a", "birch", "cedar"))
        self.assert_cells(self.nodes(rows), {"node": "4090-a"}, {"node": "birch"},
                          {"node": "cedar"})
        self.assert_refusals("cluster", [(rows.replace("birch", "<b>"), "in.csv:2: NODELIST")])

    def test_names_beside_a_number_may_be_partitions(self):
        self.nodes("research 4 gpu:l4:2\nteaching 2 gpu:l4:2\n")
        self.assertIn("--cluster-columns PARTITION,NODES,GRES", self.notice("NoHeader"))

    def test_amounts_in_doubt(self):
        self.nodes("NODELIST|GRES|CPUS\na|gpu:l4:1|\n")
        self.assertIn("no CPUS", self.notice("PartialDiscovery"))
        self.assert_refusals("cluster",
                             [("NODELIST|GRES|MEMORY\na|gpu:l4:1|512.000\n", "thousands mark")])

    def test_names_cut_to_one_are_noticed(self):
        self.nodes("NODELIST PARTITION GRES\ngpu-node gpu gpu:l4:4\ngpu-node gpu gpu:l4:4\n")
        self.assertIn("gpu-node is listed again", self.notice("RepeatedNode"))


class SharedGpus(SlurmCase):
    NODES = ("NodeName=DEFAULT CPUs=8\nNodeName=a Gres=gpu:l40s:2,shard:20\n"
             "NodeName=b Gres=gpu:a40:2,shard:200\n"
             "NodeName=c Gres=gpu:t4:2,gpu:l4:2,gpu:a10:1,shard:t4:8,shard:l4:16\n"
             "NodeName=d Gres=gpu:l4:4,mps:4K\n")

    def job_with(self, tres, hosts):
        return self.jobs(f"JobID|Elapsed|NodeList|AllocTRES\n1|10:00|{hosts}|{tres}\n", "--cluster",
                         self.write("slurm.conf", self.NODES))

    def test_mig_instances_with_no_model(self):
        self.assert_cells(self.conf_case("mig-without-model"), {
            "gpus": "1",
            "sharing": "mig:7x1g.10gb"
        })
        self.assertIn("80GB", self.notice("PartialDiscovery"))
        for keys, model, cards in [("gpu:1g.10gb:14", "A100-80GB", 2),
                                   ("gpu:a100_1g.10gb:7", "A100-80GB", 1),
                                   ("gpu:1g.5gb:7", "A100-40GB", 1),
                                   ("gpu:1g.10gb:7 Feature=h100", "H100-80GB", 1),
                                   ("gpu:1g.10gb:8 Feature=a100,40gb", "A100-40GB", 2),
                                   ("gpu:1g.10gb:2,gpu:2g.20gb:1,gpu:3g.40gb:1", "A100-80GB", 1)]:
            with self.subTest(keys):
                self.assert_cells(self.nodes(f"NodeName=a CPUs=8 Gres={keys}\n"), {
                    "model": model,
                    "gpus": str(cards)
                })

    def test_gpu_hours_follow_each_nodes_count(self):
        for name, hours in [("mps-count", 0.75), ("shards-differ", 0.7)]:
            with self.subTest(name):
                self.case(name, "--cluster", "slurm.conf", "--workload", "jobs.txt")
                self.assertAlmostEqual(self.found["workload"]["gpu_hours"], hours)

    def test_the_share_is_that_of_the_jobs_own_gpu(self):
        for tres, hosts, gpus, fraction in [("gres/shard=5", "a", "1", "0.5"),
                                            ("gres/shard=5", "b", "1", "0.05"),
                                            ("gres/mps=256", "d", "1", "0.25"),
                                            ("gres/shard:a40=5,gres/shard=5", "", "1", "0.05"),
                                            ("gres/shard=15", "a", "2", "0.75"),
                                            ("gres/shard:t4=2", "c", "1", "0.5"),
                                            ("gres/shard:l4=2", "c", "1", "0.25"),
                                            ("gres/shard=20", "a", "2", None)]:
            with self.subTest(tres + " on " + hosts):
                self.assert_cells(self.job_with(tres + ",node=1", hosts), {
                    "gpus": gpus,
                    "gpu_fraction": fraction
                })
                self.assertEqual(self.notice("Assumption"), "")

    def test_a_share_that_is_in_doubt_is_noticed(self):
        self.assert_cells(self.job_with("gres/shard=2,node=1", "gone"), {"gpu_fraction": "0.5"})
        self.assertIn("different numbers", self.notice("Assumption"))
        self.jobs("JobID|Elapsed|AllocTRES\n1|10:00|gres/mps=50,gres/fpga=1,gres/gpumem=0\n")
        self.assertIn("100 units", self.notice("Assumption"))
        self.assertIn("jobs' gres/fpga was", self.notice("IgnoredResource"))

    def test_only_the_type_with_shards_is_shared(self):
        rows = self.nodes(self.NODES)
        self.assertEqual([row["sharing"] for row in rows if row["node"] == "c"],
                         ["fractional", "fractional", "exclusive"])


def number(value):
    return {"set": value is not None, "infinite": False, "number": value or 0}


def accounted(job_id, state, start, end, wrap, **more):
    """A job of 2 GPUs as `sacct --json` gives it. Later releases `wrap` numbers and states."""
    tres = [{
        "type": "cpu",
        "name": "",
        "count": 4
    }, {
        "type": "mem",
        "name": None,
        "count": 2048
    }, {
        "type": "energy",
        "count": None
    }, {
        "type": "node",
        "count": 1
    }, {
        "type": "gres",
        "name": "gpu",
        "count": 2
    }, {
        "type": "gres",
        "name": "gpu:l4",
        "count": 2
    }]
    origin = 1770109200
    return {
        "job_id": job_id,
        "account": "lab",
        "partition": "gpu",
        "allocation_nodes": 1,
        "nodes": "n1" if start else "None assigned",
        "state": {
            "current": [state] if wrap else state
        },
        "time": {
            "submission": origin,
            "start": start and origin + start,
            "end": end and origin + end,
            "elapsed": start and (end or 100) - start,
            "limit": number(30) if wrap else 30
        },
        "tres": {
            "allocated": tres if start else [],
            "requested": tres
        },
        "steps": [{
            "tres": {}
        }],
        **more
    }


class SacctJson(SlurmCase):
    HEADER = ("JobID|State|Submit|Start|ElapsedRaw|TimelimitRaw|Partition|Account|ReqTRES|"
              "AllocTRES\n")
    TEXT = HEADER + "".join(
        f"{job}|{state}|2026-02-03T09:00:00|{start}|{elapsed}|30|gpu|lab|"
        f"TRES|{elapsed and 'TRES' or ''}\n".replace(
            "TRES", "cpu=4,gres/gpu:l4=2,gres/gpu=2,mem=2G,node=1")
        for job, state, start, elapsed in
        [("1", "COMPLETED", "2026-02-03T09:00:05", 60), ("2", "RUNNING", "2026-02-03T09:00:10", 90),
         ("3", "CANCELLED by 0", "None", 0), ("4_0", "FAILED", "2026-02-03T09:00:05", 1),
         ("4_[1,4-5%2]", "PENDING", "Unknown", 0), ("6+1", "COMPLETED", "2026-02-03T09:00:05", 2)])

    def records(self, wrap):
        maybe = number if wrap else lambda value: value
        return [
            accounted(1, "COMPLETED", 5, 65, wrap, array={
                "job_id": 0,
                "task_id": maybe(None),
                "task": ""
            }),
            accounted(2, "RUNNING", 10, 0, wrap),
            accounted(3, "CANCELLED", 0, 20, wrap),
            accounted(5, "FAILED", 5, 6, wrap, array={
                "job_id": 4,
                "task_id": maybe(0)
            }),
            accounted(4, "PENDING", 0, 0, wrap, array={
                "job_id": 4,
                "task": "0x32" if wrap else "1,4-5%2",
                "limits": {"max": {"running": {"tasks": 2 if wrap else 0}}}
            }),
            accounted(7, "COMPLETED", 5, 7, wrap, het={
                "job_id": 6,
                "job_offset": maybe(1)
            })
        ]

    def test_totals(self):
        self.case("sacct-json", "--workload", "jobs.json")
        self.assertEqual((self.found["workload"]["jobs"], self.found["workload"]["gpu_hours"]),
                         (2, 18))

    def test_it_reads_as_the_text_does(self):
        expected = self.jobs(self.TEXT)
        self.assertEqual([row["job"] for row in expected],
                         ["1", "2", "4_0", "4_1", "4_4", "4_5", "6+1"])
        for wrap in (False, True):
            jobs = self.records(wrap)
            for form, content in [
                ("whole", json.dumps({
                    "meta": {},
                    "jobs": jobs,
                    "errors": []
                }, indent=1)), ("a list", json.dumps(jobs)),
                ("lines", "\n".join(map(json.dumps, jobs))),
                ("two exports", json.dumps({"jobs": jobs[:3]}) + json.dumps({"jobs": jobs}))
            ]:
                with self.subTest(form, wrap=wrap):
                    self.assertEqual(self.jobs(content), expected)

    def test_ids_that_were_saved_as_decimals(self):
        self.assert_cells(self.jobs(json.dumps([accounted(7.0, "COMPLETED", 5, 65, True)])),
                          {"job": "7"})
        self.jobs("JobID|Elapsed|AllocTRES\n7.0|10:00|cpu=1\n")
        self.assertIn("every id is that of a step", self.notice("RowsLeftOut"))

    def test_yaml_a_mapping_and_no_limit(self):
        text = ("meta: {}\njobs:\n- job_id: 1\n  account: lab\n  allocation_nodes: 2\n"
                "  time: {submission: 1770109200, start: 1770109200, elapsed: 60, limit: LIMIT}\n"
                "  tres: {allocated: [{type: gres, name: gpu, count: 8}]}\n")
        for limit in ("4294967295", "{set: false, infinite: true, number: 0}"):
            self.assert_cells(self.jobs(text.replace("LIMIT", limit), "--mapping", "queue=Account"),
                              {
                                  "gpus": "4",
                                  "replicas": "2",
                                  "queue": "lab",
                                  "time_limit": None
                              })

    def test_refusals(self):
        self.assert_refusals("workload", [('{"jobs": [{"job_id": 1, "time": {"submission": 5}}]}',
                                           "in.csv:1: tres: the job lacks this key"),
                                          ('{"jobs": [{"job_id": 1, "job_state": ["RUNNING"]}]}',
                                           "the JSON of squeue or scontrol show job"),
                                          ('{"meta": {"Slurm": {}}, "jobs": []}', "no job in it")])
        self.assert_refusals("cluster",
                             [(json.dumps({"jobs": self.records(True)}), "holds jobs, not nodes")])


class Partitions(SlurmCase):
    def test_one_that_is_down_is_named(self):
        self.write("sinfo.txt", "PARTITION|AVAIL|GRES|NODELIST\nold|down|gpu:l4:2|a\n"
                                "new|up|gpu:l4:2|b\n")
        said = str(self.json("inspect", "--cluster", "sinfo.txt")["notices"])
        self.assertIn("partition old is down", said)
        self.assertNotIn("partition new", said)
