"""What a table of dies says of each wafer: names, label, time and other constant columns."""

import re

import numpy as np

from wmocc.data.maps import FAIL
from wmocc.data.wafers import IDENTITY
from wmocc.io.context import Context
from wmocc.io.passes import Pass
from wmocc.io.repeats import says_retest
from wmocc.io.table import Column, Table, legible
from wmocc.io.times import from_serial, in_iso, is_ambiguous
from wmocc.wording import plain


def describe(
    passes: list[Pass], spans: list[np.ndarray], table: Table, results: np.ndarray, context: Context
) -> None:
    """Fill in the passes' text, given the row of each one's first result for every die."""
    columns = table.columns
    known = {"source": context.file, "wafer": context.stem} | table.facts
    if "wafer" not in columns and "wafer" not in table.facts:
        context.remark("It has no wafer names, so its dies are one wafer, named after the file.")
    labels = columns.get("label")
    if labels and "label" not in context.options.columns and _marks_failures(labels, results):
        context.remark(f"{labels.name} describes failing dies, so it is no label of the wafer.")
        labels = None
    for each, rows in zip(passes, spans, strict=True):
        condition = each.text["step"]
        names = {
            role: name for role in IDENTITY if (c := columns.get(role)) if (name := c[rows[0]])
        }
        each.text = known | names
        each.text["step"] = f"{each.text.get('step', '')} {condition}".strip()
        each.extra = dict(table.extra)
        stated = columns["retest"].take(rows).texts if "retest" in columns else None
        each.says_retest = all(map(says_retest, stated or [known.get("retest", "")]))
        if labels:
            each.text["label"] = _label(table, rows)
    _add_times(passes, spans, table, context)
    for name, column in table.others.items():
        values = [_constant(column, rows) for rows in spans]
        if 2 * values.count(None) < len(values):
            for each, value in zip(passes, values, strict=True):
                if value:
                    each.extra[legible(name)] = legible(value)


def times_of(name: str, cells: list[str], context: Context) -> dict[str, str]:
    """`in_iso`, with a note of dates that could be read in two ways."""
    times = in_iso(cells)
    if re.search("date|stamp|start|^time$", plain(name)):  # and so no duration
        times |= {cell: time for cell in times if (time := from_serial(cell))}
    if any(is_ambiguous(cell) for cell, time in times.items() if not time):
        context.remark(f"{name} does not show which is the day, so it is not used as the time.")
    return times


def _add_times(passes: list[Pass], spans: list[np.ndarray], table: Table, context: Context) -> None:
    """A wafer's time is that of its first or its last row, whichever is earlier."""
    if column := table.columns.get("time"):
        name, ends = column.name, [(column[rows[0]], column[rows[-1]]) for rows in spans]
    elif cell := table.facts.get("time"):
        name, ends = "Date", [(cell, cell)] * len(passes)
    else:
        return
    times = times_of(name, [cell for pair in ends for cell in pair], context)
    for each, (first, last) in zip(passes, ends, strict=True):
        each.text["time"] = min(filter(None, (times[first], times[last])), default="")
        if first and first == last and not each.text["time"]:
            each.extra[legible(name)] = legible(first)


def _constant(column: Column, rows: np.ndarray) -> str | None:
    varies = len(column.texts) > 1 and (column.codes[rows] != column.codes[rows[0]]).any()
    return None if varies else column[rows[0]]


def _marks_failures(labels: Column, results: np.ndarray) -> bool:
    named = labels.map(lambda label: label not in ("", "none"), bool)
    return 1 < named.sum() < len(named) and np.array_equal(named, results == FAIL)


def _label(table: Table, rows: np.ndarray) -> str:
    """A wafer's label, which may be written on any or all of its rows."""
    column = table.columns["label"].take(rows)
    written = column.map(bool, bool)
    label = column[written.argmax()]
    if len(set(column.texts) - {""}) > 1:
        fix = "An earlier row gives that wafer another label. Mend it, or give --label-column ''."
        table.take(rows).refuse("label", written & column.map(label.__ne__, bool), fix)
    return label
