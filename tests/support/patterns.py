"""Test patterns, drawn here so that they share no code with the detector's own generator."""

from dataclasses import replace

import numpy as np

from wmocc import Wafers


def _coordinates(shape, rng):
    """Rows and columns from a point near the centre, and the wafer's radius, in dies."""
    radius = min(shape) / 2
    y, x = (
        np.indices(shape)
        - (np.array(shape) / 2 + rng.uniform(-0.2, 0.2, 2) * radius)[:, None, None].round()
    )
    return y, x, radius


def reticle(y, x, radius, rng):
    """One die of each shot, at a pitch of 3 to 6 dies."""
    return (y % rng.integers(3, 7) == 0) & (x % rng.integers(3, 7) == 0)


def probe_site(y, x, radius, rng):
    """Every fourth to eighth row or column."""
    return (y if rng.random() < 0.5 else x) % rng.integers(4, 9) == 0


def cross(y, x, radius, rng):
    return ((y == 0) | (x == 0)) & (np.hypot(y, x) < 0.6 * radius)


def box(y, x, radius, rng):
    return np.maximum(abs(y), abs(x)) == round(rng.uniform(0.25, 0.5) * radius)


def spiral(y, x, radius, rng):
    turns = np.hypot(y, x) / (0.35 * radius) - np.arctan2(y, x) / (2 * np.pi)
    return (turns % 1 < 1.1 / (0.35 * radius)) & (np.hypot(y, x) < 0.8 * radius)


def spokes(y, x, radius, rng):
    count = rng.integers(3, 7)
    angle = (np.arctan2(y, x) + rng.uniform(0, 7)) % (2 * np.pi / count) - np.pi / count
    return (abs(angle) * np.hypot(y, x) < 0.55) & (np.hypot(y, x) < 0.8 * radius)


def zigzag(y, x, radius, rng):
    return (abs(x % 8 - 4) - 2 == y) & (abs(x) < 0.8 * radius)


def wedge(y, x, radius, rng):
    return (y > 0) & (abs(x) < 0.6 * y) & (y < 0.55 * radius)


def corner(y, x, radius, rng):
    arm = 0.6 * radius
    return ((y == 0) & (x >= 0) & (x < arm)) | ((x == 0) & (y >= 0) & (y < arm))


def eight(y, x, radius, rng):
    size = 0.28 * radius
    return abs(np.hypot(abs(y) - size, x) - size) < 0.55


def comb(y, x, radius, rng):
    teeth = (x % 3 == 0) & (y >= 0) & (y < 0.4 * radius)
    return ((y == 0) | teeth) & (abs(x) < 0.45 * radius)


def hook(y, x, radius, rng):
    size = 0.22 * radius
    bend = (abs(np.hypot(y, x + round(size)) - size) < 0.55) & (y >= 0)
    return bend | ((x == 0) & (y < 0) & (y > -0.6 * radius))


def dashes(y, x, radius, rng):
    return (y == 0) & (x % 5 < 4) & (abs(x) < 0.9 * radius)


def ladder(y, x, radius, rng):
    rungs = (y % 4 == 0) & (abs(x) < 2)
    return ((abs(x) == 2) | rungs) & (abs(y) < 0.5 * radius)


def triangle(y, x, radius, rng):
    return np.maximum(y, 2 * abs(x) - y) // 1.5 == round(0.22 * radius)


def blob(y, x, radius, rng):
    return np.hypot(y, x) < max(0.2 * radius, 2.1)


def scratch(y, x, radius, rng):
    angle = rng.uniform(0, np.pi)
    return (abs(y * np.cos(angle) - x * np.sin(angle)) < 0.6) & (np.hypot(y, x) < 0.7 * radius)


FAB = (reticle, probe_site)
# The `shape` and `stroke` families were written after a look at the results on these.
SEEN = (cross, box, spiral, spokes, zigzag, wedge, corner, eight, comb)
UNSEEN = (hook, dashes, ladder, triangle)  # keep these out of the generator
INVENTED = SEEN + UNSEEN


def painted(wafers, place, rng, strength=0.9):
    """`wafers` where each die of `place(map)`, a mask, fails with the chance `strength`."""
    maps = [
        np.where(place(each) & (each > 0) & (rng.random(each.shape) < strength), 2, each)
        for each in wafers
    ]
    drawn = Wafers.from_maps(maps)
    return replace(wafers, cells=drawn.cells, starts=drawn.starts)


def with_pattern(wafers, pattern, seed=0, strength=0.9):
    rng = np.random.default_rng(seed)
    return painted(wafers, lambda m: pattern(*_coordinates(m.shape, rng), rng), rng, strength)


def cluster(cells):
    """A signature: 4 x 4 dies, a third of the way in."""
    y, x = np.indices(cells.shape) - np.array(cells.shape)[:, None, None] // 3
    return (abs(y + 0.5) < 2) & (abs(x + 0.5) < 2)


def row(cells):
    """A signature: one whole row."""
    return np.indices(cells.shape)[0] == len(cells) // 3


def plain(count, side, seed=0):
    """Round wafers on which 2% to 12% of the dies fail at random."""
    rng = np.random.default_rng(seed)
    disc = np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) < side / 2
    maps = [disc * (1 + (rng.random(disc.shape) < rng.uniform(0.02, 0.12))) for _ in range(count)]
    return Wafers.from_maps(maps, label=["none"] * count)
