"""The report and the result files of `run`, on cases small enough to work out by hand."""

import json
import os
import pty
import re
import subprocess
from xml.etree import ElementTree

from harness import PACKSIM, ProgramTest

RUN = ("run", "--cluster", "nodes.csv", "--workload", "work.csv")
PLOTS = {"utilization", "fragmentation", "nofit", "waits", "ledger", "devices"}
# Of two GPUs, 1 is booked for the first hour and 1.5 for the second.
WORK = """job,arrival,duration,gpus,cpu,queue
whole,0,2h,1,1,red
quarter,1h,1h,0.25,1,red
other,1h,1h,0.25,1,blue
pair,90m,1h,2,1,blue
huge,2h,1h,3,1,blue
plain,2h,0.5,0,1,blue
"""


class Outputs(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("nodes.csv", "node,gpus,model,gpu_memory,cpu\nbox,2,T4,16Gi,8\n")
        self.write("work.csv", WORK)

    def report(self, *options):
        text = self.packsim(*RUN, *options).stdout
        self.assertLessEqual(max(map(len, text.splitlines())), 80)
        self.assertLessEqual(len(text.splitlines()), 24)
        return " ".join(text.split())

    def plots(self, *options):
        """The text of each plot."""
        self.assertNotIn("gnuplot", self.packsim(*RUN, *options, "--out", "out").stderr)
        return {path.stem: " ".join(" ".join(ElementTree.parse(path).getroot().itertext()).split())
                for path in (self.folder / "out").glob("*.svg")}

    def test_the_report_leads_with_the_answer(self):
        report = self.report()
        self.assertTrue(report.startswith(
            "The 2 GPUs were 62.5% allocated on average while jobs arrived (2 h of 3 h), and 100% "
            "at the peak. Jobs that started waited 6 min on average, and 95% at most 30 min. Of 6 "
            "jobs, 2 did not fit at first, mainly because there were too few GPUs; 1 was "
            "rejected."), report)
        self.assertIn("slowdown off", report)
        self.assertIn("bookings, not measured", report)

    def test_the_report_shows_what_applies(self):
        self.write("events.csv", "time,node,event\n30m,box,down\n45m,box,up\n")
        report = self.report("--events", "events.csv", "--slowdown", "--mig-setup", "30s")
        for part in ("by faults 1; 0.5 GPU-h of work lost", "0.5 GPU-h offline", "slowdown on",
                     "MIG set-up 30 s", "tenants per busy GPU"):
            self.assertIn(part, report)
        self.assertNotIn("Evictions", self.report())

    def test_assumptions_are_in_the_report(self):
        self.write("s.yaml", "assume:\n  - where: {queue: red}\n    set: {cpu: 2}\n")
        self.assertRegex(self.report("s.yaml"), "Assumed .*cpu")

    def test_colour_is_only_for_a_terminal(self):
        def on_terminal(**environment):
            reader, writer = pty.openpty()
            subprocess.run([PACKSIM, *RUN], cwd=self.folder, stdout=writer, check=True,
                           env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment})
            text = os.read(reader, 100)
            os.close(reader)
            os.close(writer)
            return text
        self.assertIn(b"\x1b[", on_terminal())
        self.assertNotIn(b"\x1b[", on_terminal(NO_COLOR="1"))
        self.assertNotIn("\x1b[", self.report())

    def test_the_tables(self):
        self.packsim(*RUN, "--out", "out", "--no-plots")
        self.assertEqual(self.read("out/jobs.csv"), """\
job,status,arrival_s,start_s,end_s,reason,cause
whole,started,0,0,7200,,
quarter,started,3600,3600,7200,,
other,started,3600,3600,7200,,
pair,started,5400,7200,10800,insufficient_gpu_count,full
huge,rejected,7200,,,insufficient_gpu_count,never
plain,started,7200,7200,7200.5,,
""")
        self.assertEqual(self.read("out/placements.csv"), """\
job,member,node,gpu,slot,hardware_class,sharing_class,memory_mib,start_s,end_s
whole,0,box,0,,software_shared,whole_gpu,16384,0,7200
quarter,0,box,1,,software_shared,fractional,4096,3600,7200
other,0,box,1,,software_shared,fractional,4096,3600,7200
pair,0,box,0,,software_shared,whole_gpu,16384,7200,10800
pair,0,box,1,,software_shared,whole_gpu,16384,7200,10800
plain,0,box,,,,,,7200,7200.5
""")
        at = next(row for row in self.rows("out/series.csv") if row["time_s"] == "5760")
        self.assertEqual([at[key] for key in ("allocated", "waiting", "gpus:red", "gpus:blue")],
                         ["0.75", "1", "1.25", "0.25"])

    def test_a_system_adds_its_columns_at_the_end(self):
        self.packsim(*RUN, "--system", "kamiwaza", "--out", "out", "--no-plots")
        self.assertEqual(list(self.rows("out/jobs.csv")[0])[7:], ["system_reason", "system_choice"])
        fields = dict(list(self.rows("out/placements.csv")[0].items())[10:])
        self.assertRegex(fields.pop("topology"), "^(managed|standalone)_cluster$")
        self.assertEqual(fields, {"node_name": "box", "gpu_index": "0", "gpu_vendor": "nvidia",
                                  "allocated_capacity_gb": "16"})

    def test_only_work_json_depends_on_the_engine_and_nothing_on_the_path(self):
        printed = self.packsim(*RUN, "--out", "fast", "--json").stdout
        self.packsim("run", "--cluster", self.folder / "nodes.csv", "--workload", "./work.csv",
                     "--engine", "scan", "--out", "scan")
        self.assertEqual(printed, self.read("fast/summary.json"))
        self.assertEqual([name for name in os.listdir(self.folder / "fast")
                          if self.read(f"fast/{name}") != self.read(f"scan/{name}")], ["work.json"])
        self.assertEqual(json.loads(printed)["inputs"]["cluster"]["file"], "nodes.csv")

    def test_the_plots_of_a_replay(self):
        plots = self.plots()
        self.assertEqual(set(plots), PLOTS | {"backlog", "queues", "tenants", "cdf_wait",
                                              "cdf_turnaround", "cdf_slowdown"})
        self.assertIn("insufficient_gpu_count", plots["nofit"])
        self.assertIn("4.5 (75.0%)", plots["ledger"])
        page = self.read("out/report.html")
        self.assertEqual(page.count("<svg"), len(plots) - 1)  # the waits stand there once
        ids = re.findall(r"""\sid=["']([^"']+)""", page)
        self.assertEqual(len(ids), len(set(ids)))
        self.assertLessEqual(set(re.findall(r"""(?:href=["']|url\()#([\w-]+)""", page)), set(ids))

    def test_a_long_quiet_tail_is_left_off_the_plots(self):
        self.write("work.csv", "job,arrival,duration,gpus\na,0,10d,0.1\nb,1h,1h,1\n")
        self.assertIn("the run ends after 10 d", self.plots()["utilization"])

    def test_the_plots_of_a_large_fill(self):
        self.write("nodes.csv", "node,count,gpus,model\nn,17000,8,T4\n")
        self.write("work.csv", "gpus,replicas\n8,1700\n")
        plots = self.plots()
        self.assertIn("136,000 GPUs in file order, 2 to a cell", plots["devices"])
        self.assertIn("13,600 (10.0%)", plots["ledger"])
        self.assertLess((self.folder / "out/report.html").stat().st_size, 1_000_000)

    def test_the_plots_of_a_run_with_no_gpus(self):
        self.write("nodes.csv", "node,cpu\nbox,8\n")
        self.write("work.csv", "job,arrival,duration,cpu\nonly,0,0,1\n")
        plots = self.plots()
        self.assertEqual(set(plots), PLOTS)
        self.assertIn("The cluster has no GPUs", plots["devices"])
        self.assertIn("Every job fitted", plots["nofit"])
        self.assertEqual(json.loads(self.read("out/summary.json"))["by_class"], {})
