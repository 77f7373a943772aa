"""Whether each die passes, from its bin or its pass/fail flag."""

import re
from collections.abc import Callable

import numpy as np

from wmocc.data.maps import FAIL, OFF, PASS
from wmocc.errors import WmoccError
from wmocc.io.columns import plain
from wmocc.io.context import Context
from wmocc.io.options import Values, listed
from wmocc.io.table import Column, Table

_UNKNOWN = 255
_WORDS = dict.fromkeys(("p", "pass", "passed", "good", "ok"), PASS)
_WORDS |= dict.fromkeys(("f", "fail", "failed", "bad", "ng", "reject"), FAIL)
_YES, _NO = ("1", "true", "t", "yes", "y"), ("0", "false", "f", "no", "n")
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "<na>", "\\n")


def whole_number(cell: str) -> int | None:
    """7 from "7", "+07", "7.0", "7,00" or "7.0e+00". "7,000" could be 7 or 7000, so is neither."""
    if re.fullmatch(r"[+-]?[0-9]\.[0-9]+[eE]\+[0-9]{2}", cell) and float(cell).is_integer():
        return int(float(cell))
    found = re.fullmatch(r"([+-]?[0-9]{1,18})(\.0*|,00?|,0{4,})?", cell.replace("−", "-"))
    return int(found[1]) if found else None


def canonical(cell: str) -> str:
    """The same text for 1, 01 and 1.0, and for any letter case."""
    number = whole_number(cell)
    return cell.casefold() if number is None else str(number)


def results(table: Table, context: Context) -> np.ndarray:
    """PASS or FAIL for each row, or OFF in the bins to skip."""
    options, columns = context.options, table.columns
    role = "bin" if "bin" in columns else "flag"
    bins = columns[role]
    if options.pass_bins is not None:
        passes = _among(options.pass_bins, "--pass-bins")
        found = bins.map(lambda cell: _chosen(cell, passes), np.uint8)
    elif role == "flag" or _subject(bins) in _WORDS:
        found = _flags(bins)
    else:
        found = bins.map(_bin_one_passes, np.uint8)
        if "flag" in columns:
            found = _prefer_flags(found, columns["flag"], context)
    if options.skip_bins is not None:
        found[bins.map(_among(options.skip_bins, "--skip-bins"), bool)] = OFF
    elif role == "bin" and set(map(canonical, bins.texts)) == {"0", "1", "2"}:
        context.remark("Bin 0 is read as a die. If it is off the wafer, give --skip-bins 0.")
    fix = "Say which values pass with --pass-bins; every die needs one."
    table.refuse(role, found == _UNKNOWN, fix)
    counts = np.bincount(bins.codes * 3 + found, minlength=3 * len(bins.texts)).reshape(-1, 3)
    for code, result in zip(*counts.nonzero(), strict=True):
        if result != OFF:
            cell = bins.texts[code]
            name = cell if whole_number(cell) is None else canonical(cell)
            context.bins[name, bool(result == PASS)] += int(counts[code, result])
    return found


def _chosen(cell: str, passes: Callable[[str], bool]) -> int:
    return PASS if passes(cell) else _UNKNOWN if cell.casefold() in _MISSING else FAIL


def _bin_one_passes(cell: str) -> int:
    number = _bin_number(cell)
    if number is None:
        return _WORDS.get(cell.casefold(), _UNKNOWN)
    return PASS if number == 1 else FAIL


def _flags(column: Column) -> np.ndarray:
    """Words speak for themselves. 1 and true do only under a name such as `passed` or `is_fail`."""
    name, meanings = _subject(column), _WORDS
    if name in _WORDS:
        yes = _WORDS[name]
        meanings = _WORDS | dict.fromkeys(_YES, yes) | dict.fromkeys(_NO, PASS + FAIL - yes)
        if yes == FAIL and "p" in map(canonical, column.texts):
            meanings["f"] = FAIL
    return column.map(lambda cell: meanings.get(canonical(cell), _UNKNOWN), np.uint8)


def _subject(column: Column) -> str:
    return plain(column.name).removeprefix("is")


def _bin_number(cell: str) -> int | None:
    return whole_number(re.sub(r"(?i)^bin[ _]?", "", cell))


def _prefer_flags(by_bin: np.ndarray, column: Column, context: Context) -> np.ndarray:
    flags = _flags(column)
    known = flags != _UNKNOWN
    if not known.all():
        context.remark(f"Where {column.name} gives no pass or fail, bin 1 passes.")
    if (flags != by_bin)[known].any():
        context.remark(f"Followed {column.name}, which differs from 'only bin 1 passes'.")
    return np.where(known, flags, by_bin)


def _among(values: Values, option: str) -> Callable[[str], bool]:
    """A test for the bins in a list such as "1,3-5,A"."""
    names: set[str] = set()
    ranges = []
    for item in listed(values):
        if ends := re.fullmatch(r"([0-9]+) *- *([0-9]+)", item):
            ranges.append(sorted(map(int, ends.groups())))
        else:
            names.update(
                map(canonical, item.split() if item.replace(" ", "").isdigit() else [item])
            )
    if not (names or ranges):
        raise WmoccError(f"{option} is empty. List bins as 1,2 or 1-4.")

    def among(cell: str) -> bool:
        number = _bin_number(cell)
        if canonical(cell) in names or number is None:
            return canonical(cell) in names
        return str(number) in names or any(low <= number <= high for low, high in ranges)

    return among
