"""Time fitting and scoring, beside the peers and an earlier commit. Use an idle machine.

python -m benchmarks.speed DATA [--only PART ...] [--before COMMIT]
"""

import argparse
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from itertools import chain
from pathlib import Path

import wmocc
from benchmarks import common, peer_models
from benchmarks.timing import timed
from benchmarks.workloads import WMOCC, Workloads
from tests.support import ROOT, fab
from wmocc.io import write_parquet

BEFORE = "f19241d"  # the last to score with its network alone, and on torch
RATE = """
import sys, timeit, wmocc
{}
wafers = wmocc.read(sys.argv[1]).take(slice(None, None, 2))
print(len(wafers) / min(timeit.repeat(lambda: score(wafers), number=1, repeat=2)))
"""
LOADED = "score = wmocc.Detector.load('detector').decision_function"
DEEP_SVDD = """
from benchmarks import peer_models
score = peer_models.deep_svdd(wmocc.read(sys.argv[1]).take(slice(500)), 64, 1)
"""


def install(work):
    megabytes = sum(each.lstat().st_size for each in work.plain.rglob("*")) / 1e6
    yield "The plain install, with pip", "750 MB", f"{megabytes:.0f} MB"


def one_log(work):
    ours = timed(work.command, "score", work.detector, work.log, "--out", work.csv, repeat=5)
    command = ["main.py", "score", "detector", work.log, "--out", "scores.csv"]
    before = timed(sys.executable, *command, cwd=work.before, repeat=5)
    measured = f"{ours.seconds:.2f} s against {before.seconds:.2f} s"
    yield f"One STDF log to CSV, against {work.commit}", "Half", measured
    helps = [timed(work.command, "--help"), timed(sys.executable, "-m", "study.search", "--help")]
    yield (
        "`--help` of `wmocc`; of the study",
        "0.5 s",
        "; ".join(f"{h.seconds:.2f} s" for h in helps),
    )


def one_core(work):
    def rate(set_up, folder):
        command = [sys.executable, "-c", RATE.format(set_up), work.data]
        printed = subprocess.check_output(
            command, cwd=folder, env=os.environ | {"OMP_NUM_THREADS": "1"}
        )
        return float(printed.split()[-1])

    ours = rate(LOADED, work.detector.parent)
    yield "Maps a second on one core", "", f"{ours:,.0f}"
    for name, target, theirs in (
        (work.commit, "1.5x", rate(LOADED, work.before)),
        ("PyOD's DeepSVDD", "2x", rate(DEEP_SVDD, ROOT)),
    ):
        yield f"Against {name}", target, f"{ours / theirs:.2f}x: it scores {theirs:,.0f}"


def many(work):
    yield "`wmocc fit` on the data", "60 s", work.fitting
    score = [work.command, "score", work.detector, some := work.shuffled(70_000), "--out", work.csv]
    ours, page = timed(*score), timed(*score, "--report", work.scratch / "page.html")
    yield "70,000 wafers from file to CSV", "", ours
    yield "With `--report`", "1.5x the time", f"{page.seconds / ours.seconds:.2f}x: {page}"
    peer = peer_models.new_autoencoder()
    peer.fit(peer_models.flat(wmocc.read(work.shuffled(1000)), 32, 5))
    (pickled := work.scratch / "peer.pickle").write_bytes(pickle.dumps(peer))
    script = [sys.executable, ROOT / "benchmarks/plain_script.py", some, work.scratch / "peer.csv"]
    for name, extra in {"PyOD's autoencoder": [pickled], "a plain script": []}.items():
        theirs = timed(*script, *extra)
        yield f"Against {name}", "3x", f"{theirs.seconds / ours.seconds:.1f}x: it takes {theirs}"


def year(work):
    data, detector = work.history(100_000), work.scratch / "year"
    what = "100,000 wafers of 5,000 dies with bins"
    yield f"`fit` on {what}", "300 s, 4 GB", timed(WMOCC, "fit", data, "--out", detector)
    yield (
        "`score` on them",
        "180 s, 4 GB",
        timed(work.command, "score", detector, data, "--out", work.csv),
    )


def features(work):
    """Each on 500 of the simulated fab's wafers, and on 5,000."""
    scratch, detector, found = work.scratch, work.scratch / "fab", {}
    timed(WMOCC, "fit", work.history(5000), "--out", detector, "--set", "steps=50")
    for count in (500, 5000):
        wafers = wmocc.read(data := work.history(count))
        (inbox := scratch / f"in{count}").mkdir()
        write_parquet(fab.labelled(wafers), labelled := scratch / "labelled.parquet")
        shutil.copy2(data, inbox)
        score = ["score", detector, data, "--out", work.csv]
        for name, arguments in {
            "inspect": ["inspect", data],
            "convert": ["convert", data, "--out", scratch / "converted.parquet"],
            "score": score,
            "score --lots": [*score, "--lots", scratch / "lots.csv"],
            "score --report": [*score, "--report", scratch / "page.html"],
            "evaluate --report": ["evaluate", detector, labelled, "--report", scratch / "e.html"],
            "watch --once": ["watch", detector, inbox, "--out", scratch / f"out{count}", "--once"],
        }.items():
            cost = timed(work.command, *arguments, code=3 * name.startswith("watch"))
            found.setdefault(f"`wmocc {name}`", []).append(cost.seconds)
        loaded = wmocc.Detector.load(detector)
        for name in ("predict", "verdicts", "lots", "explain"):
            seconds = timeit.timeit(partial(getattr(loaded, name), wafers), number=1)
            found.setdefault(f"`Detector.{name}`", []).append(seconds)
    for name, seconds in found.items():
        yield f"{name}, 500 such wafers; 5,000", "", "{:.1f} s; {:.1f} s".format(*seconds)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (install, one_log, one_core, many, year, features)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="labelled WM-811K wafers")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--before", default=BEFORE, help="the commit to compare with")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = Workloads(given.data.resolve(), Path(scratch), given.before)
        common.print_table(common.HEADER, chain.from_iterable(parts[p](work) for p in given.only))
