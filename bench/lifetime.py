"""Measures the policy lifetime, and prints the tables of its manual page.

Usage: python3 bench/lifetime.py [--traces FOLDER] [--program PACKSIM] [STUDY...]
"""

import csv
import random
import resource
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

from least_waste import (AT_50, AT_100, FILL, MIG_MIXES, NO_QUEUE, PROFILES, Bench, Row, Runs,
                         gains, heading, interval, line, main, mean, pod_lists, random_fleet,
                         random_jobs, timed, versus)

OURS = "lifetime"
OTHERS = ["best-fit", "fgd", "least-waste"]
TERMS = ["room", "scarcity", "sharing", "later", "packing"]
HELD_OUT = ["cpu050", "cpu200", "gpushare40", "gpushare80", "gpuspec20", "gpuspec25"]
STEADY = ["--steady", "3d", "--cap-duration", "12h", "--warmup", "12h"]
GREEDY = ["--queue", "greedy", "--load", "0.87"]
ALLOCATED, WAIT = "utilization.allocated", "wait_s.mean"


def twentieth(bench: Bench) -> Path:
    """Every twentieth of openb's nodes, by model and size: 61 nodes, in a shuffled order."""
    with open(bench.nodes, encoding="utf-8") as file:
        nodes = sorted(csv.DictReader(file),
                       key=lambda node: (node["model"], int(node["gpu"]), int(node["cpu_milli"])))
    rows: list[Row] = [dict(node) for node in nodes[10::20]]
    random.Random(0).shuffle(rows)
    return bench.write("twentieth.csv", rows)


def steady_runs(bench: Bench, mix: str, policies: list[str], options: list[str]) -> Runs:
    return bench.runs(twentieth(bench), [pod_lists(bench)[mix]], policies, [*STEADY, *options])


def against_each_best(runs: Runs, policy: str, metric: str) -> list[float]:
    """By seed, against the best other policy on it: points gained, or per cent of wait saved."""
    figures = zip(*([run[metric] for run in runs[name]] for name in (policy, *OTHERS)))
    return [100 * (1 - ours / min(others) if metric == WAIT else ours - max(others))
            for ours, *others in figures]


def steady(bench: Bench) -> None:
    heading("Mix", "Allocated, %", "Points gained", "Mean wait, s", "Wait saved, %",
            "Saved under `noisy:1`", "Points over `fgd` with no estimates")
    columns, costs = [], []
    for mix in HELD_OUT:
        full = steady_runs(bench, mix, [*OTHERS, OURS], NO_QUEUE)
        queued = steady_runs(bench, mix, [*OTHERS, OURS], GREEDY)
        noisy = steady_runs(bench, mix, [OURS], [*GREEDY, "--estimates", "noisy:1"])
        blind = steady_runs(bench, mix, [OURS], [*NO_QUEUE, "--estimates", "none"])
        figures = [against_each_best(full, OURS, ALLOCATED), against_each_best(queued, OURS, WAIT),
                   against_each_best(queued | noisy, OURS, WAIT),
                   gains(full | blind, "fgd", ALLOCATED, OURS)]
        columns.append(figures)
        costs.append([mix, *(f"{mean(runs, name, metric):,.0f}"
                             for runs, metric in ((full, "jobs.rejected"), (queued, "wait_s.p99"),
                                                  (queued, "wait_s.gpu_weighted_mean"))
                             for name in ("fgd", OURS))])
        line(mix, f"{100 * mean(full, OURS, ALLOCATED):.1f}", interval(figures[0]),
             f"{mean(queued, OURS, WAIT):.0f}", interval(figures[1], 0), interval(figures[2], 0),
             f"{interval(figures[3])}, least {min(figures[3]):+.2f}")
    means = [[statistics.mean(seed) for seed in zip(*column)] for column in zip(*columns)]
    line("mean", "", interval(means[0]), "", interval(means[1], 0), interval(means[2], 0),
         interval(means[3]))
    heading("Mix", "Jobs turned away: `fgd`", "`lifetime`", "p99 wait, s: `fgd`", "`lifetime`",
            "GPU-weighted wait, s: `fgd`", "`lifetime`")
    for cells in costs:
        line(*cells)


