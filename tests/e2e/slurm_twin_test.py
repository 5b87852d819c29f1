"""--system slurm on seeded sites, through the files that a user gives: against a plain twin, and
against its own limits."""

import collections
import os
import random

from harness import ProgramTest
from slurm_twin import Job, Node, Site, Twin

SEEDS = int(os.environ.get("PACKSIM_SEEDS", "30"))
USERS = [("a", "ann"), ("a", "bob"), ("b", "bob"), ("b", "cat"), ("c", "dan")]


def random_site(draw):
    def sometimes(limits):
        return {name: limit for name, limit in limits.items() if draw.random() < 0.5}

    alike = draw.random() < 0.4
    nodes = [Node(8 if alike else draw.choice([4, 8]), 32, 1 if alike else draw.choice([1, 1, 5]),
                  ["all", "left" if i < 3 else "right"]) for i in range(draw.randint(6, 9))]
    weights = {name: draw.choice([0, 1000, 7001]) for name in ("age", "share", "size", "qos")}
    choices = {"sched_interval": [1, 7, 60], "batch_sched_delay": [0, 3], "bf_interval": [2, 30],
               "default_queue_depth": [2, 100], "bf_resolution": [1, 60], "bf_window": [3, 1440],
               "bf_max_job_test": [4, 500, 500]}
    return Site(nodes=nodes,
                tiers={"all": 1, "left": draw.choice([1, 2]), "right": 1},
                shares={name: draw.randint(1, 50) for name in ["a", "b", "c", *USERS]},
                account_gpus=sometimes({"a": 16, "b": 20}),
                user_jobs=sometimes({("a", "ann"): 2, ("c", "dan"): 3}),
                qos_user_gpus=sometimes({"high": 12}),
                qos_priorities={"normal": 3, "high": 10},
                preempts=sometimes({"high": ["normal"]}),
                weights=None if draw.random() < 0.3 else weights,
                max_age=draw.choice([3, 60]) * 60_000,
                period=60_000,
                half_life=draw.choice([5, 600]) * 60_000,
                settings={name: draw.choice(values) for name, values in choices.items()},
                backfill=draw.random() < 0.85)


def widen(draw, site, jobs):
    """Over a hundred nodes and jobs to match, as alike neighbours are planned together."""
    site.nodes = [node for node in site.nodes for _ in range(20)]
    site.account_gpus, site.qos_user_gpus = {}, {}
    site.settings["bf_interval"] = 30
    for job in jobs:
        job.members *= draw.randint(8, 20)


