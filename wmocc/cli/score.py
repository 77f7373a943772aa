"""`wmocc score`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wmocc.cli import judging, outputs
from wmocc.cli.data import Data
from wmocc.cli.input_options import with_read_options
from wmocc.cli.terminal import note, progress
from wmocc.wording import count

if TYPE_CHECKING:
    from wmocc.data.wafers import Wafers

NOTE_EVERY = 50_000  # wafers


@with_read_options
def score(
    folder: judging.Folder,
    data: Data,
    read_options: dict[str, Any],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The CSV to write, or - for standard output.")
    ] = Path("scores.csv"),
    lots: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write a CSV with a verdict on each lot."),
    ] = None,
    report: judging.Report = None,
    threshold: judging.Threshold = None,
    false_alarms: judging.FalseAlarms = None,
    device: judging.Device = "auto",
) -> None:
    """Score wafers and say which to look at."""
    import numpy as np

    from wmocc.data.wafers import Heap
    from wmocc.io import stream
    from wmocc.verdicts import table

    asked = zip((out, lots, report), outputs.of_scoring(), strict=True)
    outputs.check(dict(zip(("--out", "--lots", "--report"), asked, strict=True)))
    judge = judging.load(folder, threshold, false_alarms, device)
    detector, facts, kept, heats = judge.detector, [], Heap(), None
    if report:
        from wmocc.report.heats import Heats

        heats = Heats()

    def pieces() -> Iterator["Wafers"]:
        total = 0
        for piece in stream(data, **read_options):
            facts.append(table.facts(piece))
            if lots or report:
                kept.add(piece)
            if (total := total + len(piece)) % NOTE_EVERY < len(piece):
                note(f"Scoring: {total:,} wafers so far")
            yield piece

    with progress("Scoring"):
        verdicts = detector.verdicts_in(pieces(), heats.add if heats else None, apart=True)
    joined = {name: np.concatenate([each[name] for each in facts]) for name in facts[0]}
    columns = table.scores(joined, verdicts, detector.fingerprint(), detector.threshold_)
    outputs.write_table(out, columns)
    warnings = judging.caveats(judge, columns)
    for line in (*warnings, judge.rule):
        note(line)
    _sum_up(verdicts.defective.tolist(), "wafer", out)
    if not (lots or report):
        return

    wafers = kept.whole()
    found = detector.lots(wafers, verdicts, apart=True)
    if lots:
        outputs.write_table(lots, table.lots(found))
        _sum_up([lot.defective for lot in found], "lot", lots)
    if report:
        from wmocc.report import Digest, score_page
        from wmocc.report.layout import Layout

        with progress("Drawing"):
            layout = Layout(wafers, detector.baselines_.products.frames)
            digest = Digest(wafers, verdicts, found, detector.looks, layout, heats)
            score_page(
                report,
                title=judging.title(data),
                records=digest.records,
                sheet=digest.sheet,
                **judge.for_page(),
                warnings=warnings,
                on_threads=True,
            )
        note(f"Open {report} to see them.")


def _sum_up(flags: list[bool], noun: str, path: Path) -> None:
    where = "" if path == outputs.STANDARD_OUTPUT else f" Wrote {path}."
    note(f"Flagged {sum(flags):,} of {count(len(flags), noun)}.{where}")
