"""Measures speed and memory. Arguments name the parts to run; with none, all of them run."""

import os
import platform
import re
import sys
from collections.abc import Callable
from pathlib import Path

import racks
import ratios
import replica
import services
import sweeps
from cliffs import many_queues, plans, searches

PARTS: dict[str, Callable[[], None]] = {part.__name__: part for part in (
    ratios.fgd, ratios.million, ratios.tenfold, ratios.slurm, ratios.threads,
    racks.racks, replica.replica, services.services,
    many_queues.fair, plans.dump, plans.offers,
    searches.different, searches.large, searches.levels,
    sweeps.policies, sweeps.hardware, sweeps.queues)}


def processor() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text(encoding="utf-8") if info.exists() else ""
    name = re.search(r"model name\s*: (.*)", text)
    vectors = ["AVX2"] if "avx2" in text else []
    return ", ".join([name[1] if name else platform.machine(), f"{os.cpu_count()} cores", *vectors])


def main(names: list[str]) -> int:
    unknown = [name for name in names if name not in PARTS]
    if unknown:
        print(f"bench: there is no part '{unknown[0]}'; use {', '.join(PARTS)}", file=sys.stderr)
        return 2
    print(f"{processor()}. Times are the CPU time of whole processes, unless stated.")
    for name in names or PARTS:
        print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
        PARTS[name]()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
