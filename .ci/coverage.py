"""Reads an lcov trace on standard input, and fails if too few lines of engine/ or sim/ ran."""

import sys
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

FLOORS = {"engine": 95, "sim": 90}

Lines = dict[int, bool]  # whether each ran


def read_trace(trace: Iterable[str]) -> dict[Path, Lines]:
    files: dict[Path, Lines] = {}
    lines: Lines = {}
    for record in trace:
        kind, _, rest = record.strip().partition(":")
        if kind == "SF":
            lines = files.setdefault(Path(rest), {})
        elif kind == "DA":
            number, count = rest.split(",")[:2]
            lines[int(number)] = int(count) > 0
    return files


def gaps(lines: Lines) -> str:
    runs = [[number for number, _ in run]
            for ran, run in groupby(sorted(lines.items()), key=lambda line: line[1]) if not ran]
    return " ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def main(gaps_path: str) -> int:
    files = read_trace(sys.stdin)
    missed = {path: len(lines) - sum(lines.values()) for path, lines in files.items()}
    Path(gaps_path).write_text("".join(
        f"{missed[path]:4} of {len(files[path]):4}  {path}: {gaps(files[path])}\n"
        for path in sorted(files, key=lambda path: -missed[path])
        if missed[path] and path.parts[0] in FLOORS))
    print(f"coverage: the lines that never ran are listed in {gaps_path}")
    status = 0
    for top, floor in FLOORS.items():
        ran = [hit for path, lines in files.items() if path.parts[0] == top for hit in lines.values()]
        percent = 100 * sum(ran) / max(len(ran), 1)
        verdict = "meets" if percent >= floor else "is BELOW"
        print(f"coverage: {top}/ {percent:.2f}% of {len(ran):,} lines {verdict} the floor of {floor}%")
        status |= percent < floor
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
