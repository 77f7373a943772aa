"""Where a text table begins, and the lines above it."""

import codecs
import csv
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from wmocc.errors import WmoccError
from wmocc.io.columns import candidates
from wmocc.io.context import Context, NotWafers, broken
from wmocc.io.dies import coordinate
from wmocc.io.headers import key_role, pairs_in

HEADER_WITHIN = 1 << 20  # bytes
_SEPARATORS = ",\t;| "

Text = Path | bytes


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    line: int
    offset: int  # in bytes, of the first row below it
    above: list[str]
    complete: bool  # whether it has every column that is needed


def opened(text: Text) -> IO[bytes]:
    return text.open("rb") if isinstance(text, Path) else io.BytesIO(text)


def decoded(line: bytes) -> str:
    return line.decode(errors="surrogateescape")


def cells_of(line: str, separator: str) -> list[str]:
    line = line[: csv.field_size_limit() - 1].rstrip("\r\n")
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def find_header(text: Text, context: Context, of_labels: bool = False) -> Header:
    """The first line with the columns of dies or of labels, else the one with the most known."""
    needs = [{"wafer", "label"}] if of_labels else [{"x", "y", "bin"}, {"x", "y", "flag"}]
    best, most, offset, above = None, (0.0, 1), 0, list[str]()
    for number, raw in enumerate(_first_lines(text), 1):
        if number == 1 and b"\0" in raw:
            raise WmoccError("It is not UTF-8 text. Save it as CSV in UTF-8.")
        line, offset = decoded(raw.removeprefix(codecs.BOM_UTF8)), offset + len(raw)
        for separator in [each for each in _SEPARATORS if each in line] or ",":
            names = [name.strip() for name in cells_of(line, separator)]
            roles = candidates(names, context.options)
            if separator == " " and 2 * len(roles) <= len(names):
                continue  # a sentence
            if any(need <= roles.keys() for need in needs):
                return Header(names, separator, number, offset, above, True)
            merit = (len(roles) - (separator == " ") / 2, 0 if roles else len(names))
            if merit > most:
                best, most = Header(names, separator, number, offset, [], False), merit
        above.append(line)
    if best is None:
        if not "".join(above).strip():
            raise broken("it is empty")
        raise NotWafers("It is not a table. Give STDF, CSV, TSV, parquet, NumPy or a pickle.")
    of_maps = "map" in candidates(best.names, context.options) and "[" in "".join(above)
    return replace(best, above=above[: best.line - 1], complete=of_maps)


def sections(text: Text, header: Header, context: Context) -> Iterator[tuple[Text, Header]]:
    """The file; or its parts, if wafers are named above a header that comes again."""
    keys = (key for key, _ in pairs_in(header.above, header.separator))
    places = candidates(header.names, context.options).get("x")
    if not places or not any(key_role(key)[0] in ("lot", "wafer", "step") for key in keys):
        yield text, header
        return
    with opened(text) as file:
        lines = file.read().splitlines(keepends=True)

    def is_row(line: bytes) -> bool:
        cells = cells_of(decoded(line), header.separator)
        return len(cells) >= len(header.names) - 1 and not all(
            math.isnan(coordinate(cell.strip())) for cell in cells[places[0] : places[0] + 1]
        )

    wanted = lines[header.line - 1].strip()
    heads = [number for number, line in enumerate(lines) if line.strip() == wanted]
    above = header.above
    for head, following in zip(heads, [*heads[1:], None], strict=True):
        end = following or len(lines)
        while following and end > head + 1 and not is_row(lines[end - 1]):
            end -= 1
        yield b"".join(lines[head + 1 : end]), replace(header, line=head + 1, offset=0, above=above)
        above = [*map(decoded, lines[end:following]), "", *above[:200]]  # the nearest names win


def _first_lines(text: Text) -> Iterator[bytes]:
    with opened(text) as file:
        while file.tell() < HEADER_WITHIN and (line := file.readline(HEADER_WITHIN)):
            yield from line.splitlines(keepends=True)
