"""How much of each wafer was tested, for products that only the input itself tells of."""

import numpy as np

from wmocc.data.frames import Frame, Products
from wmocc.verdicts.survey import Survey


class Coverage:
    """Gathers outlines a piece at a time, since a product's whole wafers may come last."""

    def __init__(self) -> None:
        self._count = 0
        self._unknown: list[tuple[np.ndarray, np.ndarray, Frame]] = []  # rows, their dies, outline

    def add(self, survey: Survey, coverage: np.ndarray) -> None:
        for group, _ in survey.groups:
            if np.isnan(coverage[group.rows[0]]):
                self._unknown.append((self._count + group.rows, group.dies, group.frame))
        self._count += len(survey)

    def filled(self, coverage: np.ndarray) -> np.ndarray:
        """All the pieces' coverage, with no NaN left."""
        products, found = Products.of(frame for *_, frame in self._unknown), coverage.copy()
        for rows, dies, outline in self._unknown:
            match = products.find(outline, by_name_alone=True)
            found[rows] = dies / (products.frames[match[0]] if match else outline).dies.sum()
        return found.clip(max=1)
