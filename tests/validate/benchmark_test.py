"""The benchmark's bounds, proved again and held against every policy, and the manual's table."""

import json
import sys

from harness import PACKSIM, ROOT, SHARED, ProgramTest

sys.path.insert(0, str(ROOT / "bench"))
import suite  # noqa: E402

TRACES = SHARED / "traces"
SEEDS = {"reporting": "1..24", "tuning": "101..116", "traces": "1..6"}


class Benchmark(ProgramTest):
    def test_the_recorded_bounds_are_proved(self):
        for split, seeds in SEEDS.items():
            words = (PACKSIM, TRACES, ["best-fit"], "--cases", split)
            (recorded,), (proved,) = suite.benchmark(*words), suite.benchmark(*words, "--seeds", seeds)
            for old, new in zip(recorded["cases"], proved["cases"], strict=True):
                with self.subTest(old["name"]):
                    self.assertEqual((old["pinned"], new["pinned"], old["baseline"]),
                                     (True, False, new["baseline"]))
                    # What is proved is as tight as what is recorded, and not much tighter.
                    part = (new["reference"] - old["baseline"]) / (old["reference"] - old["baseline"])
                    self.assertTrue(0.98 < part <= 1, part)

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