def ablation(bench: Bench) -> None:
    """On a mix that has shares, large jobs and jobs tied to models."""
    variants = [f"{OURS}:no-{term}" for term in TERMS]
    full, queued = (steady_runs(bench, "gpuspec20", [OURS, *variants], options)
                    for options in (NO_QUEUE, GREEDY))
    heading("Left out", "Change in allocation, points", "Mean wait, times")
    for variant in variants:
        line(f"`{variant}`", interval(gains(full, OURS, ALLOCATED, variant)),
             f"{mean(queued, variant, WAIT) / mean(queued, OURS, WAIT):.2f}")


def renting(bench: Bench) -> None:
    """Jobs of one GPU on nodes that are billed while in use, where only packing has much to say."""
    fleet = bench.write("fleet.csv", [{"count": 60, "model": "A100-80GB", "gpus": 8,
                                       "billing": "per-use", "cost_per_hour": 10}])
    runs = bench.runs(fleet, timed(bench, lambda draw: [{"gpus": 1}] * 8000),
                      [OURS, f"{OURS}:no-packing", "best-fit"], [])
    heading("Policy", "Cost over `lifetime`'s, %")
    for name in list(runs)[1:]:
        line(f"`{name}`", interval([100 * (other["cost.total"] / ours["cost.total"] - 1)
                                    for other, ours in zip(runs[name], runs[OURS])]))


def fills(bench: Bench) -> None:
    def drawn(number: int) -> tuple[Path, list[Path]]:
        draw = random.Random(number)
        return (bench.write("fleet.csv", random_fleet(draw, number % 2 == 1)),
                [bench.write("jobs.csv", random_jobs(draw, 3000))])

    policies = ["fgd", "least-waste", OURS]
    groups = {"17 openb traces": [bench.runs(bench.nodes, [path], policies, FILL)
                                  for path in pod_lists(bench).values()],
              "100 random mixes": [bench.runs(*drawn(number), policies, FILL)
                                   for number in range(2000, 2100)]}
    heading("Fills", "Against", "Mean gain", "Least", "Most")
    for label, group in groups.items():
        for other, metric in (("least-waste", AT_100), ("fgd", AT_100), ("fgd", AT_50)):
            means = [statistics.mean(gains(runs, other, metric, OURS)) for runs in group]
            line(label, f"`{other}` at {metric.split('_')[-1]}%",
                 *(f"{gain:+.2f}" for gain in (statistics.mean(means), min(means), max(means))))


def gpu_memory_jobs(draw: random.Random) -> list[Row]:
    return [{"gpu_memory_mib": min(int(draw.lognormvariate(9.6, 0.7)), 78000),
             "gpu_compute": draw.choice([0.1, 0.1, 0.25, 0.5])} if draw.random() < 0.8
            else {"gpus": 1} for _ in range(8000)]


def gang_jobs(draw: random.Random) -> list[Row]:
    sizes = draw.choices([(1, 1), (2, 1), (4, 1), (8, 1), (8, 2), (8, 4)], [50, 20, 15, 10, 3, 2],
                         k=8000)
    return [{"gpus": gpus, "replicas": replicas} for gpus, replicas in sizes]


def mig_jobs(draw: random.Random) -> list[Row]:
    return [{"profile": name} for name in draw.choices(PROFILES, MIG_MIXES["even"], k=8000)]


