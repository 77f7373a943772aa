"""A product's frame of die coordinates, and where each wafer lies in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from wmocc.data.columns import is_repeated
from wmocc.data.maps import MAX_SIDE, boxes, counted, groups, radius
from wmocc.data.wafers import Wafers

AGREEMENT = 0.95  # the share of dies on which two outlines must agree to be one product's
SAME = 0.99  # the same, where outlines are all that there is to go by
ROUND = 0.85  # and an outline with an ellipse, for a map to be a whole wafer

Place = tuple[np.ndarray, np.ndarray]  # the frame's row for each row of a map, and likewise columns


@dataclass(frozen=True, eq=False)
class Frame:
    """The dies that some wafers of a product have, on the smallest grid that holds them."""

    product: str
    dies: np.ndarray  # (H, W) bool
    corner: np.ndarray  # (2,) the Y and X of the first cell; NaN without coordinates
    pitch: np.ndarray  # (2,)
    axes: tuple[str, str]  # where Y and X grow; empty if unknown

    @property
    def name(self) -> str:
        return self.product or "{} x {} grid".format(*self.dies.shape)

    def place(self, other: "Frame") -> Place | None:
        """Where the dies of `other` lie in this frame, if they can be of the same product."""
        if other.dies.shape == self.dies.shape and (found := self._by_outline(other)):
            return found
        if np.isnan(self.corner + other.corner).any():
            return self._by_outline(other)
        if (found := self._by_coordinates(other)) is None:
            return None
        if self.product and other.product:
            return found
        inside = self.values_at(self.dies, found)[other.dies].mean() >= AGREEMENT
        # A smaller product lies inside too, but is round and clear of every side.
        ends = zip(found, self.dies.shape, strict=True)
        on_a_side = any(at.min() <= 0 or at.max() >= size - 1 for at, size in ends)
        is_round = _agreement(other.dies, radius(*other.dies.shape) <= 1) > ROUND
        return found if inside and (on_a_side or not is_round) else None

    def values_at(self, values: np.ndarray, place: Place, outside: float = 0) -> np.ndarray:
        """What `values`, (..., H, W) on this frame, has at the cells of a placed map."""
        rows, columns = (
            at.clip(0, size - 1) for at, size in zip(place, self.dies.shape, strict=True)
        )
        inside = (rows == place[0])[:, None] & (columns == place[1])
        return np.where(inside, values[..., rows[:, None], columns], values.dtype.type(outside))

    def with_dies_of(self, other: "Frame", place: Place) -> Self:
        """This frame, grown to hold a placed map too."""
        before = np.array([max(0, -at.min()) for at in place])
        after = np.maximum(0, [at.max() + 1 for at in place] - np.array(self.dies.shape))
        dies = np.pad(self.dies, np.c_[before, after])
        dies[np.ix_(place[0] + before[0], place[1] + before[1])] |= other.dies
        return replace(self, dies=dies, corner=self.corner - before * self.pitch)

    def _mirrored(self, other: "Frame") -> list[bool]:
        return [bool(a and b and a != b) for a, b in zip(self.axes, other.axes, strict=True)]

    def _by_coordinates(self, other: "Frame") -> Place | None:
        found = []
        for axis, mirrored in enumerate(self._mirrored(other)):
            own = other.corner[axis] + other.pitch[axis] * np.arange(other.dies.shape[axis])
            at = ((-own if mirrored else own) - self.corner[axis]) / self.pitch[axis]
            span = max(at.max() + 1, self.dies.shape[axis]) - min(at.min(), 0)
            if span > MAX_SIDE or np.abs(at - at.round()).max() > 0.2:
                return None
            found.append(at.round().astype(int))
        return found[0], found[1]

    def _by_outline(self, other: "Frame") -> Place | None:
        """For a map that is this frame at any origin, or this frame less some rows or columns."""
        spare = np.subtract(self.dies.shape, other.dies.shape)
        if spare.min() < 0:
            return None
        # Without coordinates, the grid is all that tells one product from another.
        by_grid = not spare.any() and np.isnan(self.corner + other.corner).any()
        ways = (
            np.arange(n)[:: -1 if m else 1]
            for n, m in zip(other.dies.shape, self._mirrored(other), strict=True)
        )
        rows, columns = ways
        for top, left in dict.fromkeys(
            [
                (0, spare[1] // 2),
                (spare[0], spare[1] // 2),
                (spare[0] // 2, 0),
                (spare[0] // 2, spare[1]),
            ]
        ):
            place = rows + top, columns + left
            if by_grid or _agreement(self.dies[np.ix_(*place)], other.dies) >= SAME:
                return place
        return None


class Group(NamedTuple):
    """Wafers of one product and step whose maps lie on the same rows and columns."""

    rows: np.ndarray
    maps: np.ndarray  # (B, H, W) without empty margins
    box: tuple[slice, slice]  # where that is in the whole maps
    frame: Frame
    step: str
    dies: np.ndarray  # (B,) how many each wafer has


def grouped(wafers: Wafers) -> Iterator[Group]:
    for rows, maps in wafers.stacks():
        box = boxes(maps)
        traits = (wafers.product, wafers.step, wafers.y_axis, wafers.x_axis)
        traits += (*wafers.corner.T, *wafers.pitch.T)
        key = np.ravel_multi_index(tuple(box), (MAX_SIDE + 1,) * 4)
        for column in (each[rows] for each in traits if not is_repeated(each)):
            if (column != column[0]).any():
                key = (
                    np.unique_inverse(key)[1] * len(rows)
                    + np.unique(column, return_inverse=True)[1]
                )
        for some in groups(key):
            first, (top, bottom, left, right) = rows[some[0]], box[:, some[0]]
            inner, pitch = maps[some, top:bottom, left:right], wafers.pitch[first]
            corner = wafers.corner[first] + pitch * (top, left)
            axes = wafers.y_axis[first], wafers.x_axis[first]
            frame = Frame(wafers.product[first], inner.max(axis=0) > 0, corner, pitch, axes)
            inside = slice(top, bottom), slice(left, right)
            dies = counted(inner)
            yield Group(rows[some], inner, inside, frame, wafers.step[first], dies)


class Products:
    """One frame for each product. Without names, products are told apart by their dies."""

    def __init__(self, frames: Iterable[Frame] = ()) -> None:
        self.frames = list(frames)
        self._index()

    @classmethod
    def of(cls, outlines: Iterable[Frame]) -> Self:
        """The products that these outlines make up. The fullest of each comes first and sets it."""
        self = cls()
        for outline in sorted(outlines, key=lambda each: -each.dies.sum()):
            if found := self.find(outline, by_name_alone=True):
                self.frames[found[0]] = self.frames[found[0]].with_dies_of(outline, found[1])
                self._shapes[found[0]] = self.frames[found[0]].dies.shape
            else:
                self.frames.append(outline)
                self._index()
        return self

    def find(self, outline: Frame, by_name_alone: bool = False) -> tuple[int, Place] | None:
        """The number of the product that `outline` belongs to, and its place in that frame.

        Where either side has no name, a frame stands for the product if no other fits.
        """
        spare = self._shapes - outline.dies.shape
        # Without coordinates, only a map that is whole along one axis can be matched.
        near = ~np.isnan(self._corners + outline.corner[0]) | (spare.min(axis=1) == 0)
        same = self._names == outline.product
        nameless = ~same & ((self._names == "") | (not outline.product))
        for candidates in [same] if by_name_alone else [same, nameless]:
            numbers = np.flatnonzero(candidates & near)
            numbers = numbers[np.abs(spare[numbers]).sum(axis=1).argsort(kind="stable")]
            fits = ((int(n), place) for n in numbers if (place := self.frames[n].place(outline)))
            if best := next(fits, None):
                rival = None if candidates is same else next(fits, None)
                tie = rival and (self._shapes[rival[0]] == self._shapes[best[0]]).all()
                return None if tie else best
        return None

    def _index(self) -> None:
        self._names = np.array([each.product for each in self.frames], object)
        self._shapes = np.array([each.dies.shape for each in self.frames], int).reshape(-1, 2)
        self._corners = np.array([each.corner[0] for each in self.frames], float)


def _agreement(one: np.ndarray, other: np.ndarray) -> float:
    return np.count_nonzero(one & other) / np.count_nonzero(one | other)
