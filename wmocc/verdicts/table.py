"""The tables that the commands write. Open their files with `newline=""`."""

import csv
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from wmocc.data.wafers import IDENTITY, Wafers
from wmocc.io.outputs import FORMULA, begins_with

if TYPE_CHECKING:
    from wmocc.verdicts.lots import Lot
    from wmocc.verdicts.reasons import Verdicts

SCORES = (
    *("lot", "wafer", "dies", "failing", "score", "defective", "product", "label"),
    *("step", "time", "source", "coverage", "reason", "bin", "pattern", "dies_lost"),
    *("place", "sublot", "has_baseline", "detector", "threshold"),
)
LOTS = (
    *("product", "lot", "step", "wafers", "flagged", "score", "defective", "reason", "pattern"),
    *("bin", "place", "dies_lost", "time"),
)
SET_ASIDE = (*IDENTITY, "source", "dies", "failing")

holds_scores = begins_with(",".join(SCORES[:8]).encode())
holds_lots = begins_with(",".join(LOTS[:9]).encode())
holds_set_aside = begins_with(",".join(SET_ASIDE).encode())

Columns = Mapping[str, Any]


def facts(wafers: Wafers) -> dict[str, np.ndarray]:
    """All that the tables need of some wafers, so that their maps can be let go."""
    text = {name: getattr(wafers, name) for name in (*IDENTITY, "label", "time", "source")}
    return text | dict(zip(("dies", "failing"), wafers.counts(), strict=True))


def scores(facts: Columns, verdicts: "Verdicts", detector: str, threshold: float) -> Columns:
    judged = {"detector": np.full(len(verdicts.score), detector, object)}
    judged["threshold"] = np.full(len(verdicts.score), threshold)
    found = {**facts, **vars(verdicts), **judged, "coverage": verdicts.coverage.round(4)}
    return {name: found[name] for name in SCORES}


def lots(found: Sequence["Lot"]) -> Columns:
    return {name: [getattr(lot, name) for lot in found] for name in LOTS}


def set_aside(wafers: Wafers) -> Columns:
    found = facts(wafers.take(np.lexsort([getattr(wafers, name) for name in reversed(IDENTITY)])))
    return {name: found[name] for name in SET_ASIDE}


def write(file: TextIO, columns: Columns) -> None:
    """Text is quoted, and truth is 1 or 0."""
    file.write(",".join(columns) + "\n")
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(zip(*map(_cells, columns.values()), strict=True))


def _cells(column: Any) -> list[Any]:
    """Put an apostrophe before each name that a spreadsheet would take for a formula."""
    values = column.tolist() if isinstance(column, np.ndarray) else list(column)
    if values and isinstance(values[0], bool):
        return list(map(int, values))
    if not (values and isinstance(values[0], str)):
        return values
    changed = {name: "'" + name for name in set(values) if FORMULA.match(name)}
    return list(map(changed.get, values, values)) if changed else values
