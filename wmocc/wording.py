"""Words and number formats that the pages and the terminal share."""

from math import isnan
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wmocc.evaluation import Evaluation

METRIC_NAMES = {
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "accuracy": "Accuracy",
    "auroc": "AUROC",
}
EXPOSURE = (
    "The detector learnt from synthetic defects, whose families were chosen knowing WM-811K's "
    "classes. Patterns unlike those may be caught less often."
)


def figure(value: float | None) -> str:
    return "–" if value is None or isnan(value) else f"{value:.3f}"


def percent(value: float) -> str:
    return "–" if isnan(value) else f"{value:.1%}"


def span(interval: tuple[float, float], form: Any = figure) -> str:
    """Empty if all resamples agree, as with no mistakes at all: that shows no certainty."""
    low, high = interval
    return f"{form(low)} to {form(high)}" if low < high else ""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def setting(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(setting, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def caveats(evaluation: "Evaluation") -> list[str]:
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
