"""What every command shares: notes, progress and errors, all on standard error."""

import atexit
import gc
import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wmocc.errors import WmoccError
from wmocc.wording import printable


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def run(app: Callable[[], object]) -> None:
    """Run a command, showing the `wmocc` logger's notes and users' errors as plain lines."""
    log = logging.getLogger("wmocc")
    log.handlers, log.propagate = [_Notes()], False
    log.setLevel(logging.INFO)
    # Otherwise much of a short run goes on searching the libraries' modules for garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Unwinding removes half-written files and unpacked archives; dying on the spot would not.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except WmoccError as error:
        note(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        note(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}")
        sys.exit(1)


@contextmanager
def progress(title: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount done: a bar on a terminal, else a line a quarter."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(title, total=total)
            yield lambda done: bar.update(task, completed=done)
        return
    quarters = 0

    def plain(done: float) -> None:
        nonlocal quarters
        if total and quarters < (reached := int(4 * done / total)) < 4:
            quarters = reached
            note(f"{title}: {25 * reached}%")

    yield plain
