"""Whether each die passes, from its bin or its pass/fail flag."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from wmocc.data.maps import FAIL, OFF, PASS
from wmocc.errors import WmoccError
from wmocc.io.columns import meaning
from wmocc.io.context import Context
from wmocc.io.options import Values, listed
from wmocc.io.table import Column, Table
from wmocc.wording import plain, some

_UNKNOWN = 255
_WORDS = dict.fromkeys(("p", "pass", "passed", "good", "ok"), PASS)
_WORDS |= dict.fromkeys(("f", "fail", "failed", "bad", "ng", "reject"), FAIL)
_YES, _NO = ("1", "true", "t", "yes", "y"), ("0", "false", "f", "no", "n")
MISSING = ("", ".", "-", "nan", "na", "n/a", "#n/a", "null", "none", "<na>", "\\n")
FEW_RESULTS = 20  # too few to contradict an assumption


@lru_cache(1 << 16)
def whole_number(cell: str) -> int | None:
    """7 from "7", "+07", "7.0", "7,00" or "7.0e+00". "7,000" could be 7 or 7000, so is neither."""
    cell = unicodedata.normalize("NFKC", cell)  # full-width digits
    if re.fullmatch(r"[+-]?[0-9](\.[0-9]+)?[eE]\+[0-9]{1,2}", cell) and float(cell).is_integer():
        return int(float(cell))
    found = re.fullmatch(r"([+-]?[0-9]{1,18})(\.0*|,00?|,0{4,})?", cell.replace("−", "-"))
    return int(found[1]) if found else None


def canonical(cell: str) -> str:
    """The same text for 1, 01 and 1.0, and for any letter case."""
    number = whole_number(cell)
    return cell.casefold() if number is None else str(number)


@lru_cache(1 << 16)
def bin_name(cell: str) -> str:
    """A bin as it is kept: "1" for 01, 1.0 and Bin1, "0A" for 0a, and "" for a missing one."""
    number, name = _bin_number(cell), cell.upper() if len(cell) > 1 else cell
    return str(number) if number is not None else "" if _is_missing(cell) else name


def holds_bins(table: Table) -> bool:
    """Whether the table has bins, and not just passes and failures."""
    column = table.columns.get("bin")
    if column is None or meaning(column.name)[0] == "flag" or _subject(column) in _WORDS:
        return False
    return not all(cell.casefold() in _WORDS or _is_missing(cell) for cell in column.texts)


def results(table: Table, context: Context) -> np.ndarray:
    """PASS or FAIL for each row, or OFF where no die was tested."""
    options, columns = context.options, table.columns
    role = "bin" if "bin" in columns else "flag"
    bins, assumed = columns[role], None
    if options.pass_bins is not None:
        found = _by_option(bins, context)
    elif role == "flag" or _subject(bins) in _WORDS:
        found = _flags(bins)
    else:
        found, assumed = _by_default(table, context)
    if options.skip_bins is not None:
        found[bins.map(among(options.skip_bins, "--skip-bins"), bool)] = OFF
    elif assumed is not None and set(map(canonical, bins.texts)) == {"0", "1", "2"}:
        context.remark("Bin 0 is read as a die. If it is off the wafer, give --skip-bins 0.")
    if found.max() == _UNKNOWN:
        untested = (found == _UNKNOWN) & bins.map(_is_missing, bool)
        if untested.any() and not untested.all():
            found[untested] = OFF
            context.remark(f"Rows with no value in {bins.name} count as untested dies.")
        table.refuse(role, found == _UNKNOWN, "Say which values pass with --pass-bins.")
    if assumed is not None:
        _, passing, failing = np.bincount(found[assumed], minlength=3).tolist()
        context.assumed.update({True: passing, False: failing})
        if failing > max(passing, FEW_RESULTS) and not context.bin_one_passes:
            context.remark("Most of its dies are not in bin 1, so they count as failing.")
    counts = np.bincount(bins.codes * np.int32(3) + found)
    for key in counts.nonzero()[0].tolist():
        if key % 3 != OFF:
            context.bins[bin_name(bins.texts[key // 3]), key % 3 == PASS] += int(counts[key])
    return found


def check_assumption(context: Context) -> None:
    """Refuse a whole input in which "bin 1 passes" fails most dies."""
    passing, failing = context.assumed[True], context.assumed[False]
    if failing > max(passing, FEW_RESULTS) and not context.bin_one_passes:
        bins = some([f"{name} ({count:,})" for (name, _), count in context.bins.most_common()])
        raise WmoccError(
            f"If only bin 1 passes, {failing / (passing + failing):.0%} of the dies fail. "
            f"The bins are {bins}.\nSay which pass with --pass-bins, even if it is 1."
        )


def _by_option(bins: Column, context: Context) -> np.ndarray:
    """The results by `--pass-bins`, unless the file only says pass or fail."""
    passes = among(context.options.pass_bins, "--pass-bins")
    if not any(map(passes, bins.texts)):
        if all(cell.casefold() in _WORDS or _is_missing(cell) for cell in bins.texts):
            return _flags(bins)
        context.remark("None of its dies is in --pass-bins, so all fail.")
    return _by_list(bins, passes)


def _by_default(table: Table, context: Context) -> tuple[np.ndarray, np.ndarray | slice | None]:
    """The results by what the file says, else by "bin 1 passes"; and the rows that took that."""
    bins, column = table.columns["bin"], table.columns.get("flag")
    flags = None if column is None else _flags(column)
    if flags is not None and flags.max() != _UNKNOWN:
        return flags, None
    assumed: np.ndarray | slice | None = None
    stated = table.facts.get("pass_bins")
    if stated and any(map(passes := among(stated, "Its list of passing bins"), bins.texts)):
        found = _by_list(bins, passes)
    else:
        found = bins.map(_bin_one_passes, np.uint8)
        assumed = slice(None) if holds_bins(table) else None
    if column is None or flags is None:
        return found, assumed
    if assumed is not None:
        context.remark(f"Where {column.name} gives no pass or fail, bin 1 passes.")
        assumed = flags == _UNKNOWN
    return np.where(flags == _UNKNOWN, found, flags), assumed


def _by_list(bins: Column, passes: Callable[[str], bool]) -> np.ndarray:
    return bins.map(lambda c: PASS if passes(c) else _UNKNOWN if _is_missing(c) else FAIL, np.uint8)


def _is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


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


@lru_cache(1 << 16)
def _bin_number(cell: str) -> int | None:
    return whole_number(re.sub(r"(?i)^bin[ _]?", "", cell))


def among(values: Values, option: str) -> Callable[[str], bool]:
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

    def test(cell: str) -> bool:
        number = _bin_number(cell)
        if canonical(cell) in names or number is None:
            return canonical(cell) in names
        return str(number) in names or any(low <= number <= high for low, high in ranges)

    return test
