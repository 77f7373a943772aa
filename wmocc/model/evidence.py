"""Plain evidence that failures are not random, which small filters are slow to gather."""

import torch
from torch import Tensor, nn

from wmocc.model.geometry import Grid

COUNT = 5
LONGEST_PITCH = 16  # dies


class Evidence(nn.Module):
    """(B, COUNT) statistics of (B, H, W) maps, each of about unit size."""

    pitches: Tensor  # (positions,): each pitch, once for each of its `phases`
    phases: Tensor

    def __init__(self) -> None:
        super().__init__()
        pitches, phases = torch.tril_indices(LONGEST_PITCH, LONGEST_PITCH)
        self.register_buffer("pitches", pitches + 1, persistent=False)
        self.register_buffer("phases", phases, persistent=False)

    def forward(self, grid: Grid, excess: Tensor, even: Tensor, usual: Tensor) -> Tensor:
        """`excess` is the failing dies less `even`, their chance of failing with no pattern."""
        count = grid.dies.sum((1, 2))
        rate = even.sum((1, 2)) / count
        return torch.stack(
            [
                4 * rate - 0.5,
                count.log() - 7,
                torch.asinh(_clustering(excess, count, rate) / 2),
                torch.asinh((self._periodicity(grid, excess, count, rate) - 3).relu()),
                2 * (usual.sum((1, 2)) / count).sqrt(),
            ],
            dim=1,
        )

    def _periodicity(self, grid: Grid, excess: Tensor, count: Tensor, rate: Tensor) -> Tensor:
        """The z-score of the worst position of any reticle or probe card, over all pitches."""
        down, rows = self._folds(excess.shape[1], grid.height)
        right, columns = self._folds(excess.shape[2], grid.width)
        folded = down @ (excess @ right.T)  # (B, positions, positions)
        worst = ((folded * columns[:, None]).amax(dim=2) * rows).amax(dim=1)
        return worst / (count * (rate * (1 - rate) + 0.03)).sqrt()

    def _folds(self, side: int, own: Tensor) -> tuple[Tensor, Tensor]:
        """The folds that a canvas can need, and which of them suit each wafer's `own` side."""
        longest = torch.sym_min(torch.sym_max(side // 4, 4), LONGEST_PITCH)
        positions = longest * (longest + 1) // 2
        pitches, phases = self.pitches[:positions, None], self.phases[:positions, None]
        # (positions, side), scaled to give the sums of every pitch one spread
        folds = (torch.arange(side, device=own.device) % pitches == phases) * pitches.float().sqrt()
        suits = pitches[:, 0] <= (2 * (own[:, 0] / 8).ceil()).clamp(min=4)
        return folds, suits.to(own.dtype)


def _clustering(excess: Tensor, count: Tensor, rate: Tensor) -> Tensor:
    """Moran's I over side-by-side dies, as a z-score."""
    down = (excess[:, 1:] * excess[:, :-1]).sum((1, 2))
    right = (excess[:, :, 1:] * excess[:, :, :-1]).sum((1, 2))
    return (down + right) / ((2 * count).sqrt() * rate * (1 - rate) + 0.5)
