"""What the quality benchmarks share: the data, fits side by side, and tables."""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import numpy as np

import wmocc
from wmocc import Wafers, metrics
from wmocc.prepared import prepare
from wmocc.split import split

DEFECT_SHARE = 0.464
HEADER = ("Measure", "Target", "Measured")


@dataclass(frozen=True)
class Sides:
    train: Wafers
    calibration: Wafers
    judged: Wafers


def parser(description):
    found = argparse.ArgumentParser(description=description)
    found.add_argument("data", type=Path, help="labelled WM-811K wafers")
    found.add_argument(
        "--final",
        action="store_true",
        help="judge on the test split; otherwise half of validation calibrates and half judges",
    )
    return found


@cache
def sides(path, final):
    parts = split(wmocc.read(path))
    if final:
        return Sides(parts.train, parts.validation, parts.test)
    return Sides(parts.train, *(parts.validation.take(slice(i, None, 2)) for i in (0, 1)))


def fitted(train, calibration, **settings):
    """What `Detector.fit` does once it has split the data."""
    detector = wmocc.Detector(defect_share=DEFECT_SHARE, **settings)
    return detector.fit_prepared(prepare(train, calibration, detector.backbone))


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


def side_by_side(calls):
    """Run `calls`, one on each core, and return their results in order."""
    with (
        patch.dict(os.environ, OMP_NUM_THREADS="1"),
        ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool,
    ):
        return [future.result() for future in [pool.submit(call) for call in calls]]


def mean_of(results):
    return {key: float(np.mean([each[key] for each in results])) for key in results[0]}


def print_table(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        print_row(row)


def print_row(row):
    print("| " + " | ".join(map(str, row)) + " |", flush=True)
