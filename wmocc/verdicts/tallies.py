"""Counts of failures, by wafer and by lot and die, for all failures and for each bin."""

from typing import NamedTuple

import numpy as np

from wmocc.data.baselines import Baselines
from wmocc.data.frames import Frame, Products
from wmocc.data.maps import FAIL, counted, groups
from wmocc.data.wafers import Wafers
from wmocc.verdicts import scan
from wmocc.verdicts.survey import Survey


class Tally(NamedTuple):
    dies: np.ndarray  # (wafers,)
    failing: np.ndarray
    tested: np.ndarray  # (lots, H, W) how many of a lot's wafers, at each die of the frame
    failed: np.ndarray

    def planes(self, usual: np.ndarray) -> scan.Planes:
        """The lots' stacks, ready to scan."""
        return scan.Planes.of(self.tested, self.failed, usual[None])


def tallied(wafers: Wafers, frame: Frame, lot: np.ndarray) -> dict[str, Tally]:
    """By bin, for wafers of the product whose frame this is. `lot` numbers their lots from 0."""
    survey, found = Survey(wafers, Baselines(Products([frame]))), dict[str, Tally]()
    dies = wafers.counts()[0]
    tested = np.zeros(
        (lot.max() + 1, *frame.dies.shape), np.min_scalar_type(np.bincount(lot).max())
    )
    for group, match in survey.groups:
        assert match.place is not None
        rows, (down, across) = group.rows, match.place
        _add(tested, group.maps > 0, lot[rows], down, across)
        for bin, maps in survey.layers(group):
            if bin not in found:
                found[bin] = Tally(dies, np.zeros_like(dies), tested, np.zeros_like(tested))
            found[bin].failing[rows] = counted(maps == FAIL)
            _add(found[bin].failed, maps >> 1, lot[rows], down, across)
    return found


def _add(
    total: np.ndarray, marks: np.ndarray, lot: np.ndarray, down: np.ndarray, across: np.ndarray
) -> None:
    """Add each wafer's marks to its lot's, less any cells that lie outside the frame."""
    rows, columns = (
        (at >= 0) & (at < n) for at, n in zip((down, across), total.shape[1:], strict=True)
    )
    inside = (rows[:, None] & columns).ravel()
    cells = (down[:, None] * total.shape[2] + across).ravel()[inside]
    for members in groups(lot):
        sums = marks[members].sum(axis=0, dtype=total.dtype)
        total[lot[members[0]]].reshape(-1)[cells] += sums.ravel()[inside]