def hardware(bench: Bench) -> None:
    a100: Row = {"count": 25, "model": "A100-80GB", "gpus": 4}
    cases: dict[str, tuple[Row, Callable[[random.Random], list[Row]]]] = {
        "`mig`, by profile": ({**a100, "sharing": "mig"}, mig_jobs),
        "`sliced`": ({**a100, "sharing": "sliced"}, gpu_memory_jobs),
        "`partition:CPX`": ({**a100, "model": "MI300X", "sharing": "partition:CPX"},
                            lambda draw: [{"gpu_memory_mib": draw.choice([8000, 20000])}
                                          for _ in range(8000)]),
        "unified memory": ({"count": 60, "model": "GB10", "gpus": 1}, gpu_memory_jobs),
        "whole GPUs and gangs": ({**a100, "count": 50, "gpus": 8}, gang_jobs),
        "the same on 1,000 nodes": ({**a100, "count": 1000, "gpus": 8},
                                    lambda draw: [job for _ in range(5)
                                                  for job in gang_jobs(draw)])}
    heading("Allocated, %", *(f"`{name}`" for name in (*OTHERS, OURS)), "Gain over the best other")
    waits = []
    for label, (node, jobs) in cases.items():
        fleet, workloads = bench.write("fleet.csv", [node]), timed(bench, jobs)
        versus(label, bench.runs(fleet, workloads, [*OTHERS, OURS], NO_QUEUE), ALLOCATED, OURS)
        waits.append((label, bench.runs(fleet, workloads, [*OTHERS, OURS], GREEDY)))
    for number, nodes in (("06", 32), ("04", 128)):
        fleet = bench.write("itp.csv", [{"count": nodes, "model": "V100", "gpus": 8}])
        waits.append((f"ITP cluster{number} on its own clock, {nodes} nodes",
                      bench.runs(fleet, [bench.traces / f"microsoft-itp-2021/cluster{number}.csv"],
                                 [*OTHERS, OURS], ["--queue", "greedy"])))
    heading("Mean wait, seconds", *(f"`{name}`" for name in (*OTHERS, OURS)))
    for label, runs in waits:
        line(label, *(f"{mean(runs, name, WAIT):.1f}" for name in runs))


def limits(bench: Bench) -> None:
    """The `sliced` case of `hardware`, with one time limit for all jobs."""
    fleet = bench.write("fleet.csv", [{"count": 25, "model": "A100-80GB", "gpus": 4,
                                       "sharing": "sliced"}])
    others = bench.runs(fleet, timed(bench, gpu_memory_jobs), OTHERS, NO_QUEUE)
    heading("Estimates", "Points gained")
    for limit, estimates in (("", "exact"), ("", "none"), ("4h", "time-limit"),
                             ("12h", "time-limit"), ("7d", "time-limit")):
        def jobs(draw: random.Random, limit: str = limit) -> list[Row]:
            return [{**job, "time_limit": limit} for job in gpu_memory_jobs(draw)]

        ours = bench.runs(fleet, timed(bench, jobs), [OURS], [*NO_QUEUE, "--estimates", estimates])
        line(f"A limit of {limit}" if limit else f"`{estimates}`",
             interval(against_each_best(others | ours, OURS, ALLOCATED)))


def cpu_seconds(bench: Bench, *arguments: str | Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([bench.program, "compare", "--threads", "1", "--no-plots", "--quiet", "--out",
                    bench.folder / "out", *arguments], check=True, stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def speed(bench: Bench) -> None:
    """Jobs that all differ, at load 0.9."""
    heading("Nodes", "Jobs", "`best-fit`, µs a job", "`lifetime`, µs a job", "Ratio")
    for nodes, count in ((4000, 60000), (10000, 60000), (100000, 600000)):
        draw, jobs = random.Random(1), list[Row]()
        for arrival in range(count):
            gpus = draw.choice([0, 0, 0, 1, 1, 2, 4, 8])
            jobs.append({"arrival": arrival, "duration": int(draw.lognormvariate(7.5, 1.3)) + 1,
                         "gpus": gpus or 1,
                         "gpu_memory_mib": "" if gpus else draw.randint(2000, 60000),
                         "cpu": max(gpus, 1) * draw.randint(1, 10),
                         "memory_gib": max(gpus, 1) * draw.randint(4, 100)})
        fleet = bench.write("fleet.csv", [{"count": nodes, "model": "H100-80GB", "gpus": 8,
                                           "cpu": 96, "memory_gib": 1024}])
        workload = bench.write("jobs.csv", jobs)
        plain, ours = (cpu_seconds(bench, "--cluster", fleet, "--workload", workload, "--load",
                                   "0.9", "--policy", name) for name in ("best-fit", OURS))
        line(f"{nodes:,}", f"{count:,}", f"{1e6 * plain / count:.1f}", f"{1e6 * ours / count:.1f}",
             f"{ours / plain:.1f}")


if __name__ == "__main__":
    main({study.__name__: study
          for study in (steady, ablation, renting, fills, hardware, limits, speed)}, __doc__)
