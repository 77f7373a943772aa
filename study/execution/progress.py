"""How far a stage has come: a bar on a terminal, and elsewhere a line now and then."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from study.execution.placement import Capacity, describe
from study.execution.screen import Screen
from study.trials.events import Started
from study.trials.records import ENDED
from study.trials.stage import Stage

PLAIN_SECONDS = 15  # between lines, where there is no terminal to redraw


@contextmanager
def watching(
    screen: Screen, title: str, stage: Stage
) -> Iterator[Callable[[Capacity, list[Started]], None]]:
    began, before = time.monotonic(), stage.counts.total()
    shown, shown_at = before, 0.0
    columns = TextColumn(title), BarColumn(16), MofNCompleteColumn()
    bar = Progress(
        *columns,
        TextColumn("{task.description}", markup=False),
        console=screen.console,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        refresh_per_second=2,
        disable=not screen.console.is_terminal,
    )
    task = bar.add_task("starting workers", total=stage.total, completed=before)

    def watch(capacity: Capacity, running: list[Started]) -> None:
        nonlocal shown, shown_at
        if capacity.now:
            screen.note(f"Running {capacity.now} at a time, each with {describe(capacity.trial)}.")
        else:
            screen.note(f"Waiting for a node with {describe(capacity.trial)}.")
        for each in running:
            if each.gpu_problem:
                screen.note(f"Trials on {each.host} run on the CPU. {each.gpu_problem}")
        for warning in stage.warnings:
            screen.note(warning)
        for reason in stage.failures[:5]:
            screen.note(f"A trial failed: {reason}")

        now, done = time.monotonic(), stage.counts.total()
        parts = [f"{n} {state}" for state in ENDED[1:] if (n := stage.counts[state])]
        for best in stage.best[:1]:
            parts.insert(0, f"best F1 {best.f1:.4f} ({best.job.name})")
        if done > before and stage.left:
            left = (now - began) / (done - before) * stage.left
            left = max(0, min(left, stage.closes() - time.time()))
            parts.append(f"{timedelta(seconds=round(left))} left")
        status = ", ".join(parts) or f"{len(running)} running"
        bar.update(task, completed=done, description=status)
        if bar.disable and done > shown and (now - shown_at > PLAIN_SECONDS or not stage.left):
            screen.note(f"{title} {done}/{stage.total}: {status}")
            shown, shown_at = done, now

    with bar:
        yield watch
