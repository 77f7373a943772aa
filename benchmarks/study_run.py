"""A study or the stock recipe at work, timed from the start of its command."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from study.space.file import SHIPPED

PROGRAMS = {"ours": "study.search", "stock": "benchmarks.stock"}


class Finished(NamedTuple):
    seconds: float
    f1: float


def content_of(space):
    return yaml.safe_load(SHIPPED.get(space, Path(space)).read_text())


class Run:
    """A program at work on a space, with `changes`. Leaving the block stops it."""

    def __init__(self, program, data, folder, seed=0, space="prior", **changes):
        self.program, self.out, self.log = program, folder / "out", folder / "log"
        folder.mkdir()
        (folder / "space.yaml").write_text(yaml.safe_dump(content_of(space) | changes))
        options = ["--space", folder / "space.yaml", "--data", data, "--out", self.out]
        self.began = time.time()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", PROGRAMS[program], *options, "--seed", str(seed)],
                env=os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db"},
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        while self.process.poll() is None:  # Tune can swallow a signal
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(20)

    def finished(self):
        """The trials that have run to their end, in that order."""
        path = self.out / ("optuna.log" if self.program == "ours" else "finished.jsonl")
        entries = map(json.loads, path.read_text().split("\n")[:-1] if path.exists() else [])
        if self.program == "ours":
            entries = (
                each.get("user_attr", {}).get("outcome", {}).get("check") for each in entries
            )
        return [Finished(each["time"] - self.began, each["val_f1"]) for each in entries if each]

    def until(self, enough, seconds=float("inf")):
        """The trials that finished within `seconds`, or sooner as soon as they are `enough`."""
        while True:
            ended, found = self.process.poll() is not None, self.finished()
            if enough(found) or time.time() - self.began > seconds:
                return [each for each in found if each.seconds <= seconds]
            assert not ended, self.log.read_text()
            time.sleep(1)

    def time_to(self, f1, seconds):
        """When a trial first finished with this F1; infinite if none did within `seconds`."""
        found = self.until(lambda found: any(each.f1 >= f1 for each in found), seconds)
        return min((each.seconds for each in found if each.f1 >= f1), default=float("inf"))

    def summary(self):
        """Wait for the study to end, and give its summary and its seconds."""
        assert self.process.wait() == 0, self.log.read_text()
        return json.loads((self.out / "summary.json").read_text()), time.time() - self.began
