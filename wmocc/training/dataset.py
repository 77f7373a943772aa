"""From wafers and their labels to what a fit takes."""

import logging
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from zlib import crc32

import numpy as np

from wmocc.data.baselines import Baselines
from wmocc.data.frames import Products, grouped
from wmocc.data.maps import groups, resized
from wmocc.data.patterns import PATTERNS, names_in, with_own
from wmocc.data.split import for_fitting, product_numbers
from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.runtime import canvas
from wmocc.settings import Settings, checked
from wmocc.training import ordinary
from wmocc.training.cleaning import Screening, kept, screen
from wmocc.training.prepared import SIDES, Defects, HeldOut, Normals, Prepared
from wmocc.verdicts.scorer import Exhibit
from wmocc.verdicts.survey import Survey
from wmocc.wording import count

log = logging.getLogger("wmocc")

ENOUGH_NORMALS = 1000  # a product with so many labelled ones does without its unlabelled wafers
MOST_CELLS = 80_000_000  # in the maps that a fit looks at
SAMPLE = 1024  # held-out wafers at each check along the way
ORDINARY = 300  # training wafers of each product that set its place on the common scale


def from_labels(wafers: Wafers, settings: Settings) -> tuple[Prepared, float, Wafers]:
    """Split and prepare whatever labels there are.

    Also gives their share of defects, and the wafers that are set aside as likely defective.
    """
    if wafers.is_defective.all():
        raise WmoccError("There is no normal or unlabelled wafer to learn from. Add some.")
    if not wafers.is_normal.any():
        log.info("No wafer is labelled normal, so the unlabelled ones stand in.")
    elif not settings.cleans:  # nothing would keep their defects out
        wafers = wafers.take(wafers.is_labelled)
    counted = wafers.is_labelled if 2 * wafers.is_labelled.sum() > len(wafers) else slice(None)
    share = float(wafers.is_defective[counted].mean())
    if len(used := wafers.take(_wanted(wafers))) < len(wafers):
        log.info(f"Using {len(used):,} of {len(wafers):,} wafers: enough of every product.")
    teaching = settings.learn_defects and settings.simulates
    train, validation, notes = for_fitting(used, settings.split_seed, settings.split_by, teaching)
    for note in notes:
        log.info(note)
    defects, train = train.take(train.is_defective), train.take(~train.is_defective)
    if len(train) < ENOUGH_NORMALS and settings.simulates:
        log.info(f"Only {count(len(train), 'wafer')} to train on: simulated normals fill in.")
    data, aside = _prepare(train, validation, defects, settings, False)
    return data, share, aside


def prepare(
    train: Wafers,
    validation: Wafers,
    backbone: str,
    simulated: bool = False,
    defects: Wafers | None = None,
) -> Prepared:
    """Lay out wafers that are split already. All of `train` is taken for normal or unlabelled."""
    defects = train.take(slice(0)) if defects is None else defects
    train = train.take(_wanted(train))
    return _prepare(train, validation, defects, checked({"backbone": backbone}), simulated)[0]


def _prepare(
    train: Wafers, validation: Wafers, defects: Wafers, settings: Settings, simulated: bool
) -> tuple[Prepared, Wafers]:
    # A few labelled normals among many unlabelled wafers are those that were flagged and reviewed.
    presuming = 2 * validation.is_normal.sum() < (~validation.is_defective).sum()
    unsure = ~validation.is_labelled & presuming
    pool = Wafers.concatenate([train, validation.take(unsure)])
    products = Products.of(group.frame for each in (pool, validation) for group in grouped(each))
    backbone, baselines = settings.backbone, Baselines(products)
    found = Screening(np.zeros(len(pool)), np.full(len(pool), ""))
    if conv := backbone == "conv":
        found = screen(pool, ordinary.learn(train, products), defects, settings.slips)
    harmless = found.labelling.lesson(settings.slips).harmless
    sound = kept(found.odds, found.patterns, harmless, settings.cleaning_odds)
    if conv:
        baselines = ordinary.learn(train, products, sound, found.findings)
    own, normal = slice(len(train)), validation.is_normal
    normal[unsure] = sound[len(train) :]

    numbers = product_numbers(train)
    # On the die grid a product weighs as the root of its count, so that rare ones count too.
    weights = np.bincount(numbers)[numbers] ** (-0.5 if conv else 0.0)
    normals = {
        side: Normals(sheets, weights[rows], found.odds[rows], found.patterns[rows])
        for side, (rows, sheets) in _by_side(Survey(train, baselines).sheets, backbone).items()
    }
    names = with_own(PATTERNS, defects.label)
    targets = names_in(defects.label, names)
    taught = _by_side(Survey(defects, baselines).sheets, backbone)

    usual = np.flatnonzero(sound[own]) if sound[own].any() else np.arange(len(train))
    usual = np.concatenate(
        [usual[rows[: ORDINARY if conv else 2 * SAMPLE]] for rows in groups(numbers[usual] * conv)]
    )
    held_out = HeldOut(
        Exhibit.of(Survey(validation, baselines, backbone), conv),
        _sample(normal, validation.is_defective),
        normal,
        validation.is_defective,
        int((normal & unsure).sum()),
    )
    data = Prepared(
        backbone,
        baselines,
        normals=normals,
        defects={side: Defects(sheets, targets[rows]) for side, (rows, sheets) in taught.items()},
        names=names,
        ordinary=Exhibit.of(Survey(train.take(usual), baselines, backbone), conv),
        held_out=held_out,
        simulated=simulated,
        labelling=found.labelling if names == PATTERNS else replace(found.labelling, novelty=1),
    )
    return data, pool.take(~sound)


def _wanted(wafers: Wafers) -> np.ndarray:
    """The rows worth a fit's time: of a common product only some lots, labelled ones first."""
    sizes, chosen = wafers.shapes.prod(axis=1), []
    lots = np.array([crc32(lot.encode()) for lot in wafers.lot], int)
    for rows in groups(2 * product_numbers(wafers) + wafers.is_defective):
        labelled = wafers.label[rows] != ""
        order = np.lexsort((lots[rows], ~labelled))
        chosen.append(rows[order[: labelled.sum() if labelled.sum() >= ENOUGH_NORMALS else None]])
    cells = [sizes[rows].cumsum() for rows in chosen]
    limits = range(100, max(map(len, chosen), default=0))
    most = limits.start + bisect_left(
        limits, MOST_CELLS, key=lambda n: sum(each[min(n, len(each)) - 1] for each in cells)
    )
    return np.sort(np.concatenate([rows[:most] for rows in chosen]))


def _sample(normal: np.ndarray, defective: np.ndarray) -> np.ndarray:
    """Up to half of `SAMPLE` from each class, so that a few defects are all in it."""
    found, rng = np.zeros(len(normal), bool), np.random.default_rng(0)
    for each in (normal, defective):
        found[rng.permutation(np.flatnonzero(each))[: SAMPLE // 2]] = True
    return found


def _by_side(stacks: Iterable[canvas.Stack], backbone: str) -> dict[int, canvas.Stack]:
    parts: dict[int, list[canvas.Stack]] = {}
    for rows, sheets in stacks:
        if backbone != "conv":
            laid = canvas.for_scoring(sheets, backbone)
        else:
            height, width = np.minimum(sheets.shape[2:], SIDES[-1])
            side = min(side for side in SIDES if side >= max(height, width))
            laid = canvas.padded(resized(sheets, height, width), side, side)
        parts.setdefault(laid.shape[2], []).append((rows, laid))
    return {side: canvas.joined(parts[side]) for side in sorted(parts)}
