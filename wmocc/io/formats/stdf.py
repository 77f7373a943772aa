"""STDF V4 tester logs. Field names and flags are those of the specification."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wmocc.errors import WmoccError
from wmocc.io.context import Context, NotWafers, broken
from wmocc.io.formats.stdf_records import Log, Record, facts_of, read_log, wafers_in
from wmocc.io.table import Column, Table
from wmocc.wording import plain, some

_SAME_PART_ID, _SAME_PLACE, _ABORTED, _FAILED, _NO_VERDICT = (1 << bit for bit in range(5))
_NO_COORDINATE, _NO_SOFT_BIN, _NO_COUNT = -32768, 65535, 4_294_967_295


def tables(path: Path, context: Context) -> Iterator[Table]:
    """A table for each wafer that is whole. Then any fault of the log is raised."""
    log = read_log(path)
    faults, parts = list(log.faults), log.parts
    if not parts:
        raise faults[0] if faults else NotWafers("It has no part results (PRR). Give the full log.")
    if not log.records["WIR"]:
        context.remark("It has no wafer record (WIR), so its dies are one wafer.")
    wafers = wafers_in(log, context.stem)
    verdicts = _verdicts(log)
    x, y, stands = _places(log, wafers, verdicts)
    placed = (x != _NO_COORDINATE) & (y != _NO_COORDINATE)
    if not placed.any():
        raise NotWafers(
            "No part has X and Y coordinates. Give a log of wafer sort, not final test."
        )
    if missing := np.count_nonzero(~placed):
        context.remark(f"Left out {missing:,} parts that have no coordinates.")
    context.retests += int(np.count_nonzero(placed & ~stands))
    undecided = _undecided(log, x, y, verdicts)
    if undecided.any():
        context.remark("Left out tests that ended with no verdict.")
    kept, outside, empty, total = stands & placed & ~undecided, placed.copy(), [], 0
    for wafer in wafers:
        own = wafer["rows"]
        outside[own], total = False, total + len(own)
        stated = wafer.get("PART_CNT")
        if stated not in (None, _NO_COUNT, total) and len(own) < stated:  # some count the whole lot
            faults.append(broken(f"wafer {wafer['WAFER_ID']} has {len(own):,} of {stated:,} parts"))
        elif log.is_whole(wafer):
            if len(rows := own[kept[own]]):
                yield _table(log, wafer, rows, x[rows], y[rows], verdicts[rows], context)
            else:
                empty.append(wafer["WAFER_ID"])
    if empty:
        context.remark(f"Left out wafers that have no dies: {some(empty)}.")
    if faults:
        raise faults[0]
    if outside.any():
        raise WmoccError(
            f"Record {parts['sequence_number'][outside.argmax()] + 1} is a part outside any wafer "
            "(WIR to WRR). Export the log again."
        )
    stated = sum(r["PART_CNT"] or 0 for r in log.records["PCR"] if r["HEAD_NUM"] == 255)
    counted = any(each.get("PART_CNT") not in (None, 0, _NO_COUNT) for each in wafers)
    if not counted and len(x) < stated < _NO_COUNT:
        raise broken(f"it has {len(x):,} of {stated:,} parts")


def _table(
    log: Log,
    wafer: Record,
    rows: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    verdicts: np.ndarray,
    context: Context,
) -> Table:
    given, parts = context.options.bin_column, log.parts
    soft = plain(given or "") in ("softbin", "sbin")
    if given and not soft and plain(given) not in ("hardbin", "hbin"):
        raise WmoccError(f"STDF has no bin {given!r}. Give --bin-column HARD_BIN or SOFT_BIN.")
    bins = Column.of(name := "SOFT_BIN" if soft else "HARD_BIN", parts[name][rows])
    if soft:
        bins.texts[:] = ["" if each == str(_NO_SOFT_BIN) else each for each in bins.texts]
    columns = {
        "x": Column.of("X_COORD", x),
        "y": Column.of("Y_COORD", y),
        "bin": bins,
        "flag": Column("PART_FLG", ["", "pass", "fail"], verdicts),
        "site": Column.of("SITE_NUM", parts["SITE_NUM"][rows]),
    }
    if (again := parts["PART_FLG"][rows] & (_SAME_PART_ID | _SAME_PLACE)).any():
        columns["retest"] = Column.of("PART_FLG", again)
    facts, extra = facts_of(wafer)
    if "retest" in facts:
        columns.pop("retest", None)
    return Table(columns, parts["sequence_number"][rows] + 1, None, "Record", {}, facts, extra)


def _places(
    log: Log, wafers: list[Record], verdicts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X, Y and whether each result stands, where a part may supersede another by its PART_ID."""
    x, y, bits = log.parts["X_COORD"].copy(), log.parts["Y_COORD"].copy(), log.parts["PART_FLG"]
    stands = np.ones(len(x), bool)
    if (bits & _SAME_PART_ID).any():
        names = log.part_names.to_pylist()
        latest: dict[tuple[str, ...], tuple[int, int]] = {}
        for number, wafer in enumerate(wafers):
            identity = [
                wafer[k] for k in ("PART_TYP", "LOT_ID", "SBLOT_ID", "WAFER_ID", "TEST_COD")
            ]
            for row in wafer["rows"].tolist():
                key = (*identity, names[row])
                if names[row] and bits[row] & _SAME_PART_ID and key in latest:
                    run, earlier = latest[key]
                    if _NO_COORDINATE in (x[row], y[row]):
                        x[row], y[row] = x[earlier], y[earlier]
                    if not verdicts[row] and verdicts[earlier]:
                        continue
                    moved = (x[row], y[row]) != (x[earlier], y[earlier])
                    stands[earlier] = not (moved and run == number)
                latest[key] = number, row
    return x, y, stands


def _verdicts(log: Log) -> np.ndarray:
    """1 for pass, 2 for fail, 0 for neither: by the part's flag, else its hard bin's HBR."""
    bits = log.parts["PART_FLG"]
    verdicts = np.where(bits & _NO_VERDICT, 0, np.where(bits & _FAILED, 2, 1))
    for code, letter in () if verdicts.all() else enumerate("PF", 1):
        listed = [each["HBIN_NUM"] for each in log.records["HBR"] if each["HBIN_PF"] == letter]
        unsettled = (verdicts == 0) & (bits & _ABORTED == 0)
        verdicts[unsettled & np.isin(log.parts["HARD_BIN"], listed)] = code
    return verdicts


def _undecided(log: Log, x: np.ndarray, y: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
    """Tests with no verdict that were aborted, or that would replace one which has a verdict."""
    if verdicts.all():
        return verdicts == 0
    bits = log.parts["PART_FLG"]
    again = (bits & (_ABORTED | _SAME_PART_ID | _SAME_PLACE) > 0) & (verdicts == 0)
    if not (verdicts.any() or (bits & _ABORTED).any()):  # a tester that never gives verdicts
        return np.zeros(len(x), bool)
    opened = np.searchsorted([r["sequence_number"] for r in log.records["WIR"]], log.sequence)
    places = (opened << 32) + (y.astype(np.int64) << 16) + x
    return again | ((verdicts == 0) & np.isin(places, places[verdicts > 0]))
