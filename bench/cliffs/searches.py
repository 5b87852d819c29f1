"""The search for a node where requests do not recur, clusters are large, or gangs name a level."""

import random
from collections.abc import Iterator
from pathlib import Path

import release
from measure import INPUTS, PACKSIM, Command, Replay, cost_within, least_costs, output_of
from ratios import judge
from sweeps import JOBS_PER_GPU, timed_check

JOBS = 60_000
NODE_GPUS = 8
MOST_SECONDS = 150
RELEASE_SECONDS = 20
HEADER = "arrival,duration,gpus,gpu_memory_mib,cpu,memory_gib,replicas"
WITH_STATE = {"lifetime"}


def stateless(program: Path) -> list[str]:
    lines = output_of([program, "list", "policies"]).splitlines()
    names = [line.split()[0] for line in lines if line[:1].isalpha()]
    return [name for name in names if name not in WITH_STATE]


def released_with(policy: str) -> Path | None:
    program = release.program()
    return program if program and policy in stateless(program) else None


def mixed_jobs(level: str = "") -> Path:
    """Shares, whole GPUs and gangs of whole nodes, with any CPU and memory. Gangs name `level`."""
    def lines() -> Iterator[str]:
        rng = random.Random(1)
        arrival = 0.0
        yield HEADER + (",within" if level else "")
        for _ in range(JOBS):
            arrival += rng.expovariate(1 / 30)
            mib = rng.randint(2000, 60000) if rng.random() < 0.4 else ""
            gpus = 1 if mib else rng.choice((1, 1, 2, 4, NODE_GPUS))
            members = rng.choice((2, 4)) if gpus == NODE_GPUS and rng.random() < 0.2 else 1
            within = f",{level if members > 1 else ''}" if level else ""
            yield (f"{arrival:.0f},{1 + int(rng.lognormvariate(7.5, 1.3))},{gpus},{mib},"
                   f"{gpus * rng.randint(1, 10)},{gpus * rng.randint(4, 100)},{members}{within}")
    return INPUTS.cached(f"mixed-{JOBS}-{level}.csv", lines())


def against_best_fit(title: str, options: list[object]) -> None:
    def run(program: Path, policy: str) -> Command:
        return [program, "run", *options, "--policy", policy, "--json"]

    def then(policy: str) -> str:
        program = released_with(policy)
        if not program:
            return "-"
        cost = cost_within(run(program, policy), RELEASE_SECONDS)
        return f"{cost.cpu_s:.2f} s" if cost else f"over {RELEASE_SECONDS} s"

    print(f"  {title}\n  {'':<16}{'now':>9}{release.NAME:>12}{'over best-fit':>24}")
    for policy in stateless(PACKSIM):
        own, best_fit = least_costs([run(PACKSIM, policy), run(PACKSIM, "best-fit")], 3)
        judge(f"{policy:<16}{own.cpu_s:7.2f} s{then(policy):>12}", own.cpu_s / best_fit.cpu_s,
              most=6)


def different() -> None:
    """60,000 different jobs on 4,000 nodes, under each policy that keeps no state"""
    cluster = INPUTS.cached("mixed-4000.csv", ["node,count,model,gpus,cpu,memory_gib",
                                               f"n,4000,H100-80GB,{NODE_GPUS},96,1024"])
    mixed: list[object] = ["--cluster", cluster, "--workload", mixed_jobs()]
    against_best_fit("shares, whole GPUs and gangs, on their own clock", mixed)
    against_best_fit("the same at load 0.9", [*mixed, "--load", 0.9])
    against_best_fit("shares alone at load 0.9, with CPU as scarce as GPUs", [
        "--cluster", INPUTS.cluster("shared", 4000), "--workload",
        INPUTS.workload("different", JOBS), "--load", 0.9])


def microseconds_per_decision(program: Path, policy: str, nodes: int,
                              most_seconds: int) -> float | None:
    """The jobs grow with the nodes, as in the sweep of policies."""
    replay = Replay(policy=policy, nodes=nodes,
                    jobs=int(JOBS_PER_GPU["different"] * NODE_GPUS * nodes))
    timed = timed_check(program, replay, most_seconds)
    if not timed:
        return None
    cost, result = timed
    return float(1e6 * cost.cpu_s / result["work"]["decisions"])


def on_both_sizes(program: Path, policy: str, most_seconds: int) -> tuple[str, float | None]:
    """The two costs as text, and their ratio if both runs finished."""
    small = microseconds_per_decision(program, policy, 10_000, most_seconds)
    # Ten times the decisions cannot take less than ten times as long.
    has_time = small and small * JOBS_PER_GPU["different"] * NODE_GPUS / 10 < most_seconds
    large = microseconds_per_decision(program, policy, 100_000, most_seconds) if has_time else None
    stopped = f">{most_seconds} s"
    text = "".join(f"{cost:8.1f}" if cost else f"{stopped:>8}" for cost in (small, large))
    return text, large / small if small and large else None


def large() -> None:
    """A decision on 100,000 nodes against one on 10,000, with every request different"""
    print(f"  {'microseconds':<16}{'now':>16}{release.NAME:>16}\n  {'':<16}"
          + f"{'10,000':>8}{'100,000':>8}" * 2)
    for policy in stateless(PACKSIM):
        now, ratio = on_both_sizes(PACKSIM, policy, MOST_SECONDS)
        program = released_with(policy)
        then = on_both_sizes(program, policy, RELEASE_SECONDS)[0] if program else ""
        judge(f"{policy:<16}{now}{then}", ratio or float("inf"), most=2)


def levels() -> None:
    """60,000 different jobs on 19,800 nodes at load 0.9, whose gangs require a level"""
    cluster = INPUTS.cached("levels-19800.csv", ["node,model,gpus,cpu,memory_gib,labels,rack", *(
        f"n{i},H100-80GB,{NODE_GPUS},96,1024,block=b{i // 1800},r{i // 18}"
        for i in range(19_800))])
    names = ("", "rack", "block")
    plain, *costs = least_costs([
        [PACKSIM, "run", "--cluster", cluster, "--workload", mixed_jobs(level), "--load", 0.9,
         "--json", *(["--topology", "block,rack"] if level else [])] for level in names], 3)
    print(f"  {release.NAME} has no levels. With none, this takes {plain.cpu_s:.2f} s")
    for level, cost in zip(names[1:], costs):
        print(f"  one {level:<6}{cost.cpu_s:7.2f} s, {cost.cpu_s / plain.cpu_s:.1f} times that")
