"""The score page and `watch` over a long history: `python -m benchmarks.report_page [WAFERS]`.

The history is a simulated fab's, with made-up verdicts and looks. The lots that arrive after it are
read and judged by a real `wmocc watch builtin`.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil

from tests.support import chromium, fab, made_up
from wmocc import Wafers
from wmocc.data.baselines import Baselines
from wmocc.watch import State
from wmocc.watch.judging import judge

WATCH = [sys.executable, "-c", "from wmocc.cli import main; main()", "watch", "builtin"]
NAMES = {"excursion": "Edge-Loc", "odd slots": "Random", "faint spot": "Loc"}


def fill(out: Path, count: int) -> None:
    rng, block = np.random.default_rng(0), fab.history(lots=20)
    problems, bad = block.extra["problem"], fab.is_bad(block)
    names = np.array([NAMES.get(each, "Center") if each else "" for each in problems], object)
    detector = SimpleNamespace(
        baselines_=Baselines(),
        threshold_=made_up.THRESHOLD,
        fingerprint=lambda: "made up",
        lots=lambda wafers, verdicts: [],
        looks=made_up.looks,
        verdicts_in=lambda pieces, on_look: made_up.verdicts(
            wafers := pieces[0],
            (0.5 * bad[: len(wafers)] + 0.5 * rng.random(len(wafers))) * 20 ** bad[: len(wafers)],
            pattern=names[: len(wafers)],
        ),
    )
    with State.open(out) as state, state.transaction:
        for number, first in enumerate(range(0, count, len(block))):
            time = block.time.astype("M8[s]") + np.timedelta64(30 * number, "D")
            wafers = replace(
                block,
                lot=block.lot + f"-{number}",
                time=time.astype(str).astype(object),
                extra={name: block.extra[name] for name in ("etcher", "tester")},
            )
            judge(state, detector, [], wafers.take(slice(count - first)))  # type: ignore[arg-type]
        state["news"] = []


def deliver(folder: Path, name: str) -> None:
    lot: Wafers = fab.lot(fab.PRODUCTS[0], name, "excursion")
    y, x = np.nonzero(lot[0])
    about = {"product": lot.product[0], "lot": name, "x": x, "y": y}
    dies = (about | {"wafer": lot.wafer[n], "bin": lot.bins(n)[y, x]} for n in range(len(lot)))
    pd.concat(map(pd.DataFrame, dies)).to_csv(folder / f"{name}.csv", index=False)


def watch(folder: Path, out: Path) -> None:
    command = [*WATCH, folder, "--out", out]
    deliver(folder, "N1")
    start = perf_counter()
    done = subprocess.run([*command, "--once"], capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
    print(f"One more lot with --once, from start to exit: {perf_counter() - start:.1f} s")
    print(f"  CPU time: {os.times().children_user + os.times().children_system:.1f} s")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
        assert running.stderr
        try:
            next(line for line in running.stderr if line.startswith("Watching"))
            deliver(folder, "N2")
            process = psutil.Process(running.pid)
            start, used = perf_counter(), sum(process.cpu_times()[:2])
            print(next(line for line in running.stderr if "so far" in line).partition(" See")[0])
            print(f"One more lot while it runs, from file to page: {perf_counter() - start:.1f} s")
            print(f"  CPU time: {sum(process.cpu_times()[:2]) - used:.1f} s")
        finally:
            running.terminate()


def browse(path: Path) -> None:
    print(f"The page: {path.stat().st_size / 1e6:.1f} MB")
    with chromium.started() as browser:
        page = browser.new_page()
        for name, (action, shown) in {
            "Open": (lambda: page.goto(path.as_uri()), ".excursion"),
            "Trends": (lambda: page.click("#tab-trends"), ".trend"),
            "Lots": (lambda: page.click("#tab-lots"), ".of-lots .card"),
            "Wafers": (lambda: page.click("#tab-wafers"), ".of-wafers .card"),
            "Move the slider": (lambda: page.fill("#slider", "140"), "#moved"),
            "Search": (lambda: page.fill("#q", "N2 5"), "#clear"),
            "Open a wafer": (lambda: page.click(".card"), ".similar .card"),
        }.items():
            start = perf_counter()
            action()
            page.wait_for_function(
                "(s) => document.querySelector(s) && !document.querySelector('.pending')", arg=shown
            )
            print(f"{name}: {perf_counter() - start:.2f} s")
        print("Not drawn:", page.text_content("#undrawn"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = Path(scratch, "in"), Path(scratch, "out")
        folder.mkdir()
        fill(out, int(sys.argv[1]) if sys.argv[1:] else 100_000)
        watch(folder, out)
        browse(out / "report.html")
