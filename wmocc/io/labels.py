"""Labels from a separate table."""

from dataclasses import replace

import numpy as np

from wmocc.data.wafers import IDENTITY, UNLABELLED, Wafers
from wmocc.errors import WmoccError
from wmocc.io.bins import canonical
from wmocc.io.context import Context
from wmocc.io.outputs import FORMULA
from wmocc.io.table import Table

Name = tuple[str, ...]  # the parts of `IDENTITY`; an empty one matches any
_LOT, _WAFER = IDENTITY.index("lot"), IDENTITY.index("wafer")


class Labels:
    """A table of labels. Names match as written, or else with 1, 01 and 1.0 alike, in any case."""

    def __init__(self, table: Table, file: str) -> None:
        table.refuse("wafer", table.columns["wafer"].map("".__eq__, bool), "Name its wafer.")
        self.file = file
        self.labels: dict[Name, str] = {}
        blank = [""] * len(table.rows)
        parts = (table.columns[r].map(_bare) if r in table.columns else blank for r in IDENTITY)
        labels = table.columns["label"].map(_bare)
        for row, name, label in zip(table.rows, zip(*parts, strict=True), labels, strict=True):
            if self.labels.setdefault(name, label) not in (label, UNLABELLED) and label:
                raise WmoccError(f"Row {row} gives {_shown(name)} a second label. Keep one.")
            self.labels[name] = self.labels[name] or label
        self.alike: dict[tuple[str | None, str], list[Name]] = {}
        for name in self.labels:
            for lot in (canonical(name[_LOT]), None):  # None finds a wafer whatever its lot
                self.alike.setdefault((lot, canonical(name[_WAFER])), []).append(name)
        self.matched: dict[Name, Name] = {}
        self.example: Name = ("",) * len(IDENTITY)
        self.changed = 0

    def apply(self, wafers: Wafers) -> Wafers:
        """The wafers with the table's labels. One that it does not list keeps its own."""
        labels = wafers.label.copy()
        names = list(zip(*(getattr(wafers, part) for part in IDENTITY), strict=True))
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
                f"{self.file}: No label matches a wafer. It has {_shown(unused[0])}; "
                f"the data has {_shown(self.example)}. Use the data's names."
            )
        if unused:
            first = _shown(unused[0])
            context.note(f"{self.file}: {len(unused):,} rows match no wafer, such as {first}.")
        if self.changed:
            context.note(f"{self.file}: It replaces {self.changed:,} labels that the data had.")

    def _find(self, name: Name) -> Name | None:
        """The row that agrees with the most parts of the name, and then spells most alike."""
        lot, wafer = canonical(name[_LOT]), canonical(name[_WAFER])
        merits: dict[tuple[int, int], list[Name]] = {}
        for key in (lot, "") if lot else (None,):
            for row in self.alike.get((key, wafer), ()):
                pairs = [pair for pair in zip(row, name, strict=True) if all(pair)]
                if all(canonical(ours) == canonical(theirs) for ours, theirs in pairs):
                    merit = len(pairs), sum(map(str.__eq__, row, name))
                    merits.setdefault(merit, []).append(row)
        if not merits:
            return None
        found = merits[max(merits)]
        if len(found) > 1:
            both = f"{_shown(found[0])} or {_shown(found[1])}"
            raise WmoccError(f"{self.file}: The data's {_shown(name)} could be {both}. Keep one.")
        if (other := self.matched.setdefault(found[0], name)) != name:
            part = next(p for p, a, b in zip(IDENTITY, other, name, strict=True) if a != b)
            raise WmoccError(
                f"{self.file}: Its {_shown(found[0])} could be {_shown(other)} or {_shown(name)}. "
                f"Give each a row, with its {part} as the data writes it."
            )
        return found[0]


def _bare(cell: str) -> str:
    """Less the apostrophe that wmocc puts before a name that a spreadsheet would run."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell


def _shown(name: Name) -> str:
    parts = dict(zip(IDENTITY, name, strict=True))
    rest = ", ".join(f"{p} {parts[p]!r}" for p in ("lot", "sublot", "product", "step") if parts[p])
    return f"wafer {parts['wafer']!r}" + (f" of {rest}" if rest else "")
