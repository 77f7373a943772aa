"""WM-811K's pickle as Python 2 and an old pandas wrote it."""

import struct
from typing import IO, Any

import numpy as np

from wmocc import Wafers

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
