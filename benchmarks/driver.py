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
from typing import Any

import psutil

from study import cluster, space_file, tracking
from study.folder import Folder
from study.screen import Screen


def empty(config: dict[str, Any], checks: int) -> None:
    from study.trainable import Checked, Completed, here, send

    send(here())
    f1 = random.Random(config["settings"]["nu"]).random()
    losses = dict.fromkeys(["reconstruction", "adversarial", "hypersphere", "exposure"], 0.0)
    for number in range(1, checks + 1):
        send(Checked(number, {"step": number, "val_f1": f1, "losses": losses}, 0))
    send(Completed({"step": 8, "val_f1": f1, "losses": losses}, {"f1": f1}, {"empty": b""}, 0))


def measure(trials: int, checks: int, scratch: Path) -> None:
    cluster.configure("local")
    from ray import tune

    from study import record, searcher, stages
    from study.placement import Placement

    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
    space, folder, screen = space_file.load("prior"), Folder(scratch / "study"), Screen()
    space.trials = trials
    folder.path.mkdir()
    folder.claim({"data": {"simulated": True}, "space": {}, "run": {}})
    stage = stages.search(record.resume_journal(folder.journal), space, 0, 0.5, folder.weights)
    samples: list[tuple[int, float, int]] = []  # trials ended, time, the driver's memory

    def watch(*_: Any) -> None:
        if done := stage.counts.total():
            samples.append((done, time.perf_counter(), psutil.Process().memory_info().rss))

    with tracking.Tracking(folder, screen.note):
        with screen.diverted(folder.log), cluster.connected(None, folder.key()) as temporary:
            trainable = tune.with_parameters(empty, checks=checks)
            searcher.run(stage, trainable, Placement(1, 0, joined=False), temporary, watch)
    (first, began, _), seconds = samples[0], time.perf_counter()
    seconds -= began

    from mlflow import MlflowClient

    client = MlflowClient()
    experiment = client.get_experiment_by_name(folder.experiment())
    runs = client.search_runs(
        [experiment.experiment_id], "attributes.status != 'RUNNING'", 1, 50000
    )
    assert len(runs) == trials, f"MLflow has {len(runs)} of {trials} trials"
    print(f"{trials} trials, {checks} checks each: {dict(stage.counts)}")
    print(f"{(trials - first) / seconds:.1f} trials a second, until MLflow has the last")
    for fifth in range(5):
        low, high = trials * fifth // 5, trials * (fifth + 1) // 5
        part = [sample for sample in samples if low < sample[0] <= high]
        rate = (part[-1][0] - part[0][0]) / (part[-1][1] - part[0][1])
        peak = max(sample[2] for sample in part) / 1e6
        print(f"  trials {low + 1} to {high}: {rate:.1f} a second, driver peak {peak:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--checks", type=int, default=0, choices=range(8))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(arguments.trials, arguments.checks, Path(scratch))
