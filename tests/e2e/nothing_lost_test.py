"""A result folder is whole or plainly incomplete, and nothing else in it is ever harmed."""

import itertools
import os
import resource
import shutil
import signal
import subprocess
import time
import unittest

from harness import PACKSIM, ProgramTest

RUN = ("run", "--cluster", "nodes.csv", "--workload", "work.csv")

# Each command that writes a result, and options that change the result.
WRITERS = {
    "run": ((*RUN, "--out", "out"), ("--policy", "spread")),
    "compare": (("compare", *RUN[1:], "--out", "out"), ("--policy", "spread,fgd")),
    "plan": (("plan", *RUN[1:], "--add", "types.csv", "--target", "wait_s.max<=0", "--out", "out"),
             ("--growth", "2")),
    "check --update, of a folder": (("check", *RUN[1:], "--baseline", "out/", "--update"),
                                    ("--policy", "spread")),
    "check --update, of a file": (("check", *RUN[1:], "--baseline", "out/base.json", "--update"),
                                  ("--queue", "none")),
    "check's reports": (("check", *RUN[1:], "--baseline", "base.json", "--update", "--junit",
                         "out/j.xml", "--markdown", "out/m.md"), ("--queue", "none")),
    "generate": (("generate", *RUN[3:], "--out", "out/jobs.csv"), ("--seed", "2")),
    "inspect": (("inspect", *RUN[1:], "--out", "out"), ("--sharing", "exclusive")),
}
PLOTTERS = list(WRITERS)[:4]


