"""Where a pattern lies, in the words that an engineer would use."""

from collections.abc import Sequence
from math import atan2, hypot, isnan, pi

import numpy as np

FIXED = {
    "Center": "at the centre",
    "Donut": "around the centre",
    "Edge-Ring": "all round the rim",
    **dict.fromkeys(("Random", "Near-full", "Repeat", "Stripes"), "across the wafer"),
}


def in_words(patterns: Sequence[str], heat: np.ndarray, axes: tuple[str, str]) -> list[str]:
    """For each pattern and its heat, (N, H, W), on a grid with no empty margins.

    Clock positions are on the wafer as it is drawn, with the axes as its file gives them.
    """
    down, right = middles(heat).T * [
        [-1 if axes[0] == "up" else 1],
        [-1 if axes[1] == "left" else 1],
    ]
    places = map(_place, down.tolist(), right.tolist())
    return [FIXED.get(pattern, place) for pattern, place in zip(patterns, places, strict=True)]


def middles(heat: np.ndarray) -> np.ndarray:
    """(N, 2): down and across from the centre, where the rim is 1. NaN if there is no heat."""
    weights = heat * heat
    profiles = weights.sum(axis=2), weights.sum(axis=1)
    moments = [each @ ((2 * np.arange(each.shape[1]) + 1) / each.shape[1] - 1) for each in profiles]
    with np.errstate(invalid="ignore"):
        return np.stack(moments, axis=1) / profiles[0].sum(axis=1, keepdims=True)


def _place(down: float, right: float) -> str:
    if isnan(away := hypot(down, right)):
        return ""
    if away < 0.2:
        return "near the centre"
    hour = round(atan2(right, -down) * 6 / pi) % 12 or 12
    return f"{'at the rim' if away > 0.7 else 'mid-radius'}, {hour} o'clock"
