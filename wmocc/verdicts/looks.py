"""What a wafer's defect looks like: its names, its dies and its place."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from wmocc.data.baselines import ALL
from wmocc.data.maps import FAIL, PASS
from wmocc.model import canvas
from wmocc.model.describer import EMBEDDING
from wmocc.verdicts import checks, inference, places, scan
from wmocc.verdicts.scorer import Scorer, Scores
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
    model, found = scorer.describer, scores.findings
    by_statistics = (scores.network <= threshold) & (scores.total > threshold)
    clumps = np.flatnonzero((scores.checks > threshold) & (found.kind == checks.CLUMP))
    order = np.lexsort((found.ratio[clumps], found.bin[clumps] == ALL))  # the last one stands
    clump_bins = dict(zip(found.row[clumps[order]].tolist(), found.bin[clumps[order]], strict=True))

    def described(sheets: torch.Tensor) -> torch.Tensor:
        names, heat, embedding = model.describe(sheets)
        heat = heat.sigmoid() * (sheets[:, 0] == FAIL)
        return torch.cat([names, torch.nn.functional.normalize(embedding), heat.flatten(1)], dim=1)

    known = len(model.names)
    for stack in canvas.gathered(canvas.only(survey.sheets, wanted)):
        for rows, values in inference.outputs(described, [stack], model.device):
            logits, embeddings, heats = np.split(values, [known, known + EMBEDDING], axis=1)
            heats, ranked = heats.reshape(-1, *stack[1].shape[2:]), scorer.named(logits)
            for at, (row, names) in enumerate(zip(rows.tolist(), ranked, strict=True)):
                heat, bin = heats[at], ALL
                if by_statistics[row]:
                    bin = clump_bins.get(row, ALL)
                    names, heat = _by_statistics(survey, row, bin, row in clump_bins)
                heat = survey.on_map(row, heat)
                axes = survey.wafers.y_axis[row], survey.wafers.x_axis[row]
                place = places.in_words(names[0], heat, survey.wafers[row], axes)
                yield row, Look(names, heat, place, bin, embeddings[at])


def _by_statistics(
    survey: Survey, row: int, bin: str, clumped: bool
) -> tuple[list[str], np.ndarray]:
    sheet = canvas.for_scoring(survey.sheet(row, bin), "conv")
    failing = (sheet[0, 0] > PASS).astype(np.float32)
    if not clumped:
        return ["Random"], 0.5 * failing
    planes = scan.Planes.of_sheets(sheet)
    pattern, dies = scan.region(planes)
    seen, due = planes.failing[dies].sum(), planes.even[dies].sum()
    return [pattern], failing * dies * max(1 - due / max(seen, 1), 0)
