"""`packsim rerun`: a stored result, made again from what its folder records."""

import json
import os
import shutil
import subprocess
import sys

from harness import ROOT, ProgramTest

FILES = ("--cluster", "nodes.csv", "--workload", "in/jobs.csv")
JOBS = "job,arrival,duration,gpus\n" + "".join(f"j{i},{9 * i},100,{1 + i % 3}\n" for i in range(20))


class Project(ProgramTest):
    def setUp(self):
        super().setUp()
        self.home, self.folder = self.folder, self.folder / "study"
        self.write("nodes.csv", "node,model,gpus\na,A100-40GB,4\nb,A100-40GB,4\n")
        self.write("in/jobs.csv", JOBS)

    def store(self, *command, out="out", **options):
        self.packsim(*command, "--out", out, *["--no-plots"] * (command[0] != "inspect"), **options)

    def rerun(self, *words, status=0, **options):
        return self.json("rerun", *(words or ["out"]), status=status, **options)

    def contents(self, folder="out"):
        return {path.name: path.read_bytes() for path in (self.folder / folder).iterdir()}

    def edit(self, name, old, new):
        self.assertIn(old, self.read(name))
        self.write(name, self.read(name).replace(old, new, 1))

    def edit_record(self, **keys):
        record = json.loads(self.read("out/rerun.json"))
        self.write("out/rerun.json", json.dumps({**record, **keys}))


class Repeating(Project):
    def test_every_command_that_writes_a_folder(self):
        self.write("add.csv", "node,model,gpus,cost_per_hour\nn,A100-40GB,8,9\n")
        self.write("s.yaml", "cluster: nodes.csv\nworkload: in/jobs.csv\ncheck:\n  queue: sjf\n")
        for number, command in enumerate([
                ("run", *FILES, "--engine", "scan", "--policy", "random", "--seed", "5"),
                ("run", "demo", "--mode", "fill"),
                ("compare", *FILES, "--queue", "fifo,easy", "--policy=random", "--seeds=1..2"),
                ("plan", *FILES, "--add", "add.csv", "--target", "wait_s.max<=0"),
                ("check", "s.yaml", "--baseline", "b.json", "--update", "--junit", "j.xml"),
                ("inspect", *FILES, "--shape", "gpus=1,cpu=2"),
                ("size", "--llm", "Llama-3.1-8B", "--gpu", "H100", "--input-tokens", "99",
                 "--output-tokens", "9", "--concurrency", "2"),
                ("benchmark", "--policy", "first-fit", "--cases", "tuning/fill-*", "--seeds=1")]):
            with self.subTest(command):
                self.store(*command, out=f"out{number}")
                for name in ("b.json", "j.xml"):
                    (self.folder / name).unlink(missing_ok=True)
                before = self.contents(f"out{number}"), sorted(os.listdir(self.folder))
                found = self.rerun(f"study/out{number}", cwd=self.home)
                self.assertEqual((found["equal"], found["changed_inputs"], found["command"]),
                                 (True, [], command[0]))
                self.assertGreater(found["compared"], 20)
                self.assertEqual((self.contents(f"out{number}"), sorted(os.listdir(self.folder))),
                                 before)

    def test_a_check_that_took_its_seeds_and_its_load_from_a_baseline(self):
        check = ("check", *FILES, "--load", "2", "--vary", "arrivals", "--baseline", "b.json")
        self.packsim(*check, "--seeds", "4..6", "--update")
        self.edit("nodes.csv", "b,A100-40GB,4", "b,A100-40GB,8")
        self.store(*check)
        (self.folder / "b.json").unlink()
        self.assertIn("seeds.json", self.rerun()["files"])

    def test_the_project_may_move_and_no_path_of_it_is_recorded(self):
        absolute = [self.folder.resolve() / word if "." in word else word for word in FILES]
        self.store("run", *FILES, out="results/relative")
        self.store("run", *absolute, out=self.folder / "results/absolute", cwd="/")
        above = [f"study/{word}" if "." in word else word for word in FILES]
        self.store("run", *above, out="study/results/above", cwd=self.home)
        self.write("in/nodes.csv", self.read("nodes.csv") + "c,A100-40GB,4\n")
        self.store("compare", *FILES, "--cluster", "in/nodes.csv", out="results/twins")
        self.assertEqual(self.contents("results/relative"), self.contents("results/absolute"))
        shutil.move(self.folder, self.home / "moved")
        self.folder = self.home / "moved"
        for name in ("results/relative", "results/absolute", "results/above", "results/twins"):
            self.assertFalse([text for text in self.contents(name).values()
                              if self.home.name.encode() in text or b"study" in text])
            self.assertTrue(self.rerun(self.folder / name, cwd="/")["equal"])

    def test_a_result_may_leave_its_project(self):
        self.store("run", *FILES)
        shutil.move(self.folder / "out", self.home / "away")
        self.assertRegex(self.refused("rerun", "away", cwd=self.home), "in/jobs.csv.*--project")
        self.rerun("away", "--project", "study", cwd=self.home)
        self.rerun("../../away", cwd=self.folder / "in")
        self.assertIn("--project", self.refused("rerun", "../away", "--project", "nowhere"))

    def test_a_plan_s_own_cluster_is_not_taken_for_its_input(self):
        shutil.move(self.folder / "nodes.csv", self.folder / "cluster.csv")
        self.write("workload.csv", JOBS)
        self.store("inspect", "--cluster", "cluster.csv", "--workload", "workload.csv")
        self.assertEqual(self.rerun()["changed_inputs"], [])

    def test_out_keeps_the_new_result_but_never_in_the_old_one(self):
        self.store("compare", *FILES, "--queue", "fifo,easy", "--threads", "2")
        self.rerun("out", "--out", "again", "--no-plots", "--threads", "1")
        self.assertEqual(self.contents("again"), self.contents())
        (self.folder / "link").symlink_to("out")
        for same in ("out", "link/", "new/../out"):
            self.assertIn("never overwritten", self.refused("rerun", "out", "--out", same))

    def test_nothing_is_left_behind(self):
        self.store("run", *FILES)
        self.rerun(env={**os.environ, "TMPDIR": str(self.home)})
        self.assertEqual(os.listdir(self.home), ["study"])


