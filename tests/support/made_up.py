"""Verdicts and looks that cost nothing, for testing and timing what is done with them."""

from dataclasses import replace

import numpy as np

from wmocc.report import Digest
from wmocc.report.layout import Layout
from wmocc.verdicts.looks import Look
from wmocc.verdicts.reasons import Verdicts

THRESHOLD = 0.5


def verdicts(wafers, scores, threshold=THRESHOLD, **changes):
    """Each flagged wafer has a `Loc` that cost all its failing dies."""
    scores = np.asarray(scores, float)
    flagged, ones = scores > threshold, np.ones(len(scores))
    words = (np.where(flagged, each, "").astype(object) for each in ("pattern", "", "Loc", "here"))
    found = Verdicts(scores, flagged, *words, wafers.counts()[1] * flagged, ones, ones > 0)
    return replace(found, **{name: np.asarray(values) for name, values in changes.items()})


def looks(wafers, scores):
    """Every failing die is hot, and all embeddings are the same."""
    return [Look(["Loc"], 1.0 * (each == 2), "here", "", np.full(64, 1 / 8)) for each in wafers]


def digest(wafers, scores, threshold=THRESHOLD, **changes):
    return Digest(wafers, verdicts(wafers, scores, threshold, **changes), [], looks, Layout(wafers))
