"""The binary maps of TSK (Accretech) probers: a header, then three big-endian words a die."""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wmocc.errors import WmoccError
from wmocc.io.context import Context, NotWafers, broken
from wmocc.io.formats.grids import check_size, read_all
from wmocc.io.headers import side
from wmocc.io.table import Column, Table, legible, text

_ONE_BYTE_A_DIE = 1  # the version for wafers of up to 250,000 dies
_LEFTWARD, _BACKWARD, _PROBED = 1, 2, 1


def tables(path: Path, context: Context) -> Iterator[Table]:
    data = read_all(path)
    flat, version, width, height = struct.unpack_from(">HxBHH", data, 48)
    slot, x_way, y_way = struct.unpack_from(">HBB", data, 102)
    first_x, first_y = struct.unpack_from(">ii", data, 140)
    _, *totals, offset = struct.unpack_from(">HHHI", data, 210)
    if version == _ONE_BYTE_A_DIE:
        raise WmoccError("It is a TSK map of version 1, which is not read. Save it as version 2.")
    check_size(height, width)
    if len(data) < offset + 6 * width * height:
        raise broken(f"it has too few bytes for a TSK map of {height} x {width}")
    words = np.frombuffer(data, ">u2", 3 * width * height, offset).reshape(-1, 3).astype(np.int32)
    verdicts = np.minimum(words[:, 0] >> 14, 2)
    if not verdicts.any() and not any(totals):
        raise NotWafers("It is a TSK map with no tested die.")
    dies = np.flatnonzero(_counted(verdicts, words[:, 1] >> 14 == _PROBED, totals))
    row, column = np.divmod(dies, width)
    if max(abs(first_x), abs(first_y)) >= 1 << 15:
        first_x = first_y = 0
    columns = {
        "x": Column.of("X", first_x + (-column if x_way == _LEFTWARD else column)),
        "y": Column.of("Y", first_y + (-row if y_way == _BACKWARD else row)),
        "bin": Column.of("category", words[dies, 2] & 63),
        "flag": Column("result", ["", "pass", "fail"], verdicts[dies]),
    }
    if (sites := words[dies, 2] >> 8 & 63).any():
        columns["site"] = Column.of("site", sites)
    start = _name(data, 148, 10)
    facts = {
        "product": _name(data, 20, 16, context.options.encoding),
        "lot": _name(data, 82, 18, context.options.encoding),
        "wafer": _name(data, 60, 21, context.options.encoding) or str(slot or ""),
        "time": f"{19 if start > '7' else 20}{start}" if start.strip("0").isdigit() else "",
        "notch": side(str(flat)),
        "x_axis": "left" if x_way == _LEFTWARD else "right",
        "y_axis": "up" if y_way == _BACKWARD else "down",
    }
    extra = (
        {"Operator": legible(name)}
        if (name := _name(data, 0, 20, context.options.encoding))
        else {}
    )
    yield Table(columns, dies + 1, None, "Die", {}, {k: v for k, v in facts.items() if v}, extra)


def _counted(verdicts: np.ndarray, probed: np.ndarray, totals: list[int]) -> np.ndarray:
    """The verdicts that the header's totals count: all, or all but those of dies inked unprobed."""
    for found in (verdicts, verdicts * probed):
        counts = np.bincount(found, minlength=3)[1:].tolist()
        pairs = zip(counts, totals, strict=True)
        if not any(totals) or all(total in (n % 65536, min(n, 65535)) for n, total in pairs):
            return found
    passing, failing = np.bincount(verdicts, minlength=3)[1:]
    raise broken(
        f"it states {totals[0]:,} passing and {totals[1]:,} failing dies, "
        f"and has {passing:,} and {failing:,}"
    )


def _name(data: bytes, start: int, length: int, encoding: str | None = None) -> str:
    name = data[start : start + length].partition(b"\0")[0]
    return text(name.decode(encoding or "utf-8", "surrogateescape"))
