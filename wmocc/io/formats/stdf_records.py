"""The records of an STDF log, and which wafer each part belongs to."""

import os
import shutil
import tempfile
from bisect import bisect
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import stdf_convert

from wmocc.errors import WmoccError
from wmocc.io.context import broken
from wmocc.io.headers import side
from wmocc.io.table import numbers, text
from wmocc.io.times import from_seconds

_ROLES = {
    "product": "PART_TYP",
    "lot": "LOT_ID",
    "sublot": "SBLOT_ID",
    "wafer": "WAFER_ID",
    "step": "TEST_COD",
}
_EQUIPMENT = ("HAND_TYP", "HAND_ID", "CARD_TYP", "CARD_ID", "LOAD_ID", "DIB_ID")
_SETUP = ("NODE_NAM", "TSTR_TYP", "JOB_NAM", "JOB_REV", "OPER_NAM", "TST_TEMP", "FLOW_ID")
_FIELDS = {
    "FAR": ("STDF_VER",),
    "MIR": ("START_T", "RTST_COD", "PART_TYP", "LOT_ID", "SBLOT_ID", "TEST_COD", *_SETUP),
    "SDR": ("HEAD_NUM", "SITE_GRP", "SITE_NUM", *_EQUIPMENT),
    "WCR": ("WF_FLAT", "POS_X", "POS_Y", "CENTER_X", "CENTER_Y"),
    "WIR": ("HEAD_NUM", "SITE_GRP", "START_T", "WAFER_ID"),
    "WRR": ("HEAD_NUM", "SITE_GRP", "PART_CNT", "WAFER_ID", "FABWF_ID"),
    "HBR": ("HBIN_NUM", "HBIN_PF"),
    "PCR": ("HEAD_NUM", "PART_CNT"),
    "MRR": (),
    "UNKNOWN": ("TYP", "SUB"),
}
_PART = ("sequence_number", "HEAD_NUM", "SITE_NUM", "HARD_BIN", "SOFT_BIN", "X_COORD", "Y_COORD")
_ANY_GROUP = 255

Record = dict[str, Any]


@dataclass(frozen=True)
class Log:
    records: dict[str, list[Record]]
    parts: dict[str, np.ndarray]  # each PRR's fields
    part_names: pa.ChunkedArray
    faults: list[WmoccError]
    holes: list[int]  # the numbers of records that are nothing but zeros

    @property
    def sequence(self) -> np.ndarray:
        return self.parts["sequence_number"]

    def is_whole(self, wafer: Record) -> bool:
        holed = bisect(self.holes, wafer["sequence_number"]) < bisect(self.holes, wafer["end"])
        return not holed and ("PART_CNT" in wafer or not self.faults)


def read_log(path: Path) -> Log:
    """The log, as far as it can be read."""
    faults = []
    try:
        found = stdf_convert.tables(path, (*_FIELDS, "PRR"))
    except stdf_convert.StdfError as error:
        faults.append(broken(str(error).removeprefix(f"{path}: ")))
        if not (found := _before_the_cut(path)):
            raise faults[0] from None
    records = {name: _records(found.get(name), fields) for name, fields in _FIELDS.items()}
    if records["FAR"] and (version := records["FAR"][0]["STDF_VER"]) != 4:
        raise WmoccError(f"It is STDF version {version}. Export it as version 4.")
    if not records["MIR"]:
        raise broken("it has no MIR record")
    if len(records["MRR"]) < len(records["MIR"]):
        faults.append(broken("it has no closing MRR record"))
    end = records["MRR"][-1]["sequence_number"] if records["MRR"] else np.inf
    zeros = (r["sequence_number"] for r in records["UNKNOWN"] if r["TYP"] == r["SUB"] == 0)
    if holes := [number for number in zeros if number < end]:
        faults.append(broken(f"zeros overwrite it from record {holes[0] + 1}"))
    if (table := found.get("PRR")) is None:
        return Log(records, {}, None, faults, holes)
    parts = {name: np.concatenate([*map(numbers, table[name].chunks)]) for name in _PART}
    parts["sequence_number"] = parts["sequence_number"].astype(np.int64)
    flags = [np.frombuffer(c.buffers()[-1], "u1", len(c)) for c in table["PART_FLG"].chunks]
    return Log(
        records, parts | {"PART_FLG": np.concatenate(flags)}, table["PART_ID"], faults, holes
    )


