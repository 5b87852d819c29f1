"""Replays and fills of public traces, against other simulators' results and published figures."""

import csv
import statistics

from harness import SHARED, ProgramTest

ITP = SHARED / "traces/microsoft-itp-2021"
OPENB = SHARED / "traces/openb-2023"


class Replay(ProgramTest):
    def nodes(self, count, gpus=8):
        return self.write("cluster.csv", f"node,count,model,gpus\nn,{count},V100,{gpus}\n")

    def replay(self, cluster, trace, queue):
        self.packsim("run", "--cluster", cluster, "--workload", trace, "--policy", "best-fit",
                     "--queue", queue, "--out", queue, "--no-plots")
        return self.rows(f"{queue}/jobs.csv")

    def test_every_start_time_of_the_helios_simulator(self):
        for trace, nodes in (("cluster06", 32), ("cluster04", 128)):
            with open(SHARED / f"expected/itp-{trace}-{nodes}x8-starts.csv", newline="") as file:
                expected = list(csv.DictReader(file))
            for queue in ("fifo", "sjf"):
                jobs = self.replay(self.nodes(nodes), ITP / f"{trace}.csv", queue)
                starts = {job["job"]: float(job["start_s"]) for job in jobs}
                wrong = [row["job"] for row in expected
                         if starts[row["job"]] != float(row[f"{queue}_start_s"])]
                print(f"{trace}, {queue}: {len(expected) - len(wrong)} of {len(jobs)} starts equal")
                self.assertEqual((len(expected), wrong[:5]), (len(jobs), []))

    def test_lindley_recursion_on_a_trace_of_one_gpu_jobs(self):
        jobs = self.replay(self.nodes(1, gpus=4), ITP / "cluster09.csv", "fifo")
        free = [float("-inf")] * 4
        for job in sorted(jobs, key=lambda job: float(job["arrival_s"])):
            self.assertEqual(float(job["start_s"]), max(float(job["arrival_s"]), min(free)))
            free[free.index(min(free))] = float(job["end_s"])
        print(f"cluster09: {len(jobs)} starts follow the recursion")

    def test_least_attained_service_cuts_phillys_queueing(self):
        """A separate trial of the same idea gave 533 s and 92 s."""
        def queueing(*options):
            summary = self.json("run", "--cluster", self.nodes(100), "--workload",
                                SHARED / "traces/philly-2017/philly.csv", "--queue", *options)
            self.assertAlmostEqual(summary["gpu_hours"]["allocated"]
                                   - summary["gpu_hours"].get("preemptions", 0), 978078.5, delta=0.1)
            seconds = summary["wait_s"]["mean"] + summary["evictions"].get("mean_wait_s", 0)
            print(f"Philly, {' '.join(options)}: {seconds:.0f} s in the queue")
            return seconds

        self.assertAlmostEqual(queueing("greedy"), 533, delta=0.5)
        las = queueing("las")
        self.assertAlmostEqual(las, 92, delta=9)
        self.assertLess(queueing("srtf"), las)
        self.assertLess(queueing("las", "--preempt-cost", "1m"), 533 / 2)
        self.assertLess(queueing("las:3250s:7200s"), 533 / 2)

    def test_work_is_conserved(self):
        hours = [self.json("run", "--cluster", self.nodes(32), "--workload", trace)
                 ["gpu_hours"]["allocated"] for trace in sorted(ITP.glob("cluster*.csv"))]
        print(f"all ITP traces: {sum(hours):,.2f} GPU-hours allocated")
        self.assertAlmostEqual(sum(hours), 1632719.74, delta=0.02)

    def test_fgd_ends_at_its_published_allocation(self):
        finals = [self.json("run", "--cluster", OPENB / "openb_node_list_gpu_node.csv",
                            "--workload", OPENB / "openb_pod_list_default.csv", "--mode", "fill",
                            "--load", 1.3, "--policy", "fgd", "--seed", seed)
                  ["utilization"]["final"] for seed in range(42, 52)]
        mean = 100 * statistics.mean(finals)
        print(f"fgd over ten seeds: {mean:.2f}% allocated (published: 95.39%)")
        self.assertAlmostEqual(mean, 95.39, delta=0.3)

    def test_the_fault_trace_gives_its_node_days(self):
        summary = self.json("run", "--cluster", self.nodes(400), "--workload", ITP / "cluster06.csv",
                            "--events", SHARED / "traces/infinitehbd-faults-2024/fault_trace.json")
        faults = summary["faults"]
        print(f"fault trace: {faults['count']} faults, {faults['node_days_down']:,.1f} node-days")
        self.assertEqual(faults["count"], 584)
        self.assertAlmostEqual(faults["node_days_down"], 3231.3, delta=0.05)
        self.assertAlmostEqual(summary["gpu_hours"]["offline"] / 8 / 24, 3231.3, delta=0.05)
