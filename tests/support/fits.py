"""Fitting a detector on wafers that are split already, and measuring it."""

from dataclasses import dataclass
from functools import cache

import numpy as np

import wmocc
from wmocc import Wafers
from wmocc.data.split import split
from wmocc.evaluation import metrics
from wmocc.training.dataset import prepare

DEFECT_SHARE = 0.464


@dataclass(frozen=True)
class Sides:
    train: Wafers
    calibration: Wafers
    judged: Wafers


@cache
def sides(path, final):
    parts = split(wmocc.read(path))
    if final:
        return Sides(parts.train, parts.validation, parts.test)
    return Sides(parts.train, *(parts.validation.take(slice(i, None, 2)) for i in (0, 1)))


def fitted(train, calibration, defects=None, **settings):
    """What `Detector.fit` does once it has split the data."""
    detector = wmocc.Detector(defect_share=DEFECT_SHARE, **settings)
    return detector.fit_prepared(prepare(train, calibration, detector.backbone, defects=defects))


def judge(scores, threshold, wafers):
    """The five metrics, false alarms, and AUROC for each pattern under its name."""
    defective = wafers.is_defective
    found = metrics.summary(scores, defective, threshold, DEFECT_SHARE)
    found["false_alarms"] = float(np.mean(scores[~defective] > threshold))
    for pattern in sorted(set(wafers.label[defective])):
        rows = ~defective | (wafers.label == pattern)
        found[pattern] = metrics.auroc(scores[rows], defective[rows])
    return found


def judged(detector, wafers):
    return judge(detector.decision_function(wafers), detector.threshold_, wafers)
