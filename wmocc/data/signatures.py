"""A product's signature: dies that fail on nearly all of its wafers, and so say nothing of one."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from wmocc.data.maps import FAIL, PASS, groups
from wmocc.data.wafers import Wafers

MIN_WAFERS, MIN_LOTS = 10, 2
NEARLY_ALL = 0.7
MIN_CLUSTER, MIN_SCATTER = 4, 8  # dies
MAX_SHARE_OF_DIES, MAX_SHARE_OF_RIM = 0.2, 0.15

Product = tuple[str, int, int]  # its name, empty if the data has none, and its grid


@dataclass(frozen=True)
class Signatures:
    """Signatures are found by counting and masked before the network sees a wafer.

    So cleaning does not throw the product out, and the network never learns to excuse the
    same cluster on another product.
    """

    dies: dict[Product, np.ndarray] = field(default_factory=dict)  # flat indexes into the grid
    alone: frozenset[Product] = frozenset()  # those whose grid no other product had

    @classmethod
    def learn(cls, wafers: Wafers) -> Self:
        tallies: dict[Product, np.ndarray] = {}
        lots: dict[Product, set[str]] = {}
        for product, rows, maps in _by_product(wafers):
            lots.setdefault(product, set()).update(wafers.lot[rows])
            tally = np.stack([(maps == FAIL).sum(axis=0), (maps >= PASS).sum(axis=0)])
            tallies[product] = tallies.get(product, 0) + tally
        found = {
            product: _signature(*tally)
            for product, tally in tallies.items()
            if "" in lots[product] or len(lots[product]) >= MIN_LOTS  # else it may be an excursion
        }
        dies = {product: dies for product, dies in found.items() if len(dies)}
        on_grid = Counter(product[1:] for product in tallies)
        return cls(dies, frozenset(product for product in dies if on_grid[product[1:]] == 1))

    def of(self, product: Product) -> np.ndarray | None:
        """Where either side has no name, a grid that had one product alone stands for it."""
        for known in self.alone:
            if known[1:] == product[1:] and "" in (known[0], product[0]):
                return self.dies[known]
        return self.dies.get(product)

    def masked_stacks(self, wafers: Wafers) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """`wafers.trimmed_stacks()`, product by product, with signature dies shown as passing."""
        for product, rows, maps in _by_product(wafers):
            if (dies := self.of(product)) is not None:
                y, x = np.unravel_index(dies, product[1:])
                maps[:, y, x] = np.minimum(maps[:, y, x], PASS)
            yield rows, maps

    def describe(self) -> list[str]:
        return [
            f"Ignoring {len(dies):,} dies that fail on nearly every wafer of "
            f"{f'product {name}' if name else f'the {height} x {width} grid'}."
            for (name, height, width), dies in self.dies.items()
        ]

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {"product": key[0], "grid": key[1:], "alone": key in self.alone, "dies": dies.tolist()}
            for key, dies in self.dies.items()
        ]

    @classmethod
    def from_json(cls, entries: list[dict[str, Any]]) -> Self:
        keyed = {(entry["product"], *entry["grid"]): entry for entry in entries}
        dies = {key: np.array(entry["dies"], int) for key, entry in keyed.items()}
        return cls(dies, frozenset(key for key, entry in keyed.items() if entry["alone"]))


def _by_product(wafers: Wafers) -> Iterator[tuple[Product, np.ndarray, np.ndarray]]:
    for rows, maps in wafers.trimmed_stacks():
        names = wafers.product[rows]
        for some in groups(names) if (names != names[0]).any() else [slice(None)]:
            yield (names[some][0], *maps.shape[1:]), rows[some], maps[some]


def _signature(failed: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """The dies that nearly always fail, unless they look like a process fault that often recurs.

    A product's wafers may all have an edge ring or a centre blob. But a ring hugs the rim and a
    blob's outline wanders from wafer to wafer, while a signature stays on the same dies.
    """
    from skimage import measure, morphology

    rate = np.where(tested >= MIN_WAFERS, failed / np.maximum(tested, 1), 0)
    always, wafer = rate >= NEARLY_ALL, tested > 0
    if not always.any():
        return np.empty(0, int)
    whole = ~morphology.flood(np.pad(wafer, 1), (0, 0), connectivity=1)[1:-1, 1:-1]
    rim = wafer & ~morphology.erosion(whole, mode="constant")
    often = always | (rate > (np.median(rate[wafer]) + NEARLY_ALL) / 2)
    regions = measure.label(often, connectivity=2)
    size, core, on_rim = (
        np.bincount(regions.ravel(), cells.ravel()) for cells in (often, always, always & rim)
    )
    steady = (core >= 0.6 * size) & (on_rim <= MAX_SHARE_OF_RIM * rim.sum())
    # A few lone dies are normal to the network already; a scatter of them, as a reticle's, is not.
    clusters = (steady & (core >= MIN_CLUSTER))[regions] & always
    lone = steady[regions] & always & ~clusters & ~rim
    found = clusters | lone if lone.sum() >= MIN_SCATTER else clusters
    if (found & rim).sum() > 2 * MAX_SHARE_OF_RIM * rim.sum():  # a ring in pieces
        return np.empty(0, int)
    return np.flatnonzero(found & (found.sum() <= MAX_SHARE_OF_DIES * wafer.sum()))
