"""Thin streaks of any length and heading, however broken, among few other failures.

The likelihood ratios of all the tracks that end on a die are summed a row at a time, as in a hidden
Markov model. Planes are those of `scan`.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from wmocc.data.maps import highest

HIT = 0.3  # the chance that a streak fails a die on its track
SIDE = 64  # on finer grids than this, streaks are longer and may be fainter
BUSY = 0.1  # above this failure rate a streak must be dense to show, and the network finds it
TRACKS = 3.0  # nats: there are so many more tracks than windows
# For each heading, the chance that a track came from the left, from straight above or the right.
HEADINGS = np.array(
    [
        [0.03, 0.94, 0.03],
        [0.33, 0.66, 0.01],
        [0.01, 0.66, 0.33],
        [0.8, 0.19, 0.01],
        [0.01, 0.19, 0.8],
    ],
    np.float32,
)


def evidence(failing: np.ndarray, even: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """(N,) nats."""
    found, quiet = np.zeros(len(rate), np.float32), np.flatnonzero(rate < BUSY)
    if len(quiet):
        ratios = _ratios(failing.take(quiet, axis=2), even.take(quiet, axis=2))
        with np.errstate(over="ignore"):
            ends = [reduce(np.maximum, _sums(each)) for each in (ratios, ratios.swapaxes(0, 1))]
        best = np.maximum(*map(highest, ends))
        found[quiet] = np.log(best.clip(max=1e38)) - TRACKS
    return found


def dies(failing: np.ndarray, even: np.ndarray) -> np.ndarray:
    """(H, W): the dies that a single wafer's likeliest streak runs through."""
    ratios = _ratios(failing, even).astype(float)

    def through(ratios: np.ndarray) -> np.ndarray:
        down, up = (np.stack([*_sums(way)]) for way in (ratios, ratios[::-1, ::-1]))
        return (np.log(down) + np.log(up[::-1, :, ::-1])).max(axis=1) - np.log(ratios)

    with np.errstate(over="ignore"):
        nats = np.maximum(through(ratios), through(ratios.swapaxes(0, 1)).swapaxes(0, 1))[:, :, 0]
    return nats >= nats.max() - 4


def _ratios(failing: np.ndarray, even: np.ndarray) -> np.ndarray:
    hit = HIT * min(SIDE / max(failing.shape[:2]), 1) ** 0.5
    return (1 - hit) + hit * failing / even


def _sums(ratios: np.ndarray) -> Iterator[np.ndarray]:
    """For each row, (headings, W, N)."""
    _, width, count = ratios.shape
    sums = np.zeros((len(HEADINGS), width + 2, count), ratios.dtype)
    row_bytes = sums.strides[1]
    neighbours = np.lib.stride_tricks.as_strided(
        sums, (len(HEADINGS), 3, width * count), (sums.strides[0], row_bytes, sums.itemsize)
    )
    weights = HEADINGS.astype(ratios.dtype)
    for row in ratios:
        arriving = np.einsum("hs,hsc->hc", weights, neighbours).reshape(-1, width, count)
        arriving += 1
        arriving *= row
        sums[:, 1:-1] = arriving
        yield arriving
