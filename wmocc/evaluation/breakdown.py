"""The same wafers by product, and how the names that caught defects got agree with their labels."""

from collections import Counter
from dataclasses import asdict, dataclass
from math import nan
from typing import Any

import numpy as np

from wmocc.data.maps import groups
from wmocc.data.patterns import OTHER, key
from wmocc.data.wafers import Wafers
from wmocc.evaluation.measure import as_json
from wmocc.evaluation.metrics import auroc


@dataclass(frozen=True)
class Naming:
    """Over the flagged defects whose label gives a name that the detector has."""

    wafers: int
    accuracy: float  # the share whose strongest name is in their label
    macro_f1: float  # the mean over the labels' names
    names: list[str]  # the matrix's columns
    confusion: dict[str, dict[str, int]]  # for each label, the wafers with each strongest name


@dataclass(frozen=True)
class Breakdown:
    naming: Naming | None  # None if no flagged defect's label is a name
    products: dict[str, dict[str, float]]  # the largest first; NaN where a class is lacking

    def to_dict(self) -> dict[str, Any]:
        return as_json(asdict(self))


def breakdown(
    wafers: Wafers, scores: np.ndarray, flagged: np.ndarray, patterns: np.ndarray, known: list[str]
) -> Breakdown:
    """`patterns` are the verdicts' names, and `known` all that the detector can give."""
    caught = flagged & wafers.is_defective
    naming = _naming(wafers.label[caught], patterns[caught], [*known, OTHER])
    return Breakdown(naming, _products(wafers, scores, flagged))


def _naming(labels: np.ndarray, patterns: np.ndarray, known: list[str]) -> Naming | None:
    spelt = {key(name): name for name in known}
    pairs: Counter[tuple[tuple[str, ...], str]] = Counter()
    for (label, names), wafers in Counter(zip(labels, patterns, strict=True)).items():
        if given := {spelt[key(part)] for part in label.split("+") if key(part) in spelt}:
            pairs[tuple(sorted(given, key=known.index)), names.partition("+")[0]] += wafers
    if not pairs:
        return None
    right, said, due = Counter[str](), Counter[str](), Counter[str]()
    confusion: dict[str, dict[str, int]] = {}
    for (label, name), wafers in sorted(
        pairs.items(), key=lambda item: (len(item[0][0]), [known.index(n) for n in item[0][0]])
    ):
        confusion.setdefault("+".join(label), {})[name] = wafers
        said[name] += wafers
        right[name] += wafers * (name in label)
        due.update({name: wafers} if name in label else dict.fromkeys(label, wafers))
    macro = float(np.mean([2 * right[name] / (said[name] + due[name]) for name in due]))
    columns = [name for name in dict.fromkeys([*known, *said]) if name in said or name in due]
    return Naming(said.total(), right.total() / said.total(), macro, columns, confusion)


def _products(
    wafers: Wafers, scores: np.ndarray, flagged: np.ndarray
) -> dict[str, dict[str, float]]:
    """A wafer with no product goes by its grid."""
    shapes = zip(wafers.product, wafers.shapes.tolist(), strict=True)
    names = np.array([name or "{} x {} grid".format(*shape) for name, shape in shapes])
    found = {}
    for rows in sorted(groups(names), key=len, reverse=True):
        own = wafers.take(rows)
        bad, good = rows[own.is_defective], rows[own.is_normal]
        both = np.r_[bad, good]
        if len(both):
            found[str(names[rows[0]])] = {
                "normals": len(good),
                "defects": len(bad),
                "recall": float(flagged[bad].mean()) if len(bad) else nan,
                "false_alarms": float(flagged[good].mean()) if len(good) else nan,
                "auroc": auroc(scores[both], np.arange(len(both)) < len(bad))
                if len(bad) and len(good)
                else nan,
            }
    return found
