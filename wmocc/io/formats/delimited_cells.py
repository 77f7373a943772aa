"""The cells of a text table: by Arrow where its rows are regular, else one row at a time."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count, islice, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from wmocc.errors import WmoccError
from wmocc.io.context import Context, broken
from wmocc.io.formats.delimited_header import Header, Text, cells_of, decoded, opened
from wmocc.io.table import SAMPLE_ROWS, Column, seldom_changes

_CELL = pa.dictionary(pa.int32(), pa.binary())  # no types are inferred, so 007 stays 007
_BLOCK, _CHUNK_CELLS = 1 << 22, 1 << 18
csv.field_size_limit(max(csv.field_size_limit(), 1 << 23))  # a cell may hold a whole map

Cells = tuple[dict[int, Column], np.ndarray]  # columns by place, and the number of each row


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
        if found := _regular(text, header, places, block):
            return found
    except pa.ArrowInvalid:
        pass
    return _irregular(text, header, places, "map" in roles, context)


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


def _irregular(
    text: Text, header: Header, places: list[int], maps: bool, context: Context
) -> Cells:
    seen: dict[int, dict[str, int]] = {place: defaultdict(count().__next__) for place in places}
    codes: dict[int, list[np.ndarray]] = {place: [np.empty(0, np.int32)] for place in places}
    rows = _rows(text, header, maps, context)
    while chunk := list(islice(rows, _CHUNK_CELLS // len(header.names) + 1)):
        for place, known in seen.items():
            codes[place].append(np.array([known[row[place]] for row in chunk], np.int32))
    columns = {p: Column.coded(header.names[p], seen[p], np.concatenate(codes[p])) for p in places}
    return columns, np.arange(len(columns[places[0]].codes)) + header.line + 1


def _rows(text: Text, header: Header, maps: bool, context: Context) -> Iterator[list[str]]:
    """Each row at the header's length, where that changes no cell's meaning."""
    width, separator = len(header.names), header.separator
    with opened(text) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        ends_a_line = file.read(1) in b"\r\n"
        file.seek(header.offset)
        lines = io.TextIOWrapper(file, "utf-8", "surrogateescape", newline="")
        mended = lines if maps else _closing_quotes(lines, header, context)
        reader = csv.reader(mended, delimiter=separator, skipinitialspace=True)
        for number, (cells, after) in enumerate(pairwise(chain(reader, [None])), header.line + 1):
            assert cells is not None
            if maps and any("\n" in c and c.count("[") < c.count("\n") for c in cells if "[" in c):
                raise WmoccError(f"Row {number} opens a quote that never closes. Remove it.")
            if len(cells) == width:
                yield cells
                continue
            if cells and cells[0].startswith("#") and (len(cells) < 3 or " " in cells[0]):
                context.remark("Skipped comment lines, which begin with #.")
                cells = []
            if any(cell.strip() for cell in cells[width:]):
                raise WmoccError(
                    f"Row {number} has {len(cells)} cells, and the header {width}. "
                    f"Put quotes around any cell that holds {separator!r}."
                )
            if any(map(str.strip, cells)) and any(header.names[len(cells) :]):
                if after is None and not ends_a_line and len(cells) > 1:
                    raise broken(f"it ends within row {number}")
                context.remark("Some rows are shorter than the header; their last cells are empty.")
            yield cells + [""] * (width - len(cells))


def _closing_quotes(lines: Iterator[str], header: Header, context: Context) -> Iterator[str]:
    """The lines, less any quote that would otherwise swallow the rows below it."""
    separator, inside = header.separator, False
    full = max(sum(map(bool, header.names)) - 2, 1)  # separators in a line that is a row
    for line, below in pairwise(chain(lines, [""])):
        if inside and line.count(separator) >= full and '"' not in line:
            raise WmoccError(f"A quote opens above the row {line.strip()[:40]!r}. Close it.")
        if line.count('"') % 2:
            if inside:
                inside = False
            elif _is_open(line, separator):
                closes = below.count('"') % 2 and below.partition('"')[0].count(separator) < full
                if not below or (below.count(separator) >= full and not closes):
                    context.remark("A quote that is never closed is read as text.")
                    line = "".join(line.rsplit('"', 1))
                else:
                    inside = True
        yield line
    if inside:
        raise WmoccError("A quote opens and never closes. Close it.")


def _is_open(line: str, separator: str) -> bool:
    """Whether a line ends within quotes, which a mark for inches does not bring about."""
    return len(list(csv.reader([line, "x"], delimiter=separator, skipinitialspace=True))) == 1
