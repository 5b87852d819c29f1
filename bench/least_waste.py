"""Measures least-waste beyond the published experiment, and prints the tables of its manual page.

Usage: python3 bench/least_waste.py [--traces FOLDER] [--program PACKSIM] [STUDY...]
"""

import argparse
import csv
import math
import random
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

Row = dict[str, object]
Runs = dict[str, list[dict[str, float]]]

SEEDS = range(101, 111)
STUDENT_T = 2.262  # 95%, two-sided, for ten seeds
AT_50, AT_100 = "fill.allocated_at_50", "fill.allocated_at_100"
FILL = ["--mode", "fill", "--load", "1.3"]
NO_QUEUE = ["--mode", "replay", "--queue", "none", "--load", "1"]
OURS = "least-waste"
TERMS = ["filling", "shortfall", "lockout", "scarcity", "large-jobs"]
PROFILES = ["1g.10gb", "1g.20gb", "2g.20gb", "3g.40gb", "4g.40gb", "7g.80gb"]
MIG_MIXES = {"even": [1, 1, 1, 1, 1, 1], "mostly small": [6, 4, 5, 2, 2, 1],
             "mostly large": [1, 2, 2, 4, 5, 6], "both ends": [6, 3, 1, 1, 3, 6]}
MODELS = ["T4", "A10", "L4", "L40S"]


