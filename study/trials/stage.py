"""A stage of the study: trials asked of Optuna, and what is written down as they run."""

import shutil
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from study.execution.trainable import Checked, Completed, Event, Failed, Started
from study.trials.journal import STATES
from wmocc import storage
from wmocc.errors import WmoccError

EARLY_FAILURES = 5
Job = dict[str, Any]  # a trial's `name` and `settings`, and whatever else describes it


class Stage:
    """Hands out trials until `total` have ended, beginning with any that were interrupted.

    The weights of the best `keep` are kept under `weights`; that many are also never pruned.
    """

    def __init__(
        self,
        study: optuna.Study,
        make_job: Callable[[optuna.Trial], Job],
        total: int,
        keep: int,
        weights: Path,
    ) -> None:
        self.study, self.make_job, self.total, self.keep = study, make_job, total, keep
        self.weights = weights / study.study_name
        trials = study.get_trials(deepcopy=False)
        self.counts = Counter(STATES[t.state] for t in trials if t.state.is_finished())
        self.best = self._ranked([t for t in trials if t.state == TrialState.COMPLETE])
        self.active: dict[int, optuna.Trial] = {}
        self.failures: list[str] = []  # in this run of the program
        self.worked = 0.0  # seconds, by trials that ended in this run of the program
        self._again = deque(
            optuna.Trial(study, t._trial_id) for t in trials if t.state == TrialState.RUNNING
        )

    @property
    def left(self) -> int:
        return max(0, self.total - self.counts.total())

    def ask(self) -> tuple[int, Job]:
        trial = self._again.popleft() if self._again else self.study.ask()
        job = self.make_job(trial)
        trial.set_user_attr("job", job)
        self.active[trial.number] = trial
        return trial.number, job

    def give_back(self, number: int) -> None:
        """The trial lost its worker, and is next to run."""
        self._again.appendleft(self.active.pop(number))

    def hear(self, number: int, event: Event) -> None:
        """Record an event. If it ends the trial, the trial leaves `active`."""
        trial, now = self.active[number], time.time()
        match event:
            case Started():
                trial.set_user_attr("attempt", asdict(event) | {"time": now})
            case Checked() if f"check {event.number}" not in trial.user_attrs:
                trial.set_user_attr(f"check {event.number}", event.check | {"time": now})
                trial.report(event.check["val_f1"], event.number)
                if trial.should_prune() and number >= self.keep:
                    self._end(number, TrialState.PRUNED, {"worked": event.worked})
            case Completed():
                self._complete(number, event, now)
            case Failed():
                self._fail(number, event)

    def _complete(self, number: int, event: Completed, now: float) -> None:
        f1 = event.validation["f1"]
        ahead = sum((-t.value, t.number) < (-f1, number) for t in self.best if t.value is not None)
        if ahead < self.keep:  # stored first, so that a complete trial never lacks its weights
            storage.write(self.weights / str(number), event.files)
        outcome = {"worked": event.worked, "validation": event.validation}
        check = event.check | {"time": now}
        ended = self._end(number, TrialState.COMPLETE, outcome | {"check": check}, f1)
        if ahead < self.keep:
            self.best = self._ranked([*self.best, ended])
            for each in set(self.weights.iterdir()) - {self.weights_of(t) for t in self.best}:
                shutil.rmtree(each)

    def _fail(self, number: int, event: Failed) -> None:
        reason = " ".join(event.reason.split())[:400]
        self._end(number, TrialState.FAIL, {"worked": event.worked, "reason": reason})
        self.failures.append(reason)
        if len(self.failures) >= EARLY_FAILURES and self.counts["failed"] == self.counts.total():
            raise WmoccError(
                f"The first {len(self.failures)} trials all failed. The last: {reason}"
            )

    def _end(
        self, number: int, state: TrialState, outcome: Mapping[str, Any], f1: float | None = None
    ) -> FrozenTrial:
        trial = self.active.pop(number)
        trial.set_user_attr("outcome", outcome)
        ended = self.study.tell(trial, f1, state)
        self.counts[STATES[state]] += 1
        self.worked += outcome["worked"]
        return ended

    def weights_of(self, trial: FrozenTrial) -> Path:
        return self.weights / str(trial.number)

    def _ranked(self, trials: list[FrozenTrial]) -> list[FrozenTrial]:
        return sorted(trials, key=lambda t: (-(t.value or 0), t.number))[: self.keep]
