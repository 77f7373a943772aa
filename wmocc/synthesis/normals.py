"""Simulated normal wafers: random failures, with the harmless quirks that real products have."""

import torch
from torch import Tensor

from wmocc.data.sheets import coded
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


def normal_sheets(dies: Tensor, draw: Draws, known: float = 0) -> Tensor:
    """Wafers with no pattern, (B, 2, S, S) uint8. A share `known` of them has a baseline."""
    grid, side, has_baseline = Grid(dies), dies.shape[1], draw.chance(known)
    highest = (0.22 * (14 / grid.radius) ** 0.35).clamp(max=0.26)
    level = torch.where(
        draw.chance(0.6 - 0.3 * (grid.radius > 25)),
        draw.uniform(0.02, highest),
        draw.log_uniform(0.003, highest),
    )
    # Only a baseline can tell a product of low yield from a wafer that fails everywhere.
    level = torch.where(has_baseline & draw.chance(0.2), draw.uniform(highest, 0.6), level)
    rim = (grid.depth < 0.5) * draw.uniform() ** 2 * (0.08 + 1.2 * level.clamp(max=0.25))
    centre = (grid.r < draw.uniform(0.6, 1.3)) * draw.chance(0.5) * draw.uniform(0, 0.6)
    shaped = has_baseline & draw.chance(0.65)  # few lots give a baseline that is flat
    signature = _signature(grid, draw) * (shaped & draw.chance(0.35))
    usual = 1 - (1 - level - shaped * (rim + centre) * draw.uniform(0.3, 1.2)) * (1 - signature)

    background = level * (1 + draw.uniform(-1, 1) * 0.5 * (1 - level) ** 3)
    # The fewer dies fail, the more their rate wanders over a wafer, and the more the rim clumps.
    calm = (1 - level / 0.2).clamp(min=0)
    roll_off = draw.uniform() ** 2 * 1.2 * calm * (grid.r / grid.radius) ** 6
    drift = 1 + draw.uniform() * (0.15 * (1 - level) + 0.3 * calm) * draw.smooth(5, side) + roll_off
    rim = rim * (1 + 0.5 * draw.smooth(side // 3, side)) + _runs(grid, draw, level, has_baseline)
    failing = draw.noise(side, side) < background * drift + rim + centre
    failing |= draw.noise(side, side) < signature * draw.uniform(0.85, 1.15) * draw.chance(0.95)

    # A particle often takes a neighbour or two with it.
    specks = draw.noise(side, side) < draw.uniform() ** 2 * (0.003 + 0.04 * level.clamp(max=0.25))
    near = specks.roll(1, 1) | specks.roll(1, 2) | specks.roll((1, 1), (1, 2))
    near |= draw.chance(0.25) & (specks.roll(2, 1) | specks.roll(-1, 1))
    failing |= specks | (near & (draw.noise(side, side) < 0.45))
    return (torch.stack([1 + failing, coded(usual) * has_baseline], dim=1) * dies[:, None]).byte()


def _runs(grid: Grid, draw: Draws, level: Tensor, has_baseline: Tensor) -> Tensor:
    """Stretches of the outermost dies, which fine products of high yield lose all the time."""
    modern = (level < 0.022) & (grid.radius > 22)
    height = torch.where(draw.chance(0.6), draw.smooth(8, grid.side), draw.smooth(16, grid.side))
    least = torch.where(modern & has_baseline, -0.5, torch.where(modern, 0.1, 0.8))
    reach = height - draw.uniform(least, 3) - grid.depth * draw.uniform(0.9, 2)
    return (
        reach.clamp(0, 0.95)
        * (grid.depth < 0.5 + modern)
        * (1 - level / 0.2).clamp(min=0) ** 2
        * (grid.radius > 20)
    )


def _signature(grid: Grid, draw: Draws) -> Tensor:
    """Dies that fail on most of a product's wafers: a cluster, a row, a scatter or the rim."""
    along, across = grid.seen_from(draw.uniform(0, 1) * grid.radius, draw.angle(), draw.angle())
    cluster = along.square() + across.square() < draw.log_uniform(1, 1 + 0.3 * grid.radius) ** 2
    row = (grid.row - draw.uniform(-0.8, 0.8) * grid.radius).abs() <= 0.5
    scatter = draw.noise(grid.side, grid.side) < draw.uniform(0, 0.05)
    rim = (grid.depth < draw.log_uniform(0.4, 2)) & (along < draw.uniform(0, 2) * grid.radius)
    kind = draw.uniform()
    others = torch.where(kind < 0.45, row, torch.where(kind < 0.6, scatter, rim))
    return torch.where(kind < 0.3, cluster, others) * draw.uniform(0.25, 1.2).clamp(max=1)


def cut_short(sheets: Tensor, draw: Draws, share: float) -> Tensor:
    """The sheets, of which about `share` end at some row, as when a prober stops early."""
    rows = sheets[:, 0].amax(dim=2, keepdim=True).clamp(max=1).cumsum(dim=1)  # (B, S, 1)
    kept = rows <= 1 + torch.where(draw.chance(share), draw.uniform(0.05, 0.9), 1) * rows[:, -1:]
    return sheets * kept[:, None]
