"""Choose a detector's threshold from the labels that there are, and record how."""

import logging
import math
from dataclasses import dataclass

import numpy as np

from wmocc.evaluation import metrics
from wmocc.settings import Settings
from wmocc.verdicts import thresholds

log = logging.getLogger("wmocc")

DEFAULT_FALSE_ALARMS = 0.01
MIN_NORMALS, MIN_DEFECTS = 10, 5  # for F1 to mean anything
ROUGH_RATE = 0.1  # real normals that resolve this are enough to estimate false alarms from
UNLABELLED_ODDS = 2.5  # of a defect, as in `equations.odds`; chosen on WM-811K's validation split


@dataclass(frozen=True)
class Reference:
    """Scores of normal wafers that the model never trained on."""

    real: np.ndarray
    simulated: np.ndarray

    def scores(self, rate: float) -> np.ndarray:
        """The real scores, filled up with simulated ones if too few to resolve `rate`."""
        if (len(self.real) + 1) * rate >= 1:
            return self.real
        wanted = max(math.ceil(10 / rate), 1000) - len(self.real)
        return np.concatenate([self.real, self.simulated[:wanted]])

    def threshold_for(self, rate: float) -> float:
        scores = self.scores(rate)
        if (len(scores) + 1) * rate < 1:
            log.info(
                f"{len(scores):,} normals cannot resolve a false-alarm rate of {rate:g}: "
                f"expect up to {1 / (len(scores) + 1):.2g}."
            )
        return thresholds.for_false_alarms(scores, rate)

    def false_alarms_at(self, value: float, resolving: float = ROUGH_RATE) -> float:
        return float(metrics.share_above(self.scores(resolving), value))


@dataclass(frozen=True)
class Calibration:
    rule: str
    threshold: float
    target_false_alarms: float | None
    false_alarms: float  # the share of the normals below that the threshold flags
    normals: int
    simulated_normals: int
    defects: int
    defect_share: float | None
    validation: dict[str, float]  # empty without both normals and defects

    def describe(self) -> str:
        share, target = self.defect_share or 0, self.target_false_alarms or 0
        rule = {
            "best_f1": f"best F1 on validation at {share:.1%} defects",
            "stepping": f"the paper's stepping rule on validation at {share:.1%} defects",
            "false_alarms": f"a false-alarm rate of {100 * target:g}%",
            "unlabelled": "too few wafers are labelled normal, so where the model favours a defect",
            "zero": "the sphere's boundary",
        }[self.rule]
        counts = {"held-out": self.normals, "simulated": self.simulated_normals}
        basis = " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
        low, high = _wilson(self.false_alarms, sum(counts.values()))
        text = (
            f"Threshold {self.threshold:.4g}: {rule}. Expect {100 * self.false_alarms:.1f} false "
            f"alarms per 100 good wafers ({100 * low:.1f} to {100 * high:.1f}), "
            f"going by {basis} normals."
        )
        if self.simulated_normals:
            text += " Real wafers may give more."
        if self.validation:
            text += " Validation F1 {f1:.3f}, recall {recall:.3f}, AUROC {auroc:.3f}.".format(
                **self.validation
            )
        return text


def _wilson(share: float, count: int, z: float = 1.96) -> tuple[float, float]:
    """The 95% interval of a share."""
    middle = share + z**2 / (2 * count)
    half = z * math.sqrt(share * (1 - share) / count + (z / (2 * count)) ** 2)
    return max(middle - half, 0) / (1 + z**2 / count), (middle + half) / (1 + z**2 / count)


def choose_rule(settings: Settings, normals: int, defects: int) -> str:
    """The rule asked for, if the validation labels can bear it."""
    asked = settings.threshold_rule
    if asked in ("zero", "false_alarms") or settings.false_alarms:
        return "zero" if asked == "zero" else "false_alarms"
    if normals >= MIN_NORMALS and defects >= MIN_DEFECTS:
        return "best_f1" if asked == "auto" else asked
    if defects or asked != "auto" or settings.defect_share:
        log.info(
            f"Validation has {normals:,} normals and {defects:,} defects: too few to choose a "
            f"threshold by F1, which takes {MIN_NORMALS} and {MIN_DEFECTS}."
        )
    knows_defects = settings.exposure_weight and settings.scoring == "distance"
    return "unlabelled" if knows_defects and normals < MIN_NORMALS else "false_alarms"


def calibrate(
    settings: Settings,
    rule: str,
    defect_scores: np.ndarray,
    reference: Reference,
    train_scores: np.ndarray,
    defect_share: float,
) -> Calibration:
    scores = np.concatenate([reference.real, defect_scores])
    defective = np.arange(len(scores)) >= len(reference.real)
    target = (settings.false_alarms or DEFAULT_FALSE_ALARMS) if rule == "false_alarms" else None
    if target:
        value = reference.threshold_for(target)
    elif rule == "best_f1":
        value = metrics.best_f1(scores, defective, defect_share)
    elif rule == "stepping":
        value = thresholds.stepping(train_scores, scores, defective, defect_share)
    elif rule == "unlabelled":
        # A model that has hardly trained gives high odds to everything.
        value = max(math.log1p(settings.tilt * UNLABELLED_ODDS), reference.threshold_for(0.05))
    else:
        value = 0.0
    both = bool(len(reference.real) and len(defect_scores))
    resolving = target or ROUGH_RATE
    return Calibration(
        rule=rule,
        threshold=value,
        target_false_alarms=target,
        false_alarms=reference.false_alarms_at(value, resolving),
        normals=len(reference.real),
        simulated_normals=len(reference.scores(resolving)) - len(reference.real),
        defects=len(defect_scores),
        defect_share=defect_share if both else None,
        validation=metrics.summary(scores, defective, value, defect_share) if both else {},
    )
