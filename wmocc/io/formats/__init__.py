"""One module for each format, and the table that lists them.

A file is known by how it begins. To add a format, write a module with a function `tables`, and
add a line to `FORMATS`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from wmocc.io.context import Context
from wmocc.io.table import Table

OPENING = 1 << 14  # bytes


@dataclass(frozen=True)
class Format:
    module: str  # in this package; imported when a file needs it
    opening: bytes = b"(?!)"  # a pattern that matches the start of such a file
    member: str = "(?!)"  # or the name of a file inside it, if it is a zip
    suffixes: tuple[str, ...] = ()  # a file so named that is of no known format is broken
    is_text: bool = False  # so `--encoding` applies
    holds_labels: bool = False  # whether `--labels` may name such a file

    def tables(self, path: Path, context: Context, **kind: bool) -> Iterator[Table]:
        return import_module(f"{__name__}.{self.module}").tables(path, context, **kind)


FORMATS = (
    Format("stdf", rb"\x02\0\0\n|\0\x02\0\n", suffixes=(".stdf", ".std")),
    Format("parquet", rb"PAR1", suffixes=(".parquet", ".parq", ".pq"), holds_labels=True),
    PICKLE := Format(
        "pickles",
        rb"\x80[\x02-\x05]|\([ld]p\d|[]}]q[\0\1]|c(copy_reg|pandas|numpy)[\w.]*\n",
        suffixes=(".pkl", ".pickle"),
        holds_labels=True,
    ),
    Format("arrays", rb"\x93NUMPY", r"\.npy$", (".npy", ".npz")),
    Format(
        "workbooks",
        rb"\xd0\xcf\x11\xe0|PK.{28}mimetype.{0,40}opendocument\.spreadsheet",
        r"^xl/workbook\.",
        (".xlsx", ".xlsm", ".ods"),
        holds_labels=True,
    ),
    Format("pictures", rb"\x89PNG", suffixes=(".png",)),
    Format("tsk", rb".{51}[\0-\x09][\0-\x0f].[\0-\x0f].{161}\0\0(\0[\xdc-\xff]|[\1-\x0f])"),
    Format("e142", rb"[^<]{0,99}(<[?!][^<]*)*<(\w+:)?MapData\b", is_text=True),
    Format("g85", rb"[^<]{0,99}(<[?!][^<]*)*<(\w+:)?Maps?\b.*<(\w+:)?Device\b", is_text=True),
    Format("klarf", rb"(?i)\W{0,99}(FileVersion\s+1[ .]\d|Record\s+FileRecord)", is_text=True),
    Format("sinf", rb"(?i)([^\r\n\0]*+[\r\n]){0,200}?\W{0,9}RowData\s?:", is_text=True),
    TEXT := Format("text", is_text=True, holds_labels=True),
)
_OPENINGS = [(re.compile(each.opening, re.DOTALL), each) for each in FORMATS]
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19\x1c-\x1f]")
SUFFIXES = {suffix for each in FORMATS for suffix in each.suffixes}


def recognise(opening: bytes) -> Format | None:
    """None for a binary file of no known format. Any other text is tried as a table or a map."""
    found = next((each for pattern, each in _OPENINGS if pattern.match(opening)), None)
    start = opening.rstrip(b"\0")[:1024] or opening  # text may be padded with zeros
    return found or (None if len(_CONTROL.findall(start)) > min(3, len(start) // 8) else TEXT)


def recognise_zip(members: list[str]) -> Format | None:
    """The format that a zip is, if it is not just an archive."""
    for each in FORMATS:
        found = [bool(re.search(each.member, name)) for name in members]
        if any(found) and (each.module != "arrays" or (all(found) and "/" not in "".join(members))):
            return each
    return None
