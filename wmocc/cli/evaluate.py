"""`wmocc evaluate`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wmocc.cli import judging, outputs
from wmocc.cli.data import Data
from wmocc.cli.input_options import with_read_options
from wmocc.cli.terminal import note, progress
from wmocc.errors import WmoccError
from wmocc.wording import printable

if TYPE_CHECKING:
    from wmocc.evaluation import Breakdown, Evaluation

PIECE = 16_384  # wafers between updates of the progress bar
PRODUCTS = 20  # rows in the terminal


@with_read_options
def evaluate(
    folder: judging.Folder,
    data: Data,
    read_options: dict[str, Any],
    defect_share: Annotated[
        float | None,
        typer.Option(metavar="S", help="Weight the metrics to this share, not the data's own."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not tables.")] = False,
    report: judging.Report = None,
    threshold: judging.Threshold = None,
    false_alarms: judging.FalseAlarms = None,
    device: judging.Device = "auto",
) -> None:
    """Measure a detector against labelled wafers that it was not fitted on."""
    judging.check_share("--defect-share", defect_share)
    outputs.check({"--report": (report, outputs.page("Evaluation"))})
    judge = judging.load(folder, threshold, false_alarms, device)

    import numpy as np

    from wmocc import evaluation, wording
    from wmocc.io import read

    wafers = read(data, **read_options)
    labelled, scores = np.flatnonzero(wafers.is_labelled), np.full(len(wafers), np.nan)
    if not len(labelled):
        raise WmoccError(
            f"No wafer in {judging.title(data)} has a label. "
            "Give a table of them with --labels, or use `wmocc score`."
        )
    patterns = np.full(len(wafers), "", object)
    flagged = np.zeros(len(wafers), bool)
    with progress("Scoring", len(labelled)) as on_progress:
        for first in range(0, len(labelled), PIECE):
            on_progress(first)
            rows = labelled[first : first + PIECE]
            found = judge.detector.verdicts(wafers.take(rows))
            scores[rows], flagged[rows], patterns[rows] = (
                found.score,
                found.defective,
                found.pattern,
            )
    names = list(judge.detector.scorer_.describer.names)
    detail = evaluation.breakdown(wafers, scores, flagged, patterns, names)
    result = evaluation.evaluate(wafers, scores, judge.detector.threshold_, defect_share)
    both = result.defects and result.normals
    baselines = evaluation.baselines(wafers, wafers, defect_share) if both else {}

    exposure = judge.detector.exposure_weight > 0
    notes = [*judge.warnings, judge.rule]
    said = [*evaluation.caveats(result), *notes, *([wording.EXPOSURE] if exposure else [])]
    if as_json:
        figures = _flat(result) | detail.to_dict()
        figures["baselines"] = {name: _flat(each) for name, each in baselines.items()}
        print(json.dumps(figures | {"notes": said}, indent=2, allow_nan=False))
    else:
        _show(result, baselines)
        _show_detail(detail)
    for line in said:
        note(line)
    if report:
        from wmocc.report import evaluation_page

        evaluation_page(
            report,
            title=judging.title(data),
            wafers=wafers,
            scores=scores,
            evaluation=result,
            baselines=baselines,
            exposure=exposure,
            notes=notes,
            breakdown=detail,
        )
        note(f"Open {report} for the figures and the worst mistakes.")


def _flat(result: "Evaluation") -> dict[str, Any]:
    fields = result.to_dict()
    return fields.pop("metrics") | fields


def _show(result: "Evaluation", baselines: dict[str, "Evaluation"]) -> None:
    from wmocc.wording import METRIC_NAMES, count, figure, span

    print(f"{count(result.normals, 'normal wafer')} and {count(result.defects, 'defective one')}.")
    if baselines:
        print(f"Accuracy, precision and F1 are for a mix with {result.defect_share:.1%} defects.")
    columns = [
        each.metrics | {"false_alarms": each.false_alarms, "same_grid": each.same_grid_auroc}
        for each in (result, *baselines.values())
    ]
    names = METRIC_NAMES | {"same_grid": "Same-grid AUROC", "false_alarms": "False alarms"}
    rows = []
    for key, name in names.items():
        own, *others = (figure(column[key]) for column in columns)
        if own != figure(None):
            rows.append(
                [name, own, span(result.intervals[key]) if key != "same_grid" else "", *others]
            )
    _table(["Metric", "Detector", "95% interval", *baselines], rows)
    if result.patterns:
        rows = [
            [name, f"{each['count']:,}", figure(each["recall"]), figure(each["auroc"])]
            for name, each in result.patterns.items()
        ]
        _table(["Pattern", "Wafers", "Recall", "AUROC"], rows)


def _show_detail(detail: "Breakdown") -> None:
    from wmocc.wording import count, figure

    rows = [
        [name, f"{each['normals']:,}", f"{each['defects']:,}"]
        + [figure(each[key]) for key in ("recall", "false_alarms", "auroc")]
        for name, each in detail.products.items()
    ]
    _table(["Product", "Normals", "Defects", "Recall", "False alarms", "AUROC"], rows[:PRODUCTS])
    if len(rows) > PRODUCTS:
        print(f"And {count(len(rows) - PRODUCTS, 'smaller product')}, in --json and --report.")
    if naming := detail.naming:
        print(
            f"Names of {count(naming.wafers, 'flagged defect')}: accuracy "
            f"{figure(naming.accuracy)}, macro-F1 {figure(naming.macro_f1)}."
        )
        rows = [
            [label, *(f"{row[name]:,}" if name in row else "" for name in naming.names)]
            for label, row in naming.confusion.items()
        ]
        _table(["Label / name", *naming.names], rows)


def _table(headings: list[str], rows: list[list[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    right = (Column(heading, justify="right") for heading in headings[1:])
    table = Table(headings[0], *right, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(printable(cell, "") for cell in row))
    # However wide the table is, since fitting it to the terminal would cut names and figures.
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)
