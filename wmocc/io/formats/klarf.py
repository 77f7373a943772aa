"""KLARF 1.1 and 1.2, from defect inspection. A die with a defect fails."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wmocc.errors import WmoccError
from wmocc.io.context import Context, NotWafers, broken
from wmocc.io.formats.grids import as_text, check_size, read_all
from wmocc.io.headers import side
from wmocc.io.table import Column, Table, legible

_RECORD = re.compile(r'\s*([A-Za-z]\w*)?((?:"[^"\n]*"|[^;])*+);?')
_LISTS = ("sampletestplan", "samplediemap", "defectlist", "summarylist")
_NAMES = {"product": "deviceid", "lot": "lotid", "wafer": "waferid", "step": "stepid"}

Records = dict[str, str]  # the text of each, by its name in lower case
Dies = set[tuple[int, int]]


def tables(path: Path, context: Context) -> Iterator[Table]:
    text = as_text(read_all(path))
    if re.match(r"(?i)\W*Record\s+FileRecord|\W*FileVersion\s+1[ .][3-9]", text):
        raise WmoccError("It is KLARF 1.8, which is not read. Export it as KLARF 1.2.")
    said: Records = {}
    lists: dict[str, list[str]] = {}
    name = ""
    for record in _RECORD.finditer(text):
        if not record[1]:  # some writers end every row of a list with a semicolon
            if name in lists:
                lists[name][-1] += "\n" + record[2]
            continue
        name = record[1].lower()
        if name in (*_NAMES.values(), "endoffile") and lists.keys() & {"defectlist", "summarylist"}:
            yield _table(said, lists, context)
            said["plan"] = "\0".join(lists.get("sampletestplan", [])) or said.get("plan", "")
            lists = {k: v for k, v in lists.items() if k == "samplediemap"}
        if name in _LISTS:
            lists.setdefault(name, []).append(record[2])
        else:
            said[name] = record[2].strip()
    if lists.keys() - {"samplediemap"} or "endoffile" not in said:
        if not re.search(r"(?i)EndOfFile\W*$", text[-99:]):
            raise broken("it has no closing EndOfFile")
        yield _table(said, lists, context)


def _table(said: Records, lists: dict[str, list[str]], context: Context) -> Table:
    defects = _defects(said, lists)
    plans = lists.get("sampletestplan") or list(filter(None, said.get("plan", "").split("\0")))
    dies = {die for plan in plans or lists.get("samplediemap", []) for die in _pairs(plan)}
    if not dies:
        dies = _whole_dies(said)
        context.remark("It lists no inspected dies, so all that fit on the wafer are taken.")
    if len(dies := dies | defects) < 2:
        raise NotWafers("It is a KLARF of a wafer with no dies, so it gives no map of dies.")
    x, y = np.array(places := list(dies)).T
    failing = np.array([place in defects for place in places], np.int32)
    columns = {
        "x": Column.of("XINDEX", x),
        "y": Column.of("YINDEX", y),
        "flag": Column("defects", ["pass", "fail"], failing),
    }
    facts = {role: said.get(name, "").strip('"').strip() for role, name in _NAMES.items()}
    facts["wafer"] = facts["wafer"] or said.get("slot", "")
    time = said.get("resulttimestamp", "")
    if date := re.match(r"(\d\d)[-/](\d\d)[-/](\d\d)?(\d\d)\s(.*)", time):  # month, day, year
        century = date[3] or ("19" if date[4] > "7" else "20")
        time = f"{century}{date[4]}-{date[1]}-{date[2]} {date[5]}"
    facts |= {"time": time, "notch": side(said.get("orientationmarklocation", ""))}
    facts = {k: v for k, v in facts.items() if v} | {"x_axis": "right", "y_axis": "up"}
    station = legible(" ".join(said.get("inspectionstationid", "").replace('"', " ").split()))
    extra = {"InspectionStationID": station} if station else {}
    return Table(columns, np.arange(len(x)) + 1, None, "Die", {}, facts, extra)


def _pairs(plan: str) -> Dies:
    count, *numbers = map(int, plan.split() or "0")
    if len(numbers) != 2 * count:
        raise broken(f"it states {count:,} inspected dies, and lists {len(numbers) // 2:,}")
    return set(zip(map(_index, numbers[::2]), map(_index, numbers[1::2]), strict=True))


def _defects(said: Records, lists: dict[str, list[str]]) -> Dies:
    """The dies that have one. A defect's images follow it, on its line or on lines of their own."""
    names = said.get("defectrecordspec", "").upper().split()[1:]
    text = "\n".join(lists.get("defectlist", []))
    cells, rows = text.split(), []
    if cells and not {"XINDEX", "YINDEX"} <= set(names):
        raise WmoccError("Its defects have no XINDEX and YINDEX. Export those columns too.")
    if cells:
        x, y = names.index("XINDEX"), names.index("YINDEX")
        fixed = names.index("IMAGECOUNT") if "IMAGECOUNT" in names else len(names)
        pictured = fixed < len(names) and set(cells[fixed :: len(names)]) != {"0"}
        if not pictured and len(cells) % len(names) == 0:
            rows = [cells[start : start + len(names)] for start in range(0, len(cells), len(names))]
        else:
            rows = [
                r for line in text.splitlines() if len(r := line.split()) > max(x, y, fixed - 2)
            ]
    stated = _summed(said, lists, "NDEFECT")
    if len(rows) < stated or (cells and not rows):
        raise broken(f"it states {stated:,} defects, and lists {len(rows):,}")
    return {(_index(row[x]), _index(row[y])) for row in rows}


def _summed(said: Records, lists: dict[str, list[str]], column: str) -> int:
    names = said.get("summaryspec", "").upper().split()[1:]
    if column not in names:
        return 0
    cells = " ".join(lists.get("summarylist", [])).split()[names.index(column) :: len(names)]
    return sum(int(cell) for cell in cells if cell.isdecimal())


def _index(cell: str | int) -> int:
    if not abs(number := float(str(cell))) < 1 << 30:
        raise broken("a die's index is out of range")
    return int(number)


def _whole_dies(said: Records) -> Dies:
    """The dies that lie wholly on the wafer, from its size, its centre and their pitch."""
    size, pitch, centre = (
        np.array(said.get(name, "").split(), float)
        for name in ("samplesize", "diepitch", "samplecenterlocation")
    )
    given = len(size) and len(pitch) == len(centre) == 2
    if not (given and np.isfinite([*size, *pitch, *centre]).all() and min(*pitch, size[-1]) > 0):
        raise WmoccError(
            "It does not say which dies were inspected. Export its SampleTestPlan too."
        )
    radius = 500 * size[-1]  # in microns, from a diameter in millimetres
    check_size(*(int(min(2 * radius / step, 1e9)) + 1 for step in pitch))
    ranges = zip((centre - radius) / pitch, (centre + radius) / pitch, strict=True)
    x, y = np.meshgrid(*(np.arange(_index(low) - 1, _index(high) + 1) for low, high in ranges))
    reach = [
        np.abs((i + 0.5) * p - c) + p / 2 for i, p, c in zip((x, y), pitch, centre, strict=True)
    ]
    inside = np.hypot(reach[0], reach[1]) <= radius
    return set(zip(x[inside].tolist(), y[inside].tolist(), strict=True))
