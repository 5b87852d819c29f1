"""Fails on a rise in counted instructions or work over baseline.json. Nothing here is timed.

Work counters are the same everywhere. Instructions depend on the compiler, its flags and the
instruction set, so the baseline keeps them for each such toolchain. `--update` stores today's.
"""

import json
import os
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import racks
from cliffs import many_queues, plans
from measure import INPUTS, PACKSIM, Replay, output_of

BASELINE = Path(__file__).with_name("baseline.json")
MOST_RISE = 0.05
RENTED = ["node,count,model,gpus,cost_per_hour,billing,startup,interrupt_every",
          "own,20,H100-80GB,8,10,always,,", "spot,100,H100-80GB,8,14,per-use,5m,12h"]

Counts = dict[str, int]


def replay(**changes: object) -> list[object]:
    return Replay(**{"nodes": 400, "jobs": 30_000, **changes}).options()


def cases() -> dict[str, list[object]]:
    nodes, pods = INPUTS.openb([])
    fill = ["--cluster", nodes, "--workload", pods, "--mode", "fill", "--load", 1.3, "--policy"]
    small = {"nodes": 60, "jobs": 5_000}
    return {
        "fill, fgd": [*fill, "fgd"],
        "fill, least-waste": [*fill, "least-waste"],
        "different, best-fit": replay(),
        "different, fgd": replay(policy="fgd"),
        "different, kube-default": replay(policy="kube-default", jobs=10_000),
        "different, least-waste": replay(policy="least-waste", jobs=10_000),
        "different, overload": replay(load=1.5),
        "mig, best-fit": replay(fleet="mig", requests="repeated"),
        "models, best-fit": replay(fleet="models", requests="constrained"),
        "easy, overload": replay(queue="easy", requests="repeated", load=1.5, jobs=10_000),
        "slurm, load 0.9": ["--cluster", INPUTS.cluster("shared", 145), "--system", "slurm",
                            "--workload", INPUTS.sacct(20_000)],
        "racks, required": [*racks.options("within", count=20_000), "--load", 0.9],
        "fair, overload": replay(queue="fair", requests="repeated", load=1.5, jobs=10_000),
        "fair, 300 queues": many_queues.options(300, 0.9, count=5_000, nodes=60),
        "different, lifetime": [*replay(policy="lifetime", **small), "--estimates", "noisy:1"],
        "las, overload": [*replay(queue="las", load=1.2, **small), "--preempt-cost", "30s"],
        "srtf, overload": replay(queue="srtf", load=1.2, **small),
        "defragment": [*replay(**small), "--defragment", "10m", "--move-cost", "30s"],
        "steady": [*replay(**small), "--steady", "2d", "--vary", "ties"],
        "speeds, slowdown": [*replay(fleet="models", policy="fastest", **small), "--slowdown",
                             "--speeds", "typical", "--measured-on", "A100-80GB"],
        "kubernetes dump": [*plans.on_dump("run", 60, "--workload")[3:], "--system", "kubernetes"],
        "renting": ["--cluster", INPUTS.cached("rented.csv", RENTED), "--gap-scale", 4,
                    "--workload", INPUTS.workload("repeated", 5_000)],
        "services": ["serving"],
    }


def toolchain() -> str:
    """The instruction counts depend on the compiler, and on whether there is AVX2."""
    compiler = os.environ.get("CC", "cc").split()
    macros = output_of([*compiler, "-dM", "-E", "-x", "c", os.devnull])
    clang, gcc = (re.search(rf"{name} (\d+)", macros) for name in ("__clang_major__", "__GNUC__"))
    name = f"clang {clang[1]}" if clang else f"gcc {gcc[1]}" if gcc else compiler[0]
    info = Path("/proc/cpuinfo")
    avx2 = info.exists() and " avx2" in info.read_text(encoding="utf-8")
    return " ".join([name, os.environ.get("CFLAGS", ""), os.uname().machine, *["avx2"] * avx2])


def count(options: list[object]) -> Counts:
    with tempfile.TemporaryDirectory() as folder:
        profile, summary = Path(folder, "profile"), Path(folder, "summary.json")
        output_of(["valgrind", "--tool=cachegrind", "--cache-sim=no",
                   f"--cachegrind-out-file={profile}", PACKSIM, "check", *options,
                   "--baseline", summary, "--update", "--limit", "work.decisions>=0"])
        total = profile.read_text(encoding="utf-8").rpartition("summary:")[2].split()[0]
        return {"instructions": int(total), **json.loads(summary.read_text("utf-8"))["work"]}


def risen(before: Counts, after: Counts) -> list[str]:
    return [name for name in before if after[name] > before[name]
            and after[name] - before[name] >= MOST_RISE * before[name]]


def expected(stored: dict[str, dict], case: str, tools: str) -> Counts:
    instructions = stored["instructions"].get(tools, {})
    return {**({"instructions": instructions[case]} if case in instructions else {}),
            **stored["work"].get(case, {})}


def report(case: str, before: Counts, after: Counts) -> bool:
    bad = risen(before, after)
    for name in dict.fromkeys([*(["instructions"] if "instructions" in before else []), *bad]):
        change = f"{after[name] / before[name] - 1:+.1%}" if before[name] else "from 0"
        print(f"{'FAIL' if name in bad else 'ok  '} {case:<25}{name:<13}{before[name]:>15,}"
              f"{after[name]:>15,}{change:>10}")
    if not before:
        print(f"FAIL {case:<25}is not in the baseline")
    elif not bad and "instructions" not in before:
        print(f"ok   {case:<25}work counters")
    return bool(before) and not bad


def update(stored: dict[str, dict], counts: dict[str, Counts], tools: str) -> None:
    stored["instructions"][tools] = {case: each.pop("instructions") for case, each in counts.items()}
    stored["work"] = counts
    BASELINE.write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")
    print(f"Stored the counts for {tools} in {BASELINE.name}.")


def trips_on_a_slowdown(before: Counts, options: list[object]) -> bool:
    """The same result by the scan search, which the gate must refuse on both kinds of count."""
    bad = risen(before, count([*options, "--engine", "scan"]))
    tripped = "node_checks" in bad and ("instructions" in bad or "instructions" not in before)
    print(f"{'ok  ' if tripped else 'FAIL'} a deliberate slowdown trips: {', '.join(bad) or 'nothing'}")
    return tripped


def main(arguments: list[str]) -> int:
    if not shutil.which("valgrind"):
        print("bench-check: valgrind is missing; install it", file=sys.stderr)
        return 2
    stored, tools, options = json.loads(BASELINE.read_text(encoding="utf-8")), toolchain(), cases()
    small = options["small, first-fit"] = replay(policy="first-fit", nodes=100, jobs=5_000)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        counts = dict(zip(options, pool.map(count, options.values())))
    if arguments == ["--update"]:
        update(stored, counts, tools)
        return 0
    if tools not in stored["instructions"]:
        print(f"The baseline has no instruction counts for {tools}, so only work counters are "
              "compared; `make bench-baseline` adds them.")
    passed = [report(case, expected(stored, case, tools), counts[case]) for case in counts]
    if not all(passed):
        print(f"A count has risen by {MOST_RISE:.0%} or more. If that is meant, run "
              "`make bench-baseline` and commit the baseline.")
    sound = trips_on_a_slowdown(expected(stored, "small, first-fit", tools), small)
    return 0 if all(passed) and sound else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
