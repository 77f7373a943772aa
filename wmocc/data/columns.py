"""Values for each wafer and for each die, held so that absent ones cost nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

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

    @classmethod
    def joined(cls, planes: Sequence["Plane | None"], sizes: Sequence[int]) -> Self:
        """Planes end to end, with one list of names. None stands for so many cells of none."""
        names = tuple(dict.fromkeys(name for each in planes if each for name in each.names))
        numbers = {name: code for code, name in enumerate(names, 1)}
        codes, start = np.zeros(sum(sizes), np.min_scalar_type(len(names))), 0
        for plane, size in zip(planes, sizes, strict=True):
            if plane:
                new = np.array([0, *map(numbers.get, plane.names)], codes.dtype)
                same = names[: len(plane.names)] == plane.names
                codes[start : start + size] = plane.codes if same else new[plane.codes]
            start += size
        return cls(codes, names)
