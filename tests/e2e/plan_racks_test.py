"""Node types that come in racks; spares, faults and drains of whole domains; rented racks."""

import re

from harness import ROOT
from scheduling import SystemTest, messages, table

TYPES = """node,model,gpus,per_rack,cost_per_hour,max_count,price,life,kw
           tray,T4,4,3,{},{},{},1y,2
           box,T4,8,,{},,{},1y,5"""
TWO_RACKS = "node,count,model,gpus,per_rack\nn,4,T4,4,2"
GANG = "job,arrival,duration,gpus,replicas,within\n"


def added(plan):
    return {each["node"]: (each["count"], each.get("racks")) for each in plan["add"]}


class Planning(SystemTest):
    def plan(self, jobs, *options, types=None, status=0):
        self.write("types.csv", table(types or TYPES.format(0, "", 8760, 0, 17520)))
        return self.json("plan", "--add", "types.csv", "--workload",
                         self.write("jobs.csv", table(jobs)), *options, status=status)

    def test_the_manuals_example_and_its_cluster(self):
        page = (ROOT / "docs/commands/plan.md").read_text(encoding="utf-8")
        section = page[page.index("## Racks and gangs"):]
        types, jobs = re.findall(r"```csv\n(.*?)```", section, re.DOTALL)[:2]
        rows = re.findall(r"^\| `(--\S+) (\S+)` \| (.*?) \| ([\d,]+) \|", section, re.MULTILINE)
        self.assertEqual(len(rows), 3)
        for option, value, answer, cost in rows:
            plan = self.plan(jobs, "--target", "wait_s.max<=0", "--topology", "rack", option, value,
                             "--out", "out", "--no-plots", types=types)
            self.assertIn(f"Add {answer}, for {cost} an hour", plan["answer"])
            self.assertTrue(plan["proved"])
            again = [option, value] * (option == "--locality")
            run = self.json("run", "--cluster", "out/cluster.csv", "--workload", "jobs.csv",
                            "--topology", "rack", *again)
            for key in ("jobs", "wait_s", "utilization", "cluster"):
                self.assertEqual(run[key], plan["summary"][key])

    def test_price_power_budget_and_supply_go_by_whole_racks(self):
        jobs = GANG + "a,0,100,4,2,rack\nb,0,100,4,2,rack"
        now = ("--target", "wait_s.max<=0")
        only_trays = TYPES.format(0, "{}", 8760, 0, 876000)
        plan = self.plan(jobs, *now, types=only_trays.format(""))
        self.assertEqual((added(plan), plan["purchase_price"]), ({"tray": (6, 2)}, 6 * 8760))
        self.assertEqual((plan["cost_per_hour"], plan["lower_bound_cost_per_hour"]), (6, 4))
        plan = self.plan(jobs, *now, types=only_trays.format(5))
        self.assertEqual(added(plan), {"tray": (3, 1), "box": (1, None)})
        self.assertIn("allows 1 whole rack", messages(plan, "PerRack"))
        plan = self.plan(jobs, *now, "--target", "cluster.kw<=11", types=only_trays.format(""))
        self.assertEqual(added(plan), {"tray": (3, 1), "box": (1, None)})
        plan = self.plan(jobs, "--budget", 5 * 8760, types=only_trays.format(""))
        self.assertEqual(added(plan), {"tray": (3, 1)})

    def test_a_rack_is_weighed_against_rent_node_for_node(self):
        self.plan(GANG + "a,0,1000,4,3,rack\nb,0,100,4,2,rack", "--target", "wait_s.max<=0",
                  types="node,model,gpus,per_rack,cost_per_hour,billing\n"
                        "tray,T4,4,3,1,\ncloud,T4,4,3,4,per-use")
        said = " ".join(self.packsim("plan", "--add", "types.csv", "--workload", "jobs.csv",
                                     "--target", "wait_s.max<=0").stdout.split())
        self.assertIn("Add 1 rack of tray (3 nodes), and rent up to 1 rack of cloud (3 nodes) as "
                      "needed: 3.80 an hour", said)
        self.assertIn("once it is in use 25.0% of the time", said)

    def test_a_type_without_racks_is_said_to_be_judged_unlike_one_with(self):
        plan = self.plan(GANG + "a,0,100,4,2,rack", "--target", "wait_s.max<=0", "--spare", "1rack")
        self.assertRegex(" ".join(plan["assumptions"]),
                         "racks of 3 for tray.*node of box is a rack by itself.*loses only one")
        self.assertEqual(messages(plan, "UnlabelledNodes"), "")

    def test_owned_nodes_in_no_rack_are_said_to_fail_singly(self):
        today = self.write("today.csv", "node,count,model,gpus,rack\na,3,T4,4,\nb,2,T4,4,r\n")
        plan = self.plan("job,duration,gpus\na,100,4", "--target", "wait_s.max<=0", "--spare",
                         "1rack", "--cluster", today)
        self.assertIn("No rack is known for 3 of today's nodes", " ".join(plan["assumptions"]))

    def test_a_schedule_orders_racks(self):
        plan = self.plan(GANG + "a,0,100,4,3,rack", "--target", "wait_s.max<=0", "--periods", 2,
                         "--growth-per-period", 2)
        self.assertEqual(added(plan), {"tray": (6, 2)})

    def test_a_bought_rack_never_takes_an_owned_ones_name(self):
        self.write("own.csv", "node,model,gpus,rack\no,T4,4,tray-rack-0\n")
        plan = self.plan(GANG + "a,0,100,4,4,rack", "--cluster", "own.csv",
                         types="node,model,gpus,per_rack,cost_per_hour\ntray,T4,4,3,1", status=1)
        self.assertTrue(plan["proved"])
        self.assertIn("No rack, today or on offer, can hold a (", plan["answer"])
        self.assertLess(plan["search"]["trials"], 10)

    def test_a_rack_is_a_domain_of_the_innermost_level_where_none_is_named_rack(self):
        self.write("own.csv", "node,model,gpus,labels\no,T4,4,nvidia.com/gpu.clique=1\n")
        plan = self.plan(GANG + "a,0,100,4,3,nvidia.com/gpu.clique", "--cluster", "own.csv")
        self.assertEqual(added(plan), {"tray": (3, 1)})

    def test_the_blame_goes_to_the_supply_of_the_type_that_would_do(self):
        plan = self.plan(GANG + "a,0,100,4,3,rack", types=TYPES.format(1, 0, "", 1, ""), status=1)
        self.assertIn("The supply of tray", plan["answer"])

    def test_spare_racks_however_they_are_written(self):
        for spare, racks in [("rack", 2), ("1rack", 2), ("2 racks", 3), ("rack:2", 3),
                             ("rack=1", 2), ("0racks", 1)]:
            plan = self.plan(GANG + "a,0,100,4,3,rack", "--spare", spare)
            self.assertEqual(added(plan), {"tray": (3 * racks, racks)}, spare)
            if racks > 1:
                self.assertEqual(plan["spare"]["worst_domains"],
                                 [f"tray-rack-{i}" for i in range(racks - 1)])
                self.assertEqual(len(plan["spare"]["worst"]), 3 * (racks - 1))
        for spare, words in [("1row", "no node has the level 'row'"), ("rack:x", "--spare")]:
            self.assertIn(words, self.refused("plan", "--add", "types.csv", "--workload",
                                              "jobs.csv", "--spare", spare))

    def test_the_worst_node_to_lose_may_differ_only_in_its_domain(self):
        self.write("own.csv", "node,model,gpus,labels\n" + "".join(
            f"n{i},T4,4,pod={pod}\n" for i, pod in enumerate("abcc")))
        plan = self.json("plan", "--cluster", "own.csv", "--spare", 1, "--target", "nofit.count<=0",
                         "--workload", self.write("jobs.csv", GANG + "a,0,100,4,2,pod\n"), status=1)
        self.assertIn(plan["spare"]["worst"], (["n2"], ["n3"]))

    def test_growth_and_load_copy_a_gang_whole_as_another_gang(self):
        jobs = "job,arrival,duration,gpus,gang\n" + "".join(
            f"{row}{i},{1000 * i},100,{gpus},g{i}\n" for i in range(4)
            for row, gpus in (("head", 1), ("body", 4)))
        self.write("own.csv", "node,count,model,gpus\no,8,T4,8\n")
        for options in (("--growth", 1.5, "--growth-mode", "independent"),
                        ("--load", 0.9, "--mode", "fill")):
            self.plan(jobs, *options, "--cluster", "own.csv", "--out", "out", "--no-plots")
            gangs = {}
            for row in self.rows("out/workload.csv"):
                gangs.setdefault(row["gang"], []).append((row["gpus"], row["arrival"]))
            self.assertGreaterEqual(len(gangs), 6)
            for rows in gangs.values():
                self.assertEqual(sorted(rows), [("1", rows[0][1]), ("4", rows[0][1])])

    def test_an_elastic_job_needs_only_its_minimum(self):
        plan = self.plan("job,arrival,duration,gpus,replicas,min_replicas\na,0,100,8,6,1",
                         "--target", "wait_s.max<=0")
        self.assertEqual((added(plan), plan["lower_bound_cost_per_hour"]), ({"box": (1, None)}, 2))

    def test_a_repack_keeps_a_gang_in_its_rack(self):
        self.write("own.csv", "node,model,gpus,rack\na,T4,4,r1\nb,T4,4,r1\nc,T4,4,r2\n")
        for level, to in (("", "c"), ("rack", "b")):
            self.write("pods.csv", "job,gpus,node,gang,gang_within,preemptible\n"
                                   f"x,1,a,g,{level},yes\ny,2,b,g,{level},no\nz,3,c,,,no\n")
            self.packsim("plan", "--cluster", "own.csv", "--running", "pods.csv", "--out", "out",
                         "--no-plots")
            self.assertEqual(self.rows("out/moves.csv"), [{"job": "x", "from": "a", "to": to}])

    def test_the_page_has_a_section_on_repacking_only_if_something_moves(self):
        self.write("own.csv", "node,model,gpus\na,T4,4\nb,T4,4\n")
        for gpus, moves in (2, True), (3, False):
            self.write("pods.csv", f"job,gpus,node,preemptible\nx,2,a,yes\ny,{gpus},b,yes\n")
            self.packsim("plan", "--cluster", "own.csv", "--running", "pods.csv", "--out", "out")
            page = (self.folder / "out/report.html").read_text(encoding="utf-8")
            self.assertEqual("Repacking what runs now" in page, moves)


