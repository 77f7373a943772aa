"""Time and peak memory of `wmocc inspect` on a pickle of WM-811K's size and on a long die table.

    python benchmarks/reading.py [--samples DATA] [--keep FOLDER] [--only pickle|dies]

The pickle has the columns of Kaggle's LSWMD.pkl, its nested labels and Python 2's byte strings. It
repeats the samples with three dies of each flipped, so that rows are not copies of one another.
"""

import argparse
import json
import os
import struct
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from wmocc.files import replacing
from wmocc.io import read
from wmocc.wafers import Wafers

ROWS, LABELLED, DIE_ROWS = 811_457, 172_950, 10_000_000
FILES = {"pickle": "LSWMD.pkl", "dies": "dies.csv"}
COLUMNS = ["waferMap", "dieSize", "lotName", "waferIndex", "trianTestLabel", "failureType"]


class Python2:
    """Builds protocol 2 by hand. It memoises more than cPickle did, which costs a reader memory."""

    def __init__(self) -> None:
        self.slots = 0
        self.shared: dict[bytes, bytes] = {}

    def put(self, code: bytes) -> bytes:
        self.slots += 1
        return code + b"r" + struct.pack("<I", self.slots)

    def once(self, code: bytes) -> bytes:
        """Code that makes an object the first time, and refers to it after that."""
        if code in self.shared:
            return self.shared[code]
        first = self.put(code)
        self.shared[code] = b"j" + first[-4:]
        return first

    def name(self, module: str, name: str) -> bytes:
        return self.once(f"c{module}\n{name}\n".encode())

    def of(self, value: Any) -> bytes:
        if isinstance(value, int):
            return b"J" + struct.pack("<i", value)
        if isinstance(value, str | bytes):
            data = value.encode() if isinstance(value, str) else value
            return self.put(b"T" + struct.pack("<I", len(data)) + data)
        if isinstance(value, tuple):
            return self.put(b"(" + b"".join(map(self.of, value)) + b"t")
        return self.head(value.shape, value.dtype.str) + self.of(value.tobytes()) + self.tail()

    def head(self, shape: tuple[int, ...], dtype: str) -> bytes:
        """An array, up to its data."""
        code = self.name("numpy.core.multiarray", "_reconstruct") + self.name("numpy", "ndarray")
        code += self.of((0,)) + self.once(b"U\x01b") + self.put(b"\x87") + self.put(b"R")
        kind = dtype[1:].encode()
        made = b"cnumpy\ndtype\nU%c%bK\x00K\x01\x87R(K\x03U\x01%bNNN" % (
            len(kind),
            kind,
            dtype[:1].encode(),
        )
        size = 4 * int(kind[1:]) if kind[:1] == b"U" else -1
        made += struct.pack(
            "<cicicBcc", b"J", size, b"J", -1, b"K", 63 * (kind == b"O8"), b"t", b"b"
        )
        if kind[:1] == b"U":  # each array of text has a dtype of its own
            made = self.put(self.name("numpy", "dtype") + made[len(b"cnumpy\ndtype\n") :])
        return code + b"(K\x01" + self.of(shape) + (made if size > 0 else self.once(made)) + b"\x89"

    def tail(self) -> bytes:
        return self.put(b"t") + b"b"


def write_pickle(file: IO[bytes], samples: Wafers, rows: int, labelled: int) -> None:
    """Rows are lots of 25. The labelled lots are spread evenly among the rest."""
    py2, rng, every = Python2(), np.random.default_rng(0), np.arange(rows)
    sample = every % len(samples)
    dies = [np.flatnonzero(each) for each in samples]
    chosen = np.zeros(rows, bool)
    chosen[np.argsort(rng.random(rows // 25 + 1)[every // 25], kind="stable")[:labelled]] = True
    labels = np.where(chosen, samples.label[sample], "")

    def grid(row: int) -> np.ndarray:
        cells, places = samples[sample[row]].copy(), dies[sample[row]]
        cells.flat[places[rng.integers(len(places), size=3)]] ^= 3  # 1 and 2 change places
        return cells

    def nested(text: str) -> np.ndarray:
        return np.array([[text]]) if text else np.empty((0, 0), np.uint64)

    write, key = file.write, py2.of
    write(b"\x80\x02cpandas.core.frame\nDataFrame\n)\x81}(" + key("_typ") + key("dataframe"))
    write(key("_data") + b"cpandas.core.internals\nBlockManager\n)\x81(]]]}" + key("0.14.1"))
    new_index = b"cpandas.indexes.base\n_new_Index\n"
    write(b"}(" + key("axes") + b"](" + new_index + b"cpandas.indexes.base\nIndex\n}" + key("data"))
    write(py2.head((6,), "|O8") + b"](" + b"".join(map(key, COLUMNS)) + b"e" + py2.tail())
    write(b"s\x86R" + new_index + b"cpandas.indexes.range\nRangeIndex\n}" + key("stop"))
    write(py2.of(rows) + b"s\x86Re" + key("blocks") + b"](}(" + key("mgr_locs"))
    write(py2.of(np.array([1, 3])) + key("values"))
    write(py2.of(np.array([samples.counts()[0][sample], every % 25 + 1], float)))
    write(b"u}(" + key("mgr_locs") + py2.of(np.array([0, 2, 4, 5])) + key("values"))
    write(py2.head((4, rows), "|O8") + b"]")
    for cell in (
        grid,
        lambda row: f"lot{row // 25 + 1}",
        lambda row: nested(labels[row] and "Training"),
        lambda row: nested(labels[row]),
    ):
        for first in range(0, rows, 1000):
            batch = range(first, min(first + 1000, rows))
            write(b"(" + b"".join(py2.of(cell(row)) for row in batch) + b"e")
    write(py2.tail() + b"ueustbub.")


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
