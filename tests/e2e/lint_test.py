"""The checks of `make lint` that are our own can fail."""

import subprocess
import sys

from harness import ROOT, ProgramTest


class Lint(ProgramTest):
    def faults(self, script):
        done = subprocess.run([sys.executable, "-B", ROOT / ".ci" / script], cwd=self.folder,
                              capture_output=True, text=True, check=False)
        return done.stdout if done.returncode else ""

    def test_a_tag_may_be_defined_in_one_header_only(self):
        self.write("sim/a/a.h", "struct slot { int a; };\n/* struct other { */\n")
        self.write("engine/b.h", "struct slot;\nstruct other { struct slot *b; };\n")
        self.assertEqual(self.faults("structure.py"), "")
        self.write("sim/c/c.h", "enum slot\n{ C };\n")
        self.assertIn("sim/a/a.h and sim/c/c.h", self.faults("structure.py"))

    def test_a_folder_may_have_twenty_source_files(self):
        for number in range(20):
            self.write(f"sim/a/{number}.c", "")
        self.assertEqual(self.faults("structure.py"), "")
        self.write("sim/a/more.h", "")
        self.assertIn("sim/a: has 21", self.faults("structure.py"))

    def test_only_the_core_sees_the_inside_of_a_run(self):
        self.write("sim/replay/core/a.c", '#include "replay/core/state.h"\n')
        self.assertEqual(self.faults("layers.py"), "")
        self.write("sim/replay/models/a.c", '#include "replay/core/state.h"\n')
        self.write("sim/session/a.c", '#include "cli/command.h"\n')
        self.assertEqual(len(self.faults("layers.py").splitlines()), 2)
