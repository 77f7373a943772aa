"""Lists of bins with their qualities and counts, as SEMI's formats have them."""

import re
from dataclasses import dataclass

from wmocc.data.maps import FAIL, OFF, PASS
from wmocc.errors import WmoccError
from wmocc.io.bins import whole_number
from wmocc.io.context import Context, broken
from wmocc.io.formats.grids import Grid, Meanings
from wmocc.io.formats.totals import settle
from wmocc.wording import plain

NOTCH = {"0": "down", "90": "left", "180": "up", "270": "right"}  # by SEMI's orientation
_NO_DIE = re.compile(
    r"(null|empty|ref|reference|align|alignment|teg|pcm|wat|mirror|ugly|skip|skipped|untested"
    r"|nottested|notused|nodie|dummy|fiducial)(die|dice|device|chip|site|bin|mark)?s?"
    r"|(test|edge|partial|monitor)(die|dice|chip|structure|key|insert)s?"
)


@dataclass(frozen=True)
class Bin:
    code: str
    count: str = ""
    quality: str = ""
    description: str = ""

    @property
    def meaning(self) -> int:
        quality = plain(self.quality)
        if quality.startswith(("pass", "good")):
            return PASS
        failing = not quality or quality.startswith(("fail", "bad", "reject", "ng"))
        return FAIL if failing and not _NO_DIE.fullmatch(plain(self.description)) else OFF


def defined(
    grid: Grid, bins: list[Bin], null: str, facts: dict[str, str], context: Context
) -> Meanings:
    """What each symbol means by the list, which is checked against the grid."""
    counts, off = grid.counts(), [s for s in grid.symbols if _same(s, null)]
    if not any(each.meaning == PASS for each in bins) and not any(each.quality for each in bins):
        return settle(grid, facts, context, off)
    counted = any(whole_number(each.count) for each in bins)
    meanings = dict.fromkeys(off, OFF)
    for symbol in {*counts, *(b.code for b in bins if not any(_same(b.code, s) for s in counts))}:
        if symbol in meanings or _same(symbol, null):
            continue
        own = [b for b in bins if b.code == symbol]
        own = own or [b for b in bins if b.code not in counts and _same(b.code, symbol)]
        meanings[symbol] = _meaning(symbol, own, counts.get(symbol, 0), counted, context)
        if not own and meanings[symbol] == FAIL and symbol == grid.filler():
            return settle(grid, facts | {"pass_bins": _passing(bins)}, context, off)
    return meanings


def _meaning(symbol: str, own: list[Bin], count: int, counted: bool, context: Context) -> int:
    if not own:
        if symbol.isalnum():
            context.remark("Bins that its list leaves out count as failing.")
        return FAIL if symbol.isalnum() else OFF
    stated = [n for each in own if (n := whole_number(each.count)) is not None]
    live = [each for each in own if whole_number(each.count) == count]
    found = {each.meaning for each in live or [b for b in own if whole_number(b.count) != 0] or own}
    if counted and stated and found != {OFF} and count not in (sum(stated), *stated):
        raise broken(f"it states {sum(stated):,} dies in bin {symbol[:9]!r}, and has {count:,}")
    if count and PASS in found and len(found) > 1 and context.options.pass_bins is None:
        raise WmoccError(f"It lists bin {symbol!r} as passing and as not. Give --pass-bins.")
    if count and found == {OFF}:
        context.remark("Bins listed as reference dies, test structures or the like are no dies.")
    return max(found)


def _passing(bins: list[Bin]) -> str:
    return " ".join(each.code for each in bins if each.meaning == PASS)


def _same(first: str, second: str) -> bool:
    """One character is itself. Longer codes may differ in case or in leading zeros."""
    if len(first) == len(second) == 1 or not (first and second):
        return first == second
    return first.upper().lstrip("0") == second.upper().lstrip("0")
