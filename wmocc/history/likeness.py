"""Which flagged wafers and lots show the same problem, whenever they were tested."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wmocc.data.patterns import EVERYWHERE, PATTERNS
from wmocc.history.records import UNIT, Record

# The network wavers between these names on wafers that have one cause.
KIN = {"Edge-Loc": "Loc", "Stripes": "Repeat"}
NEAR = 35  # percent of the radius, between a spot and the middle of its group
ALIKE = 0.5  # the least product of a wafer's embedding and its group's


class Case(NamedTuple):
    """A wafer that shows a problem, as it or its lot was judged."""

    lot: int  # which record
    wafer: int  # and which of its wafers
    reason: str
    pattern: str  # the strongest name
    bin: str
    place: str
    dies_lost: int
    time: str
    x: int
    y: int


def kinds(records: Sequence[Record]) -> Iterator[list[Case]]:
    """Groups of one product and step. Each flagged wafer is in exactly one."""
    by_lot: dict[tuple[str, ...], list[Case]] = defaultdict(list)
    by_wafer: dict[tuple[str, ...], list[Case]] = defaultdict(list)
    for number, record in enumerate(records):
        lot = record.lot
        if not (lot["flagged"] or lot["defective"]):
            continue
        cases, own = _cases(number, record), (lot["family"], lot["step"])
        flagged = cases[: lot["flagged"]]
        if shown := _shown_by_lot(record, cases):
            by_lot[(*own, *shown[0][2:6])] += shown
            taken = {case.wafer for case in shown}
            flagged = [case for case in flagged if case.wafer not in taken]
        for case in flagged:
            by_wafer[(*own, _kin(case.pattern))].append(case)
    yield from by_lot.values()
    for (*_, name), cases in by_wafer.items():
        yield from _clusters(name, cases, records)


def _kin(pattern: str) -> str:
    return KIN.get(pattern, pattern)


def _cases(number: int, record: Record) -> list[Case]:
    """For every wafer of a flagged lot, and else for the flagged wafers."""
    count = record.lot["wafers" if record.lot["defective"] else "flagged"]
    rows = zip(range(count), *map(record.each, Case._fields[2:]), strict=False)
    return [Case(number, at, why, names.partition("+")[0], *rest) for at, why, names, *rest in rows]


def _shown_by_lot(record: Record, cases: list[Case]) -> list[Case]:
    """The wafers behind a lot's verdict, if that says more than their own verdicts do."""
    lot, name = record.lot, record.lot["pattern"].partition("+")[0]
    vague = all(case.pattern in ("", *EVERYWHERE) for case in cases)
    says_more = vague and not (lot["flagged"] and name in EVERYWHERE)
    if not (lot["defective"] and (says_more or lot["reason"] in ("site", "slots"))):
        return []
    if lot["reason"] == "slots":
        slots = record.spread(record.extra.get("slot", record.columns["wafer"]))
        last = re.compile(r"[13579]\D*$" if lot["place"].startswith("odd") else r"[02468]\D*$")
        cases = [case for case in cases if last.search(slots[case.wafer])]
    verdict = {"reason": lot["reason"], "pattern": name, "bin": lot["bin"], "place": lot["place"]}
    fitting = ("", *EVERYWHERE, _kin(name))
    return [case._replace(**verdict) for case in cases if _kin(case.pattern) in fitting]


def _clusters(name: str, cases: list[Case], records: Sequence[Record]) -> Iterator[list[Case]]:
    """Wafers of one name, parted by bin and, where the name leaves it open, by place and look."""
    cases = sorted(cases, key=lambda case: (not case.bin, -case.dies_lost))
    bins = np.array([case.bin for case in cases])
    is_open = name == "Loc" or name not in PATTERNS
    if is_open:
        places = np.array([(case.x, case.y) for case in cases], float)
        looks = np.array([records[case.lot].vectors()[case.wafer] for case in cases]) / UNIT
    left = np.arange(len(cases))
    while len(left):
        # A pattern's bin goes unnamed when other failures dilute it; a low yield has none.
        fits = (bins[left] == bins[left[0]]) | ((bins[left] == "") & (name not in EVERYWHERE))
        found = left[fits]
        if is_open:
            pool, found = found, left[:1]
            for _ in range(3):  # move from the worst wafer to the middle of those like it
                look = looks[found].mean(axis=0)
                near = np.hypot(*(places[pool] - places[found].mean(axis=0)).T) <= NEAR
                alike = near & (looks[pool] @ look >= ALIKE * np.linalg.norm(look))
                found = pool[alike] if alike.any() else found
        yield [cases[at] for at in found.tolist()]
        left = np.setdiff1d(left, found, assume_unique=True)
