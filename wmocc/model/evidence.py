"""Plain evidence that failures are not random, which small filters are slow to gather."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

COUNT = 4


def evidence(dies: Tensor, failing: Tensor) -> Tensor:
    """(B, COUNT) statistics of (B, H, W) maps, each of about unit size."""
    excess, count, rate = _excess(dies, failing)
    return torch.stack(
        [
            4 * rate - 0.5,
            count.log() - 7,
            torch.asinh(_clustering(excess, count, rate) / 2),
            torch.asinh((_periodicity(excess, count, rate) - 3).relu()),
        ],
        dim=1,
    )


def clustering(dies: Tensor, failing: Tensor) -> Tensor:
    return _clustering(*_excess(dies, failing))


def _excess(dies: Tensor, failing: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    count = dies.sum((1, 2))
    rate = failing.sum((1, 2)) / count
    return failing - rate[:, None, None] * dies, count, rate


def _clustering(excess: Tensor, count: Tensor, rate: Tensor) -> Tensor:
    """Moran's I over side-by-side dies, as a z-score."""
    down = (excess[:, 1:] * excess[:, :-1]).sum((1, 2))
    right = (excess[:, :, 1:] * excess[:, :, :-1]).sum((1, 2))
    return (down + right) / ((2 * count).sqrt() * rate * (1 - rate) + 0.5)


def _periodicity(excess: Tensor, count: Tensor, rate: Tensor) -> Tensor:
    """The z-score of the worst position of any reticle or probe card, over all pitches."""
    down, right = (_folds(side, excess.device) for side in excess.shape[1:])
    folded = down @ (excess @ right.T)  # (B, positions, positions)
    return folded.amax((1, 2)) / (count * (rate * (1 - rate) + 0.03)).sqrt()


@cache
def _folds(side: int, device: torch.device) -> Tensor:
    """(positions, side): the rows on each phase of each pitch, scaled to give sums one spread."""
    pitches = range(1, min(max(side // 4, 4), 16) + 1)
    row = torch.arange(side, device=device)
    return torch.cat([F.one_hot(row % pitch, pitch).T * pitch**0.5 for pitch in pitches])
