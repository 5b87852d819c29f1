"""Every file that any command writes is read strictly, by Python's parsers and not by ours."""

import csv
import io
import json
import re
import shutil
from xml.etree import ElementTree

from harness import ROOT, ProgramTest

NAMES = ['a,b "c"', "two\nlines", "<x>&amp; ]]>", "=1+1", "é日本\\", "bell\x07 \x7f\ufffe", "a.b",
         "NaN", "cr\rlf", "'"]
FILES = ("--cluster", "in/nodes.csv", "--workload", "in/jobs,\"<&.csv")
PROSE = {".html", ".md", ".tex", ".txt", ".yaml", ".packsim-files"}


def refuse(token):
    raise ValueError(f"{token} is not JSON")


def without_repeats(pairs):
    if len(dict(pairs)) != len(pairs):
        raise ValueError(f"a key is repeated among {[key for key, _ in pairs]}")
    return dict(pairs)


def parse_json(text):
    return json.loads(text, parse_constant=refuse, object_pairs_hook=without_repeats)


def parse_csv(text):
    headings, *rows = csv.reader(io.StringIO(text, newline=""), strict=True)
    if not text.endswith("\n"):
        raise ValueError("the last line has no end")
    if "" in headings or len(set(headings)) != len(headings):
        raise ValueError(f"a heading is blank or repeated: {headings}")
    for row in rows:
        if len(row) != len(headings):
            raise ValueError(f"{len(row)} fields under {len(headings)} headings: {row}")


PARSERS = {".csv": parse_csv, ".json": parse_json, ".svg": ElementTree.fromstring,
           ".xml": ElementTree.fromstring}


def parse(path):
    """Returns the file's kind."""
    kind = path.suffix or path.name
    text = path.read_bytes().decode("utf-8")
    if kind not in PROSE:
        PARSERS[kind](text)
    return kind


