"""What must hold of any gangs and elastic jobs under every queue, judged from placements.csv."""

import os
import random
from collections import Counter, defaultdict

from scheduling import SystemTest

SEEDS = range(*map(int, os.environ.get("PACKSIM_SEEDS", "5").split("..")))
RACKS = {"a": 3, "b": 2, "c": 3}
CLUSTER = "node,model,gpus,cpu,rack\n" + "".join(
    f"{rack}{i},{'T4' if rack == 'b' else 'A100-80GB'},4,16,{rack}\n"
    for rack, nodes in RACKS.items() for i in range(nodes))
LIMIT = 20
QUEUES = f"queue,quota,limit\nq0,8,{LIMIT}\nq1,12,-1\nq2,4,-1\n"
SETUPS = [("--queue", queue) for queue in ("none", "greedy", "fifo", "sjf", "easy", "fair")] + [
    ("--system", "kai"), ("--queue", "kubernetes"), ("--queue", "slurm"),
    ("--queue", "las", "--defragment", "30s"),
    ("--mode", "fill"), ("--mode", "fill", "--load", "1.5")]


def seeded_rows(rng):
    arrival = 0
    for gang in range(36):
        in_place = gang < 2
        arrival += 0 if gang < 3 else rng.choice((0, 5, 20, 60))
        count = rng.choice((1, 1, 2, 3))
        shared = dict(gang=f"g{gang}" if count > 1 else "", queue=f"q{rng.randrange(3)}",
                      priority=rng.choice((10, 50, 90)), preemptible=rng.random() < 0.85,
                      gang_within=rng.choice(("", "", "rack")) if count > 1 else "",
                      checkpoint=rng.choice((1, 30)), in_place=in_place)
        duration = rng.randint(20, 300)
        for row in range(count):
            replicas, gpus = rng.choice((1, 1, 2, 3, 4, 6)), rng.choice((0, 1, 1, 1, 2, 4))
            within = rng.choice(("", "", "rack"))
            yield dict(shared, job=f"g{gang}r{row}", replicas=replicas, gpus=gpus, within=within,
                       arrival=arrival + (0 if gang < 3 else rng.choice((0, 0, 0, 7))),
                       duration=rng.choice((duration, duration, rng.randint(0, 200))),
                       cpu=rng.choice((1, 2, 6)), segment=rng.choice((0, 0, 2)) if within else 0,
                       gpu_fraction=rng.choice(("", "", 0.5)) if gpus == 1 else "",
                       min_replicas=rng.choice((0, rng.randint(1, replicas))))


def seeded_faults(rng):
    nodes = [f"{rack}{i}" for rack, count in RACKS.items() for i in range(count)]
    for turn, node in enumerate(rng.sample(nodes, 5)):
        down = 150 * turn + rng.randint(1, 140) + 0.5
        yield f"{down},{node},{rng.choice(('down', 'down', 'evict'))}\n{down + 90},{node},up\n"


