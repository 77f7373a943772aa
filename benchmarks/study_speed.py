"""Our study beside the stock recipe, each timed from the start of its command."""

import json
import os
import signal
import subprocess
import sys
import time
from importlib.resources import files
from statistics import mean, median
from typing import NamedTuple

import yaml

GOAL, CAP = 0.945, 1200  # validation F1, and seconds
PROGRAMS = {"ours": "study.search", "stock": "benchmarks.stock"}


class Check(NamedTuple):
    seconds: float
    f1: float
    last: bool  # of its trial


class Run:
    """A program at work on a shipped space, with `changes`. Leaving the block kills it."""

    def __init__(self, program, data, folder, seed=0, space="prior", **changes):
        self.program, self.out, self.log = program, folder / "out", folder / "log"
        folder.mkdir()
        space = yaml.safe_load((files("search_spaces") / f"{space}.yaml").read_text()) | changes
        (folder / "space.yaml").write_text(yaml.safe_dump(space))
        options = ["--space", folder / "space.yaml", "--data", data, "--out", self.out]
        self.began = time.time()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", PROGRAMS[program], *options, "--seed", str(seed)],
                env=os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db"},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            time.sleep(3)  # its workers notice, and exit

    def checks(self):
        path = self.out / ("optuna.log" if self.program == "ours" else "checks.jsonl")
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        found = map(_from_journal if self.program == "ours" else dict, map(json.loads, lines))
        return [Check(c["time"] - self.began, c["val_f1"], c["last"]) for c in found if c]

    def until(self, enough, seconds=CAP):
        """The checks, once they are `enough` or the time is up."""
        while True:
            ended, checks = self.process.poll() is not None, self.checks()
            if enough(checks) or time.time() - self.began > seconds:
                return checks
            assert not ended, self.log.read_text()
            time.sleep(1)


def _from_journal(entry):
    for name, value in entry.get("user_attr", {}).items():
        if name.startswith("check "):
            return value | {"last": False}
        if name == "outcome" and "check" in value:
            return value["check"] | {"last": True}
    return None


def finished(checks):
    return [check for check in checks if check.last]


def time_to_goal(data, scratch):
    def reached(checks):
        return min((check.seconds for check in checks if check.f1 >= GOAL), default=CAP)

    def checks(program, seed):
        with Run(program, data, scratch / f"goal-{program}{seed}", seed, start={}) as run:
            return run.until(lambda checks: reached(finished(checks)) < CAP)

    runs = [[checks(program, seed) for program in PROGRAMS] for seed in range(3)]
    for name, counted in {"a finished trial": finished, "any check": list}.items():
        ours, stock = (
            median(reached(counted(c)) for c in each) for each in zip(*runs, strict=True)
        )
        measured = f"{stock / ours:.1f}x: {ours:.0f} s against {stock:.0f} s"
        yield f"Time until {name} has validation F1 {GOAL}", "3x sooner", measured


def trials_an_hour(data, scratch, trials=8):
    """So few trials are all random draws, and the same for both programs."""

    def ends(program):
        changes = {"trials": trials, "pruning": False, "start": {}}
        with Run(program, data, scratch / f"hour-{program}", **changes) as run:
            return finished(run.until(lambda checks: len(finished(checks)) >= trials))

    runs = [ends(program) for program in PROGRAMS]
    ours, stock = (3600 * trials / each[-1].seconds for each in runs)
    measured = f"{ours / stock:.1f}x: {ours:.0f} against {stock:.0f}"
    yield f"Trials an hour without pruning, over {trials} and with start-up", "2x", measured
    f1s = [mean(check.f1 for check in each) for each in runs]
    yield "Their mean validation F1", "At most 0.002 lower", "{:.4f} against {:.4f}".format(*f1s)


def default_study(data, scratch):
    with Run("ours", data, scratch / "default") as run:
        assert run.process.wait() == 0, run.log.read_text()
    minutes = (time.time() - run.began) / 60
    summary = json.loads((run.out / "summary.json").read_text())
    winner, idle = summary["finalists"][0], summary["workers"]["idle_share"]
    f1s = ", ".join(f"{side} F1 {winner[side]['f1']:.3f}" for side in ("validation", "test"))
    yield "The default study", "10 minutes", f"{minutes:.1f} minutes; {f1s}"
    yield "Its workers' time not training or validating", "Under 10%", f"{idle:.1%}"


def driver(data, scratch):
    """In a process of its own, whose memory is then the driver's alone."""
    command = [sys.executable, "-m", "benchmarks.driver"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    for line in printed.splitlines()[2:]:
        yield line[2:-2].split(" | ")
