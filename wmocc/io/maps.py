"""Tables with one row a wafer."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from wmocc.data.wafers import TEXT_COLUMNS, Wafers
from wmocc.errors import WmoccError
from wmocc.io.table import Table, numbers

PIECE_CELLS = 1 << 24
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def from_rows(table: Table, before: int) -> Iterator[Wafers]:
    """The table's wafers in pieces. Those with no name are numbered on from `before`."""
    text = {role: c.map(str) for role, c in table.columns.items() if role in TEXT_COLUMNS}
    if "wafer" not in text:
        text["wafer"] = np.arange(1, len(table.rows) + 1) + before
    maps = table.maps.storage if isinstance(table.maps, pa.ExtensionArray) else table.maps
    if isinstance(maps, pa.Array):
        first = int(table.rows[0])
        if isinstance(maps.type, _LISTS):
            yield Wafers.from_cells(*_nested(maps, first), first, **text)
            return
        maps = maps.to_pylist()
    else:
        first = 1
    held, cells, start = [], 0, 0
    for row, each in enumerate(maps, 1):
        held.append(_parse(each, table.rows[row - 1]) if isinstance(each, str) else each)
        cells += getattr(held[-1], "size", 1 << 12)
        if cells >= PIECE_CELLS or row == len(table.rows):
            names = {role: values[start:row] for role, values in text.items()}
            yield Wafers.from_maps(held, first + start, **names)
            held, cells, start = [], 0, row


def _nested(maps: pa.Array, first: int) -> tuple[np.ndarray, np.ndarray]:
    """The cells and shapes of Arrow's lists of lists, with no Python for each wafer."""
    inner = maps.type.value_type
    kind = inner.value_type if isinstance(inner, _LISTS) else pa.null()
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        raise WmoccError(f"Its maps are {maps.type}. Each must be a list of rows of numbers.")
    lines = maps.flatten()
    cells = lines.flatten()
    if maps.null_count or lines.null_count or cells.null_count:
        row = next(row for row, each in enumerate(maps) if _has_null(each.as_py()))
        raise WmoccError(f"Wafer {first + row} has an empty map or cell. Write 0 off the wafer.")
    heights, widths = numbers(maps.value_lengths()), numbers(lines.value_lengths())
    if not heights.all():
        raise WmoccError(f"Wafer {first + heights.argmin()} has no dies. Remove it.")
    tops = heights.cumsum() - heights
    uneven = np.maximum.reduceat(widths, tops) != np.minimum.reduceat(widths, tops)
    if uneven.any():
        raise WmoccError(f"Wafer {first + uneven.argmax()} has rows of unequal length. Pad with 0.")
    return numbers(cells), np.stack([heights, widths[tops]], axis=1)


def _has_null(lines: Any) -> bool:
    return lines is None or any(line is None or None in line for line in lines)


def _parse(printed: str, row: int) -> np.ndarray:
    """A map that was printed into a cell, as a list or as a NumPy array."""
    if "..." in printed:
        raise WmoccError(
            f"Row {row} has a map that NumPy shortened with '...', so its dies are lost. "
            "Save the table as a pickle, or turn each map into a list first."
        )
    lines = [line.replace(",", " ").split() for line in re.findall(r"\[([^][]*)\]", printed)]
    try:
        if printed.count("[") == printed.count("]") == len(lines) + 1:
            return np.array(lines, np.float32)
    except ValueError:
        pass
    raise WmoccError(f"Row {row} has no whole map. Write rows of one length, as [[0, 1], [2, 1]].")
