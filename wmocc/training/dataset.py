"""Training and validation wafers as plain arrays: made once, shared by every trial."""

import logging
from dataclasses import dataclass

import numpy as np

from wmocc.data.maps import resized
from wmocc.data.signatures import Signatures
from wmocc.data.split import split
from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.model import canvas
from wmocc.settings import Settings
from wmocc.wording import count

log = logging.getLogger("wmocc")

ENOUGH_NORMALS = 1000  # with fewer labelled ones to train on, unlabelled wafers join them
SIDES = (16, 32, 48, 64, 96, 128)  # a training batch is a square of one of these sides
SAMPLE = 2048

Stacks = list[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Bucket:
    maps: np.ndarray  # (n, side, side) uint8
    products: np.ndarray  # (n,) a number for each product


@dataclass(frozen=True)
class Prepared:
    backbone: str
    signatures: Signatures
    buckets: dict[int, Bucket]
    train_sample: Stacks
    validation: Stacks
    validation_sample: Stacks  # rows count within the whole validation split
    normal: np.ndarray  # for each validation wafer, whether it is labelled normal
    defective: np.ndarray
    labelled: bool  # whether most training wafers are labelled normal
    simulated: bool


def from_labels(wafers: Wafers, settings: Settings) -> tuple[Prepared, float]:
    """Split and prepare whatever labels there are. Also gives their share of defects."""
    if wafers.is_defective.all():
        raise WmoccError("There is no normal or unlabelled wafer to learn from. Add some.")
    parts = split(wafers, settings.split_seed, settings.split_by)
    train, unlabelled = parts.train, (~wafers.is_labelled).sum()
    for note in parts.notes:
        log.info(note)
    if not wafers.is_normal.any():
        log.info(f"No wafer is labelled normal: learning from {count(len(train), 'wafer')}.")
    elif len(parts.spare) and len(train) < ENOUGH_NORMALS and settings.cleans:
        train = Wafers.concatenate([train, parts.spare])
        log.info(f"{len(parts.spare):,} of {unlabelled:,} unlabelled wafers join training.")
    elif unlabelled:
        log.info(f"Left out {count(unlabelled, 'unlabelled wafer')}.")
    if len(train) < ENOUGH_NORMALS and settings.simulates:
        log.info(f"Only {count(len(train), 'wafer')} to train on: simulated normals fill in.")
    return prepare(train, parts.validation, settings.backbone), parts.defect_share


def prepare(train: Wafers, validation: Wafers, backbone: str, simulated: bool = False) -> Prepared:
    """Learn the products' signatures from `train`, and lay both sets out for `backbone`."""
    signatures = Signatures.learn(train) if backbone == "conv" else Signatures()

    def stacks(wafers: Wafers, limit: int) -> Stacks:
        chosen = np.random.default_rng(0).permutation(len(wafers))[:limit]
        found = canvas.scoring_stacks(wafers.take(chosen), backbone, signatures)
        return [(chosen[rows], maps) for rows, maps in found]

    return Prepared(
        backbone,
        signatures,
        _buckets(train, backbone, signatures),
        stacks(train, SAMPLE),
        stacks(validation, len(validation)),
        stacks(validation, SAMPLE // 2),
        validation.is_normal,
        validation.is_defective,
        bool(2 * train.is_normal.sum() > len(train)),
        simulated,
    )


def _buckets(train: Wafers, backbone: str, signatures: Signatures) -> dict[int, Bucket]:
    numbers: dict[tuple[object, ...], int] = {}
    parts: dict[int, Stacks] = {}
    for rows, maps in signatures.masked_stacks(train):
        product = numbers.setdefault((train.product[rows[0]], *maps.shape[1:]), len(numbers))
        if backbone == "linear":
            laid = canvas.for_scoring(maps, backbone)
        else:
            height, width = np.minimum(maps.shape[1:], SIDES[-1])
            side = min(side for side in SIDES if side >= max(height, width))
            laid = canvas.padded(resized(maps, height, width), side, side)
        parts.setdefault(laid.shape[1], []).append((laid, np.full(len(laid), product)))
    return {side: Bucket(*canvas.joined(parts[side])) for side in sorted(parts)}
