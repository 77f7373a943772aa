"""How far the metrics would move on another sample of the same wafers."""

from collections.abc import Iterator
from math import nan

import numpy as np

from wmocc.data.split import MIN_LOTS
from wmocc.evaluation.metrics import from_rates, weighted_auroc

RESAMPLES = 1000


def units(lots: np.ndarray) -> tuple[np.ndarray, str]:
    """Number what is drawn, and name it. Lots where known, as a lot's wafers fail together."""
    named = lots != ""
    names, lot = np.unique(lots[named], return_inverse=True)
    if len(names) < MIN_LOTS:
        return np.arange(len(lots)), "wafer"
    numbers = len(names) + np.cumsum(~named) - 1
    numbers[named] = lot
    return numbers, "lot"


def metrics(
    scores: np.ndarray, defective: np.ndarray, threshold: float, share: float, units: np.ndarray
) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    """The metrics and the false alarms: on the wafers as they are, and on each resample.

    A resample is a weight for each wafer, so the scores are sorted only once.
    """
    area_at, flagged = weighted_auroc(scores, defective), scores > threshold
    cell, sums = 2 * defective + flagged, []
    for weights in _weightings(units):
        sums.append((*np.bincount(cell, weights, minlength=4), area_at(weights)))
    passed, wrong, missed, caught, area = np.array(sums).T
    with np.errstate(invalid="ignore"):  # 0 / 0 where a class is missing
        recall, alarms = caught / (caught + missed), wrong / (wrong + passed)
    found = from_rates(recall, alarms, share) | {"auroc": area, "false_alarms": alarms}
    if defective.all() or not defective.any():
        found["accuracy"] = recall if defective.any() else 1 - alarms
    return {k: float(v[0]) for k, v in found.items()}, {k: v[1:] for k, v in found.items()}


def interval(draws: np.ndarray) -> tuple[float, float]:
    """The middle 95% of the resamples in which the metric exists."""
    draws = draws[np.isfinite(draws)]
    low, high = np.quantile(draws, [0.025, 0.975]) if len(draws) else (nan, nan)
    return float(low), float(high)


def _weightings(units: np.ndarray) -> Iterator[np.ndarray]:
    """Ones, then how often each resample draws each wafer. The same units give the same draws."""
    yield np.ones(len(units), np.int64)
    random, count = np.random.default_rng(0), units.max() + 1
    for _ in range(RESAMPLES):
        yield np.bincount(random.integers(count, size=count), minlength=count)[units]
