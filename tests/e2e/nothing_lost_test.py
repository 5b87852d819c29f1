"""A result folder is whole or plainly incomplete, and nothing else in it is ever harmed."""

import os
import resource
import signal
import subprocess
import time

from harness import PACKSIM, ProgramTest

RUN = ("run", "--cluster", "nodes.csv", "--workload", "work.csv")


def file_size_limit(size):
    """Makes writes fail as they do on a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class NothingLost(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("nodes.csv", "node,model,gpus\na,T4,2\nb,T4,1\n")
        self.write("work.csv", "job,arrival,duration,gpus\n"
                   + "".join(f"job{i},{i},5,1\n" for i in range(200)))

    def files(self, folder="out"):
        return {path.name: path.read_bytes() for path in (self.folder / folder).iterdir()
                if path.is_file()}

    def fake_gnuplot(self, script):
        self.write("bin/gnuplot", "#!/bin/sh\n" + script)
        (self.folder / "bin/gnuplot").chmod(0o755)
        return {**os.environ, "PATH": f"{self.folder / 'bin'}:{os.environ['PATH']}"}

    def stop_while_writing(self, how):
        """The tables are drafted before the first plot, at which this stand-in holds the run."""
        ready = self.folder / "ready"
        ready.unlink(missing_ok=True)
        environment = self.fake_gnuplot("touch ready\nexec sleep 60\n")
        with subprocess.Popen([PACKSIM, *RUN, "--policy", "spread", "--out", "out"],
                              cwd=self.folder, env=environment, start_new_session=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as run:
            while not ready.exists() and run.poll() is None:
                time.sleep(0.01)
            os.killpg(run.pid, how)
        self.assertEqual(run.returncode, -how)

    def test_a_stopped_run_leaves_the_earlier_result(self):
        self.packsim(*RUN, "--out", "out", "--no-plots")
        before = self.files()
        for how in (signal.SIGINT, signal.SIGKILL):
            self.stop_while_writing(how)
            self.assertEqual(self.files(), before)
        self.packsim(*RUN, "--out", "out", "--no-plots")
        self.assertEqual(sorted(os.listdir(self.folder / "out")), sorted(before))

    def test_a_stopped_first_run_leaves_no_result_file(self):
        self.stop_while_writing(signal.SIGKILL)
        self.assertEqual(self.files(), {})

    def test_a_full_disk_is_status_3_and_leaves_the_earlier_result(self):
        self.packsim(*RUN, "--out", "out", "--no-plots")
        before = self.files()
        for size in (0, 1000, max(map(len, before.values())) // 2):
            done = self.packsim(*RUN, "--policy", "spread", "--out", "out", "--no-plots", status=3,
                                preexec_fn=file_size_limit(size))
            self.assertRegex(done.stderr, r"out/\w+\.\w+: cannot write: .*free some space")
            self.assertEqual(self.files(), before)
            self.assertEqual(len(os.listdir(self.folder / "out")), len(before))

    def test_a_failed_update_leaves_the_baseline(self):
        check = ("check", *RUN[1:], "--baseline", "kept/base.json", "--update")
        self.packsim(*check)
        before = self.files("kept")
        self.packsim(*check, "--queue", "none", status=3, preexec_fn=file_size_limit(500))
        self.assertEqual(self.files("kept"), before)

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
        self.assertEqual(sorted(os.listdir(self.folder)), ["jobs.csv", "nodes.csv", "work.csv"])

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
