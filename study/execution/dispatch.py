"""Runs a stage on Ray Tune.

Tune's own Optuna glue records pruned trials as complete and cannot resume after a kill. So Tune
only places and runs trials here, and all that it hears goes to the stage.
"""

import gc
import logging
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler, TrialScheduler
from ray.tune.search import Searcher

from study.execution.placement import Capacity, Placement
from study.execution.trainable import EVENT
from study.trials.events import Failed, Started
from study.trials.stage import Stage
from wmocc import WmoccError

ROUND = 400  # Tune remembers every trial of a run, so long stages take several runs
WORKER_DEATHS = 3


def run(
    stage: Stage,
    trainable: Callable[..., None],
    placement: Placement,
    scratch: Path,
    watch: Callable[[Capacity, list[Started]], None],
) -> None:
    """Run all that is left of `stage`. `watch` is called often, with the trials that began."""
    logging.getLogger("ray.tune.analysis").setLevel(logging.ERROR)  # it misses Tune's own logs
    dispatch = _Dispatch(stage, placement, watch)
    sized = tune.with_resources(trainable, lambda c: tune.PlacementGroupFactory([c["resources"]]))
    while stage.left:
        dispatch.allowance = max(ROUND, 25 * dispatch.capacity.at_most)
        try:
            tune.Tuner(
                sized,
                tune_config=tune.TuneConfig(
                    search_alg=dispatch,
                    scheduler=_Scheduler(dispatch),
                    num_samples=-1,
                    reuse_actors=True,
                    trial_dirname_creator=lambda trial: trial.trial_id,
                ),
                run_config=tune.RunConfig(
                    storage_path=str(scratch / "tune"), callbacks=[_Callback(dispatch)], verbose=0
                ),
            ).fit()
        except _Abort as abort:
            raise abort.args[0] from None
        shutil.rmtree(scratch / "tune", ignore_errors=True)
        dispatch.save_usage()
        gc.collect()


class _Abort(BaseException):
    """Carries an error out through Tune, which would take it for a trial's and carry on."""


@contextmanager
def _aborting() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _Abort(error) from None


class _Stateless:
    """Tune pickles its helpers in order to resume them. The journal does that here."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Dispatch(_Stateless, Searcher):
    def __init__(
        self, stage: Stage, placement: Placement, watch: Callable[[Capacity, list[Started]], None]
    ) -> None:
        super().__init__()
        self.stage, self.placement, self.watch = stage, placement, watch
        self.capacity = placement.check()
        self.allowance = 0  # trials still to hand out in this round
        self.numbers: dict[str, int] = {}  # Tune's id for an attempt, to the trial's number
        self.started: dict[str, Started] = {}
        self.deaths: dict[int, list[str | None]] = defaultdict(list)  # the node of each
        self.looked, self.available = time.monotonic(), 0.0

    def suggest(self, trial_id: str) -> Any:
        # Trials that wait for a node are what makes the autoscaler add one.
        room = min(self.stage.left, max(1, self.capacity.at_most)) - len(self.numbers)
        if room <= 0 or not self.allowance:
            return None if self.numbers else Searcher.FINISHED
        self.allowance -= 1
        with _aborting():
            self.numbers[trial_id], job = self.stage.ask()
        return {"settings": job.settings, "resources": self.capacity.trial}

    def hear(self, trial_id: str, event: Any) -> bool:
        """Whether the worker should go on with this trial."""
        number = self.numbers[trial_id]
        if isinstance(event, Started):
            self.started[trial_id] = event
            self.placement.learn(event)
        self.stage.hear(number, event)
        if number in self.stage.active:
            return True
        del self.numbers[trial_id]
        self.started.pop(trial_id, None)
        return isinstance(event, Failed) and event.spoils_worker  # it goes on to raise, and dies

    def lose(self, trial_id: str, error: str) -> None:
        """Run the trial again, unless it is what keeps killing workers on healthy nodes."""
        number, started = self.numbers[trial_id], self.started.pop(trial_id, None)
        self.look()
        deaths = self.deaths[number]
        deaths.append(started.node if started else None)
        blamed = sum(node is None or node in self.capacity.nodes for node in deaths)
        if blamed >= WORKER_DEATHS:
            memory = "low on memory" in error or "OutOfMemory" in error
            cause = "it ran out of memory." if memory else error.strip().rpartition("\n")[2]
            self.hear(trial_id, Failed(f"Its worker died {blamed} times: {cause}", 0))
        else:
            self.stage.give_back(self.numbers.pop(trial_id))

    def look(self) -> None:
        now = time.monotonic()
        self.available += self.capacity.now * (now - self.looked)
        self.capacity, self.looked = self.placement.capacity(), now
        self.watch(self.capacity, list(self.started.values()))
        if not self.capacity.now and time.time() > self.stage.closes():
            raise WmoccError("--time ran out with no node to run on. Run the same command later.")

    def save_usage(self) -> None:
        """Add the seconds that workers worked, and were there, to the study's totals."""
        self.look()
        self.stage.add_usage(self.available)
        self.available = 0.0

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass


class _Scheduler(_Stateless, FIFOScheduler):
    def __init__(self, dispatch: _Dispatch) -> None:
        super().__init__()
        self.dispatch = dispatch

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        with _aborting():
            go_on = self.dispatch.hear(trial.trial_id, result[EVENT])
        return TrialScheduler.CONTINUE if go_on else TrialScheduler.STOP


class _Callback(_Stateless, tune.Callback):
    def __init__(self, dispatch: _Dispatch) -> None:
        self.dispatch = dispatch

    def on_trial_result(self, result: dict[str, Any], **info: Any) -> None:  # type: ignore[override]
        del result[EVENT]  # or Tune would keep every trial's weights in memory

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        # Tune has no one hook for all the ways in which an attempt can end, so look for them.
        waiting = self.dispatch.numbers
        with _aborting():
            for trial in [t for t in trials if t.trial_id in waiting and t.is_finished()]:
                error = Path(trial.error_file).read_text() if trial.error_file else ""
                self.dispatch.lose(trial.trial_id, error)
            if time.monotonic() - self.dispatch.looked > 0.5:
                self.dispatch.look()
