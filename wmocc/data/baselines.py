"""What is ordinary for each product and test step."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from wmocc.data.frames import Group, Place, Products
from wmocc.wording import count

ALL = ""  # in place of a bin's name: every failing die
DESCRIBED = 20  # baselines get a line each


@dataclass(frozen=True)
class Layer:
    """How one bin, or all failing bins together, behaves on ordinary wafers."""

    rates: np.ndarray  # (H, W) float32, each die's, on the product's frame
    level: float  # their mean
    spread: float  # of a wafer's `root` rate, beyond what chance gives
    clumping: float = 0.0  # the usual evidence for a pattern on a wafer; 0 if unknown
    lot_clumping: float = 0.0  # and on a lot's stack


@dataclass(frozen=True)
class Baseline:
    wafers: int
    lots: int
    layers: Mapping[str, Layer]  # by bin
    offset: float = 0.0  # in log odds: what brings the network down to the common scale
    is_mask: bool = (
        False  # of format 1: dies with a rate are shown as passing, and no more is known
    )

    def has_rate(self, bin: str) -> bool:
        """Where the history had bins, one that it lacked has a rate too, of 0."""
        return bin in self.layers or len(self.layers) > 1


@dataclass(frozen=True)
class Match:
    """What a detector knows of a `Group` of wafers."""

    product: int | None = None
    place: Place | None = None
    key: tuple[int, str] | None = None  # of its baseline


@dataclass(frozen=True)
class Baselines:
    products: Products = field(default_factory=Products)
    by_step: Mapping[tuple[int, str], Baseline] = field(default_factory=dict)  # product, step

    @cached_property
    def knows_dies(self) -> bool:
        return not any(each.is_mask for each in self.by_step.values())

    def match(self, group: Group) -> Match:
        """Where either side names no step, a product's only step stands for it."""
        if (found := self.products.find(group.frame)) is None:
            return Match()
        key: tuple[int, str] | None = found[0], group.step
        if key not in self.by_step:
            known = [each for each in self.by_step if each[0] == found[0]]
            key = known[0] if len(known) == 1 and "" in (known[0][1], group.step) else None
        return Match(*found, key)

    def usual(self, match: Match, bin: str = ALL) -> np.ndarray | None:
        """The usual rate of `bin` at each cell of the group's maps."""
        if match.key is None or not (layer := self.by_step[match.key].layers.get(bin)):
            return None
        assert match.product is not None and match.place is not None
        return self.products.frames[match.product].values_at(layer.rates, match.place, layer.level)

    def describe(self) -> list[str]:
        """A line for each product and step, the largest first."""
        ranked = sorted(self.by_step.items(), key=lambda item: -item[1].wafers)
        lines = [self._describe(key, baseline) for key, baseline in ranked[:DESCRIBED]]
        rest = len(ranked) - DESCRIBED
        return lines + [f"And {count(rest, 'smaller baseline')}."] * (rest > 0)

    def _describe(self, key: tuple[int, str], baseline: Baseline) -> str:
        frame, layers = self.products.frames[key[0]], dict(baseline.layers)
        whole = layers.pop(ALL)
        parts = [count(baseline.wafers, "wafer"), count(int(frame.dies.sum()), "die")]
        parts.append(f"yield {1 - whole.level:.1%}")
        if worst := sorted(layers, key=lambda bin: -layers[bin].level)[:3]:
            parts += [f"bin {bin} {layers[bin].level:.2%}" for bin in worst]
        if signature := np.count_nonzero((whole.rates > (1 + whole.level) / 2) & frame.dies):
            parts.append(f"a signature of {count(int(signature), 'die')}")
        return f"{frame.name}{f' at step {key[1]}' if key[1] else ''}: {', '.join(parts)}."


def root(rates: np.ndarray | float) -> np.ndarray:
    """The scale on which chance moves any rate over n dies by 1 / (2√n)."""
    return np.arcsin(np.sqrt(np.clip(rates, 0, 1)))
