"""NumPy's .npy and .npz, with MixedWM38's layout."""

import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from wmocc.data.maps import FAIL
from wmocc.data.patterns import WM811K
from wmocc.data.wafers import NORMAL
from wmocc.errors import WmoccError
from wmocc.io.archives import check_unpacked
from wmocc.io.columns import candidates, choose, unchosen
from wmocc.io.context import Context, broken
from wmocc.io.formats.pickles import Items, well_formed
from wmocc.io.inert_objects import load, value
from wmocc.io.table import Table, table_of
from wmocc.wording import some

MIXEDWM38 = (*WM811K[:6], "Scratch", "Random")  # the order of its labels


def tables(path: Path, context: Context) -> Iterator[Table]:
    arrays: dict[str, Any] = {}
    with well_formed():
        stored = _arrays(path, context.stem)
    for name, array in stored.items():
        if fields := getattr(getattr(array, "dtype", None), "names", None):
            array = {field: array[field] for field in fields}
        arrays |= array if isinstance(array, dict) else {name: array}
    shapes = {name: getattr(array, "shape", (len(array),)) for name, array in arrays.items()}
    names = list(arrays)
    found = candidates(names, context.options)
    stacks = [n for n in names if len(shapes[n]) > 2 or (len(names) == 1 and _ragged(arrays[n]))]
    if names == ["arr_0", "arr_1"] and stacks == ["arr_0"] and shapes["arr_1"][1:] == (8,):
        arrays = _mixedwm38(arrays["arr_0"], arrays["arr_1"], context)
    elif "map" in found or context.options.map_column:
        pass
    elif len(names) == 1 and len(shapes[names[0]]) == 2 and not stacks:
        arrays = {"wafer": [context.stem], "waferMap": list(arrays.values())}
    elif len(stacks) == 1:
        arrays["waferMap"] = arrays.pop(stacks[0])
    elif names and all(len(shape) == 2 for shape in shapes.values()):
        arrays = {"wafer": names, "waferMap": list(arrays.values())}
    elif not {"x", "y"} <= found.keys():
        listing = some([f"{name} {shape}" for name, shape in shapes.items()]) or "no arrays"
        raise WmoccError(f"It holds {listing}. Save one (wafers, rows, columns) array of maps.")

    kept = list(arrays)
    roles = choose(kept, context)
    columns = {role: (kept[place], arrays[kept[place]]) for role, place in roles.items()}
    rest = [kept[place] for place in unchosen(kept, roles) if not kept[place].startswith("arr_")]
    if "map" in columns:
        columns["map"] = columns["map"][0], _stack(columns["map"][1])
    used = {name for name, _ in columns.values()}
    if "waferMap" in used and "waferMap" not in names:
        used |= set(stacks or names) | ({"arr_1"} if "pattern" in arrays else set())
    table = table_of(columns, 1, [(n, arrays[n]) for n in rest if len(shapes.get(n, ())) == 1])
    used |= {*table.others, "index"}
    if unused := [name for name in names if name not in used]:
        context.remark(f"Did not use the arrays {some(unused)}; --label-column names labels.")
    yield table


def _arrays(path: Path, stem: str) -> dict[str, Any]:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            file.seek(0)
            return {stem: _array(file, path.stat().st_size)}
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), path)
        return {
            member.filename.removesuffix(".npy"): _array(archive.open(member), member.file_size)
            for member in archive.infolist()
        }


def _array(file: IO[bytes], size: int) -> Any:
    """One .npy. An array of objects, as for maps of several sizes, is a pickle."""
    npy = np.lib.format
    major, _ = npy.read_magic(file)
    shape, _, dtype = (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        if isinstance(objects := value(load(file)), dict):  # a record array's columns
            return {str(name): Items(cells) for name, cells in objects.items()}
        objects = np.atleast_1d(objects)
        return Items(objects if objects.ndim == 1 else objects.tolist())
    if math.prod(shape) * dtype.itemsize > size:
        raise broken(f"it has too few bytes for an array of shape {shape}")
    file.seek(0)
    return np.atleast_1d(npy.read_array(file))


def _ragged(array: Any) -> bool:
    return isinstance(array, Items)


def _stack(maps: Any) -> Any:
    """(wafers, rows, columns), from one map or from a stack with an axis for one channel."""
    if not isinstance(maps, np.ndarray):
        return maps
    if maps.ndim == 4 and 1 in (maps.shape[1], maps.shape[3]):
        return maps.squeeze(3 if maps.shape[3] == 1 else 1)
    if maps.ndim not in (2, 3):
        raise WmoccError(f"Its maps have shape {maps.shape}. Save them as (wafers, rows, columns).")
    return maps if maps.ndim == 3 else maps[None]


def _mixedwm38(maps: np.ndarray, patterns: np.ndarray, context: Context) -> dict[str, Any]:
    if not np.isin(patterns, (0, 1)).all():
        raise WmoccError("arr_1 should hold MixedWM38's labels, 0 or 1 for each of 8 patterns.")
    if maps.shape[1:] != (52, 52):
        context.remark(f"Read arr_1 in MixedWM38's order: {', '.join(MIXEDWM38)}.")
    if count := np.count_nonzero(noise := maps == 3):
        maps[noise] = FAIL
        context.remark(f"Read {count:,} cells of value 3, a known flaw of MixedWM38, as failing.")
    labels = ["+".join(np.compress(row, MIXEDWM38)) or NORMAL for row in patterns]
    return {"waferMap": maps, "pattern": labels}
