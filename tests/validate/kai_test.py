"""KAI Scheduler's own table-driven tests, restated as packsim's inputs."""

import subprocess
import sys
import unittest

from harness import PACKSIM, SHARED


class KaiSuite(unittest.TestCase):
    def test_every_plain_case_agrees(self):
        done = subprocess.run([sys.executable, "-B", SHARED / "lab/kai_suite.py", PACKSIM, "plain"],
                              capture_output=True, text=True, check=False)
        print(done.stdout, end="")
        self.assertEqual(done.stdout + done.stderr, "plain: 244 of 244 agree\n")


if __name__ == "__main__":
    unittest.main()
