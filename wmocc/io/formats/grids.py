"""Grids of bin codes, as every map format has them, and their dies as a table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Self

import numpy as np

from wmocc.data.maps import MAX_SIDE
from wmocc.errors import WmoccError
from wmocc.io.context import NotWafers, broken
from wmocc.io.table import Column, Table, renumbered

MAX_TEXT = 256 << 20  # bytes in a file of maps

Meanings = dict[str, int]  # OFF, PASS or FAIL for each symbol


@dataclass(frozen=True)
class Grid:
    symbols: list[str]
    codes: np.ndarray  # (rows, columns) indexes into `symbols`, as the file draws them
    ys: Sequence[int] | None = None  # of each row; else they count from 0
    xs: Sequence[int] | None = None

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]]) -> Self:
        """From rows of symbols. A row that is a string has one in each character."""
        width = len(rows[0]) if rows else 0
        check_size(len(rows), width)
        for number, row in enumerate(rows, 1):
            if len(row) != width:
                raise broken(
                    f"row {number} of its grid has {len(row)} cells, and row 1 has {width}"
                )
        if isinstance(rows[0], str) and (dense := "".join(map(str, rows))).isascii():
            used, codes = renumbered(np.frombuffer(dense.encode(), np.uint8))
            return cls(list(map(chr, used.tolist())), codes.reshape(len(rows), width))
        seen: dict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(seen.__getitem__, chain.from_iterable(rows)), np.int32)
        return cls(list(seen), codes.reshape(len(rows), width))

    def counts(self) -> dict[str, int]:
        return dict(zip(self.symbols, np.bincount(self.codes.ravel()).tolist(), strict=True))

    def filler(self) -> str | None:
        """The symbol in most of the corners, if there is one."""
        corners = [self.symbols[self.codes[y, x]] for y in (0, -1) for x in (0, -1)]
        return next((each for each in corners if corners.count(each) > 2), None)

    def counted_from(self, y: int, x: int) -> Self:
        """The grid with these coordinates at its first cell."""
        height, width = self.codes.shape
        return replace(self, ys=range(y, y + height), xs=range(x, x + width))

    def check_shape(self, rows: str | None, columns: str | None) -> None:
        """Against what the file states. Some writers swap the two."""
        height, width = map(str, self.codes.shape)
        stated = ((rows or "").lstrip("0") or height), ((columns or "").lstrip("0") or width)
        if stated not in ((height, width), (width, height)):
            raise broken(f"its grid is {height} x {width}, and it states {' x '.join(stated)}")

    def table(self, meanings: Meanings, facts: dict[str, str], extra: dict[str, str]) -> Table:
        verdicts = np.array([meanings[symbol] for symbol in self.symbols], np.uint8)
        y, x = verdicts.take(self.codes).nonzero()
        if not len(y):
            raise NotWafers("Its map has no tested die.")
        height, width = self.codes.shape
        codes = self.codes[y, x]
        columns = {
            "y": Column("row", list(map(str, self.ys or range(height))), y),
            "x": Column("column", list(map(str, self.xs or range(width))), x),
            "bin": Column("its grid", self.symbols, codes).take(slice(None)),
        }
        columns["flag"] = Column("verdict", ["", "pass", "fail"], verdicts.take(codes))
        facts = {"x_axis": "right", "y_axis": "down"} | {k: v for k, v in facts.items() if v}
        return Table(columns, y + 1, None, "Grid row", {}, facts, extra)


def check_size(height: int, width: int) -> None:
    if max(height, width) > MAX_SIDE:
        raise WmoccError(f"Its grid is {height:,} x {width:,}; the limit is {MAX_SIDE:,} a side.")
    if not height * width:
        raise broken("its grid is empty")


def cut(row: str, width: int) -> Sequence[str]:
    """A row's codes, where each has so many characters and nothing parts them."""
    return (
        row if width == 1 else [row[start : start + width] for start in range(0, len(row), width)]
    )


def read_all(path: Path) -> bytes:
    if path.stat().st_size > MAX_TEXT:
        raise WmoccError(f"It is over {MAX_TEXT >> 20} MiB, the limit for maps. Split it.")
    return path.read_bytes()


def as_text(content: bytes) -> str:
    return content.decode("utf-8-sig", "surrogateescape").rstrip("\0\x1a")
