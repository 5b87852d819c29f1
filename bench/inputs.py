"""Seeded inputs for the benchmarks. Each is written once, and found again by its name."""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

MEAN_DURATION_S = 3600
MODELS = ("H100-80GB", "A100-80GB", "H200-141GB", "L40S", "A100-40GB", "A10", "L4", "T4")

# The cluster's rows for each kind of fleet, as "model,gpus,sharing,cpu,memory".
FLEETS: dict[str, list[str]] = {
    "shared": ["A100-80GB,8,fractional,128,1024Gi"],
    "mig": ["A100-80GB,8,mig,128,1024Gi"],
    "unified": ["GB10,1,unified,20,"],
    "models": [f"{model},8,fractional,128,1024Gi" for model in MODELS],
}

HEADER = "job,arrival,duration,gpus,gpu_memory_mib,cpu,memory_mib,models,queue"


def different(rng: random.Random) -> str:
    """Any GPU memory, CPU and host memory: hardly two requests are alike."""
    return (f"1,{rng.randint(1024, 65536)},{rng.randint(500, 12000) / 1000},"
            f"{rng.randint(1024, 65536)},,")


def repeated(rng: random.Random) -> str:
    """Some fifty shapes, shares and whole GPUs, from eight tenants."""
    gpus, mib = rng.choice(((1, 9000), (1, 9000), (1, 18000), (1, 18000), (1, 36000), (1, 60000),
                            (1, ""), (1, ""), (1, ""), (1, ""), (2, ""), (4, ""), (8, "")))
    return (f"{gpus},{mib},{gpus * rng.choice((2, 4, 8))},{gpus * rng.choice((8192, 32768))},,"
            f"team-{rng.randrange(8)}")


def constrained(rng: random.Random) -> str:
    """Different requests, each for its own choice of one to four of eight models."""
    models = "|".join(sorted(rng.sample(MODELS, rng.randint(1, 4))))
    return f"1,{rng.randint(1024, 15000)},{rng.randint(100, 2000) / 1000},4096,{models},"


REQUESTS: dict[str, Callable[[random.Random], str]] = {
    "different": different, "repeated": repeated, "constrained": constrained}


class Inputs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def cached(self, name: str, lines: Iterable[str]) -> Path:
        path = self.folder / name
        if not path.exists():
            partial = path.with_suffix(".partial")
            with partial.open("w") as file:
                file.writelines(line + "\n" for line in lines)
            partial.rename(path)
        return path

    def cluster(self, fleet: str, nodes: int) -> Path:
        rows = FLEETS[fleet]
        return self.cached(f"{fleet}-{nodes}.csv", [
            "node,count,model,gpus,sharing,cpu,memory",
            *(f"pool{i},{nodes // len(rows)},{row}" for i, row in enumerate(rows))])

    def workload(self, requests: str, jobs: int) -> Path:
        """Poisson arrivals a second apart, for --load to scale, and exponential durations."""
        def lines() -> Iterator[str]:
            rng = random.Random(1)
            arrival = 0.0
            yield HEADER
            for job in range(jobs):
                arrival += rng.expovariate(1)
                duration = 1 + int(rng.expovariate(1 / MEAN_DURATION_S))
                yield f"j{job},{arrival:.3f},{duration},{REQUESTS[requests](rng)}"
        return self.cached(f"{requests}-{jobs}.csv", lines())

    def sacct(self, jobs: int) -> Path:
        """Jobs of 300 accounts, 2,000,000 to the year, which keep some 1,040 GPUs busy."""
        def lines() -> Iterator[str]:
            rng = random.Random(1)
            now = 1.7e9
            yield "JobID|Submit|Start|ElapsedRaw|TimelimitRaw|State|Account|User|AllocTRES"
            for job in range(jobs):
                now += rng.expovariate(2_000_000 / (365 * 86400))
                when = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now))
                seconds = min(1 + int(rng.lognormvariate(7.5, 1.6)), 172_000)
                minutes = min(rng.choice((2, 4, 20)) * seconds // 60 + 10, 2880)
                each = rng.choice((0, 1, 1, 1, 1, 2, 4, 8))
                nodes = rng.choice((2, 4)) if each == 8 and rng.random() < 0.2 else 1
                units, account = max(each, 1) * nodes, rng.randrange(300)
                yield (f"{job}|{when}|{when}|{seconds}|{minutes}|COMPLETED|a{account}|"
                       f"u{account}-{rng.randrange(3)}|cpu={rng.choice((1, 2, 4, 8)) * units},"
                       f"gres/gpu={each * nodes},mem={rng.randint(2, 64) * units}G,node={nodes}")
        return self.cached(f"sacct-{jobs}.txt", lines())

    def openb(self, folders: Iterable[Path]) -> tuple[Path, Path]:
        """The real trace if it is in one of `folders`, else a look-alike of the same size."""
        for folder in folders:
            for pods in sorted(folder.glob("**/openb_pod_list_default.csv")):
                return pods.with_name("openb_node_list_gpu_node.csv"), pods
        rng = random.Random(1)
        nodes = [(96000, 393216, 8), (96000, 393216, 8), (104000, 524288, 2), (64000, 262144, 2)]
        asks = [(0, 0), *[(1, 1000)] * 6, (1, 810), (1, 470), (1, 320), (1, 650), (1, 230)]
        shapes = [(rng.randint(2, 16) * 1000, rng.randint(1, 6) * 8192, *rng.choice(asks))
                  for _ in range(150)] + [(88000, 327680, 8, 1000)]
        weights = [1 / (rank + 1) ** 1.4 for rank in range(150)] + [0.02]
        return (
            self.cached("lookalike-nodes.csv", ["sn,cpu_milli,memory_mib,gpu,model", *(
                "n{},{},{},{},G2".format(i, *nodes[i % 4]) for i in range(1213))]),
            self.cached("lookalike-pods.csv", ["name,cpu_milli,memory_mib,num_gpu,gpu_milli", *(
                "p{},{},{},{},{}".format(i, *shape)
                for i, shape in enumerate(rng.choices(shapes, weights, k=8152)))]))
