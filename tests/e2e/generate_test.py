"""Generated workloads against the formulas of their laws, and fitted ones against their trace."""

import csv
import io
import math
import random
import statistics
from collections import Counter

from harness import ProgramTest

DAY = 86400


def column(rows, name):
    return [float(row[name] or 0) for row in rows]


def gaps(rows):
    times = column(rows, "arrival")
    return [b - a for a, b in zip(times, times[1:])]


class GenerateTest(ProgramTest):
    def generate(self, *words):
        return list(csv.DictReader(io.StringIO(self.packsim("generate", *words).stdout)))

    def scenario(self, **keys):
        keys = {"jobs": 10000, "arrivals": "60/h", "shapes": "[{gpus: 1}]", **keys}
        lines = "".join(f"  {key}: {value}\n" for key, value in keys.items() if value is not None)
        return self.write("s.yaml", "workload:\n" + lines)

    def draw(self, *words, **keys):
        return self.generate(self.scenario(**keys), *words)

    def assert_close(self, actual, expected, part):
        self.assertAlmostEqual(actual, expected, delta=expected * part)

    def test_poisson_gaps_are_exponential(self):
        between = gaps(self.draw(arrivals="3/10m"))
        self.assert_close(statistics.fmean(between), 200, 0.04)
        self.assert_close(statistics.median(between), 200 * math.log(2), 0.06)

    def test_even_and_at_once(self):
        self.assertEqual(gaps(self.draw(jobs=3, arrivals="{pattern: even, rate: 2/h}")), [1800] * 2)
        rows = self.draw(jobs=3, arrivals="at-once")
        self.assertEqual({row.get("arrival", "0") for row in rows}, {"0"})

    def test_the_daily_cycle(self):
        times = column(self.draw(jobs=None, span="10d", arrivals="{pattern: daily, rate: 50/h, "
                                 "swing: 0.8, peak_hour: 9}"), "arrival")
        self.assert_close(len(times), 12000, 0.04)
        self.assertLess(max(times), 10 * DAY)
        busy = sum(3 <= time % DAY / 3600 < 15 for time in times) / len(times)
        self.assert_close(busy, 0.5 + 0.8 / math.pi, 0.02)  # the integral of the cosine

    def test_bursts_keep_the_mean_rate(self):
        between = gaps(self.draw(arrivals="{pattern: bursty, rate: 60/h, burst_size: 4, "
                                 "burst_gap: 0}"))
        self.assert_close(statistics.fmean(between), 60, 0.1)
        self.assert_close(between.count(0) / len(between), 0.75, 0.03)

    def test_duration_laws_by_their_quantiles(self):
        for law, median, p90 in [
            ("100", 100, 100),
            ("100..300", 200, 280),
            ("{law: fixed, mean: 100}", 100, 100),
            ("{law: exponential, mean: 100}", 100 * math.log(2), 100 * math.log(10)),
            ("{law: exponential, median: 100, max: 200}", 100, 200),
            ("{law: lognormal, median: 100, sigma: 0.5}", 100, 100 * math.exp(0.5 * 1.28155)),
            ("{law: lognormal, mean: 100, sigma: 1}", 100 / math.exp(0.5), 100 * math.exp(0.78155)),
            ("{law: weibull, scale: 100, shape: 2}", 83.255, 151.743),
            ("{law: weibull, mean: 88.623, shape: 2, min: 90}", 90, 151.743),
            ("{law: weibull, median: 83.255, shape: 2}", 83.255, 151.743),
            ("{law: pareto, mean: 150, shape: 3}", 100 * 2 ** (1 / 3), 100 * 10 ** (1 / 3)),
            ("{law: pareto, median: 100, shape: 2}", 100, 100 * 5 ** 0.5),
        ]:
            with self.subTest(law):
                drawn = sorted(column(self.draw(duration=law), "duration"))
                self.assert_close(drawn[5000], median, 0.05)
                self.assert_close(drawn[9000], p90, 0.06)

    def test_weights_ranges_and_constraints(self):
        rows = self.draw(duration="1h", shapes="""
    - {name: a, weight: 3, gpu_fraction: 0.1..1, cpu: 1..9, duration: never}
    - {name: b, gpus: 2..4, replicas: 1..2, models: [T4, L4], queue: q}
    - {name: c, weight: 0}""")
        a, b = ([row for row in rows if row["job"].startswith(name)] for name in "ab")
        self.assertEqual(len(a) + len(b), len({row["job"] for row in rows}))
        self.assert_close(len(a), 7500, 0.03)
        self.assertGreater(len({(row["gpu_fraction"], row["cpu"]) for row in a}), len(a) - 3)
        self.assert_close(statistics.fmean(column(a, "gpu_fraction")), 0.55, 0.03)
        self.assertEqual({row["duration"] for row in a}, {""})
        self.assertEqual({row["gpus"] for row in b}, set("234"))
        self.assertEqual({(row["models"], row["queue"], row["duration"]) for row in b},
                         {("T4|L4", "q", "3600")})

    def test_the_seed_decides_and_each_aspect_has_its_own_stream(self):
        first = self.draw(jobs=50, duration="1..9")
        self.assertEqual(first, self.draw(jobs=50, duration="1..9"))
        self.assertEqual(gaps(first), gaps(self.draw(jobs=50, shapes="[{cpu: 1..2}]")))
        for seed in (0, 2, 2**32 + 1):
            self.assertNotEqual(gaps(first), gaps(self.draw("--seed", seed, jobs=50)))

    def test_resizing(self):
        even = {"jobs": 10, "arrivals": "{pattern: even, rate: 1/h}"}
        self.assertEqual(gaps(self.draw("--scale", "2", **even)), [1800] * 19)
        self.assertEqual(gaps(self.draw("--jobs", "3", **even)), [3600] * 2)
        self.assertEqual(len(self.draw("--span", "1d", **even)), 24)

    def test_the_file_simulates_as_the_scenario_does(self):
        self.packsim("generate", "demo", "--seed", "7", "--out", "made")
        self.packsim("generate", "demo", "--seed", "7", "--out", "made/again.csv")
        self.assertEqual(self.read("made/workload.csv"), self.read("made/again.csv"))
        inline = self.json("run", "demo", "--seed", "7")
        from_file = self.json("run", "demo", "--seed", "7", "--workload", "made/workload.csv")
        for key in ("jobs", "wait_s", "utilization", "nofit"):
            self.assertEqual(inline[key], from_file[key])

    def trace(self):
        """Three weeks of office hours, in bursts of four; large jobs run long."""
        draws = random.Random(1)
        lines = ["arrival,duration,gpus,time_limit"]
        for day in (day for day in range(21) if day % 7 < 5):
            for _ in range(40):
                time = day * DAY + draws.randrange(9 * 3600, 17 * 3600)
                for gpus in draws.choices((1, 8), (3, 1), k=4):
                    lines.append(f"{time},{gpus * 1000 + draws.randrange(500)},{gpus},{gpus}h")
        self.write("trace.csv", "\n".join(lines) + "\n")
        return self.rows("trace.csv")

    def test_a_fit_keeps_the_cycle_the_bursts_and_the_shapes(self):
        trace = self.trace()
        rows = self.generate("--workload", "trace.csv", "--scale", "3")
        times = column(rows, "arrival")
        self.assertTrue(all(9 <= time % DAY / 3600 <= 17 and time // DAY % 7 < 5 for time in times))
        self.assertAlmostEqual(max(times), max(column(trace, "arrival")), delta=3 * DAY)
        self.assert_close(gaps(rows).count(0) / len(rows), 0.75, 0.02)
        self.assertEqual(Counter((row["gpus"], row["duration"]) for row in rows),
                         Counter((row["gpus"], row["duration"]) for row in trace * 3))
        self.assertEqual({(row["gpus"], row["time_limit"]) for row in rows},
                         {("1", "3600"), ("8", "28800")})
        longer = self.generate("--workload", "trace.csv", "--span", "70d")
        self.assert_close(len(longer), 50 * 160, 0.05)

    def test_a_fit_to_a_short_or_timeless_trace(self):
        self.write("short.csv", "arrival,duration,gpus\n100,5,1\n110,5,1\n130,5,2\n")
        rows = self.generate("--workload", "short.csv", "--jobs", "5")
        self.assertEqual(column(rows, "arrival"), [100, 110, 130, 140, 160])
        self.write("timeless.csv", "gpus\n1\n2\n")
        rows = self.generate("--workload", "timeless.csv", "--jobs", "6")
        self.assertEqual(sorted(column(rows, "gpus")), [1, 1, 1, 2, 2, 2])
        self.assertIn("no span", self.refused("generate", "--workload", "timeless.csv", "--span=1d"))
        self.refused("generate", "--workload", "short.csv", "--out", "short.csv")

    def test_mistakes(self):
        for keys, hint in [
            ({"job": 1}, "did you mean 'jobs'"),
            ({"jobs": None}, "has no size"),
            ({"jobs": 60000000}, "limit"),
            ({"jobs": None, "span": "1000d", "arrivals": "100/s"}, "limit of"),
            ({"arrivals": "1/100d"}, "1,000 years"),
            ({"arrivals": "40"}, "needs a rate"),
            ({"arrivals": "0/h"}, "needs a rate"),
            ({"arrivals": "{pattern: weekly}"}, "unknown pattern"),
            ({"arrivals": "{pattern: daily}"}, "has no rate"),
            ({"arrivals": "{rate: 1/h, burst_size: 2}"}, "burst_size: unknown key"),
            ({"arrivals": "{pattern: daily, rate: 1/h, swing: 2}"}, "from 0 to 1"),
            ({"arrivals": "{pattern: bursty, rate: 1/h, burst_gap: 2h}"}, "shorten it"),
            ({"duration": "long"}, "duration"),
            ({"duration": "2h..1h"}, "swap them"),
            ({"duration": "{mean: 1h}"}, "needs a `law`"),
            ({"duration": "{law: lognormal, mean: 1h}"}, "needs a `sigma`"),
            ({"duration": "{law: exponential}"}, "exactly one of"),
            ({"duration": "{law: pareto, shape: 1, mean: 1h}"}, "no finite mean"),
            ({"shapes": None}, "needs a list"),
            ({"shapes": "[x]"}, "needs columns"),
            ({"shapes": "[{weight: 0}]"}, "every weight is 0"),
            ({"shapes": "[{weight: -1}]"}, "needs a number"),
            ({"shapes": "[{arrival: 5}]"}, "the generator sets this"),
            ({"shapes": "[{gpus: 4..2}]"}, "a range falls"),
            ({"shapes": "[{gpus: 4..}]"}, "both ends"),
            ({"shapes": "[{gpus: 0.5..2}]"}, "different kinds"),
            ({"shapes": "[{gpu_memroy: 1Gi}]"}, "gpu_memory"),
        ]:
            with self.subTest(keys):
                self.assertRegex(self.refused("generate", self.scenario(**keys)),
                                 rf"^s\.yaml:\d: .*{hint}")
        self.assertIn("nothing to generate", self.refused("generate"))
        self.assertIn("does not change", self.refused("generate", "demo", "--sharing", "mig"))
        self.assertIn("is 0", self.refused("generate", "demo", "--span", "0"))
        self.assertIn("limit", self.refused("generate", "demo", "--scale", "1e300"))
