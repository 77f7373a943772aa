"""Tables with one row a wafer."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from wmocc.data.checks import as_map
from wmocc.data.columns import repeated
from wmocc.data.maps import FAIL, PASS
from wmocc.data.wafers import TEXT_COLUMNS, Wafers
from wmocc.errors import WmoccError
from wmocc.io.context import Context
from wmocc.io.descriptions import times_of
from wmocc.io.table import Column, Table, legible, numbers

PIECE_CELLS = 1 << 24
_MASK_CELLS = 64  # smaller maps show too little to tell
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def from_rows(table: Table, before: int, context: Context) -> Iterator[Wafers]:
    """The table's wafers in pieces. Those with no name are numbered on from `before`."""
    count = len(table.rows)
    text = {role: _text(c) for role, c in table.columns.items() if role in TEXT_COLUMNS}
    text.setdefault("source", repeated(context.file, count))
    if "wafer" not in text:
        text["wafer"] = np.arange(1, count + 1) + before
    if (column := table.columns.get("time")) and not table.stored:
        text["time"] = column.map(times_of(column.name, column.texts, context).__getitem__)
    extra = {legible(name): _text(column) for name, column in table.others.items()}
    before_rows = int(table.rows[0]) - 1 if isinstance(table.maps, pa.Array) else 0
    for start, cells, shapes in _pieces(table):
        first, rows = before_rows + start + 1, slice(start, start + len(shapes))
        known: dict[str, Any] = {role: values[rows] for role, values in text.items()}
        known["extra"] = {name: values[rows] for name, values in extra.items()}
        if table.stored:
            yield Wafers.from_cells(cells, shapes, first, **known, **table.stored(shapes))
            continue
        wafers = Wafers.from_cells(_unscaled(cells), shapes, first, **known)
        if first == 1:
            _refuse_masks(wafers)
        yield wafers


def _text(column: Column) -> np.ndarray:
    alike = len(column.texts) == 1
    return repeated(legible(column[0]), len(column.codes)) if alike else column.map(legible)


def _pieces(table: Table) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """The index of each piece's first row, its cells and its shapes."""
    maps = table.maps.storage if isinstance(table.maps, pa.ExtensionArray) else table.maps
    if isinstance(maps, pa.Array):
        if isinstance(maps.type, _LISTS):
            yield 0, *_nested(maps, int(table.rows[0]))
            return
        maps = maps.to_pylist()
    held, cells, start = [], 0, 0
    for row, each in enumerate(maps, 1):
        held.append(
            as_map(row, _parse(each, table.rows[row - 1]) if isinstance(each, str) else each)
        )
        cells += held[-1].size
        if cells >= PIECE_CELLS or row == len(table.rows):
            shapes = np.array([each.shape for each in held])
            yield start, np.concatenate([each.ravel() for each in held]), shapes
            held, cells, start = [], 0, row


def _unscaled(cells: np.ndarray) -> np.ndarray:
    """0, 1 and 2 from maps that were scaled as pictures: to 0, 128 and 255, or to 0, 0.5 and 1."""
    top = cells.max(initial=0)
    if top > FAIL:
        passing, failing = (cells >= 127) & (cells <= 128), (cells >= 254) & (cells <= 255)
    elif top <= PASS and cells.dtype.kind == "f":
        passing, failing = np.abs(cells - 0.5) < 0.003, cells == 1
    else:
        return cells
    scaled = passing.any() and (passing | failing | (cells == 0)).all()
    return (passing + FAIL * failing.view(np.uint8)).astype(np.uint8) if scaled else cells


def _refuse_masks(wafers: Wafers) -> None:
    """Maps of only 0 and 1 are flawless wafers if their 1s look so: large, with no holes."""
    if wafers.cells.max() > PASS or len(wafers.cells) < _MASK_CELLS * len(wafers):
        return
    holed = 0
    for _, maps in wafers.stacks():
        edges = np.count_nonzero(np.diff(maps, axis=2, prepend=0, append=0), axis=2)
        holed += int(np.count_nonzero((edges > 2).any(axis=1)))
    if 2 * holed > len(wafers) or 3 * np.count_nonzero(wafers.cells) < len(wafers.cells):
        raise WmoccError(
            "Its maps hold only 0 and 1, like masks that do not show where the wafer ends. "
            "Use 0 for off the wafer, 1 for a passing die and 2 for a failing one."
        )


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
            return np.array(lines, float)
    except ValueError:
        pass
    raise WmoccError(f"Row {row} has no whole map. Write rows of one length, as [[0, 1], [2, 1]].")
