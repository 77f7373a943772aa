"""A verdict on each lot, from its stack, its slots, its probe sites and its flagged wafers."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, stdtr

from wmocc.data.baselines import ALL, Baselines, Layer, root
from wmocc.data.frames import Frame, Products, grouped
from wmocc.data.maps import OFF, PASS, groups
from wmocc.data.wafers import Wafers
from wmocc.threads import on_all_cores
from wmocc.verdicts import checks, places, scan
from wmocc.verdicts.reasons import CARRIES, Verdicts
from wmocc.verdicts.tallies import Tally, tallied

NATS = 11.0  # the limit of a test with a p-value: about one in 60,000
STACK_NATS, NEW_STACK_NATS = 30.0, 70.0  # real lots are not random; less is asked with a history
BEYOND_USUAL = 3.0
FLAGGED = 0.04  # the share of a sound lot's wafers that may be flagged
MATTERS = 0.003  # the share of dies that slots or sites must differ by
JOB_CELLS = 1 << 25  # for a worker: enough to pay for its start


@dataclass(frozen=True)
class Lot:
    """The wafers of one product, lot and step. It is defective if its score is above 1."""

    product: str
    lot: str
    step: str
    wafers: int
    flagged: int
    score: float  # the strongest evidence, as a multiple of its limit
    defective: bool
    reason: str  # "pattern", "bin", "yield", "slots" or "site"; empty unless defective
    pattern: str
    bin: str
    place: str  # such as "odd slots" or "site 2"
    dies_lost: int
    time: str  # of its first wafer
    rows: np.ndarray  # of its wafers


class _Sign(NamedTuple):
    ratio: float
    reason: str
    pattern: str
    bin: str = ALL
    place: str = ""
    surplus: float = 0.0  # the share of dies that a higher rate costs


def judge(wafers: Wafers, verdicts: Verdicts, baselines: Baselines, apart: bool) -> list[Lot]:
    """In order of first wafer. Wafers with no lot name are left out."""
    numbers: dict[tuple[str, ...], int] = {}
    names = zip(wafers.product, wafers.lot, wafers.step, strict=True)
    lots = groups(np.array([numbers.setdefault(name, len(numbers)) for name in names], int))
    lots = [rows for rows in lots if wafers.lot[rows[0]]]
    if not apart:  # it is mostly Python, so threads would only queue
        return _lots(baselines, [(wafers.take(rows), verdicts.take(rows), rows) for rows in lots])
    sizes = np.array([wafers.shapes[rows].prod(axis=1).sum() for rows in lots], int)
    jobs = (
        [(wafers.take(lots[n]).compact(), verdicts.take(lots[n]), lots[n]) for n in some]
        for some in groups(sizes.cumsum() // JOB_CELLS)
    )
    return [*chain.from_iterable(on_all_cores(partial(_lots, baselines), jobs, apart=True))]


def _lots(baselines: Baselines, lots: list[tuple[Wafers, Verdicts, np.ndarray]]) -> list[Lot]:
    return [_lot(wafers, verdicts, baselines, rows) for wafers, verdicts, rows in lots]


def _lot(wafers: Wafers, verdicts: Verdicts, baselines: Baselines, rows: np.ndarray) -> Lot:
    flagged = verdicts.take(verdicts.defective)
    count, signs = len(flagged.score), list(_signs(wafers, baselines))
    if count:
        commonest = (
            Counter(each).most_common(1)[0][0]
            for each in (flagged.reason, flagged.pattern, flagged.bin, flagged.place)
        )
        # A lot of a few wafers that are all flagged can give no more evidence than that.
        nats = -np.log(bdtrc(count - 1, len(wafers), FLAGGED) + 1e-300)
        signs.append(_Sign(nats / min(NATS, -0.9 * len(wafers) * np.log(FLAGGED)), *commonest))
    score = max((sign.ratio for sign in signs), default=0.0)
    # The most particular cause is given: a weak site also lowers the yield and flags wafers.
    causes = sorted(
        (s for s in signs if s.ratio > 1), key=lambda s: (_RANKS[s.reason], not s.place, -s.ratio)
    )
    cause = causes[0] if causes else _Sign(0, "", "")
    # A bin whose rate rises only along with the others is not the cause.
    wholes = (s for s in causes if s.bin == ALL and s.place == cause.place and s.surplus)
    cause = next((s for s in wholes if 0 < cause.surplus < CARRIES * s.surplus), cause)
    if cause.reason == "slots" and count:
        cause = cause._replace(pattern=signs[-1].pattern)
    return Lot(
        wafers.product[0],
        wafers.lot[0],
        wafers.step[0],
        len(wafers),
        count,
        float(score),
        bool(causes),
        *cause[1:5],
        dies_lost=int(verdicts.dies_lost.sum()),
        time=min(filter(None, wafers.time), default=""),
        rows=rows,
    )


_RANKS = {"site": 0, "slots": 1, "pattern": 2, "bin": 3, "yield": 4}


def _signs(wafers: Wafers, baselines: Baselines) -> Iterator[_Sign]:
    """From the wafers that lie on the lot's commonest frame."""
    found = list(grouped(wafers))
    match = baselines.match(max(found, key=lambda group: len(group.rows)))
    baseline = baselines.by_step[match.key] if match.key and baselines.knows_dies else None
    if baseline and match.product is not None:
        frame = baselines.products.frames[match.product]
    else:
        frame = Products.of(group.frame for group in found).frames[0]
    fitting = [group.rows for group in found if Products([frame]).find(group.frame)]
    wafers = wafers.take(np.concatenate(fitting))
    tallies = tallied(wafers, frame, np.zeros(len(wafers), int))
    layers = baseline.layers if baseline else {}
    stacks = _stacks(tallies, layers, frame)
    for (bin, tally), stack in zip(tallies.items(), stacks, strict=True):
        layer = layers.get(bin)
        yield stack
        yield from _slots(tally, wafers, bin)
        if baseline and baseline.has_rate(bin):
            due = np.array((tally.tested[0] * layer.rates).sum() if layer else 0)
            ratio = float(checks.rate_ratio(tally.failing.sum(), due, tally.dies.sum(), layer))
            surplus = float((tally.failing.sum() - due) / tally.dies.sum())
            yield _Sign(ratio, "bin" if bin else "yield", "Random", bin, surplus=surplus)
    yield from _sites(wafers)


