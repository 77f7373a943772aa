"""All that is kept of a judged lot once its maps are let go. It is JSON, but for the embeddings."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

UNIT = 127  # the length of an embedding, which is held as signed bytes


class Record(NamedTuple):
    """One product, lot and step. Wafers with no lot make one for each grid.

    A column is a list with a value for each wafer, highest score first, or one value for all.
    """

    lot: dict[str, Any]  # its row of lots.csv; `family`, `bins`, `stacked` and `sheets`
    columns: dict[str, Any]  # of scores.csv; `row`; `x` and `y`, the middle of its heat in percent
    extra: dict[str, Any]  # the data's other columns
    embeddings: bytes  # zeros for a wafer that was not looked at

    def each(self, name: str) -> list[Any]:
        """A column in full. One of the lot's own, such as `step`, is the same for all."""
        return self.spread(self.columns[name] if name in self.columns else self.lot[name])

    def spread(self, values: Any) -> list[Any]:
        return values if isinstance(values, list) else [values] * self.lot["wafers"]

    def vectors(self) -> np.ndarray:
        return np.frombuffer(self.embeddings, np.int8).reshape(self.lot["wafers"], -1)


def folded(values: np.ndarray) -> Any:
    """A column as a record holds it."""
    listed = values.tolist()
    return listed[0] if listed.count(listed[0]) == len(listed) else listed


def column(records: Iterable[Record], name: str, dtype: Any = object) -> np.ndarray:
    return np.array(list(chain.from_iterable(each.each(name) for each in records)), dtype)
