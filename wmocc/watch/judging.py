"""Judging the wafers of some units, and storing their rows, records and pictures."""

import base64
import io
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from wmocc.data.frames import Frame
from wmocc.data.wafers import Wafers
from wmocc.detector import Detector
from wmocc.history import Record
from wmocc.report.digest import Digest
from wmocc.report.heats import Heats
from wmocc.report.layout import Layout
from wmocc.verdicts import table
from wmocc.watch.state import State
from wmocc.wording import count


def unit_of(lot: str, source: str) -> str:
    return f"lot {lot}" if lot else f"file {source}"


def judge(state: State, detector: Detector, units: Collection[str], wafers: Wafers | None) -> None:
    """Replace all that `state` has of `units`, and add what is newly flagged to its news."""
    before = _flags(record for unit in units for record in state.drop_lots(unit))
    state["published"] = None
    if wafers is None:
        return
    known = detector.baselines_.products.frames
    layout = Layout(wafers, [*known, *map(_frame, state["frames"] or [])])
    state["frames"] = [_plain(frame) for frame in layout.frames[len(known) :]]

    # The outline of a product that the detector does not know comes from all files so far.
    facts, heats = table.facts(wafers), Heats()
    verdicts = detector.verdicts_in([wafers], heats.add)
    frames = layout.frames_of(np.arange(len(wafers)))
    whole = np.array([frame.dies.sum() for frame in layout.frames])[frames]
    coverage = np.where(frames < len(known), verdicts.coverage, facts["dies"] / whole)
    verdicts = replace(verdicts, coverage=coverage)

    lots = detector.lots(wafers, verdicts)
    by_first_row = {int(lot.rows[0]): [lot] for lot in lots}
    scores = table.scores(facts, verdicts, detector.fingerprint(), detector.threshold_)
    digest, news = Digest(wafers, verdicts, lots, detector.looks, layout, heats, by_file=True), []
    for number, (record, rows) in enumerate(zip(digest.records, digest.rows, strict=True)):
        rows = np.sort(rows)
        tables = [
            _lines({name: values[rows] for name, values in scores.items()}),
            _lines(table.lots(by_first_row.get(int(rows[0]), []))),
        ]
        sheets = [digest.sheet(number, n) for n in range(len(record.lot["sheets"]))]
        state.add_lot(unit_of(wafers.lot[rows[0]], wafers.source[rows[0]]), record, tables, sheets)
        if _flags([record]) - before:
            news.append(_in_words(record))
    state["news"] = [*(state["news"] or []), *news]


def _flags(records: Iterable[Record]) -> set[tuple[str, ...]]:
    """The names of the flagged lots and wafers."""
    found: set[tuple[str, ...]] = set()
    for record in records:
        lot = record.lot
        name = lot["product"], lot["lot"] or f"file {record.each('source')[0]}", lot["step"]
        wafers = list(zip(record.each("sublot"), record.each("wafer"), strict=True))
        found.update((*name, *wafer) for wafer in wafers[: lot["flagged"]])
        found.update([name] * lot["defective"])
    return found


def _in_words(record: Record) -> str:
    lot = record.lot
    name = " ".join(
        filter(None, [lot["product"], lot["lot"] or record.each("source")[0], lot["step"]])
    )
    pattern, place, bin = (
        lot[part] if lot["defective"] else record.each(part)[0]
        for part in ("pattern", "place", "bin")
    )
    what = ", ".join(filter(None, [pattern, place, bin and f"bin {bin}"]))
    return f"{name}: {what}. Flagged {lot['flagged']:,} of {count(lot['wafers'], 'wafer')}."


def _lines(columns: table.Columns) -> str:
    """The rows as CSV, less the header."""
    file = io.StringIO(newline="")
    table.write(file, columns)
    return file.getvalue().partition("\n")[2].encode(errors="backslashreplace").decode()


def _plain(frame: Frame) -> list[Any]:
    dies = base64.b64encode(np.packbits(frame.dies).tobytes()).decode()
    places = frame.corner.tolist(), frame.pitch.tolist()
    return [frame.product, frame.dies.shape, dies, *places, frame.axes]


def _frame(plain: list[Any]) -> Frame:
    product, shape, dies, corner, pitch, (y, x) = plain
    bits = np.unpackbits(np.frombuffer(base64.b64decode(dies), np.uint8), count=np.prod(shape))
    return Frame(product, bits.reshape(shape) > 0, np.array(corner), np.array(pitch), (y, x))
