"""Which lines of a text are a grid of dies, and their cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from wmocc.errors import WmoccError
from wmocc.io.bins import whole_number
from wmocc.io.formats.grids import Grid, cut

SMALLEST, MOST_SLENDER = 4, 6  # rows and columns; rows for each column
_MARKED = re.compile(r"[:=<>{}\[\]()%：]")
_WORD = re.compile(r"(?!nan|NaN|(.)\1\1)[A-Za-z][a-z]{2}|[^\0-\xff]")
_LONG_CELL = re.compile(r"(?i)(?!nan|([a-z])\1\1)[a-z]{3}|(?![\d.]+(e\+\d+)?\b)[^\s,;|\"]{5}")
_RULE = re.compile(r"[\s+|]*(?:-[-+| ]*|\*+|#+)\s*")
_ROW_LABEL = re.compile(r"(?i)\s*(?:map|row|[ry])?\s?(-?\d{1,4})(?:\s?[|:=]| |$)")
_DENSE_RULER = re.compile(r"[\s+|]*\d{0,9}(?:0123456789|1234567890)+\d{0,9}\s*")

Row = Sequence[str]


def grids_in(lines: list[str], separator: str | None) -> tuple[list[Grid], list[list[str]], str]:
    """The grids, the lines before each and after the last, and what parts the cells of a line."""
    separator = separator or next(
        (each for each in ",\t;" if sum(line.count(each) >= 3 for line in lines) >= SMALLEST), ""
    )
    spans = [span for block in _blocks(lines, separator) for span in _parted(block)]
    drawn = [found for span in spans if (found := _grid(span, lines, separator))]
    drawable = {number for span in spans for number in span}
    largest = max((grid.codes.size for grid, _ in drawn), default=0)
    drawn = [(grid, span) for grid, span in drawn if 8 * grid.codes.size > largest]
    for grid, span in drawn:
        for number in {span[0] - 1, span[-1] + 1}.intersection(range(len(lines))) - drawable:
            _refuse_spoilt_row(lines[number], number, grid, separator)
    ends = [-1, *(number for _, span in drawn for number in (span[0], span[-1])), len(lines)]
    between = [lines[start + 1 : stop] for start, stop in zip(ends[::2], ends[1::2], strict=True)]
    return [grid for grid, _ in drawn], between, separator or "\t"


def _refuse_spoilt_row(line: str, number: int, grid: Grid, separator: str) -> None:
    """A line next to a grid that is a row of it but for a word is neither header nor row."""
    width, known = grid.codes.shape[1], {*grid.symbols} - {"", " "}
    for cells in [line.split(separator)] if separator else [line.split(), list(line)]:
        alike = sum(cell.strip() in known for cell in cells)
        if 3 * alike > 2 * max(width, len(cells)) and not _steps(cells[1:]) and len({*cells}) > 1:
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
            return _steps(corner.split(separator)) is not None or (
                separator in line and not (_MARKED.search(line) or _LONG_CELL.search(line))
            )
        return not (_MARKED.search(line) or _WORD.search(line))

    filled = (number for number, line in enumerate(lines) if line.strip())
    return [list(numbers) for drawn, numbers in groupby(filled, is_drawn) if drawn]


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
        rows, ys = _separated(texts, separator)
    else:
        labels = [_ROW_LABEL.match(text) for text in texts]
        if ys := _steps([label[1] if label else "?" for label in labels]):
            texts = [
                text[label.end() :] for text, label in zip(texts, labels, strict=True) if label
            ]
        rows = _unseparated(texts)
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
            ruler = _steps(cells) or _steps(cells[1:])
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


def _steps(cells: list[str]) -> list[int] | None:
    """The cells as numbers, if they count up or down by one, as the labels of rows do."""
    numbers: list[int] = []
    for cell in filter(None, (cell.strip('" ') for cell in cells)):
        if (number := whole_number(cell)) is None:
            return None
        if numbers and abs(number - numbers[-1]) != 1:
            return None
        numbers.append(number)
    return numbers if len(numbers) == len(set(numbers)) >= SMALLEST else None


def _separated(texts: list[str], separator: str) -> tuple[list[Row], list[int] | None]:
    rows = [
        [cell.strip('" ') for cell in text.rstrip(f"{separator} ").split(separator)]
        for text in texts
    ]
    if all(row[0] for row in rows) and (ys := _steps([row[0] for row in rows])):
        rows = [row[1:] for row in rows]
    else:
        ys = None
    if any("" in row[:-1] for row in rows):  # empty cells are places with no die
        width = max(map(len, rows))
        rows = [row + [""] * (width - len(row)) for row in rows]
    return [row for row in rows if row != [""]], ys


def _unseparated(texts: list[str]) -> list[Row]:
    """Cells parted by spaces, in columns of one width, or of one character each."""
    parted = [text.split() for text in texts]
    spaced = 2 * sum(len(row) >= SMALLEST and max(map(len, row)) <= 4 for row in parted) > len(
        texts
    )
    spaced |= all(
        len(row) >= SMALLEST and "." in row[0][1:2] and row[0][0].isdigit() for row in parted
    )
    if spaced and Counter(map(len, parted)).most_common(1)[0][1] >= len(texts) - 1:
        return list(parted)
    texts = [text.rstrip().expandtabs() for text in texts]
    if spaced:  # and spaces stand for places with no die
        fullest = max(texts, key=lambda text: len(text.split()))
        ends = [cell.end() for cell in re.finditer(r"\S+", fullest)]
        step = Counter(b - a for a, b in pairwise(ends)).most_common(1)[0][0]
        texts = [" " * (-ends[0] % step) + text for text in texts]
        width = -(-max(map(len, texts)) // step) * step
        return [[cell.strip() for cell in cut(text.ljust(width), step)] for text in texts]
    indents = {len(text) - len(text.lstrip()) for text in texts}
    if len(indents) == 1:
        return [text.lstrip() for text in texts]
    return [text.ljust(max(map(len, texts)))[min(indents) :] for text in texts]


def _is_maplike(rows: list[Row]) -> bool:
    """Whether a few symbols fill most of it, unlike a table of numbers or a paragraph."""
    counts = Counter(cell for row in rows[:: len(rows) // 8 + 1] for cell in row)
    return len(counts) > 1 and 5 * sum(n for _, n in counts.most_common(3)) > 3 * counts.total()
