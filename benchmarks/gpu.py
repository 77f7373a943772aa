"""Whole trials on one GPU: each way of running a step, against a DataLoader and eager float32.

It needs no Ray. python -m benchmarks.gpu [DATA] [--processes N]
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import torch

import wmocc
from benchmarks import common, stock
from wmocc.prepared import prepare
from wmocc.split import split
from wmocc.synthesis import simulate

MODELS = {"conv": {}, "linear": {"backbone": "linear", "exposure_weight": 0, "scoring": "loss"}}


def trial(path, model, execution, steps):
    """Seconds for it all, steps a second once under way (checks included), and validation F1."""
    parts = split(wmocc.read(path) if path else simulate(6000))
    settings = MODELS[model] | {"steps": steps, "defect_share": common.DEFECT_SHARE}
    data, checks = prepare(parts.train, parts.validation, model), []

    def note(f1):
        checks.append((time.perf_counter(), f1))

    start = time.perf_counter()
    if execution == "stock":
        stock.train(wmocc.Detector(**settings), data, lambda found: note(found["val_f1"]))
    else:
        wmocc.Detector(execution=execution, **settings).fit_prepared(data, lambda c: note(c.val_f1))
    return checks[-1][0] - start, 3 / 8 * steps / (checks[6][0] - checks[3][0]), checks[-1][1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="labelled wafers; else simulated ones")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--processes", type=int, default=1, help="trials at once")
    parser.add_argument("--ways", nargs="+", default=["stock", "eager", "graph", "compiled"])
    given, rows = parser.parse_args(), []
    print(torch.cuda.get_device_name() if torch.cuda.is_available() else "No GPU: on the CPU.")
    for model in MODELS:
        for way in given.ways:
            with ProcessPoolExecutor(given.processes, multiprocessing.get_context("spawn")) as pool:
                jobs = [(given.data, model, way, given.steps)] * given.processes
                seconds, speeds, f1s = zip(*pool.map(trial, *zip(*jobs, strict=True)), strict=True)
            hourly = 3600 * given.processes / max(seconds)
            rows.append((model, way, f"{sum(speeds):,.0f}", f"{hourly:,.0f}", f"{f1s[0]:.3f}"))
    common.print_table(("Backbone", "Step", "Steps a second", "Trials an hour", "Val. F1"), rows)


if __name__ == "__main__":
    main()
