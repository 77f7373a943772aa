"""What runs on a worker: one trial, which tells the driver of its start, checks and end."""

import functools
import socket
import time
from collections.abc import Mapping
from math import isfinite
from typing import Any

import ray
from ray import tune

from study.trials.events import Checked, Completed, Event, Failed, Started
from study.trials.records import Check
from wmocc import TrainingFailed

EVENT = "event"


def send(event: Event) -> None:
    """Wait for the driver's answer. If that is to stop, this does not return."""
    tune.report({EVENT: event})


def here(idle_gpu: bool = False) -> Started:
    node = ray.get_runtime_context().get_node_id()
    return Started(node, socket.gethostname(), [str(each) for each in ray.get_gpu_ids()], idle_gpu)


def train(config: Mapping[str, Any], data: Mapping[str, ray.ObjectRef]) -> None:
    """Train and calibrate a detector. `data` has the prepared wafers for each backbone."""
    import torch

    from wmocc import Detector

    torch.set_num_threads(max(1, int(config["resources"]["CPU"])))
    has_gpu = bool(config["resources"].get("GPU"))
    send(here(idle_gpu=has_gpu and not torch.cuda.is_available()))

    settings, checks = config["settings"], []
    prepared = _fetch(data[settings["backbone"]])
    began = time.perf_counter()

    def worked() -> float:
        return time.perf_counter() - began

    def on_check(check: Any) -> None:
        nonlocal began
        if not isfinite(check.val_f1):
            raise TrainingFailed(f"Validation F1 is {check.val_f1} at step {check.step}.")
        checks.append(Check(check.step, check.val_f1, check.losses))
        if check.step < check.steps:
            so_far = worked()
            send(Checked(len(checks), checks[-1], so_far))
            began = time.perf_counter() - so_far

    try:
        detector = Detector(**settings | {"device": "auto" if has_gpu else "cpu"})
        detector.fit_prepared(prepared, on_check)
        send(Completed(checks[-1], detector.validation_, detector.to_files(), worked()))
    except TrainingFailed as error:
        send(Failed(str(error), worked()))
    except Exception as error:
        # After a CUDA error, say, every later trial in this process would fail too.
        send(Failed(f"{type(error).__name__}: {error}", worked(), spoils_worker=True))
        raise


@functools.cache
def _fetch(reference: ray.ObjectRef) -> Any:
    """Holding on to the arrays keeps them in this node's object store between trials."""
    return ray.get(reference)
