"""An axis for scores, which may span many powers of ten, or be negative."""

import numpy as np


def score_axis(scores: np.ndarray, threshold: float, count: int) -> tuple[np.ndarray, bool]:
    """Evenly spaced values around the scores and the threshold, and whether that is in logs.

    The lowest 1% of scores may lie below a log axis, as they can come very close to zero.
    """
    high = max(scores.max(), threshold)
    if scores.min() >= 0 and threshold > 0:
        low = min(max(np.quantile(scores, 0.01), threshold / 1e4), threshold)
        if high > 20 * low:
            return np.geomspace(low / 1.3, high * 1.3, count), True
    low = min(scores.min(), threshold)
    margin = (high - low or abs(high) or 1) / 20
    return np.linspace(low - margin, high + margin, count), False


def rounded(values: np.ndarray) -> np.ndarray:
    """Increasing values, each cut to the digits that tell it from its neighbours."""
    digits = -np.floor(np.log10(np.gradient(values) / 2)).astype(int)
    return np.array([round(float(v), int(d)) for v, d in zip(values, digits, strict=True)])
