"""The process that copies a study to MLflow. Any write can be repeated, so it may be killed."""

import json
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock
from mlflow.exceptions import MlflowException

from study.folder import Folder
from study.tracking import experiment, ranks, runs
from study.tracking.store import without_password
from study.tracking.tracker import EXPERIMENT, TROUBLE
from study.trials import records
from study.trials.journal import RETRAIN, SEARCH, open_journal

POLL_SECONDS, RETRY_SECONDS = 0.5, 3


class Mirror:
    def __init__(self, folder: Folder, since: float) -> None:
        self.folder, self.since = folder, since
        journal = open_journal(folder.journal)
        self.stages = [optuna.load_study(study_name=n, storage=journal) for n in (SEARCH, RETRAIN)]
        self.client = experiment.connect()
        trials = {(t.stage, t.number): t for stage in self.stages for t in records.read(stage)}
        self.experiment = experiment.find_or_create(self.client, folder, trials)
        self.ids: dict[runs.Key, str] = {}
        self.sent: dict[runs.Key, Any] = {}  # how far each had come when it was last written
        self.ranks: dict[runs.Key, str] = {}
        self.deleted: set[runs.Key] = set()  # by someone in the UI
        for key, run in experiment.runs_of(self.client, self.experiment):
            self._adopt(key, run)
        self.deleted -= self.ids.keys()

    def catch_up(self, driver_lives: bool) -> None:
        for stage in self.stages:
            for stored in stage.get_trials(deepcopy=False):
                key = stage.study_name, stored.number
                if self.sent.get(key) in records.ENDED or key in self.deleted:
                    continue
                if trial := records.parse(stage, stored):
                    self._send(key, trial, self.since if driver_lives else None)

    def publish(self) -> None:
        """Give the finalists' runs their results, and take the rank from any that has lost it."""
        summary = (
            json.loads(self.folder.summary.read_bytes()) if self.folder.summary.exists() else {}
        )
        if "answer" not in summary:  # none yet, or an earlier release's, which is published already
            return
        finalists = {
            (each["training"]["stage"], each["training"]["number"]): (rank, each)
            for rank, each in enumerate(summary["finalists"], 1)
        }
        for key, rank in self.ranks.items():
            if key not in finalists or str(finalists[key][0]) != rank:
                ranks.withdraw(self.client, self.ids[key], self.folder)
        for key, (place, each) in finalists.items():
            if key not in self.deleted:
                ranks.award(self.client, self.ids[key], each, place, self.folder)

    def _send(self, key: runs.Key, trial: records.Record, driver_began: float | None) -> None:
        state = runs.state_of(trial, driver_began)
        progress = (trial.attempt, len(trial.checks)) if state == "running" else state
        if state is None or self.sent.get(key) == progress:
            return
        if key not in self.ids:
            retrains = None if trial.job.of is None else self.ids.get((SEARCH, trial.job.of))
            self.ids[key] = runs.create(self.client, self.experiment, self.folder, trial, retrains)
        runs.update(self.client, self.ids[key], trial, state)
        self.sent[key] = progress

    def _adopt(self, key: runs.Key, run: Any) -> None:
        if run.info.lifecycle_stage == "deleted":
            self.deleted.add(key)
        elif key in self.ids:  # a request that timed out was carried out after all
            self.client.delete_run(run.info.run_id)
        else:
            self.ids[key] = run.info.run_id
            state = run.data.tags.get("state")
            if state in records.ENDED and runs.STATUS[state] == run.info.status:
                self.sent[key] = state
            if "finalist" in run.data.tags:
                self.ranks[key] = run.data.tags["finalist"]


def _trouble(error: Exception) -> str:
    if isinstance(error, MlflowException) and error.get_http_status_code() in (401, 403):
        return "It refuses the login: check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."
    return "It cannot be written to just now."


def main(folder: Folder, since: float) -> int:
    """Follow the journal until standard input closes. Lines on standard output reach the user."""
    sys.stdout = sys.stderr  # MLflow prints links
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    closed, mirror = threading.Event(), None

    def tell(line: str) -> None:
        with suppress(BrokenPipeError):  # the driver has been killed
            os.write(1, f"{line}\n".encode())

    def wait_for_driver() -> None:
        os.read(0, 1)
        closed.set()

    threading.Thread(target=wait_for_driver, daemon=True).start()
    with FileLock(folder.path / ".mlflow.lock"):  # a killed driver's mirror may still be at work
        while True:
            last = closed.is_set()
            try:
                if mirror is None:
                    mirror = Mirror(folder, since)
                    tell(f"{EXPERIMENT}{mirror.experiment}")
                mirror.catch_up(driver_lives=not last)
                if last:
                    mirror.publish()
                    return 0
            except Exception as error:
                mirror = None  # what MLflow holds is now unknown, so ask it afresh
                tell(f"{TROUBLE}{_trouble(error)}")
                with suppress(OSError):
                    print(without_password(traceback.format_exc()), file=sys.stderr)
                if last:
                    return 1
            closed.wait(POLL_SECONDS if mirror else RETRY_SECONDS)


if __name__ == "__main__":
    sys.exit(main(Folder(Path(sys.argv[1])), float(sys.argv[2])))