def least(row):
    step = row["segment"] if 0 < row["segment"] < row["replicas"] else 1
    return min(-(-(row["min_replicas"] or row["replicas"]) // step) * step, row["replicas"])


def stays_of(lines):
    return {(float(line["start_s"]), float(line["end_s"] or "inf"), int(line["member"]),
             line["node"]) for line in lines}


class GangProperties(SystemTest):
    def play(self, seed, setup, *more):
        rng = random.Random(seed)
        rows = list(seeded_rows(rng))
        workload = ",".join(rows[0]) + "\n" + "".join(
            ",".join(str(cell) for cell in row.values()) + "\n" for row in rows)
        options = ["--events", self.write("events.csv", "time,node,event\n" +
                                          "".join(seeded_faults(rng))),
                   "--queues", self.write("queues.csv", QUEUES), "--topology", "rack"]
        if seed % 4 == 3:
            options += ["--speeds", self.write("speeds.csv", "model,speed\nT4,0.5\nA100-80GB,1\n"),
                        "--measured-on", "A100-80GB", "--slowdown"]
        return rows, self.results("--cluster", self.write("nodes.csv", CLUSTER), "--workload",
                                  self.write("jobs.csv", workload), *options, *setup, *more)

    def check_moment(self, gang, places, ended):
        """`places` has the node of each running member of each row."""
        if any(places.values()):
            for row in gang:
                nodes = places[row["job"]]
                if row["job"] not in ended:
                    self.assertTrue(least(row) <= len(nodes) <= row["replicas"], row)
                    self.assertLess(max(nodes), row["replicas"])
                racks = defaultdict(set)
                for member, node in nodes.items():
                    racks[member // (row["segment"] or row["replicas"])].add(node[0])
                self.assertTrue(not row["within"] or all(len(r) == 1 for r in racks.values()), row)
        racks = {node[0] for nodes in places.values() for node in nodes.values()}
        self.assertTrue(not gang[0]["gang_within"] or len(racks) <= 1, gang)

    def check_gang(self, gang, run):
        stays = {row["job"]: stays_of(run.placements.get(row["job"], [])) for row in gang}
        jobs = [run.jobs[row["job"]] for row in gang if row["job"] in run.jobs]
        self.assertIn(len(jobs), (0, len(gang)))
        self.assertLessEqual(len({job["start_s"] for job in jobs}), 1, jobs)
        for time in {time for each in stays.values() for stay in each for time in stay[:2]}:
            running = {job: [(member, node) for start, end, member, node in each
                             if start <= time < end] for job, each in stays.items()}
            self.assertTrue(all(len(dict(each)) == len(each) for each in running.values()), gang)
            self.check_moment(gang, {job: dict(each) for job, each in running.items()},
                              {job["job"] for job in jobs if float(job["end_s"] or "inf") <= time})

    def check_totals(self, rows, run, at_one_speed):
        jobs = run.summary["jobs"]
        self.assertEqual((jobs["total"], jobs["waiting"]), (len(rows), 0))
        self.assertEqual(jobs["finished"], sum(bool(job["end_s"]) for job in run.jobs.values()))
        held, change = 0, Counter()
        for row in rows:
            gpus = row["gpu_fraction"] or row["gpus"]
            for start, end, *_ in stays_of(run.placements.get(row["job"], [])):
                held += gpus * (end - start)
                change[start] += gpus * (row["queue"] == "q0")
                change[end] -= gpus * (row["queue"] == "q0")
        self.assertAlmostEqual(run.summary["gpu_hours"]["allocated"], held / 3600, delta=1e-3)
        for time in change if not any(r["in_place"] and r["queue"] == "q0" for r in rows) else []:
            self.assertLessEqual(sum(more for at, more in change.items() if at <= time), LIMIT)
        for row in rows if at_one_speed else []:
            job = run.jobs[row["job"]]
            if not row["gang"] and job["end_s"]:
                work = sum(end - start for start, end, *_ in stays_of(run.placements[row["job"]]))
                self.assertGreater(work + 0.05, row["duration"] * row["replicas"], row)
                if not any(run.summary["evictions"].values()):
                    self.assertAlmostEqual(work, row["duration"] * row["replicas"], delta=0.05)

    def test_gangs_stay_whole_in_size_and_in_their_domains(self):
        seen = Counter()
        for seed in SEEDS:
            for setup in SETUPS:
                with self.subTest(seed=seed, setup=setup):
                    rows, run = self.play(seed, setup)
                    gangs = defaultdict(list)
                    for row in rows:
                        gangs[row["gang"] or row["job"]].append(row)
                    for gang in gangs.values():
                        self.check_gang(gang, run)
                    if "fill" not in setup:
                        self.check_totals(rows, run, seed % 4 != 3)
                    self.assertEqual(run[1:], self.play(seed, setup, "--engine", "scan")[1][1:])
                    seen.update({**run.summary["evictions"], **run.summary["elastic"]}
                                if "fill" not in setup else {})
        self.assertEqual(set(+seen), {"preemptions", "moves", "by_faults", "members_added",
                                      "suspensions", "mean_wait_s",
                                      "members_removed", "mean_size"})
