"""--system slurm against recordings of a real Slurm."""

import calendar
import csv
import re
import time
from statistics import mean

from harness import ROOT, SHARED, ProgramTest

RECORDINGS = sorted(path for path in SHARED.glob("recordings/slurm-*")
                    if "oddities" not in path.name)
FILES = {
    "conf": "slurm.conf", "partitions": "partitions.txt", "assoc": "assoc.txt", "qos": "qos.txt"
}


def seconds(text):
    return calendar.timegm(time.strptime(text, "%Y-%m-%dT%H:%M:%S"))


def accounting(path):
    with open(path, newline="", encoding="utf-8") as file:
        return {row["JobID"]: row for row in csv.DictReader(file, delimiter="|")}


def requested(row, name):
    return int(re.search(rf"\b{name}=(\d+)", row["ReqTRES"])[1])


class Recordings(ProgramTest):
    def play(self, folder, workload):
        options = [
            word for name, file in FILES.items()
            for word in ("--system-option", f"{name}={folder / file}")
        ]
        self.packsim("run", "--system", "slurm", "--cluster", folder / "nodes.txt", "--workload",
                     workload, *options, "--out", "out", "--no-plots")
        return {row["job"]: row for row in self.rows("out/jobs.csv")}

    def blinded(self, rows):
        """The export with nothing in it of when, where or at what priority a job really ran."""
        columns = [
            "JobID", "Submit", "Eligible", "ElapsedRaw", "Timelimit", "State", "Partition",
            "Account", "User", "QOS", "ReqTRES", "AllocTRES"
        ]
        return self.write(
            "jobs.txt", "|".join([*columns, "Start"]) + "\n" +
            "".join("|".join([*(row[name] for name in columns), row["Eligible"]]) + "\n"
                    for row in rows.values()))

    def test_mean_waits(self):
        errors, by_account = [], []
        for folder in RECORDINGS:
            rows = accounting(folder / "sacct.txt")
            jobs = self.play(folder, folder / "sacct.txt")

            def error(ids):
                return (
                    mean(float(jobs[id]["start_s"]) - float(jobs[id]["arrival_s"]) for id in ids) /
                    mean(seconds(rows[id]["Start"]) - seconds(rows[id]["Submit"])
                         for id in ids) - 1)

            errors.append(abs(error(rows)))
            by_account += [
                abs(error([id for id in rows if rows[id]["Account"] == account]))
                for account in {row["Account"]
                                for row in rows.values()}
            ]
            print(f"{folder.name}: {error(rows):+.0%}")
            if "gpus-option" not in folder.name:  # AllocTRES's node count reveals its --gpus
                self.assertEqual(self.play(folder, self.blinded(rows)), jobs, folder.name)
        figures = f"| {mean(errors):.1%} | {max(errors):.0%} | {mean(by_account):.1%} |"
        print(f"mean, worst, and mean by account: {figures}")
        self.assertGreaterEqual(len(errors), 12)
        self.assertLessEqual(mean(errors), 0.10)
        self.assertLessEqual(max(errors), 0.25)
        self.assertLessEqual(mean(by_account), 0.25)
        if len(errors) == 12:
            self.assertIn(figures, (ROOT / "docs/methods/slurm.md").read_text(encoding="utf-8"))

    def test_priorities_are_sprios(self):
        """Usage comes from the jobs that had run by the snapshot, at their real times. The periods
        are put in step with the real ones by the age of the oldest pending job."""
        checked = 0
        for folder in (path for path in RECORDINGS if "multifactor" in path.name):
            rows = accounting(folder / "sacct.txt")
            lines = [line.split() for line in (folder / "mid-sprio.txt").read_text().splitlines()]
            real = [dict(zip(lines[0], line)) for line in lines[1:]]
            now = max(
                seconds(row["Submit"]) for row in accounting(folder / "mid-sacct.txt").values())
            oldest = max(real, key=lambda job: int(job["AGE"]))
            period_end = seconds(rows[oldest["JOBID"]]["Eligible"]) + round(
                int(oldest["AGE"]) * 300 / 1000)

            def job(name, row, arrival, duration, eligible=""):
                nodes = requested(row, "node")
                return (
                    f"{name},{arrival},{duration},{eligible},{nodes},"
                    f"{requested(row, 'cpu') // nodes},"
                    f"{row['Account']},{row['User']},{row['QOS']},{row['Partition']}\n")

            self.play(
                folder,
                self.write(
                    "history.csv", "".join([
                        "job,arrival,duration,eligible,replicas,cpu,account,user,qos,partition\n",
                        job("first", rows["1"], period_end - 600,
                            0), *(job(f"ran-{id}", row, seconds(row["Start"]), row["ElapsedRaw"])
                                  for id, row in rows.items() if seconds(row["Start"]) < now),
                        *(job(id, rows[id], now, 0, min(seconds(rows[id]["Eligible"]), now))
                          for id in (each["JOBID"] for each in real))
                    ])))
            ours = {
                row["job"]: row
                for row in self.rows("out/priorities.csv") if row["event"] == "eligible"
            }
            for each in real:
                with self.subTest(folder.name, job=each["JOBID"]):
                    for name in ("age", "assoc", "fairshare", "jobsize", "qos", "priority"):
                        # A second of age is worth a little over 3.
                        self.assertAlmostEqual(int(ours[each["JOBID"]][name]),
                                               int(each[name.upper()]),
                                               delta=4 if name in ("age", "priority") else 0,
                                               msg=name)
                checked += 1
        print(f"{checked} pending jobs have sprio's factors")
        self.assertGreater(checked, 15)

    def test_oddities_start_when_they_did(self):
        """A dependency, --begin, a throttled array, shards, --exclusive and two partitions."""
        folder = SHARED / "recordings/slurm-oddities"
        jobs = self.play(folder, folder / "sacct.txt")
        with open(folder / "sacct.txt", newline="", encoding="utf-8") as file:
            first_runs = {
                row["JobID"]: row
                for row in list(csv.DictReader(file, delimiter="|"))[::-1]
            }
        started = {id: row for id, row in first_runs.items() if row["AllocTRES"]}
        self.assertGreater(len(started), 20)
        for id, row in started.items():
            self.assertAlmostEqual(float(jobs[id]["start_s"]), seconds(row["Start"]), delta=2,
                                   msg=id)
