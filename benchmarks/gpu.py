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
from tests.support import fits
from wmocc.data.split import split
from wmocc.settings import checked
from wmocc.synthesis import simulate
from wmocc.training.dataset import prepare

MODELS = {
    "conv": {"init": "fresh"},
    "linear": {"backbone": "linear", "exposure_weight": 0, "scoring": "loss"},
}
WAYS = ("eager", "auto", "compiled")
STEPS = 2000


def trial(path, model, way, steps):
    """Seconds for it all, steps a second once under way (checks included), and validation F1."""
    parts = split(wmocc.read(path) if path else simulate(6000))
    settings = MODELS[model] | {"steps": steps, "defect_share": fits.DEFECT_SHARE}
    data, checks = prepare(parts.train, parts.validation, model), []

    def note(f1):
        checks.append((time.perf_counter(), f1))

    start = time.perf_counter()
    if way == "stock":
        stock.train(checked(settings), data, lambda found: note(found["val_f1"]))
    else:
        wmocc.Detector(execution=way, **settings).fit_prepared(data, lambda c: note(c.val_f1))
    return checks[-1][0] - start, 3 / 8 * steps / (checks[6][0] - checks[3][0]), checks[-1][1]


def at_once(processes, *job):
    """Steps a second and trials an hour, over all the processes, and one's validation F1."""
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        futures = [pool.submit(trial, *job) for _ in range(processes)]
        seconds, speeds, f1s = zip(*(each.result() for each in futures), strict=True)
    return sum(speeds), 3600 * processes / max(seconds), f1s[0]


def rows(path, steps=STEPS, ways=WAYS, processes=1):
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU"
    for model in MODELS:
        base_speed, base_hourly, base_f1 = at_once(1, path, model, "stock", steps)
        for way in ways:
            speed, hourly, f1 = at_once(processes, path, model, way, steps)
            yield (
                f"{device}: steps a second, `{model}`, `{way}`",
                "20x",
                f"{speed / base_speed:.1f}x: {speed:,.0f} against {base_speed:,.0f}; whole trials "
                f"{hourly / base_hourly:.1f}x; F1 {f1:.3f} against {base_f1:.3f}",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", help="labelled wafers; else simulated ones")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--processes", type=int, default=1, help="trials of ours at once")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    common.print_table(common.HEADER, rows(**vars(parser.parse_args())))
