"""Defect families. Each draws one defect for each wafer of a batch, and names it.

Sizes have a floor in dies, so that a defect shows on a coarse grid.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from wmocc.model.evidence import LONGEST_PITCH
from wmocc.model.geometry import Grid
from wmocc.synthesis.draws import Draws

Drawn = tuple[Tensor, Tensor | int]  # the chance that a die is hit, (B, H, W); a name's number

CENTER, DONUT, EDGE_LOC, EDGE_RING, LOC, NEAR_FULL, RANDOM, SCRATCH, REPEAT, STRIPES = range(10)
OTHER, UNSURE = -1, -2  # it has none of those names; it could have any


def _inside(margin: Tensor, softness: Tensor | float) -> Tensor:
    """1 well inside an outline, 0 well outside, and a ramp `softness` wide across it."""
    return (margin / softness + 0.5).clamp(0, 1)


def _strength(draw: Draws, low: float | Tensor) -> Tensor:
    return draw.uniform(low, 1.25).clamp(max=1)


def _sector(grid: Grid, draw: Draws, half_angle: Tensor) -> Tensor:
    """The angle from a random bearing, as a share of `half_angle`."""
    bearing = draw.angle()
    cosine = (grid.x * bearing.cos() + grid.y * bearing.sin()) / (grid.r + 1e-3)
    return cosine.clamp(-1, 1).acos() / half_angle


def _window(grid: Grid, draw: Draws) -> Tensor:
    """A square of random place, size and heading."""
    along, across = grid.seen_from(draw.uniform(0, 0.8) * grid.radius, draw.angle(), draw.angle())
    return torch.maximum(along.abs(), across.abs()) < 2 + draw.uniform(0.2, 0.8) * grid.radius


def blob(grid: Grid, draw: Draws) -> Drawn:
    """A ragged ellipse at the centre, at the rim or anywhere."""
    place = draw.uniform()
    central = place < 0.33
    away = torch.where(central, 0.15 * draw.uniform() ** 4, draw.uniform(0.12, 0.92))
    away = torch.where(place > 0.86, draw.uniform(0.88, 1.05), away)
    along, across = grid.seen_from(away * grid.radius, draw.angle(), draw.angle())
    floor = 1.2 + 0.012 * grid.radius
    size = floor * (0.6 * grid.radius / floor) ** draw.uniform() ** 1.7
    stretch = draw.log_uniform(1, torch.where(central, 1.35, 2.0))
    reach = ((along / stretch).square() + (across * stretch).square()).sqrt() / size
    reach = reach + draw.uniform(0, 0.5) * draw.smooth(grid.side // 3, grid.side)
    strength = _strength(draw, (1.6 / size).clamp(0.3, 1))
    at_rim = (1 - away) * grid.radius < 0.2 * size + 0.65
    name = torch.where(central, CENTER, torch.where(at_rim, EDGE_LOC, LOC))
    return _inside(1 - reach, draw.uniform(0.1, 1.4)) * strength, name


def band(grid: Grid, draw: Draws) -> Drawn:
    """A donut about the centre, whole or in part."""
    along, across = grid.seen_from(draw.uniform(0, 0.25) * grid.radius, draw.angle(), draw.angle())
    middle = draw.uniform(0.15, 0.7) * grid.radius
    half_width = (draw.uniform(0.08, 0.7) * middle).clamp(min=0.7).minimum(0.25 * grid.radius)
    reach = ((along.square() + across.square()).sqrt() - middle).abs() / half_width
    half_angle = draw.uniform(0.8, 8)
    part = _inside(1 - _sector(grid, draw, half_angle), 0.6)
    chance = _inside(1 - reach, draw.uniform(0.2, 1.5)) * part * _strength(draw, 0.3)
    name = torch.where(half_angle > 1.5, DONUT, torch.where(half_width < 1, SCRATCH, LOC))
    return chance, torch.where(middle - half_width < 1.2, CENTER, name)


def arc(grid: Grid, draw: Draws) -> Drawn:
    """A stretch of the rim, thickest in its middle."""
    turn = _sector(grid, draw, draw.log_uniform(0.1 + 1.5 / grid.radius, 1.5))
    thickness = draw.log_uniform(0.8 + 0.015 * grid.radius, 1 + 0.3 * grid.radius)
    thickness = thickness * (1 - draw.uniform() * turn.square().clamp(max=1))
    deep = _inside(thickness - grid.depth, draw.uniform(0.2, 1.2) * thickness + 0.01)
    return deep * _inside(1 - turn, 0.3) * _strength(draw, 0.55), EDGE_LOC


def ring(grid: Grid, draw: Draws) -> Drawn:
    """All or most of the rim."""
    thickness = 0.6 * (1 + 0.3 * grid.radius) ** draw.uniform().square()
    deep = _inside(thickness - grid.depth, draw.uniform(0.2, 1.5) * thickness)
    part = _inside(1 - _sector(grid, draw, draw.uniform(1.8, 7)), 0.8)
    return deep * part * _strength(draw, 0.45), EDGE_RING


def line(grid: Grid, draw: Draws) -> Drawn:
    """A scratch, straight or curved, a die or two wide."""
    heading = draw.angle()
    heading = torch.where(
        draw.chance(0.15), (heading / (math.pi / 2)).round() * math.pi / 2, heading
    )
    away = draw.uniform(0, 0.85).sqrt() * grid.radius
    along, across = grid.seen_from(away, draw.angle(), heading)
    bend = draw.uniform(-1.3, 1.3) ** 3 / grid.radius
    off = (across - bend * along.square() / 2).abs() / (1 + (bend * along).square()).sqrt()
    half_length = draw.log_uniform(2.5 + 0.04 * grid.radius, 3 + grid.radius)
    half_width = 0.42 + 0.7 * draw.uniform().square()
    track = (off < half_width) & (along.abs() < half_length)
    # A line is long and thin. One that is short and thick is a cluster, unless the rim holds it.
    name = torch.where(half_length > 7.5 * half_width, SCRATCH, LOC)
    return track * _strength(draw, 0.65), torch.where(away > 0.88 * grid.radius, UNSURE, name)


def stroke(grid: Grid, draw: Draws) -> Drawn:
    """A track one die wide that turns corners: a chattering tip, or a wafer dragged to and fro."""
    count = 2 * grid.side
    place = torch.arange(count, device=draw.device)[None, None]  # (1, 1, dies along the track)
    leg = ((place + draw.integer(0, 9)) / draw.log_uniform(2.5, 3 + 0.7 * grid.radius)).long()
    corner = leg.diff(prepend=leg[:, :, :1]) > 0
    to_and_fro = (1 - 2 * (leg % 2)) * draw.uniform(0.6, 2.4)
    turns = torch.where(draw.chance(0.4), to_and_fro, 5 * draw.noise(1, count) - 2.5)
    heading = draw.angle() + (turns * corner).cumsum(dim=2)
    heading = torch.where(
        draw.chance(0.4), (heading / (math.pi / 4)).round() * math.pi / 4, heading
    )
    moves = torch.stack([heading.sin(), heading.cos()])  # (2, B, 1, count)
    length = draw.log_uniform(10 + 0.1 * grid.radius, 12 + 2 * grid.radius)
    track = (moves / moves.abs().amax(dim=0) * (place < length)).cumsum(dim=3)
    track -= (track.amax(dim=3, keepdim=True) + track.amin(dim=3, keepdim=True)) / 2
    reach = track.square().sum(dim=0).amax(dim=2, keepdim=True).sqrt()
    row, column = (
        (along - axis[:, :1, :1] + draw.uniform(-0.5, 0.5) * grid.radius).round().long()
        for along, axis in zip(track, (grid.row, grid.column), strict=True)
    )
    wafer, last = torch.arange(draw.count, device=draw.device)[:, None, None], grid.side
    hit = grid.dies.new_zeros(draw.count, last + 1, last + 1)  # the last row and column are spare
    hit[wafer, row.clamp(-1, last), column.clamp(-1, last)] = 1
    return hit[:, :last, :last] * _strength(draw, 0.75), torch.where(reach > 5.5, SCRATCH, LOC)


def field(grid: Grid, draw: Draws) -> Drawn:
    """The peaks of a smooth random field."""
    height = torch.where(draw.chance(0.5), draw.smooth(4, grid.side), draw.smooth(8, grid.side))
    peaks = _inside(height - draw.uniform(0, 1.5), draw.uniform(0.2, 2))
    return peaks * _strength(draw, 0.3), UNSURE


def rate(grid: Grid, draw: Draws) -> Drawn:
    """More failures everywhere."""
    level = draw.log_uniform(0.28, 1.25)
    bowl = draw.uniform(-0.7, 0.8) * ((grid.r / grid.radius) ** draw.log_uniform(1, 10) - 0.35)
    uneven = level * (1 + bowl + draw.uniform(0, 0.3) * draw.smooth(8, grid.side))
    return uneven.clamp(0, 1), torch.where(level > 0.72, NEAR_FULL, RANDOM)


def repeat(grid: Grid, draw: Draws) -> Drawn:
    """The same dies of every reticle shot, or stripes from one site of the probe card."""
    longest = (grid.radius / 2).clamp(3, LONGEST_PITCH)
    down, right = draw.integer(2, longest), draw.integer(2, longest)
    row = (grid.row.floor() + draw.integer(0, 15)) % down
    column = (grid.column.floor() + draw.integer(0, 15)) % right
    shot = (row < 1 + draw.chance(0.15)) & (column < 1 + draw.chance(0.15))
    stripes = torch.where(draw.chance(0.5), row < 1, column < 1)
    slanted = (row + grid.column.floor() * draw.integer(1, 2)) % down < 1
    draws = draw.noise(LONGEST_PITCH**2).gather(1, (row * LONGEST_PITCH + column).long().flatten(1))
    tile = draws.view_as(shot) < draw.uniform(0.1, 0.5)
    kind = draw.uniform()
    dense = torch.where(kind < 0.7, stripes, torch.where(kind < 0.8, slanted, tile))
    hit = torch.where(kind < 0.45, shot, dense)
    part = _window(grid, draw) | draw.chance(0.75) | (kind < 0.45)
    striped = (kind >= 0.45) & (kind <= 0.8)
    chance = (hit & part) * _strength(draw, torch.where(striped, 0.35, 0.7))
    return chance, torch.where(striped, STRIPES, REPEAT)


def shape(grid: Grid, draw: Draws) -> Drawn:
    """Things of no set form: a stretch of the contours of a random field, or scattered clumps."""
    height = draw.smooth(6, grid.side) + draw.uniform() * draw.smooth(grid.side // 3, grid.side)
    down, right = torch.gradient(height, dim=(1, 2))
    off = height.abs() / (down.square() + right.square() + 1e-6).sqrt()
    contour = (off < 0.35 + 0.8 * draw.uniform().square()) & _window(grid, draw)
    clumps = draw.smooth(grid.side // 3, grid.side) > draw.uniform(1, 2)
    return torch.where(draw.chance(0.85), contour, clumps) * _strength(draw, 0.7), OTHER


DRAWERS: dict[str, Callable[[Grid, Draws], Drawn]] = {
    each.__name__: each
    for each in (blob, band, arc, ring, line, field, rate, repeat, shape, stroke)
}
