"""`packsim plan` with speeds, prices, renting, limits and periods, on worked examples."""

import json
import random
import re

from harness import ProgramTest, plain_build_only

AT_ONCE = ["--target", "wait_s.max<=0"]
TWO_TYPES = ("node,model,gpus,price,life,kw,rack_units\n"
             "cheap,A100-80GB,1,8760,1y,4,1\nlean,H100-80GB,1,26280,1y,1,4\n")
TERMS = "node,model,gpus,price,life,kw,lead_time,billing,cost_per_hour\n"
OWN = TERMS + "own,L4,1,17520,1y,2,,,\n"  # 2 an hour
LATE = TERMS + "own,L4,1,17520,1y,2,3mo,,\n"
CLOUD = "cloud,L4,1,,,,,per-use,5\n"
LEASE = "lease,L4,1,,,2,,,3\n"
TODAY = "model,gpus,kw,cost_per_hour\nL4,1,2,0\n"


def counted(entries):
    return {entry["node"]: entry["count"] for entry in entries}


def codes(plan):
    return {notice["code"] for notice in plan["notices"]}


def steps(demand):
    """So many jobs of one GPU in each hour."""
    return "arrival,duration,gpus\n" + "".join(
        f"{hour}h,1h,1\n" * jobs for hour, jobs in enumerate(demand))


class PlanCase(ProgramTest):
    def words(self, jobs, offers, nodes=None):
        words = ["--workload", self.write("jobs.csv", jobs), "--add", self.write("add.csv", offers)]
        return ["plan", *words, *(["--cluster", self.write("nodes.csv", nodes)] if nodes else [])]

    def said(self, *words, **options):
        return " ".join(self.packsim(*words, **options).stdout.split())

    def page(self, *words):
        self.packsim(*words, "--out", "out")
        page = self.read("out/report.html")
        return " ".join(re.sub("<[^>]*>", " ", page[page.index("<body"):]).split())


class Speed(PlanCase):
    def test_a_slow_card_is_bought_only_without_speeds_and_with_a_notice(self):
        self.use_case("speed/t4-for-a100")
        words = ["plan", "--cluster", "nodes.csv", "--workload", "jobs.txt", "--add", "offers.csv",
                 "--target", "turnaround_s.mean<=12h"]
        alike, timed = self.json(*words), self.json(*words, "--speeds", "speeds.csv")
        self.assertEqual((counted(alike["add"]), counted(timed["add"])), ({"t4": 1}, {"h100": 1}))
        self.assertEqual(("SameSpeed" in codes(alike), "SameSpeed" in codes(timed)), (True, False))

    def ranges(self):
        # A job of 4 h comes each hour. It takes 4 slow nodes at 2, or 2 fast ones at 3.
        self.write("speeds.csv", "model,speed,low,high\nA100-80GB,1,,\nH100-80GB,2.5,1.5,3\n")
        jobs = "arrival,duration,gpus\n" + "".join(f"{hour}h,4h,1\n" for hour in range(24))
        offers = "node,model,gpus,cost_per_hour\nslow,A100-80GB,1,2\nfast,H100-80GB,1,3\n"
        return [*self.words(jobs, offers), *AT_ONCE, "--speeds", "speeds.csv"]

    def test_how_far_a_speed_and_a_price_can_move(self):
        plan = self.json(*self.ranges())
        self.assertEqual(counted(plan["add"]), {"fast": 2})
        self.assertLessEqual(plan["lower_bound_cost_per_hour"], 6)
        ranges = {(each["input"], each["name"]): each for each in plan["sensitivity"]}
        # Two nodes keep up from a speed of 2, and one from 4.
        fast = ranges["speed", "H100-80GB"]
        self.assertTrue(0.8 <= fast["low"] <= 0.811 and 1.589 <= fast["high"] < 1.6, fast)
        self.assertTrue(fast["below"]["misses_targets"])
        self.assertEqual(counted(fast["above"]["add"]), {"fast": 1})
        self.assertAlmostEqual(ranges["price", "fast"]["high"], 8 / 6)
        self.assertAlmostEqual(ranges["price", "slow"]["low"], 6 / 8)
        self.assertLess(ranges["growth", None]["high"], 1.25)

    def test_it_warns_if_the_measured_range_is_wider(self):
        self.assertIn("speed on H100-80GB", self.said(*self.ranges()))


