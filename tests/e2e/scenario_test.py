"""Scenario files, the built-in ones, and what a scenario may not do."""

import os
import shlex
import subprocess

from harness import ROOT, ProgramTest

INLINE = """\
cluster:
  - {node: n, model: L4, gpus: 2, labels: {zone: a, tier: gold}}
workload:
  - {job: a, arrival: 0, duration: 100, gpus: 2, models: [T4, L4], selector: zone=a}
  - {job: b, arrival: 10, duration: 100, gpus: 1, queue: small}
  - {job: c, arrival: 20, duration: 100, gpus: 1, queue: small}
"""

PLUGIN = """\
#include "packsim.h"
static int32_t score(const void *state, struct ps_offer *offer)
{ (void)state; return (int32_t)offer->node->device_count; }
const struct ps_policy SYMBOL = {.abi = ABI, .name = NAME, .score = score};
"""


class ScenarioTest(ProgramTest):
    def run_text(self, text, *words):
        return self.json("run", self.write("s.yaml", text), *words)

    def test_every_built_in_scenario_runs(self):
        for entry in self.json("list", "scenarios"):
            with self.subTest(entry["name"]):
                text = self.packsim("list", "scenarios", entry["name"]).stdout
                self.assertRegex(text, r"(?m)^#")
                self.assertRegex(text, r"(?m)^title: ")
                self.assertGreater(self.json("run", entry["name"])["jobs"]["total"], 0)

    def test_the_demo_uses_every_hardware_class(self):
        self.packsim("run", "demo", "--out", "demo", "--no-plots")
        used = {row["hardware_class"] for row in self.rows("demo/placements.csv")}
        self.assertLessEqual({"software_shared", "hardware_isolated", "unified_memory"}, used)
        self.write("mine.yaml", self.packsim("list", "scenarios", "demo").stdout)
        self.assertEqual(self.json("run", "mine.yaml")["wait_s"], self.json("run", "demo")["wait_s"])

    def test_inline_rows(self):
        self.assertEqual(self.run_text(INLINE)["wait_s"]["max"], 90)

    def test_inline_events_and_queues(self):
        down = "events: [{time: 50, node: n, event: down}, {time: 60, node: n, event: up}]\n"
        self.assertAlmostEqual(self.run_text(INLINE + down)["gpu_hours"]["offline"], 20 / 3600)
        limit = "queues: [{queue: default}, {queue: small, limit: 1}]\n"
        self.assertEqual(self.run_text(INLINE + limit)["wait_s"]["max"], 180)

    def test_running_jobs_come_first_at_the_workloads_start(self):
        text = ("cluster: [{node: n, gpus: 2}]\nrunning: [{job: old, gpus: 1, node: n}]\n"
                "workload: [{job: new, arrival: 500, duration: 1, gpus: 1}]\n")
        self.packsim("run", self.write("s.yaml", text), "--out", "out", "--no-plots")
        self.assertEqual([(row["job"], row["start_s"]) for row in self.rows("out/jobs.csv")],
                         [("old", "500"), ("new", "500")])

    def test_assume_and_override(self):
        summary = self.run_text(INLINE + """\
override: {where: {node: "n*"}, set: {gpus: 3}}
assume:
  - {where: {queue: small}, set: {gpu_fraction: 0.5}}
""")
        self.assertEqual((summary["cluster"]["gpus"], summary["wait_s"]["max"]), (3, 0))
        self.assertEqual([n["code"] for n in summary["notices"]].count("Assumption"), 2)
        self.assertNotEqual(summary["inputs"], self.run_text(INLINE)["inputs"])

    def test_paths_are_relative_to_the_scenario(self):
        self.write("study/data/nodes.csv", "gpus\n4\n")
        self.write("study/jobs.csv", "Cards\n1\n")
        self.write("nodes.csv", "gpus\n8\n")
        self.write("study/s.yaml",
                   "cluster: data/nodes.csv\nworkload: jobs.csv\nmapping: {gpus: Cards}\n")
        self.assertEqual(self.json("run", "study/s.yaml")["cluster"]["gpus"], 4)
        summary = self.json("run", "study/s.yaml", "--cluster", "nodes.csv")
        self.assertEqual(summary["cluster"]["gpus"], 8)

    def test_options_override_a_section_which_overrides_the_top(self):
        text = INLINE + "policy: spread\nseed: 7\nseeds: 1..3\ngap_scale: 2\nrun: {policy: fgd}\n"
        settings = self.run_text(text)["settings"]
        self.assertEqual((settings["policy"], settings["seed"]), ("fgd", 7))
        settings = self.run_text(text, "--policy", "random", "--load", "2")["settings"]
        self.assertEqual((settings["policy"], settings["load"]), ("random", 2))

    def test_a_system_sets_only_what_is_not_given(self):
        text = INLINE + "system: kamiwaza\n"
        self.assertEqual(self.run_text(text)["settings"]["queue"], "none")
        self.assertEqual(self.run_text(text + "queue: fifo\n")["settings"]["queue"], "fifo")
        self.assertEqual(self.run_text(text, "--system", "none")["settings"]["queue"], "greedy")

    def test_pairs_are_overridden_by_name(self):
        text = INLINE + "system: kamiwaza\nsystem_options: {topology: nonsense}\n"
        self.assertIn("nonsense", self.refused("run", self.write("s.yaml", text)))
        self.run_text(text, "--system-option", "topology=managed")

    def test_mistakes_are_placed_and_explained(self):
        for line, hint in [
            ("polcy: fgd", "polcy: unknown key; did you mean 'policy'?"),
            ("zzzzzz: 1", "zzzzzz: unknown key; the keys are"),
            ("run: {seeds: 1..2}", "seeds: unknown key"),
            ("run: fast", "run: needs that command's keys"),
            ("policy: [fgd, spread]", "policy: `run` takes one value"),
            ("policy: {a: b}", "policy: needs plain text"),
            ("policy:", "policy: has no value"),
            ("load: much", "load: 'much' is not a number"),
            ("title: [a]", "title: needs text"),
            ("version: 2", "version: format 2 is newer"),
            ("version: one", "version: 'one' is not a format version"),
            ("out: /tmp/anywhere", "out: a scenario may not set this"),
            ("allow-plugins: true", "allow-plugins: a scenario may not set this"),
            ("mig-setup: 1\nmig_setup: 2", "mig-setup: is given again on line 8"),
            ("mapping: {gpus: [a]}", "mapping: 'gpus' needs text"),
            ("assume: all", "assume: needs a list"),
            ("assume: [{set: {a: b}, zzzzzz: 1}]", "zzzzzz: unknown key; here the keys are where, set"),
            ("assume: [{wher: {a: b}}]", "wher: unknown key; did you mean 'where'?"),
            ("assume: [{where: {job: a}}]", "nothing is set"),
            ("assume: [{set: 3}]", "set: needs columns with values"),
            ("events: []", "events: needs a file's name, or a list of rows"),
            ("events: [{time: [[1]]}]", "time: is nested too deeply"),
        ]:
            with self.subTest(line):
                self.write("s.yaml", INLINE + line + "\n")
                self.assertIn("s.yaml:7: " + hint, self.refused("run", "s.yaml"))
        self.assertIn("s.yaml", self.refused("run", self.write("s.yaml", "")))

    def plugin(self, path, symbol="packsim_policy", abi="PS_POLICY_ABI", name='"big"'):
        self.write(path + ".c", PLUGIN)
        subprocess.run([*shlex.split(os.environ.get("CC", "cc")), "-shared", "-fPIC",
                        f"-I{ROOT / 'engine'}", f"-DSYMBOL={symbol}", f"-DABI={abi}",
                        f"-DNAME={name}", "-o", path, path + ".c"], cwd=self.folder, check=True)
        return path

    def test_a_plugin_in_a_scenario_needs_consent(self):
        self.plugin("a:b/big.so")
        self.write("a:b/s.yaml", INLINE + "policy: big.so\n")
        self.assertIn("add --allow-plugins", self.refused("run", "a:b/s.yaml"))
        self.assertIn("add --allow-plugins", self.refused("compare", "a:b/s.yaml"))
        for words in (["--allow-plugins"], ["--policy", "./a:b/big.so"]):
            self.assertEqual(self.json("run", "a:b/s.yaml", *words)["settings"]["policy"], "big")
        case = self.json("compare", "a:b/s.yaml", "--policy", "fgd,./a:b/big.so")["cases"][0]
        self.assertEqual({variant["name"] for variant in case["variants"]}, {"fgd", "big.so"})

    def test_unfit_plugins_are_refused(self):
        for path, hint in [("missing.so", "cannot open"),
                           (self.write("text.so", "no library"), "cannot load the plug-in"),
                           (self.plugin("other.so", symbol="other"), "is not a policy"),
                           (self.plugin("later.so", abi="99"), "interface version 99"),
                           (self.plugin("nameless.so", name="0"), "no name")]:
            self.assertIn(hint, self.refused("run", "demo", "--policy", path))
