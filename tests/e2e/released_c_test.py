"""A plug-in and a program, built against release 1.0.0's header, run with today's binaries."""

import os
import shlex
import subprocess
import sys
import unittest

from harness import BUILD, ROOT, ProgramTest

RELEASED = ROOT / "tests/stored/v1/c"


@unittest.skipIf(sys.platform == "darwin", "the library has another name and other flags there")
class BuiltForRelease1(ProgramTest):
    def build(self, *words):
        subprocess.run([*shlex.split(os.environ.get("CC", "cc")), "-O2", "-I", RELEASED, *words],
                       cwd=self.folder, check=True)

    def test_the_plug_in_places_as_it_did(self):
        self.build("-shared", "-fPIC", "-o", "guard.so", RELEASED / "cpu_guard.c")
        self.write("nodes.csv", "node,model,gpus,cpu\nlean,T4,3,16\nrich,T4,4,64\n")
        self.write("jobs.csv", "job,gpus,cpu\na,2,12\n")
        for policy, node in (("./guard.so", "lean"), ("./guard.so:5", "rich")):
            self.packsim("run", "--cluster", "nodes.csv", "--workload", "jobs.csv", "--policy",
                         policy, "--out", "out", "--no-plots")
            self.assertEqual(self.rows("out/placements.csv")[0]["node"], node)

    @unittest.skipIf(os.environ.get("PACKSIM_SANITIZED"), "the program would need the sanitizers")
    def test_the_program_prints_what_it_did(self):
        library = BUILD / "lib/libpacksim.so.1"
        self.build("-o", "place", RELEASED / "place.c", library)
        done = subprocess.run(["./place"], cwd=self.folder, capture_output=True, text=True,
                              env={"LD_LIBRARY_PATH": str(library.parent)}, check=True)
        self.assertEqual(done.stdout, (RELEASED / "place.txt").read_text())
