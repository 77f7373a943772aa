"""The form that every format is first read into: columns of text, by role."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from wmocc.errors import WmoccError

MAX_ROWS = 200_000_000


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
            values = values.unify_dictionaries().combine_chunks()
        if isinstance(values, pa.DictionaryArray):
            return cls.coded(name, values.dictionary.to_pylist(), numbers(values.indices))
        if isinstance(values, np.ndarray) and values.dtype != object and values.ndim == 1:
            return cls.coded(name, *np.unique(values, return_inverse=True))
        return cls.coded(name, values, np.arange(len(values)))

    @classmethod
    def coded(cls, name: str, values: Iterable[Any], codes: np.ndarray) -> Self:
        seen: dict[str, int] = {}
        merged = [seen.setdefault(text(value), len(seen)) for value in values]
        return cls(name, list(seen), np.array(merged, np.int32)[codes]).take(slice(None))

    def take(self, rows: np.ndarray | slice) -> Self:
        """These rows, less the texts that none of them has."""
        codes, used = self.codes[rows], np.zeros(len(self.texts), bool)
        used[codes] = True
        if not used.all():
            codes = (used.cumsum(dtype=np.int32) - 1)[codes]
        return type(self)(self.name, [self.texts[code] for code in np.flatnonzero(used)], codes)

    def map(self, function: Callable[[str], Any], dtype: Any = object) -> np.ndarray:
        return np.array([function(each) for each in self.texts], dtype)[self.codes]

    def __getitem__(self, row: Any) -> str:
        return self.texts[self.codes[row]]


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    rows: np.ndarray  # the number by which a user finds each row in the file
    maps: Any = None  # an Arrow array or a sequence, if each row is a wafer
    unit: str = "Row"

    def take(self, rows: np.ndarray) -> "Table":
        columns = {role: column.take(rows) for role, column in self.columns.items()}
        return Table(columns, self.rows[rows], None, self.unit)

    def refuse(self, role: str, wrong: np.ndarray, fix: str) -> None:
        """Stop at the first wrong row, if there is one, naming its place and value."""
        if wrong.any():
            row, column = wrong.argmax(), self.columns[role]
            value = repr(column[row][:40]) if column[row] else "nothing"
            raise WmoccError(f"{self.unit} {self.rows[row]} has {value} in {column.name}. {fix}")


def table_of(columns: dict[str, tuple[str, Sequence[Any]]], first: int = 1) -> Table:
    """A table from each role's name and values."""
    lengths = {name: len(values) for name, values in columns.values()}
    if len(set(lengths.values())) > 1:
        raise WmoccError(f"Its columns differ in length: {lengths}. Give one value a row.")
    maps = columns["map"][1] if "map" in columns else None
    others = {role: Column.of(*column) for role, column in columns.items() if role != "map"}
    return Table(others, np.arange(max(lengths.values())) + first, maps)


def numbers(array: pa.Array) -> np.ndarray:
    """Arrow numbers with no nulls. `to_numpy` would import pandas, which takes a while."""
    return np.from_dlpack(array)


def text(value: Any) -> str:
    """A cell as text. WM-811K's [['Center']] is "Center", and its wafer 1.0 is "1"."""
    if isinstance(value, str):
        return value.rstrip("\0").strip()  # fixed-width fields are padded with either
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return "+".join(text(each) for each in value)
    if isinstance(value, bytes):
        try:
            return text(value.decode())
        except UnicodeDecodeError:
            raise WmoccError(f"The text {value[:40]!r} is not UTF-8. Save it as UTF-8.") from None
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
