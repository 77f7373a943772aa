"""The page for one detector on labelled wafers. A study's page has the same for its winner."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wmocc.data.wafers import Wafers
from wmocc.evaluation import Breakdown, Evaluation, caveats
from wmocc.report import page, plots

MISTAKES = 16  # of each kind


def evaluation_page(
    path: str | Path,
    *,
    title: str,
    wafers: Wafers,
    scores: np.ndarray,
    evaluation: Evaluation,
    baselines: Mapping[str, Evaluation],
    exposure: bool,
    notes: Sequence[str] = (),
    breakdown: Breakdown | None = None,
) -> None:
    """Write the page to `path`. `exposure` is whether the detector saw synthetic defects."""
    shared = results_context(wafers, scores, evaluation, baselines, notes) | {"detail": breakdown}
    page.write(path, "wmocc.report/evaluation.html", title=title, exposure=exposure, **shared)


def results_context(
    wafers: Wafers,
    scores: np.ndarray,
    evaluation: Evaluation,
    baselines: Mapping[str, Evaluation],
    notes: Sequence[str],
) -> dict[str, Any]:
    """What results.html needs."""
    scores = np.asarray(scores, float)
    rising, flagged = np.argsort(scores, kind="stable"), scores > evaluation.threshold

    def worst(wrong: np.ndarray, order: np.ndarray) -> list[dict[str, Any]]:
        return [
            {
                "map": wafers[row],
                "name": " · ".join(filter(None, [wafers.lot[row], wafers.wafer[row]])),
                "label": wafers.label[row],
                "score": scores[row],
            }
            for row in order[wrong[order]][:MISTAKES]
        ]

    return {
        "result": evaluation,
        "baselines": baselines,
        "figures": plots.figures(wafers, scores, evaluation),
        "missed": worst(wafers.is_defective & ~flagged, rising),
        "false_alarms": worst(wafers.is_normal & flagged, rising[::-1]),
        "notes": [*caveats(evaluation), *notes],
    }
