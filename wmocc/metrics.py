"""Metrics weighted to a stated defect share. A wafer is flagged when its score > threshold."""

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


def auroc(scores: np.ndarray, defective: np.ndarray) -> float:
    """The chance that a defect outscores a normal, ties counting half."""
    defective = np.asarray(defective, bool)
    normals, defects = np.sort(scores[~defective]), scores[defective]
    if not len(normals) or not len(defects):
        return float("nan")
    below = np.searchsorted(normals, defects, "left") + np.searchsorted(normals, defects, "right")
    return float(below.mean() / (2 * len(normals)))


def summary(
    scores: np.ndarray, defective: np.ndarray, threshold: float, defect_share: float | None = None
) -> dict[str, float]:
    """Accuracy, precision, recall, F1 and AUROC; at the data's own share if none is given."""
    share = float(np.mean(defective)) if defect_share is None else defect_share
    found = from_rates(*rates(scores, defective, threshold), share)
    return {name: float(value) for name, value in found.items()} | {
        "auroc": auroc(scores, defective)
    }
