"""Simulated normal wafers: random failures, with the harmless quirks that real products have."""

import torch
from torch import Tensor

from wmocc.model.geometry import Grid
from wmocc.synthesis.draws import Draws


def discs(side: int, smallest: int, draw: Draws) -> Tensor:
    """Round wafers on random grids whose longer side is from `smallest` to `side` dies."""
    longer = draw.integer(smallest, side)
    shorter = (longer * (1 - 0.4 * draw.uniform() ** 3)).round()
    upright = draw.chance(0.5)
    height, width = torch.where(upright, longer, shorter), torch.where(upright, shorter, longer)
    index = torch.arange(side, device=draw.device) + 0.5
    y = (index[:, None] + draw.uniform(-0.3, 0.3)) / height * 2 - 1
    x = (index + draw.uniform(-0.3, 0.3)) / width * 2 - 1
    disc = (x.square() + y.square() < draw.uniform(0.96, 1.06)) & (x < 1) & (y < 1)
    flat = y < torch.where(draw.chance(0.2), draw.uniform(0.85, 1), 1)
    untested = draw.noise(side, side) < draw.chance(0.15) * draw.uniform(0, 0.05)
    return (disc & flat & ~untested).float()


def normal_maps(dies: Tensor, draw: Draws) -> Tensor:
    """Maps with no pattern on the given wafers, (B, S, S) uint8."""
    grid, side = Grid(dies), dies.shape[1]
    highest = (0.22 * (14 / grid.radius) ** 0.5).clamp(max=0.26)
    background = torch.where(
        draw.chance(0.6), draw.uniform(0.02, highest), draw.log_uniform(0.003, highest)
    )
    rim = (grid.depth < 0.5) * draw.uniform() ** 2 * (0.08 + 1.2 * background)
    rim = rim * (1 + 0.5 * draw.smooth(side // 3, side))
    centre = (grid.r < draw.uniform(0.6, 1.3)) * draw.chance(0.5) * draw.uniform(0, 0.6)
    drift = 1 + draw.uniform(0, 0.15) * draw.smooth(4, side)
    failing = draw.noise(side, side) < background * drift + rim + centre

    # A particle often takes a neighbour or two with it.
    specks = draw.noise(side, side) < draw.uniform() ** 2 * (0.003 + 0.04 * background)
    near = specks.roll(1, 1) | specks.roll(1, 2) | specks.roll((1, 1), (1, 2))
    failing |= specks | (near & (draw.noise(side, side) < 0.45))
    return dies.byte() * (1 + failing.byte())
