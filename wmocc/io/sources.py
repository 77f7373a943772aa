"""From paths to plain files of known formats: folders are walked, and archives unpacked."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from wmocc.errors import WmoccError
from wmocc.io import archives, formats
from wmocc.io.context import Context, blaming
from wmocc.io.formats import unread

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

MAX_DEPTH = 4  # of archives; a .tar.gz is two


@dataclass(frozen=True)
class Source:
    path: Path
    name: str  # as messages show it
    named: bool  # by the user, and not just found in a folder or an archive
    format: formats.Format | None = None
    opening: bytes = b""

    @property
    def inner(self) -> PurePath:
        """The name less any suffix of compression."""
        name = PurePath(self.name)
        return name.with_suffix("") if name.suffix.lower() in (".gz", ".bz2", ".xz") else name


def find_files(paths: Paths) -> list[Source]:
    """Each file once: in the order given, and in a folder in order of name, w2 before w10."""
    found: dict[str, Source] = {}
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if not isinstance(given, str | os.PathLike):
            raise WmoccError(f"Expected the path of a file or folder, not {type(given).__name__}.")
        path = Path(given).expanduser()
        if not path.exists():
            raise WmoccError(f"{shown(path)} does not exist. Check the path.")
        if not (path.is_dir() or path.is_file()):
            raise WmoccError(f"{shown(path)} is a pipe or a device. Save its data to a file first.")
        real = os.path.realpath(path)
        for file, key in _walk(path, real, set()) if path.is_dir() else [(path, real)]:
            found.setdefault(key, Source(file, shown(file), named=file is path))
    return list(found.values())


def shown(path: Path) -> str:
    """A path as text that can be printed and stored, whatever bytes its name holds."""
    return os.fsencode(path).decode(errors="backslashreplace")


def unpack(source: Source, context: Context, depth: int = 0) -> Iterator[Source]:
    """The files that a source holds, each on disk until the next is asked for."""
    with context.skipping():
        with blaming(source.name):
            source = _recognised(source)
        opening, encoding = source.opening, context.options.encoding
        packed = archives.decompressor(opening) or archives.is_tar(opening)
        packed = packed or (archives.is_zip(opening) and not source.format)
        recoded = encoding and not packed and _is_text(source, encoding)
        misnamed = source.path.suffix.lower() in archives.SUFFIXES  # stdf-convert would believe it
        if not (packed or recoded or (misnamed and source.format)):
            yield source
            return
        if depth >= MAX_DEPTH:
            raise WmoccError(f"{source.name}: Archives are nested too deep. Unpack it first.")
        with tempfile.TemporaryDirectory(prefix="wmocc-") as scratch:
            copy = Path(scratch, "unpacked")
            if packed:
                for each in _contents(source, copy):
                    yield from unpack(each, context, depth + 1)
            else:
                yield _copied(source, copy, encoding if recoded else None)


def _recognised(source: Source) -> Source:
    with source.path.open("rb") as file:
        opening = file.read(formats.OPENING)
    found = formats.recognise(opening)
    if archives.is_zip(opening) and not (found and not found.is_text):
        with zipfile.ZipFile(source.path) as archive:
            found = formats.recognise_zip(archive.namelist())
    return Source(source.path, source.name, source.named, found, opening)


def _is_text(source: Source, encoding: str) -> bool:
    if source.format:
        return source.format.is_text
    wide = source.opening.startswith((b"\xff\xfe", b"\xfe\xff"))
    return wide or not (
        unread.refusal(source.opening) or "\0" in source.opening.decode(encoding, "replace")
    )


def _copied(source: Source, copy: Path, encoding: str | None) -> Source:
    """The file under a name with no suffix, and in UTF-8 if its encoding is given."""
    with blaming(source.name):
        if not encoding:
            return replace(source, path=Path(shutil.copyfile(source.path, copy)))
        try:
            with (
                source.path.open(encoding=encoding, newline="") as text,
                copy.open("w", encoding="utf-8", newline="") as plain,
            ):
                shutil.copyfileobj(text, plain)
        except UnicodeError:
            raise WmoccError(f"It is not {encoding} text. Give another --encoding.") from None
        return _recognised(replace(source, path=copy))


def _contents(source: Source, copy: Path) -> Iterator[Source]:
    with blaming(source.name):
        if opener := archives.decompressor(source.opening):
            with opener(source.path) as packed:
                archives.copy(packed, copy, source.path)
            yield Source(copy, source.name, source.named)
            return
        members = archives.tar_members if archives.is_tar(source.opening) else archives.zip_members
        for name, packed in members(source.path):
            opening = packed.read(formats.OPENING)
            if unread.refusal(opening) and b"\0" in opening[:200] and opening[0] < 0xFE:
                copy.write_bytes(opening)  # enough to name it, where the whole may be gigabytes
            else:
                packed.seek(0)
                archives.copy(packed, copy, source.path)
            yield Source(copy, str(PurePath(source.name, name.lstrip("/"))), named=False)


def _walk(folder: Path, real: str, visited: set[str]) -> Iterator[tuple[Path, str]]:
    """Each file, and its path with links followed."""
    if real in visited:
        return
    visited.add(real)
    with os.scandir(folder) as entries:
        children = sorted(entries, key=lambda child: archives.natural(child.name))
    for child in children:
        if not archives.is_hidden(child.name):
            linked = child.is_symlink()
            key = os.path.realpath(child) if linked else os.path.join(real, child.name)
            if child.is_dir():
                yield from _walk(folder / child.name, key, visited)
            elif child.is_file() or not os.path.exists(child):  # a dead link is reported later
                yield folder / child.name, key
