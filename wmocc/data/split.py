"""The paper's split: normals 80/10/10, and each defect pattern half to validation, half to test."""

import hashlib
from dataclasses import dataclass

import numpy as np

from wmocc.data.maps import groups
from wmocc.data.wafers import NORMAL, Wafers
from wmocc.wording import count

TRAIN, VALIDATION, TEST, LEFT_OUT = range(4)
MIN_LOTS = 10


@dataclass(frozen=True)
class Split:
    train: Wafers  # never holds a labelled defect
    validation: Wafers
    test: Wafers
    spare: Wafers  # unlabelled wafers that share no lot or map with validation or test
    defect_share: float  # among all labelled wafers
    notes: list[str]


def split(wafers: Wafers, seed: int = 0, by: str = "lot") -> Split:
    """Split by the maps' content and `seed` alone, whatever the order of the rows.

    Where no wafer is labelled normal, the unlabelled ones take the normals' place.
    """
    keys, notes = map_keys(wafers, seed), []
    pool = wafers.is_normal if wafers.is_normal.any() else ~wafers.is_labelled
    rows = np.flatnonzero(pool | wafers.is_defective)
    labels = [NORMAL, *np.where(pool, NORMAL, wafers.label)[rows]]
    classes = np.unique_inverse(labels).inverse_indices
    normal, classes = classes[0], classes[1:]
    lots = wafers.lot[rows]
    named = len(set(lots[classes == normal]) - {""})

    sides = np.full(len(wafers), LEFT_OUT)
    by_lot = by == "lot" and named >= MIN_LOTS
    if by_lot:
        units = np.where(lots == "", keys[rows], [_key(lot.encode(), seed) for lot in lots])
        sides[rows] = _deal(units, classes, normal)
        by_lot = _is_usable(sides[rows], classes == normal)
    if not by_lot:
        sides[rows] = _deal(keys[rows], classes, normal)
        if by == "lot" and named:
            notes.append(f"Too few lots to keep each on one side ({named}): split by wafer.")

    if stranded := (stuck := (sides == TRAIN) & wafers.is_defective).sum():
        sides[stuck] = LEFT_OUT
        notes.append(f"Left out {count(stranded, 'defect')} whose lot or map is in training.")
    copies = np.zeros(len(wafers), bool)
    for side in (VALIDATION, TEST):
        copies |= (sides == side) & np.isin(keys, keys[sides < side])
    if copies.any():
        sides[copies] = LEFT_OUT
        notes.append(f"Left out {count(copies.sum(), 'wafer')} whose map is on another side too.")

    held = (sides == VALIDATION) | (sides == TEST)
    spare = ~pool & ~wafers.is_labelled & ~np.isin(keys, keys[held])
    if by_lot:
        held_lots = set(wafers.lot[held]) - {""}
        spare &= np.array([lot not in held_lots for lot in wafers.lot], bool)
    order = np.argsort(keys, kind="stable")
    train, validation, test, unused = (
        wafers.take(order[chosen[order]])
        for chosen in (sides == TRAIN, sides == VALIDATION, sides == TEST, spare)
    )
    share = wafers.is_defective.sum() / max(wafers.is_labelled.sum(), 1)
    return Split(train, validation, test, unused, float(share), notes)


def map_keys(wafers: Wafers, seed: int = 0) -> np.ndarray:
    """A 63-bit hash of each map, the same for copies of it."""
    keys = np.empty(len(wafers), np.int64)
    for rows, maps in wafers.trimmed_stacks():
        width = maps.shape[2].to_bytes(2)
        keys[rows] = [_key(width + each.tobytes(), seed) for each in maps]
    return keys


def fingerprint(wafers: Wafers) -> str:
    """A hash of all that a study depends on: maps, labels, lots and products."""
    digest = hashlib.sha256(map_keys(wafers).astype("<i8").tobytes())
    for column in (wafers.label, wafers.lot, wafers.product):
        digest.update("\0".join(column).encode())
    return digest.hexdigest()


def _key(content: bytes, seed: int) -> int:
    return int.from_bytes(hashlib.sha256(seed.to_bytes(8) + content).digest()[:8]) >> 1


def _deal(units: np.ndarray, classes: np.ndarray, normal: int) -> np.ndarray:
    """A side for each wafer. Wafers of one unit (a lot, or copies of a map) share a side."""
    _, unit = np.unique(units, return_inverse=True)  # hashes, so this order is a seeded shuffle
    counts = np.zeros((unit.max(initial=-1) + 1, max(classes.max(initial=0), normal) + 1), int)
    np.add.at(counts, (unit, classes), 1)
    normals = counts[:, normal]
    defects = counts.sum(axis=1) - normals
    sides = np.full(len(counts), TEST)

    # Defects in a training lot are of no use, so training takes the cleanest lots first.
    order = np.argsort(defects / (defects + normals), kind="stable")
    before = np.cumsum(normals[order]) - normals[order]
    fits = before + normals[order] / 2 <= 0.8 * normals.sum()
    sides[order[fits & (normals[order] > 0)]] = TRAIN

    # The rest go where their classes are short, the largest first. Test takes an odd one.
    rest = np.flatnonzero(sides != TRAIN)
    weights = 1 / np.maximum(counts[rest].sum(axis=0), 1)
    surplus = np.zeros(counts.shape[1], int)  # of test over validation
    for same_size in reversed(groups(counts[rest].sum(axis=1))):
        for each in rest[same_size]:
            if (surplus * weights) @ counts[each] > 0:
                sides[each] = VALIDATION
            surplus += counts[each] if sides[each] == TEST else -counts[each]
    return sides[unit]


def _is_usable(sides: np.ndarray, normal: np.ndarray) -> bool:
    """Whether whole lots left normals on every side, and any defects on both held-out sides."""
    return set(sides[normal]) == {TRAIN, VALIDATION, TEST} and (
        bool(normal.all()) or set(sides[~normal]) >= {VALIDATION, TEST}
    )
