"""The scan and the streaks take shortcuts, and must find what trying everything does."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wmocc.data.maps import radius
from wmocc.runtime import canvas
from wmocc.verdicts import scan, streaks


def regions(height, width, side):
    """Every ring and window of a wafer on a square canvas, as a mask."""
    ring = np.pad(
        (radius(height, width) * scan.RINGS).astype(int), ((0, side - height), (0, side - width))
    )
    for span in scan.RING_WIDTHS:
        yield from ((ring >= n) & (ring < n + span) for n in range(scan.RINGS + 1 - span))
    at = np.arange(side)
    for block in (each for each in (1, 2, 4, 8) if side // each >= 4):
        for span in (3, 4):
            runs = [
                abs(2 * (at // block - n) - span + 1) < span
                for n in range(side // block - span + 1)
            ]
            yield from (rows[:, None] & columns for rows in runs for columns in runs)


def best_region(failing, even, rate, masks):
    seen, due = ((masks * each).sum((1, 2)) + 1e-12 for each in (failing, even))
    surplus = (seen - due).clip(0)
    short = surplus**2 / (2 * (even.sum() - due).clip(0) + 1)
    return ((due + surplus) * np.log1p(surplus / due) - surplus + short).max() / (1.001 - rate)


def best_streak(failing, even):
    best, ratios = 1, 1 - streaks.HIT + streaks.HIT * failing / even
    for way in (ratios, ratios.T):
        for weights in streaks.HEADINGS:
            sums = np.zeros(len(way))
            for row in way:
                sums = (1 + np.correlate(sums, weights, "same")) * row
                best = max(best, sums.max())
    return np.log(best) - streaks.TRACKS


@settings(max_examples=25)
@given(st.sampled_from([8, 16, 24, 40]), st.sampled_from([0.005, 0.05, 0.3]), st.integers(0, 999))
def test_evidence_is_that_of_the_best_region_or_streak(side, rate, seed):
    rng, sheets = np.random.default_rng(seed), []
    shapes = rng.integers(side - 7, side + 1, (4, 2))
    for number, (height, width) in enumerate(shapes):
        y, x = np.indices((height, width))
        more = [0, abs(y - x) < 1, np.hypot(y - 6, x - 8) < 3, y > height / 2][number]
        cells = (radius(height, width) <= 1) * (1 + (rng.random(y.shape) < rate + 0.5 * more))
        codes = (cells > 0) * rng.integers(10, 90, y.shape) * (seed % 2)
        sheets.append(canvas.padded(np.uint8([cells, codes]), side, side))
    planes = scan.Planes.of_sheets(np.array(sheets), shapes)
    for found, failing, even, own, shape in zip(scan.strongest(planes), *planes, strict=True):
        best = best_region(failing, even, own, np.array([*regions(*shape, side)]))
        if own < streaks.BUSY:
            best = max(best, best_streak(failing, even))
        assert found == pytest.approx(best, rel=1e-3, abs=1e-3)
