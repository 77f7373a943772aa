"""A text table read by Python's csv, which can mend ragged rows and stray quotes."""

import csv
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, count, islice, pairwise
from operator import itemgetter
from pathlib import Path

import numpy as np

from wmocc.errors import WmoccError
from wmocc.io.context import Context, broken
from wmocc.io.formats.delimited_header import Header, Text, opened
from wmocc.io.table import Column

_CHUNK_CELLS = 1 << 18
csv.field_size_limit(max(csv.field_size_limit(), 1 << 23))  # a cell may hold a whole map

Cells = tuple[dict[int, Column], np.ndarray]  # columns by place, and the number of each row


def read_rows(text: Text, header: Header, places: list[int], maps: bool, context: Context) -> Cells:
    seen: dict[int, dict[str, int]] = {place: defaultdict(count().__next__) for place in places}
    codes: dict[int, list[np.ndarray]] = {place: [np.empty(0, np.int32)] for place in places}
    for chunk in _chunks(text, header, maps, context):
        for place, known in seen.items():
            cells = list(map(itemgetter(place), chunk))
            if cells[0] == cells[-1] and cells.count(cells[0]) == len(cells):  # as names are
                codes[place].append(np.full(len(cells), known[cells[0]], np.int32))
            else:
                codes[place].append(
                    np.fromiter(map(known.__getitem__, cells), np.int32, len(cells))
                )
    columns = {p: Column.coded(header.names[p], seen[p], np.concatenate(codes[p])) for p in places}
    return columns, np.arange(len(columns[places[0]].codes)) + header.line + 1


def _chunks(text: Text, header: Header, maps: bool, context: Context) -> Iterator[list[list[str]]]:
    """Rows of the header's length, some thousands at a time."""
    width, number = len(header.names), header.line + 1
    with opened(text) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        ends_a_line = file.read(1) in b"\r\n"
        file.seek(header.offset)
        lines: Iterator[str] = io.TextIOWrapper(file, "utf-8", "surrogateescape", newline="")
        if not maps and (isinstance(text, Path) or b'"' in text):
            lines = _closing_quotes(lines, header, context)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
        chunks = iter(lambda: list(islice(reader, _CHUNK_CELLS // width + 1)), [])
        for chunk, following in pairwise(chain(chunks, [[]])):
            for place in range(len(chunk)) if maps or set(map(len, chunk)) != {width} else ():
                cells, unfinished = (
                    chunk[place],
                    place + 1 == len(chunk) and not (following or ends_a_line),
                )
                if maps and any(re.search(r"\n[^][\n]*\[\[|\]\][^\n]*\n", cell) for cell in cells):
                    raise WmoccError(
                        f"Row {number + place} opens a quote that never closes. Remove it."
                    )
                if len(cells) != width:
                    chunk[place] = _mended(cells, number + place, unfinished, header, context)
            number += len(chunk)
            yield chunk


def _mended(
    cells: list[str], number: int, unfinished: bool, header: Header, context: Context
) -> list[str]:
    """A row at the header's length, where that changes no cell's meaning."""
    width = len(header.names)
    if cells and cells[0].startswith("#") and (len(cells) < 3 or " " in cells[0]):
        context.remark("Skipped comment lines, which begin with #.")
        cells = []
    if any(cell.strip() for cell in cells[width:]):
        raise WmoccError(
            f"Row {number} has {len(cells)} cells, and the header {width}. "
            f"Put quotes around any cell that holds {header.separator!r}."
        )
    if any(map(str.strip, cells)) and any(header.names[len(cells) :]):
        if unfinished and len(cells) > 1:
            raise broken(f"it ends within row {number}")
        context.remark("Some rows are shorter than the header; their last cells are empty.")
    return cells + [""] * (width - len(cells))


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
