"""A plain twin of --queue slurm, written from docs/methods/slurm.md.

It visits every poll, sorts all pending jobs for every pass, adds up what runs whenever it needs to
know, and plans every job in every backfill cycle. Times are in milliseconds."""

from dataclasses import dataclass, field

POLL, BACKFILL_OFFSET, BATCH, REQUEUE = 1020, 500, 30_000, 121_000


@dataclass
class Node:
    gpus: int
    cpus: int
    weight: int
    partitions: list


@dataclass(eq=False)
class Job:
    arrival: int
    duration: int
    limit: int
    gpus: int  # of each member, as are the CPUs
    cpus: int
    members: int
    account: str
    user: str
    qos: str
    partitions: list
    eligible: int = 0
    splits: bool = False  # its members are single GPUs, which may share a node
    exclusive: bool = False
    array: tuple = None  # a name and a limit
    runs: list = field(default_factory=list)
    since: int = None
    turn: int = None


@dataclass(eq=False)
class Run:
    job: Job
    start: int
    end: int
    members: dict  # by node


@dataclass
class Site:
    nodes: list
    tiers: dict  # by partition
    shares: dict  # by account, and by (account, user)
    account_gpus: dict  # GrpTRES
    user_jobs: dict  # MaxJobs, by (account, user)
    qos_user_gpus: dict  # MaxTRESPU
    qos_priorities: dict
    preempts: dict  # the QOS that each may preempt
    weights: dict  # age, share, size and qos; None for priority/basic
    max_age: int
    period: int
    half_life: int
    settings: dict  # SchedulerParameters, in seconds and bf_window in minutes
    backfill: bool


