"""STDF V4 tester logs. Field names and flags are those of the specification."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import stdf_convert

from wmocc.errors import WmoccError
from wmocc.io.columns import plain
from wmocc.io.context import Context, NotWafers, broken
from wmocc.io.table import Column, Table, numbers
from wmocc.wording import some

_SUPERSEDES_PART_ID, _FAILED, _NO_VERDICT = 1 << 0, 1 << 3, 1 << 4  # bits of PART_FLG
_NO_COORDINATE, _NO_SOFT_BIN = -32768, 65535
_RECORDS = ("FAR", "MIR", "MRR", "WIR", "WRR", "HBR", "PRR")
_WAFER_FIELDS = {"lot": "LOT_ID", "wafer": "WAFER_ID", "product": "PART_TYP", "time": "START_T"}

Record = dict[str, Any]


def tables(path: Path, context: Context) -> Iterator[Table]:
    try:
        found = stdf_convert.tables(path, _RECORDS)
    except stdf_convert.StdfError as error:
        raise broken(str(error).removeprefix(f"{path}: ")) from None
    parts = found.pop("PRR", None)
    log: dict[str, list[Record]] = {
        name: found[name].to_pylist() if name in found else [] for name in _RECORDS
    }
    if log["FAR"] and (version := log["FAR"][0]["STDF_VER"]) != 4:
        raise WmoccError(f"It is STDF version {version}. Export it as version 4.")
    if not log["MIR"] or len(log["MRR"]) < len(log["MIR"]):
        raise broken("it has no closing MRR record" if log["MIR"] else "it has no MIR record")
    if parts is None:
        raise NotWafers("It has no part results (PRR). Give the full log, not a summary.")

    wafers = _wafers(log, context.stem, context)
    wafer = _wafer_of_each(parts, wafers)
    bits = np.frombuffer(b"".join(parts["PART_FLG"].to_pylist()), np.uint8)
    x, y, kept = _places(parts, bits, wafer, wafers)
    placed = (x != _NO_COORDINATE) & (y != _NO_COORDINATE)
    if not placed.any():
        raise NotWafers(
            "No part has X and Y coordinates. Give a log of wafer sort, not final test."
        )
    if missing := np.count_nonzero(~placed):
        context.remark(f"Left out {missing:,} parts that have no coordinates.")
    context.retests += int(np.count_nonzero(placed & ~kept))
    kept &= placed

    columns = {
        role: Column.coded(field, [each[field] for each in wafers], wafer)
        for role, field in _WAFER_FIELDS.items()
    }
    columns |= {"x": Column.of("X_COORD", x), "y": Column.of("Y_COORD", y)}
    columns |= _verdicts(parts, bits, log["HBR"], context)
    table = Table(columns, _field(parts, "sequence_number") + 1, unit="Record")
    outside = "That part lies outside any wafer (WIR to WRR). Export the log again."
    table.refuse("x", kept & (wafer < 0), outside)
    table = table.take(kept)
    if empty := sorted({each["WAFER_ID"] for each in wafers} - set(table.columns["wafer"].texts)):
        context.remark(f"Left out wafers that have no dies: {some(empty)}.")
    yield table


def _wafers(log: dict[str, list[Record]], stem: str, context: Context) -> list[Record]:
    """Each WIR, with its lot, its name and the number of the record that ends it."""
    if not log["WIR"]:
        context.remark("It has no wafer record (WIR), so its dies are one wafer.")
    wafers = []
    for number, start in enumerate(log["WIR"] or [{"HEAD_NUM": 0, "sequence_number": 0}], 1):
        begins = start["sequence_number"]
        lot = [log["MIR"][0], *(r for r in log["MIR"] if r["sequence_number"] < begins)][-1]
        following = [
            record
            for record in log["WRR"] + log["WIR"]
            if record["sequence_number"] > begins and record["HEAD_NUM"] == start["HEAD_NUM"]
        ]
        end = min(following, key=lambda record: record["sequence_number"], default={})
        closing = end.get("WAFER_ID", "") if "FINISH_T" in end else ""  # the WRR's name prevails
        name = closing.strip() or start.get("WAFER_ID", "").strip()
        wafers.append(
            lot
            | start
            | {
                "WAFER_ID": name or (f"{stem}-{number}" if len(log["WIR"]) > 1 else stem),
                "START_T": start.get("START_T") or lot["START_T"],
                "end": end.get("sequence_number", np.inf),
            }
        )
    return wafers


def _wafer_of_each(parts: pa.Table, wafers: list[Record]) -> np.ndarray:
    """The wafer that was open on each part's test head, or -1."""
    sequence, heads = _field(parts, "sequence_number"), _field(parts, "HEAD_NUM")
    one_head = len({each["HEAD_NUM"] for each in wafers}) == 1 and (heads == heads[0]).all()
    wafer = np.full(len(parts), -1)
    for index, each in enumerate(wafers):
        span = slice(*sequence.searchsorted([each["sequence_number"], each["end"]]))
        wafer[span][one_head | (heads[span] == each["HEAD_NUM"])] = index
    return wafer


def _places(
    parts: pa.Table, bits: np.ndarray, wafer: np.ndarray, wafers: list[Record]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X, Y and whether each result stands, where a part may supersede another by its PART_ID."""
    x, y = _field(parts, "X_COORD").copy(), _field(parts, "Y_COORD").copy()
    stands = np.ones(len(parts), bool)
    if (bits & _SUPERSEDES_PART_ID).any():
        latest: dict[tuple[str, str], int] = {}
        for row, part in enumerate(parts["PART_ID"].to_pylist()):
            key = wafers[wafer[row]]["WAFER_ID"], part
            if part and bits[row] & _SUPERSEDES_PART_ID and key in latest:
                stands[earlier := latest[key]] = False
                if _NO_COORDINATE in (x[row], y[row]):
                    x[row], y[row] = x[earlier], y[earlier]
            latest[key] = row
    return x, y, stands


def _verdicts(
    parts: pa.Table, bits: np.ndarray, summaries: list[Record], context: Context
) -> dict[str, Column]:
    """Bins, and pass or fail: the part's own flag, else what the HBR says of its hard bin."""
    hard = _field(parts, "HARD_BIN")
    given = context.options.bin_column
    if plain(given or "") in ("softbin", "sbin"):
        soft = Column.of("SOFT_BIN", _field(parts, "SOFT_BIN"))
        texts = ["" if each == str(_NO_SOFT_BIN) else each for each in soft.texts]
        return {"bin": Column(soft.name, texts, soft.codes)}
    if given and plain(given) not in ("hardbin", "hbin"):
        raise WmoccError(f"STDF has no bin {given!r}. Give --bin-column HARD_BIN or SOFT_BIN.")
    verdict = np.where(bits & _NO_VERDICT, 0, np.where(bits & _FAILED, 2, 1))
    for code, letter in enumerate("PF", 1):
        listed = [each["HBIN_NUM"] for each in summaries if each["HBIN_PF"] == letter]
        verdict[(verdict == 0) & np.isin(hard, listed)] = code
    flag = Column.coded("PART_FLG", ["", "pass", "fail"], verdict)
    return {"bin": Column.of("HARD_BIN", hard)} | ({} if given else {"flag": flag})


def _field(parts: pa.Table, name: str) -> np.ndarray:
    return numbers(parts[name].combine_chunks())
