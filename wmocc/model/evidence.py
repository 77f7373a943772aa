"""Plain evidence that failures are not random, which small filters are slow to gather."""

from functools import cache

import torch
from torch import Tensor

COUNT = 4


def evidence(dies: Tensor, failing: Tensor) -> Tensor:
    """(B, COUNT) statistics of (B, H, W) maps, each of about unit size."""
    count = dies.sum((1, 2))
    rate = failing.sum((1, 2)) / count
    excess = failing - rate[:, None, None] * dies
    return torch.stack(
        [
            4 * rate - 0.5,
            count.log() - 7,
            torch.asinh(_clustering(excess, count, rate) / 2),
            torch.asinh(2 * (_periodicity(dies, failing, rate) - 1.6).relu()),
        ],
        dim=1,
    )


def _clustering(excess: Tensor, count: Tensor, rate: Tensor) -> Tensor:
    """Moran's I over side-by-side dies, as a z-score."""
    down = (excess[:, 1:] * excess[:, :-1]).sum((1, 2))
    right = (excess[:, :, 1:] * excess[:, :, :-1]).sum((1, 2))
    return (down + right) / ((2 * count).sqrt() * rate * (1 - rate) + 0.5)


def _periodicity(dies: Tensor, failing: Tensor, rate: Tensor) -> Tensor:
    """The worst position of any reticle or probe card: fold the map at every pair of pitches.

    The root of a count has a spread of about one half, whatever its mean.
    """
    down, right = (_folds(side, dies.device) for side in dies.shape[1:])
    seen = down @ (failing @ right.T)  # (B, positions, positions)
    expected = down @ ((dies * rate[:, None, None]) @ right.T)
    return ((seen + 0.375).sqrt() - (expected + 0.375).sqrt()).amax((1, 2))


@cache
def _folds(side: int, device: torch.device) -> Tensor:
    """(positions, side): which rows fall on each phase of each pitch."""
    pitches = range(1, min(max(side // 4, 4), 16) + 1)
    rows = [
        [i % pitch == phase for i in range(side)] for pitch in pitches for phase in range(pitch)
    ]
    return torch.tensor(rows, dtype=torch.float32, device=device)
