"""What one read shares among its files: options, notes, counts and progress."""

import csv
import logging
import lzma
import re
import struct
import tarfile
import time
import tokenize
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from wmocc.errors import WmoccError
from wmocc.io.options import LEFT_OUT, ReadOptions

log = logging.getLogger("wmocc")
_PROGRESS_SECONDS = 5
_BROKEN = (
    *(ValueError, EOFError, OSError, RuntimeError, SyntaxError, tokenize.TokenError),
    *(csv.Error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, struct.error, zlib.error),
)


class NotWafers(WmoccError):
    """A file of something else: an error if it was named, a note if it only lay in a folder."""


@dataclass
class Context:
    options: ReadOptions
    bin_one_passes: bool = False  # known to the caller, so not to be doubted
    file: str = ""  # the one being read, as messages name it
    stem: str = ""  # its name less folders and suffixes, for a wafer that has no other
    files: int = 0
    skipped: list[str] = field(default_factory=list)
    left_out: int = 0  # by `--skip-broken`
    retests: int = 0
    bins: Counter[tuple[str, bool]] = field(default_factory=Counter)  # (bin, passes): results
    assumed: Counter[bool] = field(default_factory=Counter)  # results by "bin 1 passes", likewise
    codes: dict[str, dict[str, int]] = field(default_factory=dict)  # each plane's names, from 1
    spellings: dict[str, str] = field(default_factory=dict)  # each label as first written
    notes: list[str] = field(default_factory=list)
    done: float = 0.0  # the share of all bytes in earlier files
    share: float = 1.0  # and in this one
    _remarks: dict[str, set[str]] = field(default_factory=dict)
    _shown: float = field(default_factory=time.monotonic)

    def note(self, text: str) -> None:
        self.notes.append(text)
        log.info(text)

    def remark(self, text: str) -> None:
        """Note something about this file, but not again for each of a thousand like it."""
        if text not in self._remarks:
            self.note(f"{self.file}: {text}")
        self._remarks.setdefault(text, set()).add(self.file)

    @contextmanager
    def skipping(self, kept: Callable[[], int] = int) -> Iterator[None]:
        """Under `--skip-broken`, turn a refusal into a warning. `kept` counts what was read."""
        try:
            yield
        except WmoccError as error:
            if not self.options.skip_broken:
                raise
            self.left_out += 1
            part = f"all but {kept():,} of the wafers in " if kept() else ""
            self.notes.append(f"Left out {part}{' '.join(str(error).splitlines())}")
            log.warning(self.notes[-1], extra={LEFT_OUT: True})

    def count_remarks(self) -> None:
        for text, files in self._remarks.items():
            if len(files) > 1:
                self.note(f"In {len(files):,} files in all: {text}")

    def progress(self, fraction: float) -> None:
        """Say every few seconds how far the read is, given how far this file is."""
        if time.monotonic() - self._shown > _PROGRESS_SECONDS:
            self._shown = time.monotonic()
            log.info(f"Reading {self.file}: {self.done + self.share * fraction:.0%} of the data")


@contextmanager
def blaming(file: str) -> Iterator[None]:
    """Turn what goes wrong in a file into a user's error that names it."""
    try:
        yield
    except WmoccError as error:
        raise type(error)(f"{file}: {error}") from None
    except MemoryError:
        raise WmoccError(f"{file}: It does not fit in memory. Split it, if it is whole.") from None
    except _BROKEN as error:
        if isinstance(error, OSError) and error.errno:
            raise WmoccError(f"{file}: {error.strerror}.") from None
        raise WmoccError(f"{file}: {broken(error)}") from None


def broken(cause: object) -> WmoccError:
    detail = re.sub(
        r"\W*\bb['\"].*|[^ -~]|\\x\w\w", "", str(cause).partition("\n")[0]
    )  # no raw bytes
    detail = detail[:120].rstrip(". ") or "it cannot be parsed"
    return WmoccError(f"The file is cut short or broken ({detail}). Copy or export it again.")