class Money(PlanCase):
    def test_a_price_is_spread_over_its_life_and_electricity_is_added(self):
        offers = "node,model,gpus,price,life,cost_per_hour,kw\nn,Homemade,1,87600,5y,0.5,2\n"
        words = [*self.words(steps([3]), offers), *AT_ONCE, "--currency", "$"]
        plan = self.json(*words, "--electricity", 0.1, "--pue", 1.5)
        self.assertEqual(plan["purchase_price"], 3 * 87600)
        self.assertAlmostEqual(plan["cost_per_hour"], 3 * (2 + 0.5 + 2 * 1.5 * 0.1))
        self.assertIn("Buy 3 × n for $262,800: $7.50 an hour", self.said(*words))

    def test_a_price_needs_a_life(self):
        self.assertIn("add.csv:2: life", self.refused(*self.words(steps([1]), "gpus,price\n1,9\n")))

    def test_the_best_that_a_budget_buys(self):
        words = self.words(steps([6]), TWO_TYPES)
        plan = self.json(*words, "--budget", "30k")
        self.assertEqual((counted(plan["add"]), plan["purchase_price"]), ({"cheap": 3}, 26280))
        self.assertEqual(counted(self.json(*words, "--budget", "1M")["add"]), {"cheap": 6})
        # Three jobs end after 1 h, and three after 2 h.
        self.assertIn("to its end: 1 h 30 min", self.said(*words, "--budget", "30k"))
        # Four times the speed for three times the price.
        self.write("speeds.csv", "model,speed\nA100-80GB,1\nH100-80GB,4\n")
        faster = self.json(*words, "--budget", "30k", "--speeds", "speeds.csv")
        self.assertEqual(counted(faster["add"]), {"lean": 1})

    def test_a_budget_that_is_too_small_for_the_target_says_what_would_do(self):
        words = [*self.words(steps([6]), TWO_TYPES), *AT_ONCE]
        plan = self.json(*words, "--budget", 30000, status=1)
        self.assertEqual((counted(plan["add"]), plan["feasible"]), ({"cheap": 3}, False))
        self.assertEqual(counted(plan["limits"][0]["without"]["add"]), {"cheap": 6})
        self.assertEqual(counted(self.json(*words, "--budget", 99000)["add"]), {"cheap": 6})


class Limits(PlanCase):
    def limited(self, kw, units, status=0):
        return self.json(*self.words(steps([7]), TWO_TYPES, "gpus,kw,rack_units\n1,5,1\n"),
                         *AT_ONCE, "--target", f"cluster.kw<={kw}", "--target",
                         f"cluster.rack_units<={units}", status=status)

    def test_it_says_which_binds(self):
        # Six more nodes in 20 - 5 kW: each lean one saves 3 kW of 24.
        plan = self.limited(20, 99)
        self.assertEqual(counted(plan["add"]), {"cheap": 3, "lean": 3})
        self.assertEqual([(each["limit"], each["planned"], each["binds"])
                          for each in plan["limits"]], [("power", 20, True), ("space", 16, False)])

    def test_both_may_stand_in_the_way(self):
        plan = self.limited(20, 15, status=1)
        self.assertEqual([each["binds"] for each in plan["limits"]], [True, True])

    def test_a_node_with_no_figure_is_an_error(self):
        self.assertIn("nodes.csv:2: kw", self.refused(
            *self.words(steps([2]), TWO_TYPES, "gpus\n1\n"), "--target", "cluster.kw<=9"))


