"""Parquet, with one row a die or one row a wafer."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.io.columns import choose
from wmocc.io.context import Context
from wmocc.io.maps import PIECE_CELLS
from wmocc.io.outputs import replacing
from wmocc.io.table import MAX_ROWS, Table, table_of

TEXT_COLUMNS = ("lot", "wafer", "product", "label")
_MAX_BATCH = 8192
_SCHEMA = pa.schema(
    [(name, pa.string()) for name in TEXT_COLUMNS] + [("waferMap", pa.list_(pa.list_(pa.uint8())))]
)


def tables(path: Path, context: Context, of_labels: bool = False) -> Iterator[Table]:
    """Maps come a few megabytes at a time. Dies come at once, as a retest may lie anywhere."""
    with pq.ParquetFile(
        path, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True
    ) as file:
        names, total = file.schema_arrow.names, file.metadata.num_rows
        roles = {role: names[place] for role, place in choose(names, context, of_labels).items()}
        if total > MAX_ROWS:
            raise WmoccError(f"It has {total:,} rows; the limit is {MAX_ROWS:,}. Split it by lot.")
        wanted, done = list(roles.values()), 0
        batches = _batches(file, wanted, roles["map"]) if "map" in roles else [file.read(wanted)]
        for batch in batches:
            yield table_of({role: (name, batch[name]) for role, name in roles.items()}, done + 1)
            done += len(batch)
            context.progress(done / max(total, 1))


def write_parquet(wafers: Wafers, path: str | Path) -> None:
    """Write one row a wafer. If this fails, whatever was at `path` is left as it was."""
    ends = wafers.shapes.prod(axis=1).cumsum()
    cuts = np.flatnonzero(np.diff(ends // PIECE_CELLS)) + 1
    with (
        replacing(path) as draft,
        pq.ParquetWriter(draft, _SCHEMA, compression="zstd", write_page_checksum=True) as writer,
    ):
        for rows in np.split(np.arange(len(wafers)), cuts):
            part = wafers.take(rows).compact()
            heights, widths = part.shapes.T
            lines = pa.ListArray.from_arrays(np.r_[0, widths.repeat(heights).cumsum()], part.cells)
            maps = pa.ListArray.from_arrays(np.r_[0, heights.cumsum()], lines)
            columns = [getattr(part, name) for name in TEXT_COLUMNS]
            writer.write_table(pa.table([*columns, maps], schema=_SCHEMA))


def _batches(file: pq.ParquetFile, columns: list[str], maps: str) -> Iterator[pa.RecordBatch]:
    """About `PIECE_CELLS` at a time, going by the first maps of each row group."""
    for group in range(file.num_row_groups):
        for probe in islice(file.iter_batches(16, [group], [maps]), 1):
            size = np.clip(PIECE_CELLS * len(probe) // max(probe.nbytes, 1), 1, _MAX_BATCH)
            yield from file.iter_batches(int(size), [group], columns)