class StrictFiles(ProgramTest):
    def table(self, name, heading, rows):
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows([heading.split(","), *rows])
        self.write(name, text.getvalue())

    def setUp(self):
        super().setUp()
        self.table(FILES[1], "node,model,gpus,cpu",
                   [(name, ("A100-40GB", NAMES[2])[i % 2], 2, 16) for i, name in enumerate(NAMES)])
        self.table(FILES[3], "job,queue,arrival,duration,gpus,priority", [
            (f"{NAMES[i % 10]}{i}", NAMES[i % 7], 10 * i, 900, (0.5, 1, 2, 0, 2, 1, 64)[i % 7], i)
            for i in range(70)])
        self.table("in/running.csv", "job,node,gpus", [(f"r{name}", name, 1) for name in NAMES])
        self.table("in/offers.csv", "node,model,gpus,cpu,cost_per_hour",
                   [(f"new{name}", "A100-40GB", 64, 512, len(name)) for name in NAMES[:3]])
        self.table("in/events.csv", "time,node,event",
                   [(99, NAMES[0], "down"), (199, NAMES[0], "up")])
        self.write("in/mig.csv", "node,model,gpus,sharing\nm,A100-40GB,2,mig:7g.40gb\n")
        self.write("in/small.csv", "job,arrival,duration,gpu_memory\n" + "".join(
            f"s{i},0,100,4GiB\n" for i in range(9)))
        self.write("in/idle.csv", "node,gpus,cpu\nn,0,4\n")
        self.table("in/services.csv", "service,llm,rate,input_tokens,output_tokens,tpot_p95",
                   [(name, "Llama-3.1-8B", 1, 200, 20, "50ms") for name in NAMES])
        self.table("in/racks.csv", "node,count,model,gpus,rack,cost_per_hour",
                   [(f"n{i}", 2, "H100-80GB", 2, name, 5) for i, name in enumerate(NAMES)])
        self.write("in/gangs.csv", "job,duration,gpus,replicas,within\ng,9,2,2,rack\n")
        self.write("in/hgx.csv", "node,model,gpus,cost_per_hour,per_rack\nh,H100-80GB,8,20,2\n")

    def commands(self):
        """Each with the exit status that it must have."""
        running = ("--running", "in/running.csv")
        buy = ("plan", *FILES, "--add", "in/offers.csv", "--target")
        yield 0, "run", "demo"
        yield 0, "run", *FILES, *running, "--events", "in/events.csv", "--queue", "fair"
        yield 0, "run", *FILES, "--mode", "fill", "--load", "9"
        yield 0, "run", *FILES, "--system", "kamiwaza", "--slowdown"
        yield 0, "run", "--cluster", "in/idle.csv", *FILES[2:]
        yield 0, "compare", *FILES, "--queue", "greedy,fair", "--seeds", "1..2"
        yield 0, "compare", *FILES, "--system", "kai,none", "--load", "9,20"
        yield 0, "compare", *FILES, "--cluster", "in/mig.csv", "--mode", "fill", "--load", "9"
        yield 0, "compare", "--cluster", "in/idle.csv", *FILES[2:], "--rank-by", "energy.kwh"
        yield 0, *buy, "jobs.rejected<=0", "--growth", "1.5", "--spare", "1"
        yield 1, *buy, "jobs.rejected<=0", "--target", "cluster.gpus<=21"
        yield 0, "plan", "--cluster", "in/mig.csv", "--workload", "in/small.csv"
        yield 0, "plan", *FILES[:2], *running
        services = ("--services", "in/services.csv")
        racks = ("--cluster", "in/racks.csv", "--workload", "in/gangs.csv")
        yield 0, "size", "--llm", "Llama-3.1-8B", "--gpu", "H100", "--input-tokens", "200", \
            "--output-tokens", "20", "--concurrency", "4"
        yield 0, "size", *services, "--gpu", "H100"
        yield 0, "run", *services, *racks
        yield 0, "plan", *services, "--add", "in/hgx.csv", "--answer-only"
        yield 0, "inspect", *racks
        yield 0, "benchmark", "--policy", "fgd,spread", "--cases", "*/fill-gangs", "--seeds", "1"
        yield 0, "inspect", *FILES, *running, "--shape", "gpus=1"
        yield 0, "check", *FILES, "--baseline", "made/baseline.json", "--update"
        yield 1, "check", *FILES, "--baseline", "made/baseline.json", "--queue", "none", \
            "--limit", f"by_queue.{NAMES[0]}.rejected<=+0", "--limit", "jobs.rejected<=+0", \
            "--junit", "made/check.xml", "--markdown", "made/check.md"

    def test_every_file_and_every_json_answer(self):
        (self.folder / "made").mkdir()
        for number, (status, *command) in enumerate(self.commands()):
            with self.subTest(command):
                parse_json(self.packsim(*command, "--out", f"made/{number}", "--json",
                                        status=status).stdout)
        parse_json(self.packsim("check", "made/1", "made/3", "--junit", "made/folders.xml",
                                "--json", status=1).stdout)
        parse_json(self.packsim("rerun", "made/1", "--out", "made/again", "--json").stdout)
        for number in (0, 6, 61, 65):
            parse_json(self.packsim("explain", *FILES, "--job", f"{NAMES[number % 10]}{number}",
                                    "--json").stdout)
        for topic in ("policies", "queues", "devices", "formats", "scenarios", "systems"):
            parse_json(self.packsim("list", topic, "--json").stdout)
        self.packsim("generate", "demo", "--jobs", "50", "--out", "made/drawn")
        self.packsim("generate", *FILES[2:], "--scale", "2", "--out", "made/fitted.csv")
        parse_csv(self.packsim("generate", "demo", "--jobs", "50").stdout)

        kinds, names = set(), set()
        for path in filter(lambda path: path.is_file(), self.folder.glob("made/**/*")):
            with self.subTest(path.relative_to(self.folder)):
                kinds.add(parse(path))
                names.add(path.name)
        self.assertLessEqual(set(PARSERS), kinds)
        self.assertLessEqual({"curves.csv", "runs.csv", "moves.csv", "plan.json"}, names)

    def test_no_command_that_writes_is_left_out(self):
        listed = re.findall(r"^  ([a-z]+)  ", self.packsim("--help").stdout, re.MULTILINE)
        writers = {name for name in listed if re.search(
            r"^  --(out|json)\b", self.packsim(name, "--help").stdout, re.MULTILINE)}
        tried = {command[1] for command in self.commands()} | {"explain", "generate", "list",
                                                               "rerun"}
        self.assertEqual(writers, tried)

    def test_the_parsers_are_strict(self):
        for parser, text in ((parse_csv, "a,b\n1\n"), (parse_csv, "a\n1"), (parse_csv, 'a\n"1"2\n'),
                             (parse_json, "[NaN]"), (parse_json, '{"a": 1, "a": 2}')):
            with self.subTest(text), self.assertRaises((ValueError, csv.Error)):
                parser(text)
        with self.assertRaises(KeyError):
            parse(self.folder / self.write("new.parquet", ""))


class StoredCurves(ProgramTest):
    def test_a_sweep_of_release_1_is_still_a_folder_to_write_into(self):
        shutil.copytree(ROOT / "tests/stored/v1/study", self.folder, dirs_exist_ok=True)
        curves = self.folder / "sweep/curves.csv"
        with self.assertRaises(ValueError):
            parse(curves)
        stored = curves.read_text().replace("waiting_margin,", "waiting_margin\n", 1)
        self.packsim("compare", "sweep.yaml", "--out", "sweep", "--no-plots")
        parse(curves)
        self.assertEqual(curves.read_text().splitlines()[:2], stored.splitlines()[:2])
