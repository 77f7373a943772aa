"""What a fab's labels teach beyond the shipped detector: harmless patterns, and missed defects."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from wmocc.data.patterns import PATTERNS
from wmocc.verdicts.checks import Allowances

FEWEST_OBEYED = 5  # wafers
SINGLED_OUT = 4.0  # times as often as other patterns, where slips would fall on all alike
ALL_NEW = 0.3  # the share of labelled defects that the judge must miss to have all to learn


class Lesson(NamedTuple):
    harmless: list[str]  # the patterns that the fab calls normal
    pushes: list[float]  # how much each synthetic pattern counts
    allowances: Allowances
    news: float  # from 0 to 1, how far the labels contradict the judge


@dataclass(frozen=True)
class Labelling:
    """How wafers that look defective are labelled, by the name that the judge gives them."""

    normals: int = 0  # all that are labelled so
    as_normal: Counter[str] = field(default_factory=Counter)
    as_defect: Counter[str] = field(default_factory=Counter)
    allowances: Allowances = field(default_factory=dict)  # that each would need, if harmless
    novelty: float = 0.0  # the share of the defects that are new to the judge

    def lesson(self, slips: float) -> Lesson:
        """Up to a share `slips` of the normals may have one pattern by mistake."""
        most = max(slips * self.normals, 1)
        harmless = [
            name
            for name, count in self.as_normal.items()
            if count >= FEWEST_OBEYED and (count > most or self._is_singled_out(name))
        ]
        obeyed = Counter({name: self.as_normal[name] for name in harmless})
        # Synthetic defects of such a pattern give way, as far as the labels outnumber them.
        pushes = [1 / (1 + obeyed[name] / (self.as_defect[name] + 100)) for name in PATTERNS]
        allowances = {name: self.allowances[name] for name in harmless if self.allowances[name]}
        news = min(max(self.novelty / ALL_NEW, obeyed.total() / most), 1)
        return Lesson(harmless, pushes, allowances, news)

    def _is_singled_out(self, name: str) -> bool:
        """Whether it is called normal often, and far more often than the other patterns are."""
        normal, defect = self.as_normal[name], self.as_defect[name]
        others = (self.as_normal.total() - normal + 1) / (self.as_defect.total() - defect + 1)
        stands_out = normal / (defect + 1) > SINGLED_OUT * others
        return bool(self.as_defect) and 2 * normal > defect and stands_out
