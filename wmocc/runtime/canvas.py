"""Sheets as a backbone takes them: on the die grid, or resized as in the paper."""

from collections.abc import Iterable, Iterator

import numpy as np

from wmocc.data import sampling
from wmocc.data.maps import resized
from wmocc.data.sheets import coded

PAPER_SIDE = 64
STRIDE = 8  # of the conv backbone

Stack = tuple[np.ndarray, np.ndarray]  # rows, and their (n, 2, H, W) sheets


def padded(sheets: np.ndarray, height: int, width: int) -> np.ndarray:
    """(..., H, W) in the top left corner of an off-wafer canvas."""
    canvas = np.zeros((*sheets.shape[:-2], height, width), sheets.dtype)
    canvas[..., : sheets.shape[-2], : sheets.shape[-1]] = sheets
    return canvas


def laid(rows: np.ndarray, maps: np.ndarray, usual: np.ndarray | None) -> Iterator[Stack]:
    """Trimmed maps as sheets with no gaps. `usual` is the baseline of their cells."""
    sheets = np.zeros((len(maps), 2, *maps.shape[1:]), np.uint8)
    sheets[:, 0] = maps
    if usual is not None:
        np.multiply(maps > 0, coded(usual).astype(np.uint8), out=sheets[:, 1])
    sampled = sampling.may_be_sampled(maps)
    if not sampled.all():
        yield (rows[~sampled], sheets[~sampled]) if sampled.any() else (rows, sheets)
    for row in np.flatnonzero(sampled):
        dies = sampling.squeezed(maps[row])
        yield rows[row, None], (sheets[row].reshape(2, -1)[:, dies] * (dies >= 0))[None]


def for_scoring(sheets: np.ndarray, backbone: str) -> np.ndarray:
    """The canvas depends on a map's own grid alone, so its score never depends on its batch."""
    if backbone != "conv":
        return resized(sheets, PAPER_SIDE, PAPER_SIDE)
    height, width = (-(-side // STRIDE) * STRIDE for side in sheets.shape[2:])
    return padded(sheets, height, width)


def gathered(stacks: Iterable[Stack], backbone: str = "conv") -> Iterator[Stack]:
    """Sheets on their canvases, with grids that share a canvas gathered into large stacks."""
    waiting: dict[tuple[int, ...], list[Stack]] = {}
    for rows, sheets in stacks:
        canvases = for_scoring(sheets, backbone)
        parts = waiting.setdefault(canvases.shape[1:], [])
        parts.append((rows, canvases))
        if sum(part.size for _, part in parts) > 1 << 21:
            yield joined(waiting.pop(canvases.shape[1:]))
    yield from map(joined, waiting.values())


def joined(parts: list[Stack]) -> Stack:
    first, second = zip(*parts, strict=True)
    return np.concatenate(first), np.concatenate(second)


def only(stacks: Iterable[Stack], wanted: np.ndarray) -> list[Stack]:
    """The sheets of the rows that `wanted`, a mask, picks."""
    return [(rows[some], sheets[some]) for rows, sheets in stacks if (some := wanted[rows]).any()]


def back_on_grids(values: Iterable[np.ndarray], maps: np.ndarray, out: np.ndarray) -> None:
    """Move values on the canvases of trimmed `maps` to the dies that they stand for, in `out`."""
    height, width = maps.shape[1:]
    for own, cells, found, sampled in zip(
        values, maps, out, sampling.may_be_sampled(maps), strict=True
    ):
        if sampled:
            dies = sampling.squeezed(cells)
            found.flat[dies[dies >= 0]] = own[: dies.shape[0], : dies.shape[1]][dies >= 0]
        else:
            found[:] = own[:height, :width]


def batches(stacks: Iterable[Stack], cells: int) -> Iterator[Stack]:
    """The stacks, cut up so that no part has more than about so many cells."""
    for rows, sheets in stacks:
        size = max(1, cells // sheets[0, 0].size)
        for first in range(0, len(rows), size):
            yield rows[first : first + size], sheets[first : first + size]
