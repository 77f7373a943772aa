"""The page that a study leaves behind."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from study.output.charts import Point, against_parameters, history, varying
from wmocc import Wafers
from wmocc.evaluation import Evaluation
from wmocc.report import results_context, write_page


@dataclass(frozen=True)
class Row:
    """A finalist, as the page's tables show it."""

    name: str  # such as "Trial 7"
    params: Mapping[str, Any]  # the page shows those in which finalists differ
    validation: Mapping[str, float]  # at least "f1"
    test: Evaluation
    exposure: bool = True  # whether it was trained on synthetic defects


def study_page(
    path: str | Path,
    *,
    title: str,
    finalists: Sequence[Row],
    baselines: Mapping[str, Evaluation],
    test: Wafers,
    scores: np.ndarray,
    trials: Sequence[Point],
    importance: Mapping[str, float],
    within_noise: bool,
    simulated: bool,
    notes: Sequence[str] = (),
) -> None:
    """Write the page to `path`. The first finalist is the winner; `scores` are its, on `test`."""
    scored = [each for each in trials if each.val_f1 is not None and each.state != "failed"]
    searched = sorted(varying([t.params for t in scored]), key=lambda n: -importance.get(n, 0))
    write_page(
        path,
        "study.output/study.html",
        **results_context(test, scores, finalists[0].test, baselines, notes),
        title=title,
        finalists=finalists,
        differing=varying([each.params for each in finalists]) or list(finalists[0].params),
        exposure=any(each.exposure for each in finalists),
        within_noise=within_noise,
        simulated=simulated,
        states=Counter(each.state for each in trials),
        importance=sorted(importance.items(), key=lambda item: -item[1]),
        history=history(scored) if scored else None,
        parameters=against_parameters(scored, searched) if searched else None,
    )
