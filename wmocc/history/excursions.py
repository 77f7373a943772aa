"""Excursions: wafers that show the same problem at about the same time."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import cache
from itertools import pairwise, starmap
from statistics import median
from typing import NamedTuple

from wmocc.history.likeness import Case, kinds
from wmocc.history.records import Record
from wmocc.history.tools import Tie, Tools

QUIET_DAYS = 14  # a longer gap ends an excursion


class Excursion(NamedTuple):
    kind: int  # which it shares with the earlier and later excursions that look like it
    reason: str
    pattern: str
    bin: str
    place: str
    dies_lost: int
    first: str  # times, or empty
    last: str
    wafers: list[tuple[int, int]]  # a record and a wafer of it, the earliest first
    tools: list[Tie]


def excursions(records: Sequence[Record]) -> list[Excursion]:
    """The costliest first."""
    found, tools, surplus = [], Tools(records), _surplus(records)
    for kind, cases in enumerate(kinds(records)):
        episodes = _episodes(cases)
        overall = tools.shared(cases) if len(episodes) > 1 else []
        for own in episodes:
            ties = {tie.column: tie for tie in tools.shared(own)}
            ties |= {tie.column: tie for tie in overall if tools.holds(tie, own)}
            named = _commonest(case.pattern for case in own)
            # With no baseline, the detector counts nothing where only the lot is flagged.
            lots = {(case.lot, case.bin) for case in own}
            lost = sum(case.dies_lost for case in own) or round(sum(starmap(surplus, lots)))
            found.append(
                Excursion(
                    kind,
                    _commonest(case.reason for case in own),
                    named,
                    _commonest(case.bin for case in own),
                    _commonest(case.place for case in own if case.pattern == named),
                    lost,
                    own[0].time,
                    own[-1].time,
                    [(case.lot, case.wafer) for case in own],
                    list(ties.values()),
                )
            )
    return sorted(found, key=lambda each: -each.dies_lost)


def _episodes(cases: list[Case]) -> list[list[Case]]:
    """Wafers that have no time make one of their own."""
    cases = sorted(cases, key=lambda case: case.time)
    days = [date.fromisoformat(case.time[:10]).toordinal() if case.time else 0 for case in cases]
    cuts = [at for at, (one, other) in enumerate(pairwise(days), 1) if other - one > QUIET_DAYS]
    return [cases[first:end] for first, end in pairwise([0, *cuts, len(cases)])]


def _commonest(values: Iterable[str]) -> str:
    return Counter(values).most_common(1)[0][0]


def _surplus(records: Sequence[Record]) -> Callable[[int, str], float]:
    """How many more dies a lot fails in a bin, or in all, than its product's median lot would."""
    dies = [sum(each.each("dies")) for each in records]
    peers: dict[tuple[str, str], list[int]] = {}
    for number, each in enumerate(records):
        peers.setdefault((each.lot["family"], each.lot["step"]), []).append(number)

    def failing(lot: int, bin: str) -> int:
        return records[lot].lot["bins"].get(bin, 0) if bin else sum(records[lot].each("failing"))

    @cache
    def usual(family: str, step: str, bin: str) -> float:
        return median(failing(lot, bin) / dies[lot] for lot in peers[family, step])

    def surplus(lot: int, bin: str) -> float:
        about = records[lot].lot
        return max(failing(lot, bin) - dies[lot] * usual(about["family"], about["step"], bin), 0)

    return surplus
