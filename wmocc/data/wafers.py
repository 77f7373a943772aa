"""A set of wafer maps, with all that is known of each."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wmocc.data.checks import as_map, as_text, check_cells
from wmocc.data.columns import GrowingPlane, Plane, joined, repeated, taken
from wmocc.data.maps import FAIL, MAX_SIDE, boxes, counted, groups

NORMAL, UNLABELLED = "none", ""
IDENTITY = ("product", "lot", "sublot", "wafer", "step")
TEXT_COLUMNS = (*IDENTITY, "label", "time", "source", "x_axis", "y_axis", "notch")
_PLACES = {"corner": (np.nan, np.nan), "pitch": (1.0, 1.0)}  # of a map that has no coordinates
_STACK_CELLS = 1 << 22


@dataclass(frozen=True, eq=False, repr=False)
class Wafers:
    """Maps of any sizes in one buffer, so that Ray shares them and subsets copy nothing.

    It is a sequence of 2-D arrays: 0 is off the wafer, 1 a passing die and 2 a failing one. A map
    has its lowest Y in the first row and its lowest X in the first column, whichever way the axes
    point. Text columns are arrays of `str`, empty where unknown.
    """

    cells: np.ndarray  # (all cells,) uint8, each map row by row
    starts: np.ndarray  # (n,) int64, where each map begins in `cells`
    shapes: np.ndarray  # (n, 2) int64, rows and columns
    planes: Mapping[str, Plane]  # "bin" and "site", if any wafer has them

    product: np.ndarray
    lot: np.ndarray
    sublot: np.ndarray
    wafer: np.ndarray
    step: np.ndarray
    label: np.ndarray  # "none" for a normal wafer
    time: np.ndarray  # when testing began, in ISO 8601
    source: np.ndarray  # the file that it was read from
    extra: Mapping[str, np.ndarray]  # other columns that are constant over a wafer, by name

    corner: np.ndarray  # (n, 2) the Y and X of a map's first cell, in the file's units; or NaN
    pitch: np.ndarray  # (n, 2) from one row to the next and one column to the next, likewise
    x_axis: np.ndarray  # where X grows on the wafer as it is viewed: "right" or "left"
    y_axis: np.ndarray  # "up" or "down"
    notch: np.ndarray  # "up", "down", "left" or "right"

    @classmethod
    def from_cells(
        cls, cells: np.ndarray, shapes: np.ndarray, first: int = 1, **known: Any
    ) -> Self:
        """Check and wrap maps that lie end to end. `known` holds any of the other fields.

        Errors count wafers from `first`.
        """
        shapes = np.asarray(shapes, np.int64).reshape(-1, 2)
        sizes, count = shapes.prod(axis=1), len(shapes)
        starts = np.cumsum(sizes) - sizes
        check_cells(cells, starts, shapes, first)
        fields: dict[str, Any] = {"planes": {}} | known
        fields |= {name: as_text(name, known.get(name), count) for name in TEXT_COLUMNS}
        fields["extra"] = {k: as_text(k, v, count) for k, v in known.get("extra", {}).items()}
        for name, absent in _PLACES.items():
            given = np.asarray(known.get(name, absent), float)
            fields[name] = np.broadcast_to(given, (count, 2))
        return cls(cells.astype(np.uint8, copy=False), starts, shapes, **fields)

    @classmethod
    def from_maps(cls, maps: Iterable[Any], first: int = 1, **known: Any) -> Self:
        """Check and gather 2-D arrays. `known` is as for `from_cells`."""
        arrays = [as_map(row, each) for row, each in enumerate(maps, first)]
        cells = np.concatenate([a.ravel() for a in arrays]) if arrays else np.empty(0, np.uint8)
        return cls.from_cells(cells, np.array([a.shape for a in arrays]), first, **known)

    @classmethod
    def concatenate(cls, parts: Iterable["Wafers"]) -> "Wafers":
        heap = Heap()
        for part in parts:
            heap.add(part)
        return heap.whole()

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> np.ndarray:
        return self._cut(self.cells, row)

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

    def bins(self, row: int) -> np.ndarray:
        """The name of each die's bin, in the shape of the map; empty where there is none."""
        return self._names("bin", row)

    def sites(self, row: int) -> np.ndarray:
        """The probe site that tested each die, as for `bins`."""
        return self._names("site", row)

    def coordinates(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The Y of each of a map's rows and the X of each column; NaN if the data had none."""
        places = zip(self.corner[row], self.pitch[row], self.shapes[row], strict=True)
        y, x = (first + step * np.arange(count) for first, step, count in places)
        return y, x

    def take(self, rows: np.ndarray | slice) -> Self:
        """The wafers at `rows` (indexes, a mask or a slice), sharing this set's buffers."""
        starts = self.starts[rows]
        names = ("shapes", *TEXT_COLUMNS, *_PLACES)
        fields: dict[str, Any] = {n: taken(getattr(self, n), rows, len(starts)) for n in names}
        extra = {name: taken(each, rows, len(starts)) for name, each in self.extra.items()}
        return replace(self, starts=starts, extra=extra, **fields)

    def compact(self) -> Self:
        """The same wafers in buffers that hold nothing else."""
        sizes = self.shapes.prod(axis=1)
        starts = np.cumsum(sizes) - sizes
        if sizes.sum() == len(self.cells) and np.array_equal(starts, self.starts):
            return self
        spans = list(map(slice, self.starts.tolist(), (self.starts + sizes).tolist()))

        def packed(buffer: np.ndarray) -> np.ndarray:
            return np.concatenate([buffer[:0], *(buffer[span] for span in spans)])

        planes = {name: Plane(packed(p.codes), p.names) for name, p in self.planes.items()}
        return replace(self, cells=packed(self.cells), starts=starts, planes=planes)

    def codes(self, row: int, plane: str) -> np.ndarray:
        """A view of one wafer's codes in `plane`, in the shape of its map."""
        return self._cut(self.planes[plane].codes, row)

    def stack(self, rows: np.ndarray, plane: str | None = None) -> np.ndarray:
        """A (len(rows), H, W) copy of maps that have one shape, or of their codes in `plane`."""
        height, width = self.shapes[rows[0]]
        buffer = self.cells if plane is None else self.planes[plane].codes
        windows = sliding_window_view(buffer, height * width)
        return windows[self.starts[rows]].reshape(-1, height, width)

    def stacks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield rows and their `stack`, a few megabytes at a time."""
        for rows in groups(self.shapes[:, 0] * (MAX_SIDE + 1) + self.shapes[:, 1]):
            step = max(1, _STACK_CELLS // self.shapes[rows[0]].prod())
            for first in range(0, len(rows), step):
                some = rows[first : first + step]
                yield some, self.stack(some)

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
            dies[rows], failing[rows] = counted(maps), counted(maps == FAIL)
        return dies, failing

    def _cut(self, buffer: np.ndarray, row: int) -> np.ndarray:
        start, (height, width) = self.starts[row], self.shapes[row]
        return buffer[start : start + height * width].reshape(height, width)

    def _names(self, plane: str, row: int) -> np.ndarray:
        if (found := self.planes.get(plane)) is None:
            return np.full(self.shapes[row], "", object)
        return np.array(["", *found.names], object)[self.codes(row, plane)]


class Heap:
    """Sets of wafers on their way to being one. Their maps are copied as they come, so that a
    large input is never held twice."""

    def __init__(self) -> None:
        self.cells, self._planes = bytearray(), dict[str, GrowingPlane]()
        self._parts: list[Wafers] = []  # less their maps

    def add(self, part: Wafers) -> None:
        part = part.compact()
        for name, plane in part.planes.items():
            self._planes.setdefault(name, GrowingPlane()).add(plane, len(self.cells))
        self.cells += np.ascontiguousarray(part.cells).data
        self._parts.append(replace(part, cells=np.empty(0), planes={}))

    def whole(self) -> Wafers:
        fields: dict[str, Any] = {
            name: joined([getattr(part, name) for part in self._parts])
            for name in ("shapes", *TEXT_COLUMNS, *_PLACES)
        }
        fields["extra"] = {
            name: joined([part.extra.get(name, repeated("", len(part))) for part in self._parts])
            for name in dict.fromkeys(name for part in self._parts for name in part.extra)
        }
        planes = {name: each.up_to(len(self.cells)) for name, each in self._planes.items()}
        sizes, cells = fields["shapes"].prod(axis=1), np.frombuffer(self.cells, np.uint8)
        return Wafers(cells, np.cumsum(sizes) - sizes, planes=planes, **fields)
