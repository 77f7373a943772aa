"""The form that every format is first read into: columns of text, by role."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from wmocc.errors import WmoccError

MAX_ROWS = 200_000_000
SAMPLE_ROWS = 512


@dataclass(frozen=True)
class Column:
    """Each distinct cell once, so that ten million rows need only a few hundred parses."""

    name: str
    texts: list[str]
    codes: np.ndarray  # (rows,) indexes into `texts`

    @classmethod
    def of(cls, name: str, values: Any) -> Self:
        """From an Arrow array, a NumPy array or a list."""
        if isinstance(values, pa.Array | pa.ChunkedArray):
            if pa.types.is_nested(values.type) or pa.types.is_null(values.type):
                return cls.of(name, values.to_pylist())
            if pa.types.is_dictionary(values.type) and values.null_count:
                values = values.cast(values.type.value_type)
            if not pa.types.is_dictionary(values.type):
                values = values.dictionary_encode("encode")
        if isinstance(values, pa.ChunkedArray):
            alone = values.num_chunks == 1
            values = values.chunk(0) if alone else values.unify_dictionaries().combine_chunks()
        if isinstance(values, pa.DictionaryArray):
            return cls.coded(name, values.dictionary.to_pylist(), numbers(values.indices))
        if not isinstance(values, np.ndarray) or values.dtype == object or values.ndim != 1:
            return cls.coded(name, values, np.arange(len(values)))
        if values.dtype.kind in "iu" and len(values):
            low, high = int(values.min()), int(values.max())
            if high - low < 1 << 16:  # quicker than sorting
                used, codes = renumbered(np.subtract(values, values.min(), dtype=np.intp))
                return cls(name, [str(low + each) for each in used.tolist()], codes)
        return cls.coded(name, *np.unique(values, return_inverse=True))

    @classmethod
    def coded(cls, name: str, values: Iterable[Any], codes: np.ndarray) -> Self:
        seen: dict[str, int] = {}
        merged = [seen.setdefault(text(value), len(seen)) for value in values]
        if len(seen) < len(merged):
            codes = np.array(merged, np.int32)[codes]
        return cls(name, list(seen), codes).take(slice(None))

    def take(self, rows: np.ndarray | slice) -> Self:
        """These rows, less the texts that none of them has."""
        if len(self.texts) == 1 and len(codes := self.codes[rows]):
            return type(self)(self.name, self.texts, codes)
        used, codes = renumbered(self.codes[rows])
        return type(self)(self.name, [self.texts[code] for code in used.tolist()], codes)

    def map(self, function: Callable[[str], Any], dtype: Any = object) -> np.ndarray:
        return np.array([function(each) for each in self.texts], dtype).take(self.codes)

    def __getitem__(self, row: Any) -> str:
        return self.texts[self.codes[row]]


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]  # by role
    rows: np.ndarray  # the number by which a user finds each row in the file
    maps: Any = None  # an Arrow array or a sequence, if each row is a wafer
    unit: str = "Row"
    others: dict[str, Column] = field(default_factory=dict)  # the columns with no role, by name
    facts: dict[str, str] = field(default_factory=dict)  # what holds for every row, by role
    extra: dict[str, str] = field(default_factory=dict)  # likewise, with no role, by name
    stored: Callable[[np.ndarray], dict[str, Any]] | None = None  # see `formats.converted`

    def take(self, rows: np.ndarray | slice) -> "Table":
        columns = {role: column.take(rows) for role, column in self.columns.items()}
        others = {name: column.take(rows) for name, column in self.others.items()}
        maps = None if self.maps is None else self.maps[rows]
        return replace(self, columns=columns, others=others, rows=self.rows[rows], maps=maps)

    def without(self, role: str) -> "Table":
        """The table with a column that turned out not to play its role among the others."""
        columns = dict(self.columns)
        column = columns.pop(role)
        return replace(self, columns=columns, others=self.others | {column.name: column})

    def refuse(self, role: str, wrong: np.ndarray, fix: str) -> None:
        """Stop at the first wrong row, if there is one, naming its place and value."""
        if wrong.any():
            row, column = wrong.argmax(), self.columns[role]
            value = repr(legible(column[row])[:40]) if column[row] else "nothing"
            raise WmoccError(f"{self.unit} {self.rows[row]} has {value} in {column.name}. {fix}")


def table_of(
    columns: dict[str, tuple[str, Sequence[Any]]],
    first: int = 1,
    others: Iterable[tuple[str, Sequence[Any]]] = (),
) -> Table:
    """A table from each role's name and values, and those of the columns that have no role."""
    lengths = {name: len(values) for name, values in columns.values()}
    if len(set(lengths.values())) > 1:
        raise WmoccError(f"Its columns differ in length: {lengths}. Give one value a row.")
    count, maps = max(lengths.values()), columns["map"][1] if "map" in columns else None
    roles = {role: Column.of(*column) for role, column in columns.items() if role != "map"}
    kept = {
        name: Column.of(name, values)
        for name, values in others
        if len(values) == count and (maps is not None or seldom_changes(values[:SAMPLE_ROWS]))
    }
    return Table(roles, np.arange(count) + first, maps, others=kept)


def seldom_changes(values: Any) -> bool:
    """Whether a column's first cells could describe wafers or tests, and are no measurements."""
    cells = values.to_pylist() if isinstance(values, pa.Array | pa.ChunkedArray) else values
    return len(set(map(text, cells))) <= max(len(cells) // 4, 4)


def renumbered(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The small whole numbers that occur, in order, and where each of `codes` is among them."""
    occurs = np.zeros(int(codes.max()) + 1 if len(codes) else 0, bool)
    occurs[codes] = True
    used = occurs.nonzero()[0]
    return used, codes if len(used) == len(occurs) else (occurs.cumsum(dtype="i4") - 1).take(codes)


def numbers(array: pa.Array) -> np.ndarray:
    """Arrow numbers with no nulls. `to_numpy` would import pandas, which takes a while."""
    return np.from_dlpack(array)


def text(value: Any) -> str:
    """A cell as text. WM-811K's [['Center']] is "Center", and its wafer 1.0 is "1"."""
    if isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    if isinstance(value, str):
        return value.rstrip("\0").strip()  # fixed-width fields are padded with either
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return "+".join(text(each) for each in value)
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def legible(cell: str) -> str:
    """Text with a mark in place of each byte that could not be decoded."""
    return cell if cell.isascii() else cell.encode(errors="replace").decode()
