"""The page that a study leaves behind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wmocc.evaluation import Evaluation
from wmocc.files import replacing
from wmocc.wafers import Wafers


@dataclass(frozen=True)
class Finalist:
    name: str  # such as "Trial 7"
    params: Mapping[str, Any]  # the page shows those in which finalists differ
    validation: Mapping[str, float]  # at least "f1"
    test: Evaluation
    exposure: bool = True  # whether it was trained on synthetic defects


@dataclass(frozen=True)
class Trial:
    number: int
    params: Mapping[str, Any]  # the searched ones
    state: str  # "complete", "pruned" or "failed"
    val_f1: float | None  # the last one reported


def study_page(
    path: str | Path,
    *,
    title: str,
    finalists: Sequence[Finalist],
    baselines: Mapping[str, Evaluation],
    test: Wafers,
    scores: np.ndarray,
    trials: Sequence[Trial],
    importance: Mapping[str, float],
    within_noise: bool,
    simulated: bool,
    notes: Sequence[str] = (),
) -> None:
    """Write the page to `path`. The first finalist is the winner; `scores` are its, on `test`."""
    with replacing(path) as draft:
        draft.write_text("<!doctype html><title>Study</title>", encoding="utf-8")
