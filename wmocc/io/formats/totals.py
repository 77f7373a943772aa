"""Which symbols of a grid pass and which are no die, going by the file's own totals."""

import re
from collections.abc import Iterable
from itertools import combinations

from wmocc.data.maps import FAIL, OFF, PASS
from wmocc.errors import WmoccError
from wmocc.io.bins import among, canonical
from wmocc.io.context import Context
from wmocc.io.formats.grids import Grid, Meanings
from wmocc.io.table import legible
from wmocc.wording import some

_BLANK = re.compile(r"(?i)[ ._]*|-+|@@+|nan|n/?a")
_DOUBTFUL = re.compile(r"[\W_]+|[MS]")  # as often an edge, marked or skipped place as a bin
_USUAL_PASSES = ("1", "p", "a", "g", "0")
_MOST_SYMBOLS = 40  # that are tried in threes

Counts = dict[str, int]


def settle(
    grid: Grid, facts: dict[str, str], context: Context, no_dies: Iterable[str] = ()
) -> Meanings:
    """`no_dies` are symbols that the format reserves. Options prevail over what the file says."""
    options, counts = context.options, grid.counts()
    skips = among(options.skip_bins, "--skip-bins") if options.skip_bins is not None else None
    off = {s for s in counts if _BLANK.fullmatch(s) or s in no_dies or (skips and skips(s))}
    off |= {s for s in [grid.filler()] if s and s.isascii() and not s.isalnum()}
    left = {symbol: count for symbol, count in counts.items() if symbol not in off}
    totals: Counts = {
        name: int(facts[name])
        for name in ("tested", "gross", "passing", "failing")
        if name in facts
    }
    if not any(totals.values()):
        totals = {}
    passing = _passing(left, totals, facts.get("pass_bins"), context)
    passed = sum(left.pop(symbol) for symbol in passing)

    wanted = [totals[name] - passed for name in ("tested", "gross") if name in totals]
    if "failing" in totals and options.pass_bins is None:
        wanted.insert(0, totals["failing"])
    doubtful = {
        s: count for s, count in left.items() if _DOUBTFUL.fullmatch(s) or s == grid.filler()
    }
    found = (
        _subset(among_, sum(left.values()) - each) for each in wanted for among_ in (doubtful, left)
    )
    skipped = next((each for each in found if each is not None), None)
    if skipped is None and skips is None:
        if "tested" in totals or ("failing" in totals and options.pass_bins is None):
            raise WmoccError(
                f"It states {wanted[0]:,} failing dies, but besides the passing ones its grid has "
                f"{_listed(left)}.\nIf it is whole, name what is no tested die with --skip-bins."
            )
        if doubtful:
            raise WmoccError(
                f"Nothing says whether {_listed(doubtful)} in its grid are failing dies.\n"
                "Name what is no tested die with --skip-bins; give --skip-bins . if they all fail."
            )
    off |= set(skipped or ())
    return {s: OFF if s in off else PASS if s in passing else FAIL for s in counts}


def _passing(counts: Counts, totals: Counts, listed: str | None, context: Context) -> list[str]:
    if context.options.pass_bins is not None:
        found = list(filter(among(context.options.pass_bins, "--pass-bins"), counts))
        if found or not {s for s in counts if s.isalnum()} <= {"P", "F"}:
            return found
    stated = totals.get("passing")
    if stated is None and {"tested", "failing"} <= totals.keys():
        stated = totals["tested"] - totals["failing"]
    if listed:
        names = set(map(canonical, re.split(r"[\s,;]+", listed)))
        found = [symbol for symbol in counts if canonical(symbol) in names]
        if stated == sum(map(counts.__getitem__, found)) or (stated is None and found):
            return found
        if stated is None and all(len(name) <= max(map(len, counts), default=9) for name in names):
            return found  # a dead wafer
    usual = {s: n for name in _USUAL_PASSES for s, n in counts.items() if canonical(s) == name}
    if stated is None:
        return _assumed(counts, context)
    exact = [symbol for symbol, count in usual.items() if count == stated]
    if (
        chosen := exact[:1]
        or _subset(counts, stated, max(counts, key=counts.__getitem__, default=""))
    ) is None:
        raise WmoccError(
            f"It states {stated:,} passing dies, but its grid has {_listed(counts)}.\n"
            "If it is whole, say which pass with --pass-bins."
        )
    return list(chosen)


def _assumed(counts: Counts, context: Context) -> list[str]:
    """With no totals: P among P and F, or else bin 1 as in a table."""
    if {*map(canonical, counts)} - {s for s in counts if not s.isalnum()} <= {"p", "f"}:
        return [symbol for symbol in counts if canonical(symbol) == "p"]
    found = [symbol for symbol in counts if canonical(symbol) == "1"]
    passed = sum(map(counts.__getitem__, found))
    if not found or (passed < max(counts.values()) / 2 and not counts.keys() <= {*found, "X"}):
        raise WmoccError(
            f"Nothing says which dies pass. Its grid has {_listed(counts)}.\n"
            "Say which do with --pass-bins."
        )
    context.remark("It states no totals, so bin 1 passes.")
    context.assumed.update({True: passed, False: sum(counts.values()) - passed})
    return found


def _subset(counts: Counts, total: int, likeliest: str = "") -> tuple[str, ...] | None:
    """The one set of symbols, all of them or up to three, whose counts add up to `total`."""
    if total in (0, sum(counts.values())):
        return tuple(counts) if total else ()
    symbols = [symbol for symbol, count in counts.items() if count <= total]
    for size in (1, 2, 3) if len(symbols) <= _MOST_SYMBOLS else (1,):
        found = [s for s in combinations(symbols, size) if sum(map(counts.__getitem__, s)) == total]
        if size > 1 and likeliest:  # or a few rare bins could add up to it by chance
            found = [each for each in found if likeliest in each]
        if found:
            return found[0] if len(found) == 1 else None
    return None


def _listed(counts: Counts) -> str:
    ordered = sorted(counts.items(), key=lambda item: -item[1])
    return some([f"{legible(symbol)!r} ({count:,})" for symbol, count in ordered], 8) or "none"
