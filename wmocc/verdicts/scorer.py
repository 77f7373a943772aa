"""A wafer's one score: the higher of what the network and the plain statistics make of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wmocc.data.baselines import Baselines
from wmocc.data.patterns import EVERYWHERE, OTHER
from wmocc.data.wafers import Wafers
from wmocc.runtime import canvas, graphs
from wmocc.runtime.network import Network
from wmocc.verdicts import scale
from wmocc.verdicts.checks import Allowances, Findings, check
from wmocc.verdicts.survey import Survey

LEANINGS = "describer.leanings"  # among the weights
FAINTLY = -2.0  # the logit below which the network's first name for a wafer is no name
ALSO = -0.5  # and above which a second name is given


class Exhibit(NamedTuple):
    """All that scoring needs of some wafers. None of it depends on the network."""

    stacks: list[canvas.Stack]
    findings: Findings
    keys: np.ndarray  # as `Survey.keys`

    @classmethod
    def of(cls, survey: Survey, checked: bool) -> "Exhibit":
        findings = check(survey) if checked else Findings.joined([])
        return cls(survey.stacks, findings, survey.keys)

    def only(self, wanted: np.ndarray) -> "Exhibit":
        """With the sheets of some wafers alone. The others get no score."""
        return self._replace(stacks=canvas.only(self.stacks, wanted))


class Scores(NamedTuple):
    total: np.ndarray
    network: np.ndarray  # on the same scale
    findings: Findings  # less what is excused
    checks: np.ndarray  # each finding's score

    @classmethod
    def alone(cls, network: np.ndarray) -> "Scores":
        return cls(network, network, Findings.joined([]), np.empty(0))


@dataclass(frozen=True)
class Scorer:
    network: Network
    describer: Network  # the same, unless that cannot describe
    baselines: Baselines = field(default_factory=Baselines)
    allowances: Allowances = field(default_factory=dict)
    judge: Network | None = None  # which gave the allowances their names, if not `describer`

    def survey(self, wafers: Wafers) -> Survey:
        return Survey(wafers, self.baselines, self.network.settings.backbone)

    def of_survey(self, survey: Survey) -> Scores:
        return self.scores(Exhibit.of(survey, self.network.settings.checks))

    def scores(self, exhibit: Exhibit) -> Scores:
        settings, count = self.network.settings, len(exhibit.keys)
        network = self.network.scores(exhibit.stacks, count)
        if not settings.checks:
            return Scores.alone(network)
        findings = exhibit.findings
        if self.allowances:
            patterns = self.patterns(
                canvas.only(exhibit.stacks, findings.worst(count) > 0.7), count
            )
            findings = findings.excused(self.allowances, patterns)
        offsets = np.array([each.offset for each in self.baselines.by_step.values()] + [0])
        with np.errstate(invalid="ignore"):  # NaN where there is no sheet
            network = scale.score(scale.log_odds(network) + offsets[exhibit.keys])
            plain = scale.of_ratio(findings.ratio)
            checks, total = scale.score(plain, settings.tilt), network.copy()
            np.maximum.at(total, findings.row, checks)
        return Scores(total, network, findings, checks)

    def patterns(self, stacks: list[canvas.Stack], count: int) -> np.ndarray:
        """The judge's first name for each of `count` wafers; empty for those with no sheet."""
        found, judge = np.full(count, "", object), self.judge or self.describer
        for rows, logits, *_ in judge.outputs(graphs.DESCRIBE, stacks):
            found[rows] = [names[0] for names in named(judge, logits)]
        return found


def named(network: Network, logits: np.ndarray) -> list[list[str]]:
    """Each wafer's names, the strongest first."""
    names, present = network.names, logits > ALSO
    # On a wafer that fails everywhere, other names only say where it fails most.
    first = 100 * (present & np.isin(names, EVERYWHERE))
    ranked = np.argsort(-(logits + network.weights[LEANINGS] + first))
    return [
        [names[n] for n in order if n == order[0] or has[n]] if seen else [OTHER]
        for order, has, seen in zip(
            ranked.tolist(), present.tolist(), logits.max(axis=1) > FAINTLY, strict=True
        )
    ]