class Differences(Project):
    def setUp(self):
        super().setUp()
        self.store("run", *FILES)

    def test_a_changed_input_is_named(self):
        self.edit("in/jobs.csv", "j0,0,100", "j0,0,500")
        found = self.rerun(status=1)
        self.assertEqual((found["cause"], found["changed_inputs"]), ("inputs", ["in/jobs.csv"]))
        self.assertIn("in/jobs.csv", self.packsim("rerun", "out", status=1).stdout)
        self.edit("in/jobs.csv", "j0,0,500", "j0,0,soon")
        self.assertIn("in/jobs.csv: has changed", self.refused("rerun", "out"))

    def test_also_where_the_figures_hold(self):
        self.write("in/jobs.csv", JOBS.replace("\n", "\r\n"))
        self.assertEqual(self.rerun()["changed_inputs"], ["in/jobs.csv"])

    def test_also_one_that_only_another_input_names(self):
        self.write("slurm.conf", "Include more.conf\nPartitionName=p Nodes=ALL Default=YES\n")
        self.write("more.conf", "SchedulerType=sched/builtin\n")
        self.store("run", *FILES, "--system", "slurm", "--system-option", "conf=slurm.conf")
        self.write("more.conf", "SchedulerType=sched/backfill\n")
        self.assertEqual(self.rerun(status=1)["changed_inputs"], ["more.conf"])

    def test_a_missing_input_or_a_pipe_is_bad_input(self):
        (self.folder / "nodes.csv").unlink()
        self.assertRegex(self.refused("rerun", "out"), "an input is missing.*study/nodes.csv")
        self.store("run", "--cluster", "-", *FILES[2:], input="node,gpus\na,8\n")
        self.assertIn("standard input", self.refused("rerun", "out"))

    def test_each_kind_of_edit_to_the_result_shows(self):
        for name, old, new, figure in [
                ("summary.json", '"total": 20', '"total": 21', "jobs.total"),
                ("summary.json", '"total": 20,', "", "jobs.total"),
                ("summary.json", '"notices": []', '"notices": [1]', "notices[0]"),
                ("summary.json", '"gpus": 8', '"gpus": 8.000000000001', "cluster.gpus"),
                ("jobs.csv", "j1,started", "j1,waiting", "status, line 3"),
                ("jobs.csv", "status", "state", "status, line 1"),
                ("jobs.csv", self.read("out/jobs.csv").splitlines()[-1], "", "the row, line 21")]:
            with self.subTest(figure):
                whole = self.read(f"out/{name}")
                self.edit(f"out/{name}", old, new)
                found = self.rerun(status=1)
                self.write(f"out/{name}", whole)
                self.assertEqual((found["cause"], found["differences"][0]["figure"]),
                                 ("unknown", figure))

    def test_a_file_that_was_thrown_away_is_named(self):
        (self.folder / "out/placements.csv").unlink()
        self.assertEqual(self.rerun()["missing_files"], ["placements.csv"])
        (self.folder / "out/summary.json").unlink()
        self.assertIn("no summary.json", self.refused("rerun", "out"))

    def test_another_version_may_add_keys_and_move_last_digits_but_no_more(self):
        self.edit_record(version="0.9.0")
        self.edit("out/summary.json", '"total": 20,', "")
        self.edit("out/summary.json", '"gpus": 8', '"gpus": 8.000000000001')
        self.assertIn("another version, 0.9.0", self.rerun()["answer"])
        self.edit("out/summary.json", '"nodes": 2', '"nodes": 3')
        found = self.rerun(status=1)
        self.assertEqual((found["cause"], found["different"]), ("version", 1))


