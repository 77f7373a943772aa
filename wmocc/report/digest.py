"""From judged wafers to what the score page shows: a record and some pictures for each lot."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from wmocc.data.maps import FAIL, groups
from wmocc.data.wafers import Wafers
from wmocc.history.records import Record, folded
from wmocc.report import drawings
from wmocc.report.heats import Heats
from wmocc.report.layout import Layout
from wmocc.verdicts import table

if TYPE_CHECKING:
    from wmocc.verdicts.looks import Look
    from wmocc.verdicts.lots import Lot
    from wmocc.verdicts.reasons import Verdicts

SHEET = 64  # wafers, which the browser unpacks together
UNFLAGGED = 5_000  # wafers below the threshold that get a heat map and an embedding
_NAMES = ("wafer", "sublot", "label", "time", "source")
_NO_VERDICT = {"score": 0, "defective": False, "reason": "", "pattern": "", "bin": "", "place": ""}


class Digest:
    """`records` has the lots in order of first wafer, and `rows` the wafers of each."""

    def __init__(
        self,
        wafers: Wafers,
        verdicts: "Verdicts",
        lots: Iterable["Lot"],
        looks: Callable[[Wafers, np.ndarray], Sequence["Look"]],
        layout: Layout,
        heats: Heats | None = None,
        by_file: bool = False,
    ) -> None:
        """`looks` is asked for what `heats` does not have yet.

        With `by_file`, wafers that have no lot are kept apart by file as well as by grid.
        """
        self._wafers, self._layout, self._heats = wafers, layout, heats or Heats()
        order = np.argsort(-verdicts.score, kind="stable")
        wanted = order[: verdicts.defective.sum() + UNFLAGGED].tolist()
        if unseen := [row for row in wanted if row not in self._heats.levels]:
            found = looks(wafers.take(np.array(unseen)), verdicts.score[unseen])
            for row, look in zip(unseen, found, strict=True):
                self._heats.add(row, look)
        middles, embeddings = (
            self._heats.middles(layout, len(wafers)),
            self._heats.table(len(wafers)),
        )
        columns = {name: getattr(wafers, name) for name in _NAMES} | vars(verdicts)
        columns |= dict(zip(("dies", "failing"), wafers.counts(), strict=True))
        columns |= {"x": middles[:, 1], "y": middles[:, 0], "row": np.arange(len(wafers)) + 1}
        columns["coverage"] = verdicts.coverage.round(4)

        judged = {int(lot.rows[0]): lot for lot in lots}
        self.rows: list[np.ndarray] = []
        self.records: list[Record] = []
        for rows in self._lots(by_file):
            lot = judged.get(int(rows[0]))
            rows = rows[np.argsort(-verdicts.score[rows], kind="stable")]
            own = {name: folded(values[rows]) for name, values in columns.items()}
            extra = {name: folded(values[rows]) for name, values in wafers.extra.items()}
            about = self._about(rows, lot, int(verdicts.defective[rows].sum()))
            self.rows.append(rows)
            self.records.append(Record(about, own, extra, embeddings[rows].tobytes()))

    def sheet(self, lot: int, number: int) -> str:
        """The pictures of some of a lot's wafers. Its first sheet ends with its stack."""
        wafers, layout, rows = self._wafers, self._layout, self.rows[lot]
        first, end = [0, *self.records[lot].lot["sheets"]][number : number + 2]
        plane, pictures = wafers.planes.get("bin"), []
        for row in rows[first:end].tolist():
            view = layout[row]
            codes = drawings.framed(view, wafers[row] + self._heats.levels.get(row, 0))
            bins = view.laid(wafers.codes(row, "bin")) if plane else None
            pictures.append(drawings.Picture(view, wafers.notch[row], codes, bins))
        if not number:
            own = self._on_one_frame(rows)
            maps = np.concatenate([v.laid(wafers.stack(some)) for v, some in layout.by_view(own)])
            stack = drawings.stacked(layout[own[0]], maps)
            pictures.append(drawings.Picture(layout[own[0]], wafers.notch[own[0]], stack))
        return drawings.sheet(pictures, plane.names if plane else ())

    def _lots(self, by_file: bool) -> list[np.ndarray]:
        wafers = self._wafers
        numbers: dict[object, int] = {}
        names = enumerate(zip(wafers.product, wafers.lot, wafers.step, strict=True))
        keys = (
            (product, lot or (self._layout[row].frame, by_file and wafers.source[row]), step)
            for row, (product, lot, step) in names
        )
        return groups(np.array([numbers.setdefault(key, len(numbers)) for key in keys]))

    def _about(self, rows: np.ndarray, lot: "Lot | None", flagged: int) -> dict[str, Any]:
        wafers, stacked = self._wafers, self._on_one_frame(rows)
        found = {name: getattr(lot, name) for name in table.LOTS} if lot else dict(_NO_VERDICT)
        found |= {name: getattr(wafers, name)[rows[0]] for name in ("product", "lot", "step")}
        found["time"] = min(filter(None, wafers.time[rows]), default="")
        found["family"] = (
            found["product"] or self._layout.frames[self._layout[stacked[0]].frame].name
        )
        found["bins"] = {}
        if plane := wafers.planes.get("bin"):
            failing = np.concatenate(
                [wafers.codes(row, "bin")[wafers[row] == FAIL] for row in rows]
            )
            counts = np.bincount(failing)[1:].tolist()
            found["bins"] = {name: n for name, n in zip(plane.names, counts, strict=False) if n}
        # Where each sheet ends. Flagged wafers have their own, so a page can hold those alone.
        ends = [*range(SHEET, flagged, SHEET), flagged, *range(flagged + SHEET, len(rows), SHEET)]
        found["sheets"] = ends + [len(rows)] * (flagged < len(rows))
        return found | {"wafers": len(rows), "flagged": flagged, "stacked": len(stacked)}

    def _on_one_frame(self, rows: np.ndarray) -> np.ndarray:
        """Those of the rows that lie on their commonest frame."""
        frames = self._layout.frames_of(rows)
        return rows[frames == np.bincount(frames).argmax()]
