"""Writing that leaves either the old file or the whole new one, and harms no other file."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wmocc.errors import WmoccError

# What a spreadsheet may run, also in full-width characters. A signed number is harmless.
FORMULA = re.compile(r"(?![+-][0-9]+(\.[0-9]+)?\Z)([\t\r\n]|\s*[=+\-@＝＋－＠])")


def check_output(path: Path, kind: str, is_earlier: Callable[[Path], bool]) -> None:
    """Refuse, before any work is done, a path that cannot be written or that holds something else.

    `is_earlier` tells an earlier output of this `kind`, which may be replaced.
    """
    if path.is_dir():
        raise WmoccError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not path.is_file():  # a pipe or a terminal
        return
    if path.exists() and path.stat().st_size and not is_earlier(path):
        raise WmoccError(
            f"{path} exists and is not {kind} from wmocc. Choose another name, or delete it."
        )
    if problem := why_unwritable(path.resolve().parent):
        raise WmoccError(f"{path} cannot be written: {problem}. Choose another path.")
    if path.exists() and not os.access(path, os.W_OK):
        raise WmoccError(f"{path} is read-only. Choose another name, or allow writing to it.")


def why_unwritable(folder: Path) -> str:
    """What stops a file being made there, or in the nearest folder that exists; else nothing."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        return f"{error.strerror} ({nearest})"
    return ""


def begins_with(*openings: bytes) -> Callable[[Path], bool]:
    def test(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(max(map(len, openings))).startswith(openings)

    return test


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    path = Path(path)
    if path.exists() and not path.is_file():  # a pipe or /dev/stdout is written to, not replaced
        yield path
        return
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
            draft = Path(scratch, path.name)
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
    except OSError as error:
        if ".partial-" in str(error.filename):  # a name that the user never gave
            error.filename = str(path)
        raise
