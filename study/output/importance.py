"""Which searched settings made a difference that chance would not have made."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import beta, rankdata

from study.trials.records import Record

ENOUGH_TRIALS = 8
FALSE_FINDINGS = 0.05  # the chance of naming any setting, where none matters


def important(trials: Sequence[Record]) -> dict[str, float]:
    """The share of the variation in the trials' ranks that each explains, the largest first.

    Trials rank by how far they got, and then by F1. The test is that of a regression's R², with
    Bonferroni's correction for the number of settings.
    """
    scored = [each for each in trials if each.state in ("complete", "pruned") and each.params]
    ranks = rankdata([len(each.checks) + each.checks[-1].val_f1 for each in scored])
    if len(scored) < ENOUGH_TRIALS or not np.ptp(ranks):
        return {}
    ranks, names, found = ranks - ranks.mean(), scored[0].params, {}
    for name in names:
        terms = _terms([each.params[name] for each in scored])
        weights, _, used, _ = np.linalg.lstsq(terms, ranks)
        if 1 < used < len(scored):
            share = min(1.0, float(np.var(terms @ weights) / np.var(ranks)))
            chance = beta.sf(share, (used - 1) / 2, (len(scored) - used) / 2)
            if chance * len(names) < FALSE_FINDINGS:
                found[name] = share
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def _terms(values: list[Any]) -> np.ndarray:
    """A parabola in a number's rank, as its best value may lie within its range; or each choice."""
    if all(type(each) in (int, float) for each in values):
        return np.vander(rankdata(values) / len(values), 3)
    choices = np.array([str(each) for each in values])
    return (choices[:, None] == np.unique(choices)).astype(float)
