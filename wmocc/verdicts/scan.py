"""Faint and wide patterns: the window, ring or streak whose failures chance explains worst.

Evidence is a log likelihood ratio, in nats, against the baseline at the wafer's own yield. The rim
is left to the network, since nearly every real product fails in clumps there.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from wmocc.data.maps import FAIL, boxes, radius
from wmocc.data.sheets import decoded, expected
from wmocc.verdicts import streaks

RIM = 3  # dies
RAREST = 0.004  # failures come in twos and threes, so no background counts as rarer than this
RINGS, RING_WIDTHS = 24, (1, 2, 3, 4, 6, 8, 12)
BATCH_CELLS = 1 << 19
CEILING = 0.523  # (1 + x) log(1 + x) − x is never above this times x^1.5

_RING_ENDS = np.array([(n, n + span) for span in RING_WIDTHS for n in range(RINGS + 1 - span)]).T


class Planes(NamedTuple):
    failing: np.ndarray  # (N, H, W)
    even: np.ndarray  # the failures to expect
    rate: np.ndarray  # (N,) of failure
    shapes: np.ndarray  # (N, 2) of the wafers, which lie in the top left corner

    @classmethod
    def of(
        cls,
        dies: np.ndarray,
        failing: np.ndarray,
        usual: np.ndarray,
        shapes: np.ndarray | None = None,
    ) -> Self:
        """`dies` and `failing` are whole numbers, which may count the wafers of a stack."""
        shapes = boxes(dies)[1::2].T if shapes is None else shapes
        inner = np.zeros(dies.shape, np.uint8)
        for wafers, height, width in _runs(shapes):
            inner[wafers, :height, :width] = _inner(height, width)
        dies, failing = ((each * inner).astype(np.float32) for each in (dies, failing))
        even = np.maximum(expected(dies, failing, usual), RAREST * dies)
        even += 1e-6
        return cls(failing, even, failing.sum((1, 2)) / dies.sum((1, 2)).clip(1), shapes)

    @classmethod
    def of_sheets(cls, sheets: np.ndarray, shapes: np.ndarray | None = None) -> Self:
        cells, codes = sheets[:, 0], sheets[:, 1]
        dies, failing = (cells > 0).view(np.uint8), (cells == FAIL).view(np.uint8)
        return cls.of(dies, failing, decoded(codes.astype(np.float32)), shapes)


class Region(NamedTuple):
    pattern: str
    dies: np.ndarray  # (H, W) bool


class Places(NamedTuple):
    """The regions of one shape and size, on every wafer."""

    sums: np.ndarray  # (2, N, places): the failures beyond those that are due, and those due
    whole: np.ndarray  # (places,) false for those that run off the canvas, and so mean nothing
    region: Callable[[Planes, int], Region]


def evidence(sheets: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """(N,) for the strongest pattern of each sheet, whose map has one of `shapes`."""
    size = max(1, BATCH_CELLS // sheets[0, 0].size)
    parts = (slice(first, first + size) for first in range(0, len(sheets), size))
    return np.concatenate([strongest(Planes.of_sheets(sheets[p], shapes[p])) for p in parts])


def strongest(planes: Planes, streaked: bool = True) -> np.ndarray:
    best = np.zeros(len(planes.rate), np.float32)
    if streaked:
        best = streaks.evidence(planes.failing, planes.even, planes.rate).clip(0)
    for _ in _search(planes, best):
        pass
    return best


def region(planes: Planes, streaked: bool = True) -> Region:
    """Where the strongest pattern of a single wafer lies."""
    best, found = np.zeros(1, np.float32), partial(_ring, planes, 0)
    for places, at, nats in _search(planes, best):
        if len(at) and nats.max() >= best[0]:
            found = partial(places.region, planes, at[nats.argmax()])
    if streaked and streaks.evidence(planes.failing, planes.even, planes.rate)[0] > best[0]:
        return Region("Scratch", streaks.dies(planes.failing[0], planes.even[0]))
    return found()


def _search(planes: Planes, best: np.ndarray) -> Iterator[tuple[Places, np.ndarray, np.ndarray]]:
    """Raise `best` to each wafer's most evidence, and yield the places tried with theirs.

    Logarithms are slow, so a place is tried only if a ceiling on its evidence is above `best`.
    """
    total, spread = planes.even.sum((1, 2)), 1.001 - planes.rate
    for places in _places(planes):
        surplus, due = places.sums
        most = places.sums.max(axis=2).clip(0)
        needed = (best * spread - _shortfall(most[0], most[1], total)).clip(0) / CEILING
        cubes = surplus * surplus
        cubes *= surplus
        tried = np.flatnonzero((cubes > (needed * needed)[:, None] * due) & places.whole)
        wafer, at = np.divmod(tried, due.shape[1])
        surplus, due = surplus.take(tried), due.take(tried)
        poisson = (surplus + due) * np.log(1 + surplus / due) - surplus
        nats = (poisson + _shortfall(surplus, due, total.take(wafer))) / spread.take(wafer)
        np.maximum.at(best, wafer, nats)
        yield places, at, nats


def _shortfall(surplus: np.ndarray, due: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The evidence in what a surplus leaves the rest of the wafer short of."""
    return surplus * surplus / (2 * (total - due).clip(0) + 1)