class Renting(PlanCase):
    def offers(self, owning, renting):
        return ("node,model,gpus,cost_per_hour,billing\n"
                f"own,L4,1,{owning},\nrent,L4,1,{renting},per-use\n")

    @plain_build_only
    def test_what_is_owned_is_the_newsvendor_quantile(self):
        for seed in range(8):
            draw = random.Random(seed)
            demand = [draw.randrange(1, 13) for _ in range(20)]
            owning, renting = draw.choice([1.1, 3.3, 5.7, 8.9]), 10
            # The n-th node pays for itself if demand reaches n for more than that part of the time.
            owned = sum(sum(jobs >= n for jobs in demand) / len(demand) > owning / renting
                        for n in range(1, 13))
            rent = renting * sum(max(jobs - owned, 0) for jobs in demand) / len(demand)
            with self.subTest(seed=seed):
                plan = self.json(*self.words(steps(demand), self.offers(owning, renting)), *AT_ONCE)
                expected = {"own": owned, "rent": max(demand) - owned}
                self.assertEqual(counted(plan["add"]), {k: n for k, n in expected.items() if n})
                self.assertAlmostEqual(plan["cost_per_hour"], owned * owning + rent)
                self.assertAlmostEqual(plan["break_even"][0]["use"], owning / renting)

    def test_it_holds_for_a_cluster_too_large_to_try_every_purchase(self):
        demand = [40, 200, 90, 120, 60, 300, 150, 80, 100, 70]
        plan = self.json(*self.words(steps(demand), self.offers(3.5, 10)), *AT_ONCE)
        self.assertEqual(counted(plan["add"]), {"own": 120, "rent": 180})

    def test_buying_can_save_on_what_is_rented_today(self):
        today = "node,count,model,gpus,cost_per_hour,billing\ncloud,9,L4,1,10,per-use\n"
        plan = self.json(*self.words(steps([2, 2, 2, 6]), "node,model,gpus,cost_per_hour\n"
                                     "own,L4,1,4\n", today), *AT_ONCE)
        self.assertEqual((counted(plan["add"]), plan["cost_per_hour"]), ({"own": 2}, 8 + 10))

    def test_a_slow_rental_is_not_cheaper_for_making_the_run_longer(self):
        self.write("speeds.csv", "model,speed\nT4,0.1\nH100-80GB,2\n")
        offers = ("node,model,gpus,cost_per_hour,billing\n"
                  "t4,T4,1,1,per-use\nh,H100-80GB,1,6,per-use\n")
        plan = self.json(*self.words(steps([1]), offers), *AT_ONCE, "--speeds", "speeds.csv")
        self.assertEqual((counted(plan["add"]), plan["cost_per_hour"]), ({"h": 1}, 3))

    def test_what_would_tip_the_choice_is_said(self):
        words = [*self.words(steps([1, 5]), self.offers(4, 3).replace("rent", "spot")), *AT_ONCE]
        self.assertIn("spot is never interrupted", self.said(*words))
        self.assertIn("a lower --rent-after", self.said(*words, "--rent-after", "1m"))

    def test_a_price_list_gives_offers(self):
        prices = ("InstanceType,AcceleratorName,AcceleratorCount,vCPUs,MemoryGiB,Price,Region,"
                  "GpuInfo,SpotPrice\ng.1,L4,1,4,16,2,east,,\ng.4,L4,4,16,64,9,east,,\n")
        plan = self.json(*self.words(steps([3, 1]), prices), *AT_ONCE)
        self.assertEqual((counted(plan["add"]), plan["cost_per_hour"]), ({"g.1": 3}, 4))


