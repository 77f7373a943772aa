"""How well scores and a threshold separate labelled wafers, and how sure that is."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import isfinite
from typing import Any

import numpy as np

from wmocc.data.maps import MAX_SIDE, groups
from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.evaluation import bootstrap
from wmocc.evaluation.metrics import auroc, best_f1
from wmocc.wording import count

METRICS = ("accuracy", "precision", "recall", "f1", "auroc")


@dataclass(frozen=True)
class Evaluation:
    """Figures that need a class which the data lacks are NaN."""

    metrics: dict[str, float]  # each of METRICS, weighted to `defect_share`
    false_alarms: float  # the share of normals flagged
    intervals: dict[str, tuple[float, float]]  # 95%, of the metrics and of false_alarms
    patterns: dict[str, dict[str, float]]  # count, recall and auroc; the commonest first
    same_grid_auroc: float | None  # None if no grid has both classes
    same_grid_defects: int  # the defects whose grid also has normals
    confusion: dict[str, int]  # caught, missed, false_alarms and passed, in wafers
    unlabelled: int  # left out of every figure
    threshold: float
    defect_share: float
    resampled: str  # what the bootstrap drew: "lot" or "wafer"

    @property
    def defects(self) -> int:
        return self.confusion["caught"] + self.confusion["missed"]

    @property
    def normals(self) -> int:
        return self.confusion["false_alarms"] + self.confusion["passed"]

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON's types, with None for NaN."""
        return as_json(asdict(self) | {"defects": self.defects, "normals": self.normals})


def evaluate(
    wafers: Wafers, scores: np.ndarray, threshold: float, defect_share: float | None = None
) -> Evaluation:
    """Evaluate the labelled wafers, weighted to `defect_share` or else at their own share."""
    known = wafers.is_labelled
    if not known.any():
        raise WmoccError("No wafer has a label, so there is nothing to evaluate. Add labels.")
    wafers, scores = wafers.take(known), np.asarray(scores, float)[known]
    defective, flagged = wafers.is_defective, scores > threshold
    if defect_share is None or defective.all() or not defective.any():
        defect_share = float(defective.mean())

    units, resampled = bootstrap.units(wafers.lot)
    found, draws = bootstrap.metrics(scores, defective, threshold, defect_share, units)
    names, counts = np.unique(wafers.label[defective], return_counts=True)
    patterns = {}
    for name in names[np.argsort(-counts, kind="stable")]:
        these = wafers.label == name
        rows = these | ~defective
        patterns[name] = {
            "count": int(these.sum()),
            "recall": float(flagged[these].mean()),
            "auroc": auroc(scores[rows], defective[rows]),
        }
    passed, alarms, missed, caught = np.bincount(2 * defective + flagged, minlength=4).tolist()
    return Evaluation(
        {name: found[name] for name in METRICS},
        found["false_alarms"],
        {name: bootstrap.interval(values) for name, values in draws.items()},
        patterns,
        *_same_grid_auroc(wafers, scores, defective),
        {"caught": caught, "missed": missed, "false_alarms": alarms, "passed": passed},
        int((~known).sum()),
        float(threshold),
        defect_share,
        resampled,
    )


def baselines(
    validation: Wafers, test: Wafers, defect_share: float | None = None
) -> dict[str, Evaluation]:
    """What a detector must beat on `test`. The fail rate's threshold comes from `validation`."""
    validation = validation.take(validation.is_labelled)
    defective = validation.is_defective
    found = {"Flag everything": evaluate(test, np.ones(len(test)), 0, defect_share)}
    if defective.any() and not defective.all():
        share = float(defective.mean()) if defect_share is None else defect_share
        threshold = best_f1(_fail_rate(validation), defective, share)
        found["Fail rate"] = evaluate(test, _fail_rate(test), threshold, defect_share)
    return found


def within_noise(
    wafers: Wafers,
    detectors: Sequence[tuple[np.ndarray, float]],
    defect_share: float | None = None,
) -> bool:
    """Whether the F1 of several (scores, threshold) spread no wider than resampling makes them.

    All see the same resamples, so the wafers that all get wrong add no noise.
    """
    known = wafers.is_labelled
    defective, (units, _) = wafers.is_defective[known], bootstrap.units(wafers.lot[known])
    if len(detectors) < 2 or defective.all() or not defective.any():
        return False
    share = float(defective.mean()) if defect_share is None else defect_share
    results = [
        bootstrap.metrics(np.asarray(scores, float)[known], defective, threshold, share, units)
        for scores, threshold in detectors
    ]
    spread = np.ptp([found["f1"] for found, _ in results])
    noise = np.ptp([draws["f1"] - found["f1"] for found, draws in results], axis=0)
    return bool(spread <= np.nanquantile(noise, 0.95))


def caveats(evaluation: Evaluation) -> list[str]:
    """What a reader must know about the data before trusting its figures."""
    found = []
    if evaluation.unlabelled:
        found.append(f"Left out {count(evaluation.unlabelled, 'unlabelled wafer')}.")
    if not evaluation.defects:
        found.append("No wafer is labelled defective, so only false alarms can be measured.")
    elif not evaluation.normals:
        found.append("No wafer is labelled normal, so only recall can be measured.")
    if 0 < evaluation.defects < 30 or 0 < evaluation.normals < 30:
        found.append("A class has under 30 wafers, so the intervals may be too narrow.")
    return found


def _same_grid_auroc(
    wafers: Wafers, scores: np.ndarray, defective: np.ndarray
) -> tuple[float | None, int]:
    """AUROC over the pairs of a defect and a normal that share a grid, and the defects in them."""
    wins, pairs, defects = 0.0, 0, 0
    for rows in groups(wafers.shapes[:, 0] * (MAX_SIDE + 1) + wafers.shapes[:, 1]):
        bad = int(defective[rows].sum())
        if here := bad * (len(rows) - bad):
            wins += here * auroc(scores[rows], defective[rows])
            pairs, defects = pairs + here, defects + bad
    return (wins / pairs if pairs else None), defects


def _fail_rate(wafers: Wafers) -> np.ndarray:
    dies, failing = wafers.counts()
    return failing / dies


def as_json(value: Any) -> Any:
    """With lists for tuples, and None for NaN."""
    if isinstance(value, dict):
        return {name: as_json(each) for name, each in value.items()}
    if isinstance(value, tuple):
        return [as_json(each) for each in value]
    return None if isinstance(value, float) and not isfinite(value) else value
