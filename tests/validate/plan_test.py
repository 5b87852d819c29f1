"""Plans for real traces: how fast, and how near to the lower bound."""

import csv
import resource

from harness import SHARED, ProgramTest

ITP = SHARED / "traces/microsoft-itp-2021/cluster04.csv"
OPENB = SHARED / "traces/openb-2023"


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Plans(ProgramTest):
    def timed(self, *words):
        before = cpu_seconds()
        return self.json(*words), cpu_seconds() - before

    def test_itp_takes_under_200_plain_runs(self):
        types = self.write("types.csv", "node,gpus,cost_per_hour\nx8,8,20\nx4,4,11\nx2,2,6\n")
        plan, planning = self.timed("plan", "--workload", ITP, "--add", types, "--target",
                                    "wait_s.p95<=1h", "--out", "out", "--no-plots")
        runs = [self.timed("run", "--workload", ITP, "--cluster", "out/cluster.csv")
                for _ in range(9)]
        run, running = sorted(runs, key=lambda pair: pair[1])[4]
        print(f"cluster04: {plan['add']} at {plan['cost_per_hour']}, bound "
              f"{plan['lower_bound_cost_per_hour']}, p95 wait {run['wait_s']['p95']} s, "
              f"{plan['search']['trials']} trials in {planning:.2f} s of CPU = "
              f"{planning / running:.0f} plain runs")
        self.assertLessEqual(run["wait_s"]["p95"], 3600)
        self.assertEqual(run["jobs"]["started"], run["jobs"]["total"])
        self.assertEqual(run["wait_s"], plan["summary"]["wait_s"])
        self.assertLess(planning, 200 * running)

    def test_openb_is_within_3_percent_of_its_bound(self):
        with open(OPENB / "openb_node_list_gpu_node.csv", newline="", encoding="utf-8") as file:
            shapes = list(dict.fromkeys((row["model"], row["gpu"], row["cpu_milli"], row["memory_mib"])
                                        for row in csv.DictReader(file)))
        self.assertEqual(len(shapes), 15)
        rows = "".join(f"{model}-{gpus}-{int(cpu) // 1000}c,{model},{gpus},{cpu}m,{mib}Mi,{gpus}\n"
                       for model, gpus, cpu, mib in shapes)
        types = self.write("types.csv", "node,model,gpus,cpu,memory,cost_per_hour\n" + rows)
        pods = ["--workload", OPENB / "openb_pod_list_default.csv", "--mode", "fill"]
        plan, seconds = self.timed("plan", *pods, "--add", types, "--target", "nofit.count<=0",
                                   "--out", "out", "--no-plots")
        print(f"openb: {plan['add']} at {plan['cost_per_hour']}, bound "
              f"{plan['lower_bound_cost_per_hour']}, gap {plan['gap']:.2%}, "
              f"{plan['search']['trials']} trials in {seconds:.1f} s of CPU")
        run = self.json("run", *pods, "--cluster", "out/cluster.csv")
        self.assertEqual((run["jobs"]["started"], run["cluster"]["gpus"]),
                         (8152, plan["cost_per_hour"]))
        self.assertGreaterEqual(plan["lower_bound_cost_per_hour"], 6086.8)  # the GPUs requested
        self.assertLessEqual(plan["cost_per_hour"], 1.03 * plan["lower_bound_cost_per_hour"])
