"""Policies that see time, as plug-ins and as commands, and what --estimates tells them."""

import json
import math
import os
import random
import shlex
import statistics
import sys

from harness import ROOT, ProgramTest

EXAMPLES = ROOT / "docs/examples"
PYTHON = shlex.quote(sys.executable)

# First fit, which aborts unless the tenants that it is shown are what the nodes have booked.
AUDITOR = """#include <assert.h>
#include <packsim.h>
#include <stdlib.h>
struct books { int64_t holds, now_ms; };
static bool begin(const void *prepared, const struct ps_cluster *cluster, void **state,
                  struct ps_error *error)
{ *state = calloc(1, sizeof(struct books)); return true; }
static int32_t score(const void *state, const struct ps_moment *moment, struct ps_offer *offer)
{
    size_t count;
    const struct ps_tenant *tenants = ps_node_tenants(moment->cluster, offer->node, &count);
    int64_t share = 0, cpu = 0;
    for (size_t i = 0; i < count; i++) {
        share += tenants[i].share;
        cpu += tenants[i].cpu_milli;
        assert(tenants[i].start_ms <= moment->now_ms && tenants[i].end_ms >= tenants[i].start_ms);
    }
    assert(share + offer->node->free_share == offer->node->device_count * PS_GPU);
    assert(cpu + offer->node->free_cpu_milli == offer->node->type->spec->cpu_milli);
    assert(moment->now_ms >= ((const struct books *)state)->now_ms);
    /* The workload gives each job the priority 10 x its GPUs, so the job must be the request's. */
    assert(moment->job->id == UINT32_MAX || moment->job->priority == 10 * offer->request->gpus);
    ps_offer_pick_first(offer);
    return 0;
}
static void count(struct books *books, const struct ps_moment *moment,
                  const struct ps_booking *booking, int sign)
{
    size_t holds;
    ps_booking_holds(booking, &holds);
    books->holds += sign * (int64_t)holds;
    books->now_ms = moment->now_ms;
}
static void started(void *state, const struct ps_moment *moment, const struct ps_booking *booking)
{ count(state, moment, booking, 1); }
static void left(void *state, const struct ps_moment *moment, const struct ps_booking *booking,
                 bool finished)
{ count(state, moment, booking, -1); }
static void end(void *state) { assert(((struct books *)state)->holds == 0); free(state); }
const struct ps_timed_policy packsim_timed_policy = {
    {PS_TIMED_POLICY_ABI, "auditor"}, .begin = begin, .end = end, .score = score,
    .started = started, .left = left};
"""

FAULTY = """#include <packsim.h>
#include <stdlib.h>
#include <string.h>
static volatile int *volatile nowhere;
static int deep(volatile char *up) { volatile char pad[999] = {*up}; return deep(pad) + pad[1]; }
static bool prepare(const struct ps_policy_setup *setup, void **state, struct ps_error *error)
{ *state = (void *)setup->argument; return true; }
static bool begin(const void *fault, const struct ps_cluster *cluster, void **state,
                  struct ps_error *error)
{ *state = (void *)fault; strcpy(error->message, "no licence"); return strcmp(fault, "begin"); }
static bool decide(void *fault, const struct ps_moment *moment, struct ps_offer *offers,
                   size_t count, size_t *chosen, struct ps_error *error)
{
    if (!strcmp(fault, "null")) *nowhere = 1;
    if (!strcmp(fault, "abort")) abort();
    if (!strcmp(fault, "exit")) exit(0);
    if (!strcmp(fault, "deep")) *chosen = deep(fault);
    if (!strcmp(fault, "node")) *chosen = count;
    if (!strcmp(fault, "pick")) offers->picks[0] = 99;
    return true;
}
const struct ps_timed_policy packsim_timed_policy = {
    {%s, "faulty", .prepare = prepare}, .begin = begin, %s};
"""


