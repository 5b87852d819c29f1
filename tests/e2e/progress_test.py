"""The line of progress. Nothing is timed: a pipe holds the program up until the line is seen."""

import os
import re
import subprocess
import unittest

from harness import PACKSIM, ProgramTest

ERASE = b"\r\x1b[K"
JOBS = "job,arrival,duration,gpus\n" + "".join(f"{'j' * 200}{n},{n},1,1\n" for n in range(1500))
REQUESTS = "arrival,input_tokens,output_tokens,note\n" + "".join(
    f"{n},10,2,{'x' * 200}\n" for n in range(1500))
READS_JOBS = ("--cluster", "nodes.csv", "--workload", "-")


def on_screen(shown):
    """The lines that a terminal is left with."""
    return [re.sub(rb"\x1b\[[?\d;]*[a-z]", b"", line.rpartition(ERASE)[2]).decode()
            for line in shown.split(b"\r\n")]


class Terminal:
    """A run whose standard error is a terminal, and whose input does not end until `finish`."""

    def __init__(self, test, words, text, term="xterm"):
        self.leader, follower = os.openpty()
        self.process = subprocess.Popen(
            [PACKSIM, *words], cwd=test.folder, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
            stderr=follower, env={**os.environ, "TERM": term})
        os.close(follower)
        test.addCleanup(self.close)
        self.shown = b""
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()

    def wait_for(self, text, times=1):
        while self.shown.count(text) < times:
            more = os.read(self.leader, 4096)
            assert more, self.shown
            self.shown += more
        return self.shown

    def finish(self):
        self.process.stdin.close()
        try:
            while more := os.read(self.leader, 4096):
                self.shown += more
        except OSError:  # how Linux says that the other end is closed
            pass
        return self.process.wait()

    def close(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
        os.close(self.leader)


class ProgressTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("nodes.csv", "node,model,gpus\nn,T4,1\n")

    def test_every_command_that_is_held_up_shows_it_and_erases_it(self):
        runs = [Terminal(self, (*words, *READS_JOBS), JOBS) for words in (
            ("run",), ("inspect",), ("compare", "--policy", "best-fit,first-fit"),
            ("check", "--baseline", "old.json", "--update"), ("explain", "--job", "j" * 200 + "7"),
            ("plan", "--answer-only"), ("generate", "--jobs", "5"))]
        runs.append(Terminal(self, ("size", "--llm", "Llama-3.1-8B", "--gpu", "H100",
                                    "--requests", "-"), REQUESTS))
        for run in runs:
            with self.subTest(run.process.args[1]):
                run.wait_for(ERASE + b"Reading  stdin  ")
                self.assertEqual(run.finish(), 0, run.shown)
                self.assertNotIn(b"\x1b[?7h", run.shown.rpartition(ERASE)[2])

    def test_quiet_a_dumb_terminal_and_a_pipe_with_no_data_get_none(self):
        silent = [Terminal(self, ("run", "--quiet", *READS_JOBS), JOBS),
                  Terminal(self, ("run", *READS_JOBS), JOBS, term="dumb"),
                  Terminal(self, ("run", *READS_JOBS), "")]
        Terminal(self, ("run", *READS_JOBS), JOBS).wait_for(b"Reading", times=3)
        for run in silent:
            run.process.kill()
            run.finish()
            self.assertEqual(run.shown, b"")

    def test_a_file_gets_none(self):
        with open(self.folder / "errors", "wb") as errors, subprocess.Popen(
                [PACKSIM, "run", *READS_JOBS], cwd=self.folder, stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL, stderr=errors) as process:
            process.stdin.write(JOBS.encode())
            Terminal(self, ("run", *READS_JOBS), JOBS).wait_for(b"Reading", times=3)
        self.assertEqual((process.returncode, self.read("errors")), (0, ""))

    def test_an_error_begins_on_a_clean_line(self):
        run = Terminal(self, ("run", *READS_JOBS), JOBS + "late,soon,1,1\n")
        run.wait_for(b"Reading")
        self.assertEqual(run.finish(), 2)
        self.assertRegex(run.shown.rpartition(ERASE)[2], rb"^(\x1b\[[\d;]+m)?stdin:1502")

    def test_a_policy_commands_messages_get_lines_of_their_own(self):
        self.write("jobs.csv", "job,arrival,duration,gpus\na,0,1,1\n")
        self.write("policy.sh", "read line; cat gate; echo one >&2; cat gate2; printf two >&2\n")
        for gate in ("gate", "gate2"):
            os.mkfifo(self.folder / gate)
        run = Terminal(self, ("run", "--cluster", "nodes.csv", "--workload", "jobs.csv",
                              "--policy", "exec:sh policy.sh"), "")
        run.wait_for(b"Simulating")
        self.write("gate", "")
        run.wait_for(b"Simulating", times=run.wait_for(b"one").count(b"Simulating") + 1)
        self.write("gate2", "")
        self.assertEqual(run.finish(), 2)
        lines = on_screen(run.shown)
        self.assertEqual(lines[:2], ["one", "two"])
        self.assertIn("exited with status 0 before it answered", lines[2])
        self.assertNotIn("Simulating", "".join(lines))

    def test_work_that_can_be_counted_gets_a_bar(self):
        run = Terminal(self, ("compare", "demo", "--seeds", "1..20000", "--threads", "1"), "")
        self.assertRegex(run.wait_for(b" runs"),
                         rb"\r\x1b\[KComparing \[#-+\] +\d+%  \d+ of \d+ runs")


if __name__ == "__main__":
    unittest.main()
