"""Ending early and in good order: on Ctrl-C, on SIGTERM, or on a full disk."""

import errno
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from wmocc import WmoccError
from wmocc.cli import note

TIDYING_SECONDS = 15  # for which a second signal is ignored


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
