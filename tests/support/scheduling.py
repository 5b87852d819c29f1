"""Runs small clusters and workloads, written as CSV text, under a real system's rules."""

import json
from collections import namedtuple

from harness import ProgramTest

Run = namedtuple("Run", "summary jobs placements")


def table(text):
    """The CSV of an indented block."""
    return "".join(line.strip() + "\n" for line in text.strip().splitlines())


def codes(result):
    return [notice["code"] for notice in result["notices"]]


def messages(result, code):
    return "\n".join(each["message"] for each in result["notices"] if each["code"] == code)


class SystemTest(ProgramTest):
    system = "none"

    def arguments(self, cluster, workload, options, settings):
        words = ["--system", self.system, *options]
        if cluster:
            words += ["--cluster", self.write("nodes.csv", table(cluster))]
        if workload:
            words += ["--workload", self.write("jobs.csv", table(workload))]
        for name, value in settings.items():
            words += ["--system-option", f"{name}={value}"]
        return words

    def simulate(self, cluster, workload, *options, **settings):
        """Keywords are system options. `placements` holds each job's list of rows."""
        return self.results(*self.arguments(cluster, workload, options, settings))

    def results(self, *arguments):
        self.packsim("run", *arguments, "--out", "out", "--no-plots")
        placements = {}
        for row in self.rows("out/placements.csv"):
            placements.setdefault(row["job"], []).append(row)
        jobs = {row["job"]: row for row in self.rows("out/jobs.csv")}
        return Run(json.loads(self.read("out/summary.json")), jobs, placements)

    def error(self, cluster, workload, *options, **settings):
        return self.refused("run", *self.arguments(cluster, workload, options, settings))

    def inspect(self, cluster, workload=None, *options, **settings):
        return self.json("inspect", *self.arguments(cluster, workload, options, settings))

    def room(self, cluster, shape, *options, **settings):
        """How many jobs of the shape fit."""
        return self.inspect(cluster, None, "--shape", shape, *options, **settings)["fits"][0]["count"]

    def assert_reasons(self, run, expected):
        """Each job's no-fit reason, in order; "" for one that started at once."""
        self.assertEqual([job["reason"] for job in run.jobs.values()], expected)

    def assert_places(self, run, expected):
        """Each started job's first device, as "node/gpu", in order."""
        self.assertEqual([f"{rows[0]['node']}/{rows[0]['gpu']}" for rows in run.placements.values()],
                         expected.split())
