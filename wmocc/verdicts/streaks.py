"""Thin streaks of any length and heading, however broken, among few other failures.

The likelihood ratios of all the tracks that end on a die are summed a row at a time, as in a hidden
Markov model. Planes are those of `scan`.
"""

from functools import reduce

import numpy as np

from wmocc.data.maps import MAX_SIDE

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
    """(N,) nats. The likeliest track ends on a failing die, so only those are compared."""
    best, quiet = np.ones(len(rate), np.float32), np.flatnonzero(rate < BUSY)
    wafer, row, column = np.unravel_index(np.flatnonzero((failing > 0)[quiet]), failing.shape)
    if len(wafer):
        (height, width), count = failing.shape[1:], len(quiet)
        hit = _hit(height, width)
        ratios = (1 - hit) + hit / even[quiet[wafer], row, column]
        # Each wafer has a lane, and for tracks that run across it, another in which it is turned.
        lanes, owners = np.r_[wafer, count + wafer], np.tile(quiet[wafer], 2)
        widths = np.repeat([width, height], count)
        tracks = _Tracks(
            widths, lanes, np.r_[row, column], np.r_[column, row], np.tile(ratios, 2), hit
        )
        ends = np.concatenate(
            [tracks.advance(each) for each in range(max(row.max(), column.max()) + 1)], axis=None
        )
        highest = reduce(np.maximum, ends.reshape(-1, len(HEADINGS)).T) + tracks.calm
        np.maximum.at(best, owners[tracks.order], highest)
    return np.log(best.clip(max=1e38)) - TRACKS


def dies(failing: np.ndarray, even: np.ndarray) -> np.ndarray:
    """(H, W): the dies that a single wafer's likeliest streak runs through."""
    hit = _hit(*failing.shape)

    def down(ratios: np.ndarray) -> np.ndarray:
        """(H, headings, W)."""
        rows, columns = (ratios > 1 - hit / 2).nonzero()
        widths = np.array(ratios.shape[1:])
        tracks, sums = _Tracks(widths, 0 * rows, rows, columns, ratios[rows, columns], hit), []
        for row in range(len(ratios)):
            tracks.advance(row)
            sums.append(tracks.sums[1:].reshape(len(HEADINGS), -1)[:, :-1] + tracks.calm)
        return np.log(sums)

    def through(ratios: np.ndarray) -> np.ndarray:
        both = down(ratios) + down(ratios[::-1, ::-1])[::-1, :, ::-1]
        return both.max(axis=1) - np.log(ratios)

    ratios = (1 - hit) + hit * failing.astype(float) / even
    nats = np.maximum(through(ratios), through(ratios.T).T)
    return nats >= nats.max() - 4


def _hit(height: int, width: int) -> float:
    return HIT * min(SIDE / max(height, width), 1) ** 0.5


class _Tracks:
    """The sums for one row of many wafers, which lie side by side in lanes of these `widths`.

    `sums` has all the lanes once for each heading, with a gap around each. It leaves out `calm`,
    which is what a sum comes to among passing dies. So a passing die takes nothing but a weighted
    sum of the three above it, and only the failing ones, which are listed, take more.
    """

    def __init__(
        self,
        widths: np.ndarray,
        lanes: np.ndarray,
        rows: np.ndarray,
        columns: np.ndarray,
        ratios: np.ndarray,
        hit: float,
    ) -> None:
        self.calm, ends = (1 - hit) / hit, np.cumsum(widths + 1)
        headings = ends[-1] * np.arange(len(HEADINGS))
        self.sums = np.full(len(HEADINGS) * ends[-1] + 1, -self.calm, ratios.dtype)
        self._gaps = (headings[:, None] + ends).ravel()
        self._weights = np.repeat((1 - hit) * HEADINGS.T, ends[-1], axis=1)[:, :-1]
        self._terms = np.empty((2, len(self.sums) - 2), ratios.dtype)

        self.order = rows.astype(np.uint16).argsort(kind="stable")  # of the failing dies
        self._cuts = (
            len(HEADINGS) * np.bincount(rows + 1, minlength=MAX_SIDE + 1).cumsum()
        ).tolist()
        cells = ((ends - widths)[lanes] + columns)[self.order]
        self._cells = np.stack([cells + each for each in headings], axis=1).ravel()
        self._gains = np.repeat(ratios[self.order] / (1 - hit), len(HEADINGS))
        self._boosts = self.calm * (self._gains - 1)

    @np.errstate(over="ignore")
    def advance(self, row: int) -> np.ndarray:
        """Move on to `row`, and give the sums of its failing dies, for each heading in turn."""
        sums, inner, (left, right) = self.sums, self.sums[1:-1], self._terms
        np.multiply(sums[:-2], self._weights[0], out=left)
        np.multiply(sums[2:], self._weights[2], out=right)
        inner *= self._weights[1]
        inner += left
        inner += right
        sums[self._gaps] = -self.calm
        own = slice(self._cuts[row], self._cuts[row + 1])
        found = sums.take(self._cells[own]) * self._gains[own] + self._boosts[own]
        sums[self._cells[own]] = found
        return found
