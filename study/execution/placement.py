"""What a trial asks of the cluster, and how many trials the cluster can hold."""

from dataclasses import dataclass
from math import floor
from pathlib import Path

import ray
import yaml

from wmocc import WmoccError

Resources = dict[str, float]


@dataclass(frozen=True)
class Capacity:
    trial: Resources  # what each trial asks for
    now: int  # trials that fit on the live nodes
    at_most: int  # and on all that the autoscaler may add
    nodes: frozenset[str]  # the live ones


class Placement:
    """A trial gets `cpus`, and `gpus`: by default one if the cluster has or can add any."""

    def __init__(self, cpus: float, gpus: float | None, joined: bool) -> None:
        self.cpus, self.gpus = cpus, gpus
        self._addable: list[Resources] = []  # one for each node; empty if unknown until it joins
        launched = Path.home() / "ray_bootstrap_config.yaml"  # where `ray up` leaves its file
        if joined and launched.exists():
            config = yaml.safe_load(launched.read_bytes()) or {}
            for kind in config.get("available_node_types", {}).values():
                count = min(kind.get("max_workers", 0), config.get("max_workers", 0))
                self._addable += [kind.get("resources", {})] * count

    def capacity(self) -> Capacity:
        live = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
        gpus = self.gpus
        if gpus is None:
            gpus = float(any(node.get("GPU") for node in (*live.values(), *self._addable)))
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


def describe(resources: Resources) -> str:
    return " and ".join(f"{amount:g} {name}" for name, amount in resources.items())


def _fit(trial: Resources, node: Resources) -> int:
    def count(name: str, asked: float) -> int:
        if name == "GPU" and asked < 1:  # a share of a GPU cannot span two
            return floor(node.get(name, 0)) * floor(1 / asked + 1e-9)
        return floor(node.get(name, 0) / asked + 1e-9)

    return min(count(name, asked) for name, asked in trial.items())
