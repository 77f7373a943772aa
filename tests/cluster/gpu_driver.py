"""Runs the study's scheduling with trials that note what they see, and end once four have.

One more trial kills every worker that it is given.
"""

import json
import os
import sys
import time
from pathlib import Path

from study.execution import cluster

seen = Path(sys.argv[1])
address = cluster.configure(None)


def trial(config):
    from study.execution.trainable import here, send
    from study.trials.events import Completed
    from study.trials.records import Check

    send(started := here())
    if config["settings"]["latent_dim"] == 5:
        os._exit(1)
    found = vars(started) | {"visible": os.environ["CUDA_VISIBLE_DEVICES"]}
    (seen / str(config["settings"]["latent_dim"])).write_text(json.dumps(found))
    while len(list(seen.iterdir())) < 4:
        time.sleep(0.1)
    send(Completed(Check(1, 1, {}), {"f1": 1}, {"weights": b""}, 0))


if __name__ == "__main__":
    from optuna.storages import InMemoryStorage

    from study.execution import dispatch
    from study.execution.placement import Placement
    from study.space.schema import Space
    from study.trials.plan import Plan

    space = Space(configs={str(size): {"latent_dim": size} for size in range(1, 6)})
    with cluster.connected(address, "gpus") as scratch:
        stage = Plan(InMemoryStorage(), space, 0, 0.5, scratch).search
        dispatch.run(stage, trial, Placement(1, 1, joined=True), scratch, lambda *_: None)
    assert "worker died 3 times" in stage.failures[0]
    print(json.dumps(stage.counts))
