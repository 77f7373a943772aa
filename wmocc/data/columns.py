"""Values for each wafer and for each die, held so that absent ones cost nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


def repeated(value: Any, count: int) -> np.ndarray:
    """A read-only column in which every wafer has `value`, held once."""
    one = np.array(value, object if isinstance(value, str) else None)
    return np.broadcast_to(one, (count, *one.shape))


def is_repeated(column: np.ndarray) -> bool:
    return bool(len(column)) and column.strides[0] == 0


def taken(column: np.ndarray, rows: np.ndarray | slice, count: int) -> np.ndarray:
    """`column[rows]`, which are `count` in all."""
    return repeated(column[0], count) if is_repeated(column) else column[rows]


def joined(columns: Sequence[np.ndarray]) -> np.ndarray:
    if all(map(is_repeated, columns)) and len({str(each[0]) for each in columns}) == 1:
        return repeated(columns[0][0], sum(map(len, columns)))
    return np.concatenate(columns)


@dataclass(frozen=True, eq=False)
class Plane:
    """A name for each die, such as its bin, laid out as `Wafers.cells` is."""

    codes: np.ndarray  # (all cells,) unsigned: 0 for none, else 1 + an index into `names`
    names: tuple[str, ...]


class GrowingPlane:
    """Planes end to end, with one list of names. Cells that none of them covers have no name."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._codes, self._type = bytearray(), np.dtype(np.uint8)

    def add(self, plane: Plane, start: int) -> None:
        new = [self._numbers.setdefault(name, len(self._numbers) + 1) for name in plane.names]
        if (wider := np.min_scalar_type(len(self._numbers))) != self._type:
            self._codes, self._type = bytearray(self.up_to(start).codes.astype(wider)), wider
        same = new == [*range(1, len(new) + 1)]
        codes = plane.codes if same else np.array([0, *new], self._type)[plane.codes]
        self._codes += bytes(start * self._type.itemsize - len(self._codes))
        self._codes += np.ascontiguousarray(codes, self._type).data

    def up_to(self, end: int) -> Plane:
        self._codes += bytes(end * self._type.itemsize - len(self._codes))
        return Plane(np.frombuffer(self._codes, self._type), tuple(self._numbers))
