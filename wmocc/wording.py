"""Words and number formats that the pages, the terminal and the readers share."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from math import isnan
from typing import Any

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


def some(names: list[str], limit: int = 5) -> str:
    """The first few names, for a message."""
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(name[:100] for name in names[:limit]) + rest


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """What to say of a misspelt name. Of a dotted one, the last part is the misspelt one."""
    nearest = get_close_matches(str(name).rpartition(".")[2], list(known), n=1, cutoff=0)[0]
    return f"Unknown {kind} {name!r}. The nearest is {nearest!r}."


@lru_cache(4096)
def plain(name: str) -> str:
    """A name less what people vary: X_COORD, x-coord and "X Coord" are one."""
    return re.sub(r"[\W_]", "", name.casefold())


def printable(text: str, kept: str = "\n") -> str:
    """Control characters, as in a lot's name, must not reach the terminal."""
    return "".join(c if c.isprintable() or c in kept else " " for c in text)
