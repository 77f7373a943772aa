"""The best trials: ranked on validation, and only then scored on the test split, once."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from study.data import Data
from study.folder import Folder
from study.space.schema import Space
from study.trials.records import Record
from study.trials.stage import Stage
from wmocc import WmoccError, replacing
from wmocc.evaluation import Evaluation, evaluate


@dataclass(frozen=True)
class Finalist:
    trial: Record  # in the search
    trainings: list[Record]  # one for each seed, the saved detector's first
    weights: Path
    problem: str | None  # why it is not retrained, though the space asks for that

    @property
    def name(self) -> str:
        return self.trial.job.name

    @property
    def settings(self) -> dict[str, Any]:
        return self.trainings[0].job.settings

    @property
    def validation(self) -> dict[str, float]:
        """The mean over seeds."""
        each = [training.validation for training in self.trainings]
        return {name: fmean(metrics[name] for metrics in each) for name in each[0]}


@dataclass(frozen=True)
class Tested:
    finalist: Finalist
    folder: Path  # of its test scores and plots
    scores: np.ndarray
    evaluation: Evaluation


def choose(space: Space, search: Stage, retrain: Stage) -> list[Finalist]:
    """The finalists, the winner first."""
    if not search.best:
        raise WmoccError(
            f"No trial completed. The last failure: {search.records('failed')[-1].reason}\n"
            "Mend that, then raise --trials or give another --out."
        )
    retrained, finalists = retrain.records(), []
    for trial in search.best:
        again = [each for each in retrained if each.job.of == trial.number]
        failed = [each.reason for each in again if each.reason]
        trainings = [] if failed else again  # a mean over the seeds that survived would flatter
        if not (trainings and space.retrain.steps):
            trainings = [trial, *trainings]
        trainings.sort(key=lambda each: -each.f1)
        weights = (search if trainings[0] is trial else retrain).weights_of(trainings[0])
        finalists.append(Finalist(trial, trainings, weights, failed[0] if failed else None))
    return sorted(finalists, key=lambda each: (-each.validation["f1"], each.trial.number))


def test(finalist: Finalist, data: Data, folder: Folder) -> Tested:
    home = folder.finalists / str(finalist.trial.number)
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
        from wmocc.report import figures

        for name, figure in figures(data.test, scores, evaluation).items():
            with replacing(home / f"{name}.png") as draft:
                figure.savefig(draft)
        with replacing(stored) as draft:  # last, so that it vouches for the plots too
            np.savez(draft, scores=scores, threshold=threshold)
    return Tested(finalist, home, scores, evaluation)
