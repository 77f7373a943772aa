"""Which files of a folder are new or changed, and have been written to their end."""

import os
import stat
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from glob import iglob
from pathlib import Path
from typing import NamedTuple

from wmocc.io.sources import Source, find_files, shown

UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".tmp")  # renamed when whole


class Arrival(NamedTuple):
    path: Path
    name: str  # within the folder
    stamp: str  # which changes when it does
    size: int


class Arrivals:
    def __init__(self, folder: Path, settle: float, ignored: Collection[Path]) -> None:
        """A file is ready once it has not changed for `settle` seconds."""
        self._folder, self._settle = folder.resolve(), settle
        self._ignored = {path.resolve() for path in ignored}
        self._quiet_since: dict[Arrival, float] = {}

    def look(self, seen: Mapping[str, str]) -> tuple[list[Arrival], list[Arrival]]:
        """The files whose stamps are not as in `seen`: the ready ones, and the others."""
        now, found, start = time.time(), {}, len(shown(self._folder).rstrip(os.sep)) + 1
        for source in self._files():
            path, name = source.path, source.name[start:]
            if name.lower().endswith(UNFINISHED) or (own := stamp(path)) in ("", seen.get(name)):
                continue
            if path not in self._ignored:
                with suppress(OSError):
                    status = path.stat()
                    arrival = Arrival(path, name, own, status.st_size)
                    # A file server's clock may be ahead of ours.
                    changed = min(max(status.st_mtime, status.st_ctime), now)
                    found[arrival] = self._quiet_since.get(arrival, changed)
        self._quiet_since = found
        busy = _open_for_writing() if found else set()
        ready = {
            each
            for each, since in found.items()
            if now - since >= self._settle and os.path.realpath(each.path) not in busy
        }
        return [each for each in found if each in ready], [e for e in found if e not in ready]

    def wait(self) -> None:
        """Sleep until the files that `look` saw last have had time to settle."""
        latest = max(self._quiet_since.values(), default=0)
        time.sleep(max(latest + self._settle - time.time(), 0) + 0.01)

    def _files(self) -> list[Source]:
        while True:
            with suppress(FileNotFoundError):  # a subfolder went while it was being listed
                return find_files(self._folder)


def stamp(path: Path) -> str:
    """Empty for a file that has gone."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _open_for_writing() -> set[str]:
    """A tester may pause for minutes between wafers. Linux shows this for local processes."""
    found = set()
    for link in iglob("/proc/[0-9]*/fd/*"):
        with suppress(OSError):
            if os.lstat(link).st_mode & stat.S_IWUSR:
                found.add(os.readlink(link))
    return found
