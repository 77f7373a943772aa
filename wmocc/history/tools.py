"""The tools, testers and probe cards that an excursion's lots share beyond chance.

The unit is the lot, since its wafers travel together. Lots are compared with those of their own
product and step, since a product has its own cards and routes.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from wmocc.history.likeness import Case
from wmocc.history.records import Record

CHANCE = 0.005  # that lots picked at random share any value of any column as markedly
MOST = 0.75  # the share of the lots that must have the value


class Tie(NamedTuple):
    column: str
    value: str
    lots: tuple[int, int]  # how many of the lots with the problem have the value, and of how many
    others: tuple[int, int]  # and likewise of the product's other lots
    chance: float


class Tools:
    def __init__(self, records: Sequence[Record]) -> None:
        self._records = records
        # For each product and step and each column, the lots with each value; None counts any.
        self._uses: dict[tuple[str, str], dict[str, Counter[str | None]]] = defaultdict(dict)
        for number, record in enumerate(records):
            for name in record.extra:
                if values := self._values(number, name):
                    uses = self._uses[record.lot["family"], record.lot["step"]]
                    uses.setdefault(name, Counter()).update([None, *values])

    def shared(self, cases: Sequence[Case]) -> list[Tie]:
        """A lot with one stray wafer in the group is no evidence, so it does not count."""
        wafers = Counter(case.lot for case in cases)
        lots = [n for n, count in wafers.items() if count > 1 or self._records[n].lot["defective"]]
        if len(lots) < 2:
            return []
        first = self._records[lots[0]].lot
        uses, found = self._uses[first["family"], first["step"]], []
        values = {name: [v for n in lots if (v := self._values(n, name))] for name in uses}
        for name, used in uses.items():
            everyone, drawn = used[None], len(values[name])
            for value, hits in Counter(v for each in values[name] for v in each).items():
                if hits < MOST * len(lots):
                    continue
                if (chance := _tails(everyone, used[value], drawn)[hits]) <= CHANCE:
                    chance = sum(_as_marked(uses[c], len(values[c]), chance) for c in uses)
                if chance <= CHANCE:
                    others = used[value] - hits, everyone - drawn
                    found.append(Tie(name, value, (hits, drawn), others, float(chance)))
        return sorted(found, key=lambda tie: -tie.chance)

    def holds(self, tie: Tie, cases: Sequence[Case]) -> bool:
        """Whether most of these wafers' lots have the tie's value."""
        hits = sum(tie.value in self._values(case.lot, tie.column) for case in cases)
        return hits >= MOST * len(cases)

    def _values(self, lot: int, name: str) -> set[str]:
        values = self._records[lot].extra.get(name, "")
        return (set(values) if isinstance(values, list) else {values}) - {""}


def _as_marked(used: Counter[str | None], drawn: int, chance: float) -> float:
    """An upper bound on the chance that some value of a column has a tail this small."""
    total = 0.0
    for marked, times in Counter(n for value, n in used.items() if value is not None).items():
        tails = _tails(used[None], marked, drawn)[int(np.ceil(MOST * drawn)) :]
        total += times * tails[tails <= chance * (1 + 1e-9)].max(initial=0)
    return total


@lru_cache(4096)
def _tails(everyone: int, marked: int, drawn: int) -> np.ndarray:
    """For each k, the hypergeometric chance that k or more of the drawn lots are marked."""

    def ways(n: int, k: np.ndarray | int) -> np.ndarray:
        return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)  # -inf where k is above n

    hits = np.arange(drawn + 1)
    exact = ways(marked, hits) + ways(everyone - marked, drawn - hits) - ways(everyone, drawn)
    return np.exp(exact)[::-1].cumsum()[::-1]
