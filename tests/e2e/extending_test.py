"""The examples of docs/internals/extending.md, added to a copy of the source as that page says."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import harness
from harness import BUILD, ROOT, ProgramTest

PAGE = (ROOT / "docs/internals/extending.md").read_text(encoding="utf-8")
COPIES = re.findall(r"\[(\w+\.c)\]\(\.\./examples/\w+\.c\)[^`[]*?to\s+`(sim/replay/\w+/)`", PAGE)
METRIC_LINE, COLUMN_LINE = re.findall(r"^```c\n(    \{.*\},\n)```", PAGE, re.MULTILINE)
JOB_COLUMN_LINE = '    {.name = "deadline", .kind = CELL_DURATION, .words = "none"},\n'


def add_line(path, line, before):
    text = path.read_text(encoding="utf-8")
    at = re.search(before, text, re.MULTILINE).start()
    path.write_text(text[:at] + line + text[at:], encoding="utf-8")


def copy_source(source):
    """With its objects and their times, so that only what the examples touch is built again."""
    for name in ("engine", "sim", "scenarios", "plots", "tests", "bench", ".ci"):
        shutil.copytree(ROOT / name, source / name)
    shutil.copy2(ROOT / "Makefile", source)
    build = BUILD.relative_to(ROOT) if BUILD.is_relative_to(ROOT) else Path("build")
    for name in ("engine", "sim", "generated"):
        shutil.copytree(BUILD / name, source / build / name)
    return build


class Examples(ProgramTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="packsim-source-")
        cls.addClassCleanup(folder.cleanup)
        source = Path(folder.name)
        build = copy_source(source)
        for name, to in COPIES:
            shutil.copy(ROOT / "docs/examples" / name, source / to)
        add_line(source / "sim/model/metrics/metric_table.c", METRIC_LINE, r'^ +\{"run_s.arrivals')
        columns = source / "sim/model/columns/columns.c"
        add_line(columns, COLUMN_LINE, r"^\};\n\nstatic const struct column job_columns")
        add_line(columns, JOB_COLUMN_LINE, r"^\};\n\n_Static_assert")
        flags = re.sub(r"--jobserver-\S+", "", os.environ.get("MAKEFLAGS", ""))
        subprocess.run(["make", f"BUILD={build}", "WERROR=1"], cwd=source, check=True,
                       env={**os.environ, "MAKEFLAGS": flags}, stdout=subprocess.DEVNULL)
        program = mock.patch.object(harness, "PACKSIM", source / build / "packsim")
        cls.addClassCleanup(program.stop)
        program.start()

    def setUp(self):
        super().setUp()
        self.write("nodes.csv", "node,model,gpus\nn,T4,4\n")
        self.write("jobs.csv", "job,arrival,duration,gpus\na,0,10,4\nb,2,10,1\nc,4,10,4\n")
        self.files = ("--cluster", "nodes.csv", "--workload", "jobs.csv")

    def starts(self, *options):
        self.packsim("run", *self.files, *options, "--out", "out", "--no-plots")
        return [float(row["start_s"]) for row in self.rows("out/jobs.csv")]

    def test_the_page_has_four_examples(self):
        self.assertEqual(len(COPIES), 4)

    def test_the_queue(self):
        self.assertEqual(self.starts("--queue", "easy"), [0, 10, 20])
        self.assertEqual(self.starts("--queue", "largest"), [0, 20, 10])

    def test_the_model_is_off_until_its_option_is_given(self):
        self.assertEqual(self.starts(), [0, 10, 20])
        self.assertEqual(self.starts("--image-pull", "1m"), [0, 70, 140])
        self.assertIn("--image-pull TIME", self.packsim("plan", "--help").stdout)
        self.packsim("check", *self.files, "--baseline", "old.json", "--update")
        found = self.json("check", *self.files, "--baseline", "old.json", "--image-pull", "1s",
                          status=1)
        self.assertEqual([change["name"] for change in found["changed"]],
                         ["inputs.other.image-pull"])

    def test_the_metric_has_its_value_unit_and_direction(self):
        key = "queue_length.time_above_0"
        figures = self.json("run", *self.files)["queue_length"]
        self.assertAlmostEqual(figures["time_above_0"], 18 / 30)
        self.write("big.csv", "node,model,gpus\nn,T4,9\n")
        case, = self.json("compare", *self.files, "--cluster", "big.csv", "--rank-by", key)["cases"]
        self.assertEqual([one["metrics"][key]["mean"] for one in case["variants"]], [0, 0.6])
        check = ("check", *self.files, "--baseline", "old.json", "--limit")
        self.packsim(*check, f"{key}<=61%", "--update")
        self.assertIn("60.0%", self.packsim(*check, f"{key}<=59%", status=1).stdout)

    def test_the_column_is_read_edited_checked_and_written_back(self):
        self.write("nodes.csv", "node,model,gpus,Relative speed\nn,T4,4,0.5\n")
        self.assertEqual(self.starts(), [0, 20, 40])
        self.write("s.yaml", "override: [{where: {node_speed: 0.5}, set: {node_speed: 0.25}}]\n")
        self.assertEqual(self.starts("s.yaml"), [0, 40, 80])
        self.write("s.yaml", "override: [{set: {node_speed: 2}}]\n")
        self.assertIn("is above 1", self.refused("run", "s.yaml", *self.files))

        self.write("jobs.csv", "job,gpus,deadline\na,1,2h\nb,1,\nc,1,none\n")
        self.packsim("inspect", *self.files, "--out", "read")
        self.assertEqual(self.rows("read/cluster.csv")[0]["node_speed"], "0.5")
        self.assertEqual([row["deadline"] for row in self.rows("read/workload.csv")],
                         ["7200", "", "none"])
        self.write("nodes.csv", "node,model,gpus,node_speed\nn,T4,4,fast\n")
        self.assertIn("nodes.csv:2: node_speed", self.refused("run", *self.files))
        self.write("nodes.csv", "node,model,gpus,node_speed\nn,T4,4,1\nn,L4,1,0.5\n")
        self.assertIn("node_speed: differs from line 2", self.refused("run", *self.files))
