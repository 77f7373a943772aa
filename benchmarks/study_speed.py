"""Our study beside the stock recipe, each timed from the start of its command."""

import json
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from importlib.resources import files

import yaml

GOAL, CAP = 0.945, 1200  # validation F1, and seconds
PROGRAMS = {"ours": "study.search", "stock": "benchmarks.stock"}


def start(program, data, folder, seed=0, **changes):
    """Run `prior.yaml`, with `changes`."""
    folder.mkdir()
    space = yaml.safe_load((files("search_spaces") / "prior.yaml").read_text()) | changes
    (folder / "space.yaml").write_text(yaml.safe_dump(space))
    options = ["--space", folder / "space.yaml", "--data", data, "--out", folder / "out"]
    with (folder / "log").open("w") as log:
        return subprocess.Popen(
            [sys.executable, "-m", PROGRAMS[program], *options, "--seed", str(seed)],
            env=os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db"},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def full_validation_f1s(program, out):
    """Our checks use a sample, so only finished trials count; any check of the stock's counts."""
    path, key = (
        (out / "optuna.log", "f1") if program == "ours" else (out / "checks.jsonl", "val_f1")
    )
    text = path.read_text() if path.exists() else ""
    return [float(value) for value in re.findall(rf'"{key}": ?([0-9.]+)', text)]


def seconds_to_goal(program, data, folder, seed):
    began, process = time.monotonic(), start(program, data, folder, seed)
    while max(full_validation_f1s(program, folder / "out"), default=0) < GOAL:
        assert process.poll() is None, (folder / "log").read_text()
        if time.monotonic() - began > CAP:
            break
        time.sleep(0.25)
    seconds = time.monotonic() - began
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    time.sleep(3)  # its workers notice, and exit
    return seconds


def whole_study(program, data, folder, seed=0, **changes):
    began = time.monotonic()
    assert start(program, data, folder, seed, **changes).wait() == 0, (folder / "log").read_text()
    return time.monotonic() - began, json.loads((folder / "out" / "summary.json").read_text())


def time_to_goal(data, scratch):
    ours, stock = (
        statistics.median(seconds_to_goal(p, data, scratch / f"goal-{p}{s}", s) for s in range(3))
        for p in PROGRAMS
    )
    measured = f"{stock / ours:.1f}x: {ours:.0f} s against {stock:.0f} s"
    yield f"Time to validation F1 {GOAL}, median of three seeds", "3x sooner", measured


def trials_an_hour(data, scratch, trials=6):
    changes = {"trials": trials, "pruning": False, "retrain": {}, "finalists": 1}
    runs = [whole_study(p, data, scratch / f"hour-{p}", **changes) for p in PROGRAMS]
    ours, stock = (3600 * trials / seconds for seconds, _ in runs)
    measured = f"{ours / stock:.1f}x: {ours:.0f} against {stock:.0f}"
    yield f"Trials an hour without pruning, over {trials} and with start-up", "2x", measured
    f1s = [summary["finalists"][0]["validation"]["f1"] for _, summary in runs]
    yield "Best validation F1 of those", "Within 0.002", "{:.4f} against {:.4f}".format(*f1s)


def default_study(data, scratch):
    seconds, summary = whole_study("ours", data, scratch / "default")
    yield "The default study", "10 minutes", f"{seconds / 60:.1f} minutes"
    yield "Its workers' idle time", "Under 10%", f"{summary['workers']['idle_share']:.1%}"
