"""The study's notes, on standard error, with Ray's own output kept off it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path

from rich.console import Console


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
