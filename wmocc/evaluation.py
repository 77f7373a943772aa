"""How well scores and a threshold separate labelled wafers, and how sure that is."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from math import isfinite, nan
from typing import Any

import numpy as np

from wmocc.errors import WmoccError
from wmocc.metrics import auroc, from_rates
from wmocc.split import MIN_LOTS
from wmocc.wafers import MAX_SIDE, Wafers, groups

RESAMPLES = 1000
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
        return _plain(asdict(self) | {"defects": self.defects, "normals": self.normals})


def evaluate(
    wafers: Wafers, scores: np.ndarray, threshold: float, defect_share: float | None = None
) -> Evaluation:
    """Evaluate the labelled wafers, weighted to `defect_share` or else at their own share."""
    known = wafers.is_labelled
    if not known.any():
        raise WmoccError("No wafer has a label, so there is nothing to evaluate. Add labels.")
    wafers, scores = wafers.take(known), np.asarray(scores)[known]
    defective, flagged = wafers.is_defective, scores > threshold
    if defect_share is None or defective.all() or not defective.any():
        defect_share = float(defective.mean())

    found = _figures(scores, defective, threshold, defect_share, iter([np.ones(len(scores))]))
    units, resampled = _units(wafers)
    draws = _figures(scores, defective, threshold, defect_share, _resamples(units))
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
        {name: float(found[name][0]) for name in METRICS},
        float(found["false_alarms"][0]),
        {name: _interval(values) for name, values in draws.items()},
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
    from wmocc.threshold import best_f1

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
    defective, (units, _) = wafers.is_defective[known], _units(wafers.take(known))
    if len(detectors) < 2 or defective.all() or not defective.any():
        return False
    share = float(defective.mean()) if defect_share is None else defect_share
    found, draws = [], []
    for scores, threshold in detectors:
        case = np.asarray(scores)[known], defective, threshold, share
        found.append(_figures(*case, iter([np.ones(len(units))]))["f1"])
        draws.append(_figures(*case, _resamples(units))["f1"])
    noise = np.ptp(np.subtract(draws, found), axis=0)
    return bool(np.ptp(found) <= np.nanquantile(noise, 0.95))


def _units(wafers: Wafers) -> tuple[np.ndarray, str]:
    """Number what is independent. Wafers of one lot are not: they fail together."""
    named = wafers.lot != ""
    lots, lot = np.unique(wafers.lot[named], return_inverse=True)
    if len(lots) < MIN_LOTS:
        return np.arange(len(wafers)), "wafer"
    units = len(lots) + np.cumsum(~named) - 1
    units[named] = lot
    return units, "lot"


def _resamples(units: np.ndarray) -> Iterator[np.ndarray]:
    """How often each wafer is drawn, in each resample. Always the same for the same units."""
    random, count = np.random.default_rng(0), units.max() + 1
    for _ in range(RESAMPLES):
        yield np.bincount(random.integers(count, size=count), minlength=count)[units]


def _figures(
    scores: np.ndarray,
    defective: np.ndarray,
    threshold: float,
    share: float,
    weightings: Iterator[np.ndarray],
) -> dict[str, np.ndarray]:
    """Each metric, and the false alarms, under each weighting of the wafers."""
    order = np.argsort(scores, kind="stable")
    normals, defects = order[~defective[order]], order[defective[order]]
    below, up_to = (np.searchsorted(scores[normals], scores[defects], s) for s in ("left", "right"))
    passed, missed = (np.count_nonzero(~(scores[rows] > threshold)) for rows in (normals, defects))
    sums = []
    for weights in weightings:
        running, bad = np.append(0, weights[normals].cumsum()), weights[defects]
        wins = bad @ (running[below] + running[up_to]) / 2
        sums.append((bad.sum(), bad[missed:].sum(), running[-1], running[passed], wins))
    bad, caught, good, accepted, wins = np.array(sums, float).T
    with np.errstate(invalid="ignore"):  # 0 / 0 where a class is missing
        recall, alarms, area = caught / bad, (good - accepted) / good, wins / (bad * good)
    found = from_rates(recall, alarms, share) | {"auroc": area, "false_alarms": alarms}
    if not (len(normals) and len(defects)):
        found["accuracy"] = recall if len(defects) else 1 - alarms
    return found


def _interval(draws: np.ndarray) -> tuple[float, float]:
    draws = draws[np.isfinite(draws)]
    low, high = np.quantile(draws, [0.025, 0.975]) if len(draws) else (nan, nan)
    return float(low), float(high)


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


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not isfinite(value) else value
