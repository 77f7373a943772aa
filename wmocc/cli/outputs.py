"""The files that commands write: checked before the work, and written whole."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from wmocc.errors import WmoccError
from wmocc.io.outputs import check_output, replacing

if TYPE_CHECKING:
    from wmocc.verdicts.table import Columns

STANDARD_OUTPUT = Path("-")

Kind = tuple[str, Callable[[Path], bool]]  # its name, and what tells an earlier one


def check(outputs: Mapping[str, tuple[Path | None, Kind]]) -> None:
    """`outputs` has, for each option, its path if it was given and what it holds."""
    taken: dict[Path, str] = {}
    for option, (path, kind) in outputs.items():
        if path is None:
            continue
        if (other := taken.setdefault(path.resolve(), option)) != option:
            raise WmoccError(f"{other} and {option} are both {path}. Give each its own file.")
        if path != STANDARD_OUTPUT:
            try:
                check_output(path, *kind)
            except WmoccError as error:
                raise WmoccError(f"{option} {error}") from None


def page(title: str) -> Kind:
    """A page is known by the kind that its title ends with."""

    def is_earlier(path: Path) -> bool:
        with path.open("rb") as file:
            head = file.read(1 << 12)
        return head.startswith(b"<!doctype html>") and f" · {title}</title>".encode() in head

    return "a page of this kind", is_earlier


def of_scoring() -> tuple[Kind, Kind, Kind]:
    """The tables of wafers and of lots, and the page."""
    from wmocc.verdicts.table import holds_lots, holds_scores

    return (
        ("a table of scores", holds_scores),
        ("a table of lots", holds_lots),
        page("Scored wafers"),
    )


def write_table(path: Path, columns: "Columns") -> None:
    from wmocc.verdicts import table

    # A file's name need not be valid UTF-8.
    text = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
    if path == STANDARD_OUTPUT:
        sys.stdout.reconfigure(**text)  # type: ignore[union-attr]
        table.write(sys.stdout, columns)
        return
    with replacing(path) as draft, draft.open("w", **text) as file:  # type: ignore[call-overload]
        table.write(file, columns)
