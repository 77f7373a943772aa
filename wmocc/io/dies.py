"""Tables with one row a die: from coordinates to the passes over each wafer."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from wmocc.data.maps import MAX_SIDE, OFF, groups
from wmocc.data.wafers import IDENTITY
from wmocc.errors import WmoccError
from wmocc.io import repeats
from wmocc.io.bins import bin_name, holds_bins, results, whole_number
from wmocc.io.context import Context
from wmocc.io.descriptions import describe
from wmocc.io.passes import Pass
from wmocc.io.table import Column, Table, renumbered

MAX_NAMES = 65_535  # of bins, and of sites
_FAR = 1e9


def from_dies(table: Table, context: Context) -> list[Pass]:
    """Every pass in the table, wafer by wafer in order of first appearance."""
    (y_values, y), (x_values, x) = _coordinates(table, "y"), _coordinates(table, "x")
    found = results(table, context)
    if not found.all():
        if not (kept := found != OFF).any():
            raise WmoccError("--skip-bins leaves it no dies. Skip fewer bins.")
        table, y, x, found = table.take(kept), y[kept], x[kept], found[kept]
    layers = {"cells": found} | _planes(table, context)
    table = _with_identity(table, context)

    def one(rows: np.ndarray, condition: str = "") -> tuple[Pass, np.ndarray]:
        (ys, down), (xs, across) = renumbered(y[rows]), renumbered(x[rows])
        if max(len(ys), len(xs)) > MAX_SIDE:
            raise WmoccError(
                f"The wafer from {table.unit.lower()} {table.rows[rows[0]]} has {len(ys):,} values "
                f"of Y and {len(xs):,} of X; the limit is {MAX_SIDE:,} dies a side."
            )
        dies, grids = down.astype(np.intp) * len(xs) + across, {}
        for name, layer in layers.items():
            grids[name] = np.zeros((len(ys), len(xs)), layer.dtype)
            grids[name].put(dies, layer[rows])  # a die's last row is the one kept
        return Pass((y_values[ys], x_values[xs]), grids, {"step": condition}), dies

    passes, spans = [], []
    for rows in _wafers(table):
        whole, dies = one(rows)
        if np.count_nonzero(whole.cells) == len(rows):
            passes.append(whole)
            spans.append(rows)
            continue
        for run, condition in repeats.runs(table, rows, dies, found[rows]):
            passes.append(one(rows[run], condition)[0])
            spans.append(rows[run[np.sort(np.unique(dies[run], return_index=True)[1])]])
            context.retests += len(run) - len(spans[-1])
    describe(passes, spans, table, found, context)
    return passes


@lru_cache(1 << 16)
def coordinate(cell: str) -> float:
    """A number with a decimal point or comma, or NaN. "1,000" could be either of two."""
    number: float | None = whole_number(cell)
    if number is None and not re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell):
        cell = cell.replace(",", ".").replace("−", "-")
        if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", cell):
            number = round(float(cell), 6)
    return number if number is not None and abs(number) < _FAR else math.nan


def _coordinates(table: Table, role: str) -> tuple[np.ndarray, np.ndarray]:
    """The distinct coordinates in order, and the place of each row's among them."""
    column = table.columns[role]
    values = list(map(coordinate, column.texts))
    if math.isnan(sum(values)):
        fix = "Write coordinates as plain numbers, such as -3 or 4.1, on every row among the dies."
        table.refuse(role, np.isnan(values)[column.codes], fix)
    ranks = {value: rank for rank, value in enumerate(sorted(set(values)))}
    codes = np.array([ranks[value] for value in values], np.int32).take(column.codes)
    return np.array(list(ranks), float), codes


def _planes(table: Table, context: Context) -> dict[str, np.ndarray]:
    """Each row's bin and site, numbered alike in every file of one read."""
    planes = {}
    for role in ("bin", "site"):
        if holds_bins(table) if role == "bin" else role in table.columns:
            column, codes = table.columns[role], context.codes.setdefault(role, {"": 0})
            new = [name for name in dict.fromkeys(map(bin_name, column.texts)) if name not in codes]
            if len(codes) + len(new) > MAX_NAMES:
                raise WmoccError(
                    f"{column.name} has over {MAX_NAMES:,} values, too many for {role}s. "
                    f"Name another column with --{role}-column."
                )
            codes.update({name: code for code, name in enumerate(new, len(codes))})
            numbered = [codes[bin_name(cell)] for cell in column.texts]
            planes[role] = np.array(numbered, np.min_scalar_type(len(codes))).take(column.codes)
    return planes


def _with_identity(table: Table, context: Context) -> Table:
    """The table with names on every row, less any "step" column that only counts dies."""
    for role in IDENTITY:
        if (column := table.columns.get(role)) is None:
            continue
        if role == "step" and role not in context.options.columns:
            counts_dies = len(column.texts) > 20 and all(map(str.isdigit, column.texts))
            if counts_dies and 20 * np.count_nonzero(np.diff(column.codes)) > len(table.rows):
                table = table.without(role)
                continue
        if "" in column.texts and (role == "wafer" or len(column.texts) > 1):
            if role in ("lot", "wafer"):
                fix = f"Give every die its {role}, and remove rows of totals."
                table.refuse(role, column.map("".__eq__, bool), fix)
            table = replace(table, columns=table.columns | {role: _filled(column, table)})
    return table


def _filled(column: Column, table: Table) -> Column:
    """A column written only on a wafer's first row, filled down to its last."""
    keeps = column.map(bool, bool)
    for role in table.columns.keys() & {"lot", "wafer"}:
        keeps[1:] |= np.diff(table.columns[role].codes) != 0
    return column.take(np.maximum.accumulate(np.arange(len(keeps)) * keeps))


def _wafers(table: Table) -> Iterator[np.ndarray]:
    """The rows of each wafer."""
    count = len(table.rows)
    naming = [c.codes for r in IDENTITY if (c := table.columns.get(r)) and len(c.texts) > 1]
    if not naming:
        yield np.arange(count)
        return
    changes = np.logical_or.reduce([codes[1:] != codes[:-1] for codes in naming])
    starts = np.flatnonzero(np.r_[True, changes])  # far fewer than rows, as a rule
    lengths, keys = np.diff(starts, append=count), np.zeros(len(starts), np.int64)
    for codes in naming:
        keys = np.unique(keys * (int(codes.max()) + 1) + codes[starts], return_inverse=True)[1]
    for own in sorted(groups(keys), key=lambda own: own[0]):
        sizes = lengths[own]
        yield np.arange(sizes.sum()) + (starts[own] - sizes.cumsum() + sizes).repeat(sizes)
