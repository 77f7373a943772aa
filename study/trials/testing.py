"""Scoring a finalist on the test split: after the ranking, and once."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from study.data import Data
from study.folder import Folder
from study.trials.finalists import Finalist
from wmocc import replacing
from wmocc.evaluation import Evaluation, evaluate
from wmocc.report import figures


@dataclass(frozen=True)
class Result:
    finalist: Finalist
    folder: Path  # of its test scores and plots
    scores: np.ndarray
    evaluation: Evaluation


def test(finalist: Finalist, data: Data, folder: Folder) -> Result:
    home = folder.finalists / finalist.label
    stored = home / "test.npz"
    is_new = not stored.exists()
    if is_new:
        from wmocc import Detector

        detector = Detector.load(finalist.weights)
        scores, threshold = detector.decision_function(data.test), detector.threshold_
    else:
        with np.load(stored) as arrays:
            scores, threshold = arrays["scores"], float(arrays["threshold"])
    evaluation = evaluate(data.test, scores, threshold, data.defect_share)
    if is_new:
        for name, figure in figures(data.test, scores, evaluation).items():
            with replacing(home / f"{name}.png") as draft:
                figure.savefig(draft)
        with replacing(stored) as draft:  # last, so that it vouches for the plots too
            np.savez(draft, scores=scores, threshold=threshold)
    return Result(finalist, home, scores, evaluation)