class Twin:
    def __init__(self, site, jobs):
        self.site, self.jobs = site, jobs
        self.now, self.running, self.pending, self.coming = jobs[0].arrival, [], [], []
        self.usage = dict.fromkeys([key for key in site.shares if isinstance(key, tuple)], 0.0)
        self.period_end, self.turns = self.now, 0
        self.asked = self.changed = False

    # ---- Priority

    def close_period(self):
        site, end = self.site, self.period_end + self.site.period
        decay = 1 - 0.693 * 1000 / site.half_life
        in_a_period = decay**(site.period / 1000)
        self.usage = {key: used * in_a_period for key, used in self.usage.items()}
        for run in (run for job in self.jobs for run in job.runs):
            seconds = (min(run.end, end) - max(run.start, self.period_end)) / 1000
            if seconds > 0:
                used = self.counted(run.job, run.members)[1] * seconds * decay**seconds
                # What a job added as it ended is decayed again when the period closes.
                used *= 1 if run in self.running else in_a_period
                self.usage[run.job.account, run.job.user] += used
        self.period_end = end

    def fair_shares(self):
        def ranked(usages):
            """(name, whether it ties with the one before), the furthest below its share first."""
            shares, used = sum(self.site.shares[name] for name in usages), sum(usages.values())
            level = {
                name: self.site.shares[name] / shares / (usage / used) if usage else float("inf")
                for name, usage in usages.items()
            }
            order = sorted(usages, key=lambda name: -level[name])
            return [(name, i > 0 and level[name] == level[order[i - 1]])
                    for i, name in enumerate(order)]

        accounts = {
            name: sum(used for key, used in self.usage.items() if key[0] == name)
            for name in self.site.shares if isinstance(name, str)
        }
        factors, rank = {}, None
        for account, account_ties in ranked(accounts):
            users = ranked({key: used for key, used in self.usage.items() if key[0] == account})
            for i, (key, ties) in enumerate(users):
                if not (ties if i else account_ties):
                    rank = len(self.usage) - len(factors)
                factors[key] = rank / len(self.usage)
        return factors

    def priority(self, job, shares):
        site, weights = self.site, self.site.weights
        if not weights:
            return 0
        nodes = 1 if job.splits else job.members
        cpus = sum(node.cpus for node in site.nodes)
        size = (nodes / len(site.nodes) + job.members * job.cpus / cpus) / 2
        qos = site.qos_priorities[job.qos] / max(site.qos_priorities.values())
        age = min(max(self.period_end - job.since, 0) / site.max_age, 1)
        return max(
            int(weights["size"] * size + weights["qos"] * qos +
                weights["share"] * shares[job.account, job.user] + weights["age"] * age), 1)

    def line(self):
        shares = self.fair_shares()
        entries = [(job, partition) for job in self.pending for partition in job.partitions]
        return sorted(
            entries, key=lambda entry:
            (-bool(self.site.preempts.get(entry[0].qos)), -self.site.tiers[entry[1]], -self.
             priority(entry[0], shares), entry[0].turn))

    # ---- Limits

    def counted(self, job, members=None):
        """The GPUs and CPUs that count against limits and usage."""
        if job.exclusive and members:
            return (sum(self.site.nodes[node].gpus
                        for node in members), sum(self.site.nodes[node].cpus for node in members))
        return job.gpus * job.members, job.cpus * job.members

    def is_held(self, job):
        def gpus(**same):
            return self.counted(job)[0] + sum(
                self.counted(run.job, run.members)[0] for run in self.running if all(
                    getattr(run.job, name) == value for name, value in same.items()))

        site, jobs = self.site, [run.job for run in self.running]
        return (job.gpus and gpus(account=job.account) > site.account_gpus.get(job.account, 1e9)
                or job.gpus
                and gpus(user=job.user, qos=job.qos) > site.qos_user_gpus.get(job.qos, 1e9) or sum(
                    (other.account, other.user) == (job.account, job.user)
                    for other in jobs) >= site.user_jobs.get((job.account, job.user), 1e9)
                or job.array and sum(other.array == job.array for other in jobs) >= job.array[1])

    # ---- Nodes

    def room(self, job, node, runs):
        here = [run for run in runs if node in run.members]
        if here and (job.exclusive or any(run.job.exclusive for run in here)):
            return 0
        gpus = self.site.nodes[node].gpus - sum(run.job.gpus * run.members[node] for run in here)
        cpus = self.site.nodes[node].cpus - sum(run.job.cpus * run.members[node] for run in here)
        return min(job.members if job.splits else 1, cpus // job.cpus,
                   gpus // job.gpus if job.gpus else 1)

    def choose(self, job, nodes, runs):
        """cons_tres: the members that each node gets, or None."""
        room = {node: self.room(job, node, runs) for node in sorted(nodes)}
        if sum(room.values()) < job.members:
            return None
        neighbours = []
        for node in (node for node in room if room[node]):
            if not room.get(node -
                            1) or self.site.nodes[node - 1].weight != self.site.nodes[node].weight:
                neighbours.append([])
            neighbours[-1].append(node)

        def rank(group):
            size = sum(room[node] for node in group)
            return self.site.nodes[group[0]].weight, size < left, size if size >= left else -size

        chosen, left = {}, job.members
        while left:
            best = min(neighbours, key=rank)
            neighbours.remove(best)
            for node in [node for node in best if room[node] >= left][:1] or best:
                if left:
                    chosen[node] = min(room[node], left)
                    left -= chosen[node]
        return chosen

    def nodes_of(self, partition):
        return {i for i, node in enumerate(self.site.nodes) if partition in node.partitions}

    # ---- Starting and stopping

    def stop(self, run):
        run.end = self.now
        self.running.remove(run)
        self.asked = self.changed = True

    def preempt(self, job, nodes):
        suitable = {node for node in nodes if self.site.nodes[node].gpus >= job.gpus}
        candidates = sorted(
            (run for run in self.running
             if suitable & set(run.members) and run.job.qos in self.site.preempts.get(job.qos, ())),
            key=lambda run:
            (self.site.qos_priorities[run.job.qos], len(run.members), self.jobs.index(run.job)))

        def fits(victims):
            return self.choose(job, nodes, [run for run in self.running if run not in victims])

        victims = next(
            (candidates[:n + 1] for n in range(len(candidates)) if fits(candidates[:n + 1])), [])
        for run in victims[::-1]:
            if fits([other for other in victims if other is not run]):
                victims.remove(run)
        for run in victims:
            self.stop(run)
            self.coming.append((self.now + REQUEUE, run.job))

    def start(self, job, nodes):
        if not self.choose(job, nodes, self.running):
            self.preempt(job, nodes)
        members = self.choose(job, nodes, self.running)
        if members:
            job.runs.append(Run(job, self.now, self.now + job.duration, members))
            self.running.append(job.runs[-1])
            self.pending.remove(job)
            self.changed = True
        return bool(members)

    # ---- The two passes

    def main_pass(self, full):
        usable, failed, depth = set(range(len(self.site.nodes))), set(), 0
        for job, partition in self.line():
            if job not in self.pending or self.is_held(job):
                continue
            depth += 1
            if not full and depth > self.site.settings["default_queue_depth"] + 1:
                break
            if partition not in failed and not self.start(job, usable & self.nodes_of(partition)):
                failed.add(partition)
                usable -= self.nodes_of(partition)
            if self.asked:  # by a preemption
                break

    def will_run(self, job, nodes, reservations):
        def clear(start):
            return {
                node
                for node in nodes
                if not any(node in taken and end > start and begin <= start + job.limit
                           for begin, end, taken in reservations)
            }

        def left_at(time):
            return [run for run in self.running if run.start + run.job.limit > time]

        ends = sorted(run.start + run.job.limit for run in self.running)
        start = self.now + 1000
        while True:
            moments = sorted({start, *ends, *(end for _, end, _ in reservations)})
            start = next(time for time in moments
                         if time >= start and self.choose(job, clear(time), left_at(time)))
            usable, ended = clear(start), self.now
            if not self.choose(job, usable, self.running):
                there = [
                    run.start + run.job.limit for run in self.running if usable & set(run.members)
                ]
                base, reach = min(there) // BATCH * BATCH + BATCH, BATCH
                while not self.choose(job, usable, left_at(base + reach)):
                    reach *= 2
                ended = max(end for end in there if end <= base + reach)
            start = max(start, ended)
            chosen = self.choose(job, usable & clear(start), left_at(ended))
            if chosen:
                return start, chosen

    def backfill_pass(self):
        settings, reservations = self.site.settings, []
        step = settings["bf_resolution"] * 1000
        for job, partition in [entry for entry in self.line()
                               if not self.is_held(entry[0])][:settings["bf_max_job_test"]]:
            if job not in self.pending or self.is_held(job):
                continue
            nodes = {
                node
                for node in self.nodes_of(partition) if self.site.nodes[node].gpus >= job.gpus
            }
            reserved = {
                node
                for begin, _, taken in reservations for node in taken
                if begin <= self.now + job.limit
            }
            if self.start(job, nodes - reserved):
                continue
            start, chosen = self.will_run(job, nodes, reservations)
            if start <= self.now + settings["bf_window"] * 60_000:
                begin = start // step * step
                reservations.append((begin, max((start + job.limit) // step * step,
                                                begin + step), chosen))

    # ---- The clock

    def admit(self, job):
        self.turns += 1
        job.since = self.now
        by_age = self.site.weights and self.site.weights["age"]
        job.turn = self.turns if by_age else self.jobs.index(job)
        self.pending.append(job)
        self.asked = self.changed = True

    def play(self):
        site, settings, origin = self.site, self.site.settings, self.now
        arriving, poll, last_pass = list(self.jobs), 0, 0
        backfill_step = settings["bf_interval"] * 1000 + POLL - 1000
        backfill_at = origin + BACKFILL_OFFSET + backfill_step
        while arriving or self.coming or self.pending or self.running:
            self.now = min([
                origin + poll * POLL, backfill_at, self.period_end + site.period,
                *(job.arrival for job in arriving[:1]), *(time for time, _ in self.coming),
                *(run.end for run in self.running)
            ])
            if self.now == self.period_end + site.period:
                self.close_period()
                self.changed |= bool(site.weights
                                     and (site.weights["age"] or site.weights["share"]))
            for run in [run for run in self.running if run.end == self.now]:
                self.stop(run)
            while arriving and arriving[0].arrival == self.now:
                job = arriving.pop(0)
                if job.eligible:
                    self.coming.append((self.now + job.eligible, job))
                else:
                    self.admit(job)
            for entry in [entry for entry in self.coming if entry[0] == self.now]:
                self.coming.remove(entry)
                self.admit(entry[1])
            if self.now == origin + poll * POLL:
                full = poll % settings["sched_interval"] == 0
                if full or (self.asked and poll - last_pass >= settings["batch_sched_delay"]):
                    self.asked, last_pass = False, poll
                    self.main_pass(full)
                poll += 1
            if self.now == backfill_at:
                if site.backfill and self.changed:
                    self.changed = False
                    self.backfill_pass()
                backfill_at += backfill_step
