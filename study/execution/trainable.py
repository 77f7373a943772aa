"""What runs on a worker: one trial, which tells the driver of its start, checks and end."""

import functools
import logging
import os
import socket
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from logging.handlers import BufferingHandler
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


def here(gpu_problem: str | None = None, gpu_memory: int = 0) -> Started:
    node = ray.get_runtime_context().get_node_id()
    gpus = [str(each) for each in ray.get_gpu_ids()]
    return Started(node, socket.gethostname(), gpus, gpu_problem, gpu_memory)


def train(config: Mapping[str, Any], data: Mapping[str, ray.ObjectRef]) -> None:
    """Train and calibrate a detector. `data` has the prepared wafers for each backbone."""
    import torch

    from wmocc import Detector, gpu_problem

    torch.set_num_threads(cores := max(1, int(config["resources"]["CPU"])))
    os.environ["OMP_NUM_THREADS"] = str(cores)  # for scoring
    has_gpu = bool(config["resources"].get("GPU"))
    problem = gpu_problem() if has_gpu else None
    on_gpu = has_gpu and not problem
    send(here(problem, torch.cuda.get_device_properties(0).total_memory if on_gpu else 0))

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
        detector = Detector(**settings | {"device": "cuda" if on_gpu else "cpu"})
        with _warnings() as logged:
            detector.fit_prepared(prepared, on_check)
        warnings = tuple(each.getMessage() for each in logged)
        send(Completed(checks[-1], detector.validation_, detector.to_files(), worked(), warnings))
    except TrainingFailed as error:
        send(Failed(str(error), worked()))
    except Exception as error:
        # After a CUDA error, say, every later trial in this process would fail too.
        send(Failed(f"{type(error).__name__}: {error}", worked(), spoils_worker=True))
        raise


@contextmanager
def _warnings() -> Iterator[list[logging.LogRecord]]:
    """What the detector warns of. A worker's own output goes to a log that nobody is watching."""
    handler = BufferingHandler(capacity=sys.maxsize)
    handler.setLevel(logging.WARNING)
    logging.getLogger("wmocc").addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logging.getLogger("wmocc").removeHandler(handler)


@functools.cache
def _fetch(reference: ray.ObjectRef) -> Any:
    """Holding on to the arrays keeps them in this node's object store between trials."""
    return ray.get(reference)
