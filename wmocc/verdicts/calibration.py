"""Choose a detector's threshold from the labels that there are, and say what it promises."""

import logging
from dataclasses import dataclass, field, replace
from math import isfinite, nan
from math import log as ln
from typing import Self

import numpy as np

from wmocc.errors import WmoccError
from wmocc.evaluation import metrics
from wmocc.settings import Settings
from wmocc.verdicts import scale, thresholds
from wmocc.wording import count

log = logging.getLogger("wmocc")

DEFAULT_FALSE_ALARMS = 0.01
MIN_NORMALS, MIN_DEFECTS = 10, 5  # for F1 to mean anything


@dataclass(frozen=True)
class Calibration:
    rule: str
    chosen: float  # the threshold that the rule gave
    threshold: float  # the one in force
    normals: np.ndarray = field(compare=False, repr=False)  # scores of wafers never trained on
    presumed: int = 0  # how many of those are unlabelled, and only look normal
    simulated: bool = False  # whether all of the wafers were
    target_false_alarms: float | None = None
    defect_share: float | None = None
    validation: dict[str, float] = field(default_factory=dict)  # at `chosen`, given both classes

    def at(self, threshold: float) -> Self:
        if not isfinite(threshold):
            raise WmoccError(f"The threshold is {threshold}. Give a finite number.")
        return replace(self, threshold=float(threshold))

    def threshold_for(self, rate: float) -> float:
        """A higher `rate` never gives a higher threshold."""
        if (known := len(self.normals)) < MIN_NORMALS:
            log.info(f"{count(known, 'held-out normal')} cannot set a false-alarm rate.")
            return max([self.chosen, *self.normals.tolist()])
        if (known + 1) * rate < 1 - 1e-9:
            log.info(
                f"{known:,} held-out normals can promise no false-alarm rate below "
                f"{1 / (known + 1):.2g}. For {rate:g}, the threshold is set above them all."
            )
        return thresholds.for_false_alarms(self.normals, rate)

    def false_alarms_at(self, threshold: float) -> float:
        """The chance that a new normal scores higher, erring high. NaN with no normals to go by."""
        above = np.count_nonzero(self.normals > threshold)
        return (above + 1) / (len(self.normals) + 1) if len(self.normals) else nan

    def describe(self, cause: str | None = None) -> str:
        """`cause` says where the threshold in force came from, if not from the rule."""
        is_chosen = cause is None and self.threshold == self.chosen
        reason = self._rule() if is_chosen else cause or "assigned by hand"
        text = f"Threshold {self.threshold:.4g}: {reason}. {self._promise()}"
        if self.validation and is_chosen:
            figures = " Validation F1 {f1:.3f}, recall {recall:.3f}, AUROC {auroc:.3f}."
            text += figures.format(**self.validation)
        return text

    def _rule(self) -> str:
        share, target = self.defect_share or 0, self.target_false_alarms or 0
        return {
            "best_f1": f"best F1 on validation at {share:.1%} defects",
            "stepping": f"the paper's stepping rule on validation at {share:.1%} defects",
            "false_alarms": f"a false-alarm rate of {100 * target:g}%",
            "unlabelled": "where the model favours a defect, for want of labels to choose by",
            "zero": "the sphere's boundary",
        }[self.rule]

    def _promise(self) -> str:
        known, above = len(self.normals), np.count_nonzero(self.normals > self.threshold)
        if not known:
            return "No real normal wafer was held out, so no false-alarm rate is promised."
        figure = f"{100 * self.false_alarms_at(self.threshold):.1f}"
        if self.presumed:
            return (
                f"It flags about {figure} per 100 of the {known:,} held-out wafers that look "
                f"normal. That is no promised rate, since {self.presumed:,} have no label."
            )
        good = "simulated wafers" if self.simulated else "good wafers"
        low, high = metrics.share_interval(int(above), known)
        return (
            f"Expect {'' if above else 'at most '}{figure} false alarms per 100 {good} "
            f"({100 * low:.1f} to {100 * high:.1f}), going by {count(known, 'held-out normal')}."
        )


def choose_rule(settings: Settings, normals: int, defects: int, presumed: int = 0) -> str:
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
    unsure = normals < MIN_NORMALS or presumed
    return "unlabelled" if settings.gives_odds and unsure else "false_alarms"


def calibrate(
    settings: Settings,
    rule: str,
    normals: np.ndarray,
    defects: np.ndarray,
    train_scores: np.ndarray,
    defect_share: float,
) -> Calibration:
    """From held-out scores. `train_scores` serve the models whose scores are not odds."""
    scores = np.concatenate([normals, defects])
    defective = np.arange(len(scores)) >= len(normals)
    if settings.gives_odds:
        value = float(scale.score(ln(scale.DEFAULT_ODDS), settings.tilt))
    else:
        value = float(train_scores.max())
    target = (settings.false_alarms or DEFAULT_FALSE_ALARMS) if rule == "false_alarms" else None
    if target:
        value = Calibration(rule, value, value, normals).threshold_for(target)
    elif rule == "best_f1" and settings.gives_odds:
        value = thresholds.best_f1_near(value, scores, defective, defect_share)
    elif rule == "best_f1":
        value = metrics.best_f1(scores, defective, defect_share)
    elif rule == "stepping":
        value = thresholds.stepping(train_scores, scores, defective, defect_share)
    elif rule == "zero":
        value = 0.0
    elif len(normals):  # a model that has hardly trained gives high odds to everything
        value = max(value, float(np.quantile(normals, 0.95)))
    both = bool(len(normals) and len(defects))
    return Calibration(
        rule,
        value,
        value,
        normals,
        target_false_alarms=target,
        defect_share=defect_share if both else None,
        validation=metrics.summary(scores, defective, value, defect_share) if both else {},
    )
