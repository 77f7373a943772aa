"""Labels from a separate table."""

import re
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from wmocc.data.wafers import UNLABELLED, Wafers
from wmocc.errors import WmoccError
from wmocc.io.bins import canonical
from wmocc.io.context import Context
from wmocc.io.outputs import FORMULA
from wmocc.io.table import Table


class Name(NamedTuple):
    """An empty part matches any."""

    product: str
    lot: str
    sublot: str
    wafer: str
    step: str
    source: str  # only for a wafer with no lot, whose name is unique to its file at most

    @classmethod
    def of(cls, *parts: str) -> Self:
        name = cls(*parts)
        return name._replace(source="") if name.lot else name

    def agrees_with(self, other: "Name") -> bool:
        """A path may begin in another folder, so only its end is compared."""
        pairs = (pair for pair in zip(self[:-1], other[:-1], strict=True) if all(pair))
        paths = zip(_upwards(self.source), _upwards(other.source), strict=False)
        return all(canonical(a) == canonical(b) for a, b in (*pairs, *paths))

    def key(self, by_lot: bool) -> tuple[bool, str, str]:
        """What it is looked up by: its lot or its file's name, and its wafer."""
        owner = self.lot if by_lot else next(iter(_upwards(self.source)), "")
        return by_lot, canonical(owner), canonical(self.wafer)

    def __str__(self) -> str:
        order = ("lot", "sublot", "product", "step", "source")
        rest = ", ".join(f"{part} {text!r}" for part in order if (text := getattr(self, part)))
        return f"wafer {self.wafer!r}" + (f" of {rest}" if rest else "")


class Labels:
    """A table of labels. Names match as written, or else with 1, 01 and 1.0 alike, in any case."""

    def __init__(self, table: Table, file: str) -> None:
        table.refuse("wafer", table.columns["wafer"].map("".__eq__, bool), "Name its wafer.")
        self.file = file
        self.labels: dict[Name, str] = {}
        blank = [""] * len(table.rows)
        parts = (table.columns[r].map(_bare) if r in table.columns else blank for r in Name._fields)
        labels = table.columns["label"].map(_bare)
        for row, name, label in zip(table.rows, map(Name.of, *parts), labels, strict=True):
            if self.labels.setdefault(name, label) not in (label, UNLABELLED) and label:
                raise WmoccError(f"Row {row} gives {name} a second label. Keep one.")
            self.labels[name] = self.labels[name] or label
        self.alike: dict[tuple[bool, str, str], list[Name]] = {}
        for name in self.labels:
            for by_lot in (True, False):
                self.alike.setdefault(name.key(by_lot), []).append(name)
        self.matched: dict[Name, Name] = {}
        self.example: Name | None = None
        self.changed = 0

    def apply(self, wafers: Wafers) -> Wafers:
        """The wafers with the table's labels. One that it does not list keeps its own."""
        labels = wafers.label.copy()
        names = list(map(Name.of, *(getattr(wafers, part) for part in Name._fields)))
        for row, name in enumerate(names):
            if listed_as := self._find(name):
                labels[row] = self.labels[listed_as]
        self.example = names[0]
        self.changed += int(np.count_nonzero(wafers.is_labelled & (labels != wafers.label)))
        return replace(wafers, label=labels)

    def finish(self, context: Context) -> None:
        unused = [name for name in self.labels if name not in self.matched]
        if not self.matched:
            raise WmoccError(
                f"{self.file}: No label matches a wafer. It has {unused[0]}; "
                f"the data has {self.example}. Use the data's names."
            )
        if unused:
            context.note(f"{self.file}: {len(unused):,} rows match no wafer, such as {unused[0]}.")
        if self.changed:
            context.note(f"{self.file}: It replaces {self.changed:,} labels that the data had.")

    def _find(self, name: Name) -> Name | None:
        """The row that agrees with the most parts of the name, and then spells most alike."""
        by_lot, owner, wafer = name.key(bool(name.lot))
        merits: dict[tuple[int, int], list[Name]] = {}
        for each in dict.fromkeys([owner, ""]):
            for row in self.alike.get((by_lot, each, wafer), ()):
                if row.agrees_with(name):
                    shared = sum(map(all, zip(row, name, strict=True)))
                    merit = shared, sum(map(str.__eq__, row, name))
                    merits.setdefault(merit, []).append(row)
        if not merits:
            return None
        found = merits[max(merits)]
        if len(found) > 1:
            both = f"{found[0]} or {found[1]}"
            raise WmoccError(f"{self.file}: The data's {name} could be {both}. Keep one.")
        if (other := self.matched.setdefault(found[0], name)) != name:
            part = next(p for p, a, b in zip(Name._fields, other, name, strict=True) if a != b)
            raise WmoccError(
                f"{self.file}: Its {found[0]} could be {other} or {name}. "
                f"Give each a row, with its {part} as the data writes it."
            )
        return found[0]


def _bare(cell: str) -> str:
    """Less the apostrophe that wmocc puts before a name that a spreadsheet would run."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell


def _upwards(path: str) -> list[str]:
    """A file's name, and then those of the folders above it."""
    return [part for part in re.split(r"[/\\]", path)[::-1] if part.strip(".")]
