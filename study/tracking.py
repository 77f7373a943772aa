"""Keeps MLflow in step with a study's folder, from a process of its own (`study.mirror`).

So a slow or absent MLflow never holds up a trial, and if the driver is killed, the mirror
outlives it just long enough to close the runs that were open.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from study.folder import Folder

ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}
INTERRUPTED_WAIT = 4  # seconds that Ctrl-C allows MLflow for catching up


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"


@contextmanager
def mirrored(folder: Folder, note: Callable[[str], None]) -> Iterator[None]:
    os.environ.update(ENVIRONMENT)
    patience = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}
    with folder.mlflow_log.open("ab") as log:
        mirror = subprocess.Popen(
            [sys.executable, "-m", "study.mirror", os.path.abspath(folder.path), str(time.time())],
            stdin=subprocess.PIPE,  # it stops when this closes, however the driver ends
            stdout=subprocess.PIPE,
            stderr=log,
            env=patience | dict(os.environ),
            text=True,
            start_new_session=True,  # out of Ctrl-C's reach
        )
    assert mirror.stdin and mirror.stdout

    def relay(lines: Iterator[str]) -> None:
        for line in lines:
            note(line.strip())

    listener = threading.Thread(target=relay, args=[mirror.stdout], daemon=True)
    listener.start()
    wait = None
    try:
        yield
    except KeyboardInterrupt:
        wait = INTERRUPTED_WAIT
        raise
    finally:
        mirror.stdin.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                mirror.wait(wait)
        finally:
            mirror.kill()
        listener.join()
        if mirror.wait() and wait is None:
            note(
                f"MLflow is behind; see {folder.mlflow_log}. The same command brings it up to date."
            )
