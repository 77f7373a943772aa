"""From paths to plain files: folders are walked, and archives unpacked within limits."""

import bz2
import gzip
import lzma
import os
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import IO, Any

from wmocc.errors import WmoccError
from wmocc.io.context import Context, blaming
from wmocc.io.formats import Format, recognise

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

MAX_UNPACKED = 16 << 30
MAX_RATIO, ANY_RATIO_BELOW = 500, 256 << 20
_OUTPUT = re.compile(
    rb"\W*lot\W+wafer\W+dies\W+failing\W+score\W+defective|\W*product\W+lot\W+step\W+wafers\W+flagged"
    rb"|<!doctype html>"
)
_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True)
class Source:
    path: Path
    name: str  # as messages show it
    named: bool  # by the user, and not just found in a folder or an archive
    format: Format | None = None
    decompressed: int = 0  # how many times
    is_output: bool = False  # of `wmocc score` or `watch`

    @property
    def inner(self) -> PurePath:
        """The name less the suffixes of any compression that has been undone."""
        return PurePath(self.name.rsplit(".", self.decompressed)[0])


def find_files(paths: Paths) -> list[Source]:
    """Each file once: in the order given, and in a folder in order of name, w2 before w10."""
    found: dict[Path, Source] = {}
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if not isinstance(given, str | os.PathLike):
            raise WmoccError(f"Expected the path of a file or folder, not {type(given).__name__}.")
        path = Path(given).expanduser()
        if not path.exists():
            raise WmoccError(f"{path} does not exist. Check the path.")
        if not (path.is_dir() or path.is_file()):
            raise WmoccError(f"{path} is a pipe or a device. Save its data to a file first.")
        for file in _walk(path, set()):
            found.setdefault(file.resolve(), Source(file, shown(file), named=file == path))
    return list(found.values())


def shown(path: Path) -> str:
    """A path as text that can be printed and stored, whatever bytes its name holds."""
    return os.fsencode(path).decode(errors="backslashreplace")


def unpack(source: Source, context: Context, depth: int = 0) -> Iterator[Source]:
    """The files that a source holds, each on disk until the next is asked for."""
    suffix = source.inner.suffix.lower()
    if suffix != ".zip" and suffix not in _COMPRESSED:
        with blaming(source.name), source.path.open("rb") as file:
            opening = file.read(4096)
        format, is_output = recognise(suffix, opening[:4]), bool(_OUTPUT.match(opening))
        yield replace(source, format=format, is_output=is_output)
        return
    if depth > 2:
        raise WmoccError(f"{source.name}: Archives are nested too deep. Unpack it first.")
    with tempfile.TemporaryDirectory(prefix="wmocc-") as scratch:
        copy = Path(scratch, "unpacked")
        if suffix == ".zip":
            inside = _members(source, copy, context)
        else:
            inside = _decompressed(source, copy, _COMPRESSED[suffix])
        for each in inside:
            yield from unpack(each, context, depth + 1)


def check_unpacked(size: int, packed: Path) -> None:
    limit = min(MAX_UNPACKED, max(ANY_RATIO_BELOW, MAX_RATIO * packed.stat().st_size))
    if size > limit:
        raise WmoccError(
            f"It unpacks to over {limit >> 20:,} MiB, the limit for an archive of its size. "
            "If you trust it, unpack it yourself and read that."
        )


def _decompressed(source: Source, copy: Path, opener: Callable[..., Any]) -> Iterator[Source]:
    with blaming(source.name), opener(source.path) as packed:
        _copy(packed, copy, source.path)
    yield replace(source, path=copy, decompressed=source.decompressed + 1)


def _members(source: Source, copy: Path, context: Context) -> Iterator[Source]:
    with blaming(source.name), zipfile.ZipFile(source.path) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and not _hidden(m.filename)]
        check_unpacked(sum(member.file_size for member in members), source.path)
        for member in sorted(members, key=lambda member: _natural(member.filename)):
            name = PurePath(source.name, member.filename.lstrip("/"))
            try:
                packed = archive.open(member)
            except RuntimeError:  # a password, or a method that zipfile lacks
                raise WmoccError("It is locked or packed in a rare way. Unzip it first.") from None
            with packed:
                is_archive = name.suffix.lower() in (".zip", *_COMPRESSED)
                if not (is_archive or recognise(name.suffix, packed.read(4))):
                    context.skipped.append(str(name))
                    continue
                packed.seek(0)
                _copy(packed, copy, source.path)
            yield Source(copy, str(name), named=False)


def _copy(packed: IO[bytes], copy: Path, archive: Path) -> None:
    with copy.open("wb") as plain:
        while block := packed.read(1 << 22):
            check_unpacked(plain.tell() + len(block), archive)
            plain.write(block)


def _walk(path: Path, visited: set[Path]) -> Iterator[Path]:
    if not path.is_dir():
        if path.is_file() or not path.exists():  # a dead link is reported when it is opened
            yield path
    elif path.resolve() not in visited:
        visited.add(path.resolve())
        for child in sorted(path.iterdir(), key=lambda child: _natural(child.name)):
            if not _hidden(child.name):
                yield from _walk(child, visited)


def _hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX", "~$")) for part in PurePath(name).parts)


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name