def _stacks(
    tallies: dict[str, Tally], layers: Mapping[str, Layer], frame: Frame
) -> Iterator[_Sign]:
    """One for each bin. They are scanned together, since one alone is mostly overhead."""
    tested, none = tallies[ALL].tested, np.zeros(frame.dies.shape, np.float32)
    for bins in batched(tallies, max(1, scan.BATCH_CELLS // tested.size)):
        failed = np.concatenate([tallies[bin].failed for bin in bins])
        usual = np.stack([layers[bin].rates if bin in layers else none for bin in bins])
        planes = scan.Planes.of(tested.repeat(len(bins), axis=0), failed, usual)
        evidence = scan.strongest(planes, streaked=False).tolist()
        for at, (bin, nats) in enumerate(zip(bins, evidence, strict=True)):
            known = layers[bin].lot_clumping if bin in layers else 0
            ratio = nats / (max(STACK_NATS, BEYOND_USUAL * known) if known else NEW_STACK_NATS)
            pattern, place = "", ""
            if ratio > 1:
                own = scan.Planes(*(each[at, None] for each in planes))
                pattern, dies = scan.region(own, streaked=False)
                [place] = places.in_words([pattern], dies[None] * 1.0, frame.axes)
            yield _Sign(ratio, "pattern", pattern, bin, place)


def _slots(tally: Tally, wafers: Wafers, bin: str) -> Iterator[_Sign]:
    """Odd slots against even ones, which many tools send through different chambers."""
    slots = [re.search(r"([0-9]+)\D*$", name) for name in wafers.extra.get("slot", wafers.wafer)]
    parity = np.array([int(slot[1][-1]) % 2 if slot else -1 for slot in slots])
    even, odd = ((tally.failing / tally.dies)[parity == each] for each in (0, 1))
    if min(len(even), len(odd)) >= 3 and abs(odd.mean() - even.mean()) > MATTERS:
        noise = [max(root(r).var(ddof=1), np.mean(0.25 / tally.dies)) / len(r) for r in (even, odd)]
        t = (root(odd).mean() - root(even).mean()) / np.sqrt(sum(noise))
        ratio = _nats(abs(t), len(even) + len(odd) - 2) / NATS
        yield _Sign(
            ratio,
            "slots",
            "Random",
            bin,
            "odd slots" if t > 0 else "even slots",
            abs(odd.mean() - even.mean()),
        )


def _sites(wafers: Wafers) -> Iterator[_Sign]:
    """Each probe site against the others, wafer by wafer."""
    if (plane := wafers.planes.get("site")) is None or len(wafers) < 3:
        return
    dies, failing = np.zeros((2, len(wafers), len(plane.names) + 1))
    for row, cells in enumerate(wafers):
        sites = wafers.codes(row, "site")
        dies[row], failing[row] = (
            np.bincount(sites[cells > least], minlength=dies.shape[1]) for least in (OFF, PASS)
        )
    used = np.flatnonzero(dies[:, 1:].sum(axis=0)) + 1
    for site in used if len(used) > 1 else ():
        others = used[used != site]
        both = (dies[:, site] > 0) & (dies[:, others].sum(axis=1) > 0)
        own = failing[both, site] / dies[both, site]
        rest = failing[both][:, others].sum(axis=1) / dies[both][:, others].sum(axis=1)
        # Sites also differ through where they land, so a weak one must fail far more often.
        if both.sum() >= 3 and own.mean() > rest.mean() + max(
            MATTERS, 0.5 * rest.mean() * (1 - rest.mean()) ** 2
        ):
            gaps = root(own) - root(rest)
            noise = max(gaps.var(ddof=1), np.mean(0.25 / dies[both, site])) / len(gaps)
            ratio = _nats(gaps.mean() / np.sqrt(noise), len(gaps) - 1) / NATS
            yield _Sign(ratio, "site", "Stripes", place=f"site {plane.names[site - 1]}")


def _nats(t: float, freedom: int) -> float:
    return float(-np.log(stdtr(freedom, -t) + 1e-300))
