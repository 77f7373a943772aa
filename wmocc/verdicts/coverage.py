"""How much of each wafer was tested, for products that only the input itself tells of."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wmocc.data.frames import Frame, Products
from wmocc.verdicts.survey import Survey


class Outline(NamedTuple):
    """Some wafers of an unknown product, whose whole wafers may come in a later piece."""

    rows: np.ndarray
    dies: np.ndarray  # how many each has
    frame: Frame


def unknown(survey: Survey, coverage: np.ndarray) -> list[Outline]:
    groups = (group for group, _ in survey.groups if np.isnan(coverage[group.rows[0]]))
    return [Outline(group.rows, group.dies, group.frame) for group in groups]


def filled(coverage: np.ndarray, outlines: Sequence[Outline]) -> np.ndarray:
    """All the pieces' coverage, with no NaN left."""
    products, found = Products.of(each.frame for each in outlines), coverage.copy()
    for rows, dies, frame in outlines:
        match = products.find(frame, by_name_alone=True)
        found[rows] = dies / (products.frames[match[0]] if match else frame).dies.sum()
    return found.clip(max=1)
