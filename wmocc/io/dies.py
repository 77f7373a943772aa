"""Tables with one row a die: from coordinates to maps."""

from dataclasses import dataclass

import numpy as np

from wmocc.data.maps import MAX_SIDE, OFF
from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.io.bins import results, whole_number
from wmocc.io.context import Context
from wmocc.io.table import Table

MAX_CELLS = 4_000_000_000
_NOT_A_NUMBER = 1 << 30


@dataclass(frozen=True)
class Piece:
    """Wafers from one file, and for those made of dies, what a retest in another file needs."""

    wafers: Wafers
    file: str
    corners: np.ndarray | None = None  # (n, 2), the Y and X of each map's first cell
    times: np.ndarray | None = None  # (n,), when testing began; 0 if unknown


def from_dies(table: Table, context: Context) -> Piece:
    """Each wafer on the smallest grid that holds its dies, in order of first appearance."""
    y, x = _coordinates(table, "y"), _coordinates(table, "x")
    found = results(table, context)
    if not (kept := found != OFF).all():
        if not kept.any():
            raise WmoccError("--skip-bins leaves it no dies. Skip fewer bins.")
        table, y, x, found = table.take(kept), y[kept], x[kept], found[kept]
    wafer, firsts = _number_wafers(table)

    corners, shapes = np.empty((2, len(firsts), 2), np.int64)
    for axis, (role, values) in enumerate({"y": y, "x": x}.items()):
        low, high = values[firsts], values[firsts]
        np.minimum.at(low, wafer, values)
        np.maximum.at(high, wafer, values)
        corners[:, axis], shapes[:, axis] = low, high - low + 1
        if shapes[:, axis].max() > MAX_SIDE:
            own = wafer == shapes[:, axis].argmax()
            distance = np.where(own, np.abs(values - np.median(values[own])), -1)
            fix = f"That makes a grid over the limit of {MAX_SIDE:,} dies a side. "
            table.refuse(role, distance == distance.max(), fix + "Mend it; coordinates count dies.")
    sizes = shapes.prod(axis=1)
    check_cells(sizes.sum())
    origins = sizes.cumsum() - sizes - corners[:, 0] * shapes[:, 1] - corners[:, 1]
    cells = np.zeros(sizes.sum(), np.uint8)
    cells[origins[wafer] + y * shapes[wafer, 1] + x] = found  # a die's last row is the one kept
    _count_retests(len(found) - int(np.count_nonzero(cells)), table, context)

    columns = table.columns
    text: dict[str, np.ndarray] = {
        r: columns[r].take(firsts).map(str) for r in ("lot", "wafer", "product") if r in columns
    }
    if "wafer" not in text:
        context.remark("It has no wafer names, so its dies are one wafer, named after the file.")
        text["wafer"] = np.full(len(firsts), context.stem)
    if "label" in columns:
        text["label"] = _labels(table, wafer, firsts)
    times = np.zeros(len(firsts), np.int64)
    if "time" in columns:
        np.maximum.at(times, wafer, columns["time"].map(int, np.int64))
    return Piece(Wafers.from_cells(cells, shapes, first=1, **text), context.file, corners, times)


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise WmoccError(f"The maps pass the limit of {MAX_CELLS:,} cells. Read fewer at once.")


def _coordinates(table: Table, role: str) -> np.ndarray:
    def parse(cell: str) -> int:
        number = whole_number(cell)
        return number if number is not None and abs(number) < _NOT_A_NUMBER else _NOT_A_NUMBER

    values = table.columns[role].map(parse, np.int32)
    fix = "Write coordinates as whole numbers, such as -3, and remove rows of units or totals."
    table.refuse(role, values == _NOT_A_NUMBER, fix)
    return values


def _number_wafers(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Each row's wafer, counted from 0, and each wafer's first row."""
    keys = np.zeros(len(table.rows), np.int64)
    for role in ("lot", "wafer"):
        if column := table.columns.get(role):
            if "" in column.texts and (role == "wafer" or len(column.texts) > 1):
                fix = f"Give every die its {role}, and remove rows of totals."
                table.refuse(role, column.map("".__eq__, bool), fix)
            keys = keys * len(column.texts) + column.codes
    runs = np.flatnonzero(np.diff(keys, prepend=-1))  # far fewer than rows, so quick to sort
    _, first_runs, inverse = np.unique(keys[runs], return_index=True, return_inverse=True)
    ranks = first_runs.argsort().argsort()
    return ranks[inverse].repeat(np.diff(runs, append=len(keys))), runs[np.sort(first_runs)]


def _count_retests(count: int, table: Table, context: Context) -> None:
    """Where many rows repeat a die, a column that tells wafers apart may have been missed."""
    context.retests += count
    if 3 * count <= len(table.rows):
        return
    if "wafer" not in table.columns:
        raise WmoccError(
            f"It has no wafer column, yet {count:,} of {len(table.rows):,} rows repeat a die. "
            "Name that column with --wafer-column, or add one."
        )
    if "lot" not in table.columns:
        context.remark("Many rows repeat a die. If it holds several lots, give --lot-column.")


def _labels(table: Table, wafer: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """Each wafer's label, which may be written on any or all of its rows."""
    column = table.columns["label"]
    written, rows = column.map(bool, bool), firsts.copy()
    rows[wafer[written][::-1]] = np.flatnonzero(written)[::-1]
    fix = "An earlier row gives that wafer another label. Mend it, or give --label-column ''."
    table.refuse("label", written & (column.codes != column.codes[rows][wafer]), fix)
    return column.take(rows).map(str)
