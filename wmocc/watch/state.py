"""All that `watch` has seen: one SQLite database, and a compressed copy of each file.

The database changes only in transactions, and the outputs are written from it alone. So a process
that is killed leaves a state from which the next one gives the same outputs.
"""

import json
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from filelock import FileLock, Timeout

from wmocc.errors import WmoccError
from wmocc.history import Record

FOLDER, FORMAT = ".wmocc-watch", 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE files (name TEXT PRIMARY KEY, stamp TEXT, problem TEXT);
CREATE TABLE copies (id INTEGER PRIMARY KEY, content TEXT, name TEXT, wafers TEXT,
                     most_dies INT, passing INT, failing INT);
CREATE TABLE holdings (copy INT REFERENCES copies ON DELETE CASCADE, unit TEXT,
                       PRIMARY KEY (unit, copy));
CREATE TABLE lots (id INTEGER PRIMARY KEY, unit TEXT, record TEXT, embeddings BLOB,
                   scores_csv TEXT, lots_csv TEXT);
CREATE TABLE sheets (lot INT REFERENCES lots ON DELETE CASCADE, number INT, pictures TEXT,
                     PRIMARY KEY (lot, number));
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
CREATE INDEX by_unit ON lots (unit);
CREATE INDEX by_content ON copies (content);
CREATE INDEX by_name ON copies (name);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Copy(NamedTuple):
    """A file as it was when it was read. A unit is what is judged together: see `intake`."""

    id: int | None
    content: str  # its hash
    name: str
    wafers: str  # JSON: the unit and identity of each
    most_dies: int  # on one wafer
    passing: int  # results by the assumption that bin 1 passes
    failing: int


class State:
    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._sql, self._copies = database.execute, folder / "copies"
        self.transaction = database  # `with` commits, or rolls back on an error

    @classmethod
    @contextmanager
    def open(cls, out: Path) -> Iterator[Self]:
        """Hold the state in `out`, for this process alone."""
        folder = out / FOLDER
        (folder / "copies").mkdir(parents=True, exist_ok=True)
        try:
            with (
                FileLock(folder / "lock", timeout=0),
                closing(sqlite3.connect(folder / "state.db")) as database,
            ):
                [(version,)] = database.execute("PRAGMA user_version")
                if version > FORMAT:
                    raise WmoccError(f"A later release of wmocc keeps {out}. Upgrade wmocc.")
                database.executescript(("" if version else _SCHEMA) + "PRAGMA foreign_keys = ON;")
                self = cls(database, folder)
                self.tidy()
                yield self
        except Timeout:
            raise WmoccError(
                f"Another `wmocc watch` is writing to {out}. Stop it, or give another --out."
            ) from None
        except sqlite3.DatabaseError as error:
            raise WmoccError(
                f"{folder / 'state.db'} cannot be used: {error}. "
                "Free some space or restore it, or give another --out."
            ) from None

    def tidy(self) -> None:
        """Remove copies that nothing refers to, such as those that a killed process left."""
        wanted = {f"{content}.gz" for (content,) in self._sql("SELECT content FROM copies")}
        for path in self._copies.iterdir():
            if path.name not in wanted:
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def __getitem__(self, name: str) -> Any:
        found = self._sql("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return found and json.loads(found[0])

    def __setitem__(self, name: str, value: Any) -> None:
        self._sql("REPLACE INTO facts VALUES (?, ?)", [name, json.dumps(value)])

    def stamps(self) -> dict[str, str]:
        return dict(self._sql("SELECT name, stamp FROM files"))

    def problems(self) -> dict[str, str]:
        return dict(self._sql("SELECT name, problem FROM files WHERE problem != '' ORDER BY name"))

    def saw(self, name: str, stamp: str, problem: str = "") -> None:
        self._sql("REPLACE INTO files VALUES (?, ?, ?)", [name, stamp, problem])

    def forget(self, name: str) -> None:
        self._sql("DELETE FROM files WHERE name = ?", [name])

    def path_of(self, content: str) -> Path:
        return self._copies / f"{content}.gz"

    def copies_like(self, copy: Copy) -> list[Copy]:
        """Those with its content or its name."""
        query = "SELECT * FROM copies WHERE content = ? OR name = ?"
        return [Copy(*row) for row in self._sql(query, [copy.content, copy.name])]

    def copies_of(self, units: Iterable[str]) -> list[Copy]:
        """Those that hold wafers of these units, in order of arrival."""
        query = "SELECT copies.* FROM copies JOIN holdings ON copy = id WHERE unit = ?"
        return sorted({Copy(*row) for unit in units for row in self._sql(query, [unit])})

    def add_copy(self, copy: Copy, units: Iterable[str]) -> None:
        number = self._sql("INSERT INTO copies VALUES (?, ?, ?, ?, ?, ?, ?)", copy).lastrowid
        for unit in units:
            self._sql("INSERT INTO holdings VALUES (?, ?)", [number, unit])

    def drop_copy(self, copy: Copy) -> None:
        self._sql("DELETE FROM copies WHERE id = ?", [copy.id])

    def assumed(self) -> tuple[float, float]:
        """The passing and failing results of all copies."""
        return self._sql("SELECT total(passing), total(failing) FROM copies").fetchone()

    def drop_lots(self, unit: str) -> list[Record]:
        rows = self._sql("SELECT record, embeddings FROM lots WHERE unit = ?", [unit]).fetchall()
        self._sql("DELETE FROM lots WHERE unit = ?", [unit])
        return [_record(*row) for row in rows]

    def add_lot(self, unit: str, record: Record, tables: Sequence[str], sheets: list[str]) -> None:
        values = [unit, json.dumps(record[:3]), record.embeddings, *tables]
        lot = self._sql("INSERT INTO lots VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid
        for number, pictures in enumerate(sheets):
            self._sql("INSERT INTO sheets VALUES (?, ?, ?)", [lot, number, pictures])

    def lots(self) -> dict[int, Record]:
        rows = self._sql("SELECT id, record, embeddings FROM lots ORDER BY id")
        return {lot: _record(text, embeddings) for lot, text, embeddings in rows}

    def sheet(self, lot: int, number: int) -> str:
        query = "SELECT pictures FROM sheets WHERE lot = ? AND number = ?"
        return self._sql(query, [lot, number]).fetchone()[0]

    def lines(self, table: str) -> Iterator[str]:
        """The rows of "scores" or "lots" as CSV, a lot at a time."""
        return (text for (text,) in self._sql(f"SELECT {table}_csv FROM lots ORDER BY id"))


def _record(text: str, embeddings: bytes) -> Record:
    lot, columns, extra = json.loads(text)
    return Record(lot, columns, extra, embeddings)
