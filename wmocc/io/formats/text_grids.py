"""Which lines of a text are a grid of dies, and their cells."""

import re
from collections import Counter
from dataclasses import replace
from itertools import groupby

from wmocc.errors import WmoccError
from wmocc.io.formats.grids import Grid
from wmocc.io.formats.text_cells import SMALLEST, Row, separated, steps, unseparated

MOST_SLENDER = 6  # rows for each column
_MARKED = re.compile(r"[:=<>{}\[\]()%：]")
_KEY = re.compile(r"\s*([A-Za-z][\w ./]{0,40})[:=]")
_CAPITALS = re.compile(r"([A-Z]{3,12})\s+\S")
_WORD = re.compile(r"(?!nan|NaN|(.)\1\1)[A-Za-z][a-z]{2}|[^\0-\xff\udc80-\udcff]")
_LONG_CELL = re.compile(r"(?i)(?!nan|([a-z])\1\1)[a-z]{3}|(?![\d.]+(e\+\d+)?\b)[^\s,;|\"]{5}")
_RULE = re.compile(r"[\s+|]*(?:-[-+| ]*|\*+|#+|=+)\s*")
_ROW_LABEL = re.compile(r"(?i)\s*(?:map|row|[ry])?\s?(-?\d{1,4})(?:\s?[|:=]| |$)")
_DENSE_RULER = re.compile(r"[\s+|]*\d{0,9}(?:0123456789|1234567890)+\d{0,9}\s*")
_BYTES = {0xDC00 + byte: byte for byte in range(128, 256)}  # a symbol is a byte, not text


def grids_in(lines: list[str], separator: str | None) -> tuple[list[Grid], list[list[str]], str]:
    """The grids, the lines before each and after the last, and what parts the cells of a line."""
    likely = [each for each in ",\t;" if sum(line.count(each) >= 3 for line in lines) >= SMALLEST]
    for parting in [*(separator or likely), ""]:  # a header may have commas too
        spans = [span for block in _blocks(lines, parting) for span in _parted(block)]
        if drawn := [found for span in spans if (found := _grid(span, lines, parting))]:
            break
    drawable = {number for span in spans for number in span}
    largest = max((grid.codes.size for grid, _ in drawn), default=0)
    drawn = [(grid, span) for grid, span in drawn if 8 * grid.codes.size > largest]
    for grid, span in drawn:
        for number in {span[0] - 1, span[-1] + 1} - drawable - {-1, len(lines)}:
            _refuse_spoilt_row(lines[number], number, grid, parting)
    ends = [-1, *(number for _, span in drawn for number in (span[0], span[-1])), len(lines)]
    between = [lines[start + 1 : stop] for start, stop in zip(ends[::2], ends[1::2], strict=True)]
    return [grid for grid, _ in drawn], between, parting or "\t"


def _refuse_spoilt_row(line: str, number: int, grid: Grid, separator: str) -> None:
    """A line next to a grid that is a row of it but for a word is neither header nor row."""
    width, known = grid.codes.shape[1], {*grid.symbols} - {"", " "}
    for cells in [line.split(separator)] if separator else [line.split(), list(line)]:
        alike = sum(cell.strip() in known for cell in cells)
        if 3 * alike > 2 * max(width, len(cells)) and not steps(cells[1:]) and len({*cells}) > 1:
            raise WmoccError(
                f"Line {number + 1} is like a row of its grid, but holds other text. Mend it."
            )


