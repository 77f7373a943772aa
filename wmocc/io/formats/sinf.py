"""SINF: a header of KEY:VALUE lines, then a `RowData:` line for each row of dies."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from wmocc.io.bins import whole_number
from wmocc.io.context import Context
from wmocc.io.formats.grids import Grid, as_text, cut, read_all
from wmocc.io.formats.text_maps import headers_of
from wmocc.io.formats.totals import settle
from wmocc.io.headers import facts_of, pairs_in
from wmocc.io.table import Table

_ROW = re.compile(r'(?i)[\s"]*RowData\s?:')
_RESERVED = ("FD", "FE", "FF")  # edge and reference dies


def tables(path: Path, context: Context) -> Iterator[Table]:
    lines = [line for line in as_text(read_all(path)).splitlines() if line.strip()]
    between: list[list[str]] = [[]]
    blocks = []
    for is_grid, group in groupby(lines, lambda line: bool(_ROW.match(line))):
        if is_grid:
            blocks.append([line.partition(":")[2] for line in group])
            between.append([])
        else:
            between[-1] = list(group)
    for rows, header in zip(blocks, headers_of(between), strict=True):
        facts, extra = facts_of(pairs_in(header))
        grid = Grid.of(_cells(rows, int(facts.get("columns", 0))))
        grid.check_shape(facts.get("rows"), facts.get("columns"))
        y, x = (whole_number(extra.get(name, "")) for name in ("REFPY", "REFPX"))
        if y is not None and x is not None:  # which count from 1
            grid = grid.counted_from(1 - y, 1 - x)
        listed = facts.get("pass_bins", "").upper()
        reserved = [code for code in _RESERVED if code in grid.symbols and code not in listed]
        if "failing" in facts or "tested" in facts:
            reserved = []
        elif reserved:
            context.remark("FD, FE and FF mark edge and reference dies, so they are left out.")
        yield grid.table(settle(grid, facts, context, reserved), facts, extra)


def _cells(rows: list[str], columns: int) -> list:
    parted = [row.replace(",", " ").strip('" \t').split() for row in rows]
    if all(len(row) == 1 for row in parted) and columns != 1:
        return [cut(row[0], max(len(parted[0][0]) // (columns or 1 << 30), 1)) for row in parted]
    return parted
