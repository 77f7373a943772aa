"""Faint and wide patterns: the window, ring or streak whose failures chance explains worst.

Evidence is a log likelihood ratio, in nats, against the baseline at the wafer's own yield. The rim
is left to the network, since nearly every real product fails in clumps there. Planes are
(H, W, N), with the wafers last so that every slice is a run of memory.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from wmocc.data.maps import MAX_SIDE, boxes, groups, highest, radius
from wmocc.data.sheets import decoded, expected
from wmocc.verdicts import streaks

RIM = 3  # dies
RAREST = 0.004  # failures come in twos and threes, so no background counts as rarer than this
RINGS, RING_WIDTHS = 24, (1, 2, 3, 4, 6, 8, 12)
BATCH_CELLS = 1 << 18


class Planes(NamedTuple):
    failing: np.ndarray
    even: np.ndarray  # the failures to expect
    rate: np.ndarray  # (N,) of failure
    shapes: np.ndarray  # (N, 2) of the wafers, which lie in the top left corner

    @classmethod
    def of(cls, dies: np.ndarray, failing: np.ndarray, usual: np.ndarray) -> "Planes":
        shapes = boxes(np.moveaxis(dies, 2, 0) > 0)[1::2].T
        inner = np.zeros(dies.shape, np.float32)
        for wafers, (height, width) in _by_shape(shapes):
            inner[:height, :width, wafers] = _inner(height, width)[:, :, None]
        dies, failing = dies * inner, failing * inner
        even = np.maximum(expected(dies, failing, usual, (0, 1)), RAREST * dies) + 1e-6
        return cls(failing, even, failing.sum((0, 1)) / np.maximum(dies.sum((0, 1)), 1), shapes)

    @classmethod
    def of_sheets(cls, sheets: np.ndarray) -> "Planes":
        cells, codes = np.moveaxis(sheets, 0, 3).copy()
        floats = (each.astype(np.float32) for each in (cells > 0, cells >> 1, codes))
        return cls.of(next(floats), next(floats), decoded(next(floats)))


class Region(NamedTuple):
    pattern: str
    dies: np.ndarray  # (H, W) bool


Candidates = tuple[np.ndarray, Callable[..., Region]]  # (..., N) nats; from an index to its region


def evidence(sheets: np.ndarray) -> np.ndarray:
    """(N,) for the strongest pattern of each sheet."""
    size = max(1, BATCH_CELLS // sheets[0, 0].size)
    parts = (
        Planes.of_sheets(sheets[first : first + size]) for first in range(0, len(sheets), size)
    )
    return np.concatenate([strongest(each) for each in parts])


def strongest(planes: Planes, streaked: bool = True) -> np.ndarray:
    found = [highest(nats) for nats, _ in _candidates(planes)]
    if streaked:
        found.append(streaks.evidence(planes.failing, planes.even, planes.rate))
    return np.max(found, axis=0)


def region(planes: Planes, streaked: bool = True) -> Region:
    """Where the strongest pattern of a single wafer lies."""
    nats, region_at = max(_candidates(planes), key=lambda each: each[0].max())
    if streaked and streaks.evidence(planes.failing, planes.even, planes.rate)[0] > nats.max():
        return Region("Scratch", streaks.dies(planes.failing, planes.even))
    return region_at(planes, *np.unravel_index(nats.argmax(), nats.shape)[:-1])


def _candidates(planes: Planes) -> Iterator[Candidates]:
    total, counts = planes.even.sum((0, 1)), np.stack([planes.failing, planes.even])

    def nats(seen: np.ndarray, due: np.ndarray) -> np.ndarray:
        """Poisson's ratio, and what the surplus leaves the rest of the wafer short of."""
        seen = np.maximum(seen, due)
        surplus = seen - due
        ratio = seen * np.log(seen / due) + surplus * (
            surplus / (2 * (total - due).clip(0) + 1) - 1
        )
        return ratio / (1.001 - planes.rate)

    rings = np.full((2, RINGS + 1, len(total)), 1e-6, np.float32)
    for wafers, (height, width) in _by_shape(planes.shapes):
        order, starts, numbers = _rings(height, width)
        cells = counts[:, order // width, order % width][:, :, wafers]
        rings[:, numbers[:, None] + 1, np.arange(len(total))[wafers]] += np.add.reduceat(
            cells, starts, axis=1
        )
    rings = rings.cumsum(axis=1, dtype=np.float64)
    for span in RING_WIDTHS:
        yield nats(*(rings[:, span:] - rings[:, :-span]).astype(np.float32)), partial(_ring, span)

    block = 1  # dies; windows are three and four blocks wide, and move a block at a time
    while min(counts.shape[1:3]) >= 4:
        twos = counts[:, :-1] + counts[:, 1:]
        threes = twos[:, :-1] + counts[:, 2:]
        yield (
            nats(*(threes[:, :, :-2] + threes[:, :, 1:-1] + threes[:, :, 2:])),
            partial(_window, block, 3),
        )
        twos = twos[:, :, :-1] + twos[:, :, 1:]
        fours = twos[:, :-2] + twos[:, 2:]
        yield nats(*(fours[:, :, :-2] + fours[:, :, 2:])), partial(_window, block, 4)
        counts, block = np.ascontiguousarray(twos[:, ::2, ::2]), 2 * block


def _window(block: int, span: int, planes: Planes, row: int, column: int) -> Region:
    dies = np.zeros(planes.failing.shape[:2], bool)
    dies[row * block : (row + span) * block, column * block : (column + span) * block] = True
    middle = (np.array([row, column]) + span / 2) * block
    away = np.hypot(*(2 * middle / planes.shapes[0] - 1))
    at_rim = away + (span * block + 2 * RIM) / planes.shapes[0].mean() > 1
    return Region("Center" if away < 0.2 else "Edge-Loc" if at_rim and away > 0.6 else "Loc", dies)


def _ring(span: int, planes: Planes, first: int) -> Region:
    dies, (height, width) = np.zeros(planes.failing.shape[:2], bool), planes.shapes[0]
    number = (radius(height, width) * RINGS).astype(int)
    dies[:height, :width] = (number >= first) & (number < first + span)
    middle = (first + span / 2) / RINGS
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
def _rings(height: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A grid's cells from the centre outwards, where each ring starts, and the rings' numbers."""
    number = (radius(height, width).ravel() * RINGS).astype(int).clip(max=RINGS - 1)
    order = number.argsort(kind="stable")
    numbers, starts = np.unique(number[order], return_index=True)
    return order, starts, numbers


def _by_shape(shapes: np.ndarray) -> Iterator[tuple[np.ndarray | slice, list[int]]]:
    for wafers in groups(shapes[:, 0] * (MAX_SIDE + 1) + shapes[:, 1]):
        is_run = wafers[-1] - wafers[0] < len(wafers)
        yield slice(wafers[0], wafers[-1] + 1) if is_run else wafers, shapes[wafers[0]].tolist()