def file_size_limit(size):
    """Makes writes fail as they do on a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class NothingLost(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("nodes.csv", "node,model,gpus\na,T4,2\nb,T4,1\n")
        self.write("types.csv", "node,gpus,cost_per_hour\nnew,1,1\n")
        self.write("work.csv", "job,arrival,duration,gpus\n"
                   + "".join(f"job{i},{i},5,1\n" for i in range(200)))

    def files(self, folder="out"):
        return {path.name: path.read_bytes() for path in (self.folder / folder).iterdir()
                if path.is_file()}

    def fake_gnuplot(self, script):
        self.write("bin/gnuplot", "#!/bin/sh\n" + script)
        (self.folder / "bin/gnuplot").chmod(0o755)
        return {**os.environ, "PATH": f"{self.folder / 'bin'}:{os.environ['PATH']}"}

    def earlier_result(self, name):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        words, change = WRITERS[name]
        self.packsim(*words, *(["--no-plots"] if name in PLOTTERS else []))
        return self.files(), (*words, *change)

    def stop(self, words, how, sign, **options):
        """Signals the program once a file that matches `sign` has appeared."""
        with subprocess.Popen([PACKSIM, *words], cwd=self.folder, start_new_session=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                              **options) as run:
            while not any(self.folder.glob(sign)) and run.poll() is None:
                time.sleep(0.001)
            os.killpg(run.pid, how)
        self.assertEqual(run.returncode, -how)

    def stop_while_plotting(self, words, how):
        """This stand-in holds the program at its first plot, in the midst of its files."""
        (self.folder / "ready").unlink(missing_ok=True)
        self.stop(words, how, "ready", env=self.fake_gnuplot("touch ready\nexec sleep 60\n"))

    def test_a_stopped_command_leaves_the_earlier_result(self):
        for name, how in itertools.product(PLOTTERS, (signal.SIGINT, signal.SIGKILL)):
            with self.subTest(name, signal=how):
                before, words = self.earlier_result(name)
                self.stop_while_plotting(words, how)
                self.assertEqual(self.files(), before)
                self.packsim(*words, "--no-plots")
                self.assertEqual(set(os.listdir(self.folder / "out")), set(self.files()))
                self.assertNotEqual(self.files(), before)

    def test_a_stopped_table_never_looks_finished(self):
        long = ("generate", *RUN[3:], "--jobs", "300000", "--out")
        self.packsim(*long, "long.csv")
        for (name, words, draft), how in itertools.product(
                (("generate", (*long, "out/jobs.csv"), "out/*.part"),
                 ("inspect", ("inspect", "--workload", "long.csv", "--out", "out"),
                  "out/.packsim-unfinished/workload.csv.part")), (signal.SIGINT, signal.SIGKILL)):
            with self.subTest(name, signal=how):
                before, _ = self.earlier_result(name)
                self.stop(words, how, draft)
                self.assertEqual({name: content for name, content in self.files().items()
                                  if not name.endswith(".part")}, before)

    def test_a_stopped_first_run_leaves_no_result_file(self):
        self.stop_while_plotting(WRITERS["run"][0], signal.SIGKILL)
        self.assertEqual(self.files(), {})

    def test_a_full_disk_is_status_3_and_leaves_the_earlier_result(self):
        for name in WRITERS:
            before, words = self.earlier_result(name)
            for size in (0, 100, max(map(len, before.values())) // 2):
                with self.subTest(name, size=size):
                    done = self.packsim(*words, status=3, preexec_fn=file_size_limit(size))
                    self.assertRegex(done.stderr, ": cannot write: .*free some space")
                    self.assertEqual(self.files(), before)

    @unittest.skipUnless(os.path.exists("/dev/full"), "there is no /dev/full")
    def test_a_full_standard_output_is_status_3(self):
        for words in (*(WRITERS[name][0][:-2] for name in ("run", "compare", "plan", "generate",
                                                           "inspect")),
                      WRITERS["check --update, of a file"][0]):
            with self.subTest(words[0]), open("/dev/full", "wb") as full:
                done = subprocess.run([PACKSIM, *words], cwd=self.folder, stdout=full,
                                      stderr=subprocess.DEVNULL, check=False)
                self.assertEqual(done.returncode, 3)

    def test_another_commands_result_is_kept(self):
        self.packsim(*WRITERS["plan"][0], "--growth", "2", "--no-plots")
        self.packsim(*WRITERS["compare"][0], "--no-plots")
        before = self.files()
        for _ in range(2):
            self.packsim("run", "--cluster", "out/cluster.csv", *RUN[3:], "--out", "out", "--no-plots")
        for name in ("plan.json", "cluster.csv", "workload.csv", "runs.csv"):
            self.assertEqual(self.files()[name], before[name])
        self.packsim(*WRITERS["plan"][0], "--no-plots")  # with no growth, it writes no workload
        self.assertEqual({"summary.json", "runs.csv", "workload.csv"} & set(self.files()),
                         {"summary.json", "runs.csv"})

    def test_a_run_into_a_stopped_sweeps_folder_spares_its_journal(self):
        self.stop_while_plotting(WRITERS["compare"][0], signal.SIGKILL)
        self.packsim(*WRITERS["run"][0], "--no-plots")
        self.assertIn("Resuming", self.packsim(*WRITERS["compare"][0], "--no-plots").stderr)

    def test_a_rerun_leaves_no_stale_file_and_spares_the_users(self):
        self.write("out/notes.svg", "mine")
        self.packsim(*RUN, "--out", "out", env=self.fake_gnuplot("echo '<svg></svg>'\n"))
        self.assertIn("waits.svg", self.files())
        self.packsim(*RUN, "--out", "out", "--no-plots")
        self.assertEqual([name for name in self.files() if name.endswith(".svg")], ["notes.svg"])

    def test_an_input_is_never_overwritten(self):
        work = self.read("work.csv")
        self.write("jobs.csv", work)
        self.assertIn("is an input", self.refused(*RUN[:4], "./jobs.csv", "--out", "."))
        self.assertEqual(self.read("jobs.csv"), work)
        self.assertEqual(sorted(os.listdir(self.folder)),
                         ["jobs.csv", "nodes.csv", "types.csv", "work.csv"])

    def test_a_file_that_only_has_a_results_name_is_spared(self):
        self.write("out/report.html", "mine")
        done = self.packsim(*RUN, "--out", "out", "--no-plots", status=3)
        self.assertIn("out/report.html: is in the way", done.stderr)
        self.assertEqual(self.files(), {"report.html": b"mine"})

    def test_a_folder_that_cannot_be_made_is_status_3(self):
        self.assertIn("Not a directory", self.packsim(*RUN, "--out", "work.csv/x", status=3).stderr)

    def test_an_incomplete_folder_is_refused_and_then_mended(self):
        self.packsim(*RUN, "--out", "out", "--no-plots")
        whole = self.files()
        self.write("out/PACKSIM-INCOMPLETE.txt", "")
        (self.folder / "out/jobs.csv").unlink()
        self.assertIn("incomplete", self.refused("check", "out", "out"))
        self.packsim(*RUN, "--out", "out", "--no-plots")
        self.assertEqual(self.files(), whole)

    def test_the_numbers_do_not_need_gnuplot(self):
        missing = {**os.environ, "PATH": str(self.folder / "nothing")}
        broken = self.fake_gnuplot("echo 'line 3: no svg terminal' >&2\nexit 1\n")
        for environment, advice in ((missing, "install gnuplot"), (broken, "no svg terminal")):
            self.assertIn(advice, self.packsim(*RUN, "--out", "out", env=environment).stderr)
            self.assertIn(advice, self.read("out/report.html"))
            self.assertEqual(len(self.rows("out/jobs.csv")), 200)
            self.assertFalse([name for name in self.files() if name.endswith(".svg")])
