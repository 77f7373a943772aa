"""A set of wafer maps, with their names and labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wmocc.errors import WmoccError

OFF, PASS, FAIL = 0, 1, 2
NORMAL, UNLABELLED = "none", ""
MAX_SIDE = 1024
TEXT_COLUMNS = ("lot", "wafer", "product", "label")
_STACK_CELLS = 1 << 22


@dataclass(frozen=True, eq=False, repr=False)
class Wafers:
    """Maps of any sizes in one buffer, so that Ray shares them and subsets copy nothing.

    It is a sequence of 2-D arrays: 0 is off the wafer, 1 a passing die and 2 a failing one.
    Names and labels are arrays of `str`, empty where unknown. Normal wafers are labelled "none".
    """

    cells: np.ndarray  # (all cells,) uint8, each map row by row
    starts: np.ndarray  # (n,) int64, where each map begins in `cells`
    shapes: np.ndarray  # (n, 2) int64, rows and columns
    lot: np.ndarray
    wafer: np.ndarray
    product: np.ndarray
    label: np.ndarray

    @classmethod
    def from_cells(cls, cells: np.ndarray, shapes: np.ndarray, first: int = 1, **text: Any) -> Self:
        """Check and wrap maps that lie end to end. `text` holds any of `TEXT_COLUMNS`.

        Errors count wafers from `first`.
        """
        shapes = np.asarray(shapes, np.int64).reshape(-1, 2)
        sizes = shapes.prod(axis=1)
        starts = np.cumsum(sizes) - sizes
        _check(cells, starts, shapes, first)
        columns = {name: _text(name, text.pop(name, None), len(shapes)) for name in TEXT_COLUMNS}
        return cls(cells.astype(np.uint8, copy=False), starts, shapes, **columns, **text)

    @classmethod
    def from_maps(cls, maps: Iterable[Any], first: int = 1, **text: Any) -> Self:
        """Check and gather 2-D arrays. `text` holds any of `TEXT_COLUMNS`."""
        arrays = [_as_map(row, each) for row, each in enumerate(maps, first)]
        cells = np.concatenate([a.ravel() for a in arrays]) if arrays else np.empty(0, np.uint8)
        return cls.from_cells(cells, np.array([a.shape for a in arrays]), first, **text)

    @classmethod
    def concatenate(cls, parts: Sequence["Wafers"]) -> Self:
        parts = [part.compact() for part in parts]
        joined = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("cells", "shapes", *TEXT_COLUMNS)
        }
        return cls.from_cells(first=1, **joined)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> np.ndarray:
        start, (height, width) = self.starts[row], self.shapes[row]
        return self.cells[start : start + height * width].reshape(height, width)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<{len(self):,} wafers>"

    @property
    def is_normal(self) -> np.ndarray:
        return self.label == NORMAL

    @property
    def is_labelled(self) -> np.ndarray:
        return self.label != UNLABELLED

    @property
    def is_defective(self) -> np.ndarray:
        return self.is_labelled & ~self.is_normal

    def take(self, rows: np.ndarray | slice) -> Self:
        """The wafers at `rows` (indexes, a mask or a slice), sharing this set's buffer."""
        names = ("starts", "shapes", *TEXT_COLUMNS)
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def compact(self) -> Self:
        """The same wafers in a buffer that holds nothing else."""
        sizes = self.shapes.prod(axis=1)
        starts = np.cumsum(sizes) - sizes
        if sizes.sum() == len(self.cells) and np.array_equal(starts, self.starts):
            return self
        cells = np.concatenate([each.ravel() for each in self] or [np.empty(0, np.uint8)])
        return replace(self, cells=cells, starts=starts)

    def stacks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield rows and a (len(rows), H, W) copy of their maps, a few megabytes at a time."""
        for rows in groups(self.shapes[:, 0] * (MAX_SIDE + 1) + self.shapes[:, 1]):
            height, width = self.shapes[rows[0]]
            windows = sliding_window_view(self.cells, height * width)
            step = max(1, _STACK_CELLS // (height * width))
            for first in range(0, len(rows), step):
                some = rows[first : first + step]
                yield some, windows[self.starts[some]].reshape(-1, height, width)

    def trimmed_stacks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """As `stacks`, less the empty margins that some formats keep and others cannot."""
        for rows, maps in self.stacks():
            box = boxes(maps)
            for some in groups(np.ravel_multi_index(tuple(box), (MAX_SIDE + 1,) * 4)):
                top, bottom, left, right = box[:, some[0]]
                yield rows[some], maps[some, top:bottom, left:right]

    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """How many dies each wafer has, and how many of them fail."""
        dies, failing = np.zeros((2, len(self)), np.int64)
        for rows, maps in self.stacks():
            flat = maps.reshape(len(rows), -1)
            failing[rows] = (flat >> 1).sum(axis=1, dtype=np.uint32)
            dies[rows] = flat.sum(axis=1, dtype=np.uint32) - failing[rows]
        return dies, failing


def groups(keys: np.ndarray) -> list[np.ndarray]:
    """The indexes that hold each distinct key, in order of key."""
    order = np.argsort(keys, kind="stable")
    cuts = np.flatnonzero(keys[order][1:] != keys[order][:-1]) + 1
    return np.split(order, cuts) if len(keys) else []


def boxes(maps: np.ndarray) -> np.ndarray:
    """(4, B): the top, bottom, left and right of the smallest grid that holds each map's dies."""
    ends = []
    for occupied in (np.asarray(maps.any(axis=2)), np.asarray(maps.any(axis=1))):
        ends += [occupied.argmax(axis=1), occupied.shape[1] - occupied[:, ::-1].argmax(axis=1)]
    return np.stack(ends)


