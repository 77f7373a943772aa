"""What the search gained over the control, and how far that can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan

from study.data import Data
from study.trials.records import Record
from study.trials.testing import Result
from wmocc.evaluation import (
    from_rates,
    interval,
    resampled_metrics,
    resampled_units,
    share_interval,
)
from wmocc.wording import count

TOO_UNSURE = 0.02  # of validation F1
_EXCEPT = ", except where the space fixes others"


@dataclass(frozen=True)
class Gain:
    f1: float  # on the test split: the winner's less the control's
    interval: tuple[float, float]  # 95%


def gain(winner: Result, control: Result, data: Data) -> Gain:
    """Both see the same resamples, so the wafers that both get wrong add no noise."""
    units, _ = resampled_units(data.test.lot)
    (ours, our_draws), (theirs, their_draws) = (
        resampled_metrics(
            each.scores, data.test.is_defective, each.evaluation.threshold, data.defect_share, units
        )
        for each in (winner, control)
    )
    low, high = interval(our_draws["f1"] - their_draws["f1"])
    return Gain(ours["f1"] - theirs["f1"], (-1, 1) if isnan(low) else (low, high))


def sentence(winner: Result, control: Result | None, gained: Gain | None, fixed: list[str]) -> str:
    """`fixed` names the settings in which the space has moved the control off the defaults."""
    name, f1 = winner.finalist.name, winner.evaluation.metrics["f1"]
    defaults = f"the control (the default settings{_EXCEPT * bool(fixed)})"
    if not (control and gained):
        return f"{name} won, with test F1 {f1:.4f}. There is no control to compare it with."
    if winner is control:
        return (
            f"The search gained nothing: no trial beat {defaults} on validation. "
            f"The winner is the control, with test F1 {f1:.4f}."
        )
    low, high = gained.interval
    figures = (
        f"test F1 {f1:.4f} against {control.evaluation.metrics['f1']:.4f}, a difference of "
        f"{gained.f1:+.4f} (95% interval {low:+.4f} to {high:+.4f})"
    )
    if low > 0:
        return f"{name} gained on {defaults}: {figures}."
    if high < 0:
        return f"The search gained nothing. {name} led on validation, but has {figures}."
    return (
        f"The search gained nothing that stands out from chance. {name} beat {defaults} on "
        f"validation, and has {figures}."
    )


def too_small(complete: Sequence[Record], data: Data) -> str | None:
    """A warning, if the best two trials tie or lie within a wide margin of error."""
    if len(complete) < 2:
        return None
    best, second, *_ = sorted(complete, key=lambda each: -each.f1)
    defects = int(data.validation.is_defective.sum())
    normals, share = len(data.validation) - defects, data.defect_share
    recall = best.validation["recall"]
    alarms = 1 - (best.validation["accuracy"] - share * recall) / (1 - share)
    worst = (
        share_interval(recall * defects, defects)[0],
        share_interval(alarms * normals, normals)[1],
    )
    margin = best.f1 - float(from_rates(*worst, share)["f1"])
    tied = sum(each.f1 == best.f1 for each in complete)
    if tied < 3 and margin <= max(TOO_UNSURE, best.f1 - second.f1):
        return None
    ties = f"{tied} trials tie for the best F1" if tied > 1 else ""
    unsure = f"the best F1 could be {margin:.2f} too high" if margin > TOO_UNSURE else ""
    return (
        f"Validation is too small to tell the trials apart. With {count(defects, 'defect')} and "
        f"{count(normals, 'normal wafer')}, {', and '.join(filter(None, [ties, unsure]))}. "
        "The winner may owe its place to luck: label more wafers."
    )
