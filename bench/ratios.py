"""The speed targets, each a ratio of two times taken in the same minute."""

import shlex
from dataclasses import replace
from pathlib import Path
from statistics import median

import release
from measure import FOLDER, INPUTS, PACKSIM, SHARED, Command, Cost, Replay, least_costs, words

SEEDS = 60
MILLION = Replay()


def show(name: str, cost: Cost, runs: int = 1) -> None:
    each = f"{1000 * cost.cpu_s / runs:9.2f} ms a seed" if runs > 1 else ""
    print(f"  {name:<52}{cost.cpu_s:9.3f} s {cost.peak_mib:7.0f} MiB{each}", flush=True)


def judge(name: str, figure: float, least: float = 0, most: float = 0) -> None:
    met = figure >= least if least else figure <= most
    target = f"at least {least:g}" if least else f"at most {most:g}"
    print(f"  {name:<52}{figure:9.2f}    target: {target}, {'met' if met else 'MISSED'}", flush=True)


def measure(commands: dict[str, Command], rounds: int, runs: int = 1) -> list[Cost]:
    costs = least_costs(list(commands.values()), rounds)
    for name, cost in zip(commands, costs):
        show(name, cost, runs)
    return costs


def against_release(commands: dict[str, Command], rounds: int, most: float = 1.1) -> None:
    for name, command in commands.items():
        twin = release.twin(command)
        if not twin:
            print(f"  not compared with {release.NAME}, as this is not a clone of the repository")
            return
        # A tenth is less than the noise in a least time, so each run is paired with its neighbour.
        pairs = [least_costs([command, twin], 1) for _ in range(rounds)]
        judge(f"{name}, over {release.NAME}'s {min(then.cpu_s for _, then in pairs):.3f} s",
              median(now.cpu_s / then.cpu_s for now, then in pairs), most=most)


def openb() -> tuple[Path, Path]:
    return INPUTS.openb([SHARED / "traces", Path("traces")])


def inflation(command: str, policy: str, *more: object) -> Command:
    nodes, pods = openb()
    return [PACKSIM, command, "--cluster", nodes, "--workload", pods, "--mode", "fill",
            "--load", 1.3, "--policy", policy, "--json", *more]


def fgd() -> None:
    """FGD's inflation experiment, against the scan and a stand-alone FGD"""
    print(f"  on {openb()[1].name}")
    scan, fast = measure({f"one run, --engine {engine}": inflation("run", "fgd", "--engine", engine)
                          for engine in ("scan", "fast")}, 15)
    judge("fast against scan, times as fast", scan.cpu_s / fast.cpu_s, least=30)
    sweep = ("--seeds", f"1..{SEEDS}", "--threads", 1)
    plain, ours, least_waste = measure({
        f"{SEEDS} seeds, stand-alone FGD": [FOLDER / "plain_fgd", *openb(), SEEDS],
        f"{SEEDS} seeds, fgd": inflation("compare", "fgd", *sweep),
        f"{SEEDS} seeds, least-waste": inflation("compare", "least-waste", *sweep)}, 5, SEEDS)
    judge("fgd against the stand-alone FGD, times as fast", plain.cpu_s / ours.cpu_s, least=5)
    judge("least-waste over fgd", least_waste.cpu_s / ours.cpu_s, most=3)
    against_release({"one run": inflation("run", "fgd")}, 41)
    against_release({f"{SEEDS} seeds, {policy}": inflation("compare", policy, *sweep)
                     for policy in ("fgd", "least-waste")}, 21)


def million() -> None:
    """1,000,000 jobs, all different, greedy at load 0.9"""
    tokeniser, large, small, by_fgd = measure({
        "libcsv, only tokenising": [FOLDER / "tokenise",
                                    INPUTS.workload(MILLION.requests, MILLION.jobs)],
        "best-fit on 12,500 nodes": MILLION.command(),
        "best-fit on 1,250 nodes": replace(MILLION, nodes=1_250).command(),
        "fgd on 12,500 nodes": replace(MILLION, policy="fgd").command()}, 3)
    judge("best-fit over the tokeniser", large.cpu_s / tokeniser.cpu_s, most=15)
    judge("12,500 nodes over 1,250", large.cpu_s / small.cpu_s, most=2)
    judge("fgd over best-fit", by_fgd.cpu_s / large.cpu_s, most=20)
    against_release({"best-fit, 12,500 nodes": MILLION.command(),
                     "best-fit, 1,250 nodes": replace(MILLION, nodes=1_250).command()}, 11, 1)
    against_release({"fgd, 12,500 nodes": replace(MILLION, policy="fgd").command()}, 11)


def tenfold() -> None:
    """Ten times the jobs, all different, under best-fit and greedy"""
    for nodes, jobs in ((1_250, 100_000), (12_500, 100_000), (12_500, 1_000_000)):
        for load in (0.9, 1.5):
            few, many = measure({
                f"{count:,} jobs on {nodes:,} nodes at load {load}":
                Replay(nodes=nodes, jobs=count, load=load).command() for count in (jobs, 10 * jobs)},
                5 if jobs < MILLION.jobs else 2)
            judge("the second over the first", many.cpu_s / few.cpu_s, most=12)
            if jobs == MILLION.jobs:
                judge("GiB for 10,000,000 jobs", many.peak_mib / 1024, most=2)


def slurm() -> None:
    """A year of 2,000,000 jobs of 300 accounts under --system slurm, against easy"""
    weights = ("Type=priority/multifactor", "WeightFairshare=10000", "WeightAge=1000",
               "WeightJobSize=1000")
    multifactor = [word for each in weights for word in ("--system-option", f"Priority{each}")]
    # The cost of a cycle grows with the queue, so an overloaded cluster is shown on fewer jobs.
    for load, nodes, jobs in ((0.8, 164, 2_000_000), (0.9, 145, 2_000_000), (1.05, 124, 100_000)):
        run = [PACKSIM, "run", "--cluster", INPUTS.cluster("shared", nodes),
               "--workload", INPUTS.sacct(jobs), "--json"]
        print(f"  {jobs:,} jobs on {nodes} nodes, at load {load}")
        easy, *ours = measure({"easy": [*run, "--queue", "easy"],
                               "Slurm's defaults": [*run, "--system", "slurm"],
                               "with Fair Tree": [*run, "--system", "slurm", *multifactor]}, 1)
        judge("the slower over easy", max(cost.cpu_s for cost in ours) / easy.cpu_s, most=10)
        judge("GiB", max(cost.peak_mib for cost in ours) / 1024, most=2)


def threads() -> None:
    """A sweep of 480 runs on one thread and on two, in wall time"""
    def sweep(seeds: str, count: int) -> Command:
        return inflation("compare", "fgd,best-fit", "--seeds", seeds, "--threads", count)

    # Two cores may be the two halves of one, so the machine's own ceiling is measured too.
    halves = " & ".join(shlex.join(words(sweep(seeds, 1))) for seeds in ("1..120", "121..240"))
    commands = {"one thread": sweep("1..240", 1), "two threads": sweep("1..240", 2),
                "two processes, with half of the seeds each": ["sh", "-c", f"{halves}; wait"]}
    costs = least_costs(list(commands.values()), 9)
    for name, cost in zip(commands, costs):
        print(f"  {name:<52}{cost.wall_s:9.3f} s")
    judge("two threads against one, times as fast", costs[0].wall_s / costs[1].wall_s, least=1.8)
