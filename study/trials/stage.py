"""A stage of the study: trials asked of Optuna, and what is written down as they run."""

import shutil
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from math import inf
from pathlib import Path
from statistics import fmean

import optuna
from optuna.trial import TrialState

from study.trials import records
from study.trials.events import Checked, Completed, Event, Failed, Started
from study.trials.records import ENDED, Attempt, Job, Outcome, Record
from wmocc import WmoccError, storage

EARLY_FAILURES = 5


class Stage:
    """Hands out trials until `total` have ended, beginning with any that were interrupted.

    The weights of the best `keep`, and of the `pinned`, are kept under `weights`. The first `keep`
    are never pruned. A trial that is still running when the stage `closes` waits for a later run.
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
        self.counts = Counter(each.state for each in self.records(*ENDED))
        self.best = self._ranked(self.records("complete"))
        self.active: dict[int, optuna.Trial] = {}
        self.pinned: set[int] = set()
        self.closes: Callable[[], float] = lambda: inf
        self.failures: list[str] = []  # in this run of the program
        self.warnings: set[str] = set()
        self._worked = 0.0  # seconds, by trials that ended since `add_usage`
        interrupted = study.get_trials(deepcopy=False, states=[TrialState.RUNNING])
        self._again = deque(optuna.Trial(study, each._trial_id) for each in interrupted)

    @property
    def left(self) -> int:
        """How many trials are still to end; none once there is no time for another."""
        left = self.total - self.counts.total()
        return left if left > 0 and time.time() + self.trial_seconds < self.closes() else 0

    @property
    def trial_seconds(self) -> float:
        return fmean([each.worked for each in self.best] or [0])

    @property
    def step_seconds(self) -> float:
        return fmean(each.worked / each.job.settings["steps"] for each in self.best)

    @property
    def usage(self) -> tuple[float, float]:
        """The seconds that workers worked, and the seconds that they were there."""
        return self.study.user_attrs.get("usage", (0, 0))

    def add_usage(self, available: float) -> None:
        worked, before = self.usage
        self.study.set_user_attr("usage", (worked + self._worked, before + available))
        self._worked = 0.0

    def records(self, *states: records.State) -> list[Record]:
        return records.read(self.study, *states)

    def weights_of(self, record: Record) -> Path:
        return self.weights / str(record.number)

    def ask(self) -> tuple[int, Job]:
        trial = self._again.popleft() if self._again else self.study.ask()
        records.write(trial, job := self.make_job(trial))
        self.active[trial.number] = trial
        return trial.number, job

    def give_back(self, number: int) -> None:
        """The trial lost its worker or its time, and is next to run."""
        self._again.appendleft(self.active.pop(number))

    def hear(self, number: int, event: Event) -> None:
        """Record an event. If it ends the trial, the trial leaves `active`."""
        trial, now = self.active[number], time.time()
        match event:
            case Started():
                idle = event.gpu_problem is not None
                records.write(trial, Attempt(event.node, event.host, event.gpus, idle, now))
            case Checked():
                if records.write_check(trial, event.number, replace(event.check, time=now)):
                    trial.report(event.check.val_f1, event.number)
                    if trial.should_prune() and number >= self.keep:
                        self._end(number, TrialState.PRUNED, Outcome(event.worked))
                if number in self.active and now > self.closes():
                    self.give_back(number)
            case Completed():
                self.warnings.update(event.warnings)
                self._complete(number, event, now)
            case Failed():
                self._fail(number, event)

    def _complete(self, number: int, event: Completed, now: float) -> None:
        f1 = event.validation["f1"]
        ahead = sum((-each.f1, each.number) < (-f1, number) for each in self.best)
        if ahead < self.keep:  # stored first, so that a complete trial never lacks its weights
            storage.write(self.weights / str(number), event.files)
        outcome = Outcome(event.worked, event.validation, replace(event.check, time=now))
        ended = self._end(number, TrialState.COMPLETE, outcome, f1)
        if ahead < self.keep:
            self.best = self._ranked([*self.best, ended])
            kept = {str(n) for n in self.pinned | {each.number for each in self.best}}
            for each in self.weights.iterdir():
                if each.name not in kept:
                    shutil.rmtree(each)

    def _fail(self, number: int, event: Failed) -> None:
        reason = " ".join(event.reason.split())[:400]
        self._end(number, TrialState.FAIL, Outcome(event.worked, reason=reason))
        self.failures.append(reason)
        if len(self.failures) >= EARLY_FAILURES and self.counts["failed"] == self.counts.total():
            raise WmoccError(
                f"The first {len(self.failures)} trials all failed. The last: {reason}"
            )

    def _end(
        self, number: int, state: TrialState, outcome: Outcome, f1: float | None = None
    ) -> Record:
        trial = self.active.pop(number)
        records.write(trial, outcome)
        ended = records.parse(self.study, self.study.tell(trial, f1, state))
        assert ended
        self.counts[ended.state] += 1
        self._worked += outcome.worked
        return ended

    def _ranked(self, complete: list[Record]) -> list[Record]:
        return sorted(complete, key=lambda each: (-each.f1, each.number))[: self.keep]
