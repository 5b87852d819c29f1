"""Every policy, queue, system and command still gives what release 1.0.0 gave."""

import math
import re
import runpy
import sys
import unittest

from harness import PACKSIM, ROOT, plain_build_only

sys.path.insert(0, str(ROOT / "tests/golden"))
import cases  # noqa: E402
import record  # noqa: E402

# No release promises these: sentences for people, and counts of effort.
UNPROMISED = re.compile(r"(^|[.:])(work\.|answer$)")
# Results that were wrong, each as a pattern of commands, a pattern of keys and the reason.
CORRECTED = [entry for path in sorted(ROOT.glob("tests/golden/corrected_*.py"))
             for entry in runpy.run_path(str(path))["CORRECTED"]]


def corrections(name, key):
    return {(commands, keys) for commands, keys, _ in CORRECTED
            if re.search(commands, name) and re.search(keys, key)}


def alike(old, new):
    if old == new:
        return True
    if isinstance(old, list):
        return isinstance(new, list) and len(old) == len(new) and all(map(alike, old, new))
    try:
        return math.isclose(float(old), float(new), rel_tol=1e-9, abs_tol=1e-9)
    except (TypeError, ValueError):
        return False


@plain_build_only
class Golden(unittest.TestCase):
    def test_the_results_of_release_1_hold(self):
        stored = record.stored()
        self.assertEqual(list(stored), [" && ".join(commands) for commands in cases.commands()])
        unused = {(commands, keys) for commands, keys, _ in CORRECTED}
        for name, before in stored.items():
            with self.subTest(name):
                after = record.observe(PACKSIM, name.split(" && "))
                changed = [key for key, value in before.items() if not UNPROMISED.search(key)
                           and not (key in after and alike(value, after[key]))]
                unused.difference_update(*(corrections(name, key) for key in changed))
                changed = [key for key in changed if not corrections(name, key)]
                self.assertFalse(changed[:8], f"{len(changed)} of {len(before)} facts differ")
        self.assertFalse(unused, "these corrections excuse nothing")

    def test_only_last_digits_may_differ(self):
        self.assertTrue(alike(["0.30000000000000004", "a"], ["0.3", "a"]))
        self.assertFalse(alike(["0.300001"], ["0.3"]))
        self.assertFalse(alike(["1", "2"], ["1"]))
        self.assertFalse(alike(0, None))
