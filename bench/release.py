"""Release 1.0.0, built from the repository's history, so that one run can time both programs."""

import os
import shutil
import subprocess
from pathlib import Path

from measure import FOLDER, Command

NAME = "1.0.0"
COMMIT = "34413a0"


def program() -> Path | None:
    """None where there is no history, as in a source archive."""
    source = FOLDER / f"release-{NAME}"
    built = source / "build" / "packsim"
    flags = source / "bench-flags"
    wanted = f"{os.environ.get('CC')} {os.environ.get('CFLAGS')}"
    if built.exists() and flags.exists() and flags.read_text() == wanted:
        return built
    archive = shutil.which("git") and subprocess.run(
        ["git", "archive", COMMIT], capture_output=True, check=False).stdout
    if not isinstance(archive, bytes) or not archive:
        return None
    source.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    variables = {name: value for name, value in os.environ.items()
                 if name not in ("MAKEFLAGS", "BUILD", "WERROR")}
    subprocess.run(["make", "-C", source, f"-j{os.cpu_count()}"], env=variables,
                   stdout=subprocess.DEVNULL, check=True)
    flags.write_text(wanted)
    return built


def twin(command: Command) -> Command | None:
    """The same command, run by the release."""
    released = program()
    return [released, *command[1:]] if released else None
