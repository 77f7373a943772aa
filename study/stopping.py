"""Ending early and in good order: on Ctrl-C or SIGTERM, on a full disk, or at a time."""

import errno
import re
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path

import typer

from wmocc import WmoccError
from wmocc.cli import note

TIDYING_SECONDS = 15  # for which a second signal is ignored
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def seconds_in(text: str | None) -> float:
    """A time such as 90s, 1.5h or 1h30m. None is no limit."""
    if text is None:
        return inf
    part = r"(\d+(?:\.\d+)?) ?(d|h|min|m|s) ?"
    seconds = sum(float(n) * _SECONDS[unit] for n, unit in re.findall(part, text.lower()))
    if not (seconds and re.fullmatch(f"({part})+", text.lower())):
        raise WmoccError(f"--time is {text!r}. Give it with a unit, such as 90s, 30m or 1h30m.")
    return seconds


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    """Unwind the block, so that it tidies up, and tell the user how to go on."""
    quiet_until = 0.0

    def stop(*_: object) -> None:
        nonlocal quiet_until
        if time.monotonic() > quiet_until:
            quiet_until = time.monotonic() + TIDYING_SECONDS
            raise KeyboardInterrupt

    for each in (signal.SIGINT, signal.SIGTERM):  # a job in the background inherits SIGINT ignored
        signal.signal(each, stop)
    try:
        yield
    except KeyboardInterrupt:
        note("Stopped. Finished trials are kept: run the same command to resume.")
        raise typer.Exit(130) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise WmoccError(
            f"The disk is full ({error.filename or out}). Finished trials are kept: "
            "free some space and run the same command."
        ) from None
