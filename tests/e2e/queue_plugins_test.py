"""A user's own queue and rescheduler: the examples, and plug-ins that break the contract."""

import os

from harness import ROOT
from mixed_loads import MixedLoadTest

STRICT = ("-std=c17", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
ONE = "node,model,gpus\nn,A100,1"
TEAMS = "job,arrival,duration,gpus,queue\nx1,0,250,1,x\nx2,0,50,1,x\ny1,10,150,1,y"
NODES = "node,count,model,gpus\nn,2,A100,4"
BLOCKED = """job,arrival,duration,gpus,preemptible
             a,0,1000,1,
             filler,0,50,3,
             b,0,1000,2,no
             big,60,100,4,"""
# The argument picks the behaviour, so that one build serves many tests.
SOURCE = r"""#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <packsim_queue.h>
struct own { const char *how; uint64_t random; uint32_t nodes; };
#define IS(word) (strcmp(((const struct own *)state)->how, word) == 0)
static bool begin(const struct ps_run_setup *setup, void **state, struct ps_error *error)
{
    *state = malloc(sizeof(struct own));
    uint32_t nodes = ps_fleet_size(setup->fleet)->nodes;
    *(struct own *)*state = (struct own){setup->argument, setup->seed, nodes};
    return true;
}
static uint32_t draw(struct own *own)
{ return (own->random = own->random * 6364136223846793005 + 1) >> 33; }
static double key(void *state, int64_t now_ms, const struct ps_progress *job)
{
    if (IS("crash")) abort();
    if (IS("flip")) return (now_ms < 60000 ? 1 : -1) * (double)job->job.id;
    return IS("nan") ? NAN : IS("random") ? draw(state) % 5 - 2.0
         : IS("left") ? job->job.duration_ms : IS("turns") ? job->held_ms : 0;
}
static int64_t round_ms(const void *state)
{ return IS("negative") ? -1 : IS("turns") ? 1000 : IS("random") || IS("flip") ? 60000 : 0; }
const struct ps_queue packsim_queue = {ABI, "mine", BACKFILL, PREEMPTS, begin, free, key, round_ms};
static void reschedule(void *state, const struct ps_round *round)
{
    uint32_t count = ((struct own *)state)->nodes;
    uint32_t nodes[] = {IS("node") ? 99 : draw(state) % count,
                        draw(state) % count, draw(state) % count};
    struct ps_node_set set = {nodes, IS("node") ? 1 : draw(state) % 4, draw(state) % 2};
    if (IS("index")) round->move(round, round->running_count, NULL);
    while (IS("retry") && !round->move(round, round->running_count, NULL)) continue;
    for (size_t i = 0; i < round->running_count; i++)
        if (round->running[i].movable != IS("pinned") && (!IS("random") || draw(state) % 3 == 0))
            round->move(round, i, &set);
}
const struct ps_rescheduler packsim_rescheduler = {ABI, "shuffler", begin, free, reschedule};
"""


def times(run):
    return {job: (row["start_s"], row["end_s"]) for job, row in run.jobs.items()}


class Plugins(MixedLoadTest):
    def build(self, backfill="PS_BACKFILL_ANY", preempts=0, abi="PS_QUEUE_ABI"):
        self.build_plugin(self.write("mine.c", SOURCE), "-O0", f"-DBACKFILL={backfill}",
                          f"-DPREEMPTS={preempts}", f"-DABI={abi}")

    def test_the_example_queue_serves_the_team_that_has_used_least(self):
        self.build_plugin(ROOT / "docs/examples/least_used.c", *STRICT)
        run = self.simulate(ONE, TEAMS, "--queue", "./mine.so:100")
        self.assertEqual([(float(row["start_s"]), float(row["end_s"]))
                          for job in ("x1", "y1", "x2") for row in run.placements[job]],
                         [(0, 100), (250, 400), (100, 250), (400, 450)])
        self.assertEqual((run.summary["settings"]["queue"],
                          run.summary["settings"]["queue_argument"]),
                         ("least-used", "100"))
        self.assertIn("least-used cannot begin: 'x' is no time",
                      self.error(ONE, TEAMS, "--queue", "./mine.so:x"))

        inputs = self.arguments(ONE, TEAMS, (), {})
        self.packsim("compare", *inputs, "--queue", "greedy,./mine.so:100,./mine.so:1000",
                     "--threads", 2, "--out", "compared", "--no-plots")
        self.assertEqual([(row["queue"], row["evictions.preemptions"])
                          for row in self.rows("compared/runs.csv")],
                         [("greedy", "0"), ("mine.so:100", "1"), ("mine.so:1000", "0")])
        plan = ("plan", *inputs, "--target", "wait_s.max<=400s",
                "--add", self.write("add.csv", "node,model,gpus,cost_per_hour\nmore,A100,1,1\n"))
        self.assertEqual(self.json(*plan, "--queue", "./mine.so:100")["add"], [])
        self.assertIsNone(self.json("explain", *inputs, "--job", "y1", "--queue",
                                    "./mine.so")["jobs_ahead"])

    def test_the_manuals_queue_builds_and_preempts(self):
        page = (ROOT / "docs/internals/extending.md").read_text(encoding="utf-8")
        source = page.split("### A queue as a plug-in")[1].split("```c\n")[1].split("```")[0]
        self.build_plugin(self.write("mine.c", source), "-Wall", "-Werror")
        run = self.simulate(ONE, TEAMS.replace("10,150", "60,150"), "--queue", "./mine.so")
        self.assertEqual([float(run.jobs[job]["end_s"]) for job in ("x2", "y1", "x1")],
                         [50, 210, 450])

    def test_the_example_rescheduler_frees_a_node(self):
        self.build_plugin(ROOT / "docs/examples/lone_jobs.c", *STRICT)
        run = self.simulate(NODES, BLOCKED, "--defragment", "100s", "--rescheduler", "./mine.so",
                            "--move-cost", "10s")
        self.assertEqual([float(run.jobs["big"]["start_s"]), float(run.jobs["a"]["end_s"])],
                         [100, 1010])
        self.assertEqual(run.summary["settings"]["rescheduler"], "lone-jobs")
        self.assertIn("give --defragment", self.error(NODES, BLOCKED, "--rescheduler", "./mine.so"))
        self.assertIn("is not a queue", self.error(NODES, BLOCKED, "--queue", "./mine.so"))

    def test_a_scenario_needs_permission_and_check_sees_a_rebuild(self):
        self.build()
        self.arguments(ONE, TEAMS, (), {})
        for keys, name in (("queue: ./mine.so:same", "queue-plugin"),
                           ("defragment: 1m\nrescheduler: ./mine.so:random", "rescheduler")):
            self.write("s.yaml", f"cluster: nodes.csv\nworkload: jobs.csv\n{keys}\n")
            self.assertIn("--allow-plugins", self.refused("run", "s.yaml"))
            self.packsim("run", "s.yaml", "--allow-plugins", "--out", name, "--no-plots")
            with open(self.folder / "mine.so", "ab") as library:
                library.write(b"\0")
            checked = self.json("check", "s.yaml", "--allow-plugins", "--baseline", name)
            self.assertEqual([change["name"] for change in checked["changed"]],
                             [f"inputs.other.{name}"])

    def test_each_form_gives_what_its_built_in_twin_does(self):
        for backfill, preempts, how, twin in (("PS_BACKFILL_NONE", 0, "same", "fifo"),
                                              ("PS_BACKFILL_EASY", 0, "same", "easy"),
                                              ("PS_BACKFILL_ANY", 0, "same", "greedy"),
                                              ("PS_BACKFILL_ANY", 1, "left", "srtf")):
            self.build(backfill, preempts)
            for seed in range(3):
                self.assertEqual(times(self.mixed(seed, "--queue", f"./mine.so:{how}")),
                                 times(self.mixed(seed, "--queue", twin)), (twin, seed))

    def test_a_round_changes_who_is_first_in_line(self):
        self.build("PS_BACKFILL_NONE")
        run = self.simulate("node,model,gpus\nn,A100,2",
                            "job,arrival,duration,gpus\na,0,100,1\nb,1,10,2\nc,2,10,1",
                            "--queue", "./mine.so:flip")
        self.assertEqual([float(run.jobs[job]["start_s"]) for job in "abc"], [0, 100, 60])

    def test_random_answers_break_nothing(self):
        for backfill, preempts in (("PS_BACKFILL_EASY", 0), ("PS_BACKFILL_ANY", 1)):
            self.build(backfill, preempts)
            for seed in range(int(os.environ.get("PACKSIM_SEEDS", 5))):
                run = self.mixed(seed, "--queue", "./mine.so:random", "--defragment", "45s",
                                 "--rescheduler", "./mine.so:random", "--move-cost", "3s")
                self.assertGreater(run.summary["evictions"]["moves"], 0)

    def test_illegal_answers_name_the_plugin(self):
        self.build(preempts=1)
        for how, words in (("nan", "mine gave the job x1 a key that is not a number"),
                           ("negative", "mine asks for rounds of -1 ms"),
                           ("crash", "the plug-in ./mine.so crashed")):
            self.assertIn(words, self.error(ONE, TEAMS, "--queue", f"./mine.so:{how}"))
        self.assertIn("times in a row before it could work",
                      self.error(ONE, TEAMS, "--queue", "./mine.so:turns", "--preempt-cost", "1m"))
        for how, words in (("index", "not among the running"), ("pinned", "not movable"),
                           ("node", "node that does not exist"),
                           ("retry", "not among the running")):
            message = self.error(NODES, BLOCKED, "--defragment", "1m", "--rescheduler",
                                 f"./mine.so:{how}")
            self.assertRegex(message, f"shuffler asked for a move .*{words}")

    def test_tables_that_break_the_contract_are_refused(self):
        for settings, words in (({"abi": 7}, "interface version 7"),
                                ({"backfill": 9}, "unknown .backfill"),
                                ({"backfill": 1, "preempts": 1}, "cannot hold jobs back")):
            self.build(**settings)
            self.assertIn(words, self.error(ONE, TEAMS, "--queue", "./mine.so:same"))
        for fields, option, words in ((', "x"', "--queue", "has no key"),
                                      ("", "--queue", "no name"),
                                      (', "x"', "--rescheduler", "does nothing")):
            kind = option[2:]
            table = f"const struct ps_{kind} packsim_{kind} = {{1{fields}}};"
            self.build_plugin(self.write("mine.c", f"#include <packsim_queue.h>\n{table}\n"))
            self.assertIn(words, self.error(ONE, TEAMS, option, "./mine.so", "--defragment", "1m"))