class Periods(PlanCase):
    def plan(self, offers, nodes, *more, status=0):
        self.command = [*self.words(steps([2]), offers, nodes), *AT_ONCE, "--periods", 4,
                        "--growth-per-period", 2, *more]
        return self.json(*self.command, status=status)

    @staticmethod
    def orders(plan):
        return [counted(period["order"]) for period in plan["schedule"]]

    def test_orders_lead_their_need_and_replace_what_retires(self):
        # The periods need 2, 4, 8 and 16 nodes, and today's two are gone from the third.
        plan = self.plan("node,gpus,price,life,lead_time\nn,1,8760,1y,10w\n",
                         "count,gpus,retires\n2,1,6mo\n")
        self.assertEqual(self.orders(plan), [{"n": 2}, {"n": 6}, {"n": 8}, {}])
        self.assertEqual([period["spend"] for period in plan["schedule"]],
                         [nodes * 2190 for nodes in (0, 2, 8, 16)])
        self.assertEqual((counted(plan["add"]), plan["purchase_price"]), ({"n": 16}, 16 * 8760))
        last = plan["schedule"][-1]
        self.assertEqual([last[case]["growth"] for case in ("low", "high")], [1.5**3, 2.5**3])
        self.assertEqual([last[case]["meets_targets"] for case in ("low", "high")], [True, False])

    def test_an_event_may_name_a_node_that_a_later_period_lacks(self):
        files = "node,gpus,cost_per_hour\nn,1,1\n", "node,count,gpus,rack,retires\nold,2,1,r,6mo\n"
        for name in ("old-0", "rack=r"):
            events = self.write("events.csv", f"time,node,event\n0,{name},up\n")
            self.assertEqual(self.orders(self.plan(*files, "--events", events)),
                             self.orders(self.plan(*files)))

    def test_dates(self):
        offers, nodes = "node,gpus,cost_per_hour\nn,1,1\n", "count,gpus,retires\n2,1,2027-09-30\n"
        plan = self.plan(offers, nodes, "--start", "2027-01-01", "--out", "out")
        self.assertEqual([period["start"][5:] for period in plan["schedule"]],
                         ["01-01", "04-01", "07-01", "10-01"])
        self.assertEqual(self.orders(plan), [{}, {"n": 2}, {"n": 4}, {"n": 10}])
        self.assertIn("Apr 2027", self.read("out/expense-by-period.svg"))
        self.assertIn("--start", self.refused(*self.command[:-4]))

    def test_a_period_that_no_delivery_can_reach_is_missed_or_rented(self):
        offers = "node,gpus,cost_per_hour,lead_time,billing\nn,1,1,6mo,\n"
        plan = self.plan(offers, "count,gpus\n2,1\n", status=1)
        self.assertEqual([period["meets_targets"] for period in plan["schedule"]],
                         [True, False, True, True])
        self.assertIn("n cannot be delivered by then", plan["answer"])
        plan = self.plan(offers + "cloud,1,5,,per-use\n", "count,gpus\n2,1\n")
        self.assertEqual([counted(period["rent"]) for period in plan["schedule"]],
                         [{}, {"cloud": 2}, {}, {}])

    def test_early_orders_leave_the_power_that_later_ones_need(self):
        # Sixteen nodes in 22 kW are 2 cheap and 14 lean, though cheap ones would do at first.
        plan = self.plan(TWO_TYPES, None, "--target", "cluster.kw<=22")
        self.assertEqual(self.orders(plan), [{"cheap": 2}, {"lean": 2}, {"lean": 4}, {"lean": 8}])

    def test_options_that_need_periods(self):
        words = self.words(steps([1]), TWO_TYPES)
        self.assertIn("--periods", self.refused(*words, "--growth-per-period", 1.1))
        self.assertIn("10%", self.refused(*words, "--periods", 2, "--growth-per-period", 0.1))


