"""What the build says and does on a machine that lacks something, and CI's own gates."""

import os
import subprocess
import sys

from harness import ROOT, ProgramTest, outside_make


class Build(ProgramTest):
    def stand_in(self, name, script):
        (self.folder / self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n")).chmod(0o755)

    def start(self, *command, cwd=ROOT, **options):
        path = f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        return subprocess.run(command, cwd=cwd, env=outside_make() | {"PATH": path}, text=True,
                              capture_output=True, check=False, timeout=120, **options)

    def machine_without(self, pattern, user=0):
        """Stands in for the package tools; the file `log` gets what would have been run."""
        self.write("log", "")
        self.stand_in("dpkg-query", f'case "$*" in {pattern}) exit 1 ;; esac; echo install ok installed')
        self.stand_in("id", f"echo {user}")
        for tool in ("apt-get", "sudo"):
            self.stand_in(tool, f'echo {tool} "$@" >>"{self.folder}/log"')

    def test_plain_make_names_a_missing_library_and_installs_nothing(self):
        self.machine_without("*")
        self.write("include/glpk.h", "#error absent\n")
        done = self.start("make", f"BUILD={self.folder}/build", f"CPPFLAGS=-I{self.folder}/include")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("packsim needs GLPK", done.stderr)
        self.assertIn("apt-get install libglpk-dev ", done.stderr)
        self.assertEqual(self.read("log"), "")

    def test_only_missing_packages_are_installed_and_it_says_so(self):
        for user, tool in ((0, "apt-get"), (1000, "sudo")):
            self.machine_without("*libcsv-dev", user)
            done = self.start("sh", "sim/mk/packages.sh", "build", "test")
            self.assertEqual(done.stdout, "Installing missing packages with apt-get: libcsv-dev\n")
            self.assertRegex(self.read("log"), rf"(?m)^{tool} .*install .*recommends libcsv-dev$")
        self.machine_without("nothing")
        done = self.start("sh", "sim/mk/packages.sh", "build", "test")
        self.assertEqual((done.returncode, done.stdout, self.read("log")), (0, "", ""))

    def test_the_coverage_gate_fails_just_below_each_floor(self):
        def trace(path, ran):
            return f"SF:{path}\n" + "".join(f"DA:{line},{int(line <= ran)}\n" for line in range(1, 101))

        for engine, sim, status in ((95, 90, 0), (94, 100, 1), (100, 89, 1)):
            done = self.start(sys.executable, "-B", ".ci/coverage.py", self.folder / "gaps",
                              input=trace("engine/a.c", engine) + trace("sim/b.c", sim))
            self.assertEqual(done.returncode, status, done.stdout)
        self.assertIn("sim/b.c: 90-100", self.read("gaps"))

    def test_the_layer_check_fails_on_an_arrow_that_points_back(self):
        self.write("sim/model/a.c", '#include "cli/command.h"\n')
        done = self.start(sys.executable, "-B", ROOT / ".ci/layers.py", cwd=self.folder)
        self.assertEqual(done.returncode, 1)
        self.assertIn("model may not use cli", done.stdout)

    def test_the_runner_fails_on_a_failure_a_crash_or_no_test(self):
        case = "import os, unittest\nclass T(unittest.TestCase):\n    def %s(self): %s\n"
        for name, body, status in (("test", "pass", 0), ("test", "self.fail()", 1),
                                   ("test", "os._exit(3)", 1), ("other", "pass", 1)):
            done = self.start(sys.executable, "-B", ROOT / "tests/support/run.py",
                              self.write("a_test.py", case % (name, body)), cwd=self.folder)
            self.assertEqual((done.returncode, done.stdout.splitlines()[-1]),
                             (status, f"{1 - status} passed, {status} failed"))
