"""Pickled tables, such as WM-811K's, from any pandas since 0.14."""

import io
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wmocc.errors import WmoccError
from wmocc.io.columns import choose, meaning, unchosen
from wmocc.io.context import Context, broken
from wmocc.io.inert_objects import Call, decoded, item, load, value
from wmocc.io.table import SAMPLE_ROWS, Column, Table, seldom_changes, table_of, text

_MALFORMED = (TypeError, LookupError, AttributeError, OverflowError, RecursionError)


class Items(Sequence[Any]):
    """A pickled column whose cells are built as they are read, so no map is held twice."""

    def __init__(self, calls: Any) -> None:
        self.calls = calls

    def __len__(self) -> int:
        return len(self.calls)

    def __getitem__(self, row: Any) -> Any:
        return item(self.calls[row])

    def __iter__(self) -> Iterator[Any]:
        with well_formed():
            yield from map(item, self.calls)


class _Watched(io.FileIO):
    def __init__(self, path: Path, context: Context) -> None:
        super().__init__(path)
        self.size, self.context = max(path.stat().st_size, 1), context

    def readinto(self, buffer: Any) -> int:
        self.context.progress(self.tell() / self.size / 2)  # building the maps is the other half
        return super().readinto(buffer)


@contextmanager
def well_formed() -> Iterator[None]:
    try:
        yield
    except (pickle.UnpicklingError, *_MALFORMED) as error:
        raise broken(error) from None


def tables(path: Path, context: Context, of_labels: bool = False) -> Iterator[Table]:
    with well_formed():
        with io.BufferedReader(_Watched(path, context), 1 << 20) as file:
            columns = _columns(load(file))
        names = [name for name, _, _ in columns]
        roles = choose(names, context, of_labels)
        table = table_of({role: _column(*columns[place]) for role, place in roles.items()})
        for place in () if of_labels else unchosen(names, roles):
            with suppress(ValueError, *_MALFORMED):  # a kind of value that is not read
                table = _with_other(table, *_column(*columns[place]))
    del columns
    yield table


def _with_other(table: Table, name: str, values: Any) -> Table:
    if len(values) == len(table.rows) > 0 and np.ndim(values[0]) == 0:
        sample = [values[row] for row in range(min(len(values), SAMPLE_ROWS))]
        if table.maps is not None or seldom_changes(sample):
            return replace(table, others=table.others | {name: Column.of(name, values)})
    return table


def _column(name: str, block: Any, row: int) -> tuple[str, Any]:
    values = value(block)
    if row >= 0 and isinstance(values, np.ndarray) and values.ndim == 2:
        values = values[row]
    plain = isinstance(values, np.ndarray) and values.dtype != object
    return name, values if plain else Items(values)


def _columns(root: Any) -> list[tuple[str, Any, int]]:
    """Each column's name, the block that holds it, and its row there, or -1 if it is alone."""
    if isinstance(root, Call) and root.name == "_reconstruct":
        root = value(root)
    if isinstance(root, dict):
        return [(text(name), values, -1) for name, values in root.items()]
    if not (isinstance(root, Call) and isinstance(root.state, dict)):
        maps = value(root)
        if not isinstance(maps, list | tuple | np.ndarray):
            raise WmoccError("It holds no table. Pickle a DataFrame or a list of maps.")
        return [("waferMap", maps, -1)]
    if root.state.get("_typ") != "dataframe":
        raise WmoccError(f"It holds a {root.name[:60]}. Pickle a DataFrame or a list of maps.")
    manager = root.state.get("_mgr") or root.state["_data"]
    if isinstance(manager.state, tuple):  # before pandas 1.3
        layout = manager.state[3]["0.14.1"]
        blocks, axes = [(b["values"], b["mgr_locs"]) for b in layout["blocks"]], layout["axes"]
    else:
        blocks, axes = [block.args[:2] for block in manager.args[0]], manager.args[1]
    names = np.array(_names(axes[0]), object)
    columns = [
        (name, block, row) for block, at in blocks for row, name in enumerate(names[value(at)])
    ]
    return columns + [each for each in _index(axes[1].args[1]) if each[0] not in names]


def _names(axis: Call) -> list[str]:
    """The columns' names. Of several levels, the one that names a role is taken."""
    if "levels" not in (index := axis.args[1]):
        return [text(item(name)) for name in value(axis)]
    levels = map(decoded, index["levels"], index["codes"])
    parts = [[text(item(part)) for part in name] for name in zip(*levels, strict=True)]
    return [next((p for p in name[::-1] if meaning(p)[0]), " ".join(name)) for name in parts]


def _index(index: dict[str, Any]) -> list[tuple[str, Any, int]]:
    """The columns that `set_index` moved into the index."""
    if "levels" in index and "codes" in index:
        levels = zip(index["names"], index["levels"], index["codes"], strict=True)
        return [(text(name), decoded(level, codes), -1) for name, level, codes in levels if name]
    if index.get("name") and "data" in index:
        return [(text(index["name"]), index["data"], -1)]
    return []
