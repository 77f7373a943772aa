"""One wafer tested in several files, and the check that needs the whole wafer."""

from typing import NamedTuple

import numpy as np

from wmocc.data.maps import MAX_SIDE
from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.io.context import Context
from wmocc.io.dies import Piece
from wmocc.wording import some

STRAY_GAP = 16  # empty rows or columns


class _Test(NamedTuple):
    """What one file found on one wafer."""

    grid: np.ndarray
    corner: np.ndarray
    label: str
    time: int
    file: str


def merge(pieces: list[Piece], context: Context) -> list[Wafers]:
    """Lay later tests of a wafer over earlier ones, in the place where it first appears.

    A wafer with no lot is never merged: two files may well each have a wafer 1.
    """
    places: dict[tuple[str, str], list[tuple[int, int]]] = {}  # a piece, and a row in it
    for index, piece in enumerate(pieces):
        if piece.corners is not None:
            for row, name in enumerate(zip(piece.wafers.lot, piece.wafers.wafer, strict=True)):
                places.setdefault(name, []).append((index, row))
    repeated = {name: found for name, found in places.items() if name[0] and len(found) > 1}
    changes: dict[int, dict[int, _Test | None]] = {}
    for name, found in repeated.items():
        whole = _overlay([_test(pieces[index], row) for index, row in found], name[1], context)
        for index, row in found:
            changes.setdefault(index, {})[row] = whole if (index, row) == found[0] else None
    if repeated:
        names = some([f"{lot} {wafer}" for lot, wafer in repeated], 3)
        context.note(f"Merged the tests of wafers that are in several files: {names}.")
    pieces = [_changed(p, changes[i]) if i in changes else p for i, p in enumerate(pieces)]
    for piece in pieces:
        _refuse_strays(piece)
    return [piece.wafers for piece in pieces if len(piece.wafers)]


def _test(piece: Piece, row: int) -> _Test:
    assert piece.corners is not None and piece.times is not None
    wafers = piece.wafers
    return _Test(wafers[row], piece.corners[row], wafers.label[row], piece.times[row], piece.file)


def _overlay(tests: list[_Test], wafer: str, context: Context) -> _Test:
    """Tests go by their start times if all have one, else by the order of their files."""
    if all(test.time for test in tests):
        tests = sorted(tests, key=lambda test: test.time)
    low = np.min([test.corner for test in tests], axis=0)
    shape = np.max([test.corner + test.grid.shape for test in tests], axis=0) - low
    if shape.max() > MAX_SIDE:
        raise WmoccError(
            f"{some([test.file for test in tests])} put wafer {wafer} on a grid over the limit of "
            f"{MAX_SIDE:,} dies a side. Give them one origin, or read them apart."
        )
    whole, label = np.zeros(shape, np.uint8), ""
    for test in tests:
        (top, left), (height, width) = test.corner - low, test.grid.shape
        under = whole[top : top + height, left : left + width]
        context.retests += int(np.count_nonzero(under[test.grid > 0]))
        np.copyto(under, test.grid, where=test.grid > 0)
        label = test.label or label
    return tests[-1]._replace(grid=whole, corner=low, label=label)


def _changed(piece: Piece, changes: dict[int, _Test | None]) -> Piece:
    """The piece with some wafers replaced, and those changed to None removed."""
    rows = range(len(piece.wafers))
    tests = {row: test for row in rows if (test := changes.get(row, _test(piece, row)))}
    kept = piece.wafers.take(np.array(list(tests), int))
    wafers = Wafers.from_maps(
        [test.grid for test in tests.values()],
        lot=kept.lot,
        wafer=kept.wafer,
        product=kept.product,
        label=[test.label for test in tests.values()],
    )
    return Piece(wafers, piece.file, np.array([test.corner for test in tests.values()]))


def _refuse_strays(piece: Piece) -> None:
    """Refuse a few dies that lie further from the rest than the rest are wide."""
    wafers = piece.wafers
    if piece.corners is None or not len(wafers):
        return
    for row in np.flatnonzero(2 * wafers.counts()[0] < wafers.shapes.prod(axis=1)).tolist():
        dies = np.argwhere(wafers[row]) + piece.corners[row]  # (dies, 2)
        for values in dies.T:
            order = values.argsort()
            gaps = np.diff(values[order])
            few, rest = sorted(np.split(order, [gaps.argmax() + 1]), key=len)
            if 8 * len(few) <= len(rest) and gaps.max() > max(STRAY_GAP, np.ptp(values[rest])):
                y, x = dies[few[0]]
                raise WmoccError(
                    f"{piece.file}: Wafer {wafers.wafer[row]} has a die at X {x}, Y {y}, "
                    f"{gaps.max():,} places from the rest. Mend or remove that die."
                )
