"""What a user's script or program can rely on, one fact to a line.

Run as a program, it adds today's facts to tests/stored/promises.txt. It never removes one."""

import csv
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import PACKSIM, ROOT

STORED = ROOT / "tests/stored"
PROMISES = STORED / "promises.txt"

# Between them these give every kind of result. They run in a copy of the folder of their release.
CASES = {
    "run": "run scenario.yaml --out out",
    "run/tables": "run study/tables.yaml --no-plots --out out",
    "run/fill": "run scenario.yaml --mode fill --load 1.3 --no-plots --out out",
    "run/kamiwaza": "run scenario.yaml --system kamiwaza --no-plots --out out",
    "compare": "compare study/sweep.yaml --no-plots --out out",
    "plan": "plan study/sweep.yaml --no-plots --out out",
    "plan/unmet": "plan scenario.yaml --add study/nodes.csv --catalogue study/devices.csv "
                  "--target wait_s.max<0 --max-trials 20",
    "plan/sharing": "plan scenario.yaml --no-plots --out out",
    "plan/repack": "plan --cluster nodes.csv --running study/running.csv --no-plots --out out",
    "check": "check scenario.yaml --baseline result --policy spread",
    "inspect": "inspect study/tables.yaml --shape gpus=8 --out out",
    "explain": "explain scenario.yaml --job late",
    "generate": "generate study/sweep.yaml --out out",
}
CASES_1_1 = {
    "run/site": "run site.yaml --no-plots --out out",
    "run/slurm": "run --cluster nodes.csv --workload jobs.csv --system slurm --no-plots --out out",
    "run/steady": "run steady.yaml --queue las --defragment 1h --move-cost 1m --no-plots --out out",
    "run/services": "run --services services.csv --cluster offers.csv --no-plots --out out",
    "compare/grid": "compare steady.yaml --policy pwr-fgd:0,1 --no-plots --out out",
    "plan/money": "plan site.yaml --no-plots --out out",
    "plan/periods": "plan ../v1/study/sweep.yaml --periods 2 --growth-per-period 50% --no-plots --out out",
    "plan/services": "plan serving.yaml --no-plots --out out",
    "check/seeds": "check steady.yaml",
    "explain/slurm": "explain --cluster nodes.csv --workload jobs.csv --system slurm --job task-2",
    "inspect/drain": "inspect --cluster ../v1/nodes.csv --running ../v1/study/running.csv --drain each",
    "size": "size --llm Llama-3.1-8B --gpu L40S --input-tokens 99 --output-tokens 9 --tpot-p95 1s "
            "--no-plots --out out",
    "size/services": "size serving.yaml --no-plots --out out",
    "benchmark": "benchmark --policy first-fit --cases tuning/fill-shared --no-plots --out out",
    "rerun": "rerun results/run",
}
HEADERS = ("packsim.h", "packsim_queue.h")
LISTS = ("policies", "queues", "devices", "formats", "scenarios", "systems", "llms")
# So many first columns keep their places, for `cut` and `awk`. Others keep only their names.
FIXED_COLUMNS = {"jobs.csv": 7, "placements.csv": 10, "runs.csv": 7, "moves.csv": 3}
# Under these keys, the names come from the input.
GROUPS = re.compile(r"\b(by_model|by_queue|by_sharing|by_size|by_class|by_service|by_account|refusals|skipped)\.[^.]+")
# Only the library makes these, and never in arrays, so they may grow under a built program.
LIBRARY_OWNED = {"ps_kind", "ps_node_type", "ps_fleet_size", "ps_node", "ps_offer", "ps_policy_setup",
                 "ps_totals", "ps_work", "ps_moment"}


