"""--defragment, on examples worked by hand."""

import os

from mixed_loads import MixedLoadTest
from scheduling import codes

NODES = "node,count,model,gpus\nn,2,A100,4"
# From 50 s on, each node holds one job, and five GPUs are free.
SCATTERED = """job,arrival,duration,gpus,preemptible
               a,0,1000,1,
               filler,0,50,3,
               b,0,1000,2,"""
BLOCKED = SCATTERED + "\nbig,60,100,4,"


def history(run, job):
    return sorted({(float(row["start_s"]), float(row["end_s"]), row["node"][-1])
                   for row in run.placements[job]})


def start(run, job):
    return float(run.jobs[job]["start_s"])


class Defragment(MixedLoadTest):
    def test_the_smallest_move_starts_the_job_at_the_next_round_under_every_queue(self):
        self.assertEqual(start(self.simulate(NODES, BLOCKED), "big"), 1000)
        for queue in ("greedy", "fifo", "sjf", "easy", "kubernetes", "fair"):
            with self.subTest(queue):
                jobs = BLOCKED.replace("filler,0,50", "filler,1,49").replace("b,0,1000", "b,2,998")
                run = self.simulate(NODES, jobs, "--defragment", "100s", "--move-cost", "30s",
                                    "--queue", queue, "--no-consolidation")
                self.assertEqual(start(run, "big"), 100)
                self.assertEqual([span[:2] for span in history(run, "a")], [(0, 100), (100, 1030)])
                self.assertEqual(run.summary["evictions"]["moves"], 1)
                hours = run.summary["gpu_hours"]
                self.assertEqual(hours["lost"], 0)
                self.assertAlmostEqual(hours["moves"] * 3600, 30, places=3)
                self.assertAlmostEqual(hours["allocated"] * 3600, 1000 + 147 + 1996 + 400 + 30,
                                       places=2)

    def test_free_moves_get_a_notice(self):
        summary = self.simulate(NODES, BLOCKED, "--defragment", "100s").summary
        self.assertLessEqual({"FreeMoves", "Suspended"}, set(codes(summary)))
        self.assertEqual(summary["settings"]["defragment_s"], 100)

    def test_a_job_that_cannot_be_preempted_is_not_moved(self):
        pinned = BLOCKED.replace("a,0,1000,1,", "a,0,1000,1,no")
        run = self.simulate(NODES, pinned, "--defragment", "100s")
        self.assertEqual((len(history(run, "a")), len(history(run, "b")), start(run, "big")),
                         (1, 2, 100))
        run = self.simulate(NODES, pinned.replace("b,0,1000,2,", "b,0,1000,2,no"), "--defragment",
                            "100s")
        self.assertEqual((run.summary["evictions"]["moves"], start(run, "big")), (0, 1000))

    def test_with_nobody_waiting_it_moves_only_while_that_pays(self):
        # With 3 + 2 GPUs free, jobs of 1, 2, 3 and 4 could not use 0, 0, 2 and 5 of them. With
        # 4 + 1 they could not use 0, 1, 1 and 1: a gain of one GPU on average, for one moved.
        jobs = SCATTERED + "\nbig,500,100,4,"
        for cost, moved_at in (("99s", 100), ("100s", 500)):
            run = self.simulate(NODES, jobs, "--defragment", "100s", "--move-cost", cost)
            self.assertEqual(history(run, "a")[1][0], moved_at)

    def test_it_lets_a_job_in_where_nobody_may_wait(self):
        jobs = SCATTERED + "\nbig,500,100,4,"
        for options, rejected in (((), 1), (("--defragment", "100s"), 0)):
            run = self.simulate(NODES, jobs, "--queue", "none", *options)
            self.assertEqual(run.summary["jobs"]["rejected"], rejected)

    def test_fractions_are_gathered_on_one_device_of_a_node(self):
        run = self.simulate("node,model,gpus\nn,A100,2", """job,arrival,duration,gpus
                            a,0,1000,0.5
                            filler,0,50,0.5
                            b,0,1000,0.4
                            whole,60,10,1""", "--defragment", "100s")
        self.assertEqual((start(run, "whole"), run.summary["evictions"]["moves"]), (100, 1))

    def test_no_job_is_moved_to_a_slower_gpu(self):
        speeds = self.write("speeds.csv", "model,speed\nA100,2\nV100,1\n")
        run = self.simulate("node,model,gpus\nfast,A100,4\nslow,V100,4", BLOCKED, "--speeds",
                            speeds,
                            "--policy", "first-fit", "--defragment", "100s")
        self.assertEqual([span[2] for job in "ab" for span in history(run, job)], ["t", "w", "t"])

    def test_room_is_made_in_one_rack(self):
        run = self.simulate("node,count,model,gpus,rack\nm,2,A100,2,r\nn,2,A100,2,s",
                            """job,arrival,duration,gpus,replicas,within
                               a,0,1000,1,1,
                               filler,0,50,1,3,
                               b,0,1000,1,1,
                               gang,60,10,2,2,rack""",
                            "--policy", "first-fit", "--topology", "rack", "--defragment", "100s")
        self.assertEqual((start(run, "gang"), run.summary["evictions"]["moves"]), (100, 1))

    def test_a_strict_line_is_served_only_at_its_head(self):
        jobs = SCATTERED + "\nhuge,55,10,4,\nbig,60,100,4,"
        jobs = jobs.replace("preemptible", "replicas").replace("huge,55,10,4,", "huge,55,10,4,2")
        for queue, expected in (("fifo", 1010), ("greedy", 100)):
            self.assertEqual(start(self.simulate(NODES, jobs, "--queue", queue, "--defragment",
                                                 "100s"),
                                   "big"), expected)

    def test_slurm_refuses_it_and_a_fill_leaves_it_out(self):
        self.assertIn("cannot have them moved",
                      self.error(NODES, BLOCKED, "--queue", "slurm", "--defragment", "1m"))
        self.assertIn("UnusedInFill",
                      codes(self.simulate(NODES, BLOCKED, "--mode", "fill", "--defragment",
                                          "1m").summary))

    def test_plan_buys_nothing_where_moves_meet_the_target(self):
        words = ("plan", *self.arguments(NODES, BLOCKED, (), {}), "--target", "wait_s.max<=60s",
                 "--add", self.write("add.csv", "node,model,gpus,cost_per_hour\nmore,A100,4,1\n"))
        self.assertEqual(self.json(*words)["cost_per_hour"], 1)
        self.assertEqual(self.json(*words, "--defragment", "100s")["add"], [])

    def test_mixed_loads_end_with_nothing_overbooked(self):
        moves = 0
        queues = ("greedy", "fifo", "easy", "fair", "kubernetes", "las", "srtf", "none")
        for seed in range(int(os.environ.get("PACKSIM_SEEDS", 24))):
            run = self.mixed(seed, "--queue", queues[seed // 3 % 8], "--defragment", "20s",
                             "--move-cost", f"{seed % 2 * 5}s")
            moves += run.summary["evictions"]["moves"]
        self.assertGreater(moves, 50)
