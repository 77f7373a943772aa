"""How many trials a second one driver can feed, with Optuna's TPE and MLflow on.

The trials are those of `prior`, with nothing in them: each starts, and ends with a made-up F1.
With `--checks 7` they also report as often as a real one, and are pruned like one.
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks import common
from study import manifest
from study.execution import cluster
from study.execution.screen import Screen
from study.folder import Folder
from study.space import file
from study.tracking import tracker


class Sample(NamedTuple):
    ended: int
    time: float
    cpu: float
    memory: int


def empty(config: dict[str, Any], checks: int) -> None:
    from study.execution.trainable import here, send
    from study.trials.events import Checked, Completed
    from study.trials.records import Check

    send(here())
    f1 = random.Random(config["settings"]["nu"]).random()
    losses = dict.fromkeys(["reconstruction", "adversarial", "hypersphere", "exposure"], 0.0)
    for number in range(1, checks + 1):
        send(Checked(number, Check(number, f1, losses), 0))
    send(Completed(Check(8, f1, losses), {"f1": f1}, {"empty": b""}, 0))


def measure(trials: int, checks: int, scratch: Path) -> list[tuple[str, str, str]]:
    cluster.configure("local")
    from ray import tune

    from study.execution import dispatch
    from study.execution.placement import Placement
    from study.trials import journal
    from study.trials.plan import Plan

    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
    space, folder, screen = file.load("prior"), Folder(scratch / "study"), Screen()
    space.trials = trials
    folder.path.mkdir()
    manifest.claim(folder, space, {"simulated": True}, 0, manifest.Origin("prior"))
    stage = Plan(journal.resume_journal(folder.journal), space, 0, 0.5, folder.weights).search
    samples: list[Sample] = []

    def watch(*_: Any) -> None:
        if ended := stage.counts.total():
            memory = psutil.Process().memory_info().rss
            samples.append(Sample(ended, time.perf_counter(), time.process_time(), memory))

    with (
        tracker.Tracker(folder, screen.note),
        screen.diverted(folder.log),
        cluster.connected(None, folder.key()) as temporary,
    ):
        trainable = tune.with_parameters(empty, checks=checks)
        dispatch.run(stage, trainable, Placement(1, 0, joined=False), temporary, watch)
    overall = (trials - samples[0].ended) / (time.perf_counter() - samples[0].time)

    from mlflow import MlflowClient

    client = MlflowClient()
    experiment = client.get_experiment_by_name(folder.experiment())
    runs = client.search_runs(
        [experiment.experiment_id], "attributes.status != 'RUNNING'", 1, 50000
    )
    assert len(runs) == trials, f"MLflow has {len(runs)} of {trials} trials"

    def fifth(number: int) -> tuple[float, float]:
        """Milliseconds of CPU a trial, and peak megabytes, in a fifth of the trials."""
        part = [each for each in samples if 5 * (each.ended - 1) // trials == number]
        cpu = (part[-1].cpu - part[0].cpu) / (part[-1].ended - part[0].ended)
        return 1000 * cpu, max(each.memory for each in part) / 1e6

    cpus, memories = zip(fifth(0), fifth(4), strict=True)
    return [
        (f"Driver: empty trials a second, over {trials:,}", "15", f"{overall:.1f}"),
        (
            "Its memory, in their first and last fifth",
            "Flat",
            "{:.0f} and {:.0f} MB".format(*memories),
        ),
        ("Its CPU time a trial, likewise", "", "{:.0f} and {:.0f} ms".format(*cpus)),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--checks", type=int, default=0, choices=range(8))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = measure(arguments.trials, arguments.checks, Path(scratch))
    common.print_table(common.HEADER, rows)