class Remedies(PlanCase):
    OFFER = "node,model,gpus,sharing,labels,cost_per_hour\nn,A100-80GB,1,exclusive,p=a,3\n"

    def savings(self, *words):
        return {(each["change"], each["name"]): each["saves_per_hour"]
                for each in self.json(*words)["remedies"]}

    def test_sharing(self):
        words = self.words("gpu_memory\n" + "18GiB\n" * 4, self.OFFER)
        self.assertEqual(self.savings(*words),
                         {("sharing", "mig"): 9, ("sharing", "fractional"): 9})
        self.assertEqual(self.savings(*words, "--answer-only"), {})

    def test_opening_a_partition(self):
        words = self.words("gpus,selector\n" + "1,p=a\n" * 3, self.OFFER,
                           "count,gpus,labels\n2,1,p=b\n")
        self.assertEqual(self.savings(*words), {("selector", "p=a"): 6})

    def test_another_queue(self):
        # Shortest first, the mean wait is 1 min; in order it is over 6 h.
        words = self.words("arrival,duration,gpus\n0,10h,1\n0,1m,1\n0,1m,1\n", self.OFFER,
                           "gpus\n1\n")
        self.assertEqual(self.savings(*words, "--target", "wait_s.mean<=2m"), {("queue", "sjf"): 3})


class Page(PlanCase):
    def test_it_leads_with_the_decision_and_each_chart_has_its_csv(self):
        offers = ("node,model,gpus,price,life,cost_per_hour,billing\n"
                  "=own,L4,1,8760,1y,,\nrent,L4,1,,,3,per-use\n")
        self.packsim(*self.words(steps([4, 4, 4, 9]), offers, "model,gpus\nL4,1\n"), *AT_ONCE,
                     "--periods", 3, "--growth-per-period", "50%", "--out", "out")
        page = self.read("out/report.html")
        body = page[page.index("<body"):]
        self.assertIn(json.loads(self.read("out/plan.json"))["answer"], body)
        self.assertNotIn("wait_s", body[:body.index("What to order when")])
        charts = sorted(self.folder.glob("out/*.svg"))
        self.assertGreaterEqual(len(charts), 4)
        for chart in charts:
            self.assertGreater(len(self.rows(chart.with_suffix(".csv"))), 1)
        self.assertEqual([float(row["Expense a period"]) for row in
                          self.rows("out/expense-by-period.csv")][0], (3 + 3 * 5 / 4) * 2190)


class WordsOnRenting(PlanCase):
    def test_a_plan_that_rents_nothing_does_not_stand_by_renting(self):
        plan = self.json(*self.words(steps([10]), OWN + CLOUD), *AT_ONCE)
        self.assertEqual(counted(plan["add"]), {"own": 10})
        growth, = (each for each in plan["sensitivity"] if each["input"] == "growth")
        self.assertLess(growth["high"], 1.1)
        self.assertTrue(growth["above"]["misses_targets"])

    def test_a_long_last_job_thins_out_the_rent_and_is_warned_of(self):
        jobs = steps([1] * 10 + [5])
        self.assertNotIn("RentSpreadThin",
                         codes(self.json(*self.words(jobs, OWN + CLOUD), *AT_ONCE)))
        words = [*self.words(jobs + "10h,90h,1\n", OWN + CLOUD), *AT_ONCE]
        self.assertIn("RentSpreadThin", codes(self.json(*words)))
        self.assertIn("it could be 10 times as much", self.page(*words))

    def test_rent_that_is_saved_is_not_an_added_cost(self):
        # Today rents a mean of 3 nodes at 5. Owning 2 at 2 leaves a mean of 1 to rent.
        today = "count,model,gpus,cost_per_hour,billing\n9,L4,1,5,per-use\n"
        page = self.page(*self.words(steps([2, 2, 2, 6]), OWN, today), *AT_ONCE, "--currency", "$")
        self.assertIn("$9 an hour in all, or $78,840 a year. That is $52,560 a year less", page)
        self.assertRegex(page, r"s rented nodes \$5 ")
        self.assertNotIn("Added cost a year", page)

    def test_the_order_adds_up_and_no_purchase_is_listed_twice(self):
        offers = (OWN + CLOUD).replace("L4", "Homemade")
        page = self.page(*self.words(steps([2, 2, 2, 6]), offers), *AT_ONCE, "--currency", "$",
                         "--electricity", 0.25)
        self.assertIn("Electricity $1 ", page)
        curve = page[page.index("Spending less or more"):page.index("With one node fewer")]
        self.assertEqual(curve.count("2 × own"), 1)

    def test_rent_after_is_not_called_unused_when_it_rules_renting_out(self):
        plan = self.json(*self.words(steps([1, 1, 1, 4]), OWN + CLOUD), *AT_ONCE,
                         "--rent-after", "10m")
        self.assertEqual(counted(plan["add"]), {"own": 4})
        self.assertNotIn("UnusedOption", codes(plan))


