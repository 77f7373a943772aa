"""Where a pattern lies, in the words that an engineer would use."""

from math import atan2, hypot, pi

import numpy as np

FIXED = {
    "Center": "at the centre",
    "Donut": "around the centre",
    "Edge-Ring": "all round the rim",
    **dict.fromkeys(("Random", "Near-full", "Repeat", "Stripes"), "across the wafer"),
}


def in_words(pattern: str, heat: np.ndarray, cells: np.ndarray, axes: tuple[str, str]) -> str:
    """Clock positions are on the wafer as it is drawn, with the axes as its file gives them."""
    if pattern in FIXED:
        return FIXED[pattern]
    weights, middle = heat * heat, []
    if not (total := weights.sum()):
        return ""
    for axis, flipped in ((1, axes[0] == "up"), (0, axes[1] == "left")):
        low, high = np.flatnonzero(cells.any(axis=axis))[[0, -1]]
        mean = weights.sum(axis=axis) @ np.arange(heat.shape[1 - axis]) / total
        middle.append((2 * mean - low - high) / (high - low + 1) * (-1 if flipped else 1))
    down, right = middle
    if (away := hypot(down, right)) < 0.2:
        return "near the centre"
    hour = round(atan2(right, -down) * 6 / pi) % 12 or 12
    return f"{'at the rim' if away > 0.7 else 'mid-radius'}, {hour} o'clock"
