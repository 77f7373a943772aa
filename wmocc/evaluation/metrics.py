"""Metrics weighted to a stated defect share. A wafer is flagged when its score > threshold."""

from collections.abc import Callable
from typing import Any

import numpy as np


def rates(scores: np.ndarray, defective: np.ndarray, thresholds: Any) -> tuple[Any, Any]:
    """The share of defects flagged, and of normals flagged, at each threshold."""
    defective = np.asarray(defective, bool)
    return share_above(scores[defective], thresholds), share_above(scores[~defective], thresholds)


def share_above(scores: np.ndarray, thresholds: Any) -> Any:
    above = len(scores) - np.searchsorted(np.sort(scores), thresholds, side="right")
    return above / max(len(scores), 1)


def from_rates(recall: Any, false_alarms: Any, defect_share: float) -> dict[str, Any]:
    """What those rates give where `defect_share` of all wafers are defective."""
    caught, alarms = defect_share * recall, (1 - defect_share) * false_alarms
    tiny = np.finfo(float).tiny
    return {
        "accuracy": caught + (1 - defect_share) - alarms,
        "precision": caught / np.maximum(caught + alarms, tiny),
        "recall": recall,
        "f1": 2 * caught / np.maximum(caught + alarms + defect_share, tiny),
    }


def between(scores: np.ndarray) -> np.ndarray:
    """A threshold midway between each two scores, from the highest down, and one below them all."""
    values = np.unique(scores).astype(float)
    below_all = np.nextafter(values[:1], -np.inf)
    return np.concatenate([below_all, (values[:-1] + values[1:]) / 2])[::-1]


def best_f1(scores: np.ndarray, defective: np.ndarray, defect_share: float) -> float:
    return best_among(between(scores), scores, defective, defect_share)


def best_among(
    thresholds: np.ndarray, scores: np.ndarray, defective: np.ndarray, defect_share: float
) -> float:
    """The first of `thresholds` to give the highest F1."""
    f1 = from_rates(*rates(scores, defective, thresholds), defect_share)["f1"]
    return float(thresholds[f1.argmax()])


def auroc(scores: np.ndarray, defective: np.ndarray) -> float:
    """The chance that a defect outscores a normal, ties counting half."""
    return weighted_auroc(scores, defective)(np.ones(len(scores)))


def weighted_auroc(scores: np.ndarray, defective: np.ndarray) -> Callable[[np.ndarray], float]:
    """AUROC as a function of the wafers' weights; NaN if a class has none.

    scikit-learn's sorts anew for each resample, which `benchmarks.libraries` shows to be slow.
    """
    order, defective = np.argsort(scores, kind="stable"), np.asarray(defective, bool)
    normals, defects = order[~defective[order]], order[defective[order]]
    below = np.searchsorted(scores[normals], scores[defects], "left")
    up_to = np.searchsorted(scores[normals], scores[defects], "right")

    def area(weights: np.ndarray) -> float:
        running, bad = np.append(0, weights[normals].cumsum()), weights[defects]
        pairs = bad.sum() * running[-1]
        return float(bad @ (running[below] + running[up_to]) / (2 * pairs)) if pairs else np.nan

    return area


def summary(
    scores: np.ndarray, defective: np.ndarray, threshold: float, defect_share: float | None = None
) -> dict[str, float]:
    """Accuracy, precision, recall, F1 and AUROC; at the data's own share if none is given."""
    share = float(np.mean(defective)) if defect_share is None else defect_share
    found = from_rates(*rates(scores, defective, threshold), share)
    return {name: float(value) for name, value in found.items()} | {
        "auroc": auroc(scores, defective)
    }


def share_interval(hits: float, total: int) -> tuple[float, float]:
    """Wilson's 95% interval for the share that `hits` of `total` stands for."""
    z = 1.959964
    middle, reach = hits + z * z / 2, z * (hits * (1 - hits / total) + z * z / 4) ** 0.5
    return max(middle - reach, 0) / (total + z * z), min((middle + reach) / (total + z * z), 1)
