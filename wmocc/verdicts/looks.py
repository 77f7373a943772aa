"""What a wafer's defect looks like: its names, its dies and its place."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wmocc.data.baselines import ALL
from wmocc.data.maps import PASS
from wmocc.runtime import canvas, graphs
from wmocc.verdicts import checks, places, scan
from wmocc.verdicts.scorer import Scorer, Scores, named
from wmocc.verdicts.survey import Survey


class Look(NamedTuple):
    names: list[str]  # the strongest first
    heat: np.ndarray  # in the shape of its map: the chance that each die fails through the defect
    place: str
    bin: str  # the bin in whose map alone it shows, if any
    embedding: np.ndarray  # of unit length


def looks(
    scorer: Scorer, survey: Survey, scores: Scores, threshold: float, wanted: np.ndarray
) -> Iterator[tuple[int, Look]]:
    """For each row that `wanted` picks, in no set order.

    The network describes what it flags. What only a statistic flags, that statistic describes.
    """
    found, by_statistics = (
        scores.findings,
        (scores.network <= threshold) & (scores.total > threshold),
    )
    clumps = np.flatnonzero((scores.checks > threshold) & (found.kind == checks.CLUMP))
    order = np.lexsort((found.ratio[clumps], found.bin[clumps] == ALL))  # the last one stands
    clump_bins = dict(zip(found.row[clumps[order]].tolist(), found.bin[clumps[order]], strict=True))

    seen: dict[int, Look] = {}  # with their heat on canvases, and no place yet
    stacks = canvas.gathered(canvas.only(survey.sheets, wanted))
    for numbers, logits, *rest in scorer.describer.outputs(graphs.DESCRIBE, stacks):
        described = zip(numbers.tolist(), named(scorer.describer, logits), *rest, strict=True)
        seen |= {row: Look(names, heat, "", ALL, vector) for row, names, heat, vector in described}
    for row in np.flatnonzero(by_statistics & wanted).tolist():
        bin = clump_bins.get(row, ALL)
        names, heat = _by_statistics(survey, row, bin, row in clump_bins)
        seen[row] = Look(names, heat, "", bin, seen[row].embedding)

    for group, _ in survey.groups:
        if rows := group.rows[some := wanted[group.rows]].tolist():
            own = [seen[row] for row in rows]
            heats = np.zeros((len(rows), *survey.wafers.shapes[rows[0]]), np.float32)
            inner = heats[:, *group.box]
            canvas.back_on_grids([each.heat for each in own], group.maps[some], inner)
            where = places.in_words([each.names[0] for each in own], inner, group.frame.axes)
            for row, look, heat, place in zip(rows, own, heats, where, strict=True):
                yield row, Look(look.names, heat, place, look.bin, look.embedding)


def _by_statistics(
    survey: Survey, row: int, bin: str, clumped: bool
) -> tuple[list[str], np.ndarray]:
    sheet = canvas.for_scoring(survey.sheet(row, bin), "conv")
    failing = (sheet[0, 0] > PASS).astype(np.float32)
    if not clumped:
        return ["Random"], 0.5 * failing
    planes = scan.Planes.of_sheets(sheet)
    pattern, dies = scan.region(planes)
    seen, due = planes.failing[0, dies].sum(), planes.even[0, dies].sum()
    return [pattern], failing * dies * max(1 - due / max(seen, 1), 0)
