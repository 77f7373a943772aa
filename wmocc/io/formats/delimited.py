"""CSV and TSV, as testers, databases and spreadsheets write them."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wmocc.data.wafers import IDENTITY
from wmocc.io.bins import whole_number
from wmocc.io.columns import choose, unchosen
from wmocc.io.context import Context, broken
from wmocc.io.dies import coordinate
from wmocc.io.formats.delimited_cells import read_cells
from wmocc.io.formats.delimited_header import Header, Text, sections
from wmocc.io.headers import facts_of, pairs_in
from wmocc.io.table import Column, Table
from wmocc.wording import plain

MARGIN_ROWS = 200  # of units and limits above the dies, or of totals below them
_MARGIN = re.compile(
    r"units?|(lo|low|lower|hi|high|upper|min|max)?(limit|spec)s?[lu]?|[lu]sl|[luh]l|lolim|hilim"
    r"|min|max|mean|average|stdev|sum|(grand)?totals?|yield|test(num|number|no)"
)


def tables_of(text: Text, header: Header, context: Context, of_labels: bool) -> Iterator[Table]:
    for part, own in sections(text, header, context):
        yield _table(part, own, context, of_labels)


def _table(text: Text, header: Header, context: Context, of_labels: bool) -> Table:
    roles = choose(header.names, context, of_labels)
    others = [] if of_labels else unchosen(header.names, roles)
    cells, rows = read_cells(text, header, roles, others, context)
    facts, extra = facts_of(pairs_in(header.above, header.separator))
    table = Table(
        {role: cells[place] for role, place in roles.items()},
        rows,
        others={header.names[place]: cells[place] for place in others if place in cells},
        facts={k: v for k, v in facts.items() if context.options.columns.get(k) != ""},
        extra=extra,
    )
    # The header comes again where files were joined end to end.
    for unwanted in (lambda column: "", lambda column: column.name):
        if all(unwanted(c) in c.texts for c in table.columns.values()):
            found = [c.codes == c.texts.index(unwanted(c)) for c in table.columns.values()]
            table = table.take(~np.logical_and.reduce(found))
    if "x" in roles:
        table = _without_margins(table, context)
        if len(table.rows) < int(facts.get("tested", 0)):
            raise broken(f"it has {len(table.rows):,} of the {facts['tested']} dies that it states")
    if (wafer := table.columns.get("wafer")) and plain(wafer.name) == "waferindex":
        names = (name.removesuffix(".0") for name in wafer.texts)  # WM-811K's are floats
        table.columns["wafer"] = Column.coded(wafer.name, names, wafer.codes)
    maps = table.columns.pop("map", None)
    return table if maps is None else replace(table, maps=maps.map(str))


def _without_margins(table: Table, context: Context) -> Table:
    """The table less any rows of units and limits above its dies, and of totals below them."""
    count, columns = len(table.rows), table.columns

    def is_die(row: int) -> bool:
        cells = [each[row] for each in (*columns.values(), *table.others.values())]
        if any(not math.isnan(coordinate(columns[axis][row])) for axis in "xy"):
            names = [columns[role][row] for role in IDENTITY if role in columns]
            return not any(_MARGIN.fullmatch(plain(cell)) for cell in names)
        has_bin = "bin" in columns and whole_number(columns["bin"][row]) is not None
        return has_bin and not any(_MARGIN.fullmatch(plain(cell)) for cell in cells)

    reach = range(min(count, MARGIN_ROWS))
    start = next((row for row in reach if is_die(row)), 0)
    stop = count - next((row for row in reach if is_die(count - 1 - row)), 0)
    if stop - start == count:
        return table
    context.remark("Skipped rows above or below the dies, as of units, limits or totals.")
    return table.take(slice(start, stop))
