"""Checks from the includes that arrows never point back, and that each library has one home."""

import re
import sys
from pathlib import Path

# What each layer of sim/ may include, besides itself and the engine's public header.
BELOW: dict[str, set[str]] = {
    "base": set(),
    "model": {"base"},
    "input": {"base", "model"},
    "report": {"base", "model"},
    "replay": {"base", "model"},
    "system": {"base", "model", "input"},
    "session": {"base", "model", "input", "report", "replay", "system"},
    "study": {"base", "model", "input", "report", "replay", "system", "session"},
    "serving": {"base", "model", "input", "report", "replay", "system", "session", "study"},
    "cli": {"base", "model", "input", "report", "replay", "system", "session", "study", "serving"},
}
LIBRARIES = ("csv.h", "yaml.h", "yajl/", "zlib.h", "glpk.h", "mpi.h", "gsl/", "dlfcn.h",
             "iconv.h", "utf8proc.h")


def fault(path: Path, header: str) -> str | None:
    layer = header.split("/")[0]
    if path.parts[0] == "engine":
        return "the engine stands alone" if layer in BELOW or header.startswith(LIBRARIES) else None
    own = path.parts[1]
    if layer in BELOW and layer != own and layer not in BELOW[own]:
        return f"{own} may not use {layer}"
    if header == "replay/core/state.h" and not path.is_relative_to("sim/replay/core"):
        return "only the core sees the inside of a run"
    if header not in ("packsim.h", "packsim_queue.h") and (Path("engine") / header).exists():
        return "sim/ sees only the engine's public header"
    return None


def main() -> int:
    faults: list[str] = []
    homes: dict[str, Path] = {}
    for path in sorted([*Path("engine").rglob("*.[ch]"), *Path("sim").rglob("*.[ch]")]):
        for header in re.findall(r'^#\s*include ["<](.+)[">]', path.read_text(), re.MULTILINE):
            why = fault(path, header)
            if header.startswith(LIBRARIES) and homes.setdefault(header, path) != path:
                why = f"only {homes[header]} may include it"
            if why:
                faults.append(f"{path}: includes {header}, but {why}")
    print("\n".join(faults) or "layers: ok")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
