"""Wafers set beside their baselines: what the network and the plain statistics work from."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from wmocc.data.baselines import ALL, Baseline, Baselines, Match
from wmocc.data.frames import Group, grouped
from wmocc.data.maps import FAIL, PASS
from wmocc.data.wafers import Wafers
from wmocc.runtime import canvas


class Survey:
    def __init__(self, wafers: Wafers, baselines: Baselines, backbone: str = "conv") -> None:
        self.wafers, self.baselines, self.backbone = wafers, baselines, backbone
        self.groups = [(group, baselines.match(group)) for group in grouped(wafers)]

    def __len__(self) -> int:
        return len(self.wafers)

    @cached_property
    def sheets(self) -> list[canvas.Stack]:
        """Each group's, not yet on a canvas."""
        found: list[canvas.Stack] = []
        for group, match in self.groups:
            maps, usual, baseline = group.maps, self.baselines.usual(match), self.baseline(match)
            if baseline and baseline.is_mask and usual is not None:
                maps, usual = np.where(usual > 0, np.minimum(maps, PASS), maps), None
            found += canvas.laid(group.rows, maps, usual)
        return found

    @cached_property
    def stacks(self) -> list[canvas.Stack]:
        return list(canvas.gathered(self.sheets, self.backbone))

    @cached_property
    def keys(self) -> np.ndarray:
        """For each wafer, the place of its baseline in `Baselines.by_step`, or -1."""
        numbers = {key: number for number, key in enumerate(self.baselines.by_step)}
        found = np.full(len(self), -1)
        for group, match in self.groups:
            found[group.rows] = numbers[match.key] if match.key else -1
        return found

    def baseline(self, match: Match) -> Baseline | None:
        return self.baselines.by_step[match.key] if match.key else None

    def layers(self, group: Group) -> Iterator[tuple[str, np.ndarray]]:
        """The group's maps, and for each failing bin the maps on which only that bin fails."""
        yield ALL, group.maps
        if (plane := self.wafers.planes.get("bin")) is None:
            return
        codes = self.wafers.stack(group.rows, "bin")[:, *group.box] * (group.maps == FAIL)
        dies = np.minimum(group.maps, PASS)
        for code in np.flatnonzero(np.bincount(codes.take(np.flatnonzero(codes > 0)))):
            yield plane.names[code - 1], dies + (codes == code.astype(codes.dtype))

    def coverage(self) -> np.ndarray:
        """The share of its product's dies that each wafer has; NaN if the product is unknown."""
        found = np.full(len(self), np.nan)
        for group, match in self.groups:
            if match.product is not None and self.baselines.knows_dies:
                dies = self.baselines.products.frames[match.product].dies
                found[group.rows] = group.dies / dies.sum()
        return found.clip(max=1)

    def sheet(self, row: int, bin: str) -> np.ndarray:
        """(1, 2, H, W) for one wafer, on which only `bin` fails."""
        group, match = self._group_of(row)
        cells = self.wafers[row][group.box]
        if bin != ALL:
            cells = np.where(
                self.wafers.bins(row)[group.box] == bin, cells, np.minimum(cells, PASS)
            )
        return next(canvas.laid(np.zeros(1), cells[None], self.baselines.usual(match, bin)))[1]

    def by_bin(self, row: int, weights: np.ndarray) -> dict[str, float]:
        """The sum of `weights` over a wafer's dies of each bin."""
        if (plane := self.wafers.planes.get("bin")) is None:
            return {}
        sums = np.bincount(self.wafers.codes(row, "bin").ravel(), weights.ravel())
        return {plane.names[code]: sums[code + 1] for code in np.flatnonzero(sums[1:])}

    def surplus_by_bin(self, row: int) -> dict[str, float]:
        """How many more dies each bin fails on a wafer than it usually does, or else 0."""
        if "bin" not in self.wafers.planes:
            return {}
        group, match = self._group_of(row)
        tested, found = self.wafers[row][group.box] > 0, self.by_bin(row, self.wafers[row] >> 1)
        for bin in found:
            if (usual := self.baselines.usual(match, bin)) is not None:
                found[bin] = max(found[bin] - usual[tested].sum(), 0)
        return found

    def _group_of(self, row: int) -> tuple[Group, Match]:
        return self.groups[self._group_numbers[row]]

    @cached_property
    def _group_numbers(self) -> np.ndarray:
        found = np.empty(len(self), int)
        for number, (group, _) in enumerate(self.groups):
            found[group.rows] = number
        return found
