"""Optuna's journal: the only record of what has been tried.

It holds two Optuna studies, `search` and `retrain`. See `records` for what they keep of a trial.
"""

import json
import os
from pathlib import Path
from typing import Any

from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

SEARCH, RETRAIN = "search", "retrain"
_ENDINGS = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)


class _JournalFile(JournalFileBackend):
    """Optuna's file, without its lock and with fewer waits for the disk.

    The folder's lock already makes one writer, and Optuna's own would outlive a killed driver.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.path = path

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(log, separators=(",", ":")) + "\n" for log in logs)
            # A power cut may lose what came after the last trial to end, and that runs again.
            if any(log.get("state") in _ENDINGS for log in logs):
                file.flush()
                os.fsync(file.fileno())


def open_journal(path: Path) -> JournalStorage:
    return JournalStorage(_JournalFile(path))


def resume_journal(path: Path) -> JournalStorage:
    """Open it for writing, less the half-written last line that a kill or full disk may leave."""
    with path.open("a+b") as file:
        file.seek(0)
        file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))
    return open_journal(path)
