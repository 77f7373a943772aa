"""Where each wafer's dies lie in its product's frame, as the wafer is viewed."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from wmocc.data.frames import ROUND, Frame, Group, Place, Products, grouped
from wmocc.data.maps import groups, radius
from wmocc.data.wafers import Wafers


class View(NamedTuple):
    """How the maps of some wafers go onto a picture of their product."""

    frame: int  # which of `Layout.frames`
    dies: np.ndarray  # (H, W) bool: all that the product has
    box: tuple[slice, slice]  # the part of a map that holds dies
    cells: tuple[np.ndarray | slice, ...]  # and where that lies in the picture
    y: tuple[float, float] | None  # the wafer's own Y of the top row, and the step down
    x: tuple[float, float] | None  # likewise across; None without coordinates
    is_round: bool  # if not, the frame is a part of a wafer, and must not be stretched to a disc

    def laid(self, values: np.ndarray) -> np.ndarray:
        """Values in the shape of a map, or of a stack, moved to the picture. Other cells are 0."""
        found = np.zeros((*values.shape[:-2], *self.dies.shape), values.dtype)
        found[..., *self.cells] = values[..., *self.box]
        return found


class Layout:
    """A view for each wafer. `known` frames, such as a detector's, show what was never tested."""

    def __init__(self, wafers: Wafers, known: Iterable[Frame] = ()) -> None:
        found = [group._replace(maps=np.empty(0)) for group in grouped(wafers)]
        products = Products(known)
        matches = [products.find(group.frame) for group in found]
        new = Products.of(g.frame for g, match in zip(found, matches, strict=True) if not match)
        self.frames = [*products.frames, *new.frames]

        placed: list[tuple[int, Place]] = []
        for group, match in zip(found, matches, strict=True):
            if not match and (own := new.find(group.frame, by_name_alone=True)):
                match = len(products.frames) + own[0], own[1]
            if not match:
                rows, columns = map(np.arange, group.frame.dies.shape)
                match = len(self.frames), (rows, columns)
                self.frames.append(group.frame)
            placed.append(match)

        # A frame grows to hold every die, which moves what was placed in it before.
        moved = np.zeros((len(self.frames), 2), int)
        for group, (number, place) in zip(found, placed, strict=True):
            place = _shifted(place, moved[number])
            self.frames[number] = self.frames[number].with_dies_of(group.frame, place)
            moved[number] += [max(0, -at.min()) for at in place]

        self._frames = np.array([number for number, _ in placed])
        self._views: list[View] = []
        self._numbers = np.empty(len(wafers), int)
        for group, (number, place) in zip(found, placed, strict=True):
            self._numbers[group.rows] = len(self._views)
            place = _shifted(place, moved[number])
            self._views.append(_view(group, number, self.frames[number], place))

    def __getitem__(self, row: int) -> View:
        return self._views[self._numbers[row]]

    def by_view(self, rows: np.ndarray) -> Iterator[tuple[View, np.ndarray]]:
        """Each view that these rows have, and its rows."""
        return ((self[rows[some[0]]], rows[some]) for some in groups(self._numbers[rows]))

    def frames_of(self, rows: np.ndarray) -> np.ndarray:
        return self._frames[self._numbers[rows]]


def _shifted(place: Place, by: np.ndarray) -> Place:
    return place[0] + by[0], place[1] + by[1]


def _view(group: Group, number: int, frame: Frame, place: Place) -> View:
    own, dies, cells = group.frame, frame.dies, []
    scales: list[tuple[float, float] | None] = []
    for axis, (at, backwards) in enumerate(zip(place, ("up", "left"), strict=True)):
        way = -1 if (frame.axes[axis] or own.axes[axis]) == backwards else 1
        if way < 0:
            at, dies = dies.shape[axis] - 1 - at, np.flip(dies, axis)
        step = own.pitch[axis] / (at[1] - at[0]) if len(at) > 1 else way * frame.pitch[axis]
        first = own.corner[axis] - at[0] * step
        scales.append(None if np.isnan(first) else (float(first), float(step)))
        cells.append(at)
    disc = radius(*dies.shape) <= 1
    is_round = np.count_nonzero(dies & disc) > ROUND * np.count_nonzero(dies | disc)
    return View(number, dies, group.box, _index(cells), scales[0], scales[1], bool(is_round))


def _index(cells: list[np.ndarray]) -> tuple[np.ndarray | slice, ...]:
    """Evenly spaced rows and columns, as nearly all are, become slices, which are quick."""
    steps = [at[1] - at[0] if len(at) > 1 else 1 for at in cells]
    if any(not step or (np.diff(at) != step).any() for at, step in zip(cells, steps, strict=True)):
        return np.ix_(*cells)
    ends = (at[-1] + step for at, step in zip(cells, steps, strict=True))
    return tuple(
        slice(at[0], end if end >= 0 else None, step)
        for at, end, step in zip(cells, ends, steps, strict=True)
    )
