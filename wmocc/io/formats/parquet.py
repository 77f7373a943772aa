"""Parquet, with one row a die or one row a wafer."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wmocc.errors import WmoccError
from wmocc.io.columns import choose, unchosen
from wmocc.io.context import Context
from wmocc.io.formats import converted
from wmocc.io.formats.converted import is_converted, write_parquet
from wmocc.io.maps import PIECE_CELLS
from wmocc.io.table import MAX_ROWS, SAMPLE_ROWS, Table, seldom_changes, table_of

__all__ = ["is_converted", "tables", "write_parquet"]

_MAX_BATCH = 8192


def tables(path: Path, context: Context, of_labels: bool = False) -> Iterator[Table]:
    """Maps come a few megabytes at a time. Dies come at once, as a retest may lie anywhere."""
    with (
        pa.OSFile(os.fsencode(path)) as opened,
        pq.ParquetFile(
            opened, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True
        ) as file,
    ):
        schema, total, done = file.schema_arrow, file.metadata.num_rows, 0
        if total > MAX_ROWS:
            raise WmoccError(f"It has {total:,} rows; the limit is {MAX_ROWS:,}. Split it by lot.")
        converted.check_version(schema)
        if converted.version(schema) and converted.MAPS in schema.names and not of_labels:
            for batch in _batches(file, schema.names, converted.MAPS):
                yield converted.table(batch, done + 1)
                context.progress((done := done + len(batch)) / total)
            return
        places = choose(schema.names, context, of_labels)
        roles = {role: schema.names[place] for role, place in places.items()}
        others = [] if of_labels else _others(file, places)
        wanted = [*roles.values(), *others]
        batches = _batches(file, wanted, roles["map"]) if "map" in roles else [file.read(wanted)]
        for batch in batches:
            columns = {role: (name, batch[name]) for role, name in roles.items()}
            yield table_of(columns, done + 1, [(name, batch[name]) for name in others])
            context.progress((done := done + len(batch)) / max(total, 1))


def _others(file: pq.ParquetFile, roles: dict[str, int]) -> list[str]:
    """The columns with no role that may describe wafers, so that no measurements are loaded."""
    fields = [file.schema_arrow.field(place) for place in unchosen(file.schema_arrow.names, roles)]
    kinds = (pa.types.is_nested, pa.types.is_binary, pa.types.is_large_binary)
    names = [
        each.name
        for each in fields
        if not (any(kind(each.type) for kind in kinds) or hasattr(each.type, "storage_type"))
    ]
    if "map" in roles or not names:
        return names
    first = islice(file.iter_batches(SAMPLE_ROWS, columns=names), 1)
    return [name for batch in first for name in names if seldom_changes(batch[name])]


def _batches(file: pq.ParquetFile, columns: list[str], maps: str) -> Iterator[pa.RecordBatch]:
    """About `PIECE_CELLS` at a time, going by the first maps of each row group."""
    for group in range(file.num_row_groups):
        for probe in islice(file.iter_batches(16, [group], [maps]), 1):
            size = np.clip(PIECE_CELLS * len(probe) // max(probe.nbytes, 1), 1, _MAX_BATCH)
            yield from file.iter_batches(int(size), [group], columns)
