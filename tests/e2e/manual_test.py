"""The manual's links lead somewhere, and its code compiles."""

import re
import subprocess

from harness import ROOT, ProgramTest
from walkthroughs import FENCED, sections

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


class Code(ProgramTest):
    def test_the_example_reader_compiles(self):
        section = sections(ROOT / "docs/internals/extending.md")["A reader"]
        source, = (body for kind, body in FENCED.findall(section) if kind == "c")
        subprocess.run(["cc", "-std=c17", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-Iengine", "-Isim",
                        self.folder / self.write("tickets.c", source)], cwd=ROOT, check=True)


class Fuzzing(ProgramTest):
    TARGETS = sorted((ROOT / "tests/fuzz").glob("*_fuzz.c"))

    def test_the_page_of_limits_lists_every_target(self):
        section = sections(ROOT / "docs/reference/limits.md")["Fuzzing"]
        self.assertCountEqual(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE),
                              [target.name.removesuffix("_fuzz.c") for target in self.TARGETS])

    def test_every_format_is_in_some_target(self):
        named = "".join(target.read_text() for target in self.TARGETS)
        formats = [path.stem.replace("_", "-") for path in ROOT.glob("sim/input/formats/*.c")]
        self.assertEqual([name for name in formats if f'"{name}"' not in named], [])


class Links(ProgramTest):
    def test_every_relative_link_resolves(self):
        broken = []
        for page in PAGES:
            for link in links(page):
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                if not target.exists() or anchor and anchor not in anchors(target):
                    broken.append(f"{page.relative_to(ROOT)}: {link}")
        self.assertEqual(broken, [])

    def test_the_readme_links_to_every_page(self):
        linked = {(ROOT / link).resolve() for link in links(PAGES[0])}
        self.assertEqual([page.name for page in PAGES[1:] if page not in linked], [])

    def test_the_source_files_that_pages_name_exist(self):
        named = r"`((?:\.ci|bench|docs|engine|plots|scenarios|sim|tests)/[a-z0-9_./-]*)`"
        self.assertEqual([f"{page.name}: {name}" for page in PAGES
                          for name in re.findall(named, page.read_text()) if not (ROOT / name).exists()], [])
