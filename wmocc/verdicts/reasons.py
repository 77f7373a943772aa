"""A verdict on each wafer and, where it is flagged, why: which pattern, bin and dies."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from wmocc.data.baselines import ALL
from wmocc.data.patterns import EVERYWHERE
from wmocc.data.wafers import Wafers
from wmocc.verdicts import checks, coverage
from wmocc.verdicts.looks import Look, looks
from wmocc.verdicts.scorer import Scorer
from wmocc.verdicts.survey import Survey

CARRIES = 0.6  # the share of the lost dies that a bin must have to be named


@dataclass(frozen=True)
class Verdicts:
    """An array with a value for each wafer in every field. Text is empty unless it is flagged."""

    score: np.ndarray
    defective: np.ndarray  # bool
    reason: np.ndarray  # "pattern", "bin" or "yield"
    bin: np.ndarray  # the bin that carries it, if one does
    pattern: np.ndarray  # names joined by "+", the strongest first
    place: np.ndarray  # where it lies, in words
    dies_lost: np.ndarray  # failing dies beyond the baseline
    coverage: np.ndarray  # the share of the product's dies that were tested
    has_baseline: np.ndarray  # bool

    @classmethod
    def concatenate(cls, parts: "list[Verdicts]") -> Self:
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


class Judged(NamedTuple):
    verdicts: Verdicts  # whose `coverage` is NaN for the `outlines`
    outlines: list[coverage.Outline]
    looks: dict[int, Look]  # of the flagged wafers, if they were asked for


def judge(scorer: Scorer, threshold: float, with_looks: bool, wafers: Wafers) -> Judged:
    survey = scorer.survey(wafers)
    scores, count = scorer.of_survey(survey), len(survey)
    found, flagged = scores.findings, scores.total > threshold
    lost = np.full(count, np.nan)
    overall = (found.kind == checks.RATE) & (found.bin == ALL)
    lost[found.row[overall]] = found.surplus[overall]
    reason, bin, pattern, place = np.full((4, count), "", object)
    verdicts = Verdicts(
        scores.total, flagged, reason, bin, pattern, place, lost, survey.coverage(), ~np.isnan(lost)
    )

    alarms: dict[int, list[int]] = {}  # each flagged wafer's checks that flag it, the worst first
    entries = np.flatnonzero(flagged[found.row] & (scores.checks > threshold))
    for entry in entries[np.argsort(-found.ratio[entries], kind="stable")].tolist():
        alarms.setdefault(int(found.row[entry]), []).append(entry)
    seen = dict(looks(scorer, survey, scores, threshold, flagged))
    for row, look in seen.items():
        fired = [(found.kind[entry], found.bin[entry]) for entry in alarms.get(row, [])]
        _explain(verdicts, row, look, fired, survey)
    verdicts = replace(verdicts, dies_lost=np.nan_to_num(lost).clip(0).round().astype(int))
    return Judged(verdicts, coverage.unknown(survey, verdicts.coverage), seen if with_looks else {})


def _explain(
    verdicts: Verdicts, row: int, look: Look, fired: list[tuple[str, str]], survey: Survey
) -> None:
    bins = [bin for _, bin in fired if bin != ALL]
    in_bins, surplus = survey.by_bin(row, look.heat), survey.surplus_by_bin(row)
    carrier = max(in_bins, key=lambda bin: in_bins[bin], default="")
    carrier = carrier if in_bins.get(carrier, 0) >= CARRIES * sum(in_bins.values()) > 0 else ""
    if look.bin:  # it shows in that bin's map alone
        reason, carrier = "bin", look.bin
    elif look.names[0] not in EVERYWHERE:
        reason = "pattern"
    else:
        carrier = next(
            (bin for bin in bins if surplus.get(bin, 0) >= CARRIES * sum(surplus.values())), ""
        )
        if not carrier and bins and (checks.RATE, ALL) not in fired:
            carrier = bins[0]
        reason = "bin" if carrier and len(surplus) > 1 else "yield"
    verdicts.reason[row], verdicts.bin[row] = reason, carrier
    verdicts.pattern[row], verdicts.place[row] = "+".join(look.names), look.place
    # A good yield elsewhere on the wafer does not make up for what a pattern or a bin costs.
    own = look.heat.sum() if reason == "pattern" or not verdicts.has_baseline[row] else 0
    in_bin = surplus.get(carrier, 0) if verdicts.has_baseline[row] else 0
    verdicts.dies_lost[row] = max(in_bin or own, verdicts.dies_lost[row])  # which may be NaN
