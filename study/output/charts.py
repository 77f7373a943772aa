"""Figures of a search: validation F1 against the trial's number, and against each setting."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from study.trials.records import Record
from wmocc.report import BLUE, MUTED, ORANGE, STYLE
from wmocc.wording import setting

COLUMNS = 4
F1 = "F1 in the search"
MARKS: dict[str, dict[str, Any]] = {
    "pruned": {"label": "Stopped early", "facecolors": "none", "edgecolors": MUTED, "s": 18},
    "complete": {"label": "Complete", "color": BLUE, "s": 22},
}


def varying(params: Sequence[Mapping[str, Any]]) -> list[str]:
    """The names whose value is not the same throughout."""
    names = dict.fromkeys(name for each in params for name in each)
    return [name for name in names if any(p.get(name) != params[0].get(name) for p in params)]


@rc_context(STYLE)
def history(trials: Sequence[Record]) -> Figure:
    figure = Figure((6.2, 2.7))
    axes = figure.subplots()
    _scatter(axes, trials, [each.number for each in trials])
    if done := sorted((each.number, each.f1) for each in trials if each.state == "complete"):
        numbers, f1 = np.array(done).T
        axes.step(numbers, np.fmax.accumulate(f1), where="post", c=ORANGE, label="Best so far")
    axes.set(xlabel="Trial", ylabel=F1)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside upper left", ncols=3)
    return figure


@rc_context(STYLE)
def against_settings(trials: Sequence[Record], names: Sequence[str]) -> Figure:
    rows = ceil(len(names) / COLUMNS)
    figure = Figure((10, 0.2 + 2 * rows))
    grid = figure.subplots(rows, COLUMNS, sharey=True, squeeze=False, gridspec_kw={"hspace": 0.1})
    for axes, name in zip(grid.flat, names, strict=False):
        these = [each for each in trials if name in each.params]
        _scatter(axes, these, _places(axes, [each.params[name] for each in these]))
        axes.set_xlabel(name)
    for axes in grid.flat[len(names) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel(F1)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper left", ncols=2)
    return figure


def _places(axes: Axes, values: list[Any]) -> list[float]:
    """Set up the x axis for these values: numbers, in logs if they range widely, or choices."""
    numeric = all(isinstance(v, int | float) and not isinstance(v, bool) for v in values)
    if numeric and len(set(values)) > 5:
        if 0 < 20 * min(values) < max(values):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            axes.xaxis.set_major_locator(MaxNLocator(4))
        return values
    choices = list(dict.fromkeys(map(setting, sorted(values, key=None if numeric else str))))
    tilt: dict = {"rotation": 30, "ha": "right"} if len("".join(choices)) > 24 else {}
    labels = [each if len(each) <= 18 else each[:17] + "…" for each in choices]
    axes.set_xticks(range(len(choices)), labels, **tilt)
    axes.set_xlim(-0.5, len(choices) - 0.5)
    return [choices.index(setting(each)) for each in values]


def _scatter(axes: Axes, trials: Sequence[Record], places: Sequence[float]) -> None:
    placed = list(zip(places, trials, strict=True))
    for state, look in MARKS.items():
        points = [(x, t.checks[-1].val_f1) for x, t in placed if t.state == state]
        if points:
            axes.scatter(*np.array(points).T, **look)
    axes.grid(axis="y")
