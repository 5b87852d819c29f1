"""Writes the manual's table of the built-in policies on `packsim benchmark`.

A policy is run in full only if its results on one seed are not those recorded in suite.json.
"""

import argparse
import hashlib
import json
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PAGE, RECORD = ROOT / "docs/commands/benchmark.md", ROOT / "bench/suite.json"
TABLE = re.compile(r"(?<=<!-- begin: python3 bench/suite.py -->\n).*(?=<!-- end -->)", re.DOTALL)
KINDS = ["fill", "loss", "queue"]
HEADINGS = ["Policy", "Score", *map(str.title, KINDS), "Tuning", "Traces", "Calls", "Checks"]

Json = dict[str, Any]


def ask(program: Path, *words: object) -> Any:
    command = [str(word) for word in (program, *words, "--json", "--quiet")]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def benchmark(program: Path, traces: Path, policies: list[str], *words: str) -> list[Json]:
    first = ask(program, "benchmark", "--policy", ",".join(policies), "--traces", traces, *words)
    return [first, *first["others"]]


def probe(program: Path, traces: Path) -> list[Json]:
    """Every built-in policy on one seed of every case."""
    policies = [policy["name"] for policy in ask(program, "list", "policies")]
    return benchmark(program, traces, policies, "--seeds", "1")


def digest(result: Json) -> str:
    figures = [result["cost"], *(f"{case['value']:.9g}" for case in result["cases"])]
    return hashlib.sha256(json.dumps(figures).encode()).hexdigest()[:16]


def stale(probed: list[Json], record: Json) -> list[str]:
    return [result["policy"] for result in probed
            if record.get(result["policy"], {}).get("probe") != digest(result)]


def per_cent(share: float) -> str:
    return f"{round(100 * share, 1) + 0:.1f}"


def row(result: Json) -> str:
    def estimate(of: Json) -> str:
        return per_cent(of["score"]) + (f" ± {per_cent(of['margin'])}" if of["margin"] else "")

    if not all(case["pinned"] for case in result["cases"]):
        sys.exit("suite.py: best-fit's values are not the suite's; see `packsim benchmark`")
    kinds = [statistics.mean(case["counted"] for case in result["cases"]
                             if case["name"].startswith(f"reporting/{kind}-")) for kind in KINDS]
    costs = [result["cost"][f"{work}_per_decision"] for work in ("scores", "node_checks")]
    return " | ".join([estimate(result), *map(per_cent, kinds), estimate(result["tuning"]),
                       estimate(result["traces"]), *(f"{cost:.1f}" for cost in costs)])


def page(record: Json) -> str:
    """The manual's page, with the table that the record gives."""
    lines = [" | ".join(HEADINGS), " | ".join(["---"] + ["---:"] * (len(HEADINGS) - 1))]
    lines += [f"`{name}` | {record[name]['row']}"
              for name in sorted(record, key=lambda name: (-record[name]["score"], name))]
    return TABLE.sub("\n" + "".join(f"| {line} |\n" for line in lines) + "\n",
                     PAGE.read_text(encoding="utf-8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/packsim")
    parser.add_argument("--traces", type=Path, default=ROOT / "traces")
    parser.add_argument("--all", action="store_true", help="run every policy in full")
    options = parser.parse_args()

    old = {} if options.all else json.loads(RECORD.read_text(encoding="utf-8"))
    probed = {result["policy"]: result for result in probe(options.program, options.traces)}
    record = {name: old[name] for name in probed if name in old}
    names = stale(list(probed.values()), record)
    print("to run:", ", ".join(names) or "nothing", flush=True)
    for result in benchmark(options.program, options.traces, names) if names else []:
        record[result["policy"]] = {"probe": digest(probed[result["policy"]]),
                                    "score": round(result["score"], 6), "row": row(result)}
    RECORD.write_text(json.dumps(record, indent=1, sort_keys=True, ensure_ascii=False) + "\n",
                      encoding="utf-8")
    PAGE.write_text(page(record), encoding="utf-8")


if __name__ == "__main__":
    main()