def random_jobs(draw, count):
    jobs, arrival = [], 0
    for _ in range(count):
        arrival += draw.choice([0, 1, 2, 5, 9]) * 1000
        duration = draw.randint(5, 150) * 1000
        account, user = draw.choice(USERS)
        job = Job(
            arrival, duration, (duration // 60_000 + draw.choice([1, 1, 2, 9])) * 60_000,
            gpus=draw.choice([0, 1, 1, 2, 4,
                              4]), cpus=draw.choice([2, 4,
                                                     20]), members=draw.choice([1, 1, 1, 2, 3]),
            account=account, user=user, qos=draw.choice(["normal"] * 4 + ["high"]),
            partitions=draw.choice([["all"], ["all"], ["left"], ["right"],
                                    ["left", "right"]]), eligible=draw.choice([0] * 7 + [40_000]))
        if draw.random() < 0.15:
            job.splits, job.gpus, job.cpus, job.members = True, 1, 2, draw.randint(2, 10)
        elif account == "c" and job.qos == "normal":
            job.exclusive = draw.random() < 0.4
        if user == "cat":
            job.array = ("sweep", 2)
        jobs.append(job)
    return jobs


class Seeded(ProgramTest):
    def write_site(self, site, account_limit=lambda account: ""):
        weights = site.weights or {}
        conf = [
            f"SchedulerType=sched/{'backfill' if site.backfill else 'builtin'}",
            "SchedulerParameters=" + ",".join(f"{name}={value}"
                                              for name, value in site.settings.items()),
            "SelectType=select/cons_tres", "SelectTypeParameters=CR_Core_Memory",
            "AccountingStorageEnforce=associations,limits", "PreemptType=preempt/qos",
            "PreemptMode=REQUEUE", f"PriorityType=priority/{'multifactor' if weights else 'basic'}",
            f"PriorityMaxAge={site.max_age // 60_000}",
            f"PriorityCalcPeriod={site.period // 60_000}",
            f"PriorityDecayHalfLife={site.half_life // 60_000}"
        ]
        conf += [
            f"PriorityWeight{key}={weights.get(name, 0)}" for name, key in
            {"age": "Age", "share": "Fairshare", "size": "JobSize", "qos": "QOS"}.items()
        ]
        conf += [
            f"NodeName=n{i} CPUs={node.cpus} RealMemory=9000 Weight={node.weight} "
            f"Gres=gpu:v100:{node.gpus}"
            for i, node in enumerate(site.nodes)
        ]
        for name, tier in site.tiers.items():
            nodes = ",".join(f"n{i}" for i, node in enumerate(site.nodes)
                             if name in node.partitions)
            conf.append(f"PartitionName={name} Nodes={nodes} PriorityTier={tier}")
        self.write("slurm.conf", "\n".join(conf) + "\n")

        rows = ["Account|User|Share|GrpTRES|MaxJobs", "root||1||"]
        for account in "abc":
            limits = [f"gres/gpu={site.account_gpus[account]}"
                      ] if account in site.account_gpus else []
            limits += filter(None, [account_limit(account)])
            rows.append(f"{account}||{site.shares[account]}|{','.join(limits)}|")
            rows += [
                f"{account}|{key[1]}|{site.shares[key]}||{site.user_jobs.get(key, '')}"
                for key in USERS if key[0] == account
            ]
        self.write("assoc.txt", "\n".join(rows) + "\n")
        self.write(
            "qos.txt", "Name|Priority|Preempt|MaxTRESPU\n" + "".join(
                f"{name}|{priority}|{','.join(site.preempts.get(name, []))}|"
                f"{f'gres/gpu={site.qos_user_gpus[name]}' if name in site.qos_user_gpus else ''}\n"
                for name, priority in site.qos_priorities.items()))

    def write_jobs(self, jobs):
        rows = [
            "job,arrival,duration,time_limit,gpus,cpu,replicas,min_nodes,account,user,qos,"
            "partition,eligible,exclusive,array,array_limit"
        ]
        for i, job in enumerate(jobs):
            size = ((job.members, job.cpus * job.members, 1, 1) if job.splits else
                    (job.gpus, job.cpus, job.members, ""))
            rows.append(",".join(
                map(str, (i, job.arrival // 1000, job.duration // 1000, job.limit // 1000, *size,
                          job.account, job.user, job.qos, "|".join(job.partitions),
                          (job.arrival + job.eligible) // 1000, job.exclusive, *(job.array or
                                                                                 ("", ""))))))
        self.write("jobs.csv", "\n".join(rows) + "\n")

    def play(self, jobs, *options):
        """Each job's runs, as {(start, end): nodes}."""
        self.write_jobs(jobs)
        self.packsim("run", "--system", "slurm", "--cluster", "slurm.conf", "--workload",
                     "jobs.csv", "--system-option", "conf=slurm.conf", "--system-option",
                     "assoc=assoc.txt", "--system-option", "qos=qos.txt", "--out", "out",
                     "--no-plots", *options)
        runs = [collections.defaultdict(set) for _ in jobs]
        for row in self.rows("out/placements.csv"):
            span = tuple(round(1000 * float(row[name])) for name in ("start_s", "end_s"))
            runs[int(row["job"])][span].add(int(row["node"][1:]))
        return runs

    def test_every_start_and_node_is_the_twins(self):
        preempted = 0
        for seed in range(SEEDS):
            draw = random.Random(seed)
            site, jobs = random_site(draw), random_jobs(draw, 60)
            if seed % 10 == 9:
                widen(draw, site, jobs)
            self.write_site(site)
            runs = self.play(jobs)
            Twin(site, jobs).play()
            self.assertEqual(
                sorted((span, i, sorted(nodes)) for i, job in enumerate(runs)
                       for span, nodes in job.items()),
                sorted(((run.start, run.end), i, sorted(run.members)) for i, job in enumerate(jobs)
                       for run in job.runs), f"seed {seed}")
            preempted += sum(len(job.runs) > 1 for job in jobs)
        self.assertGreater(preempted, 0)

    def test_no_limit_is_ever_passed(self):
        """Also with limits on nodes and exclusive jobs, which only the chosen nodes can settle."""
        reached = collections.Counter()
        for seed in range(SEEDS):
            draw = random.Random(-seed - 1)
            site, jobs = random_site(draw), random_jobs(draw, 120)
            site.qos_user_gpus = {}
            site.account_gpus = {"a": 24, "b": 24}
            for job in jobs:
                job.exclusive = not job.splits and draw.random() < 0.1
            self.write_site(site, lambda account: "node=3" if account != "a" else "")
            runs = self.play(jobs, "--policy", draw.choice(["cons-tres", "best-fit", "spread"]))
            self.assertTrue(all(runs), f"seed {seed}: a job never started")
            twin = Twin(site, jobs)
            for now in {start for job in runs for start, _ in job}:
                used, nodes = collections.Counter(), collections.defaultdict(set)
                for job, spans in zip(jobs, runs):
                    for held in (held for (start, end), held in spans.items()
                                 if start <= now < end):
                        self.assertGreaterEqual(now, job.arrival + job.eligible)
                        self.assertTrue(job.splits or len(held) == job.members)
                        self.assertTrue(any(held <= twin.nodes_of(name) for name in job.partitions))
                        used.update({
                            job.account: twin.counted(job, held)[0], (job.account, job.user): 1,
                            job.array: 1
                        })
                        used.update({node: 1000 if job.exclusive else 1 for node in held})
                        nodes[job.account] |= held
                used.update({f"nodes of {account}": len(held) for account, held in nodes.items()})
                limits = {
                    **site.account_gpus, **site.user_jobs, ("sweep", 2): 2, "nodes of b": 3,
                    "nodes of c": 3, **dict.fromkeys(range(len(site.nodes)), 1000)
                }
                for name, limit in limits.items():
                    self.assertLessEqual(used[name], limit, f"seed {seed}: {name} at {now}")
                    reached[name] += used[name] == limit
        self.assertTrue(
            all(reached[name] for name in ("a", "nodes of c", ("a", "ann"), ("sweep", 2), 0)),
            reached)
