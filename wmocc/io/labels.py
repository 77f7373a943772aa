"""What labels mean, and labels from a separate table."""

from dataclasses import replace

import numpy as np

from wmocc.data.wafers import NORMAL, UNLABELLED, Wafers
from wmocc.errors import WmoccError
from wmocc.io.bins import canonical, whole_number
from wmocc.io.columns import plain
from wmocc.io.context import Context
from wmocc.io.options import listed
from wmocc.io.table import Column, Table

_NORMAL = {"none", "normal"}
_UNLABELLED = {"", "nan", "na", "null", "unlabelled", "unlabeled"}
# Taken for the name of a pattern, these would quietly make every good wafer a defect.
_UNCLEAR = {"0", "false", "no", "n", "good", "ok", "pass", "clean", "nodefect", "nopattern"}

Name = tuple[str, str]  # lot and wafer


def with_meanings(table: Table, context: Context) -> Table:
    """The table with each label as "none", "" or its pattern's name as first spelt."""
    if (column := table.columns.get("label")) is None:
        return table
    normal = _NORMAL | {_key(each) for each in listed(context.options.normal_labels)}
    unlabelled = _UNLABELLED
    numbered = any(whole_number(cell) for cell in column.texts)
    if plain(column.name) == "failuretype" and not numbered:
        unlabelled = _UNLABELLED | {"0", "00"}  # WM-811K's marks for no label: 0, or [0, 0]
    meanings: dict[str, str] = {}
    for cell in column.texts:
        name = cell.strip("[]'\" ") if cell.startswith("[") else cell  # a printed [['Loc']]
        key = _key(name)
        if key in normal or key in unlabelled:
            meanings[cell] = NORMAL if key in normal else UNLABELLED
        elif key not in _UNCLEAR:
            meanings[cell] = context.spellings.setdefault(key, name)
    if len(meanings) < len(column.texts):
        fix = "If that means normal, list it in --normal-labels. An empty cell means unlabelled."
        table.refuse("label", column.map(lambda cell: cell not in meanings, bool), fix)
    labels = Column.coded(column.name, meanings.values(), column.codes)
    return replace(table, columns=table.columns | {"label": labels})


def _key(label: str) -> str:
    return plain(label) if whole_number(label) is None else canonical(label)


class Labels:
    """A table of labels. Names match as written, or else with 1, 01 and 1.0 alike, in any case."""

    def __init__(self, table: Table, file: str) -> None:
        table.refuse("wafer", table.columns["wafer"].map("".__eq__, bool), "Name its wafer.")
        self.file = file
        self.labels: dict[Name, str] = {}
        lots = table.columns["lot"].map(str) if "lot" in table.columns else [""] * len(table.rows)
        names = zip(lots, table.columns["wafer"].map(str), strict=True)
        labels = table.columns["label"].map(str)
        for row, name, label in zip(table.rows, names, labels, strict=True):
            if self.labels.setdefault(name, label) not in (label, UNLABELLED) and label:
                raise WmoccError(f"Row {row} gives {_shown(name)} a second label. Keep one.")
            self.labels[name] = self.labels[name] or label
        self.alike: dict[tuple[str | None, str], list[Name]] = {}
        for name in self.labels:
            for lot in (canonical(name[0]), None):  # None finds a wafer whatever its lot
                self.alike.setdefault((lot, canonical(name[1])), []).append(name)
        self.matched: dict[Name, Name] = {}
        self.example: Name = ("", "")
        self.changed = 0

    def apply(self, wafers: Wafers) -> Wafers:
        """The wafers with the table's labels. One that it does not list keeps its own."""
        labels = wafers.label.copy()
        for row, name in enumerate(zip(wafers.lot, wafers.wafer, strict=True)):
            if listed_as := self._find(name):
                labels[row] = self.labels[listed_as]
        self.example = wafers.lot[0], wafers.wafer[0]
        self.changed += int(np.count_nonzero(wafers.is_labelled & (labels != wafers.label)))
        return replace(wafers, label=labels)

    def finish(self, context: Context) -> None:
        unused = [name for name in self.labels if name not in self.matched]
        if not self.matched:
            raise WmoccError(
                f"{self.file}: No label matches a wafer. It has {_shown(unused[0])}; "
                f"the data has {_shown(self.example)}. Use the data's names."
            )
        if unused:
            first = _shown(unused[0])
            context.note(f"{self.file}: {len(unused):,} rows match no wafer, such as {first}.")
        if self.changed:
            context.note(f"{self.file}: It replaces {self.changed:,} labels that the data had.")

    def _find(self, name: Name) -> Name | None:
        lot, wafer = map(canonical, name)
        found = [name] if name in self.labels else self.alike.get((lot or None, wafer))
        if not (found := found or self.alike.get(("", wafer))):
            return None
        if len(found) > 1:
            both = f"{_shown(found[0])} or {_shown(found[1])}"
            raise WmoccError(f"{self.file}: The data's {_shown(name)} could be {both}. Keep one.")
        if (other := self.matched.setdefault(found[0], name)) != name:
            raise WmoccError(
                f"{self.file}: Its {_shown(found[0])} could be {_shown(other)} or {_shown(name)}. "
                "Give each a row, with its lot and wafer as the data writes them."
            )
        return found[0]


def _shown(name: Name) -> str:
    return f"wafer {name[1]!r}" + (f" of lot {name[0]!r}" if name[0] else "")