def wafers_in(log: Log, stem: str) -> list[Record]:
    """Each WIR, joined with its lot's records and its WRR, and with the `rows` of its parts."""
    records, heads, wafers = log.records, log.parts["HEAD_NUM"], []
    starts = records["WIR"] or [{"HEAD_NUM": 0, "SITE_GRP": _ANY_GROUP, "sequence_number": 0}]
    one_head = len({each["HEAD_NUM"] for each in starts}) == 1 and (heads == heads[0]).all()
    ends = sorted(records["WRR"] + records["WIR"], key=_number)
    groups = {(each["HEAD_NUM"], each["SITE_GRP"]) for each in records["SDR"] if each["SITE_NUM"]}
    used = {(each["HEAD_NUM"], each["SITE_GRP"]) for each in starts}
    for number, start in enumerate(starts, 1):
        begins, head, group = _number(start), start["HEAD_NUM"], start["SITE_GRP"]
        # Wafers are open side by side only on other heads, or in other groups of described sites.
        apart = (
            {g for h, g in groups if h == head and g != group} if (head, group) in groups else ()
        )
        following = (ends[n] for n in range(bisect(ends, begins, key=_number), len(ends)))
        end = next(
            (r for r in following if r["HEAD_NUM"] == head and r["SITE_GRP"] not in apart), {}
        )
        sites = [r for r in records["SDR"] if r["HEAD_NUM"] == head and r["SITE_GRP"] not in apart]
        lot, layout, site = (_latest(r, begins) for r in (records["MIR"], records["WCR"], sites))
        closing = end if "PART_CNT" in end else {}
        name = text(closing.get("WAFER_ID")) or text(start.get("WAFER_ID"))  # the WRR's prevails
        wafer = lot | layout | site | closing | start
        wafer["WAFER_ID"] = name or (f"{stem}-{number}" if len(starts) > 1 else stem)
        wafer["START_T"] = start.get("START_T") or lot["START_T"]
        wafer["end"] = end.get("sequence_number", np.inf)
        rows = np.arange(*log.sequence.searchsorted([begins, wafer["end"]]))
        if not one_head:
            rows = rows[heads[rows] == head]
        if any((head, other) in used for other in apart):
            rows = rows[np.isin(log.parts["SITE_NUM"][rows], site["SITE_NUM"] or [])]
        wafers.append(wafer | {"rows": rows})
    return wafers


def facts_of(wafer: Record) -> tuple[dict[str, str], dict[str, str]]:
    """What a log says of a wafer, by role; and its equipment and set-up, by field."""
    facts = {role: text(wafer[field]) for role, field in _ROLES.items()}
    facts["time"] = from_seconds(wafer["START_T"] or 0)
    facts["notch"] = side(wafer.get("WF_FLAT") or "")
    for axis, known in {"x": ("left", "right"), "y": ("up", "down")}.items():
        if (direction := side(wafer.get(f"POS_{axis.upper()}") or "")) in known:
            facts[f"{axis}_axis"] = direction
        if wafer.get(centre := f"CENTER_{axis.upper()}") not in (None, -32768):
            facts[f"{axis}_centre"] = str(wafer[centre])
    if (wafer["RTST_COD"] or " ") in "Y123456789":
        facts["retest"] = "yes"
    extra = {name: text(wafer.get(name)) for name in (*_SETUP, *_EQUIPMENT, "FABWF_ID")}
    return facts, {name: value for name, value in extra.items() if value}


def _before_the_cut(path: Path) -> dict[str, pa.Table]:
    """The records of a log that ends within one, as when the tester was stopped."""
    with path.open("rb") as file, tempfile.TemporaryDirectory(prefix="wmocc-") as scratch:
        order: Any = "little" if file.read(1) == b"\2" else "big"
        size, end = path.stat().st_size, file.seek(0)
        while (after := end + 4 + int.from_bytes(file.read(2), order)) <= size:
            end = file.seek(after)
        os.truncate(whole := shutil.copyfile(path, Path(scratch, "whole")), end)
        try:
            return stdf_convert.tables(whole, (*_FIELDS, "PRR"))
        except stdf_convert.StdfError:
            return {}


def _records(table: pa.Table | None, fields: tuple[str, ...]) -> list[Record]:
    return [] if table is None else table.select(["sequence_number", *fields]).to_pylist()


def _number(record: Record) -> int:
    return record["sequence_number"]


def _latest(records: list[Record], before: int) -> Record:
    """The last of the records before a place in the log, else the first."""
    return records[max(bisect(records, before, key=_number) - 1, 0)] if records else {}
