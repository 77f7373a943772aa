"""The table of verdicts that `wmocc score` writes."""

import csv
import re
from pathlib import Path
from typing import TextIO

import numpy as np

from wmocc.data.wafers import Wafers

COLUMNS = ("lot", "wafer", "dies", "failing", "score", "defective", "product", "label")
HEADER = ",".join(COLUMNS) + "\n"

# What a spreadsheet may run, also in full-width characters. A signed number is harmless.
_FORMULA = re.compile(r"(?![+-][0-9]+(\.[0-9]+)?\Z)([\t\r\n]|\s*[=+\-@＝＋－＠])")


class ScoresWriter:
    """Writes the header, then rows as they come. Open the file with `newline=""`."""

    def __init__(self, file: TextIO) -> None:
        file.write(HEADER)
        self._writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")

    def write(self, wafers: Wafers, scores: np.ndarray, threshold: float) -> None:
        numbers = (*wafers.counts(), scores, (scores > threshold).astype(int))
        lot, wafer, product, label = map(
            _as_text, (wafers.lot, wafers.wafer, wafers.product, wafers.label)
        )
        columns = (lot, wafer, *(each.tolist() for each in numbers), product, label)
        self._writer.writerows(zip(*columns, strict=True))


def holds_scores(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HEADER)) == HEADER.encode()


def _as_text(names: np.ndarray) -> list[str]:
    """Put an apostrophe before each name that a spreadsheet would take for a formula."""
    changed = {name: "'" + name for name in set(names) if _FORMULA.match(name)}
    return list(map(changed.get, names, names))
