"""The parquet that `wmocc convert` writes: one row a wafer, with all that is known of it.

Format 1 has the columns lot, wafer, product, label and waferMap, and no mark. Format 2 has a mark
in its metadata, and adds the other text columns, `corner_y` to `pitch_x`, `extra.NAME` for each
other column, and two columns for each plane: `binCodes` holds a little-endian code of one or two
bytes for each cell, and `binNames` a JSON list of the names of codes 1, 2 and so on.
"""

import json
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wmocc.data.columns import GrowingPlane, Plane
from wmocc.data.maps import groups
from wmocc.data.wafers import TEXT_COLUMNS, Wafers
from wmocc.errors import WmoccError
from wmocc.io.context import broken
from wmocc.io.outputs import replacing
from wmocc.io.table import Column, Table, numbers

FORMAT, _MARK, MAPS = 2, b"wmocc.format", "waferMap"
_GROUP_CELLS = 1 << 22
_FIRST_COLUMNS = ("lot", "wafer", "product", "label")
_MAPS_TYPE = pa.list_(pa.list_(pa.uint8()))
_PLACES = [f"{name}_{axis}" for name in ("corner", "pitch") for axis in "yx"]
_EXTRA = "extra."


def version(schema: pa.Schema) -> int:
    """0 for a file that `convert` did not write. The mark may have been lost on the way."""
    if mark := (schema.metadata or {}).get(_MARK):
        return int(mark)
    if {MAPS, *_PLACES} <= set(schema.names):
        return 2
    return int(schema.names == [*_FIRST_COLUMNS, MAPS] and not schema.metadata)


def is_converted(path: str | Path) -> bool:
    """Whether `path` is an output of `convert`, of any format."""
    try:
        with pa.OSFile(os.fsencode(path)) as file:
            schema = pq.read_schema(file)
        return _MARK in (schema.metadata or {}) or (
            version(schema) == 1 and schema.field(MAPS).type == _MAPS_TYPE
        )
    except (OSError, ValueError, pa.ArrowException):
        return False


def write_parquet(wafers: Wafers, path: str | Path) -> None:
    """Write one row a wafer. If this fails, whatever was at `path` is left as it was."""
    ends = wafers.shapes.prod(axis=1).cumsum()
    parts = np.split(np.arange(len(wafers)), np.flatnonzero(np.diff(ends // _GROUP_CELLS)) + 1)
    schema = _rows(wafers.take(slice(0)).compact()).schema.with_metadata({_MARK: str(FORMAT)})
    with (
        replacing(path) as draft,
        draft.open("wb") as file,
        pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer,
    ):
        for rows in parts:
            writer.write_table(_rows(wafers.take(rows).compact()))


def table(batch: pa.RecordBatch, first: int) -> Table:
    """A batch of rows as a table, whose `stored` gives the fields that only this format has."""
    names = batch.schema.names
    columns = {name: Column.of(name, batch[name]) for name in TEXT_COLUMNS if name in names}
    if "source" in columns and columns["source"].texts == [""]:
        del columns["source"]
    others = [name for name in names if name.startswith(_EXTRA)]
    extra = {name.removeprefix(_EXTRA): Column.of(name, batch[name]) for name in others}
    found = Table(columns, np.arange(len(batch)) + first, batch[MAPS], others=extra)
    return replace(found, stored=partial(_stored, batch))


def check_version(schema: pa.Schema) -> None:
    if version(schema) > FORMAT:
        raise WmoccError("A later release of wmocc converted it. Upgrade wmocc to read it.")


def _rows(part: Wafers) -> pa.Table:
    heights, widths = part.shapes.T
    lines = pa.ListArray.from_arrays(np.r_[0, widths.repeat(heights).cumsum()], part.cells)
    text = {name: getattr(part, name) for name in (*_FIRST_COLUMNS, *TEXT_COLUMNS)}
    text |= {_EXTRA + name: values for name, values in part.extra.items()}
    columns = {name: pa.array(values.tolist(), pa.string()) for name, values in text.items()}
    columns[MAPS] = pa.ListArray.from_arrays(np.r_[0, heights.cumsum()], lines)
    places = np.hstack([part.corner, part.pitch]).T.copy()
    columns |= dict(zip(_PLACES, map(pa.array, places), strict=True))
    for name, plane in part.planes.items():
        codes = plane.codes.astype("u1" if len(plane.names) < 256 else "<u2")
        cells = [each.tobytes() for each in np.split(codes, part.starts)[1:]]
        columns[f"{name}Codes"] = pa.array(cells, pa.binary())
        columns[f"{name}Names"] = pa.array([json.dumps(plane.names)] * len(part), pa.string())
    return pa.table(columns)


def _stored(batch: pa.RecordBatch, shapes: np.ndarray) -> dict[str, Any]:
    names = set(batch.schema.names)
    if not names.issuperset(_PLACES):
        return {}
    places = np.stack([_floats(batch[name]) for name in _PLACES], axis=1)
    if (places[:, 2:] <= 0).any() or np.isinf(places).any() or np.isnan(places[:, 2:]).any():
        raise broken("a wafer's corner or pitch is impossible")
    planes = {
        name: _plane(batch[f"{name}Codes"], batch[f"{name}Names"], shapes.prod(axis=1))
        for name in ("bin", "site")
        if {f"{name}Codes", f"{name}Names"} <= names
    }
    return {"corner": places[:, :2], "pitch": places[:, 2:], "planes": planes}


def _floats(values: pa.Array) -> np.ndarray:
    return np.array(values.to_pylist(), float) if values.null_count else numbers(values)


def _plane(codes: pa.Array, names: pa.Array, sizes: np.ndarray) -> Plane:
    """One plane from runs of rows that have the same names; as a rule there is one run."""
    lists, cells = Column.of("", names), codes.to_pylist()
    plane, start = GrowingPlane(), 0
    for rows in groups(np.diff(lists.codes, prepend=0).astype(bool).cumsum()):
        known = tuple(map(str, json.loads(lists[rows[0]] or "[]")))
        data = b"".join(cells[row] or b"" for row in rows.tolist())
        found = np.frombuffer(data, "u1" if len(known) < 256 else "<u2")
        length = int(sizes[rows].sum())
        if known and (len(found) != length or found.max(initial=0) > len(known)):
            raise broken("its bins or sites do not match its maps")
        if known:
            plane.add(Plane(found, known), start)
        start += length
    return plane.up_to(start)
