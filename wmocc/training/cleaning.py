"""Which training wafers hide a defect, and which only look like it because the fab labels so.

The judge is the shipped detector, which no hidden defect can have taught.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from wmocc.data.baselines import Baselines
from wmocc.data.maps import groups
from wmocc.data.patterns import PATTERNS
from wmocc.data.split import product_numbers
from wmocc.data.wafers import Wafers
from wmocc.runtime import canvas
from wmocc.verdicts import records, scale
from wmocc.verdicts.checks import Allowances, Findings
from wmocc.verdicts.scorer import Exhibit, Scorer
from wmocc.verdicts.survey import Survey

SUSPECT = 20.0  # the odds above which a wafer plainly looks defective
CLEAN_SHARE, DIRTY_SHARE = 0.02, 0.05  # of suspects: in the best company; in a pool past trusting
SLIPS = 0.04  # up to this share of the wafers labelled normal may have one pattern by mistake
FEWEST_OBEYED = 5  # wafers
ALL_NEW = 0.3  # the share of labelled defects that the judge must miss to have all to learn


@dataclass(frozen=True)
class Screening:
    odds: np.ndarray  # that each wafer hides a defect
    obeyed: np.ndarray  # whether it looks defective, but has a pattern that the fab calls normal
    pushes: tuple[float, ...] = (1.0,) * len(PATTERNS)  # how much each synthetic pattern counts
    allowances: Allowances = field(default_factory=dict)
    findings: Findings = field(default_factory=lambda: Findings.joined([]))
    news: float = 0.0  # from 0 to 1, how far the labels contradict the judge


def screen(wafers: Wafers, baselines: Baselines, defects: Wafers) -> Screening:
    """`wafers` are taken for normal or are unlabelled, and `defects` are labelled as such."""
    network = records.builtin()
    judge = Scorer(network, network, baselines)
    exhibit = Exhibit.of(Survey(wafers, baselines), checked=True)
    scores = judge.scores(exhibit)
    ratio = np.exp(scale.log_odds(scores.total, network.settings.tilt).clip(max=50))

    odd = wafers.is_labelled & (ratio > scale.DEFAULT_ODDS)
    patterns = judge.patterns(canvas.only(exhibit.stacks, odd), len(wafers))
    as_normal = Counter(patterns[odd & (ratio > SUSPECT)])
    taught = Survey(defects, baselines).stacks
    as_defect = Counter(judge.patterns(taught, len(defects)))
    missed = scale.log_odds(network.scores(taught, len(defects)), network.settings.tilt) < 0
    slips = SLIPS * wafers.is_labelled.sum()
    normal = [
        name
        for name, count in as_normal.items()
        if count >= FEWEST_OBEYED and (count > slips or (as_defect and 2 * count > as_defect[name]))
    ]
    obeyed = np.isin(patterns, normal)
    ratio[obeyed] = 0
    # Synthetic defects of such a pattern give way, as far as the labels outnumber them.
    pushes = [
        (as_defect[name] + 100) / (as_defect[name] + 100 + as_normal[name] * (name in normal))
        for name in PATTERNS
    ]
    allowances = {name: _allowed(scores.findings, patterns == name) for name in normal}
    allowances = {name: allowed for name, allowed in allowances.items() if allowed}
    news = max(missed.sum() / max(ALL_NEW * len(defects), 1), obeyed.sum() / max(slips, 1))
    odds = ratio * _prior(wafers, ratio > SUSPECT)
    return Screening(odds, obeyed, tuple(pushes), allowances, scores.findings, min(news, 1))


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
