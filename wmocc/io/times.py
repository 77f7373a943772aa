"""Dates and times as testers and spreadsheets write them, turned into ISO 8601."""

import re
import warnings
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import lru_cache

_EPOCH = datetime(1970, 1, 1)
_DIGITS = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)[ _T-]?(?:(\d\d)(\d\d)(\d\d)?\d*)?")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})\b")
_WHOLE_DATE = re.compile(
    r"(?i)\d{4}[-/.]\d\d?[-/.]\d|\d[-/.]\d\d?[-/.]\d{4}|[a-z]{3}.*\d{4}|\d-[a-z]"
)


def from_seconds(seconds: int) -> str:
    """A time in seconds since 1970, where 0 is none."""
    return (_EPOCH + timedelta(seconds=seconds)).isoformat() if seconds else ""


def from_serial(cell: str) -> str:
    """A time from 2009 to 2036 as a spreadsheet counts it, in days; else ""."""
    if not re.fullmatch(r"4\d{4}([.,]\d+)?", cell):
        return ""
    return from_seconds(round((float(cell.replace(",", ".")) - 25_569) * 86_400))


def in_iso(cells: Iterable[str]) -> dict[str, str]:
    """Each cell's time, or "". 01/02/2024 has one only if another cell shows which is the day."""
    cells = set(cells)
    dates = [found for cell in cells if (found := _DAY_AND_MONTH.match(cell))]
    orders = {int(d[1]) > 12 or d[2] == "." for d in dates if max(int(d[1]), int(d[3])) > 12}
    day_first = orders.pop() if len(orders) == 1 else None
    return {cell: _parse(cell, day_first) for cell in cells}


def is_ambiguous(cell: str) -> bool:
    return bool(_DAY_AND_MONTH.match(cell))


def moment(time: str) -> timedelta:
    """A key that orders ISO 8601 times, with or without zones."""
    found = datetime.fromisoformat(time)
    return found.replace(tzinfo=None) - _EPOCH - (found.utcoffset() or timedelta())


@lru_cache(4096)
def _parse(cell: str, day_first: bool | None) -> str:
    try:
        if re.fullmatch(r"1\d{9}(\d{3})?", cell):
            return from_seconds(int(cell[:10]))
        if digits := _DIGITS.fullmatch(cell):
            year, month, day, hour, minute, second = (int(each or 0) for each in digits.groups())
            return datetime(year, month, day, hour, minute, second).isoformat()
        if re.match(r"\d{4}-\d\d-\d\d", cell) and not re.search("[A-SU-Ya-z]", cell):
            return datetime.fromisoformat(cell).isoformat()
        return _loosely(cell, day_first) if _WHOLE_DATE.search(cell[:60]) else ""
    except (ValueError, ArithmeticError):
        return ""


def _loosely(cell: str, day_first: bool | None) -> str:
    from dateutil.parser import parse

    date = _DAY_AND_MONTH.match(cell)
    if date and date[2] == ".":
        day_first = True
    elif date and day_first is None and int(date[1]) != int(date[3]):
        return ""
    with warnings.catch_warnings(action="ignore"):  # of unknown time zones
        found = {
            parse(cell[:60], default=default, dayfirst=bool(date and day_first)).isoformat()
            for default in (_EPOCH, datetime(1971, 3, 2))  # they differ if a part is missing
        }
    return found.pop() if len(found) == 1 else ""