def trimmed(values: np.ndarray, wafer: np.ndarray) -> np.ndarray:
    """A view of the part of `values` that lies in the box of `wafer`."""
    top, bottom, left, right = boxes(wafer[None])[:, 0]
    return values[top:bottom, left:right]


def resized(maps: np.ndarray, height: int, width: int) -> np.ndarray:
    """Nearest-neighbour resize of (B, H, W). `benchmarks.libraries` shows scikit-image's cost."""
    rows = (2 * np.arange(height) + 1) * maps.shape[1] // (2 * height)
    columns = (2 * np.arange(width) + 1) * maps.shape[2] // (2 * width)
    return maps.take(rows, axis=1).take(columns, axis=2)


def _as_map(row: int, values: Any) -> np.ndarray:
    problem = WmoccError(f"Wafer {row} is not a 2-D array of numbers. Give a list of maps.")
    try:
        array = np.asarray(values)
    except ValueError:
        raise problem from None
    if array.ndim != 2 or array.dtype.kind not in "iuf":
        raise problem
    return array


def _text(name: str, values: Any, count: int) -> np.ndarray:
    if values is None:
        return np.full(count, "", object)
    if len(values) != count:
        raise WmoccError(f"There are {count:,} wafers but {len(values):,} values of {name}.")
    return np.array(["" if value is None else str(value) for value in values], object)


def _check(cells: np.ndarray, starts: np.ndarray, shapes: np.ndarray, first: int) -> None:
    if not len(shapes):
        return
    if shapes.max() > MAX_SIDE:
        row = shapes.max(axis=1).argmax()
        raise WmoccError(
            f"Wafer {row + first} has a grid of {shapes[row, 0]:,} x {shapes[row, 1]:,}; "
            f"the limit is {MAX_SIDE:,} dies a side."
        )
    if shapes.min() == 0:
        raise WmoccError(f"Wafer {shapes.min(axis=1).argmin() + first} has no dies. Remove it.")
    highest = np.maximum.reduceat(cells, starts)
    if cells.dtype != np.uint8 or highest.max() > FAIL:
        unknown = (cells != OFF) & (cells != PASS) & (cells != FAIL)
        if unknown.any():
            place = unknown.argmax()
            row = np.searchsorted(starts, place, side="right") - 1
            y, x = divmod(place - starts[row], shapes[row, 1])
            raise WmoccError(
                f"Wafer {row + first} has the value {cells[place]} at row {y + 1}, column {x + 1}. "
                "Use 0 for off the wafer, 1 for a passing die and 2 for a failing one."
            )
    if highest.min() == OFF:
        raise WmoccError(f"Wafer {highest.argmin() + first} has no dies. Remove it.")