class Bench:
    def __init__(self, program: Path, traces: Path, folder: Path) -> None:
        self.program, self.traces, self.folder = program, traces, folder
        self.openb = traces / "openb-2023"
        self.nodes = self.openb / "openb_node_list_gpu_node.csv"

    def write(self, name: str, rows: list[Row]) -> Path:
        path = self.folder / name
        with open(path, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
            writer.writeheader()
            writer.writerows(rows)
        return path

    def runs(self, cluster: Path, workloads: list[Path], policies: list[str],
             options: list[str]) -> Runs:
        """Ten runs of each policy: a seed each for one workload, else a workload each."""
        seeds = f"{SEEDS[0]}..{SEEDS[-1]}" if len(workloads) == 1 else "1"
        with tempfile.TemporaryDirectory() as out:
            subprocess.run(
                [self.program, "compare", "--cluster", cluster, "--policy", ",".join(policies),
                 *(word for path in workloads for word in ("--workload", path)), "--seeds", seeds,
                 "--out", out, "--no-plots", "--quiet", *options],
                check=True, stdout=subprocess.DEVNULL)
            with open(Path(out) / "runs.csv", encoding="utf-8") as file:
                rows = list(csv.DictReader(file))
        for row in rows:
            row["jobs.placed"] = str(int(row["jobs.started"]) / int(row["jobs.total"]))
        return {policy: [{key: float(cell) for key, cell in row.items() if "." in key and cell}
                         for row in rows if row["policy"] == policy] for policy in policies}


def mean(runs: Runs, policy: str, metric: str) -> float:
    return statistics.mean(run[metric] for run in runs[policy])


def gains(runs: Runs, other: str, metric: str, ours: str = OURS) -> list[float]:
    return [100 * (a[metric] - b[metric]) for a, b in zip(runs[ours], runs[other])]


def interval(values: list[float], digits: int = 2) -> str:
    half = STUDENT_T * statistics.stdev(values) / math.sqrt(len(values))
    return f"{statistics.mean(values):+.{digits}f} ± {half:.{digits}f}"


def line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    line(*cells)
    print("|---" * len(cells) + "|")


def versus(label: str, runs: Runs, metric: str, ours: str = OURS) -> None:
    """Each policy's mean in percent, then the gain over the best of the others."""
    best = max((p for p in runs if p != ours), key=lambda p: mean(runs, p, metric))
    line(label, *(f"{100 * mean(runs, p, metric):.2f}" for p in runs),
         interval(gains(runs, best, metric, ours)))


def pod_lists(bench: Bench) -> dict[str, Path]:
    return {path.stem.split("_")[-1]: path
            for path in sorted(bench.openb.glob("openb_pod_list_*.csv"))}


def openb(bench: Bench) -> None:
    heading("Trace", "`fgd`", "`least-waste`", "Gain at 100%", "Gain at 50%")
    by_trace = []
    for name, path in pod_lists(bench).items():
        runs = bench.runs(bench.nodes, [path], ["fgd", OURS], FILL)
        by_trace.append(gains(runs, "fgd", AT_100))
        line(name, *(f"{100 * mean(runs, p, AT_100):.2f}" for p in runs), interval(by_trace[-1]),
             interval(gains(runs, "fgd", AT_50)))
    line("mean", "", "", interval([statistics.mean(seed) for seed in zip(*by_trace)]), "")


def ablation(bench: Bench) -> None:
    variants = [f"{OURS}:no-{term}" for term in TERMS]
    runs = {name: bench.runs(bench.nodes, [path], [OURS, *variants], FILL)
            for name, path in pod_lists(bench).items()}
    heading("Left out", "Mean change", "Worst trace", "Its change")
    for variant in variants:
        changes = {name: [-gain for gain in gains(one, variant, AT_100)]
                   for name, one in runs.items()}
        worst = min(changes, key=lambda name, changes=changes: sum(changes[name]))
        line(f"`{variant}`", interval([statistics.mean(seed) for seed in zip(*changes.values())]),
             worst, interval(changes[worst]))


def costs(bench: Bench) -> None:
    """What the gain costs: jobs turned away, and this program's own time."""
    placed: dict[str, list[float]] = {"fgd": [], OURS: []}
    seconds: dict[str, list[float]] = {"fgd": [], OURS: []}
    for path in pod_lists(bench).values():
        for policy in placed:
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            runs = bench.runs(bench.nodes, [path], [policy], [*FILL, "--threads", "1"])
            seconds[policy].append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
            placed[policy].append(100 * mean(runs, policy, "jobs.placed"))
    more = [ours - fgd for ours, fgd in zip(placed[OURS], placed["fgd"])]
    times = [ours / fgd for ours, fgd in zip(seconds[OURS], seconds["fgd"])]
    heading("Against `fgd`, over the traces", "Mean", "Least", "Most")
    for label, values in (("Jobs placed, points more", more), ("CPU time, times", times)):
        line(label, *(f"{figure(values):.1f}" for figure in (statistics.mean, min, max)))


def random_fleet(draw: random.Random, mixed: bool) -> list[Row]:
    sizes = [(8, 64, 256), (8, 128, 1024), (4, 48, 192), (2, 64, 128)]
    count = draw.choice([15, 60, 150])
    return [{"node": model, "count": count, "model": model, "gpus": gpus, "cpu": cpu,
             "memory_gib": memory}
            for model, (gpus, cpu, memory) in zip(MODELS, sizes if mixed else [(8, 96, 512)] * 4)]


def random_jobs(draw: random.Random, count: int) -> list[Row]:
    """Jobs of 10 to 70 shapes, whose CPU runs from ample to the tightest resource."""
    shares = [draw.randrange(5, 90) / 100 for _ in range(draw.randrange(2, 12))]
    partial, several = draw.uniform(0.15, 0.95), draw.choice([0, 0.15, 0.4])
    no_gpu, pinned = draw.choice([0, 0.1]), draw.choice([0, 0, 0.25])
    cores, gib, spread = draw.uniform(4, 10), draw.uniform(15, 45), draw.uniform(0.3, 1.2)
    shapes: list[Row] = []
    for _ in range(draw.randrange(10, 70)):
        gpus = (0 if draw.random() < no_gpu else draw.choice(shares) if draw.random() < partial
                else draw.choice([2, 4, 8]) if draw.random() < several else 1)
        size = max(gpus, 0.2 + 0.8 * gpus) or 1
        damping = math.sqrt(max(size, 1))
        cpu, memory = (math.ceil(unit * size * math.exp(draw.uniform(-spread, spread) / damping))
                       for unit in (cores, gib))
        model = draw.choice(MODELS) if gpus <= 2 and draw.random() < pinned else ""
        shapes.append({"gpus": gpus, "cpu": min(cpu, 96), "memory_gib": min(memory, 512),
                       "models": model})
    return draw.choices(shapes, [math.exp(draw.uniform(0, 3)) for _ in shapes], k=count)


def mixes(bench: Bench) -> None:
    heading("Random mixes", "Mean gain", "Median", "Least", "Most", "Ahead / level / behind")
    results: dict[str, list[list[float]]] = {}
    for number in range(2000, 2100):
        draw = random.Random(number)
        runs = bench.runs(bench.write("fleet.csv", random_fleet(draw, number % 2 == 1)),
                          [bench.write("jobs.csv", random_jobs(draw, 3000))],
                          ["fgd", "best-fit", OURS], FILL)
        for other, metric in (("fgd", AT_100), ("best-fit", AT_100), ("fgd", AT_50)):
            label = f"against `{other}` at {metric.split('_')[-1]}%"
            results.setdefault(label, []).append(gains(runs, other, metric))
    for label, all_gains in results.items():
        means = [statistics.mean(one) for one in all_gains]
        ahead, behind = sum(m > 0.1 for m in means), sum(m < -0.1 for m in means)
        line(label, *(f"{figure(means):+.2f}"
                      for figure in (statistics.mean, statistics.median, min, max)),
             f"{ahead} / {len(means) - ahead - behind} / {behind}")


def timed(bench: Bench, jobs: Callable[[random.Random], list[Row]]) -> list[Path]:
    """For each seed, Poisson arrivals and log-normal durations."""
    paths = []
    for seed in SEEDS:
        draw, now, rows = random.Random(seed), 0.0, []
        for job in jobs(draw):
            now += draw.expovariate(1 / 60)
            rows.append({**job, "arrival": round(now, 3),
                         "duration": math.ceil(draw.lognormvariate(8, 1))})
        paths.append(bench.write(f"timed-{seed}.csv", rows))
    return paths


def mig(bench: Bench) -> None:
    policies = ["best-fit", "best-index", "mfi", "fgd", OURS]
    fleet = bench.write("mig.csv", [{"count": 25, "model": "A100-80GB", "gpus": 4, "sharing": "mig"}])
    heading("Profiles", *(f"`{p}`" for p in policies), "Gain over the best other")
    for name, weights in MIG_MIXES.items():
        def jobs(draw: random.Random, weights: list[int] = weights) -> list[Row]:
            return [{"profile": p} for p in draw.choices(PROFILES, weights, k=8000)]
        workloads = timed(bench, jobs)
        versus(f"{name}, fill", bench.runs(fleet, workloads, policies, FILL), AT_100)
        versus(f"{name}, timed", bench.runs(fleet, workloads, policies, NO_QUEUE),
               "utilization.allocated")


def sharing(bench: Bench) -> None:
    policies = ["best-fit", "fgd", OURS]
    nodes: list[Row] = [
        {"count": 40, "model": model, "gpus": gpus, "cpu": 12 * gpus, "memory_gib": 64 * gpus}
        for model, gpus in (("A100-80GB", 8), ("A100-40GB", 4))]
    one_size, two_sizes = bench.write("one.csv", nodes[:1]), bench.write("two.csv", nodes)
    draw = random.Random(1)
    jobs: list[Row] = []
    for _ in range(3000):
        job: Row = {"cpu": draw.randrange(1, 5), "memory_mib": draw.randrange(2000, 24000)}
        if draw.random() < 0.15:
            jobs.append({**job, "gpus": draw.choice([1, 1, 1, 2, 4])})
        else:
            jobs.append({**job, "gpu_memory_mib": min(int(draw.lognormvariate(9.6, 0.7)), 78000),
                         "gpu_compute": draw.choice([0.1, 0.1, 0.25, 0.5])})
    workload = bench.write("jobs.csv", jobs)
    heading("Sharing, and measure", *(f"`{p}`" for p in policies), "Gain over the best other")
    for strategy in ("fractional", "sliced", "mig", "time-slicing:2"):
        options = [*FILL, "--sharing", strategy]
        versus(f"`{strategy}`, one size, allocated",
               bench.runs(one_size, [workload], policies, options), AT_100)
        versus(f"`{strategy}`, two sizes, jobs placed",
               bench.runs(two_sizes, [workload], policies, options), "jobs.placed")


def replays(bench: Bench) -> None:
    policies = ["best-fit", "fgd", OURS]
    with open(bench.nodes, encoding="utf-8") as file:
        fleet = bench.write("tenth.csv", list(csv.DictReader(file))[::10])
    heading("Shapes", *(f"`{p}`" for p in policies), "Gain over the best other")
    waits = []
    for name in ("default", "cpu250", "gpushare100", "gpuspec33", "multigpu50"):
        with open(pod_lists(bench)[name], encoding="utf-8") as file:
            pods: list[Row] = [
                {"gpus": int(p["num_gpu"]) * int(p["gpu_milli"]) / 1000, "cpu": p["cpu_milli"] + "m",
                 "memory_mib": p["memory_mib"], "models": p.get("gpu_spec")}
                for p in csv.DictReader(file)]
        workloads = timed(bench, lambda draw, pods=pods: draw.choices(pods, k=12000))
        versus(name, bench.runs(fleet, workloads, policies, NO_QUEUE), "utilization.allocated")
        runs = bench.runs(fleet, workloads, policies, ["--queue", "greedy", "--load", "0.9"])
        waits.append([f"{name} shapes", *(f"{mean(runs, p, 'wait_s.mean'):.1f}" for p in policies)])
    for number, nodes in (("06", 32), ("04", 128)):
        fleet = bench.write("itp.csv", [{"count": nodes, "model": "V100", "gpus": 8}])
        for queue in ("greedy", "fifo"):
            runs = bench.runs(fleet, [bench.traces / f"microsoft-itp-2021/cluster{number}.csv"],
                              policies, ["--queue", queue])
            waits.append([f"ITP cluster{number}, {nodes} nodes, `{queue}`",
                          *(f"{mean(runs, p, 'wait_s.mean'):.1f}" for p in policies)])
    heading("Mean wait, seconds", *(f"`{p}`" for p in policies))
    for cells in waits:
        line(*cells)


STUDIES: dict[str, Callable[[Bench], None]] = {
    study.__name__: study for study in (openb, ablation, costs, mixes, sharing, mig, replays)}


def main(studies: dict[str, Callable[[Bench], None]], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--program", type=Path, default=Path("build/packsim"))
    parser.add_argument("--traces", type=Path, default=Path("traces"))
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(studies))
    options = parser.parse_args()
    if not set(options.studies) <= set(studies):
        parser.error(f"the studies are {', '.join(studies)}")
    if not (options.traces / "openb-2023").is_dir():
        parser.error(f"there are no traces in {options.traces}; run `make traces`")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.studies or studies:
            studies[name](Bench(options.program.resolve(), options.traces, Path(folder)))


if __name__ == "__main__":
    main(STUDIES, __doc__)
