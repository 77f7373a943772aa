"""From paths to wafers."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from wmocc.io import parquet
from wmocc.wafers import Wafers

Paths = str | Path | Iterable[str | Path]


def read(paths: Paths, **options: Any) -> Wafers:
    """The wafers in a file, several files or a folder."""
    return Wafers.concatenate(list(stream(paths, **options)))


def stream(paths: Paths, **options: Any) -> Iterator[Wafers]:
    """The wafers of `read`, in the same order, a piece at a time."""
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        for file in sorted(path.glob("*.parquet")) if path.is_dir() else [path]:
            yield from parquet.pieces(file)
