"""The plain statistics beside the network: how many dies fail, and how close together, by bin."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wmocc.data.baselines import ALL, Layer, root
from wmocc.data.maps import FAIL, counted
from wmocc.runtime import canvas
from wmocc.threads import on_all_cores
from wmocc.verdicts import scan
from wmocc.verdicts.survey import Survey

RATE, CLUMP = "rate", "clump"  # too many dies fail; they lie together

# The limits at which a check flags a wafer under the default threshold.
SIGMAS = 4.0
NATS, BIN_NATS = 15.0, 16.0  # for all failures; for one bin, of which there are many
BEYOND_USUAL = 2.0  # or this many times the product's usual evidence, if that is more
LEAST_SPREAD = 0.012  # of a `root` rate, so that a few dies of a rare bin are no alarm
FEWEST_DIES = 4  # in a pattern

Allowances = Mapping[str, Mapping[tuple[str, str], float]]  # by pattern, then kind and bin


@dataclass(frozen=True)
class Findings:
    """One entry for each check of each wafer."""

    row: np.ndarray
    kind: np.ndarray
    bin: np.ndarray
    evidence: np.ndarray  # in nats
    ratio: np.ndarray  # to its limit
    surplus: np.ndarray  # failing dies beyond the baseline; NaN without one

    @classmethod
    def joined(cls, parts: list[tuple[object, ...]]) -> Self:
        """From tuples of the fields, where one value may stand for all of a part's rows."""
        kinds = int, object, object, float, float, float
        sizes = [np.size(part[0]) for part in parts]  # type: ignore[arg-type]
        columns = [np.empty(sum(sizes), kind) for kind in kinds]
        for part, end, size in zip(parts, np.cumsum(sizes), sizes, strict=True):
            for column, values in zip(columns, part, strict=True):
                column[end - size : end] = values
        return cls(*columns)

    def take(self, entries: np.ndarray) -> Self:
        return type(self)(*(column[entries] for column in vars(self).values()))

    def excused(self, allowances: Allowances, patterns: np.ndarray) -> Self:
        """With higher limits for wafers whose pattern the fab calls normal."""
        ratio = self.ratio.copy()
        for pattern, allowed in allowances.items():
            for entry in np.flatnonzero((patterns == pattern)[self.row]):
                ratio[entry] /= allowed.get((self.kind[entry], self.bin[entry]), 1)
        return replace(self, ratio=ratio)

    def clumping(self, bin: str, count: int) -> np.ndarray:
        """Each of `count` wafers' evidence for a pattern in one bin."""
        found, own = np.zeros(count), (self.kind == CLUMP) & (self.bin == bin)
        found[self.row[own]] = self.evidence[own]
        return found

    def worst(self, count: int) -> np.ndarray:
        """The highest ratio of each of `count` wafers."""
        found = np.zeros(count)
        np.maximum.at(found, self.row, self.ratio)
        return found


def check(survey: Survey) -> Findings:
    rates: list[tuple[object, ...]] = []
    clumps: list[tuple[object, ...]] = []

    def layers() -> Iterator[canvas.Stack]:
        """In place of a row, each sheet has its entry among the clumps and its own shape."""
        done = 0
        for group, match in survey.groups:
            baseline, dies = survey.baseline(match), group.dies
            if baseline:
                tested = (group.maps.reshape(len(dies), -1) > 0).astype(np.float32)
            for bin, maps in survey.layers(group):
                failing = counted(maps == FAIL)
                usual = survey.baselines.usual(match, bin)
                layer = baseline.layers.get(bin) if baseline else None
                if baseline and baseline.has_rate(bin):
                    due = 0 * dies if usual is None else np.vecdot(tested, usual.ravel())
                    ratio = rate_ratio(failing, due, dies, layer)
                    nats = ratio * SIGMAS**2 / 2
                    rates.append((group.rows, RATE, bin, nats, ratio, failing - due))
                limit = max(
                    NATS if bin == ALL else BIN_NATS, BEYOND_USUAL * layer.clumping if layer else 0
                )
                if len(some := np.flatnonzero(failing >= FEWEST_DIES)):
                    clumps.append((group.rows[some], CLUMP, bin, 0, 1 / limit, np.nan))
                    entries = done + np.arange(len(some))
                    for own, sheets in canvas.laid(entries, maps[some], usual):
                        yield np.c_[own, np.full((len(own), 2), sheets.shape[2:])], sheets
                    done += len(some)

    def scanned(stack: canvas.Stack) -> tuple[np.ndarray, np.ndarray]:
        return stack[0][:, 0], scan.evidence(stack[1], stack[0][:, 1:])

    evidence = list(on_all_cores(scanned, canvas.gathered(layers())))
    found = Findings.joined(clumps + rates)
    for entries, nats in evidence:
        found.evidence[entries] = nats
        found.ratio[entries] *= nats
    return found


def rate_ratio(
    failing: np.ndarray, due: np.ndarray, dies: np.ndarray, layer: Layer | None
) -> np.ndarray:
    """The evidence that a rate lies above the baseline's, as a multiple of its limit."""
    spread = max(layer.spread if layer else 0, LEAST_SPREAD)
    above = (root(failing / dies) - root(due / dies)).clip(0)
    return (above / np.sqrt(spread**2 + 0.25 / dies) / SIGMAS) ** 2
