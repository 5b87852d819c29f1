"""Opens each kind of page in headless Chromium, at the widths of a phone and of a desktop."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import ProgramTest

WIDTHS = (360, 1280)
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--allow-file-access-from-files"] + ["--no-sandbox"] * (os.geteuid() == 0)
LONG = "a-name-that-goes-on-" + "and-on" * 20


class Pages(ProgramTest):
    def measure(self, *pages):
        """{(page, width): {plots, faults}}"""
        browser = os.environ.get("CHROMIUM", "chromium")
        shutil.copy(Path(__file__).with_name("measure.js"), self.folder)
        views = [(page, width) for page in pages for width in WIDTHS]
        self.write("frames.html", '<!DOCTYPE html><meta charset="utf-8">'
                   '<script src="measure.js"></script><body>' + "".join(
                       f'<iframe src="{page}" width="{width}" height="800"></iframe>'
                       for page, width in views))
        done = subprocess.run([browser, *FLAGS, f"--user-data-dir={self.folder / 'profile'}",
                               "--dump-dom", (self.folder / "frames.html").as_uri()],
                              capture_output=True, encoding="utf-8", check=True, timeout=300)
        found = re.search(r"<body>(\[.*\])</body>", done.stdout, re.DOTALL)
        self.assertTrue(found, done.stdout + done.stderr)
        return dict(zip(views, json.loads(html.unescape(found[1])), strict=True))

    def test_every_kind_of_page(self):
        self.write("nodes.csv", f"node,count,model,gpus,cpu\n{LONG},2,L4,4,32\n")
        self.write("large.csv", "node,count,model,gpus\nnode,200,L4,8\n")
        self.write("racks.csv", "node,count,gpus,rack,labels\n" + "".join(
            f"n{i},8,8,rack-{i},block={LONG}{i // 40}\n" for i in range(119)))
        self.write("offer.csv", "node,model,gpus,cost_per_hour\nsmall,L4,2,6\nlarge,L4,8,20\n")
        work = self.write(f"{LONG}.csv", "job,arrival,duration,gpus,cpu,queue\n" + "".join(
            f"j{i},{60 * i},{600 + 97 * (i % 23)},{(0.25, 1, 0.5, 2, 4)[i % 5]},2,{LONG}{i % 9}\n"
            for i in range(150)))
        inputs = ("--cluster", "nodes.csv", "--workload", work)
        fill = ("--cluster", "large.csv", "--workload", work, "--mode", "fill", "--load", "1.2")
        commands = {
            "demo": ("run", "demo"),
            "racks": ("run", "racks"),
            "many-racks": ("inspect", "--cluster", "racks.csv", "--topology", "block,rack"),
            "replay": ("run", *inputs),
            "fill": ("run", *fill),
            "compare": ("compare", *inputs, "--policy", "best-fit,spread", "--queue", "fifo,greedy",
                        "--load", "0.7,1.1"),
            "compare-fill": ("compare", *fill, "--policy", "best-fit,spread,fgd", "--seeds", "1..3"),
            "plan": ("plan", *inputs, "--add", "offer.csv", "--target", "wait_s.p95<=5m"),
            "benchmark": ("benchmark", "--policy", "fgd,spread", "--cases", "tuning", "--seeds", "1..2"),
            "size": ("size", "--llm", "Llama-3.1-8B", "--gpu", "L40S", "--input-tokens", 1000,
                     "--output-tokens", 200, "--concurrency", 24, "--ttft-p95", "20s"),
        }
        for name, command in commands.items():
            self.assertNotIn("gnuplot", self.packsim(*command, "--out", name).stderr)
        for view, found in self.measure(*[f"{name}/report.html" for name in commands]).items():
            with self.subTest(view):
                self.assertEqual(found["faults"], [])
                self.assertGreater(found["plots"], 0)

    def test_a_faulty_page_is_caught(self):
        self.write("bad.html", '<!DOCTYPE html><p id="a" style="width: 2000px">wide'
                               '<img id="a" src="absent.png"><svg></svg>')
        for found in self.measure("bad.html").values():
            self.assertEqual(found["faults"], ["a plot is not drawn", "the page overflows sideways",
                                               "it asks for absent.png", "ids clash"])