def packsim(*words, cwd=None):
    done = subprocess.run([PACKSIM, *words], cwd=cwd, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode in (0, 1), f"{words}: {done.stderr}"
    return done


def command_line():
    listed = packsim("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    for command in re.findall(r"^  (\w+)", listed, re.MULTILINE):
        yield f"command {command}"
        for entry in re.findall(r"^  --.*(?:\n {6}.*)*", packsim(command, "--help").stdout, re.MULTILINE):
            name, value = re.match(r"  (\S+)(?: ([A-Z]\S*|\S+\|\S+))?", entry).groups()
            yield f"option {command} {name} {'takes a value' if value else 'is a flag'}"
            if value and value.islower():
                yield from (f"option {command} {name} accepts {word}" for word in value.split("|"))
            if default := re.search(r"\(default:\s+(\S+)\)", entry):
                yield f"option {command} {name} defaults to {default[1]}"
    for kind in LISTS:
        entries = json.loads(packsim("list", kind, "--json").stdout)
        yield from keys(f"list/{kind} --json", entries)
        for entry in entries:
            yield f"name {kind} {entry['name']}"
            yield from (f"name {kind} {entry['name']} {option['name']}" for option in entry.get("options", []))


def keys(where, value, path=""):
    """A null promises only its key, so that a figure which appears later is an addition."""
    if path:
        kind = {bool: "boolean", int: "number", float: "number", str: "text", list: "list", dict: "map"}
        fact = f"key {where} " + GROUPS.sub(r"\1.*", path)
        yield fact if value is None else f"{fact} {kind[type(value)]}"
    if isinstance(value, dict) and path != "summary":  # a plan's copy of summary.json
        for key, inner in value.items():
            yield from keys(where, inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for inner in value:
            yield from keys(where, inner, f"{path}[]" if path else "")


def result_file(command, path, printed):
    yield f"file {command} {path.name}"
    if path.suffix == ".json" and path.read_text() != printed:
        yield from keys(f"{command} {path.name}", json.loads(path.read_text()))
    elif path.suffix == ".csv":
        for place, name in enumerate(next(csv.reader(path.read_text().splitlines())), 1):
            fixed = f" at {place}" if place <= FIXED_COLUMNS.get(path.name, 0) else ""
            yield f"column {command} {path.name} " + GROUPS.sub(r"\1.*", name) + fixed


def results():
    for case, words in (CASES | CASES_1_1).items():
        command = case.split("/")[0]
        with tempfile.TemporaryDirectory(prefix="packsim-test-") as scratch:
            folder = shutil.copytree(STORED, Path(scratch) / "stored") / ("v1" if case in CASES else "v1.1")
            done = packsim(*words.split(), *["--json"] * (command != "generate"), cwd=folder)
            if command != "generate":
                yield from keys(f"{command} --json", json.loads(done.stdout))
            for path in folder.glob("out/[!.]*"):
                yield from result_file(command, path, done.stdout)


def unnamed(declaration):
    """Without its parameters' names, which no caller sees."""
    return re.sub(r"(?:(?<=\w) |(?<=[ *]\*))\w+(?=[,)\[])", "", declaration) if "(" in declaration \
        else declaration


def c_interface(header, soversion):
    header = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    for name, value in re.findall(r"^#define (PS_\w+) +(.*\S)", header, re.MULTILINE):
        yield f"macro {name}"
        if name != "PS_VERSION":
            yield f"so.{soversion} macro {name} {value}"
    code = " ".join(re.sub(r"^#.*", "", header, flags=re.MULTILINE).split())
    for name, body in re.findall(r"enum (\w+) \{(.*?)\};", code):
        value = -1
        for word, base, shift in re.findall(r"(PS_\w+)(?: = (\d+)(?: << (\d+))?)?", body):
            value = int(base) << int(shift or 0) if base else value + 1
            yield f"enum {name} {word} {value}"
    for name, body in re.findall(r"struct (\w+) \{(.*?)\};", code):
        fields = [unnamed(field.strip()) for field in body.split(";")[:-1]]
        yield from (f"field {name} {place} {field}" for place, field in enumerate(fields, 1))
        if name not in LIBRARY_OWNED:
            yield f"so.{soversion} struct {name} ends at field {len(fields)}"
    for function in re.findall(r"(\w[\w *]+\bps_\w+\(.*?\));", re.sub(r"\{[^{}]*\};", ";", code)):
        yield f"function {unnamed(function)}"


def soversion():
    return re.search(r"^SOVERSION := (\d+)", (ROOT / "sim/mk/install.mk").read_text(), re.MULTILINE)[1]


def facts():
    header = "".join((ROOT / "engine" / name).read_text() for name in HEADERS)
    return {*command_line(), *results(), *c_interface(header, soversion())}


def promises():
    return set(PROMISES.read_text().splitlines())


def broken(promised, today):
    """What holds only for an earlier shared library is let go."""
    kept = today | {fact.rsplit(" ", 1)[0] for fact in today if fact.startswith("key ")}
    return sorted(fact for fact in promised - kept
                  if not fact.startswith("so.") or fact.startswith(f"so.{soversion()} "))


if __name__ == "__main__":
    new = set(broken(facts(), promises()))
    PROMISES.write_text("".join(f"{fact}\n" for fact in sorted(promises() | new)))
    print(f"Added {len(new)} facts to {PROMISES.relative_to(ROOT)}")