class WordsOnBudget(PlanCase):
    def test_a_lease_does_not_hide_the_price_of_what_is_bought(self):
        words = [*self.words(steps([5]), OWN + LEASE), *AT_ONCE, "--budget", "40k",
                 "--currency", "$"]
        self.assertIn("2 × own + 3 × lease, with $35,040 to pay at once", self.said(*words))
        page = self.page(*words, "--periods", 2)
        self.assertIn("with $35,040 to pay in purchase prices", page)
        self.assertIn("Purchase price $35,040", page)

    def test_with_no_target_nothing_is_said_to_last(self):
        said = self.said(*self.words(steps([5]), OWN, TODAY), "--budget", "1k")
        self.assertIn("Buy nothing. That is the best that the budget buys. Mean wait: 2 h.", said)
        self.assertNotIn("10 times the jobs", said)

    def test_power_may_be_what_stops_the_spending(self):
        words = [*self.words(steps([4]), OWN, TODAY), "--target", "cluster.kw<=4", "--budget"]
        said = self.said(*words, "99k")
        self.assertIn("Mean wait: 30 min.", said)
        self.assertIn("another own, but the limit of 4 kW leaves no room", said)
        self.assertNotIn("leaves no room", self.said(*words, "20k"))


class WordsOnLimits(PlanCase):
    def test_a_limit_alone_does_not_bound_the_waits(self):
        said = self.said(*self.words(steps([9]), OWN, TODAY), "--target", "cluster.kw<=99")
        self.assertIn("No target limits how long jobs wait", said)

    def test_today_may_be_over_the_limit(self):
        said = self.said(*self.words(steps([2]), OWN, TODAY), *AT_ONCE,
                         "--target", "cluster.kw<=1", status=1)
        self.assertIn("Today's nodes alone take 2 kW", said)
        self.assertIn("At the limits", said)


class WordsOnPeriods(PlanCase):
    def test_a_late_delivery_is_not_blamed_on_the_supply(self):
        plan = self.json(*self.words(steps([2]), LATE, TODAY), *AT_ONCE, "--periods", 1, status=1)
        self.assertIn("The lead_time of own", plan["answer"])
        self.assertNotIn("max_count", plan["answer"])

    def test_the_answer_names_the_orders_even_if_the_last_period_is_missed(self):
        # The periods need 1, 3 and 7 more nodes, and the budget pays for 3.
        said = self.said(*self.words(steps([2]), OWN, TODAY), *AT_ONCE, "--periods", 3,
                         "--growth-per-period", 2, "--budget", "60k", "--currency", "$", status=1)
        self.assertIn("No purchase meets the target in the last period", said)
        self.assertIn("buy 3 × own for $52,560", said)
        self.assertIn(f"the same orders still cost ${(1 + 3 + 3) * 2 * 2190:,}", said)

    def test_power_may_hold_back_a_period_before_the_last(self):
        # Nothing can come in period 0. The old node leaves room for a second only once it is gone.
        plan = self.json(*self.words(steps([2]), LATE, "gpus,kw,retires\n1,4,6mo\n"), *AT_ONCE,
                         "--target", "cluster.kw<=5", "--periods", 3, status=1)
        self.assertEqual([period["meets_targets"] for period in plan["schedule"]],
                         [False, False, True])
        self.assertIn("The limit on power is what holds period 1 back.", plan["answer"])
