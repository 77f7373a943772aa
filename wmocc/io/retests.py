"""One wafer tested in several files, and the check that needs the whole wafer."""

from dataclasses import replace

import numpy as np

from wmocc.errors import WmoccError
from wmocc.io.context import Context, some
from wmocc.io.dies import Piece
from wmocc.wafers import MAX_SIDE, Wafers

STRAY_GAP = 16  # empty rows or columns

Place = tuple[int, int]  # a piece, and a row in it


def merge(pieces: list[Piece], context: Context) -> list[Wafers]:
    """Lay later tests of a wafer over earlier ones, in the place where it first appears.

    A wafer with no lot is never merged: two files may well each have a wafer 1.
    """
    tests: dict[tuple[str, str], list[Place]] = {}
    for index, piece in enumerate(pieces):
        if piece.corners is not None:
            for row, name in enumerate(zip(piece.wafers.lot, piece.wafers.wafer, strict=True)):
                if name[0]:
                    tests.setdefault(name, []).append((index, row))
    repeated = {name: places for name, places in tests.items() if len(places) > 1}
    merged: dict[int, dict[int, tuple[np.ndarray, np.ndarray] | None]] = {}
    for places in repeated.values():
        for index, row in places:
            merged.setdefault(index, {})[row] = None
        merged[places[0][0]][places[0][1]] = _overlay(places, pieces, context)
    if repeated:
        names = some([f"{lot} {wafer}" for lot, wafer in repeated], 3)
        context.note(f"Merged the files that test the same wafer, latest last: {names}.")
    whole = [_replaced(p, merged[i]) if i in merged else p for i, p in enumerate(pieces)]
    for piece in whole:
        _refuse_strays(piece)
    return [piece.wafers for piece in whole if len(piece.wafers)]


def _overlay(
    places: list[Place], pieces: list[Piece], context: Context
) -> tuple[np.ndarray, np.ndarray]:
    """One map and its corner. Tests go by their start times if all have one, else by file."""
    tests = []
    for index, row in places:
        piece = pieces[index]
        assert piece.corners is not None and piece.times is not None
        tests.append((piece.times[row], piece.wafers[row], piece.corners[row]))
    if all(time for time, _, _ in tests):
        tests.sort(key=lambda test: test[0])
    low = np.min([corner for _, _, corner in tests], axis=0)
    shape = np.max([corner + grid.shape for _, grid, corner in tests], axis=0) - low
    if shape.max() > MAX_SIDE:
        files = some([pieces[index].file for index, _ in places])
        raise WmoccError(
            f"{files} put wafer {piece.wafers.wafer[row]} on a grid over the limit of "
            f"{MAX_SIDE:,} dies a side. Give them one origin, or read them apart."
        )
    whole = np.zeros(shape, np.uint8)
    for _, grid, corner in tests:
        top, left = corner - low
        under = whole[top : top + len(grid), left : left + grid.shape[1]]
        context.retests += int(np.count_nonzero(under[grid > 0]))
        np.copyto(under, grid, where=grid > 0)
    return whole, low


def _replaced(piece: Piece, changes: dict[int, tuple[np.ndarray, np.ndarray] | None]) -> Piece:
    assert piece.corners is not None
    old = enumerate(zip(piece.wafers, piece.corners, strict=True))
    new = {row: test for row, own in old if (test := changes.get(row, own)) is not None}
    kept = piece.wafers.take(np.array(list(new), int))
    names = {name: getattr(kept, name) for name in ("lot", "wafer", "product", "label")}
    wafers = Wafers.from_maps([grid for grid, _ in new.values()], **names)
    return replace(piece, wafers=wafers, corners=np.array([corner for _, corner in new.values()]))


def _refuse_strays(piece: Piece) -> None:
    """Refuse a few dies that lie further from the rest than the rest are wide."""
    wafers = piece.wafers
    if piece.corners is None or not len(wafers):
        return
    for row in np.flatnonzero(2 * wafers.counts()[0] < wafers.shapes.prod(axis=1)):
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
