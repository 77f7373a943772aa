"""Where a text table begins, and the lines above it."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from wmocc.io.columns import candidates
from wmocc.io.context import Context
from wmocc.io.dies import coordinate
from wmocc.io.headers import key_role, pairs_in

HEADER_WITHIN = 1 << 20  # bytes
_SEPARATORS = ",\t;| "
_WORD = re.compile(r"([^\W\d_])(?!\1)[^\W\d_]")  # which a row of numbers or a map lacks
_NEAR, _RESULT = 200, re.compile(r"(?i)bin|pass|p.?f|result|label")  # further down, only these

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


def find_header(
    text: Text, context: Context, of_labels: bool, separator: str | None
) -> Header | None:
    """The first line with the columns of dies or of labels, else the one with the most known."""
    needs = [{"wafer", "label"}] if of_labels else [{"x", "y", "bin"}, {"x", "y", "flag"}]
    best, most, offset, above = None, (0.0, 1), 0, list[str]()
    for number, raw in enumerate(_first_lines(text), 1):
        line, offset = decoded(raw.removeprefix(codecs.BOM_UTF8)), offset + len(raw)
        likely = (_WORD if number <= _NEAR else _RESULT).search(line) or context.options.columns
        for each in separator or _SEPARATORS if likely or number == 1 else "":
            if each not in line and (number > 1 or each != (separator or ",")):
                continue
            names = [name.strip() for name in cells_of(line, each)]
            roles = candidates(names, context.options)
            if each == " " and not separator and _is_sentence(names, len(roles)):
                continue
            if any(need <= roles.keys() for need in needs):
                return Header(names, each, number, offset, above, True)
            merit = (len(roles) - (each == " ") / 2, 0 if roles else len(names))
            if merit > most:
                best, most = Header(names, each, number, offset, [], False), merit
        above.append(line)
    if best is None:
        return None
    of_maps = "map" in candidates(best.names, context.options) and "[[" in "".join(above)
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


def _is_sentence(words: list[str], known: int) -> bool:
    return 2 * known <= len(words) and (known < 3 or not {"and", "of", "the"}.isdisjoint(words))


def _first_lines(text: Text) -> Iterator[bytes]:
    with opened(text) as file:
        while file.tell() < HEADER_WITHIN and (line := file.readline(HEADER_WITHIN)):
            yield from line.splitlines(keepends=True)
