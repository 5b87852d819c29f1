"""A policy for `--policy 'exec:python3 ends_together.py'`: jobs that end together share a node."""

import json
import math
import sys
from typing import Any


def cost(decision: dict[str, Any], candidate: dict[str, Any]) -> float:
    """The GPUs left free on the node, and a price on keeping it busy for longer."""
    now, duration = decision["time_s"], decision["job"]["duration_s"]
    ends = [tenant["end_s"] for tenant in candidate["tenants"]]
    free: float = sum(candidate["free"])
    if duration is None or None in ends:
        return free
    longest = max([now, *ends]) - now
    return free + max(0.0, math.log((60 + duration) / (60 + longest)))


for line in sys.stdin:
    asked = json.loads(line)
    costs = [cost(asked, each) for each in asked["candidates"]]
    print(costs.index(min(costs)), flush=True)