class Clusters(SystemTest):
    def test_per_rack_lays_out_a_counted_row(self):
        self.write("n.csv", "node,count,model,gpus,per_rack,rack\na,5,T4,4,2,\nb,2,T4,4,1,r\n"
                            "c[1-2],,T4,4,2,r\nd,1,T4,4,,r-1\n")
        self.packsim("inspect", "--cluster", "n.csv", "--out", "out")
        racks = [row["rack"] for row in self.rows("out/cluster.csv")
                 for _ in range(int(row["count"]))]
        self.assertEqual(racks, "a-rack-0 a-rack-0 a-rack-1 a-rack-1 a-rack-2 r-0 r-2 r-3 r-3 "
                                "r-1".split())

    def test_an_event_may_name_a_domain(self):
        jobs = "job,arrival,duration,gpus\n" + "".join(f"j{i},0,100,4\n" for i in range(4))
        for head, cells in [("node", "n-rack-1"), ("node", "rack=n-rack-1"), ("rack", "n-rack-1"),
                            ("domain", "n-rack-1"), ("level,domain", "rack,n-rack-1"),
                            ("node,rack", ",n-rack-[1-1]")]:
            self.write("e.csv", f"time,{head},event\n10,{cells},down\n20,{cells},up\n")
            run = self.simulate(TWO_RACKS, jobs, "--events", "e.csv")
            self.assertEqual([job["end_s"] for job in run.jobs.values()],
                             ["100", "100", "120", "120"], head)
        self.write("e.csv", "time,node,rack,event\n10,n-3,n-rack-1,down\n")
        run = self.simulate(TWO_RACKS, jobs, "--events", "e.csv")
        self.assertEqual(run.summary["faults"]["count"], 1)

    def test_a_domain_must_be_named_clearly(self):
        nodes = "node,model,gpus,rack,labels\na,T4,4,1,block=x\nb,T4,4,1,block=y"
        options = ("--events", "e.csv", "--topology", "block,rack")
        jobs = "job,arrival,duration,gpus\nj,0,100,4"
        for name, words in (("1", '"rack=y/1"'), ("rack=2", "no node or domain")):
            self.write("e.csv", f"time,node,event\n10,{name},down\n")
            self.assertRegex(self.error(nodes, jobs, *options), "e.csv:2.*" + words)
        for name in ("x", "x/1", "block=x"):
            self.write("e.csv", f"time,node,event\n10,{name},down\n")
            self.assertEqual(self.simulate(nodes, jobs, *options).placements["j"][-1]["node"], "b")

    def test_seeded_faults_take_a_rack_at_once_and_as_often_as_a_node(self):
        jobs = "job,arrival,duration,gpus\n" + "".join(f"j{i},0,400h,4\n" for i in range(4))
        faults = ("--mtbf", "1h", "--mttr", "1m", "--checkpoint", "1m", "--fault-domain")
        run = self.simulate(TWO_RACKS, jobs, *faults, "rack")
        ends = {}
        for row in sum(run.placements.values(), []):
            if float(row["end_s"]) < 390 * 3600:
                ends.setdefault(row["end_s"], set()).add(row["node"])
        self.assertEqual({frozenset(nodes) for nodes in ends.values()},
                         {frozenset({"n-0", "n-1"}), frozenset({"n-2", "n-3"})})
        self.assertAlmostEqual(len(ends), 2 * 390 * 60 / 61, delta=4 * 28)
        self.assertEqual(run.summary["settings"]["fault_domain"], "rack")
        self.assertIn("no node has the level", self.error(TWO_RACKS, jobs, *faults, "row"))
        self.assertIn("--mtbf", self.error(TWO_RACKS, jobs, "--fault-domain", "rack"))

    def test_a_drain_of_a_rack(self):
        self.write("pods.csv", "job,gpus,node\nx,4,n-0\ny,4,n-1\nz,4,n-2\n")
        drains = self.inspect(TWO_RACKS, None, "--running", "pods.csv", "--drain", "rack=n-rack-0",
                              "--drain", "n-1")["drain"]
        self.assertEqual([(each["node"], each["moved"], each["stuck"]) for each in drains],
                         [("n-0", 1, 0), ("n-1", 0, 1)])

    def test_a_gang_rents_a_rack_that_holds_it_and_no_other_node(self):
        nodes = """node,count,model,gpus,per_rack,billing,startup,cost_per_hour
                   n,9,T4,4,3,per-use,10,1"""
        run = self.simulate(nodes, GANG + "a,0,100,4,2,rack\nb,0,100,4,3,rack\nc,0,100,4,3,rack")
        self.assertEqual([job["start_s"] for job in run.jobs.values()], ["10"] * 3)
        for rows in run.placements.values():
            self.assertEqual(len({int(row["node"][2:]) // 3 for row in rows}), 1)
        self.assertEqual(run.summary["renting"]["peak_nodes"], 8)

    def test_an_elastic_job_rents_only_its_minimum(self):
        run = self.simulate("node,count,model,gpus,billing,cost_per_hour\nn,4,T4,1,per-use,1",
                            "job,arrival,duration,gpus,replicas,min_replicas\na,0,100,1,4,2")
        self.assertEqual((run.jobs["a"]["end_s"], run.summary["renting"]["peak_nodes"]), ("200", 2))

    def test_a_gang_of_unlike_rows_rents_from_two_pools(self):
        run = self.simulate("""node,count,model,gpus,billing,startup,cost_per_hour
                               t,3,T4,1,per-use,10,1
                               a,3,A10,1,per-use,20,2""",
                            """job,arrival,duration,gpus,replicas,models,gang
                               head,0,200,1,1,A10,g
                               body,0,100,1,3,T4,g""")
        self.assertEqual([job["start_s"] for job in run.jobs.values()], ["20", "20"])
