"""What the number of queues costs under `--queue fair`."""

import random
from collections.abc import Iterator

import release
from measure import INPUTS, PACKSIM, Command, least_costs
from ratios import judge, measure

NODES, NODE_GPUS = 500, 8
FEW = 10
TARGETS = {300: 3, 1000: 5}


def jobs(count: int, queues: int) -> Iterator[str]:
    """Shares, whole GPUs and some gangs. A fifth cannot be preempted, and so must keep to quota."""
    rng = random.Random(1)
    arrival = 0.0
    yield "arrival,duration,gpus,gpu_memory_mib,cpu,memory_gib,replicas,queue,priority"
    for _ in range(count):
        arrival += rng.expovariate(1 / 30)
        mib = rng.choice((10_000, 20_000, 40_000)) if rng.random() < 0.4 else ""
        gpus = 1 if mib else rng.choice((1, 1, 2, 4, 8))
        members = rng.choice((2, 4)) if gpus == NODE_GPUS and rng.random() < 0.2 else 1
        yield (f"{int(arrival)},{1 + int(rng.lognormvariate(7.5, 1.3))},{gpus},{mib},{8 * gpus},"
               f"{64 * gpus},{members},q{int(rng.random() * queues)},"
               f"{rng.choice((50, 50, 50, 75, 100))}")


def tree(queues: int, parents: int, gpus: int) -> Iterator[str]:
    """At each level the quotas add up to the cluster."""
    yield "queue,parent,quota,weight"
    for i in range(parents):
        yield f"p{i},,{gpus // parents},{1 + i % 3}"
    for i in range(queues):
        yield f"q{i},{f'p{i % parents}' if parents else ''},{max(1, gpus // queues)},{1 + i % 3}"


def options(queues: int, load: float, nested: bool = False, count: int = 40_000,
            nodes: int = NODES) -> list[object]:
    parents = round(queues ** 0.5) if nested else 0
    cluster = INPUTS.cached(f"queues-nodes-{nodes}.csv", [
        "node,count,model,gpus,cpu,memory_gib", f"n,{nodes},H100-80GB,{NODE_GPUS},96,1024"])
    return ["--cluster", cluster, "--queue", "fair", "--load", load,
            "--workload", INPUTS.cached(f"queues-{queues}-jobs-{count}.csv", jobs(count, queues)),
            "--queues", INPUTS.cached(f"queues-{queues}-{parents}-{nodes}.csv",
                                      tree(queues, parents, nodes * NODE_GPUS))]


def fair() -> None:
    """40,000 jobs on 500 nodes under fair, from 10 queues to 1,000"""
    for load, nested in ((0.9, False), (0.9, True), (1.2, False), (1.2, True)):
        print(f"  at load {load}, {'under parents' if nested else 'side by side'}")
        commands: dict[str, Command] = {
            f"{queues:,} queues": [PACKSIM, "run", *options(queues, load, nested), "--json"]
            for queues in (FEW, *TARGETS)}
        few, *many = measure(commands, 5)
        for (queues, most), cost in zip(TARGETS.items(), many):
            judge(f"{queues:,} over {FEW}", cost.cpu_s / few.cpu_s, most=most)
        # The release would take minutes over the largest tree.
        twins = [twin for twin in map(release.twin, list(commands.values())[:2]) if twin]
        if twins:
            before, after = (cost.cpu_s for cost in least_costs(twins, 1))
            title = f"{min(TARGETS)} over {FEW} in {release.NAME}, {after:.3f} / {before:.3f} s"
            print(f"  {title:<52}{after / before:9.2f}", flush=True)
