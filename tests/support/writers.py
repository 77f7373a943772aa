"""The same wafers written in every format, by code that shares nothing with the readers."""

import gzip
import struct
import zipfile

import numpy as np
import pandas as pd

from wmocc.io import write_parquet


def record(kind, sub, body, order="<"):
    return struct.pack(f"{order}HBB", len(body), kind, sub) + body


def counted(text):
    data = text if isinstance(text, bytes) else text.encode()
    return bytes([len(data)]) + data


class Log:
    """An STDF V4 file, record by record."""

    def __init__(self, lot="L1", product="", order="<"):
        self.order, self.data = order, b""
        self.add(0, 10, "BB", 2 if order == "<" else 1, 4)
        names = counted(lot) + counted(product)
        self.add(1, 10, "IIB3sHc", 0, 0, 1, b"P  ", 65535, b" ", rest=names)

    def add(self, kind, sub, layout, *values, rest=b""):
        self.data += record(kind, sub, struct.pack(self.order + layout, *values) + rest, self.order)
        return self

    def start(self, wafer, head=1, time=0):
        return self.add(2, 10, "BBI", head, 255, time, rest=counted(wafer))

    def die(self, x, y, bin=1, flags=None, head=1, soft=65535, part=""):
        flags = (0 if bin == 1 else 8) if flags is None else flags
        values = head, 0, flags, 1, bin, soft, x, y, 0
        return self.add(5, 20, "BBBHHHhhI", *values, rest=counted(part))

    def end(self, wafer="", head=1):
        return self.add(2, 20, "BB6I", head, 255, *[0] * 6, rest=counted(wafer))

    def summary(self, bin, verdict):
        return self.add(1, 40, "BBHIc", 255, 0, bin, 0, verdict)

    def save(self, path):
        path.write_bytes(self.add(1, 20, "I", 0).data)
        return path


def frame(wafers):
    """One row a wafer, as WM-811K has it."""
    return pd.DataFrame(
        {
            "waferMap": pd.Series(list(wafers), dtype=object),
            "lotName": list(wafers.lot),
            "waferIndex": list(wafers.wafer),
            "failureType": list(wafers.label),
        }
    )


def die_frame(wafers):
    rows = [
        (lot, name, x - 3, y - 7, 1 if grid[y, x] == 1 else 5, label)
        for grid, lot, name, label in zip(
            wafers, wafers.lot, wafers.wafer, wafers.label, strict=True
        )
        for y, x in np.argwhere(grid)
    ]
    names = ["LOT_ID", "WAFER_ID", "X_COORD", "Y_COORD", "HARD_BIN", "label"]
    return pd.DataFrame(rows, columns=names)


def every_format(wafers, folder):
    """Paths that each hold `wafers`, and the options to read them with."""
    table, dies = frame(wafers), die_frame(wafers)
    listed = table.assign(waferMap=[each.tolist() for each in wafers])
    write_parquet(wafers, folder / "ours.parquet")
    table.to_pickle(folder / "table.pkl")
    table.to_pickle(folder / "table.pkl.gz", protocol=2)
    with zipfile.ZipFile(folder / "table.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(folder / "table.pkl", "data/Python/table.pkl")
    listed.to_parquet(folder / "pandas.parquet")
    listed.to_csv(folder / "maps.csv")
    dies.to_csv(folder / "dies.csv", index=False)
    dies.to_csv(folder / "dies.tsv", sep="\t")
    dies.to_parquet(folder / "dies.parquet")
    dies.to_pickle(folder / "dies.pkl")
    text = {name: getattr(wafers, name).astype(str) for name in ("lot", "wafer", "label")}
    np.savez(folder / "arrays.npz", maps=table["waferMap"].to_numpy(), **text)
    found = [(path, {}) for path in sorted(folder.iterdir())]

    (logs := folder / "logs").mkdir()
    for number, ((lot, name), rows) in enumerate(dies.groupby(["LOT_ID", "WAFER_ID"], sort=False)):
        log = Log(lot, order="<>"[number % 2]).start(name)
        for x, y, bin in rows[["X_COORD", "Y_COORD", "HARD_BIN"]].to_numpy():
            log.die(x, y, bin)
        plain = log.end(name).save(folder / "plain.stdf")
        (logs / f"w{number}.stdf.gz").write_bytes(gzip.compress(plain.read_bytes()))
    table.drop(columns="waferMap").to_csv(logs / "labels.csv")
    return [*found, (logs, {"labels": logs / "labels.csv"})]
