"""One detector's figures, for the pages and for MLflow. None uses pyplot or needs closing."""

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

from wmocc import wording
from wmocc.data.wafers import Wafers
from wmocc.evaluation import Evaluation
from wmocc.evaluation.metrics import from_rates, rates
from wmocc.report.palette import AMBER, BLUE, INK, MUTED, ORANGE, RULE, SKY
from wmocc.report.scale import score_axis

STYLE: dict = {
    "axes.axisbelow": True,
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "grid.color": "#edf0f3",
    "legend.frameon": False,
    "text.color": INK,
    "text.parse_math": False,  # a label may hold dollar signs
    "xtick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.color": RULE,
    "ytick.labelcolor": MUTED,
}
LINES = {
    "f1": (INK, "-"),
    "precision": (BLUE, "--"),
    "recall": (ORANGE, "-."),
    "accuracy": (AMBER, ":"),
}


def figures(wafers: Wafers, scores: np.ndarray, evaluation: Evaluation) -> dict[str, Figure]:
    """The figures by name: `confusion`, `threshold` and, if there are defects, `patterns`."""
    found = {
        "confusion": confusion(evaluation),
        "threshold": against_threshold(wafers, scores, evaluation),
    }
    return found | ({"patterns": pattern_recall(evaluation)} if evaluation.patterns else {})


@rc_context(STYLE)
def confusion(evaluation: Evaluation) -> Figure:
    """Counts of wafers, shaded by their share of the row."""
    names = [["passed", "false_alarms"], ["missed", "caught"]]
    counts = np.array([[evaluation.confusion[name] for name in row] for row in names])
    totals = counts.sum(axis=1)
    shares = counts / np.maximum(totals, 1)[:, None]
    figure = Figure((3.7, 2.9))
    axes = figure.subplots()
    axes.pcolormesh(shares, cmap="Blues", vmin=-0.05, vmax=1.2, edgecolors="white", linewidth=3)
    for (row, column), share in np.ndenumerate(shares):
        style: dict = {"ha": "center", "color": "white" if share > 0.65 else INK}
        detail = f"{share:.1%} {names[row][column].replace('_', ' ')}" if totals[row] else ""
        axes.text(column + 0.5, row + 0.5, f"{counts[row, column]:,}", size=15, **style)
        axes.text(column + 0.5, row + 0.68, detail, size=8.5, **style)
    axes.set_xticks([0.5, 1.5], ["Not flagged", "Flagged"])
    axes.set_yticks([0.5, 1.5], ["Normal", "Defective"], rotation=90, va="center")
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    return figure


@rc_context(STYLE)
def pattern_recall(evaluation: Evaluation) -> Figure:
    patterns, places = evaluation.patterns.values(), range(len(evaluation.patterns))
    figure = Figure((6.2, 0.7 + 0.275 * len(patterns)))
    axes = figure.subplots()
    axes.barh(places, 1, 0.62, color="#edf0f3")
    axes.barh(places, [each["recall"] for each in patterns], 0.62, color=BLUE)
    names = [name if len(name) <= 32 else name[:31] + "…" for name in evaluation.patterns]
    axes.set_yticks(places, names, color=INK)
    columns = {
        "Recall": [wording.percent(each["recall"]) for each in patterns],
        "AUROC": [wording.figure(each["auroc"]) for each in patterns],
        "Wafers": [f"{each['count']:,}" for each in patterns],
    }
    for number, (heading, cells) in enumerate(columns.items(), 1):
        for row, cell in enumerate([heading, *cells], -1):
            style: dict = {"ha": "right", "va": "center", "color": MUTED if row < 0 else INK}
            axes.annotate(cell, (1, row), (46 * number, 0), textcoords="offset points", **style)
    axes.set(xlim=(0, 1), ylim=(len(patterns) - 0.5, -1.3))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return figure


@rc_context(STYLE)
def against_threshold(wafers: Wafers, scores: np.ndarray, evaluation: Evaluation) -> Figure:
    """The metrics at each threshold, above the scores of each class."""
    known = wafers.is_labelled
    scores, defective = np.asarray(scores, float)[known], wafers.is_defective[known]
    thresholds, is_log = score_axis(scores, evaluation.threshold, 241)
    recall, alarms = rates(scores, defective, thresholds)
    figure = Figure((10, 4))
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[5, 2])
    if evaluation.defects and evaluation.normals:
        curves = from_rates(recall, alarms, evaluation.defect_share)
        curves["precision"][recall + alarms == 0] = np.nan  # nothing is flagged
        for name, (colour, dashes) in LINES.items():
            top.plot(thresholds, curves[name], dashes, c=colour, label=wording.METRIC_NAMES[name])
    elif evaluation.defects:
        top.plot(thresholds, recall, c=ORANGE, label="Recall")
    else:
        top.plot(thresholds, alarms, c=BLUE, label="False alarms")
    for name, rows, look in (
        ("Normal", ~defective, {"color": SKY, "fill": True}),
        ("Defective", defective, {"color": ORANGE, "linewidth": 1.5}),
    ):
        if rows.any():
            counts = np.histogram(scores[rows].clip(thresholds[0]), thresholds[::3])[0]
            bottom.stairs(counts / rows.sum(), thresholds[::3], label=name, **look)
    for axes in (top, bottom):
        axes.axvline(evaluation.threshold, c=MUTED, linewidth=1)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    top.text(evaluation.threshold, 1.04, f"Threshold {evaluation.threshold:.4g}", ha="center")
    top.set(ylim=(0, 1.02), xlim=thresholds[[0, -1]], xscale="log" if is_log else "linear")
    top.grid(axis="y")
    bottom.set(xlabel="Score (log scale)" if is_log else "Score", ylabel="Wafers", yticks=[])
    bottom.xaxis.set_major_formatter("{x:g}")
    bottom.xaxis.set_minor_formatter(NullFormatter())
    return figure
