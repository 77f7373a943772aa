"""The two stages: the search, and the retraining of its finalists beside the control."""

from math import inf
from pathlib import Path
from typing import Any

import optuna
from optuna.storages import BaseStorage

from study.space.schema import Space
from study.trials import records
from study.trials.budget import Budget
from study.trials.records import CONTROL, Job, Record
from study.trials.samplers import SEEDS, open_retraining, open_search
from study.trials.stage import Stage
from wmocc import WmoccError

UNLIMITED = Budget()


class Plan:
    def __init__(
        self, journal: BaseStorage, space: Space, seed: int, defect_share: float, weights: Path
    ) -> None:
        self.space, self.weights = space, weights
        self.shared = {"seed": seed, "defect_share": defect_share}
        study, self._retrainings = open_search(journal, space, seed), open_retraining(journal)
        self.search = Stage(study, self._job, space.trials, space.finalists, weights)
        self.search.pinned = self.former_finalists
        if self.search.left and not self.has_control:
            study.set_user_attr("control", True)

    @property
    def has_control(self) -> bool:
        """A study that ended before there were controls keeps its winner until it is extended."""
        return self.search.study.user_attrs.get("control", False)

    @property
    def unretrained_winners(self) -> list[int]:
        return self.search.study.user_attrs.get("unretrained winners", [])

    @property
    def former_finalists(self) -> set[int]:
        retrained = {each.job.of for each in records.read(self._retrainings)}
        return {n for n in retrained if n is not None and n != CONTROL} | {
            *self.unretrained_winners
        }

    def note_unretrained_winner(self, number: int) -> None:
        if number not in self.unretrained_winners:
            won = [*self.unretrained_winners, number]
            self.search.study.set_user_attr("unretrained winners", won)

    def searching(self, budget: Budget = UNLIMITED) -> Stage:
        retrain = self.space.retrain
        trainings = (self.space.finalists + 1) * retrain.seeds
        trainings -= 0 if retrain.steps else self.space.finalists
        self.search.closes = lambda: budget.search_closes(self.search, trainings, retrain.steps)
        return self.search

    def retraining(self, budget: Budget = UNLIMITED) -> Stage:
        """Train the control and the best trials as the space asks, less what is done already."""
        if not self.search.best:
            failed = self.search.records("failed")
            raise WmoccError(
                f"No trial completed. The last failure: {failed[-1].reason}\n"
                "Mend that, then raise --trials or give another --out."
                if failed
                else "No trial completed within --time. Allow more, or shorten the space's steps."
            )
        steps = self.space.retrain.steps
        if steps and (jobs := self._missing(steps)):
            steps = budget.steps_that_fit(self.search, len(jobs), steps)
        for job in self._missing(steps):
            records.enqueue(self._retrainings, job)
        total = len(self._retrainings.get_trials(deepcopy=False))
        stage = Stage(self._retrainings, records.job_of, total, total, self.weights)

        def closes() -> float:  # never before the control has ended: it is what gains are against
            open_ = stage.records("waiting", "running") if budget.seconds < inf else []
            return inf if any(each.job.of == CONTROL for each in open_) else budget.last_moment

        stage.closes = closes
        return stage

    def repeats_control(self, trial: Record) -> bool:
        """As the space's `start` may. A listed config is a finalist even so."""
        if not self.has_control or self.space.configs:
            return False
        steps = self.space.retrain.steps
        return self._settings(trial.job.settings, steps) == self._settings({}, steps)

    def _job(self, trial: optuna.Trial) -> Job:
        if self.space.configs:
            name, params = list(self.space.configs.items())[trial.number]
        else:
            name = f"Trial {trial.number}"
            params = {key: each.suggest(trial, key) for key, each in self.space.search.items()}
        return Job(name, self._settings(params))

    def _missing(self, steps: int | None) -> list[Job]:
        entrants = [Job("Control", self._settings({}, steps), CONTROL)] * self.has_control + [
            Job(each.job.name, self._settings(each.job.settings, steps), each.number)
            for each in self.search.best
            if not self.repeats_control(each)
        ]
        done = {(t.job.of, *_training(t.job)) for t in records.read(self._retrainings)}
        done |= {(t.number, *_training(t.job)) for t in self.search.best}
        seeds = [(self.shared["seed"] + n) % SEEDS for n in range(self.space.retrain.seeds)]
        jobs = [Job(j.name, j.settings | {"seed": seed}, j.of) for j in entrants for seed in seeds]
        return [job for job in jobs if (job.of, *_training(job)) not in done]

    def _settings(self, chosen: dict[str, Any], steps: int | None = None) -> dict[str, Any]:
        longer = {"steps": steps} if steps else {}
        return self.space.settings(chosen | self.shared | longer).get_params()


def _training(job: Job) -> tuple[int, int]:
    return job.settings["steps"], job.settings["seed"]