def _blocks(lines: list[str], separator: str) -> list[list[int]]:
    """Runs of lines that hold no words, by number. Empty lines do not end one."""

    def is_drawn(number: int) -> bool:
        line = lines[number]
        if label := _ROW_LABEL.match(line):
            line = line[label.end() :]
        if separator:  # the corner of a pivot table may hold a word
            corner = line.partition(separator)[2]
            return steps(corner.split(separator)) is not None or (
                separator in line and not (_MARKED.search(line) or _LONG_CELL.search(line))
            )
        if 8 * (line.count(",") + line.count(";") + line.count("\t")) > len(line):
            return False
        named = (word := _CAPITALS.match(line)) and len(set(word[1])) > 2
        return not (named or _MARKED.search(line) or _WORD.search(line)) or _is_monotonous(line)

    filled = (number for number, line in enumerate(lines) if line.strip())
    return [list(numbers) for drawn, numbers in groupby(filled, is_drawn) if drawn]


def _is_monotonous(line: str) -> bool:
    """Whether two symbols fill most of a line. Then it is a row, whatever its other symbols."""
    if (key := _KEY.match(line)) and len(set(key[1])) > 2:
        return False
    counts = Counter(line.replace(" ", ""))
    return (
        counts.total() >= 12 and 4 * sum(n for _, n in counts.most_common(2)) > 3 * counts.total()
    )


def _parted(block: list[int]) -> list[list[int]]:
    """A block, or its parts if empty lines cut it into several of one height."""
    parts = [[n for _, n in g] for _, g in groupby(enumerate(block), lambda p: p[1] - p[0])]
    alike = len({len(part) for part in parts}) == 1 and len(parts[0]) >= 2 * SMALLEST
    return parts if alike else [block]


def _grid(span: list[int], lines: list[str], separator: str) -> tuple[Grid, list[int]] | None:
    if len(span) < SMALLEST:
        return None
    span, xs = _without_margins(span, lines, separator)
    texts = [lines[number] for number in span]
    if len(texts) < SMALLEST or not "".join(texts).strip(separator or " "):
        return None
    if separator:
        rows, ys = separated(texts, separator)
    else:
        labels = [_ROW_LABEL.match(text) for text in texts]
        if ys := steps([label[1] if label else "?" for label in labels]):
            texts = [
                text[label.end() :] for text, label in zip(texts, labels, strict=True) if label
            ]
        rows = unseparated([text if text.isascii() else text.translate(_BYTES) for text in texts])
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width < SMALLEST or len(rows) > MOST_SLENDER * width or not _is_maplike(rows):
        return None
    grid = Grid.of(rows)
    if separator and xs and ys and (len(ys), len(xs)) == grid.codes.shape:
        grid = replace(grid, ys=ys, xs=xs)
    return grid, span


def _without_margins(
    span: list[int], lines: list[str], separator: str
) -> tuple[list[int], list[int] | None]:
    """The lines less titles, rules and rulers at either end; and a ruler's numbers."""
    middle = set("".join(lines[number] for number in span[len(span) // 4 : -len(span) // 4]))
    length, xs = len(lines[span[len(span) // 2]].rstrip()), None
    for _ in range(2):
        for place, number in list(enumerate(span[: min(5, len(span) // 2)]))[::-1]:
            line = lines[number]
            cells = line.split(separator) if separator else line.replace("|", " ").split()
            ruler = steps(cells) or steps(cells[1:])
            xs, marks = xs or ruler, "".join(line.split())
            rule = _RULE.fullmatch(line) and not middle.issuperset(marks)
            foreign = {mark for mark in marks if mark not in middle}
            title = 2 * sum(map(marks.count, foreign)) > len(marks) and not separator
            title = title and (
                len(foreign) > 2 or (len(line.rstrip()) != length and line[0] != " ")
            )
            if ruler or rule or title or _DENSE_RULER.fullmatch(line):
                span = span[place + 1 :]
                break
        span = span[::-1]
    return span, xs


def _is_maplike(rows: list[Row]) -> bool:
    """Whether a few symbols fill most of it, unlike a table of numbers or a paragraph."""
    counts = Counter(cell for row in rows[:: len(rows) // 8 + 1] for cell in row)
    return len(counts) > 1 and 5 * sum(n for _, n in counts.most_common(3)) > 3 * counts.total()
