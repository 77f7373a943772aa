"""Maps drawn in characters or cells, with or without names and totals above or below."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wmocc.io.bins import MISSING, canonical
from wmocc.io.context import Context, broken
from wmocc.io.formats.definitions import NOTCH, Bin, defined
from wmocc.io.formats.grids import Grid, as_text
from wmocc.io.formats.text_grids import grids_in
from wmocc.io.formats.totals import settle
from wmocc.io.headers import facts_of, key_role, pairs_in
from wmocc.io.table import Table, table_of

_BIN = re.compile(r'(?i)\s*BIN\s*=\s*"([^"]+)"\s*(\d*)\s*"([^"]*)"\s*(?:"([^"]*)")?')  # SEMI G85's
_TAGGED = re.compile(r"<(\w+)>([^<]*)</\1>")
_WHOLE_MAPS = ({"0", "1", "2"}, {"0", "127", "255"}, {"0", "128", "255"})
_TOTALS = {"tested", "gross", "passing", "failing", "pass_bins"}


@dataclass(frozen=True)
class Found:
    grids: list[Grid]
    between: list[list[str]]  # the lines before each grid, and after the last
    separator: str


def find(content: bytes, separator: str | None) -> Found | None:
    grids, between, separator = grids_in(re.split(r"\r\n?|\n", as_text(content)), separator)
    return Found(grids, between, separator) if grids else None


def tables_of(found: Found, context: Context) -> Iterator[Table]:
    headers = headers_of(found.between)
    for number, (grid, lines) in enumerate(zip(found.grids, headers, strict=True), 1):
        bins = [Bin(*each.groups("")) for line in lines if (each := _BIN.match(line))]
        plain = (_TAGGED.sub(r"\1: \2", line) for line in lines if not _BIN.match(line))
        pairs = list(pairs_in(plain, found.separator))
        facts, extra = facts_of(pairs)
        if len(found.grids) > 1:
            facts.setdefault("wafer", f"{context.stem}-{number}")
        null = extra.pop("NULL_BIN", "")
        if bins or not {"passing", "tested"} <= facts.keys():
            _check_rows(grid, facts)
        if bins:
            facts["notch"] = NOTCH.get(dict(pairs).get("FLAT_NOTCH", ""), "")
            yield grid.table(defined(grid, bins, null, facts, context), facts, extra)
        elif _is_whole_map(grid, facts, context):
            cells = np.array(list(map(_value, grid.symbols))).astype(np.uint8).take(grid.codes)
            names = {"wafer": context.stem} | facts
            columns = {
                k: (k, [names[k]]) for k in ("product", "lot", "wafer", "step") if k in names
            }
            yield table_of(columns | {"map": ("map", [cells])})
        else:
            yield grid.table(settle(grid, facts, context, [null]), facts, extra)


def headers_of(between: list[list[str]]) -> list[list[str]]:
    """The lines that describe each grid, given those before each and after the last."""
    if len(between) == 2:
        return [between[0] + between[1]]
    if not any(key_role(key)[0] for key, _ in pairs_in(between[0])):
        return between[1:]
    below = {key_role(key)[0] for key, _ in pairs_in(between[-1])} - {""}

    def only(lines: list[str], roles: set[str], wanted: bool = True) -> list[str]:
        found = ({key_role(key)[0] for key, _ in pairs_in([line])} for line in lines)
        return [line for line, own in zip(lines, found, strict=True) if bool(own & roles) == wanted]

    shared = only(between[0], {"product", "lot", "step", "notch", "pass_bins"})  # unless said again
    if not below:
        return [lines + shared for lines in between[:-1]]
    return [only(a, below, False) + only(b, below) + shared for a, b in pairwise(between)]


def _check_rows(grid: Grid, facts: dict[str, str]) -> None:
    """Where no totals vouch for a grid, its stated size shows whether it was cut."""
    height, width = grid.codes.shape
    if height < int(facts.get("rows", 0)) != width:
        raise broken(f"its grid has {height} of the {facts['rows']} rows that it states")


def _is_whole_map(grid: Grid, facts: dict[str, str], context: Context) -> bool:
    """A bare grid of 0, 1 and 2 is a map as WM-811K has them."""
    options, symbols = context.options, set(map(_value, grid.symbols))
    told = facts.keys() & _TOTALS or options.pass_bins is not None or options.skip_bins is not None
    filler = grid.filler()
    off = "0" in map(canonical, grid.symbols) and (filler is None or filler[:1].isdigit())
    return not told and off and any(symbols <= each for each in _WHOLE_MAPS)


def _value(symbol: str) -> str:
    return "0" if canonical(symbol) in MISSING else canonical(symbol)
