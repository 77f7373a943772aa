"""CSV and TSV, as testers, databases and spreadsheets write them."""

import codecs
import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from wmocc.errors import WmoccError
from wmocc.io.columns import candidates, choose, plain
from wmocc.io.context import Context, NotWafers, broken
from wmocc.io.table import Column, Table, numbers

HEADER_WITHIN = 200  # lines
_SEPARATORS = ",\t;| "
_CELL = pa.dictionary(pa.int32(), pa.string())  # no types are inferred, so 007 stays 007


@dataclass(frozen=True)
class _Header:
    names: list[str]
    separator: str
    line: int
    offset: int  # in bytes


def tables(path: Path, context: Context, of_labels: bool = False) -> Iterator[Table]:
    header = _find_header(path, context)
    roles = choose(header.names, context, of_labels)
    cells, rows = _read(path, header, list(roles.values()), context)
    columns = {role: _column(header.names[i].strip(), cells[str(i)]) for role, i in roles.items()}
    empty = np.logical_and.reduce([c.map("".__eq__, bool) for c in columns.values()])
    # The header is the first row, and comes again where files were joined end to end.
    headers = np.logical_and.reduce([c.codes == c.codes[0] for c in columns.values()])
    table = Table(columns, rows).take(~empty & ~headers)
    if (wafer := table.columns.get("wafer")) and plain(wafer.name) == "waferindex":
        names = (name.removesuffix(".0") for name in wafer.texts)  # WM-811K's are floats
        table.columns["wafer"] = Column.coded(wafer.name, names, wafer.codes)
    maps = table.columns.pop("map", None)
    yield Table(table.columns, table.rows, None if maps is None else maps.map(str))


def _column(name: str, cells: pa.ChunkedArray) -> Column:
    """Cells are parsed byte for byte, so only the columns that are used need be UTF-8."""
    coded = cells.unify_dictionaries().combine_chunks()
    values = (each.encode("latin1") for each in coded.dictionary.to_pylist())
    return Column.coded(name, values, numbers(coded.indices))


def _find_header(path: Path, context: Context) -> _Header:
    """The line and separator that give the most known columns, below any titles."""
    with path.open("rb") as file:
        lines = file.read(1 << 20).splitlines(keepends=True)[:HEADER_WITHIN]
    if lines and b"\0" in lines[0]:
        raise WmoccError("It is not UTF-8 text. Save it as CSV in UTF-8.")
    best, most, offset = None, (0.0, 1), 0
    for number, line in enumerate(lines, 1):
        start = offset + len(line) - len(line.removeprefix(codecs.BOM_UTF8))
        words = line.decode("utf-8-sig", "replace")[: csv.field_size_limit()]
        for separator in _SEPARATORS:
            names = next(csv.reader([words], delimiter=separator, skipinitialspace=True), [])
            roles = candidates(names, context.options)
            if separator == " " and 2 * len(roles) <= len(names):
                continue  # a sentence
            merit = (len(roles) - (separator == " ") / 2, 0 if roles else len(names))
            if merit > most:
                best, most = _Header(names, separator, number, start), merit
        offset += len(line)
    if best is None:
        if not any(line.strip() for line in lines):
            raise broken("it is empty")
        raise NotWafers("It is not a table. Give STDF, CSV, TSV, parquet, NumPy or a pickle.")
    return best


def _read(
    path: Path, header: _Header, places: list[int], context: Context
) -> tuple[pa.Table, np.ndarray]:
    """The chosen columns from the header down, and the number of each row."""
    ragged: dict[int, str] = {}

    def keep_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    wanted, width = [str(place) for place in places], len(header.names)
    with pa.OSFile(str(path)) as file:
        ends_a_line = file.read_at(1, file.size() - 1) in b"\r\n"
        file.seek(header.offset)
        cells = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(width))),
                encoding="latin1",
                use_threads=False,
                block_size=1 << 24,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=keep_aside,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, _CELL)
            ),
        )
    rows = np.arange(len(cells) + len(ragged))
    if ragged:
        mended = []
        for row, line in ragged.items():
            last = row == rows[-1] and not ends_a_line
            mended.append(_mend(line, row + header.line, last, header, context))
        extra = {str(p): pa.array([row[p] for row in mended], _CELL) for p in places}
        order = np.argsort(np.r_[np.delete(rows, list(ragged)), list(ragged)])
        cells = pa.concat_tables([cells, pa.table(extra)]).take(order)
    return cells, rows + header.line


def _mend(line: str, number: int, unfinished: bool, header: _Header, context: Context) -> list[str]:
    """A row whose length is not the header's, where that changes no cell's meaning."""
    width = len(header.names)
    if line.lstrip().startswith("#") and header.separator not in line.replace(", ", " "):
        context.remark("Skipped comment lines, which begin with #.")
        return [""] * width
    cells = next(csv.reader([line], delimiter=header.separator, skipinitialspace=True), [])
    if any(cell.strip() for cell in cells[width:]):
        raise WmoccError(
            f"Row {number} has {len(cells)} cells, and the header {width}. "
            f"Put quotes around any cell that holds {header.separator!r}."
        )
    if line.strip() and any(header.names[len(cells) :]):
        if unfinished:
            raise broken(f"it ends within row {number}")
        context.remark("Some rows are shorter than the header; their last cells count as empty.")
    return cells + [""] * (width - len(cells))
