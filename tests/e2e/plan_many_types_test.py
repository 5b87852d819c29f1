"""`packsim plan` with too many node types to try each in turn."""

import random
import unittest

from harness import ProgramTest

JOBS = {"T4": 701, "L4": 302}


def cheapest(types, gpus):
    """A knapsack: jobs of one GPU fill any node, so any nodes with so many GPUs will do."""
    least = [0] + [float("inf")] * gpus
    for size, price, most in types:
        for _ in range(min(most, -(-gpus // size))):
            least = [min(cost, least[max(have - size, 0)] + price)
                     for have, cost in enumerate(least)]
    return least[gpus]


class ManyTypes(ProgramTest):
    def plan(self, seed, limited, trials, *more, idle=6000):
        """The plan, and the least that any could cost. Idle nodes make the case count as large."""
        draw = random.Random(seed)
        types = {model: [(size, round(size * draw.uniform(100, 130)),
                          draw.randint(2, 9) if limited else 1000)
                         for size in draw.choices((4, 6, 8, 16), k=32)] for model in JOBS}
        self.write("types.csv", "node,model,gpus,cost_per_hour,max_count\n" + "".join(
            f"{model}-{n},{model},{size},{price},{most if limited else ''}\n"
            for model in JOBS for n, (size, price, most) in enumerate(types[model])))
        self.write("jobs.csv", "gpus,models\n" + "".join(
            f"1,{model}\n" * count for model, count in JOBS.items()))
        self.write("nodes.csv", f"node,count,gpus,cpu\nidle,{idle},0,1\n")
        plan = self.json("plan", "--cluster", "nodes.csv", "--workload", "jobs.csv", "--add",
                         "types.csv", "--answer-only", "--max-trials", trials, *more)
        return plan, sum(cheapest(types[model], count) for model, count in JOBS.items())

    def test_a_few_trials_come_near_the_least_cost(self):
        for seed, limited in ((1, False), (2, True)):
            with self.subTest(seed=seed):
                plan, least = self.plan(seed, limited, 200)
                self.assertTrue(plan["feasible"])
                self.assertLessEqual(least, plan["cost_per_hour"])
                self.assertLessEqual(plan["cost_per_hour"], 1.01 * least)
                self.assertLess(plan["search"]["trials"], 300)

    def test_a_small_case_keeps_the_search_of_release_1_0_0(self):
        plan, _ = self.plan(2, True, 200, idle=1)
        self.assertEqual(plan["cost_per_hour"], 109212)  # as that release answers

    def test_threads_change_nothing(self):
        self.assertEqual(*(self.plan(3, True, 60, "--threads", threads) for threads in (1, 3)))


if __name__ == "__main__":
    unittest.main()
