"""Random numbers, shaped to match a batch of wafers."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


class Draws:
    """Random numbers, one for each wafer, shaped (B, 1, 1) to broadcast over its dies."""

    def __init__(self, count: int, generator: torch.Generator) -> None:
        self.count, self.generator, self.device = count, generator, generator.device

    def noise(self, *shape: int) -> Tensor:
        return torch.rand(self.count, *shape, generator=self.generator, device=self.device)

    def uniform(self, low: float | Tensor = 0.0, high: float | Tensor = 1.0) -> Tensor:
        return low + (high - low) * self.noise(1, 1)

    def log_uniform(self, low: float | Tensor, high: float | Tensor) -> Tensor:
        return low * (high / low) ** self.noise(1, 1)

    def integer(self, low: float | Tensor, high: float | Tensor) -> Tensor:
        """From `low` to `high`, both included."""
        count = (high - low) // 1
        return (low + (count + 1) * self.noise(1, 1)).clamp(max=low + count).floor()

    def chance(self, probability: float | Tensor) -> Tensor:
        return self.noise(1, 1) < probability

    def angle(self) -> Tensor:
        return self.uniform(0, 2 * math.pi)

    def smooth(self, knots: int, side: int) -> Tensor:
        """A smooth field of about unit spread, with `knots` independent values across."""
        coarse = torch.randn(
            self.count, 1, knots, knots, generator=self.generator, device=self.device
        )
        return F.interpolate(coarse, (side, side), mode="bilinear")[:, 0] * 1.5
