"""nofit.binding, against a plain twin that relieves each thing in the inputs and runs again."""

import collections
import csv
import io
import random

from harness import ProgramTest, plain_build_only

FILES = ("--cluster", "nodes.csv", "--workload", "jobs.csv")
WORDS = {"gpus": "too few GPUs", "fragmentation": "fragmented", "cpu": "too little CPU",
         "host_memory": "host memory", "resource": "named resource", "quota": "quota",
         "constraint": "constraints ruled out|labels or taints|another model"}


def table(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def without(rows, *columns):
    return [{key: cell for key, cell in row.items() if key not in columns} for row in rows]


def pooled(nodes):
    """One node for each model and taint, with all that those nodes have."""
    pools = {}
    for node in nodes:
        pool = pools.setdefault((node["model"], node.get("taints")), {**node, "count": 0})
        for key in ("gpus", "cpu", "memory", "res:nic"):
            pool[key] = pool[key] * bool(pool["count"]) + node[key] * node["count"]
        pool["count"] = 1
    return list(pools.values())


def world(seed, timed):
    """A small cluster and workload, with one thing made scarce, and all the others in play."""
    draw = random.Random(seed)
    scarce = list(WORDS)[seed % len(WORDS)]
    host = {"cpu": draw.choice((10, 14, 18)) if scarce == "cpu" else draw.choice((48, 64)),
            "memory": draw.choice((70, 100, 130)) if scarce == "host_memory" else 512,
            "res:nic": draw.choice((2, 3)) if scarce == "resource" else 16}
    nodes = [{"node": "a", "count": draw.randint(3, 6), "model": "L4", "gpus": 8, **host},
             {"node": "b", "count": draw.randint(8, 12), "model": "T4", "gpus": 8, **host},
             {"node": "odd", "count": 1, "model": "L4", "gpus": 8, **host,
              draw.choice(("cpu", "memory")): 1}]
    by_taint = scarce == "constraint" and draw.random() < 0.5
    if by_taint:
        nodes[1]["taints"] = "reserved:NoSchedule"
    capacity = 8 * sum(node["count"] for node in nodes)
    jobs = []
    for number in range(draw.choice((200, 600)) if timed else capacity):
        gpus = draw.choice((5, 5, 6) if scarce == "fragmentation" else (1, 1, 1, 2, 4))
        jobs.append({"job": f"j{number}", "gpus": gpus, "replicas": draw.choice((1, 1, 1, 2, 3)),
                     "cpu": gpus * draw.randint(3, 5), "memory": gpus * draw.randint(24, 40),
                     "res:nic": gpus,
                     "models": "L4" if scarce == "constraint" and not by_taint else ""})
    load = draw.uniform(1.5, 2.5) if scarce == "gpus" else draw.uniform(0.65, 0.85)
    load += 0 if timed or scarce == "gpus" else 0.2
    size = sum(job["gpus"] * job["replicas"] for job in jobs) / len(jobs)
    now = 0
    for job in jobs if timed else ():
        now += draw.expovariate(load * capacity / size / 1000)
        job.update(arrival=round(now), duration=draw.randint(200, 1800))
    limit = capacity // 3 if scarce == "quota" else "unlimited"
    return nodes, jobs if timed else jobs[:int(load * capacity / size)], limit


class Binding(ProgramTest):
    def summary(self, nodes, jobs, limit, *options):
        def in_units(rows):
            return [{key: f"{cell}GiB" if key == "memory" else cell for key, cell in row.items()}
                    for row in rows]
        self.write("nodes.csv", table(in_units(nodes)))
        self.write("jobs.csv", table(in_units(jobs)))
        self.write("queues.csv", f"queue,limit\ndefault,{limit}\n")
        return self.json("run", *FILES, "--queues", "queues.csv", *options)

    def twin(self, nodes, jobs, limit, *options):
        """How many fewer jobs are refused under each relief."""
        reliefs = {
            "cpu": (without(nodes, "cpu"), jobs, limit),
            "host_memory": (without(nodes, "memory"), jobs, limit),
            "resource": (nodes, without(jobs, "res:nic"), limit),
            "constraint": (without(nodes, "taints"), without(jobs, "models"), limit),
            "quota": (nodes, jobs, "unlimited"),
            "gpus": ([{**node, "gpus": 64} for node in nodes], jobs, limit)}
        before = self.summary(nodes, jobs, limit, *options)["nofit"]["count"]
        gains = {name: before - self.summary(*inputs, *options)["nofit"]["count"]
                 for name, inputs in reliefs.items()}
        # Pooling also mends the host's remainders, which are not the GPUs' fragmentation.
        gains["fragmentation"] = min(gains["gpus"], before - self.summary(
            pooled(nodes), jobs, limit, *options)["nofit"]["count"])
        gains["gpus"] = min(gains["gpus"], before - max(
            gain for name, gain in gains.items() if name != "gpus"))
        return gains

    def assert_agrees_with_the_twin(self, timed, *options):
        named = collections.Counter()
        for seed in range(21):
            inputs = world(seed, timed)
            found = self.summary(*inputs, *options)["nofit"]
            if found["count"] < 3:
                continue
            gains = self.twin(*inputs, *options)
            with self.subTest(seed=seed):
                self.assertGreaterEqual(gains[found["binding"]], max(gains.values()) * 2 / 3,
                                        (found["binding"], gains))
            named[found["binding"]] += 1
        self.assertEqual(set(named), set(WORDS))

    def test_fills(self):
        self.assert_agrees_with_the_twin(False)

    @plain_build_only
    def test_replays(self):
        self.assert_agrees_with_the_twin(True)

    def test_replays_with_backfill(self):
        self.assert_agrees_with_the_twin(True, "--queue", "easy")

    @plain_build_only
    def test_replays_with_no_queue(self):
        self.assert_agrees_with_the_twin(True, "--queue", "none")


class Headline(ProgramTest):
    def assert_binds(self, binding, *options):
        self.assertEqual(self.json("run", *FILES, *options)["nofit"]["binding"], binding)
        text = self.packsim("run", *FILES, *options, "--out", "out", "--no-plots").stdout
        headline = " ".join(text.split("\n\n")[0].split())
        self.assertEqual([name for name, words in WORDS.items()
                          if any(each in headline for each in words.split("|"))], [binding])
        self.assertIn(f"bound by {binding}", text)
        self.assertIn(f"What binds is {binding}", self.read("out/report.html"))

    def headline(self):
        return " ".join(self.packsim("run", *FILES).stdout.split("\n\n")[0].split())

    def given(self, nodes, heading, row, count):
        self.write("nodes.csv", nodes)
        self.write("jobs.csv", f"job,{heading}\n" + "".join(f"j{i},{row}\n" for i in range(count)))

    def assert_binds_in_both_modes(self, binding, *options):
        self.assert_binds(binding, "--mode", "fill", *options)
        self.assert_binds(binding, "--mode", "replay", *options)

    def test_one_odd_node_is_not_the_cause(self):
        self.use_case("answers/headline-cause")
        self.assert_binds_in_both_modes("gpus")
        reasons = self.json("run", *FILES)["nofit"]["by_reason"]
        self.assertEqual(reasons["insufficient_host_memory"], 100)

    def test_nor_on_a_large_cluster(self):
        self.given("node,count,gpus,cpu\nbig,3000,1,16\nodd,40,1,0.5\n", "gpus,cpu", "1,1", 5000)
        self.assert_binds_in_both_modes("gpus")

    def test_nodes_that_run_out_of_everything_at_once_are_short_of_gpus(self):
        self.given("node,count,gpus,cpu\nbig,20,8,64\nodd,1,8,4\n", "gpus,cpu", "8,64", 40)
        self.assert_binds_in_both_modes("gpus")

    def test_idle_gpus_are_not_blamed_though_demand_passes_them_too(self):
        self.given("node,count,gpus,cpu\nn,10,8,16\n", "gpus,cpu", "1,4", 400)
        self.assert_binds_in_both_modes("cpu")

    def test_cpu_and_memory_that_run_out_together(self):
        self.given("node,count,gpus,cpu,memory\nn,10,8,16,16GiB\nfull,1,1,4,4GiB\n",
                   "gpus,cpu,memory", "1,4,4GiB", 70)
        self.assert_binds_in_both_modes("cpu")
        self.assertIn("that alone would do little", self.headline())

    def test_a_close_call(self):
        self.given("node,count,gpus,cpu,memory\nfew,5,8,16,1TiB\nsmall,4,8,512,16GiB\n",
                   "gpus,cpu,memory", "1,4,4GiB", 72)
        # More CPU would start 5 x 4 further jobs, and more memory 4 x 4.
        found = self.json("run", *FILES)["nofit"]
        self.assertEqual((found["binding"], found["runner_up"]), ("cpu", "host_memory"))
        self.assertRegex(self.headline(), "too little CPU.*close call.*host memory")
        self.assertNotIn("alone", self.headline())

    def test_a_distant_second_is_not_named(self):
        self.given("node,count,gpus,cpu,memory\nfew,8,8,16,1TiB\nsmall,1,8,512,16GiB\n",
                   "gpus,cpu,memory", "1,4,4GiB", 72)
        self.assert_binds("cpu")
        self.assertIsNone(self.json("run", *FILES)["nofit"]["runner_up"])

    def test_too_few_gpus_beside_cordoned_ones(self):
        self.given("node,count,gpus,state\nn,1,4,\nclosed,3,4,cordoned\n",
                   "gpus,duration", "1,1h", 8)
        self.assertRegex(self.headline(), "too few GPUs. But 75% of the GPU-hours were offline")

    def test_too_few_gpus_that_are_mostly_rounding(self):
        for sharing in ("exclusive", "fractional"):
            self.given(f"node,gpus,sharing\nn,2,{sharing}\n", "gpus", "0.25", 10)
            self.assertEqual("asked for only 25.0% of the GPUs" in self.headline(),
                             sharing == "exclusive")

    def test_jobs_with_no_gpu(self):
        self.given("node,count,gpus,cpu,memory\nn,4,8,64,8GiB\n", "gpus,cpu,memory", "0,1,4GiB", 20)
        self.assert_binds_in_both_modes("host_memory")

    def test_remainders_of_shared_gpus(self):
        self.given("node,count,gpus\nn,5,2\n", "gpus", "0.6", 15)
        self.assert_binds_in_both_modes("fragmentation")

    def test_a_gang_with_one_member_on_a_node(self):
        self.given("node,count,gpus\nn,4,8\n", "gpus,replicas,max_per_node", "1,6,1", 3)
        self.assert_binds_in_both_modes("resource")

    def test_a_model_that_no_node_has(self):
        self.given("node,model,gpus\nn,L4,8\n", "gpus,models", "1,H100", 3)
        self.assert_binds_in_both_modes("constraint")

    def test_the_quota_of_jobs_that_cannot_be_preempted(self):
        self.given("node,gpus\nn,8\n", "gpus,duration,preemptible", "1,1h,no", 6)
        self.write("queues.csv", "queue,quota\ndefault,2\n")
        self.assert_binds("quota", "--queues", "queues.csv", "--queue", "fair")

    def test_a_job_larger_than_any_node_is_not_fragmentation(self):
        self.given("node,count,gpus\nn,8,4\n", "gpus", "8", 2)
        self.assertEqual(self.json("run", *FILES)["nofit"]["binding"], "gpus")
        self.assertIn("even when idle", " ".join(self.packsim("run", *FILES).stdout.split()))

    def test_nothing_binds_if_all_fit(self):
        self.given("node,gpus\nn,8\n", "gpus", "1", 8)
        self.assertIsNone(self.json("run", *FILES)["nofit"]["binding"])
