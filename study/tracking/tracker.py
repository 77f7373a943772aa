"""Keeps MLflow in step with a study's folder, from a process of its own (`mirror`).

So a slow or absent MLflow never holds up a trial, and if the driver is killed, the mirror
outlives it just long enough to close the runs that were open.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Self

from study.folder import Folder
from study.tracking import store

ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # the address may hold a password
}
EXPERIMENT = "experiment "  # how the mirror's line with the experiment's id begins
TROUBLE = "trouble "
INTERRUPTED_WAIT = 4  # seconds that Ctrl-C allows MLflow for catching up
_PATIENCE = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}


class Tracker:
    def __init__(self, folder: Folder, note: Callable[[str], None]) -> None:
        self.folder, self.note = folder, note
        self.experiment: str | None = None
        self.trouble = ""

    def __enter__(self) -> Self:
        os.environ.update(ENVIRONMENT)
        arguments = [str(self.folder.path.absolute()), str(time.time())]
        with self.folder.mlflow_log.open("ab") as log:
            self._mirror = subprocess.Popen(
                [sys.executable, "-m", "study.tracking.mirror", *arguments],
                stdin=subprocess.PIPE,  # it stops when this closes, however the driver ends
                stdout=subprocess.PIPE,
                stderr=log,
                env=_PATIENCE | dict(os.environ),
                text=True,
                start_new_session=True,  # out of Ctrl-C's reach
            )
        self._relay = threading.Thread(target=self._listen, args=[self._mirror.stdout], daemon=True)
        self._relay.start()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        assert self._mirror.stdin
        self._mirror.stdin.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._mirror.wait(INTERRUPTED_WAIT if error is KeyboardInterrupt else None)
        finally:
            self._mirror.terminate()  # so that it removes what it was in the middle of writing
            with suppress(subprocess.TimeoutExpired):
                self._mirror.wait(INTERRUPTED_WAIT)
            self._mirror.kill()
            self._mirror.wait()
        self._relay.join()

    def directions(self) -> str:
        """How to see the trials, once the study has ended."""
        if self._mirror.returncode:
            return (
                f"MLflow is behind. {self.trouble} See {self.folder.mlflow_log}, "
                "then run the same command to catch up."
            )
        return store.directions(self.experiment)

    def _listen(self, lines: IO[str]) -> None:
        for line in map(str.strip, lines):
            if line.startswith(EXPERIMENT):
                self.experiment = line.removeprefix(EXPERIMENT)
            elif line.startswith(TROUBLE):
                self.trouble = line.removeprefix(TROUBLE)
                self.note(f"The study goes on without MLflow. {self.trouble}")
