"""Archives and compressed files, known by their content and unpacked within limits."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import IO, Any

from wmocc.errors import WmoccError

MAX_UNPACKED = 16 << 30
MAX_RATIO, ANY_RATIO_BELOW = 500, 256 << 20
SUFFIXES = (".gz", ".bz2", ".xz", ".tgz", ".zip", ".tar")
_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}

Members = Iterator[tuple[str, IO[bytes]]]


def decompressor(opening: bytes) -> Callable[..., IO[bytes]] | None:
    return _COMPRESSED.get(opening[:3])


def is_zip(opening: bytes) -> bool:
    return opening.startswith((b"PK\3\4", b"PK\5\6"))


def is_tar(opening: bytes) -> bool:
    return opening[257:262] == b"ustar"


def zip_members(path: Path) -> Members:
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and not is_hidden(m.filename)]
        check_unpacked(sum(member.file_size for member in members), path)
        for member in sorted(members, key=lambda member: natural(member.filename)):
            try:
                packed = archive.open(member)
            except RuntimeError:  # a password, or a method that zipfile lacks
                raise WmoccError("It is locked or packed in a rare way. Unzip it first.") from None
            with packed:
                yield member.filename, packed


def tar_members(path: Path) -> Members:
    with tarfile.open(path, "r:", errors="backslashreplace") as archive:
        members = [m for m in archive if m.isfile() and not is_hidden(m.name)]
        check_unpacked(sum(member.size for member in members), path)
        with path.open("rb") as file:  # tarfile stops without a word at a header that is cut or bad
            file.seek(archive.offset)
            if file.read(512) != bytes(512):
                raise tarfile.ReadError("it has no end mark")
        for member in sorted(members, key=lambda member: natural(member.name)):
            if packed := archive.extractfile(member):
                yield member.name, packed


def copy(packed: IO[bytes], target: Path, archive: Path) -> None:
    with target.open("wb") as plain:
        while block := packed.read(1 << 22):
            check_unpacked(plain.tell() + len(block), archive)
            plain.write(block)


def check_unpacked(size: int, packed: Path) -> None:
    limit = min(MAX_UNPACKED, max(ANY_RATIO_BELOW, MAX_RATIO * packed.stat().st_size))
    if size > limit:
        raise WmoccError(
            f"It unpacks to over {limit >> 20:,} MiB, the limit for an archive of its size. "
            "If you trust it, unpack it yourself and read that."
        )


def is_hidden(name: str) -> bool:
    parts = PurePath(name).parts
    return any(part != ".." and part.startswith((".", "__MACOSX", "~$")) for part in parts)


def natural(name: str) -> tuple[str, str]:
    """A key that puts w2 before w10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name
