"""Which training wafers hide a defect, and which only look like it because the fab labels so.

The judge is the shipped detector, which no hidden defect can have taught.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from wmocc.data.baselines import Baselines
from wmocc.data.maps import groups
from wmocc.data.split import product_numbers
from wmocc.data.wafers import Wafers
from wmocc.runtime import canvas
from wmocc.training.lessons import Labelling
from wmocc.verdicts import records, scale
from wmocc.verdicts.checks import Findings
from wmocc.verdicts.scorer import Exhibit, Scorer
from wmocc.verdicts.survey import Survey

SUSPECT = 20.0  # the odds above which a wafer plainly looks defective
CLEAN_SHARE, DIRTY_SHARE = 0.02, 0.05  # of suspects: in the best company; in a pool past trusting


@dataclass(frozen=True)
class Screening:
    odds: np.ndarray  # that each wafer hides a defect, unless its pattern is harmless
    patterns: np.ndarray  # of those that are labelled normal but look defective; else empty
    labelling: Labelling = field(default_factory=Labelling)
    findings: Findings = field(default_factory=lambda: Findings.joined([]))


def kept(odds: np.ndarray, patterns: np.ndarray, harmless: list[str], cut: float) -> np.ndarray:
    return (odds <= cut) | np.isin(patterns, harmless)


def screen(wafers: Wafers, baselines: Baselines, defects: Wafers, slips: float) -> Screening:
    """`wafers` are taken for normal or are unlabelled, and `defects` are labelled as such."""
    network = records.builtin()
    judge, tilt = Scorer(network, network, baselines), network.settings.tilt
    exhibit = Exhibit.of(Survey(wafers, baselines), checked=True)
    scores = judge.scores(exhibit)
    ratio = np.exp(scale.log_odds(scores.total, tilt).clip(max=50))

    odd = wafers.is_labelled & (ratio > scale.DEFAULT_ODDS)
    patterns = judge.patterns(canvas.only(exhibit.stacks, odd), len(wafers))
    as_normal = Counter(patterns[odd & (ratio > SUSPECT)])
    taught = Survey(defects, baselines).stacks
    missed = scale.log_odds(network.scores(taught, len(defects)), tilt) < 0
    labelling = Labelling(
        int(wafers.is_labelled.sum()),
        as_normal,
        Counter(judge.patterns(taught, len(defects))),
        {name: _allowed(scores.findings, patterns == name) for name in as_normal},
        missed.sum() / max(len(defects), 1),
    )
    suspect = (ratio > SUSPECT) & ~np.isin(patterns, labelling.lesson(slips).harmless)
    return Screening(
        ratio * _prior(wafers, suspect), patterns.astype(str), labelling, scores.findings
    )


def _prior(wafers: Wafers, suspect: np.ndarray) -> np.ndarray:
    """The odds of a defect before looking at the wafer, from the share of suspects in its company.

    That is its lot, or else its product. Where a labelled pool has next to no suspects, a company
    that is full of them more probably has a harmless quirk.
    """
    lots = np.unique(wafers.lot, return_inverse=True)[1]
    company = np.unique_inverse(lots * (len(wafers) + 1) + product_numbers(wafers)).inverse_indices
    share = np.bincount(company, suspect) / (np.bincount(company) + 2)
    trust = np.where(wafers.is_labelled, min(suspect.mean() / DIRTY_SHARE, 1) ** 3, 1)
    return np.maximum(share[company] * trust, CLEAN_SHARE)


def _allowed(findings: Findings, wafers: np.ndarray) -> dict[tuple[str, str], float]:
    """How many times its limit each check may reach, going by these harmless wafers."""
    raised = findings.take(wafers[findings.row] & (findings.ratio > 0.7))
    return {
        (raised.kind[same[0]], raised.bin[same[0]]): 1.6
        * float(np.quantile(raised.ratio[same], 0.95))
        for same in groups(raised.kind + raised.bin)
        if len(same) >= 3
    }
