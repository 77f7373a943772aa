"""What a trial asks of the cluster, and how many trials the cluster can hold."""

import re
from dataclasses import dataclass
from math import floor, inf
from pathlib import Path

import ray
import yaml

from study.trials.events import Started
from wmocc import WmoccError

Resources = dict[str, float]

TRIAL_MEMORY = 2 * 2**30  # bytes allowed for a trial, on its GPU and again on its node
SMALLEST_GPU = 4 * 2**30  # assumed until a trial has seen one
MOST_ON_A_GPU = 8  # processes only take turns on it, so more would just wait
APPLE_SILICON = re.compile(r"accelerator_type:M\d(-\w+)?")  # Ray counts it as a GPU


@dataclass(frozen=True)
class Capacity:
    trial: Resources  # what each trial asks for
    now: int  # trials that fit on the live nodes
    at_most: int  # and on all that the autoscaler may add
    nodes: frozenset[str]  # the live ones


class Placement:
    """A trial gets `cpus`, and `gpus`: by default a share, if the cluster has or can add any."""

    def __init__(self, cpus: float, gpus: float | None, joined: bool) -> None:
        self.cpus, self.gpus = cpus, gpus
        self._addable: list[Resources] = []  # one for each node; empty if unknown until it joins
        self._gpu_memory: dict[str, float] = {}  # by node
        launched = Path.home() / "ray_bootstrap_config.yaml"  # where `ray up` leaves its file
        if joined and launched.exists():
            config = yaml.safe_load(launched.read_bytes()) or {}
            for kind in config.get("available_node_types", {}).values():
                count = min(kind.get("max_workers", 0), config.get("max_workers", 0))
                self._addable += [kind.get("resources", {})] * count

    def learn(self, started: Started) -> None:
        """A GPU that cannot be used sets no limit: its node's trials run on the CPU."""
        if started.gpu_problem or started.gpu_memory:
            self._gpu_memory[started.node] = started.gpu_memory or inf

    def capacity(self) -> Capacity:
        live = {each["NodeID"]: _usable(each["Resources"]) for each in ray.nodes() if each["Alive"]}
        gpus = self._share([*live.values(), *self._addable]) if self.gpus is None else self.gpus
        trial = {"CPU": self.cpus} | ({"GPU": gpus} if gpus else {})
        now = sum(_fit(trial, node) for node in live.values())
        addable = sum(_fit(trial, node) for node in self._addable)
        return Capacity(trial, now, max(now, addable), frozenset(live))

    def check(self) -> Capacity:
        """The capacity, unless no node that is or can be there would hold a trial."""
        found = self.capacity()
        still_joining = len(found.nodes) <= self._addable.count({})
        if not (found.at_most or still_joining):
            raise WmoccError(
                f"No node has room for a trial, which asks for {describe(found.trial)}. "
                "Lower --cpus or --gpus, or add such a node."
            )
        return found

    def _share(self, nodes: list[Resources]) -> float:
        """As many trials to a GPU as its memory, and its node's cores and memory, allow."""
        memory = min(self._gpu_memory.values(), default=SMALLEST_GPU)
        most = inf if memory == inf else min(MOST_ON_A_GPU, round(memory / TRIAL_MEMORY))
        room = [
            min(node.get("CPU", 0) / self.cpus, node.get("memory", inf) / TRIAL_MEMORY)
            / node["GPU"]
            for node in nodes
            if node.get("GPU")
        ]
        if not room:
            return 0
        trials = max(1, floor(min(most, *room)))
        return floor(1e4 / trials) / 1e4  # Ray counts in ten-thousandths


def describe(resources: Resources) -> str:
    return " and ".join(f"{amount:g} {name}" for name, amount in resources.items())


def _usable(node: Resources) -> Resources:
    return node | {"GPU": 0} if any(map(APPLE_SILICON.fullmatch, node)) else node


def _fit(trial: Resources, node: Resources) -> int:
    def count(name: str, asked: float) -> int:
        if name == "GPU" and asked < 1:  # a share of a GPU cannot span two
            return floor(node.get(name, 0)) * floor(1 / asked + 1e-9)
        return floor(node.get(name, 0) / asked + 1e-9)

    return min(count(name, asked) for name, asked in trial.items())
