"""Runs the program as a user would, for the end-to-end tests and the checks on real traces."""

import csv
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("PACKSIM_BUILD", "build")
PACKSIM = BUILD / "packsim"
SHARED = ROOT / os.environ.get("PACKSIM_SHARED", "../shared")

# For a test that is long for the sake of its figures, on code that shorter ones also run.
plain_build_only = unittest.skipIf(os.environ.get("PACKSIM_SANITIZED"), "too long under the sanitizers")


def outside_make():
    """The environment, less what a calling make would pass on to another."""
    passed_on = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "BUILD", "CFLAGS", "PREFIX", "DESTDIR")
    return {name: value for name, value in os.environ.items() if name not in passed_on}


class ProgramTest(unittest.TestCase):
    """Each test gets an empty folder, which is the program's working directory."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="packsim-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def use_case(self, name):
        """Copies the files of `tests/cases/NAME` into the working directory."""
        shutil.copytree(ROOT / "tests/cases" / name, self.folder, dirs_exist_ok=True)

    def build_plugin(self, source, *flags):
        """Builds `mine.so`."""
        lookup = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
        subprocess.run([*shlex.split(os.environ.get("CC", "cc")), "-O2", "-shared", "-fPIC", *flags,
                        *lookup, "-I", ROOT / "engine", "-o", "mine.so", source, "-lm"],
                       cwd=self.folder, check=True)

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def rows(self, name):
        with open(self.folder / name, newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def packsim(self, *arguments, status=0, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("cwd", self.folder)
        command = [str(word) for word in (PACKSIM, *arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace",
                              check=False, timeout=900, **options)
        self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}\n{done.stderr}")
        return done

    def json(self, *arguments, **options):
        return json.loads(self.packsim(*arguments, "--json", **options).stdout)

    def refused(self, *arguments, **options):
        """The message of a run that must end as bad usage or input."""
        return self.packsim(*arguments, status=2, **options).stderr
