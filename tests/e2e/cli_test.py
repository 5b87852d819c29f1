"""Commands, options, help, exit statuses, and what goes to which stream."""

import os
import re
import shutil
import subprocess
import unittest

from harness import PACKSIM, ProgramTest

FILES = ("--cluster", "nodes.csv", "--workload", "jobs.csv")


class CommandLineTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("nodes.csv", "node,model,gpus\nn,T4,1\n")
        self.write("jobs.csv", "job,arrival,duration,gpus\na,0,100,1\nb,40,100,1\n")

    def commands(self):
        listed = self.packsim("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
        return re.findall(r"^  (\w+)", listed, re.MULTILINE)

    def test_version(self):
        self.assertRegex(self.packsim("--version").stdout, r"^packsim \d+\.\d+\.\d+\n$")

    def test_no_arguments_is_bad_usage(self):
        done = self.packsim(status=2)
        self.assertEqual(done.stdout, "")
        self.assertIn("Usage: packsim", done.stderr)

    def test_every_command_has_help_with_examples(self):
        self.assertEqual(self.commands()[:2], ["run", "compare"])
        for command in self.commands():
            text = self.packsim(command, "--help").stdout
            self.assertEqual(text, self.packsim("help", command).stdout)
            self.assertIn(f"Examples:\n  packsim {command}", text)
            for line in text.splitlines():
                if "packsim" not in line:
                    self.assertLessEqual(len(line), 80, line)

    def test_help_shows_the_defaults_that_are_used(self):
        text = " ".join(self.packsim("run", "-h").stdout.split())
        settings = self.json("run", *FILES)["settings"]
        for name in ("policy", "queue", "seed"):
            shown = re.search(rf"--{name} [A-Z]+ .*?\(default: (.*?)\)", text)[1]
            self.assertEqual(shown, str(settings[name]))

    def test_near_misses_get_a_suggestion(self):
        for words, hint in [
            (["rnu"], "did you mean 'run'"),
            (["run", "--polcy", "fgd"], "did you mean --policy"),
            (["run", "-policy", "fgd"], "did you mean --policy"),
            (["run", "dmeo"], "did you mean 'demo'"),
            (["run", *FILES, "--policy", "bestfit"], "did you mean 'best-fit'"),
            (["run", *FILES, "--queue", "fiffo"], "did you mean 'fifo'"),
            (["run", *FILES, "--system", "kamiwasa"], "did you mean 'kamiwaza'"),
            (["list", "polices"], "did you mean 'policies'"),
        ]:
            self.assertIn(hint, self.refused(*words))

    def test_bad_usage_says_what_to_do(self):
        for words, hint in [
            (["--json", "run"], "a command must come before"),
            (["zzzzzz"], "give one of run, compare"),
            (["run", "--zzzzzz"], "packsim run --help"),
            (["run", "zzzzzz"], "packsim list scenarios"),
            (["run"], "no cluster is given"),
            (["run", "--cluster", "nodes.csv"], "no workload is given"),
            (["run", "--cluster", "--workload", "jobs.csv"], "--cluster: needs a value"),
            (["run", "--cluster="], "is empty"),
            (["run", "demo", "extra"], "unexpected argument 'extra'"),
            (["run", "nodes.csv"], "not a scenario"),
            (["run", "--assume", "x"], "in a scenario"),
            (["run", "--cluster", "-", "--workload", "-"], "only one input"),
            (["run", *FILES, "--policy", "fgd", "--policy", "spread"], "is given twice"),
            (["run", *FILES, "--mode", "fil"], "replay|fill"),
            (["run", *FILES, "--json=maybe"], "neither true nor false"),
            (["run", *FILES, "--system-option", "x"], "NAME=VALUE"),
            (["run", *FILES, "--seed", "-1"], "whole number"),
            (["run", *FILES, "--seed", "99999999999999999999"], "whole number"),
            (["run", *FILES, "--warmup", "soon"], "--warmup"),
            (["run", *FILES, "--mtbf", "1d"], "--mttr"),
            (["run", *FILES, "--mttr", "1d"], "--mtbf"),
            (["run", *FILES, "--load", "1", "--gap-scale", "2"], "give one of them"),
            *((["run", *FILES, "--load", x], "above 0") for x in ("0", "nan", "inf", "1.3x")),
            (["list"], "say what to list"),
            (["list", "scenarios", "zzz"], "cannot be shown"),
            (["completion", "fish"], "bash or zsh"),
        ]:
            with self.subTest(words):
                self.assertIn(hint, self.refused(*words))

    def test_options_reach_the_simulation(self):
        def wait(*words):
            return self.json("run", *FILES, *words)["wait_s"]["max"]

        self.assertEqual(wait(), 60)
        self.assertEqual(wait("--gap-scale=2"), 20)
        self.assertEqual(wait("--load", "1000%"), 80)  # 200 GPU-seconds over a span of 20
        self.assertEqual(wait("--queue", "none", "--engine", "scan", "--sharing", "as-is"), 0)
        self.write("nodes.csv", "node,gpus\nz,1\na,1\n")
        for ties, node in (("file", "z"), ("name", "a")):
            self.packsim("run", *FILES, "--ties", ties, "--out", "out", "--no-plots")
            self.assertEqual(self.rows("out/placements.csv")[0]["node"], node)

    def test_a_table_with_other_headings(self):
        self.write("odd.csv", "Ident,Cards\nx,1\ny,1\n")
        self.write("bare.csv", "n,2\n")
        summary = self.json("run", "--workload", "odd.csv", "--mapping", "job=Ident", "--mapping",
                            "gpus=Cards", "--cluster", "bare.csv", "--cluster-columns", "node,gpus")
        self.assertEqual(summary["utilization"]["final"], 1)

    def test_notices_go_to_standard_error_unless_quiet(self):
        self.write("jobs.csv", "job,gpus\na,1\n")
        done = self.packsim("run", *FILES)
        self.assertIn("DefaultMode", done.stderr)
        self.assertNotIn("\x1b", done.stdout + done.stderr)
        self.assertEqual(self.packsim("run", *FILES, "--quiet").stderr, "")
        self.assertEqual(sorted(os.listdir(self.folder)), ["jobs.csv", "nodes.csv"])

    def test_a_closed_pipe_is_a_failed_write(self):
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run([PACKSIM, "list", "devices"], stdout=writer, stderr=subprocess.PIPE,
                              check=False)
        os.close(writer)
        self.assertEqual((done.returncode, done.stderr), (3, b""))

    def test_a_closed_standard_output_is_a_failed_write(self):
        done = self.packsim("run", *FILES, status=3, preexec_fn=lambda: os.close(1))
        self.assertIn("cannot write to standard output", done.stderr)

    def test_a_bad_result_folder_is_a_failed_write(self):
        self.packsim("run", *FILES, "--out", "nodes.csv/out", status=3)

    def test_a_terminal_gets_colour_unless_it_is_declined(self):
        for extra, coloured in (({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)):
            leader, follower = os.openpty()
            subprocess.run([PACKSIM, "rnu"], stderr=follower, env={"TERM": "xterm", **extra},
                           check=False)
            self.assertEqual(b"\x1b[" in os.read(leader, 4096), coloured)
            os.close(leader)
            os.close(follower)

    def test_lists(self):
        for topic, name in [("policies", "fgd"), ("queues", "sjf"), ("devices", "H100-80GB"),
                            ("formats", "openb"), ("scenarios", "demo"), ("systems", "kamiwaza")]:
            self.assertIn(name, [entry["name"] for entry in self.json("list", topic)])
            self.assertRegex(self.packsim("list", topic).stdout, rf"(?m)^{name} ")

    def options(self, command):
        return re.findall(r"^  (--[a-z-]+)", self.packsim(command, "--help").stdout, re.MULTILINE)

    def test_the_man_page_and_completions_have_every_option(self):
        page = self.packsim("man").stdout.replace("\\-", "-")
        scripts = [self.packsim("completion", shell).stdout for shell in ("bash", "zsh")]
        if shutil.which("zsh"):
            subprocess.run(["zsh", "-fn"], input=scripts[1], text=True, check=True)
        for command in self.commands():
            options = self.options(command)
            for text in (page, *scripts):
                for word in (command, *options):
                    self.assertIn(word, text)

    @unittest.skipUnless(shutil.which("bash"), "needs bash")
    def test_bash_completes(self):
        self.write("script", self.packsim("completion", "bash").stdout)

        def complete(*words):
            code = ('. ./script; COMP_WORDS=(packsim "$@"); COMP_CWORD=$#; _packsim; '
                    'echo "${COMPREPLY[@]}"')
            return subprocess.run(["bash", "-c", code, "-", *words], cwd=self.folder, check=True,
                                  capture_output=True, text=True).stdout.split()

        self.assertEqual(complete("compa"), ["compare"])
        self.assertEqual(complete("run", "dem"), ["demo"])
        self.assertEqual(complete("run", "--warm"), ["--warmup"])
        self.assertEqual(complete("run", "--mode", ""), ["replay", "fill"])
        self.assertEqual(complete("run", "--cluster", "no"), ["nodes.csv"])
        self.assertEqual(complete("compare", "--policy", "fgd,spr"), ["fgd,spread"])
        self.assertEqual(complete("list", "sy"), ["systems"])
