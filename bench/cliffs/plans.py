"""`plan` on a large dump of a Kubernetes cluster, and with many node types to choose from."""

import json
import random
from collections.abc import Iterable, Iterator

import release
from cliffs import many_queues
from measure import FOLDER, INPUTS, PACKSIM, Command, least_costs
from ratios import judge, measure, show

SMALL, LARGE = 200, 2000
DAEMONSETS = OTHER_PODS = 10
POOLS = 20
JOBS = 10_000

# Each model's price for a GPU and an hour.
PRICES = {"H100-80GB": 3.0, "A100-80GB": 2.0, "H200-141GB": 4.0, "L40S": 1.1, "A100-40GB": 1.4,
          "L4": 0.5, "B200-180GB": 6.0, "A10": 0.6}

Manifest = dict[str, object]


def as_list(items: Iterable[Manifest]) -> Iterator[str]:
    yield '{"apiVersion": "v1", "kind": "List", "items": ['
    for index, item in enumerate(items):
        yield ("," if index else "") + json.dumps({"apiVersion": "v1", **item})
    yield "]}"


def nodes(count: int) -> Iterator[Manifest]:
    """Every other node has GPUs. As on real ones, hardly two have the same memory to give."""
    rng = random.Random(1)
    for node in range(count):
        labels = {"kubernetes.io/hostname": f"node-{node}", "pool": f"p{node % POOLS}"}
        room = {"cpu": "96", "memory": f"{1_024_000 - rng.randrange(20_000)}Mi", "pods": "110"}
        if node % 2 == 0:
            labels["nvidia.com/gpu.product"] = "NVIDIA-H100-80GB-HBM3"
            room["nvidia.com/gpu"] = "8"
        yield {"kind": "Node", "metadata": {"name": f"node-{node}", "labels": labels},
               "status": {"allocatable": room}}


def pod(node: int, index: int, minute: int) -> Manifest:
    """A DaemonSet's pod names its node, and any other selects its pool."""
    requests = {"cpu": f"{100 * (1 + index % 10)}m", "memory": f"{128 * (1 + index % 7)}Mi"}
    metadata: Manifest = {"name": f"pod-{index}-{node}", "namespace": f"team-{index % 9}",
                          "creationTimestamp": f"2025-01-01T00:{minute:02}:00Z"}
    spec: Manifest = {"nodeName": f"node-{node}",
                      "containers": [{"name": "main", "resources": {"requests": requests}}]}
    if index < DAEMONSETS:
        own = {"key": "metadata.name", "operator": "In", "values": [f"node-{node}"]}
        metadata["ownerReferences"] = [{"kind": "DaemonSet", "name": f"agent-{index}"}]
        spec["tolerations"] = [{"operator": "Exists"}]
        spec["affinity"] = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
            "nodeSelectorTerms": [{"matchFields": [own]}]}}}
    else:
        spec["nodeSelector"] = {"pool": f"p{node % POOLS}"}
        if node % 2 == 0 and index - DAEMONSETS <= node % 7:
            requests["nvidia.com/gpu"] = "1"
    return {"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": "Running"}}


def on_dump(command: str, count: int, role: str) -> Command:
    rng = random.Random(1)
    pods = (pod(node, index, rng.randrange(60))
            for node in range(count) for index in range(DAEMONSETS + OTHER_PODS))
    return [PACKSIM, command, "--json",
            "--cluster", INPUTS.cached(f"dump-nodes-{count}.json", as_list(nodes(count))),
            role, INPUTS.cached(f"dump-pods-{count}.json", as_list(pods))]


def dump() -> None:
    """plan on a kubectl dump with DaemonSets, from 200 nodes to 2,000"""
    for role in ("--running", "--workload"):
        print(f"  with the pods as {role}")
        commands = {f"{count:,} nodes": on_dump("plan", count, role) for count in (SMALL, LARGE)}
        small, large = measure(commands, 3)
        judge(f"{LARGE:,} over {SMALL}", large.cpu_s / small.cpu_s, most=13)
        asked = (*commands.values(), on_dump("inspect", LARGE, role))
        twins = [twin for twin in map(release.twin, asked) if twin]
        if twins:
            before, after, inspect = (cost.cpu_s for cost in least_costs(twins, 1))
            print(f"  {f'  in {release.NAME}: {after:.3f} s over {before:.3f} s':<52}"
                  f"{after / before:9.2f}")
            judge(f"over {release.NAME}'s {inspect:.3f} s to inspect it", large.cpu_s / inspect,
                  most=2)


def node_types() -> Iterator[str]:
    """Each model in four sizes, with two amounts of CPU and memory. Prices stray by up to 5%."""
    rng = random.Random(1)
    yield "node,model,gpus,cpu,memory_gib,cost_per_hour"
    for cores in (12, 16):
        for gpus in (8, 4, 2, 1):
            for model, price in PRICES.items():
                hourly = gpus * (price + 0.02 * cores) * rng.uniform(0.95, 1.05)
                yield (f"{model}x{gpus}c{cores},{model},{gpus},{gpus * cores},"
                       f"{gpus * cores * 10},{hourly:.2f}")


def offers() -> None:
    """plan of 10,000 jobs with 64 node types, and its what-ifs"""
    plan = [PACKSIM, "plan", "--add", INPUTS.cached("node-types.csv", node_types()),
            "--workload", INPUTS.cached(f"queues-1-jobs-{JOBS}.csv", many_queues.jobs(JOBS, 1)),
            "--target", "wait_s.p95<=1h", "--no-plots", "--out"]
    found = []
    for name, command in (("this", plan), (release.NAME, release.twin(plan))):
        if command:
            folder = FOLDER / f"plan-{name}"
            cost, = least_costs([[*command, folder]], 1)
            hourly = json.loads((folder / "plan.json").read_text())["cost_per_hour"]
            show(f"{name}: a purchase at {hourly:g} an hour", cost)
            found.append((cost.cpu_s, hourly))
    if len(found) == 2:
        judge(f"time, over {release.NAME}'s", found[0][0] / found[1][0], most=0.2)
        judge(f"cost, over {release.NAME}'s", found[0][1] / found[1][1], most=1)
