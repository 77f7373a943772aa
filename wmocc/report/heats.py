"""What a page keeps of the wafers' looks."""

from typing import TYPE_CHECKING

import numpy as np

from wmocc.history.records import UNIT
from wmocc.report.layout import Layout
from wmocc.report.palette import HEAT_LEVELS
from wmocc.verdicts import places

if TYPE_CHECKING:
    from wmocc.verdicts.looks import Look


class Heats:
    """By row, in a byte for each die and for each part of an embedding."""

    def __init__(self) -> None:
        self.levels: dict[int, np.ndarray] = {}  # 0 on all but failing dies
        self.embeddings: dict[int, np.ndarray] = {}

    def add(self, row: int, look: "Look") -> None:
        self.levels[row] = (look.heat * (HEAT_LEVELS - 1) + 0.5).astype(np.uint8)
        self.embeddings[row] = np.rint(UNIT * look.embedding).astype(np.int8)

    def table(self, count: int) -> np.ndarray:
        """The embeddings of so many rows, with zeros for those that have none."""
        known = np.array([*self.embeddings.values()])
        found = np.zeros((count, known.shape[1]), np.int8)
        found[[*self.embeddings]] = known
        return found

    def middles(self, layout: Layout, count: int) -> np.ndarray:
        """Where each row's heat lies, down and across its picture, in percent of the radius."""
        found, rows = np.zeros((count, 2), int), np.array([*self.levels])
        for view, some in layout.by_view(rows):
            levels = view.laid(np.array([self.levels[row] for row in some.tolist()]))
            found[some] = np.nan_to_num(100 * places.middles(levels.astype(np.float32))).round()
        return found
