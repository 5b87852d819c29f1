"""The backtest on Theta's log, and what is read from sacct against what was really submitted."""

import csv
import re
import statistics

from harness import ROOT, SHARED
from reading import ReadingTest
from walkthroughs import sections

THETA = SHARED / "traces/alcf-theta-2023/data_theta.csv"


def table(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Backtest(ReadingTest):

    def test_theta_comes_out_as_the_manual_says(self):
        section = sections(ROOT / "docs/methods/slurm.md")["A real log: Theta"]
        self.write("theta.yaml", re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1])
        (self.folder / THETA.name).symlink_to(THETA.resolve())
        rows = re.findall(r"^\| `(.*)` \| (.*) h \| (.*) h \| (.*)% \| (.*)% \|$", section,
                          re.MULTILINE)
        self.assertEqual(len(rows), 3)
        for options, *figures in rows:
            with self.subTest(options):
                found = self.json("run", "theta.yaml", *options.split())["backtest"]
                print(
                    f"{options}: mean {found['mean_error']:+.1%}, p95 {found['p95_error']:+.1%}"
                )
                self.assertEqual([
                    f"{found['recorded_mean_s'] / 3600:.1f}",
                    f"{found['simulated_mean_s'] / 3600:.1f}", f"{100 * found['mean_error']:+.0f}",
                    f"{100 * found['p95_error']:+.0f}"
                ], figures)
                if "--from" not in options:
                    self.assertAlmostEqual(
                        found["recorded_mean_s"],
                        statistics.mean(float(row["wait_time"]) for row in table(THETA)))

    def test_options_inferred_from_sacct_are_those_submitted(self):
        recordings = sorted(SHARED.glob("recordings/slurm-*"))
        self.assertTrue(recordings)
        for folder in recordings:
            submitted = {row["id"]: row for row in table(folder / "submitted.csv")}
            for name in ("sacct.txt", "sacct.json.gz"):
                with self.subTest(folder.name, file=name):
                    for job in self.jobs((folder / name).read_bytes()):
                        truth = submitted[re.match(r"\d+", job["job"])[0]]
                        self.assertEqual(
                            (job["account"], job["user"], job["qos"], "exclusive"
                             in job, "min_nodes" in job),
                            (truth["account"], truth["user"], truth["qos"], "--exclusive"
                             in truth["args"], bool(re.search(r"--gpus=(?!1\b)", truth["args"]))),
                            job["job"])
