"""Learn baselines from a history, so that what only some lots did never becomes ordinary."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from wmocc.data.baselines import ALL, Baseline, Baselines, Layer, root
from wmocc.data.frames import Frame, Products
from wmocc.data.maps import depth, radius
from wmocc.data.wafers import Wafers
from wmocc.verdicts import scan
from wmocc.verdicts.checks import Findings
from wmocc.verdicts.survey import Survey
from wmocc.verdicts.tallies import Tally, tallied

SEVERAL = 3  # lots, or most if there are more, must show a thing for it to be ordinary
LOT_SIZE = 25  # wafers with no lot name are taken to come in lots of this size
FEWEST_WAFERS, FEWEST_UNCLEANED = 5, 20
DEAD = 0.75  # no product ordinarily loses this share of its dies
STEADY = 0.7  # how often a die fails to be a signature before the wafers are cleaned
VOUCHED = 0.75  # the quantile of labelled normals' evidence for a pattern that counts as usual


def learn(
    wafers: Wafers,
    products: Products,
    kept: np.ndarray | None = None,
    findings: Findings | None = None,
) -> Baselines:
    """From the wafers that cleaning has `kept`, whose checks gave `findings`; or else from all.

    Before cleaning, wafers with no lot name are trusted less. A process fault may fill a set of
    them, but unlike a signature it hugs the rim or wanders from wafer to wafer.
    """
    by_step = {}
    for key, every in _by_step(Survey(wafers, Baselines(products))):
        rows = every if kept is None else every[kept[every]]
        if len(rows) < (FEWEST_UNCLEANED if kept is None else FEWEST_WAFERS):
            continue
        frame, lot = products.frames[key[0]], _lots(wafers.lot[rows])
        nameless, several = "" in wafers.lot[rows], lot.max() + 1 >= SEVERAL
        own, layers = findings and findings.take(np.isin(findings.row, every)), {}
        for bin, tally in tallied(wafers.take(rows), frame, lot).items():
            layer = _layer(tally, lot, frame, wary=nameless and kept is None)
            if own is not None:
                nats = own.clumping(bin, len(wafers))
                layer = replace(layer, clumping=_clumping(wafers, nats, every, rows, lot))
                if several and not nameless:
                    stacks = scan.strongest(tally.planes(layer.rates), streaked=False)
                    layer = replace(layer, lot_clumping=float(_agreed(stacks)))
            layers[bin] = layer
        if layers[ALL].level < DEAD:
            by_step[key] = Baseline(len(rows), int(lot.max()) + 1, layers)
    return Baselines(products, by_step)


def _clumping(
    wafers: Wafers, nats: np.ndarray, every: np.ndarray, kept: np.ndarray, lot: np.ndarray
) -> float:
    """A product's usual evidence for a pattern: what its lots agree on, or labels vouch for."""
    usual = _agreed(_medians(nats[kept], lot)) if lot.max() + 1 >= SEVERAL else 0
    if len(labelled := every[wafers.label[every] != ""]) >= 0.5 * len(every):
        usual = max(usual, np.quantile(nats[labelled], VOUCHED))
    return float(usual)


def _by_step(survey: Survey) -> Iterator[tuple[tuple[int, str], np.ndarray]]:
    rows: dict[tuple[int, str], list[np.ndarray]] = {}
    for group, match in survey.groups:
        if match.product is not None:
            rows.setdefault((match.product, group.step), []).append(group.rows)
    return ((key, np.sort(np.concatenate(rows[key]))) for key in sorted(rows))


def _lots(names: np.ndarray) -> np.ndarray:
    """A number from 0 for each wafer's lot."""
    lot, nameless = np.unique(names, return_inverse=True)[1], names == ""
    if nameless.any():
        lot[nameless] = -(np.arange(nameless.sum()) % ceil(nameless.sum() / LOT_SIZE))
    return lot - lot.min()


def _agreed(values: np.ndarray) -> np.ndarray:
    """The highest value that several lots reach, and most of them. Lots are the first axis."""
    place = max(len(values) - max(SEVERAL, len(values) // 2 + 1), 0)
    return np.partition(values, place, axis=0)[place]


def _medians(values: np.ndarray, lot: np.ndarray) -> np.ndarray:
    """Each lot's median."""
    counts = np.bincount(lot)
    return values[np.lexsort((values, lot))][counts.cumsum() - counts + (counts - 1) // 2]


def _layer(tally: Tally, lot: np.ndarray, frame: Frame, wary: bool) -> Layer:
    roots, lots = root(tally.failing / tally.dies), len(tally.tested)
    centre = float(np.median(roots) if lots > SEVERAL else _agreed(_medians(roots, lot)))
    level = max(np.sin(centre) ** 2, 1e-5)
    seen = (1.4826 * np.median(np.abs(roots - centre))) ** 2 - np.median(0.25 / tally.dies)
    # Few lots say little of how lots differ: real ones differ by half of the rate and more.
    variance = max(seen, 0) * (1 + 1 / lots) + (0.5 * np.sqrt(level) * (1 - level) / lots) ** 2

    rates = np.full(frame.dies.shape, level)
    if lots >= SEVERAL:
        shaped = _die_rates(tally, level)
        if wary:
            inner = depth(*frame.dies.shape) > scan.RIM / 2
            rates = np.where(
                inner & (shaped > max(STEADY, 1.5 * level)), shaped, np.median(shaped[frame.dies])
            )
        else:
            rates = shaped
        short = level - rates[frame.dies].mean()  # medians of small counts run low
        room = (rates * (1 - rates))[frame.dies].mean()
        rates = (rates + short * rates * (1 - rates) / max(room, 1e-9)).clip(1e-6, 1)
    return Layer(rates.astype(np.float32), float(level), float(np.sqrt(variance)))


def _die_rates(tally: Tally, level: float) -> np.ndarray:
    """Each ring's rate, raised on the dies that stand out from their ring, less a mild rim."""
    shape = tally.tested.shape[1:]
    deep = depth(*shape)
    ring = np.where(deep < scan.RIM, deep.clip(0), scan.RIM + 5 * radius(*shape) ** 2).astype(int)
    members = ring.ravel()[:, None] == np.arange(ring.max() + 1)
    failed, tested = (
        each.reshape(len(each), -1).astype(np.float32) @ members
        for each in (tally.failed, tally.tested)
    )
    smooth = _agreed((failed + 2) / (tested + 2 / level))[ring]
    own = _agreed(tally.failed / np.maximum(tally.tested, 1, dtype=np.float32))
    noise = 1.6 * (smooth + 0.01) * (1 - smooth) / np.maximum(tally.tested.sum(axis=0), 1)
    above = (own - smooth).clip(1e-9)
    rates = smooth + above * (1 - 9 * noise / above**2).clip(0)
    # The network expects a rim that fails a little more. To excuse it again would hide edge rings.
    mild = (0.08 + 1.2 * min(level, 0.25)) * (1 - level) + 1e-6
    kept = ((rates - level) / mild - 1).clip(0, 1)
    return np.where((deep < scan.RIM) & (rates > level), level + kept * (rates - level), rates)
