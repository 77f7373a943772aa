"""Time and peak memory of `wmocc inspect` on large inputs, and on many small files.

    python -m benchmarks.reading [--samples DATA] [--keep FOLDER] [--only NAME] [--score DETECTOR]

The pickle has the columns of Kaggle's LSWMD.pkl, its nested labels and Python 2's byte strings. It
repeats the samples with three dies of each flipped, so that rows are not copies of one another.
`commas` is the table of dies with two more commas after each row. `year` is converted parquet of
100,000 wafers of 5,000 dies with bins. `csv`, `stdf` and `text` hold 5,000 wafers of 973 dies, in
one file and in a file each. With `--score`, `wmocc score` is timed in place of `inspect`.
"""

import argparse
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

from tests.support.lots import Probing
from tests.support.map_writers import text_map
from tests.support.old_pickles import write_pickle
from tests.support.writers import Log, disc
from wmocc.data.columns import Plane
from wmocc.data.wafers import Wafers
from wmocc.io import read, write_parquet
from wmocc.io.outputs import replacing

ROWS, LABELLED, DIE_ROWS = 811_457, 172_950, 10_000_000
YEAR, SMALL_FILES = 100_000, 5000
LARGE, SMALL = ("pickle", "dies", "commas", "year"), ("csv", "stdf", "text")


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


def write_year(path: Path) -> None:
    rng, on = np.random.default_rng(0), np.hypot(*np.mgrid[-40:40, -40:40] + 0.5) < 39.9
    chances = [0.9, 0.05, 0.03, 0.02]
    bins = (rng.choice(4, (1000, *on.shape), p=chances).astype(np.uint8) + 1) * on
    codes = np.concatenate([rng.permuted(bins, axis=0).ravel() for _ in range(YEAR // len(bins))])
    wafers = Wafers.from_cells(
        np.minimum(codes, 2),
        np.array([on.shape] * YEAR),
        planes={"bin": Plane(codes, ("1", "2", "5", "7"))},
        corner=(-40, -40),
        lot=[f"L{number // 25}" for number in range(YEAR)],
        wafer=np.arange(YEAR) % 25 + 1,
    )
    write_parquet(wafers, path)


def write_small(folder: Path, kind: str) -> None:
    """The same wafers in `one` file and in `many`."""
    rng, places = np.random.default_rng(0), [(x + 17, y + 17) for x, y in disc(17)]
    (folder / "many").mkdir(parents=True)
    with (folder / "one").open("wb") as one:
        for number in range(SMALL_FILES):
            lot, name = f"L{number // 25}", f"{number % 25 + 1:02}"
            bins = rng.choice([1, 2, 5], len(places), p=[0.9, 0.06, 0.04]).tolist()
            dies = dict(zip(places, bins, strict=True))
            if kind == "csv":
                head = b"lot,wafer,x,y,bin\n"
                body = "".join(f"{lot},{name},{x},{y},{b}\n" for (x, y), b in dies.items()).encode()
            elif kind == "stdf":
                log = Log(lot).start(name).dies(dies).end(count=len(dies)).close()
                head, body = log.data[:6], log.data[6:]
            else:
                head, body = b"", text_map(Probing(("P", lot, "", name, ""), 10**9, "T", dies))
            (folder / "many" / str(number)).write_bytes(head + body)
            one.write(body if number else head + body)


def measure(path: Path, detector: str | None) -> float:
    words = ["score", detector, "--out", os.devnull] if detector else ["inspect"]
    command = [sys.executable, "-c", "from wmocc.cli import main; main()", *words, path]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
        said = child.stderr.read() if child.stderr else b""
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(said.decode())
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    size = sum(each.stat().st_size for each in (path.iterdir() if path.is_dir() else [path]))
    print(
        f"{path.parent.name}/{path.name}: {size / 1e9:.2f} GB in {seconds:.1f} s ({cpu:.1f} s of "
        f"CPU), peak memory {peak / 1e9:.2f} GB",
        flush=True,
    )
    return cpu


def build(path: Path, source: str | None) -> None:
    if path.name in SMALL:
        return write_small(path, path.name)
    if path.name == "year":
        return write_year(path)
    from wmocc.synthesis import simulate

    samples = read(source) if source else simulate(1000, defect_share=0.15)
    with replacing(path) as draft, draft.open("w+b") as file:
        if path.name == "pickle":
            return write_pickle(file, samples, ROWS, LABELLED)
        write_dies(file, samples, DIE_ROWS)
        if path.name == "commas":
            file.seek(0)
            header, rows = file.readline(), file.read()
            file.seek(len(header))
            file.write(rows.replace(b"\n", b",,\n"))
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", help="wafers to repeat; by default, simulated ones")
    parser.add_argument("--keep", type=Path, help="build the inputs here, or reuse those that are")
    parser.add_argument("--only", choices=LARGE + SMALL, nargs="+")
    parser.add_argument("--score", metavar="DETECTOR")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.only or LARGE + SMALL:
            if not (path := Path(args.keep or scratch, name)).exists():
                with ProcessPoolExecutor(1) as apart:  # or its memory would count as inspect's
                    apart.submit(build, path, args.samples).result()
            if name in SMALL:
                one, many = (measure(path / each, args.score) for each in ("one", "many"))
                print(f"{name}: a file each takes {many / one:.1f} times the CPU time")
            else:
                measure(path, args.score)


if __name__ == "__main__":
    main()
