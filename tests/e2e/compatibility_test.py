"""The two promises of docs/reference/compatibility.md. Nothing in tests/stored may be changed to pass these."""

import shutil

import surface
from harness import ROOT, ProgramTest, plain_build_only

# Columns of the stored sweep whose figures a later release corrected.
CORRECTED = set()

# Release 1.0.0 ran the heading of curves.csv into its first row, whose cells were taken for columns.
NEVER_COLUMNS = {f"column compare curves.csv {cell}"
                 for cell in ("", "0", "0.25", "3.176551", "first-fit / greedy", "sweep.yaml")}


class Interfaces(ProgramTest):
    @plain_build_only
    def test_all_that_was_promised_is_still_there(self):
        self.assertGreater(len(surface.promises()), 1500)
        broken = surface.broken(surface.promises() - NEVER_COLUMNS, surface.facts())
        self.assertFalse(broken, "no longer true; see docs/reference/compatibility.md:\n" + "\n".join(broken))

    def test_every_installed_header_is_recorded(self):
        self.assertEqual(set(surface.HEADERS), {path.name for path in ROOT.glob("engine/packsim*.h")})

    def test_a_change_to_the_header_is_caught_and_an_addition_is_not(self):
        header = (ROOT / "engine/packsim.h").read_text()

        def breaks(old, new):
            self.assertIn(old, header)
            before, after = (set(surface.c_interface(text, surface.soversion()))
                             for text in (header, header.replace(old, new)))
            return bool(surface.broken(before, after))

        self.assertTrue(breaks("void ps_release(", "void ps_give_back("))
        self.assertTrue(breaks("uint32_t node, bool open)", "uint64_t node, bool open)"))
        self.assertTrue(breaks("PS_STRANDED,", "PS_NEW, PS_STRANDED,"))
        self.assertTrue(breaks("struct ps_totals {", "struct ps_totals { int first;"))
        self.assertTrue(breaks("uint64_t seed;\n};", "uint64_t seed; int more;\n};"))
        self.assertFalse(breaks("uint32_t node, bool open)", "uint32_t id, bool is_open)"))
        self.assertFalse(breaks("void ps_release(", "void ps_more(void);\nvoid ps_release("))
        self.assertFalse(breaks("bool open;\n};", "bool open; int more;\n};"))


class StoredWithRelease1(ProgramTest):
    """check_test.py opens the stored baseline and result."""

    def setUp(self):
        super().setUp()
        shutil.copytree(surface.STORED / "v1/study", self.folder, dirs_exist_ok=True)

    def assert_keeps(self, stored, fresh, compared=lambda column: True):
        old, new = self.rows(stored), self.rows(fresh)
        self.assertEqual(len(old), len(new))
        for before, after in zip(old, new):
            cells = {column: cell for column, cell in before.items() if cell and compared(column)}
            self.assertEqual({column: after.get(column) for column in cells}, cells)

    def test_every_column_is_read_as_it_was(self):
        for command in ("run", "inspect"):
            found = self.json(command, "tables.yaml", "--out", command)
            self.assertNotIn("UnknownColumn", [notice["code"] for notice in found["notices"]])
        self.assert_keeps("read/cluster.csv", "inspect/cluster.csv")
        self.assert_keeps("read/workload.csv", "inspect/workload.csv")

    def test_the_sweep_runs_into_its_own_folder_and_gives_the_same_runs(self):
        shutil.copy(self.folder / "sweep/runs.csv", self.folder / "stored.csv")
        self.packsim("compare", "sweep.yaml", "--out", "sweep", "--no-plots")
        self.assert_keeps("stored.csv", "sweep/runs.csv", lambda column: column not in CORRECTED and (
            "." not in column or column.startswith(("jobs.", "wait_s.", "nofit.count", "utilization.peak"))))

    def test_the_plan_still_meets_its_target(self):
        summary = self.json("run", "--cluster", "plan/cluster.csv", "--workload", "plan/workload.csv")
        self.assertEqual(summary["jobs"]["started"], 120)
        self.assertLessEqual(summary["wait_s"]["p95"], 600)
