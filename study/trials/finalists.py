"""The best trials and the control, ranked on validation alone."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from study.trials.plan import Plan
from study.trials.records import CONTROL, Record
from study.trials.stage import Stage


@dataclass(frozen=True)
class Finalist:
    number: int  # of its trial in the search, or CONTROL
    trainings: list[Record]  # one for each seed, the saved detector's first
    weights: Path
    as_planned: bool  # or else --time or a failure cut its training short
    problem: str | None = None  # that failure

    @property
    def is_control(self) -> bool:
        return self.number == CONTROL

    @property
    def name(self) -> str:
        return self.trainings[0].job.name

    @property
    def settings(self) -> dict[str, Any]:
        return self.trainings[0].job.settings

    @property
    def validation(self) -> dict[str, float]:
        """The mean over seeds."""
        each = [training.validation for training in self.trainings]
        return {name: fmean(metrics[name] for metrics in each) for name in each[0]}

    @property
    def label(self) -> str:
        """Names its folder of test results, so no two detectors may share one."""
        label, saved = "control" if self.is_control else str(self.number), self.trainings[0]
        return label if self.as_planned else f"{label}-{saved.stage}{saved.number}"


def choose(plan: Plan, retraining: Stage) -> list[Finalist]:
    """The finalists, the winner first. The control wins a tie.

    Former finalists compete again, so that extending a study never makes its winner worse.
    """
    control = _versions(plan, retraining, CONTROL, None)
    numbers = plan.former_finalists | {
        each.number for each in plan.search.best if not (control and plan.repeats_control(each))
    }
    trials = [each for each in plan.search.records("complete") if each.number in numbers]
    versions = [_versions(plan, retraining, each.number, each) for each in trials]
    best = sorted((min(each, key=_rank) for each in versions if each), key=_rank)
    chosen = sorted(best[: plan.space.finalists] + sorted(control, key=_rank)[:1], key=_rank)
    if not chosen[0].as_planned and chosen[0].trainings[0] in trials:
        plan.note_unretrained_winner(chosen[0].number)
    return chosen


def _versions(plan: Plan, retraining: Stage, number: int, trial: Record | None) -> list[Finalist]:
    """A finalist at each length for which all its seeds completed, or as the search left it."""
    again = [each for each in retraining.records() if each.job.of == number]
    asked, seeds = plan.space.retrain.steps, plan.space.retrain.seeds
    problem = next((each.reason for each in again if each.reason), None)

    def version(trainings: list[Record], as_planned: bool) -> Finalist:
        trainings = sorted(trainings, key=lambda each: -each.f1)
        weights = (plan.search if trainings[0] is trial else retraining).weights_of(trainings[0])
        return Finalist(number, trainings, weights, as_planned, None if as_planned else problem)

    by_length: dict[int, dict[int, Record]] = {}
    for each in filter(None, [trial, *again]):
        if each.state == "complete":
            settings = each.job.settings
            by_length.setdefault(settings["steps"], {})[settings["seed"]] = each
    found = [
        version([*by_seed.values()], asked in (None, steps))
        for steps, by_seed in by_length.items()
        # A mean over the seeds that survived would flatter.
        if len(by_seed) >= seeds and (asked in (None, steps) or [*by_seed.values()] != [trial])
    ]
    if trial and (not found or number in plan.unretrained_winners):
        found.append(version([trial], False))
    return [each for each in found if each.weights.exists()]


def _rank(finalist: Finalist) -> tuple[float, int, bool]:
    return -finalist.validation["f1"], finalist.number, not finalist.as_planned
