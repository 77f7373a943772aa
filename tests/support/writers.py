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

    def __init__(self, lot="L1", product="", order="<", **named):
        self.order, self.data = order, bytearray()
        self.add(0, 10, "BB", 2 if order == "<" else 1, 4)
        self.lot(lot, product, **named)

    def lot(self, lot, product="", sublot="", step="", tester="", retest=" "):
        names = lot, product, tester, "", "", "", sublot, "", "", "", step
        modes, rest = f"P{retest} ".encode(), b"".join(map(counted, names))
        return self.add(1, 10, "IIB3sHc", 0, 0, 1, modes, 65535, b" ", rest=rest)

    def add(self, kind, sub, layout, *values, rest=b""):
        self.data += record(kind, sub, struct.pack(self.order + layout, *values) + rest, self.order)
        return self

    def layout(self, x="R", y="D", flat="D", centre=(-32768, -32768)):
        return self.add(2, 30, "fffBchh2s", 0, 0, 0, 0, flat.encode(), *centre, (x + y).encode())

    def sites(self, group, *sites, card=""):
        rest = bytes(sites) + b"".join(map(counted, ["", "", "", card]))
        return self.add(1, 80, "BBB", 1, group, len(sites), rest=rest)

    def start(self, wafer, head=1, time=0, group=255):
        return self.add(2, 10, "BBI", head, group, time, rest=counted(wafer))

    def die(self, x, y, bin=1, flags=None, head=1, soft=65535, part="", site=0):
        flags = (0 if bin == 1 else 8) if flags is None else flags
        values = head, site, flags, 1, bin, soft, x, y, 0
        return self.add(5, 20, "BBBHHHhhI", *values, rest=counted(part))

    def dies(self, dies):
        for (x, y), bin in dies.items():
            self.die(x, y, bin)
        return self

    def end(self, wafer="", head=1, group=255, count=0):
        return self.add(2, 20, "BB6I", head, group, 0, count, *[0] * 4, rest=counted(wafer))

    def close(self):
        return self.add(1, 20, "I", 0)

    def summary(self, bin, verdict):
        return self.add(1, 40, "BBHIc", 255, 0, bin, 0, verdict)

    def save(self, path):
        path.write_bytes(self.close().data)
        return path


def disc(radius=7):
    """A round wafer's dies, {(x, y): bin}, with a blob of bin 5 off its centre."""
    span = range(-radius, radius + 1)
    on = [(x, y) for y in span for x in span if x * x + y * y <= (radius + 0.5) ** 2]
    return {(x, y): 5 if (x - 2) ** 2 + (y + 1) ** 2 <= 5 else 1 for x, y in on}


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
    found = [(path, {"pass_bins": 1}) for path in sorted(folder.iterdir())]

    (logs := folder / "logs").mkdir()
    for number, ((lot, name), rows) in enumerate(dies.groupby(["LOT_ID", "WAFER_ID"], sort=False)):
        log = Log(lot, order="<>"[number % 2]).start(name)
        for x, y, bin in rows[["X_COORD", "Y_COORD", "HARD_BIN"]].to_numpy():
            log.die(x, y, bin)
        plain = log.end(name).save(folder / "plain.stdf")
        (logs / f"w{number}.stdf.gz").write_bytes(gzip.compress(plain.read_bytes()))
    table.drop(columns="waferMap").to_csv(logs / "labels.csv")
    return [*found, (logs, {"labels": logs / "labels.csv"})]
