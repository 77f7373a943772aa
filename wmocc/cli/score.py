"""`wmocc score`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from wmocc.cli import judging
from wmocc.cli.data import Data
from wmocc.cli.input_options import with_read_options
from wmocc.cli.terminal import note, progress
from wmocc.errors import WmoccError
from wmocc.io.outputs import replacing
from wmocc.wording import count

NOTE_EVERY = 50_000  # wafers


@with_read_options
def score(
    folder: judging.Folder,
    data: Data,
    read_options: dict[str, Any],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The CSV to write, or - for standard output.")
    ] = Path("scores.csv"),
    report: judging.Report = None,
    threshold: judging.Threshold = None,
    false_alarms: judging.FalseAlarms = None,
) -> None:
    """Score wafers and say which to look at."""
    for option, output in (("--out", out), ("--report", report)):
        judging.check_output(option, output, [folder, *data, read_options.get("labels")])
    if report and report.resolve() == out.resolve():
        raise WmoccError(f"--out and --report are both {out}. Give each its own file.")
    judge = judging.load(folder, threshold, false_alarms)

    import numpy as np

    from wmocc.data.wafers import Wafers
    from wmocc.io import stream
    from wmocc.verdicts.table import ScoresWriter

    total, flagged, kept = 0, 0, []
    with _opened(out) as file, progress("Scoring"):
        table = ScoresWriter(file)
        for wafers, scores in judge.scored(stream(data, **read_options)):
            table.write(wafers, scores, judge.threshold)
            total, flagged = total + len(wafers), flagged + int((scores > judge.threshold).sum())
            if total % NOTE_EVERY < len(wafers):
                note(f"Scoring: {total:,} wafers so far")
            if report:
                kept.append((wafers, scores))
    for line in (*judge.warnings, judge.rule):
        note(line)
    where = "" if out == Path("-") else f" Wrote {out}."
    note(f"Flagged {flagged:,} of {count(total, 'wafer')}.{where}")

    if report:
        from wmocc.report import score_page

        with progress("Drawing", 1) as on_progress:
            score_page(
                report,
                title=judging.title(data),
                wafers=Wafers.concatenate([wafers for wafers, _ in kept]),
                scores=np.concatenate([scores for _, scores in kept]),
                threshold=judge.threshold,
                explain=judge.detector.explain,
                false_alarms_at=judge.detector.false_alarms_at,
                rule=judge.rule,
                exposure=judge.detector.exposure_weight > 0,
                warnings=judge.warnings,
                on_progress=on_progress,
            )
        note(f"Open {report} to see them.")


@contextmanager
def _opened(out: Path) -> Iterator[TextIO]:
    if out == Path("-"):
        yield sys.stdout
        return
    with replacing(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file
