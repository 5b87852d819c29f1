"""Where the benchmarks' programs and inputs are, and timing whole processes."""

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from inputs import Inputs

BUILD = Path(os.environ.get("PACKSIM_BUILD", "build"))
SHARED = Path(os.environ.get("PACKSIM_SHARED", "../shared"))
FOLDER = BUILD / "bench"
PACKSIM = BUILD / "packsim"
INPUTS = Inputs(FOLDER / "inputs")
OVER_THE_LIMIT = 124

Command = Sequence[object]


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mib: float


@dataclass(frozen=True)
class Replay:
    """One run on generated inputs."""

    policy: str = "best-fit"
    queue: str = "greedy"
    fleet: str = "shared"
    requests: str = "different"
    nodes: int = 12_500
    jobs: int = 1_000_000
    load: float = 0.9

    def options(self) -> list[object]:
        return ["--cluster", INPUTS.cluster(self.fleet, self.nodes),
                "--workload", INPUTS.workload(self.requests, self.jobs),
                "--policy", self.policy, "--queue", self.queue, "--load", self.load]

    def command(self) -> list[object]:
        return [PACKSIM, "run", *self.options(), "--json"]


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def output_of(command: Command) -> str:
    done = subprocess.run(words(command), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words(command))} failed:\n{done.stderr}")
    return done.stdout


def cost_within(command: Command, most_seconds: int) -> Cost | None:
    """None if it had to be stopped. A limit of 0 is none."""
    done = subprocess.run(words([FOLDER / "stopwatch", most_seconds, *command]),
                          capture_output=True, text=True, check=False)
    if done.returncode == OVER_THE_LIMIT:
        return None
    if done.returncode != 0:
        sys.exit(f"{' '.join(words(command))} failed:\n{done.stderr}")
    cpu_s, wall_s, peak_kib = map(float, done.stdout.split())
    return Cost(cpu_s, wall_s, peak_kib / 1024)


def least_costs(commands: Sequence[Command], rounds: int) -> list[Cost]:
    """The commands take turns, so that a busy spell does not fall on one of them alone."""
    costs: list[list[Cost]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, seen in zip(commands, costs):
            cost = cost_within(command, 0)
            assert cost
            seen.append(cost)
    return [Cost(min(cost.cpu_s for cost in seen), min(cost.wall_s for cost in seen),
                 max(cost.peak_mib for cost in seen)) for seen in costs]
