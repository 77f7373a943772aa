"""A wafer's one score: the higher of what the network and the plain statistics make of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from wmocc.data.baselines import Baselines
from wmocc.data.patterns import EVERYWHERE, OTHER
from wmocc.model import canvas
from wmocc.model.autoencoder import Autoencoder
from wmocc.verdicts import inference, scale
from wmocc.verdicts.checks import Allowances, Findings, check
from wmocc.verdicts.survey import Survey

FAINTLY = -2.0  # the logit below which the network's first name for a wafer is no name
ALSO = -0.5  # and above which a second name is given


class Exhibit(NamedTuple):
    """All that scoring needs of some wafers. None of it depends on the network."""

    stacks: list[canvas.Stack]
    findings: Findings
    keys: np.ndarray  # as `Survey.keys`

    @classmethod
    def of(cls, survey: Survey, checked: bool) -> "Exhibit":
        findings = check(survey, torch.get_num_threads()) if checked else Findings.joined([])
        return cls(survey.stacks, findings, survey.keys)

    def only(self, wanted: np.ndarray) -> "Exhibit":
        """With the sheets of some wafers alone. The others get no score."""
        return self._replace(stacks=canvas.only(self.stacks, wanted))


class Scores(NamedTuple):
    total: np.ndarray
    network: np.ndarray  # on the same scale
    findings: Findings  # less what is excused
    checks: np.ndarray  # each finding's score


@dataclass(frozen=True)
class Scorer:
    model: Autoencoder
    describer: Autoencoder  # the same, unless that cannot describe
    baselines: Baselines = field(default_factory=Baselines)
    allowances: Allowances = field(default_factory=dict)

    def of_survey(self, survey: Survey) -> Scores:
        return self.scores(Exhibit.of(survey, self.model.settings.checks))

    def scores(self, exhibit: Exhibit, rough: bool = False) -> Scores:
        settings, count = self.model.settings, len(exhibit.keys)
        network = inference.by_row(self.model, exhibit.stacks, count, self.model.device, rough)
        if not settings.checks:
            return Scores(network, network, Findings.joined([]), np.empty(0))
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
        """The network's first name for each of `count` wafers; empty for those with no sheet."""
        model, found = self.describer, np.full(count, "", object)
        for rows, logits in inference.outputs(
            lambda s: model.describe(s).names, stacks, model.device
        ):
            found[rows] = [names[0] for names in self.named(logits)]
        return found

    def named(self, logits: np.ndarray) -> list[list[str]]:
        """Each wafer's names, the strongest first."""
        names, present = self.describer.names, logits > ALSO
        # On a wafer that fails everywhere, other names only say where it fails most.
        first = 100 * (present & np.isin(names, EVERYWHERE))
        ranked = np.argsort(-(logits + self.describer.describer.leanings.cpu().numpy() + first))
        return [
            [names[n] for n in order if n == order[0] or has[n]] if seen else [OTHER]
            for order, has, seen in zip(
                ranked.tolist(), present.tolist(), logits.max(axis=1) > FAINTLY, strict=True
            )
        ]
