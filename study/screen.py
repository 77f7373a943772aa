"""What the study shows while it runs, on standard error, with Ray's own output kept off it."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

if TYPE_CHECKING:
    from study.execution.placement import Capacity
    from study.execution.trainable import Started
    from study.trials.ledger import Stage

PLAIN_SECONDS = 15  # between lines, where there is no terminal to redraw


class Screen:
    def __init__(self) -> None:
        own = os.fdopen(os.dup(2), "w", errors="replace")  # stays put while `diverted`
        self.console = Console(file=own, markup=False, highlight=False, emoji=False)
        self._said: set[str] = set()

    def note(self, text: str) -> None:
        """Print a line, unless it has been printed before."""
        if text not in self._said:
            self._said.add(text)
            self.console.print(text, soft_wrap=True)

    @contextmanager
    def diverted(self, log: Path) -> Iterator[None]:
        """Send what this process and its children print to `log`."""
        with ExitStack() as undo, log.open("a", buffering=1, errors="replace") as file:
            for number in (1, 2):
                undo.callback(os.close, original := os.dup(number))
                undo.callback(os.dup2, original, number)
                os.dup2(file.fileno(), number)
            with redirect_stdout(file):  # or what it buffers would reach the terminal later
                yield

    @contextmanager
    def watching(
        self, title: str, stage: "Stage"
    ) -> Iterator[Callable[["Capacity", list["Started"]], None]]:
        from study.execution.placement import describe

        began, before = time.monotonic(), stage.counts.total()
        shown, shown_at = before, 0.0
        columns = TextColumn(title), BarColumn(16), MofNCompleteColumn()
        bar = Progress(
            *columns,
            TextColumn("{task.description}", markup=False),
            console=self.console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            refresh_per_second=2,
            disable=not self.console.is_terminal,
        )
        task = bar.add_task("starting workers", total=stage.total, completed=before)

        def watch(capacity: "Capacity", running: list["Started"]) -> None:
            nonlocal shown, shown_at
            if capacity.now:
                self.note(
                    f"Running {capacity.now} at a time, each with {describe(capacity.trial)}."
                )
            else:
                self.note(f"Waiting for a node with {describe(capacity.trial)}.")
            if any(each.idle_gpu for each in running):
                self.note(
                    "torch cannot use the GPUs here. Install its CUDA build or give --gpus 0."
                )
            for reason in stage.failures[:5]:
                self.note(f"A trial failed: {reason}")

            now, done = time.monotonic(), stage.counts.total()
            parts = [f"{n} {state}" for state in ("pruned", "failed") if (n := stage.counts[state])]
            for best in stage.best[:1]:
                parts.insert(0, f"best F1 {best.value:.4f} ({best.user_attrs['job']['name']})")
            if done > before and stage.left:
                left = (now - began) / (done - before) * stage.left
                parts.append(f"{timedelta(seconds=round(left))} left")
            status = ", ".join(parts) or f"{len(running)} running"
            bar.update(task, completed=done, description=status)
            if bar.disable and done > shown and (now - shown_at > PLAIN_SECONDS or not stage.left):
                self.note(f"{title} {done}/{stage.total}: {status}")
                shown, shown_at = done, now

        with bar:
            yield watch
