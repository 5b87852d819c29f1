"""A user's own policy: the manual's example, and plug-ins that break the contract."""

import shlex

from harness import ROOT, ProgramTest

EXAMPLE = ROOT / "docs/examples/cpu_guard.c"
PLUGIN = """#include <packsim.h>
static int32_t score(const void *state, struct ps_offer *offer) { %s; return 0; }
static size_t choose(const void *state, const struct ps_candidate *nodes, size_t count, uint64_t d)
{ return %s; }
const struct ps_policy %s = {.abi = %s, .name = "mine", .score = score, .choose = choose};
"""


class OwnPolicy(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("nodes.csv", "node,model,gpus,cpu\nlean,T4,3,16\nrich,T4,4,64\n")
        self.write("jobs.csv", "job,gpus,cpu\na,2,12\n")
        self.command = ["run", "--cluster", "nodes.csv", "--workload", "jobs.csv", "--no-plots"]

    def build_broken(self, picks="", choice="0", symbol="packsim_policy", abi="PS_POLICY_ABI"):
        self.build_plugin(self.write("mine.c", PLUGIN % (picks, choice, symbol, abi)))

    def node(self, policy, *options):
        self.packsim(*self.command, "--policy", policy, "--out", "out", *options)
        return self.rows("out/placements.csv")[0]["node"]

    def test_the_example_builds_cleanly_and_follows_its_argument(self):
        self.build_plugin(EXAMPLE, "-std=c17", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
        # On the lean node the job would leave one GPU with four cores.
        for engine in ("fast", "scan"):
            self.assertEqual(self.node("./mine.so", "--engine", engine), "lean")
            self.assertEqual(self.node("./mine.so:5", "--engine", engine), "rich")
        self.assertIn("cores for each GPU", self.refused(*self.command, "--policy", "./mine.so:x"))

    def test_the_manuals_policy_passes_its_gates_until_it_costs_more(self):
        page = (ROOT / "docs/methods/policies.md").read_text(encoding="utf-8")
        self.build_plugin(self.write("mine.c", page.split("```c\n")[1].split("```")[0]), "-Wall", "-Werror")
        gates = page.split("### Gating")[1].replace("\\\n", "").replace("tightest.so", "mine.so")
        commands = [shlex.split(line)[1:] for line in gates.splitlines() if line.startswith("packsim")]
        self.assertEqual(len(commands), 5)
        for words in commands:
            self.packsim(*words)
        self.build_plugin("mine.c", "-O0")
        self.assertEqual([change["name"] for change in self.json(*commands[-1])["changed"]],
                         ["inputs.other.plugin"])
        limits = self.json(*commands[-1], "--engine", "scan", status=1)["limits"]
        self.assertEqual([limit["metric"] for limit in limits if limit["verdict"] != "met"],
                         ["work.scores", "work.node_checks"])

    def test_the_manual_lists_every_policy(self):
        page = (ROOT / "docs/methods/policies.md").read_text(encoding="utf-8")
        for policy in self.json("list", "policies"):
            self.assertRegex(page, rf"`{policy['name']}[`\[]")

    def test_traits_and_not_names_turn_consolidation_off(self):
        def consolidates(name, traits=""):
            source = (PLUGIN % ("", "0", "packsim_policy", "PS_POLICY_ABI")).replace("mine", name)
            self.build_plugin(self.write("mine.c", source + traits))
            found = self.json("run", "--cluster", "nodes.csv", "--workload", "jobs.csv", "--queue",
                              "fair", "--policy", "./mine.so")
            return found["evictions"]["moves"] > 0

        # b is left alone on one node and d on the other, so e fits only if one of them moves.
        self.write("nodes.csv", "node,count,model,gpus\nn,2,T4,2\n")
        self.write("jobs.csv", "job,arrival,duration,gpus\na,0,5,1\nb,0,99,1\nc,0,5,1\nd,0,99,1\n"
                   "e,9,5,2\n")
        self.assertTrue(consolidates("no-spread"))
        self.assertFalse(consolidates("mine", "const uint32_t packsim_policy_traits = PS_POLICY_SPREADS;"))

    def test_another_interface_version_is_refused(self):
        self.build_broken(abi="PS_POLICY_ABI + 1")
        self.assertIn("rebuild", self.refused(*self.command, "--policy", "./mine.so"))

    def test_a_missing_symbol_is_refused(self):
        self.build_broken(symbol="my_policy")
        self.assertIn("packsim_policy", self.refused(*self.command, "--policy", "./mine.so"))

    def test_an_illegal_choice_is_refused_and_gives_no_result(self):
        self.build_broken()
        self.assertEqual(self.node("./mine.so"), "lean")
        for fault in ({"picks": "offer->picks[0] = offer->option_count"},
                      {"picks": "offer->picks[1] = offer->picks[0]"}, {"choice": "count"}):
            self.build_broken(**fault)
            for engine in ("fast", "scan"):
                with self.subTest(engine=engine, **fault):
                    message = self.refused(*self.command, "--policy", "./mine.so", "--engine",
                                           engine, "--out", "bad")
                    self.assertRegex(message, "policy.*(offered|illegal)")
                    self.assertFalse((self.folder / "bad/summary.json").exists())
