"""Users' names reach every kind of output as text."""

import csv
import io
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

from harness import ProgramTest

NAMES = ["`touch made`", "\"; system('touch made')", "<script>a</script>", "=SUM(A1)&#x0;",
         "two\nlines ~1~ 5%d", "a|b_c\\U+221E{^}", "'@é日本 id=\"x\""]
INPUTS = ("--cluster", "nodes.csv", "--workload", "work.csv")


def table(heading, rows):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([heading.split(","), *rows])
    return text.getvalue()


def guarded(name):
    return "'" + name if re.match(r"'*[-=+@]", name) else name


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


class TextStaysText(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("nodes.csv", table("node,model,gpus", [(guarded(n), "T4", 1) for n in NAMES]))
        self.write("work.csv", table("job,queue,arrival,duration,gpus", [
            (guarded(name), guarded(name), i, 100, 1) for i, name in enumerate(NAMES)]))

    def test_in_a_result_folder(self):
        self.packsim("run", *INPUTS, "--out", "out")
        self.assertFalse(list(self.folder.rglob("made")))
        self.assertLessEqual(set(NAMES), set(json.loads(self.read("out/summary.json"))["by_queue"]))
        self.assertEqual([(row["job"], row["node"]) for row in self.rows("out/placements.csv")],
                         [(guarded(name),) * 2 for name in NAMES])
        one_line = {name.replace("\n", " ") for name in NAMES}
        for plot in ("queues", "devices"):
            texts = ElementTree.parse(self.folder / f"out/{plot}.svg").getroot().itertext()
            self.assertLessEqual(one_line, set(texts), plot)
        page = Page(self.read("out/report.html"))
        self.assertNotIn("script", page.tags)
        self.assertLessEqual({*NAMES, *one_line}, set(page.texts))

    def test_in_a_comparison(self):
        name = self.write("=`touch made`\\input{x}%_|<b>.csv", self.read("nodes.csv"))
        self.packsim("compare", *INPUTS, "--cluster", name, "--out", "out")
        self.assertFalse(list(self.folder.rglob("made")))
        self.assertEqual(self.rows("out/runs.csv")[1]["cluster"], guarded(name))
        self.assertIn(r"\textbackslash{}input\{x\}\%\_\textbar{}", self.read("out/ranking.tex"))
        self.assertNotIn(r"\input", self.read("out/ranking.tex"))
        self.assertIn(r"%\_\|&lt;b&gt;", self.read("out/ranking.md"))
        self.assertIn(name, "".join(Page(self.read("out/report.html")).texts))

    def test_in_a_plan(self):
        self.write("offer.csv", table("node,model,gpus,cost_per_hour", [
            (guarded(name), "T4", 1 + i, 2 + i) for i, name in enumerate(NAMES)]))
        self.packsim("plan", *INPUTS[2:], "--add", "offer.csv", "--target", "wait_s.max<=0",
                     "--out", "out")
        self.assertFalse(list(self.folder.rglob("made")))
        self.assertNotIn("script", Page(self.read("out/report.html")).tags)
        self.assertTrue([ElementTree.parse(path) for path in self.folder.glob("out/*.svg")])
        self.assertEqual(self.json("run", "--cluster", "out/cluster.csv", *INPUTS[2:])["wait_s"]["max"], 0)

    def test_in_a_check(self):
        self.packsim("run", *INPUTS, "--out", "out", "--no-plots")
        limits = [f"by_queue.{name}.jobs<=0" for name in NAMES]
        self.packsim("check", *INPUTS, "--baseline", "out", "--junit", "j.xml", "--markdown", "m.md",
                     *[f"--limit={limit}" for limit in limits], status=1)
        cases = ElementTree.parse(self.folder / "j.xml").iter("testcase")
        self.assertEqual([case.get("name") for case in cases], limits)
        markdown = self.read("m.md")
        rows = [line for line in markdown.splitlines() if line.startswith("| by_queue")]
        self.assertEqual([len(re.findall(r"(?<!\\)\|", row)) for row in rows], [7] * len(NAMES))
        self.assertNotRegex(markdown, r"<|(?<!\\)`")

    def test_in_tables_that_are_read_again(self):
        self.packsim("inspect", *INPUTS, "--out", "out")
        self.packsim("generate", *INPUTS[2:], "--jobs", "200", "--out", "drawn.csv")
        self.assertEqual([row["node"] for row in self.rows("out/cluster.csv")], [*map(guarded, NAMES)])
        for workload in ("out/workload.csv", "drawn.csv"):
            self.assertEqual({row["queue"] for row in self.rows(workload)}, {*map(guarded, NAMES)})
            summary = self.json("run", "--cluster", "out/cluster.csv", "--workload", workload)
            self.assertEqual(set(summary["by_queue"]), set(NAMES))

    def test_a_scenario_cannot_grant_itself_anything(self):
        inputs = "cluster: nodes.csv\nworkload: work.csv\n"
        for command, keys in (("run", "allow-plugins: true"), ("run", "run: {allow_plugins: true}"),
                              ("run", "out: made"), ("check", "junit: made"),
                              ("check", "markdown: made"), ("check", "update: true"),
                              ("generate", "generate: {out: made}")):
            self.assertIn("may not set this", self.refused(command, self.write("s.yaml", inputs + keys)))
        for command in ("run", "compare", "plan", "explain --job x", "check --update --baseline b"):
            scenario = self.write("s.yaml", inputs + "policy: mine.so\n")
            self.assertIn("--allow-plugins", self.refused(*command.split(), scenario))
        for path in ("'<touch made'", "'|touch made'", "'`touch made`'", "$(touch made)"):
            self.refused("run", self.write("s.yaml", f"cluster: nodes.csv\nworkload: {path}\n"))
        self.packsim("run", self.write("s.yaml", inputs + "title: '`touch made`'"), "--out", "out")
        self.assertIn("`touch made`", self.read("out/report.html"))
        self.assertFalse(list(self.folder.rglob("made")))

    def test_in_an_explanation(self):
        for name in NAMES:
            self.assertEqual(self.json("explain", *INPUTS, f"--job={name}")["job"], name)

    def test_a_name_cannot_steer_the_terminal(self):
        name = self.write("\x1b[2J.csv", "job,gpus\n\x1b[31mred,9\n")
        for command in (("run",), ("explain", "--job", "\x1b[31mred")):
            done = self.packsim(*command, "--cluster", "nodes.csv", "--workload", name)
            self.assertNotIn("\x1b", done.stdout + done.stderr)
