"""Lines of names and values, as they stand above a table or around a grid."""

import csv
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from wmocc.io.bins import whole_number
from wmocc.io.columns import meaning
from wmocc.io.table import legible
from wmocc.wording import plain

_DIES = (
    "(?:bin|dies?|dice|chips?|devices?|parts?|units?|count|cnt|qty|quantity|num|number|no|of|total)"
)
_KEYS = {
    "product": r"device(id|no|type)?|part(name|no|number)|product(code|no)|prod(id)?",
    "lot": r"lotcode|批号|批號|批次号?",
    "wafer": r"substrateid|wafer(serial|code|ocrid)|片号|片號|晶圆号",
    "step": r"testcode|flow(id)?|insertion|operation|cp",
    "time": r"(wafer)?(test|probe)?(start|create|creation)(date|time|datetime)?",
    "notch": r"fnloc|(wafer|orientation)?(flat|notch)+(dir|direction|side|pos|position|loc"
    r"|location|angle|orientation)?",
    "pass_bins": r"bcequ|(pass|passing|good)bin(s|code|codes|list)?",
    "tested": rf"(?!(no|num|number)?(of)?test(count|cnt|num|number|no)?$)"
    rf"{_DIES}*(test(ed)?|probed){_DIES}*",
    "gross": rf"{_DIES}*(gross|total|tot){_DIES}*|gdpw|diecount|dies",
    "passing": rf"{_DIES}*(pass(ed|ing)?|goods?|pickable){_DIES}*",
    "failing": rf"(?!.*bin$){_DIES}*(fail(ed|ing)?|bad|ng|reject(ed|s)?){_DIES}*",
    "rows": r"rowct|(map|num|numberof|total)?rows|maprow|rowcount",
    "columns": r"colct|(map|num|numberof|total)?col(umn)?s|mapcol(umn)?|col(umn)?count",
}
MAX_EXTRA = 64  # so that rows of test names and limits do not pass for facts
_ROLES = ("product", "lot", "sublot", "wafer", "step", "time", "retest")
_TOTALS = ("tested", "gross", "passing", "failing", "rows", "columns")
_PAIR = re.compile(r"([^:=：]{1,60})[:=：](.*)")
_NEXT_PAIR = re.compile(
    r"(?i)(?:\s\s|\t|[;,]|\s(?=lot|wafer|slot|device|product|total|pass|good|fail|yield))"
    r"(?=[a-z][a-z_ ./#()]{1,30}[:=])"
)
_LOOSE_PAIR = re.compile(r"(?i)(.{1,40}?)(?:\s\s|\t|[ -](?=\S*\d\S*$|(?:up|down|left|right)$))(.+)")
_SIDES = {
    "up": ("0", "360", "u", "up", "top", "t", "n", "north"),
    "right": ("90", "r", "right", "e", "east"),
    "down": ("180", "d", "down", "bottom", "b", "s", "south"),
    "left": ("270", "l", "left", "w", "west"),
}

Pairs = Iterable[tuple[str, str]]


def side(cell: str) -> str:
    """Where the notch is, from a word or from degrees clockwise from the top; else ""."""
    words = [word.lstrip("0") or "0" for word in re.findall(r"[a-z]+|\d+", cell.casefold())]
    words.sort(key=str.isdigit)
    return next((name for word in words for name, known in _SIDES.items() if word in known), "")


@lru_cache(4096)
def key_role(key: str) -> tuple[str, int]:
    """As `meaning`, for the name of a value that holds for a whole wafer."""
    if meaning(key)[0] in _ROLES:
        return meaning(key)
    return next((r for r, pattern in _KEYS.items() if re.fullmatch(pattern, plain(key))), ""), 200


def facts_of(pairs: Pairs) -> tuple[dict[str, str], dict[str, str]]:
    """The values that have a role, by role, and the others by name."""
    facts: dict[str, str] = {}
    extra: dict[str, str] = {}
    for key, value in sorted(pairs, key=lambda pair: key_role(pair[0])[1]):
        role = key_role(key)[0]
        if role in _TOTALS:
            number = re.match(r"(\d{1,3}(?:,\d{3})+|\d{1,9})(?:\.0*)?(?![\d.]|\s*%)", value)
            value = (
                str(whole_number(number[1].replace(",", ""))) if number and "%" not in key else ""
            )
        elif role == "notch":
            value = side(value)
        if value and role and role not in facts:
            facts[role] = value
        elif value and role not in _TOTALS and key[:1].isalpha() and len(extra) < MAX_EXTRA:
            extra.setdefault(legible(key), legible(value))
    return facts, extra


def pairs_in(lines: Iterable[str], separator: str = "\t") -> Iterator[tuple[str, str]]:
    """From `Lot: A`, `LOT=A`, `Lot,A`, or a row of names over a row of values."""
    rows = [cells for line in lines if (cells := _cells(line[:1000], separator))]
    while rows:
        cells = rows.pop(0)
        if rows and _heads(cells, rows[0]):
            yield from zip(cells, rows.pop(0), strict=False)
            continue
        cells = list(filter(None, cells))
        while cells:
            cell = cells.pop(0)
            if pair := _PAIR.match(cell):
                value, *rest = _NEXT_PAIR.split(pair[2].strip(), maxsplit=1)
                cells = rest + cells
                if not value and cells and not cells[0].endswith((":", "=")):
                    value = cells.pop(0)
                key = pair[1].strip()
            elif cells:
                key, value = cell, cells.pop(0)
            elif (pair := _LOOSE_PAIR.fullmatch(cell)) and key_role(pair[1])[0]:
                key, value = pair[1], pair[2]
            else:
                continue
            while key_role(key)[0] in ("pass_bins", *_TOTALS) and cells and cells[0].isdigit():
                value += f",{cells.pop(0)}"
            yield key, value.strip(" \t\"';")


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip().lstrip("#;/*'! ").replace("\r", " ").replace("\0", "")
    if separator == " " or separator not in line:
        return [line.strip('"')] if line else []
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
    return cells if any(cells) else []


def _heads(cells: list[str], below: list[str]) -> bool:
    """Whether `cells` are the names of those `below`, and not names and values in turn."""
    roles = [key_role(cell)[0] for cell in cells if not _PAIR.match(cell)]
    if len(roles) < len(cells) or not any(roles) or key_role(below[0])[0] in _ROLES:
        return False
    filled = sum(map(bool, cells))
    in_turn = filled % 2 == 0 and (filled == 2 or sum(map(bool, roles)) > 1)
    return any(roles[1::2]) or (not in_turn and filled > 2 and filled == sum(map(bool, below)))
