"""Faint patterns, planted on calm wafers at a given strength of evidence."""

from dataclasses import replace

import numpy as np

from tests.support.rivals import inner_dies, log_likelihood_ratio


def cloud(v, u, rng):
    centre = rng.uniform(-0.45, 0.45, 2)
    return np.hypot(v - centre[0], u - centre[1]) < rng.uniform(0.15, 0.4)


def ring(v, u, rng):
    return abs(np.hypot(v, u) - rng.uniform(0.3, 0.75)) < rng.uniform(0.03, 0.1)


def streak(v, u, rng):
    """One die wide, along a row or a column for half of them and else at any angle."""
    angle = rng.choice([0, np.pi / 2, *rng.uniform(0, np.pi, 2)])
    y, x = (v - rng.uniform(-0.4, 0.4)) * len(v) / 2, (u - rng.uniform(-0.4, 0.4)) * v.shape[1] / 2
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    thin = abs(across) < 0.5 * max(abs(np.cos(angle)), abs(np.sin(angle)))
    return thin & (abs(along) < rng.uniform(0.15, 0.4) * len(v))


SHAPES = (cloud, ring, streak)


def planted(wafers, shape, nats=30, seed=0):
    """Dies of the shape fail at random, one by one, until it has that log likelihood ratio.

    They take the wafer's own failing bins at random.
    """
    rng, wafers = np.random.default_rng(seed), wafers.compact()
    planes = {
        name: replace(plane, codes=plane.codes.copy()) for name, plane in wafers.planes.items()
    }
    wafers = replace(wafers, cells=wafers.cells.copy(), planes=planes)
    for row, cells in enumerate(wafers):
        v, u = np.meshgrid(*(np.linspace(-1, 1, n) for n in cells.shape), indexing="ij")
        dies, failing = inner_dies(cells), cells == 2
        inside = shape(v, u, rng) & dies
        order = rng.permutation(np.flatnonzero(inside & ~failing))
        added = np.arange(len(order) + 1)
        ratios = log_likelihood_ratio(
            (inside & failing).sum() + added,
            inside.sum(),
            (dies & failing).sum() + added,
            dies.sum(),
        )
        hit = order[: np.searchsorted(ratios, nats)]
        cells.flat[hit] = 2
        if "bin" in planes:
            codes = planes["bin"].codes[wafers.starts[row] :]
            codes[hit] = rng.choice(codes[np.flatnonzero(failing)], len(hit))
    return wafers
