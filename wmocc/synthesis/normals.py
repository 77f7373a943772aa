"""Simulated normal wafers: random failures, with the harmless quirks that real products have."""

import torch
from torch import Tensor

from wmocc.synthesis.grid import Dice, Grid


def discs(side: int, smallest: int, dice: Dice) -> Tensor:
    """Round wafers on random grids whose longer side is from `smallest` to `side` dies."""
    longer = dice.integer(smallest, side)
    shorter = (longer * (1 - 0.4 * dice.uniform() ** 3)).round()
    upright = dice.chance(0.5)
    height, width = torch.where(upright, longer, shorter), torch.where(upright, shorter, longer)
    index = torch.arange(side, device=dice.device) + 0.5
    y = (index[:, None] + dice.uniform(-0.3, 0.3)) / height * 2 - 1
    x = (index + dice.uniform(-0.3, 0.3)) / width * 2 - 1
    disc = (x.square() + y.square() < dice.uniform(0.96, 1.06)) & (x < 1) & (y < 1)
    flat = y < torch.where(dice.chance(0.2), dice.uniform(0.85, 1), 1)
    untested = dice.noise(side, side) < dice.chance(0.15) * dice.uniform(0, 0.05)
    return (disc & flat & ~untested).float()


def normal_maps(dies: Tensor, dice: Dice) -> Tensor:
    """Maps with no pattern on the given wafers, (B, S, S) uint8."""
    grid, side = Grid(dies), dies.shape[1]
    highest = (0.22 * (14 / grid.radius) ** 0.5).clamp(max=0.26)
    background = torch.where(
        dice.chance(0.6), dice.uniform(0.02, highest), dice.log_uniform(0.003, highest)
    )
    rim = (grid.depth < 0.5) * dice.uniform() ** 2 * (0.08 + 1.2 * background)
    rim = rim * (1 + 0.5 * dice.smooth(side // 3, side))
    centre = (grid.r < dice.uniform(0.6, 1.3)) * dice.chance(0.5) * dice.uniform(0, 0.6)
    drift = 1 + dice.uniform(0, 0.15) * dice.smooth(4, side)
    failing = dice.noise(side, side) < background * drift + rim + centre

    # A particle often takes a neighbour or two with it.
    specks = dice.noise(side, side) < dice.uniform() ** 2 * (0.003 + 0.04 * background)
    near = specks.roll(1, 1) | specks.roll(1, 2) | specks.roll((1, 1), (1, 2))
    failing |= specks | (near & (dice.noise(side, side) < 0.45))
    return dies.byte() * (1 + failing.byte())
