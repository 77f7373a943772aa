"""`wmocc watch`."""

import shutil
import time
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wmocc.cli import judging, outputs
from wmocc.cli.input_options import with_read_options
from wmocc.cli.terminal import note
from wmocc.errors import WmoccError
from wmocc.io.outputs import replacing
from wmocc.wording import count, some

if TYPE_CHECKING:
    from wmocc.watch import State

NEWLY_FLAGGED = 3  # the exit code
LISTED = 20  # lots with new flags, and files that are left out, get a line each
SCORES, LOTS, PAGE = "scores.csv", "lots.csv", "report.html"


@with_read_options
def watch(
    detector: judging.Folder,
    folder: Annotated[Path, typer.Argument(help="The folder in which tester files arrive.")],
    read_options: dict[str, Any],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help=f"The folder for {SCORES}, {LOTS} and {PAGE}.")
    ],
    once: Annotated[
        bool,
        typer.Option("--once", help="Look once, and exit with 3 if anything is newly flagged."),
    ] = False,
    every: Annotated[float, typer.Option(metavar="SECONDS", help="The time between looks.")] = 1.0,
    settle: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long a file must go unchanged.")
    ] = 2.0,
    threshold: judging.Threshold = None,
    false_alarms: judging.FalseAlarms = None,
    device: judging.Device = "auto",
) -> None:
    """Score each new file of a folder, and keep the tables and the page up to date."""
    for option, seconds in {"--every": every, "--settle": settle}.items():
        if not (isfinite(seconds) and seconds >= 0):
            raise WmoccError(f"{option} is {seconds:g}. Give a number of seconds, 0 or more.")
    if not folder.is_dir():
        raise WmoccError(f"{folder} is not a folder. Give the one in which files arrive.")
    if out.exists() and not out.is_dir():
        raise WmoccError(f"--out {out} is a file. Give a folder.")
    if "labels" in read_options:
        raise WmoccError("`wmocc watch` takes no --labels. Give them to `fit` or `evaluate`.")
    _check(out)
    judge = judging.load(detector, threshold, false_alarms, device)

    from wmocc.io.reader import context_for
    from wmocc.watch import Arrivals, Intake, State

    context_for(read_options)  # which refuses a bad option now
    arrivals = Arrivals(folder, settle, [out / name for name in (SCORES, LOTS, PAGE)])
    with State.open(out) as state:
        for line in (*judge.warnings, judge.rule):
            note(line)
        if not once:
            note(f"Watching {folder}. Stop with Ctrl+C.")
        intake = Intake(state, judge.detector, read_options, folder)
        # Broken files get one more try at the start, since an option may be what they lacked.
        seen = state.stamps() | dict.fromkeys(state.problems(), "")
        listed: dict[str, str] = {}
        while True:
            ready, waiting = arrivals.look(seen)
            if once and waiting:
                arrivals.wait()
                ready, waiting = arrivals.look(seen)
            if ready:
                if judged := intake.take(ready):
                    note(f"Scored {count(judged, 'wafer')}.")
                seen = state.stamps()
            listed = _list_problems(state, folder, listed)
            has_news = _publish(state, judge, out, judging.title([folder]))
            if once:
                if waiting:
                    note(f"Still being written: {some([each.name for each in waiting])}.")
                raise typer.Exit(NEWLY_FLAGGED if has_news else 0)
            time.sleep(every)


def _check(out: Path) -> None:
    for name, kind in zip((SCORES, LOTS, PAGE), outputs.of_scoring(), strict=True):
        outputs.check({"--out": (out / name, kind)})


def _list_problems(state: "State", folder: Path, listed: dict[str, str]) -> dict[str, str]:
    """Say which files are left out, unless that is in `listed` already."""
    with state.transaction:
        for name in state.problems():
            if "\\x" not in name and not (folder / name).exists():  # \x: a name that is not UTF-8
                state.forget(name)
    problems = state.problems()
    _note_some([f"Not read: {said}" for name, said in problems.items() if listed.get(name) != said])
    return problems


def _publish(state: "State", judge: judging.Judge, out: Path, title: str) -> bool:
    """Write the outputs if they are behind the state. Return whether anything is newly flagged."""
    from wmocc.history import column
    from wmocc.report import score_page
    from wmocc.verdicts import table

    unread = list(state.problems().values())
    current = [judge.rule, unread]
    if state["published"] == current and all((out / n).exists() for n in (SCORES, LOTS, PAGE)):
        return False
    _check(out)
    for draft in out.glob(".partial-*"):  # of a process that was killed
        if {path.name for path in draft.iterdir()} <= {SCORES, LOTS, PAGE}:
            shutil.rmtree(draft)
    for name, header in {SCORES: table.SCORES, LOTS: table.LOTS}.items():
        with replacing(out / name) as path, path.open("w", encoding="utf-8", newline="") as file:
            file.write(",".join(header) + "\n")
            file.writelines(state.lines(name.removesuffix(".csv")))
    lots = state.lots()
    numbers, records = list(lots), list(lots.values())
    columns = {name: column(records, name) for name in ("product", "lot", "wafer", "step")}
    columns["coverage"] = column(records, "coverage", float)
    columns["has_baseline"] = column(records, "has_baseline", bool)
    score_page(
        out / PAGE,
        title=title,
        records=records,
        sheet=lambda lot, number: state.sheet(numbers[lot], number),
        **judge.for_page(),
        warnings=judging.caveats(judge, columns),
        unread=unread,
    )
    news, flagged = state["news"] or [], sum(each.lot["flagged"] for each in records)
    _note_some([f"New: {line}" for line in news])
    note(f"Flagged {flagged:,} of {count(len(columns['lot']), 'wafer')} so far. See {out / PAGE}.")
    with state.transaction:
        state["published"], state["news"] = current, []
    return bool(news)


def _note_some(lines: list[str]) -> None:
    for line in lines[:LISTED]:
        note(line)
    if len(lines) > LISTED:
        note(f"And {len(lines) - LISTED:,} more, which the page shows.")
