"""Rows of one wafer that repeat a die: tests, retests, further passes, or other wafers."""

import re

import numpy as np

from wmocc.data.maps import FAIL, groups
from wmocc.errors import WmoccError
from wmocc.io.bins import MISSING, canonical
from wmocc.io.columns import meaning
from wmocc.io.retests import is_retest
from wmocc.io.table import Column, Table, legible
from wmocc.io.times import in_iso, moment
from wmocc.wording import plain

MAX_PASSES = 5  # more are likely tests or wafers, told apart by a column that was not kept
_CONDITION = re.compile(r"temp|insert|flow|operation|program|volt|vdd|vcc|corner|^run|^pass|^cp")
_EQUIPMENT = re.compile(r"tester|prober|card|board|station|operator|equip|tool|date|time|file")
_NO = (*MISSING, "0", "n", "no", "false", "f")

Run = tuple[np.ndarray, str]  # indexes into a wafer's rows, and a condition that names its step


def says_retest(cell: str) -> bool:
    return canonical(cell) not in _NO


def runs(table: Table, rows: np.ndarray, dies: np.ndarray, results: np.ndarray) -> list[Run]:
    """A wafer's rows, parted into passes. Within each, a die's last row is the one that counts.

    `dies` numbers the die of each of `rows`, and `results` gives its result.
    """
    order = _by_time(table, rows)
    if test := table.columns.get("test"):
        return [(run, "") for run in _tests(order, dies, test.codes[rows], results)]
    stated = np.zeros(len(rows), bool)
    if column := table.columns.get("retest"):
        stated = np.array(list(map(says_retest, column.texts)))[column.codes[rows]]
    if _one_pass(order, dies, results, stated):
        return [(order, "")]
    if "wafer" not in table.columns and "wafer" not in table.facts:
        repeats = len(rows) - len(np.unique(dies))
        raise WmoccError(
            f"It has no wafer column, yet {repeats:,} of {len(rows):,} rows repeat a die. "
            "Name that column with --wafer-column, or add one."
        )
    if column := _condition(table, rows, dies):
        return [
            (run, legible(f"{column.name} {column[rows[run[0]]]}"))
            for some in groups(column.codes[rows[order]])
            for run in _passes(order[some], dies, results, stated)
        ]
    return [(run, "") for run in _passes(order, dies, results, stated)]


def _by_time(table: Table, rows: np.ndarray) -> np.ndarray:
    if "time" in table.columns and len((column := table.columns["time"].take(rows)).texts) > 1:
        times = in_iso(column.texts)
        if all(times.values()):
            return column.map(lambda c: moment(times[c]).total_seconds(), float).argsort(
                stable=True
            )
    return np.arange(len(rows))


def _tests(
    order: np.ndarray, dies: np.ndarray, tests: np.ndarray, results: np.ndarray
) -> list[np.ndarray]:
    """One row a die in each pass: a test that it failed in the end, if there is one."""
    pairs = np.unique(dies * (int(tests.max()) + 1) + tests, return_inverse=True)[1]
    found = []
    for run in _passes(order, pairs, results, np.zeros(len(dies), bool), dies):
        final = _lasts(run, pairs)
        found.append(_lasts(final[(results[final] == FAIL).argsort(stable=True)], dies))
    return found


def _lasts(run: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return run[np.sort(len(run) - 1 - np.unique(keys[run[::-1]], return_index=True)[1])]


def _one_pass(
    run: np.ndarray,
    keys: np.ndarray,
    results: np.ndarray,
    stated: np.ndarray,
    dies: np.ndarray | None = None,
) -> bool:
    """Whether every repeated key in `run` is a retest. A die may have a key for each test."""
    dies = keys if dies is None else dies
    first = np.zeros(len(run), bool)
    first[np.unique(keys[run], return_index=True)[1]] = True
    earlier = np.zeros(dies.max() + 1, np.uint8)
    np.maximum.at(earlier, dies[run[first]], results[run[first]])
    probed = np.zeros(len(earlier), bool)
    probed[dies[run[~first & ~stated[run]]]] = True
    return is_retest(earlier, probed)


def _passes(
    run: np.ndarray,
    keys: np.ndarray,
    results: np.ndarray,
    stated: np.ndarray,
    dies: np.ndarray | None = None,
) -> list[np.ndarray]:
    """Take off the last pass, which begins where the most dies have a row on either side."""
    found: list[np.ndarray] = []
    while not _one_pass(run, keys, results, stated, dies):
        if len(found) + 1 >= MAX_PASSES:
            raise WmoccError(
                f"A wafer's dies come over {MAX_PASSES} times. Name the column that tells those "
                "rows apart with --lot-column, --step-column or --test-column."
            )
        _, firsts, counts = np.unique(keys[run], return_index=True, return_counts=True)
        lasts = len(run) - 1 - np.unique(keys[run[::-1]], return_index=True)[1]
        opens, closes = (np.bincount(each, minlength=len(run)) for each in (firsts, lasts))
        across = (opens - closes).cumsum()
        later = np.arange(len(run)) >= len(run) - across[::-1].argmax()
        if across.max() < 0.9 * np.count_nonzero(counts > 1):  # the rows are sorted by die
            later[:] = False
            later[lasts[counts > 1]] = True
        found.append(run[later])
        run = run[~later]
    return [run, *found[::-1]]


def _condition(table: Table, rows: np.ndarray, dies: np.ndarray) -> Column | None:
    """A column such as a temperature that tells the repeated rows apart. Refuse an unknown one."""
    counts = np.bincount(dies)
    repeats, telling = len(dies) - np.count_nonzero(counts), []
    for name, column in table.others.items():
        codes = column.codes[rows]
        if 1 < len(np.unique(codes)) <= counts.max():
            left = len(dies) - len(np.unique(dies * len(column.texts) + codes))
            if 4 * left < repeats and meaning(name)[0] != "time":
                telling.append(column)
    for column in telling:
        if _CONDITION.search(plain(column.name)) or meaning(column.name)[0] == "step":
            return column
    for column in telling:
        if not _EQUIPMENT.search(plain(column.name)):
            raise WmoccError(
                f"Rows that repeat a die differ in {legible(column.name)!r}. Say what that column "
                "holds with --lot-column, --sublot-column, --step-column or --test-column."
            )
    return None