def _places(planes: Planes) -> Iterator[Places]:
    """Rings, and then windows from the widest to the narrowest."""
    counts = np.empty((2, *planes.even.shape), np.float32)
    counts[0], counts[1] = planes.failing - planes.even, planes.even
    yield Places(_ring_sums(counts, planes.shapes), np.array(True), _ring)
    yield from _windows(counts, 1)


def _ring_sums(counts: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    cells, rings = counts.reshape(2, len(shapes), -1), np.zeros((2, len(shapes), RINGS + 1))
    for wafers, height, width in _runs(shapes):
        order, starts, numbers = _rings(height, width, counts.shape[3])
        if len(order):
            rings[:, wafers, numbers + 1] = np.add.reduceat(
                cells[:, wafers].take(order, axis=2), starts, axis=2
            )
    rings = rings.cumsum(axis=2)
    return (rings.take(_RING_ENDS[1], axis=2) - rings.take(_RING_ENDS[0], axis=2)).astype(
        np.float32
    )


def _windows(counts: np.ndarray, block: int) -> Iterator[Places]:
    """Squares of three and four cells a side, where a cell sums `block` x `block` dies.

    Sums run over the flat array, straight past the ends of rows, which is several times as fast.
    """
    _, count, height, width = counts.shape
    if min(height, width) < 4:
        return

    def places(sums: np.ndarray, span: int) -> Places:
        whole = np.zeros((height, width), bool)
        whole[: height + 1 - span, : width + 1 - span] = True
        region = partial(_window, block, span, width)
        return Places(sums.reshape(2, count, -1), whole.ravel(), region)

    cells = counts.reshape(2, -1)
    tall = _added(cells, cells, width)
    twos = _added(tall, tall, 1)
    coarser = twos.reshape(counts.shape)[:, :, : height - 1 : 2, : width - 1 : 2]
    yield from _windows(np.ascontiguousarray(coarser), 2 * block)
    taller = _added(twos, twos, 2 * width)
    yield places(_added(taller, taller, 2), 4)
    taller = _added(tall, cells, 2 * width)
    yield places(_added(_added(taller, taller, 1), taller, 2), 3)


def _added(one: np.ndarray, other: np.ndarray, shift: int) -> np.ndarray:
    """Each entry of `one`, plus the entry of `other` that lies `shift` further on."""
    sums = np.empty_like(one)
    np.add(one[:, :-shift], other[:, shift:], out=sums[:, :-shift])
    sums[:, -shift:] = one[:, -shift:]
    return sums


def _window(block: int, span: int, width: int, planes: Planes, at: int) -> Region:
    dies, (row, column) = np.zeros(planes.failing.shape[1:], bool), divmod(at, width)
    dies[row * block : (row + span) * block, column * block : (column + span) * block] = True
    middle = (np.array([row, column]) + span / 2) * block
    away = np.hypot(*(2 * middle / planes.shapes[0] - 1))
    at_rim = away + (span * block + 2 * RIM) / planes.shapes[0].mean() > 1
    return Region("Center" if away < 0.2 else "Edge-Loc" if at_rim and away > 0.6 else "Loc", dies)


def _ring(planes: Planes, at: int) -> Region:
    first, end = _RING_ENDS[:, at]
    dies, (height, width) = np.zeros(planes.failing.shape[1:], bool), planes.shapes[0]
    number = (radius(height, width) * RINGS).astype(int)
    dies[:height, :width] = (number >= first) & (number < end)
    middle = (first + end) / 2 / RINGS
    return Region("Center" if first < 3 else "Donut" if middle < 0.8 else "Edge-Ring", dies)


@lru_cache(maxsize=512)
def _inner(height: int, width: int) -> np.ndarray:
    """The cells of a round wafer that are more than `RIM` steps from its edge."""
    inner = radius(height, width) <= 1
    for _ in range(RIM):
        wide = np.pad(inner, 1)
        inner = inner & wide[:-2, 1:-1] & wide[2:, 1:-1] & wide[1:-1, :-2] & wide[1:-1, 2:]
    return inner


@lru_cache(maxsize=512)
def _rings(height: int, width: int, canvas_width: int) -> tuple[np.ndarray, ...]:
    """A grid's inner cells from the centre outwards, where each ring starts, and their numbers."""
    rows, columns = _inner(height, width).nonzero()
    number = (radius(height, width)[rows, columns] * RINGS).astype(int).clip(max=RINGS - 1)
    order = number.argsort(kind="stable")
    numbers, starts = np.unique(number[order], return_index=True)
    return (rows * canvas_width + columns)[order], starts, numbers


def _runs(shapes: np.ndarray) -> Iterator[tuple[slice, int, int]]:
    """Each run of wafers that have one shape, with its height and width."""
    cuts = np.flatnonzero((shapes[1:] != shapes[:-1]).any(axis=1)) + 1
    for first, end in pairwise([0, *cuts.tolist(), len(shapes)]):
        yield slice(first, end), int(shapes[first, 0]), int(shapes[first, 1])
