"""Installs from a clone of the last commit, from its tarball and from its Debian package, deletes
the source, and uses what is left."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tarfile
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import walkthroughs
from harness import ROOT, outside_make

# Four jobs of 30 GiB leave 20 GiB on each of two cards: enough in all, but in pieces.
PLACED = "placed on GPU 0\n" * 2 + "placed on GPU 1\n" * 2 + "no fit: insufficient_capacity, fragmented\n"
MAKE = ("make", f"-j{os.cpu_count()}", "CFLAGS=-O0")  # -O0 only to be quick
MAKE_PACKAGE = (*MAKE[:-1], "CFLAGS=-O2")  # it runs the walkthroughs


def run(*command, cwd, **variables):
    done = subprocess.run(command, cwd=cwd, env=outside_make() | variables, capture_output=True,
                          stdin=subprocess.DEVNULL, encoding="utf-8", check=False, timeout=900)
    if done.returncode:
        raise AssertionError(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr}")
    return done.stdout + done.stderr


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def members(archive):
    with tarfile.open(archive) as tar:
        return sorted(member.name for member in tar if member.isfile())


@unittest.skipUnless((ROOT / ".git").exists(), "needs a git checkout")
class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="packsim-install-")
        cls.addClassCleanup(folder.cleanup)
        cls.top = Path(folder.name).resolve()
        cls.prefixes = {}
        cls.from_tarball(cls.from_clone())

    @classmethod
    def from_clone(cls):
        clone = cls.top / "a clone"
        run("git", "clone", ROOT.as_uri(), clone, cwd=cls.top)
        cls.demo = run(*MAKE, "demo", cwd=clone)
        cls.report = Path(re.search(r"The report is (.*)", cls.demo)[1]).read_text()
        cls.prefixes["clone"] = cls.top / "a prefix"
        run(*MAKE, "install", f"PREFIX={cls.prefixes['clone']}", cwd=clone)
        cls.dirt = run("git", "status", "--porcelain", cwd=clone)
        cls.tracked = run("git", "ls-files", cwd=clone).splitlines()
        (clone / "docs/private.csv").touch()
        run(*MAKE, "dist", cwd=clone)
        tarball, = (clone / "build").glob("packsim-*.tar.gz")
        cls.tarball = Path(shutil.copy(tarball, cls.top))
        shutil.rmtree(clone)
        return cls.tarball

    @classmethod
    def from_tarball(cls, tarball):
        run("tar", "-xzf", tarball, cwd=cls.top)
        source = cls.top / tarball.name.removesuffix(".tar.gz")
        # Staged, then moved into place, as a packager does.
        prefix = cls.prefixes["tarball"] = cls.top / "opt"
        stage = cls.top / "stage"
        run(*MAKE_PACKAGE, "install", f"PREFIX={prefix}", f"DESTDIR={stage}", cwd=source)
        cls.escaped_the_stage = prefix.exists()
        staged = stage / prefix.relative_to("/")
        shutil.copytree(staged, prefix, symlinks=True)
        (staged / "bin/other").touch()
        run(*MAKE_PACKAGE, "uninstall", f"PREFIX={prefix}", f"DESTDIR={stage}", cwd=source)
        cls.left = files_under(staged)
        run(*MAKE_PACKAGE, "dist", cwd=source)
        cls.repacked = members(source / "build" / tarball.name)
        if shutil.which("dpkg"):
            run(*MAKE_PACKAGE, "deb", cwd=source)
            package, = (source / "build").glob("packsim_*.deb")
            cls.from_package(package)
        shutil.rmtree(source)

    @classmethod
    def from_package(cls, package):
        root = cls.top / "root"
        for name in ("updates", "info"):
            (root / "var/lib/dpkg" / name).mkdir(parents=True)
        (root / "var/lib/dpkg/status").touch()
        cls.depends = run("dpkg-deb", "--field", package, "Depends", cwd=cls.top)
        run("dpkg", f"--root={root}", f"--log={root}/log", "--force-not-root,depends,bad-path",
            "--install", package, cwd=cls.top)
        cls.prefixes["package"] = root / "usr"

    def each(self):
        """Each installation, and an empty folder to use it from."""
        for name, prefix in self.prefixes.items():
            yield prefix, Path(tempfile.mkdtemp(prefix=name, dir=self.top))

    def flags(self, prefix, *options):
        pc, = prefix.rglob("packsim.pc")
        variables = {"PKG_CONFIG_LIBDIR": str(pc.parent), "PKG_CONFIG_ALLOW_SYSTEM_CFLAGS": "1",
                     "PKG_CONFIG_ALLOW_SYSTEM_LIBS": "1"}
        if prefix == self.prefixes.get("package"):
            variables["PKG_CONFIG_SYSROOT_DIR"] = str(prefix.parent)
        return shlex.split(run("pkg-config", *options, "packsim", cwd=self.top, **variables))

    def test_make_demo_builds_cleanly_and_names_its_report(self):
        self.assertNotIn("warning", self.demo)
        self.assertIn("<svg", self.report)
        self.assertEqual(self.dirt, "")

    def test_the_tarball_holds_the_tracked_files_and_no_others(self):
        top = self.tarball.name.removesuffix(".tar.gz")
        self.assertEqual(members(self.tarball), sorted(f"{top}/{name}" for name in self.tracked))
        self.assertEqual(self.repacked, members(self.tarball))

    def test_destdir_is_honoured_and_uninstall_leaves_only_what_is_not_ours(self):
        self.assertFalse(self.escaped_the_stage)
        self.assertEqual(self.left, ["bin/other"])

    def test_the_demo_runs_with_the_source_gone(self):
        for prefix, folder in self.each():
            run(prefix / "bin/packsim", "run", "demo", "--out", "out", cwd=folder)
            self.assertEqual((folder / "out/report.html").read_text(), self.report, prefix)

    def test_each_walkthrough_runs_with_the_source_gone(self):
        prefix = self.prefixes.get("package", self.prefixes["tarball"])
        manual = prefix / "share/doc/packsim"
        pages = [*(manual / f"docs/guide/{name}.md" for name in walkthroughs.GUIDE),
                 *manual.glob("docs/examples/*.md")]
        texts = {page.stem: page.read_text() for page in pages}
        texts["readme"] = walkthroughs.sections(manual / "README.md")["Use"]
        # The longest of the README's commands are those of other pages.
        tabled = [command for command in re.findall(r"\| `(packsim .*)` \|", (manual / "README.md").read_text())
                  if not any(command in text for name, text in texts.items() if name != "readme")]
        self.assertGreater(len(tabled), 3)
        texts["table"] = "```sh\n" + "\n".join(tabled) + "\n```\n"

        def follow(name):
            (self.top / name).mkdir()
            walkthroughs.follow(self, texts[name], self.top / name, prefix / "bin/packsim",
                                prefix / "include")

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(follow, texts))
        plan = json.loads((self.top / "buy-or-rent/quarters/plan.json").read_text())
        self.assertTrue(all(period["meets_targets"] and period["kw"] <= 300 for period in plan["schedule"]))
        self.assertEqual(sum(period["purchase_price"] for period in plan["schedule"]), plan["purchase_price"])

    def test_the_manual_and_completions_work(self):
        for prefix, folder in self.each():
            page, = prefix.glob("share/man/man1/packsim.1*")
            shown = run("sh", "-c", 'gzip -dcf "$0" | groff -man -ww -Tascii -P-cbou', page, cwd=folder)
            self.assertIn("--cluster", shown)
            self.assertNotIn("warning:", shown)
            self.assertIn("packsim", run("bash", "-c", '. "$0"; complete -p packsim',
                                         prefix / "share/bash-completion/completions/packsim", cwd=folder))
            zsh, = prefix.glob("share/zsh/*/_packsim")
            self.assertEqual(run("zsh", "-fc", 'fpath+=($0); autoload compinit; compinit -uD; '
                                 'print $_comps[packsim]', zsh.parent, cwd=folder), "_packsim\n")

    def test_a_program_links_against_either_library(self):
        for prefix, folder in self.each():
            source = prefix / "share/doc/packsim/docs/examples/place.c"
            library, = prefix.rglob("libpacksim.so.1")
            strict = ("cc", "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", source)
            run(*strict, "-o", "shared", *self.flags(prefix, "--cflags", "--libs"), cwd=folder)
            self.assertIn("[libpacksim.so.1]", run("readelf", "-d", "shared", cwd=folder))
            self.assertEqual(run("./shared", cwd=folder, LD_LIBRARY_PATH=str(library.parent)), PLACED)
            run(*strict, "-static", "-o", "static",
                *self.flags(prefix, "--static", "--cflags", "--libs"), cwd=folder)
            self.assertEqual(run("./static", cwd=folder), PLACED)

    def test_the_header_serves_c_plus_plus(self):
        prefix, folder = next(self.each())
        (folder / "main.cc").write_text("#include <packsim.h>\nint main() { return !ps_policy_count(); }\n")
        run("c++", "-Wall", "-Wextra", "-Werror", "main.cc", *self.flags(prefix, "--cflags", "--libs"),
            cwd=folder)
        run("./a.out", cwd=folder, LD_LIBRARY_PATH=str(prefix / "lib"))

    def test_the_example_policy_builds_and_loads(self):
        for prefix, folder in self.each():
            run("cc", "-shared", "-fPIC", "-o", "mine.so", *self.flags(prefix, "--cflags"),
                prefix / "share/doc/packsim/docs/examples/cpu_guard.c", cwd=folder)
            summary = run(prefix / "bin/packsim", "run", "demo", "--policy", "./mine.so", "--json",
                          "--quiet", cwd=folder)
            self.assertIn("cpu-guard", json.loads(summary)["settings"]["policy"])

    def test_the_example_queue_builds_and_loads(self):
        prefix, folder = next(self.each())
        run("cc", "-shared", "-fPIC", "-o", "mine.so", *self.flags(prefix, "--cflags"),
            prefix / "share/doc/packsim/docs/examples/least_used.c", cwd=folder)
        summary = run(prefix / "bin/packsim", "run", "demo", "--queue", "./mine.so", "--json",
                      "--quiet", cwd=folder)
        self.assertEqual(json.loads(summary)["settings"]["queue"], "least-used")

    def test_only_the_public_interface_is_exported(self):
        for prefix, folder in self.each():
            declared = set(re.findall(r"\b(ps_\w+)\(", (prefix / "include/packsim.h").read_text()))
            self.assertIn("ps_place", declared)
            for binary in (*prefix.rglob("libpacksim.so.1"), prefix / "bin/packsim"):
                symbols = run("nm", "-D", "--defined-only", binary, cwd=folder)
                self.assertEqual(set(re.findall(r" T (\w+)", symbols)), declared, binary)
            archive, = prefix.rglob("libpacksim.a")
            symbols = run("nm", "-g", "--defined-only", archive, cwd=folder)
            self.assertEqual(re.findall(r" [A-Z] (?!ps_|lw_)(\w+)", symbols), [])

    @unittest.skipUnless(shutil.which("dpkg"), "needs dpkg")
    def test_the_package_names_its_libraries(self):
        for library in ("libgsl", "libcsv", "libyaml", "libyajl", "libglpk", "zlib"):
            self.assertIn(library, self.depends)
