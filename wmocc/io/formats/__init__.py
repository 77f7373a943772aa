"""One module for each format, and the table that lists them."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from wmocc.io.context import Context
from wmocc.io.table import Table


@dataclass(frozen=True)
class Format:
    module: str  # in this package, with a function `tables`; imported when a file needs it
    suffixes: tuple[str, ...]
    openings: tuple[bytes, ...] = ()  # the first four bytes, for a file with another suffix
    holds_labels: bool = False  # whether `--labels` may name such a file

    def tables(self, path: Path, context: Context, **kind: bool) -> Iterator[Table]:
        return import_module(f"{__name__}.{self.module}").tables(path, context, **kind)


FORMATS = (
    TEXT := Format("delimited", (".csv", ".tsv", ".tab"), holds_labels=True),
    PICKLE := Format("pickles", (".pkl", ".pickle"), holds_labels=True),
    Format("parquet", (".parquet", ".parq", ".pq"), (b"PAR1",), holds_labels=True),
    Format("arrays", (".npy", ".npz")),
    Format("stdf", (".stdf", ".std"), (b"\x02\x00\x00\x0a", b"\x00\x02\x00\x0a")),
)


def recognise(suffix: str, opening: bytes) -> Format | None:
    by_suffix = (each for each in FORMATS if suffix.lower() in each.suffixes)
    by_opening = (each for each in FORMATS if opening in each.openings)
    return next(by_suffix, None) or next(by_opening, None)