class Timed(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("nodes.csv", "node,model,gpus,cpu\nleft,T4,3,64\nright,T4,4,64\n")
        self.write("jobs.csv", "job,arrival,duration,time_limit,gpus,queue\n"
                   "brief,1000,100,400,2,a\nlong,1010,9000,,2,b\nlast,1020,8000,,1,b\n")
        self.command = ["run", "--cluster", "nodes.csv", "--workload", "jobs.csv", "--no-plots"]

    def nodes(self, policy, *options):
        self.packsim(*self.command, "--policy", policy, "--out", "out", *options)
        return [row["node"] for row in self.rows("out/placements.csv")]

    def lines(self, *options):
        self.write("log.sh", 'while read -r line; do printf "%s\\n" "$line" >&2; echo 0; done')
        done = self.packsim(*self.command, "--policy", "exec:sh log.sh", "--quiet", *options)
        return [json.loads(line) for line in done.stderr.splitlines()]

    def busy_cluster(self, seed):
        draw = random.Random(seed)
        self.write("nodes.csv", "node,count,model,gpus,cpu,rack\na,3,T4,4,32,x\nb,3,T4,8,48,y\n")
        rows, clock = ["job,arrival,duration,gpus,cpu,priority,replicas,min_replicas,gang"], 0
        for job in range(120):
            clock += draw.randrange(200)
            form = draw.choice(["plain", "plain", "plain", "elastic", "rows"])
            gpus = draw.choice([0.25, 0.5, 1, 2, 4])
            for row in range(2 if form == "rows" else 1):
                rows.append(f"j{job}-{row},{clock},{draw.randrange(4000)},{gpus},"
                            f"{draw.randrange(1, 8)},{10 * math.ceil(gpus)},"
                            f"{3 if form == 'elastic' else draw.choice([1, 1, 2])},"
                            f"{1 if form == 'elastic' else ''},"
                            f"{f'g{job}' if form == 'rows' else ''}")
        self.write("jobs.csv", "\n".join(rows) + "\n")


class Examples(Timed):
    def test_a_long_job_joins_the_long_tenant_only_if_durations_are_known(self):
        self.build_plugin(EXAMPLES / "ends_together.c", "-std=c17", "-Wall", "-Wextra", "-Werror")
        # The left node is the fuller, 1 GPU free against 2, but ln(8060 / 440) is over 1.
        for policy in ("./mine.so", f"exec:{PYTHON} {EXAMPLES / 'ends_together.py'}"):
            self.assertEqual(self.nodes(policy)[-1], "right")
            self.assertEqual(self.nodes(policy, "--estimates", "none")[-1], "left")
            self.assertEqual(self.nodes(policy, "--mode", "fill")[-1], "left")

    def test_the_two_examples_place_alike(self):
        self.build_plugin(EXAMPLES / "ends_together.c")
        self.busy_cluster(1)
        command = f"exec:{PYTHON} {EXAMPLES / 'ends_together.py'}"
        expected = self.nodes("./mine.so", "--engine", "scan")
        self.assertEqual(self.nodes("./mine.so"), expected)
        self.assertEqual(self.nodes(command), expected)


class WhatAPolicySees(Timed):
    def test_tenants_follow_the_bookings_under_every_queue(self):
        self.build_plugin(self.write("auditor.c", AUDITOR))
        for seed, queue in enumerate(row["name"] for row in self.json("list", "queues")):
            with self.subTest(queue=queue):
                self.busy_cluster(seed)
                options = ["--queue", queue, "--mtbf", "3h", "--mttr", "5m", "--checkpoint", "5m"]
                self.assertEqual(self.nodes("./mine.so", *options),
                                 self.nodes("first-fit", *options))

    def test_the_lines_of_a_worked_example(self):
        first, second, third = self.lines()
        self.assertEqual([len(kind["devices"]) for kind in first["setup"]["types"]], [3, 4])
        self.assertEqual([(shape["gpus"], shape["count"]) for shape in first["setup"]["shapes"]],
                         [(2, 2), (1, 1)])
        self.assertNotIn("setup", second)
        self.assertEqual(second["events"],
                         [{"event": "started", "time_s": 0, "job": 0, "nodes": [0]}])
        self.assertEqual(third["time_s"], 20)
        self.assertEqual(third["job"], {"id": 2, "name": "last", "queue": "b", "priority": 50,
                                        "members": 1, "arrival_s": 20, "duration_s": 8000,
                                        "endless": False})
        left, right = third["candidates"]
        self.assertEqual(left["free"], [0, 0, 1])
        self.assertEqual(left["options"], [{"device": 2, "share": 1}])
        self.assertEqual([tenant["end_s"] for tenant in left["tenants"] + right["tenants"]],
                         [400, 400, 9010, 9010])

    def test_empty_nodes_are_listed_once_and_evictions_are_told(self):
        self.write("nodes.csv", "node,count,model,gpus\nn,5,T4,2\n")
        self.write("events.csv", "time,node,event\n1015,n-0,down\n")
        lines = self.lines("--events", "events.csv")
        self.assertEqual([(each["node"], each["alike"]) for each in lines[1]["candidates"]],
                         [(1, 4)])
        self.assertEqual(lines[2]["events"][-1]["event"], "evicted")

    def test_each_kind_of_estimate(self):
        for kind, expected in (("time-limit", 400), ("exact", 100), ("noisy:0", 100),
                               ("none", None)):
            job = self.lines("--estimates", kind)[0]["job"]
            self.assertEqual((job["duration_s"], job["endless"]), (expected, False))
        self.assertTrue(self.lines("--mode", "fill", "--estimates", "none")[0]["job"]["endless"])

    def test_noisy_estimates_are_lognormal_and_follow_the_seed(self):
        self.write("jobs.csv", "arrival,duration,gpus\n" + "".join(
            f"{1000 * job},1000,1\n" for job in range(900)))
        errors = [[math.log(line["job"]["duration_s"] / 1000)
                   for line in self.lines("--estimates", "noisy:0.5", "--seed", seed)]
                  for seed in (1, 2)]
        # Each bound is four standard errors.
        self.assertAlmostEqual(statistics.mean(errors[0]), 0, delta=4 * 0.5 / 30)
        self.assertAlmostEqual(statistics.stdev(errors[0]), 0.5, delta=4 * 0.5 / 42)
        self.assertAlmostEqual(statistics.correlation(*errors), 0, delta=4 / 30)


class EstimatesInQueues(Timed):
    def starts(self, *options):
        self.packsim(*self.command, "--out", "out", *options)
        return [float(row["start_s"]) for row in self.rows("out/jobs.csv")]

    def test_sjf_keeps_to_the_truth_unless_told(self):
        self.write("nodes.csv", "node,model,gpus\nn,T4,1\n")
        self.write("jobs.csv",
                   "arrival,duration,time_limit,gpus\n0,10,10,1\n1,50,60,1\n2,20,90,1\n")
        self.assertEqual(self.starts("--queue", "sjf"), [0, 30, 10])
        self.assertEqual(self.starts("--queue", "sjf", "--estimates", "exact"), [0, 30, 10])
        self.assertEqual(self.starts("--queue", "sjf", "--estimates", "time-limit"), [0, 10, 60])
        self.assertEqual(self.starts("--queue", "sjf", "--estimates", "none"), [0, 10, 60])

    def test_backfill_goes_by_the_estimate(self):
        self.write("nodes.csv", "node,model,gpus,cpu\nn,T4,2,8\n")
        self.write("jobs.csv", "arrival,duration,time_limit,gpus\n"
                   "0,3600,3600,1\n1,600,600,2\n2,600,7200,1\n")
        for queue in ("easy", "slurm"):
            self.assertGreaterEqual(self.starts("--queue", queue)[2], 4200)
            self.assertLess(self.starts("--queue", queue, "--estimates", "exact")[2], 100)

    def test_true_durations_are_said_to_be_assumed_where_they_are_used(self):
        for options, said in (([], True), (["--estimates", "exact"], True),
                              (["--estimates", "noisy:1"], False),
                              (["--estimates", "none"], False)):
            shown = self.packsim(*self.command, "--policy", "exec:while read l; do echo 0; done",
                                 *options).stdout
            self.assertEqual("knows true durations" in " ".join(shown.split()), said)

    def test_bad_values_are_refused(self):
        for value in ("noisy", "noisy:", "noisy:-1", "noisy:11", "noisy:x", "exact:1", "perfect"):
            self.assertIn("--estimates", self.refused(*self.command, "--estimates", value))


class Failures(Timed):
    def test_a_plug_in_that_crashes_or_cheats_is_named(self):
        self.write("mine.c", FAULTY % ("PS_TIMED_POLICY_ABI", ".decide = decide"))
        self.build_plugin("mine.c")
        for fault, words in (("null", "./mine.so crashed"), ("abort", "./mine.so crashed: abort"),
                             ("deep", "./mine.so crashed"), ("exit", "./mine.so ended the program"),
                             ("begin", "faulty failed: no licence"), ("node", "illegal choice"),
                             ("pick", "illegal choice")):
            for command in (["run"], ["compare", "--seeds", "1..4", "--threads", "2"]):
                self.assertIn(words, self.refused(*command, *self.command[1:], "--out", "out",
                                                  "--policy", f"./mine.so:{fault}"))
                self.assertFalse((self.folder / "out/summary.json").exists())

    def test_a_table_that_is_wrong_is_refused(self):
        for abi, functions, words in (("PS_POLICY_ABI", ".decide = decide", "PS_TIMED_POLICY_ABI"),
                                      ("PS_TIMED_POLICY_ABI", "", "either .score or .decide")):
            self.build_plugin(self.write("mine.c", FAULTY % (abi, functions)))
            self.assertIn(words, self.refused(*self.command, "--policy", "./mine.so:x"))

    def test_a_command_that_answers_badly_stops_the_run(self):
        for script, words in (("", "needs a command"), ("read l; exit 7", "exited with status 7"),
                              ("read l; kill -9 $$", "signal 9"), ("./absent", "status 127"),
                              ("read l; echo 2", "from 0 to 1"), ("read l; echo 0 1", "or 2 of"),
                              ("read l; echo 0 1 1", "illegal choice"),
                              ("read l; echo hello", "answered 'hello'"),
                              ("read l; printf '0\\n0\\n'", "standard error")):
            self.assertIn(words, self.refused(*self.command, "--policy", f"exec:{script}"))

    def test_a_command_that_is_silent_is_given_up(self):
        self.assertIn("flush", self.refused(*self.command, "--policy", "exec:exec sleep 600",
                                            env={**os.environ, "PACKSIM_EXEC_TIMEOUT": "0.05"}))


class Scenarios(Timed):
    def test_a_command_needs_leave_runs_beside_the_scenario_and_is_recorded(self):
        self.write("study/s.yaml",
                   "cluster: ../nodes.csv\nworkload: ../jobs.csv\npolicy: exec:sh mine\n")
        self.write("study/mine", "touch ran; while read l; do echo 0; done\n")
        self.assertIn("--allow-plugins", self.refused("run", "study/s.yaml"))
        self.assertFalse((self.folder / "study/ran").exists())
        before = self.json("run", "study/s.yaml", "--allow-plugins")
        self.assertTrue((self.folder / "study/ran").exists())
        self.assertEqual(before["settings"]["policy_argument"], "sh mine")
        self.write("study/mine", "while read l; do echo 0; done\n")
        self.assertNotEqual(self.json("run", "study/s.yaml", "--allow-plugins")["inputs"],
                            before["inputs"])

    def test_a_command_s_log_is_no_input(self):
        self.write("mine", "while read l; do echo 0; echo asked >&2; done\n")
        for redirection in ("2>", "2>>"):
            os.utime(self.folder / self.write("log", "asked\n" * 3), (0, 0))
            self.nodes(f"exec:sh mine {redirection}log")
            (self.folder / "log").unlink()
            again = self.json("rerun", "out", "--allow-plugins")
            self.assertEqual((again["equal"], again["changed_inputs"]), (True, []))
        self.write("mine", self.read("mine") + "true\n")
        self.assertEqual(self.json("rerun", "out", "--allow-plugins")["changed_inputs"], ["mine"])

    def test_a_script_given_as_a_plug_in_gets_its_command(self):
        self.assertIn("'exec:python3 ./mine.py'",
                      self.refused(*self.command, "--policy", "./mine.py"))

    def test_an_answer_picks_devices(self):
        self.write("jobs.csv", "gpus\n2\n")
        self.nodes("exec:read l; echo 1 3 1")
        self.assertEqual(sorted((row["node"], row["gpu"])
                                for row in self.rows("out/placements.csv")),
                         [("right", "1"), ("right", "3")])
