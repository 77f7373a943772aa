"""What the journal holds of a trial. Only this module knows how that is stored.

Each part is one of the trial's user attributes in Optuna: `job`, `attempt`, `check N`, `outcome`.
"""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from optuna import Study, Trial
from optuna.trial import FrozenTrial, TrialState
from pydantic import TypeAdapter

State = Literal["waiting", "running", "complete", "pruned", "failed"]
STATES: dict[TrialState, State] = {
    TrialState.WAITING: "waiting",
    TrialState.RUNNING: "running",
    TrialState.COMPLETE: "complete",
    TrialState.PRUNED: "pruned",
    TrialState.FAIL: "failed",
}
ENDED: tuple[State, ...] = ("complete", "pruned", "failed")
CONTROL = -1  # what the control is a retraining `of`


@dataclass(frozen=True)
class Job:
    name: str
    settings: dict[str, Any]  # all of the detector's
    of: int | None = None  # for a retraining, the number of its trial in the search


@dataclass(frozen=True)
class Attempt:
    """When and where the trial last started."""

    node: str
    host: str
    gpus: list[str]
    idle_gpu: bool
    time: float


@dataclass(frozen=True)
class Check:
    step: int
    val_f1: float
    losses: dict[str, float]
    time: float = 0  # when the driver heard of it


@dataclass(frozen=True)
class Outcome:
    worked: float  # seconds of training and validating
    validation: dict[str, float] | None = None  # of a complete trial
    check: Check | None = None  # its last
    reason: str | None = None  # why it failed


@dataclass(frozen=True)
class Record:
    stage: str
    number: int
    state: State
    params: dict[str, Any]  # the searched settings
    job: Job
    attempt: Attempt | None
    checks: list[Check]  # in order; only a complete trial has the last
    outcome: Outcome | None
    ended: float | None  # when

    @property
    def validation(self) -> dict[str, float]:
        assert self.outcome and self.outcome.validation, "only a complete trial has these"
        return self.outcome.validation

    @property
    def f1(self) -> float:
        return self.validation["f1"]

    @property
    def worked(self) -> float:
        return self.outcome.worked if self.outcome else 0

    @property
    def reason(self) -> str | None:
        return self.outcome.reason if self.outcome else None


_RECORD = TypeAdapter(Record)


def read(study: Study, *states: State) -> list[Record]:
    """The trials that have a job, or only those in `states`."""
    trials = study.get_trials(deepcopy=False)
    found = (parse(study, each) for each in trials if not states or STATES[each.state] in states)
    return [each for each in found if each]


def parse(study: Study, trial: FrozenTrial) -> Record | None:
    """None for a trial that has no job yet."""
    if "job" not in trial.user_attrs:
        return None
    parts, state = trial.user_attrs, STATES[trial.state]
    checks = [value for name, value in parts.items() if name.startswith("check ")]
    if state == "complete":
        checks.append(parts["outcome"]["check"])
    return _RECORD.validate_python(
        {
            "stage": study.study_name,
            "number": trial.number,
            "state": state,
            "params": trial.params,
            "job": parts["job"],
            "attempt": parts.get("attempt"),
            "checks": checks,
            "outcome": parts.get("outcome") if state in ENDED else None,
            "ended": trial.datetime_complete and trial.datetime_complete.timestamp(),
        }
    )


def write(trial: Trial, part: Job | Attempt | Outcome) -> None:
    trial.set_user_attr(type(part).__name__.lower(), _stored(part))


def write_check(trial: Trial, number: int, check: Check) -> bool:
    """Whether it was new: a trial that runs again repeats the checks of its earlier attempt."""
    if is_new := f"check {number}" not in trial.user_attrs:
        trial.set_user_attr(f"check {number}", _stored(check))
    return is_new


def enqueue(study: Study, job: Job) -> None:
    study.enqueue_trial({}, user_attrs={"job": _stored(job)})


def job_of(trial: Trial) -> Job:
    return Job(**trial.user_attrs["job"])


def _stored(part: Job | Attempt | Check | Outcome) -> dict[str, Any]:
    return {name: value for name, value in asdict(part).items() if value is not None}
