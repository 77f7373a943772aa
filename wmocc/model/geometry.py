"""Where the dies of a batch of wafers lie."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F


class Grid:
    """Coordinates in dies from each wafer's centre, stretched so that the wafer is round."""

    def __init__(self, dies: Tensor) -> None:
        self.dies, self.side = dies, dies.shape[1]  # (B, H, W), 1.0 on the wafer
        self.row, self.height = _axis(dies.amax(dim=2, keepdim=True), 1)  # (B, H, 1)
        self.column, self.width = _axis(dies.amax(dim=1, keepdim=True), 2)  # (B, 1, W)
        self.radius = (self.height * self.width).sqrt() / 2  # (B, 1, 1)
        self.y = self.row * (2 * self.radius / self.height)
        self.x = self.column * (2 * self.radius / self.width)
        self.r = (self.x * self.x + self.y * self.y).sqrt()  # (B, H, W)

    @cached_property
    def depth(self) -> Tensor:
        """Dies between each die and the rim: 0 for the outermost, which follow its steps."""
        padded = F.pad(self.dies, (1, 1, 1, 1))
        inner = padded[:, :-2, 1:-1] * padded[:, 2:, 1:-1] * padded[:, 1:-1, :-2]
        inner = inner * padded[:, 1:-1, 2:]
        by_radius = self.radius - self.r - 0.5
        beside_a_hole = (by_radius > 2 + 0.05 * self.radius).float()
        return by_radius.clamp(min=0.8) * torch.maximum(inner, beside_a_hole)

    def seen_from(
        self, distance: Tensor, bearing: Tensor, heading: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Coordinates along and across `heading`, from a point given in polar form."""
        x, y = self.x - distance * bearing.cos(), self.y - distance * bearing.sin()
        cos, sin = heading.cos(), heading.sin()
        return x * cos + y * sin, y * cos - x * sin


def _axis(occupied: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    side = occupied.shape[dim]
    index = torch.arange(side, device=occupied.device).view(1, -1, 1).transpose(1, dim)
    last = (occupied * index).amax(dim, keepdim=True)
    first = side - (occupied * (side - index)).amax(dim, keepdim=True)
    return index - (first + last) / 2, last - first + 1