class Guards(Project):
    def test_no_command_starts_unless_it_is_allowed(self):
        self.write("first.py", "import sys\nopen('ran', 'w')\nfor _ in sys.stdin:\n"
                               "    print(0, flush=True)\n")
        self.store("run", *FILES, "--policy", f"exec:{sys.executable} first.py")
        (self.folder / "ran").unlink()
        self.assertIn("--allow-plugins", self.refused("rerun", "out"))
        self.assertFalse((self.folder / "ran").exists())
        self.edit("first.py", "import", "# edited\nimport")
        found = self.rerun("study/out", "--allow-plugins", cwd=self.home)
        self.assertEqual(found["changed_inputs"], ["first.py"])

    def test_nor_is_a_plug_in_loaded(self):
        subprocess.run(["cc", "-shared", "-fPIC", "-I", ROOT / "engine", "-o", "mine.so",
                        ROOT / "docs/examples/cpu_guard.c"], cwd=self.folder, check=True)
        self.store("compare", *FILES, "--policy", "best-fit,./mine.so:4")
        self.assertIn("--allow-plugins", self.refused("rerun", "out"))
        self.rerun("out", "--allow-plugins")

    def test_a_damaged_record_is_refused_by_its_key(self):
        self.store("run", *FILES)
        whole = self.read("out/rerun.json")
        for keys, words in [({"options": {"out": ["elsewhere"]}}, "no option 'out'"),
                            ({"options": {"allow-plugins": ["true"]}}, "no option"),
                            ({"options": {"seed": 3}}, "seed: should be a list"),
                            ({"options": {"by": ["a"] * 100_001}}, "limit of 100000"),
                            ({"command": "generate"}, "no command that writes"),
                            ({"command": "rerun"}, "no command that writes"),
                            ({"inputs": [{}]}, "file: is missing"), ({"inputs": 1}, "be a list"),
                            ({"schema": 2}, "upgrade")]:
            with self.subTest(words):
                self.write("out/rerun.json", whole)
                self.edit_record(**keys)
                self.assertIn(words, self.refused("rerun", "out"))
        self.write("out/PACKSIM-INCOMPLETE.txt", "")
        for words, folder in (("incomplete", ["out"]), ("no result", ["in"]),
                              ("not a folder", ["nodes.csv"]), ("give the result folder", [])):
            self.assertIn(words, self.refused("rerun", *folder))


class Release1(Project):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "tests/stored/v1", self.folder, dirs_exist_ok=True)

    def test_its_run_repeats(self):
        found = self.rerun("result")
        self.assertEqual((found["stored_version"], found["files"]),
                         ("1.0.0", ["summary.json", "series.csv", "placements.csv", "jobs.csv"]))
        self.write("work.csv", self.read("work.csv").rstrip().rpartition("\n")[0] + "\n")
        self.assertEqual(self.rerun("result", status=1)["changed_inputs"], ["work.csv"])

    def test_so_does_its_sweep(self):
        self.assertEqual(self.rerun("study/sweep")["files"], ["runs.csv"])
        self.edit("study/sweep/runs.csv", ",1,2,4,60,", ",1,2,4,61,")
        found = self.rerun("study/sweep", status=1)
        self.assertEqual((found["cause"], found["different"]), ("version", 1))

    def test_settings_and_the_defaults_of_systems_are_pieced_together(self):
        self.write("jobs.csv", JOBS)
        for command in [("compare", "--system", "kai,none", "--load", "1,2", "--seeds", "3,1"),
                        ("run", "--system", "hami", "--system-option", "gpu-policy=binpack",
                         "--mapping", "job=job", "--mapping", "gpus=gpus", "--gap-scale", "2",
                         "--policy", "pwr-fgd:0.3", "--mtbf", "1h", "--mttr", "1m")]:
            self.store(*command, *FILES[:3], "jobs.csv")
            (self.folder / "out/rerun.json").unlink()
            self.assertIn("rerun.json: is missing", self.refused("rerun", "out"))
            (self.folder / "out/cdf.csv").unlink()
            self.assertEqual(self.rerun()["changed_inputs"], [])
            shutil.rmtree(self.folder / "out")

    def test_a_file_that_it_knew_only_by_its_digest_is_looked_for_in_the_scenario(self):
        self.write("study/s.yaml", "catalogue: [devices.csv, mig.csv]\n"
                                   "cluster: [{node: n, gpus: 4}]\nworkload: [{job: j, gpus: 1}]\n")
        self.store("run", "study/s.yaml", out="study/out")
        for name in ("rerun.json", "cdf.csv"):
            (self.folder / "study/out" / name).unlink()
        self.assertEqual(self.rerun("study/out")["changed_inputs"], [])
        self.write("study/mig.csv", self.read("study/mig.csv") + "\n")
        self.assertEqual(self.rerun("study/out")["changed_inputs"], ["catalogue"])

    def test_what_it_did_not_record_is_said(self):
        for folder in ("study/plan", "study/read"):
            self.assertIn("did not record the options", self.refused("rerun", folder))
        self.edit("result/summary.json", '"events": null',
                  '"events": null, "other": {"plugin": "0123456789abcdef"}')
        self.assertIn("where its plugin came from", self.refused("rerun", "result"))
