"""Time and peak memory of `wmocc inspect` on a pickle of WM-811K's size and on a long die table.

    python -m benchmarks.reading [--samples DATA] [--keep FOLDER] [--only pickle|dies]

The pickle has the columns of Kaggle's LSWMD.pkl, its nested labels and Python 2's byte strings. It
repeats the samples with three dies of each flipped, so that rows are not copies of one another.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tests.support.old_pickles import write_pickle
from wmocc.data.wafers import Wafers
from wmocc.io import read
from wmocc.io.outputs import replacing

ROWS, LABELLED, DIE_ROWS = 811_457, 172_950, 10_000_000
FILES = {"pickle": "LSWMD.pkl", "dies": "dies.csv"}


def write_dies(file: IO[bytes], samples: Wafers, rows: int) -> None:
    """A CSV of the samples' dies, repeated wafer by wafer up to `rows`."""
    places = [np.argwhere(each) for each in samples]
    sizes = np.array([len(each) for each in places])
    y, x = np.concatenate(places).T
    cells = np.concatenate([each[each > 0] for each in samples])
    turn, die = np.divmod(np.arange(rows), len(cells))
    wafer = turn * len(samples) + np.arange(len(samples)).repeat(sizes)[die]
    lots = pa.array([f"LOT{lot:05}" for lot in range(wafer[-1] // 25 + 1)])
    table = {
        "LOT_ID": lots.take(wafer // 25),
        "WAFER_ID": wafer % 25 + 1,
        "X_COORD": x[die] - 20,
        "Y_COORD": y[die] - 20,
        "HARD_BIN": np.where(cells[die] == 1, 1, np.random.default_rng(0).integers(2, 20, rows)),
    }
    pyarrow.csv.write_csv(pa.table(table), file)


def measure(path: Path) -> None:
    command = [sys.executable, "-c", "from wmocc.cli import main; main()", "inspect", "--json"]
    start = time.perf_counter()
    with subprocess.Popen([*command, path], stdout=subprocess.PIPE) as child:
        output = child.stdout.read() if child.stdout else b""
        _, _, usage = os.wait4(child.pid, 0)
    seconds, facts = time.perf_counter() - start, json.loads(output)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{path.name}: {path.stat().st_size / 1e9:.2f} GB, {facts['wafers']:,} wafers, "
        f"{facts['dies']:,} dies in {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of "
        f"CPU), peak memory {peak / 1e9:.2f} GB"
    )


def build(path: Path, source: str | None) -> None:
    from wmocc.synthesis import simulate

    samples = read(source) if source else simulate(1000, defect_share=0.15)
    with replacing(path) as draft, draft.open("wb") as file:
        if path.suffix == ".pkl":
            write_pickle(file, samples, ROWS, LABELLED)
        else:
            write_dies(file, samples, DIE_ROWS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", help="wafers to repeat; by default, simulated ones")
    parser.add_argument("--keep", type=Path, help="build the inputs here, or reuse those that are")
    parser.add_argument("--only", choices=FILES)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in [FILES[args.only]] if args.only else FILES.values():
            if not (path := Path(args.keep or scratch, name)).exists():
                with ProcessPoolExecutor(1) as apart:  # or its memory would count as inspect's
                    apart.submit(build, path, args.samples).result()
            measure(path)


if __name__ == "__main__":
    main()
