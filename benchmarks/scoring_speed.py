"""Fitting and scoring, through Python and the command line."""

import os
import pickle
import statistics
import subprocess
import sys
import time
import timeit
from pathlib import Path

import numpy as np
import torch

import wmocc
from benchmarks import peer_models
from tests.support import patterns
from wmocc import wording
from wmocc.io import write_parquet

WMOCC = Path(sys.executable).with_name("wmocc")
STUDY = [sys.executable, "-m", "study.search"]


def timed(*command, fails=False):
    """Seconds and peak gigabytes, as measured by a small parent that adds none of its own."""
    parent = (
        "import resource, subprocess, sys;"
        "code = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode;"
        "print(code, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    began = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", parent, *command], capture_output=True, text=True)
    code, kilobytes = map(int, done.stdout.split())
    assert bool(code) == fails, done.stderr
    return time.perf_counter() - began, kilobytes / 1e6


def fit(data, scratch):
    seconds, peak = timed(WMOCC, "fit", data, "--out", scratch / "detector")
    yield "`wmocc fit`", "60 s", f"{seconds:.0f} s, {peak:.1f} GB"


def _detector(data, scratch):
    if not (scratch / "detector").exists():  # its speed does not depend on how long it trained
        timed(WMOCC, "fit", data, "--out", scratch / "detector", "--set", "steps=100")
    return scratch / "detector"


def python(data, scratch):
    detector, wafers = wmocc.Detector.load(_detector(data, scratch)), wmocc.read(data)
    torch.set_num_threads(1)

    def seconds(maps, repeat):
        runs = timeit.repeat(lambda: detector.decision_function(maps), number=1, repeat=repeat)
        return statistics.median(runs)

    yield "Maps a second, one core", "5,000", f"{len(wafers) / seconds(wafers, 3):,.0f}"
    yield "One wafer from Python", "5 ms", f"{1000 * seconds([wafers[0]], 200):.1f} ms"
    for side, count in ((12, 1000), (60, 1000), (300, 50)):
        rate = count / seconds(list(patterns.plain(count, side)), 3)
        yield f"Maps a second, a list of {side} x {side} arrays", "", f"{rate:,.0f}"
    torch.set_num_threads(os.cpu_count())
    yield f"Maps a second, {os.cpu_count()} cores", "", f"{len(wafers) / seconds(wafers, 3):,.0f}"
    some = wafers.take(slice(None, None, 10))
    rate = len(some) / timeit.timeit(lambda: detector.explain(some), number=1)
    yield f"Heat maps a second, {os.cpu_count()} cores", "", f"{rate:,.0f}"


def commands(data, scratch):
    detector, wafers, csv = _detector(data, scratch), wmocc.read(data), scratch / "scores.csv"
    order, runs = np.random.default_rng(0).permutation(len(wafers)), {}
    for count in (1, 1000, 70_000, 700_000):
        write_parquet(wafers.take(np.resize(order, count)), path := scratch / f"{count}.parquet")
        runs[count] = timed(WMOCC, "score", detector, path, "--out", csv)
        yield (
            f"`wmocc score`, {wording.count(count, 'wafer')}",
            "",
            "{:.1f} s, {:.2f} GB".format(*runs[count]),
        )
    yield "Ten times the wafers", "At most 11x", f"{runs[700_000][0] / runs[70_000][0]:.1f}x"
    some, peer = scratch / "70000.parquet", peer_models.new_autoencoder()
    peer.fit(peer_models.flat(wafers.take(order[:1000]), 32, 5))
    (pickled := scratch / "peer.pickle").write_bytes(pickle.dumps(peer))
    script = [sys.executable, Path(__file__).with_name("plain_script.py"), some, csv]
    for name, target, extra in (
        ("a plain script", "3x", []),
        ("the fastest peer", "2x", [pickled]),
    ):
        theirs, peak = timed(*script, *extra)
        measured = f"{theirs / runs[70_000][0]:.1f}x: it takes {theirs:.1f} s, {peak:.2f} GB"
        yield f"File to CSV, 70,000 wafers, against {name}", target, measured
    for name, arguments in {
        "convert": ["convert", some, "--out", scratch / "converted.parquet"],
        "inspect": ["inspect", some],
        "evaluate": ["evaluate", detector, some],
        "score --report": ["score", detector, some, "--out", csv, "--report", scratch / "r.html"],
    }.items():
        yield (
            f"`wmocc {name}`, 70,000 wafers",
            "",
            "{:.1f} s, {:.2f} GB".format(*timed(WMOCC, *arguments)),
        )


def start_up(data, scratch):
    (scratch / "wrong.yaml").write_text("search: {sigma_scal: {low: 0.5, high: 1}}")
    helps = [timed(*program, "--help")[0] for program in ([WMOCC], STUDY)]
    yield "`--help` of `wmocc` and of the study", "0.5 s", "{:.2f} s and {:.2f} s".format(*helps)
    mistake, _ = timed(*STUDY, "--space", scratch / "wrong.yaml", fails=True)
    yield "A mistake in a space file", "2 s", f"{mistake:.2f} s"
