"""The cells in the lines of a grid, and the numbers that label its rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from wmocc.io.bins import whole_number
from wmocc.io.formats.grids import cut

SMALLEST = 4  # rows and columns of a grid

Row = Sequence[str]


def steps(cells: list[str]) -> list[int] | None:
    """The cells as numbers, if they count up or down by one, as the labels of rows do."""
    numbers: list[int] = []
    for cell in filter(None, (cell.strip('" ') for cell in cells)):
        if (number := whole_number(cell)) is None:
            return None
        if numbers and abs(number - numbers[-1]) != 1:
            return None
        numbers.append(number)
    return numbers if len(numbers) == len(set(numbers)) >= SMALLEST else None


def separated(texts: list[str], separator: str) -> tuple[list[Row], list[int] | None]:
    rows = [
        [cell.strip('" ') for cell in text.rstrip(f"{separator} ").split(separator)]
        for text in texts
    ]
    if all(row[0] for row in rows) and (ys := steps([row[0] for row in rows])):
        rows = [row[1:] for row in rows]
    else:
        ys = None
    if any("" in row[:-1] for row in rows):  # empty cells are places with no die
        width = max(map(len, rows))
        rows = [row + [""] * (width - len(row)) for row in rows]
    return [row for row in rows if row != [""]], ys


def unseparated(texts: list[str]) -> list[Row]:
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
