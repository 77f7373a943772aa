"""Parquet with one row a wafer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wmocc.files import replacing
from wmocc.wafers import TEXT_COLUMNS, Wafers


def pieces(path: Path) -> Iterator[Wafers]:
    done = 0
    for batch in pq.ParquetFile(path).iter_batches(4096):
        rows = batch["waferMap"].flatten()
        cells = np.from_dlpack(rows.flatten())
        heights = np.from_dlpack(batch["waferMap"].value_lengths())
        widths = np.from_dlpack(rows.value_lengths())[np.cumsum(heights) - heights]
        names = {"failureType": "label"} | {name: name for name in TEXT_COLUMNS}
        text = {to: batch[n].to_pylist() for n, to in names.items() if n in batch.schema.names}
        text.setdefault("wafer", range(done + 1, done + len(batch) + 1))
        done += len(batch)
        yield Wafers.from_cells(cells, np.stack([heights, widths], 1), **text)


def write_parquet(wafers: Wafers, path: str | Path) -> None:
    wafers = wafers.compact()
    heights, widths = wafers.shapes.T
    rows = pa.ListArray.from_arrays(np.r_[0, np.repeat(widths, heights).cumsum()], wafers.cells)
    maps = pa.ListArray.from_arrays(np.r_[0, heights.cumsum()], rows)
    text = {name: pa.array(getattr(wafers, name), pa.string()) for name in TEXT_COLUMNS}
    with replacing(path) as draft:
        pq.write_table(pa.table(text | {"waferMap": maps}), draft)
