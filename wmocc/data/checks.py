"""What makes maps and their columns sound. Errors count wafers from `first`."""

from typing import Any

import numpy as np

from wmocc.data.columns import is_repeated, repeated
from wmocc.data.maps import FAIL, MAX_SIDE, OFF, PASS
from wmocc.errors import WmoccError


def as_map(row: int, values: Any) -> np.ndarray:
    problem = WmoccError(f"Wafer {row} is not a 2-D array of numbers. Give a list of maps.")
    try:
        array = np.asarray(values)
    except ValueError:
        raise problem from None
    if array.ndim != 2 or array.dtype.kind not in "iuf":
        raise problem
    return array


def as_text(name: str, values: Any, count: int) -> np.ndarray:
    """A column of `str`, empty where unknown."""
    if values is None:
        return repeated("", count)
    if len(values) != count:
        raise WmoccError(f"There are {count:,} wafers but {len(values):,} values of {name}.")
    if isinstance(values, np.ndarray) and count and is_repeated(values):
        return repeated("" if values[0] is None else str(values[0]), count)
    return np.array(["" if value is None else str(value) for value in values], object)


def check_cells(cells: np.ndarray, starts: np.ndarray, shapes: np.ndarray, first: int) -> None:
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
