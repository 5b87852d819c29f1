"""Speed and memory as the cluster grows, for each policy, hardware class and queue."""

import csv
import json
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from inputs import FLEETS
from measure import FOLDER, PACKSIM, Cost, Replay, cost_within, output_of

SIZES = (100, 1_000, 10_000, 100_000)
MOST_SECONDS = 20
MEASURES = {"jobs_per_second": "Jobs a second", "microseconds_per_decision": "Microseconds a decision",
            "peak_mib": "Peak memory, MiB"}

# Enough to fill most of the cluster while the first jobs leave.
JOBS_PER_GPU = {"repeated": 1.25, "different": 3, "constrained": 3}
FEWEST_JOBS = 20_000


@dataclass(frozen=True)
class Point:
    name: str
    nodes: int
    jobs: int
    jobs_per_second: float
    microseconds_per_decision: float
    peak_mib: float
    longest_queue: int


def timed_check(program: Path, replay: Replay, most_seconds: int) -> tuple[Cost, dict[str, Any]] | None:
    """`check` is timed, as it stores the work counters without writing a row for each job."""
    summary = FOLDER / "summary.json"
    summary.unlink(missing_ok=True)
    cost = cost_within([program, "check", *replay.options(), "--baseline", summary, "--update",
                        "--limit", "work.decisions>=0"], most_seconds)
    return (cost, json.loads(summary.read_text(encoding="utf-8"))) if cost else None


def measure_point(name: str, replay: Replay) -> Point | None:
    timed = timed_check(PACKSIM, replay, MOST_SECONDS)
    if not timed:
        return None
    cost, result = timed
    return Point(name, replay.nodes, replay.jobs, replay.jobs / cost.cpu_s,
                 1e6 * cost.cpu_s / result["work"]["decisions"], cost.peak_mib,
                 result["queue_length"]["max"])


def measure_series(name: str, replay: Replay) -> list[Point]:
    """Ends at the first size that takes, or looks set to take, over MOST_SECONDS."""
    points: list[Point] = []
    for nodes in SIZES:
        gpus = nodes * int(FLEETS[replay.fleet][0].split(",")[1])
        jobs = max(int(JOBS_PER_GPU[replay.requests] * gpus), replay.jobs)
        if points and jobs / points[-1].jobs_per_second > 1.5 * MOST_SECONDS:
            break
        point = measure_point(name, replace(replay, nodes=nodes, jobs=jobs))
        if not point:
            break
        points.append(point)
    return points


def print_series(name: str, points: list[Point]) -> None:
    cells = [f"{point.jobs_per_second / 1000:8.0f}{point.microseconds_per_decision:7.1f}"
             f"{point.peak_mib:5.0f}" for point in points]
    cells += [f"{f'over {MOST_SECONDS} s':>20}"] * (len(SIZES) - len(points))
    longest = max((point.longest_queue for point in points), default=0)
    print(f"  {name:<28}{''.join(cells)}{longest:11,}", flush=True)


def plot(table: Path, title: str, names: list[str]) -> None:
    if not shutil.which("gnuplot"):
        print("  No plots, as gnuplot is missing; install gnuplot-nox.")
        return
    script = Path(__file__).with_name("sweep.gp")
    for column, label in MEASURES.items():
        picture = table.with_name(f"{table.stem}-{column.replace('_', '-')}.svg")
        with picture.open("wb") as file:
            subprocess.run(["gnuplot", "-c", script.resolve(), table.name, column, label, title,
                            " ".join(names)], stdout=file, cwd=table.parent, check=True)
    print(f"  Wrote {table} and {table.with_suffix('')}-*.svg")


def sweep(stem: str, title: str, series: dict[str, Replay]) -> None:
    print(f"\n  {title}\n  {'':<28}" + "".join(f"{f'{nodes:,} nodes':>20}" for nodes in SIZES)
          + f"{'longest':>11}\n  {'':<28}" + f"{'kjobs/s':>8}{'us/dec':>7}{'MiB':>5}" * len(SIZES)
          + f"{'queue':>11}")
    table = FOLDER / f"{stem}.csv"
    plotted = []
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(Point.__annotations__))
        writer.writeheader()
        for name, replay in series.items():
            points = measure_series(name, replay)
            print_series(name, points)
            writer.writerows(vars(point) for point in points)
            plotted += [name] if points else []
    plot(table, title, plotted)


def listed(what: str) -> list[str]:
    lines = output_of([PACKSIM, "list", what]).splitlines()
    return [line.split()[0] for line in lines if line[:1].isalpha()]


def policies() -> None:
    """Each policy, greedy at load 0.9"""
    for requests, title in (("repeated", "Policies, on some fifty shapes of job"),
                            ("different", "Policies, where every request is different")):
        sweep(f"policies-{requests}", title,
              {policy: Replay(policy=policy, requests=requests, jobs=FEWEST_JOBS)
               for policy in listed("policies")})


def hardware() -> None:
    """Each hardware class, and many model constraints, greedy at load 0.9"""
    cases = (("shared", "different"), ("mig", "different"), ("mig", "repeated"),
             ("unified", "different"), ("models", "constrained"))
    sweep("hardware", "Hardware classes, by fleet, requests and policy",
          {f"{fleet}/{requests}/{policy}":
           Replay(policy=policy, fleet=fleet, requests=requests, jobs=FEWEST_JOBS)
           for fleet, requests in cases for policy in ("best-fit", "fgd")})


def queues() -> None:
    """Each queue under best-fit, at load 0.9 and under overload"""
    for load, jobs in ((0.9, FEWEST_JOBS), (1.5, 400_000)):
        sweep(f"queues-{load}".replace(".", ""), f"Queues at load {load}",
              {queue: Replay(queue=queue, requests="repeated", jobs=jobs, load=load)
               for queue in listed("queues")})
