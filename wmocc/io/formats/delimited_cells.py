"""The cells of a text table: by Arrow where it is long and regular, else by Python's csv."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from wmocc.io.context import Context
from wmocc.io.formats.delimited_header import Header, Text, cells_of, decoded, opened
from wmocc.io.formats.delimited_rows import Cells, read_rows
from wmocc.io.table import SAMPLE_ROWS, Column, seldom_changes

_CELL = pa.dictionary(pa.int32(), pa.binary())  # no types are inferred, so 007 stays 007
_SMALL = 1 << 16  # bytes: below this, starting Arrow's reader takes longer than reading
_BLOCK = 1 << 22


def read_cells(
    text: Text, header: Header, roles: dict[str, int], others: list[int], context: Context
) -> Cells:
    """The columns that have a role, and those others that do not hold measurements."""
    with opened(text) as file:
        file.seek(header.offset)
        block = file.read(_BLOCK)
    if len(block) < _BLOCK:
        text, header = block, replace(header, offset=0)
    if others and "map" not in roles:
        lines = block[: 1 << 20].splitlines()[:SAMPLE_ROWS]
        rows = [
            cells_of(decoded(line), header.separator) for line in lines[:: len(lines) // 64 + 1]
        ]
        others = [p for p in others if seldom_changes([row[p] for row in rows if p < len(row)])]
    places = [*roles.values(), *others]
    try:
        if len(block) > _SMALL and (found := _regular(text, header, places, block)):
            return found
    except pa.ArrowInvalid:
        pass
    return read_rows(text, header, places, "map" in roles, context)


def _regular(text: Text, header: Header, places: list[int], block: bytes) -> Cells | None:
    """None if a quote joins lines, or if rows that are longer than the header hold more."""
    first = decoded(block[: 1 << 16].lstrip(b"\r\n").splitlines()[0]) if block.strip() else ""
    width = len(cells_of(first, header.separator))  # trailing separators may differ
    if width <= max(places) or any(header.names[width:]) or header.separator == " ":
        return None
    spare = range(len(header.names), width)
    wanted = [str(place) for place in (*places, *spare)]
    with pa.OSFile(os.fsencode(text)) if isinstance(text, Path) else pa.BufferReader(text) as file:
        file.seek(header.offset)
        cells = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(width))), use_threads=False, block_size=_BLOCK
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, _CELL)
            ),
        )
    if len(cells) != _count_lines(text, header.offset):
        return None
    if any(Column.of("", cells[str(place)]).texts != [""] for place in spare):
        return None
    columns = {p: Column.of(header.names[p], cells.column(n)) for n, p in enumerate(places)}
    if any(cell.startswith(("#", '"')) for each in columns.values() for cell in each.texts):
        return None
    return columns, np.arange(header.line + 1, header.line + 1 + len(cells), dtype=np.int32)


def _count_lines(text: Text, offset: int) -> int:
    lines, last = 0, b"\n"
    with opened(text) as file:
        file.seek(offset)
        while block := file.read(_BLOCK):
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            last = block[-1:]
    return lines + (last != b"\n")
