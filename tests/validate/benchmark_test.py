"""The benchmark's bounds, proved again and held against every policy, and the manual's table."""

import json
import sys

from harness import PACKSIM, ROOT, SHARED, ProgramTest

sys.path.insert(0, str(ROOT / "bench"))
import suite  # noqa: E402

TRACES = SHARED / "traces"


class Benchmark(ProgramTest):
    def test_the_bounds_of_the_score_are_proved_again(self):
        words = (PACKSIM, TRACES, ["best-fit"], "--cases", "reporting")
        recorded, = suite.benchmark(*words)
        proved, = suite.benchmark(*words, "--seeds", "1..24")
        for old, new in zip(recorded["cases"], proved["cases"], strict=True):
            with self.subTest(old["name"]):
                self.assertEqual((old["pinned"], new["pinned"], old["baseline"]),
                                 (True, False, new["baseline"]))
                # Another of the LP's optima gives another bound, which is as valid.
                self.assertAlmostEqual(new["reference"], old["reference"],
                                       delta=abs(old["reference"] - old["baseline"]) / 100)

    def test_no_policy_passes_a_bound_and_the_table_is_true(self):
        probed = suite.probe(PACKSIM, TRACES)
        closest = max((case["gap_closed"], result["policy"], case["name"])
                      for result in probed for case in result["cases"])
        print("closest to a bound: %.3f of the gap, by %s in %s" % closest)
        self.assertLessEqual(closest[0], 1)

        record = json.loads(suite.RECORD.read_text(encoding="utf-8"))
        remedy = "run `python3 bench/suite.py`"
        self.assertEqual(suite.stale(probed, record), [], remedy)
        self.assertEqual(len(record), len(probed), remedy)
        self.assertEqual(suite.page(record), suite.PAGE.read_text(encoding="utf-8"), remedy)
