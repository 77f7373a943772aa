"""The process that copies a study to MLflow. Any write can be repeated, so it may be killed."""

import json
import os
import signal
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import ViewType

from study.folder import Folder
from study.tracking import runs
from study.tracking.tracker import EXPERIMENT, tracking_uri, without_password
from study.trials import records
from study.trials.journal import SEARCH, open_journal

POLL_SECONDS, RETRY_SECONDS = 0.5, 3


class Mirror:
    def __init__(self, folder: Folder, since: float) -> None:
        self.folder, self.since = folder, since
        self.study = optuna.load_study(study_name=SEARCH, storage=open_journal(folder.journal))
        self.simulated = folder.read_manifest()["data"]["simulated"]
        self.client = _client(tracking_uri())
        self.experiment = self._experiment()
        self.ids: dict[int, str] = {}
        self.sent: dict[int, Any] = {}  # how far each trial had come when it was last written
        self.finalists: set[int] = set()
        self.deleted: set[int] = set()  # by someone in the UI
        self._find_runs()

    def catch_up(self, driver_lives: bool) -> None:
        for stored in self.study.get_trials(deepcopy=False):
            number = stored.number
            if self.sent.get(number) in records.ENDED or number in self.deleted:
                continue
            if not (trial := records.parse(self.study, stored)):
                continue
            state = runs.state_of(trial, self.since if driver_lives else None)
            progress = (trial.attempt, len(trial.checks)) if state == "running" else state
            if state is None or self.sent.get(number) == progress:
                continue
            if number not in self.ids:
                self.ids[number] = runs.create(self.client, self.experiment, trial, self.simulated)
            runs.update(self.client, self.ids[number], trial, state)
            self.sent[number] = progress

    def publish(self) -> None:
        """Give the finalists' runs their results, and take the rank from any that were."""
        if not self.folder.summary.exists():
            return
        finalists = json.loads(self.folder.summary.read_bytes())["finalists"]
        for number in self.finalists - {each["trial"] for each in finalists}:
            self.client.delete_tag(self.ids[number], "finalist")
        for rank, each in enumerate(finalists, 1):
            if each["trial"] not in self.deleted:
                runs.add_results(self.client, self.ids[each["trial"]], each, rank, self.folder)

    def _experiment(self) -> str:
        name = self.folder.experiment()
        if found := self.client.get_experiment_by_name(name):
            if found.lifecycle_stage == "deleted":
                self.client.restore_experiment(found.experiment_id)
            return found.experiment_id
        is_server = tracking_uri().startswith(("http", "databricks"))  # which keeps its own files
        location = None if is_server else self.folder.artifacts.as_uri()
        searched = self.folder.read_manifest()["space"].get("search", {})
        return self.client.create_experiment(name, location, runs.experiment_tags(searched))

    def _find_runs(self) -> None:
        token = None
        while True:
            page = self.client.search_runs(
                [self.experiment], "", ViewType.ALL, 200, ["start_time"], token
            )
            for run in page:
                if "trial" in run.data.tags:
                    self._adopt(int(run.data.tags["trial"]), run)
            if not (token := page.token):
                break
        self.deleted -= self.ids.keys()

    def _adopt(self, number: int, run: Any) -> None:
        if run.info.lifecycle_stage == "deleted":
            self.deleted.add(number)
        elif number in self.ids:  # a request that timed out was carried out after all
            self.client.delete_run(run.info.run_id)
        else:
            self.ids[number] = run.info.run_id
            state = run.data.tags.get("state")
            if state in records.ENDED and runs.STATUS[state] == run.info.status:
                self.sent[number] = state
            if "finalist" in run.data.tags:
                self.finalists.add(number)


def _client(uri: str) -> MlflowClient:
    """MLflow makes its tables one by one, and cannot mend a database that has only some."""
    path = Path(uri.removeprefix("sqlite:///"))
    if uri.startswith("sqlite:///") and "?" not in uri and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
            draft = Path(scratch, "mlflow.db")
            MlflowClient(f"sqlite:///{draft}").search_experiments()
            with FileLock(f"{path}.lock"):
                if not path.exists():  # another study may have been quicker
                    draft.rename(path)
    return MlflowClient(uri)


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
            except Exception:
                mirror = None  # what MLflow holds is now unknown, so ask it afresh
                tell("MLflow cannot be written to just now. The study goes on.")
                with suppress(OSError):
                    print(without_password(traceback.format_exc()), file=sys.stderr)
                if last:
                    return 1
            closed.wait(POLL_SECONDS if mirror else RETRY_SECONDS)


if __name__ == "__main__":
    sys.exit(main(Folder(Path(sys.argv[1])), float(sys.argv[2])))
