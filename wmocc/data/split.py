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
    defect_share: float  # among all labelled wafers
    notes: list[str]


def split(wafers: Wafers, seed: int = 0, by: str = "lot") -> Split:
    """Split the labelled wafers by the maps' content and `seed` alone, whatever their order."""
    wafers = wafers.take(wafers.is_labelled)
    keys = map_keys(wafers, seed)
    sides, notes = _sides(keys, wafers.label, wafers.lot, seed, by)
    if stranded := (stuck := (sides == TRAIN) & wafers.is_defective).sum():
        sides[stuck] = LEFT_OUT
        notes.append(f"Left out {count(stranded, 'defect')} whose lot or map is in training.")
    train, validation, test = _parts(wafers, keys, sides, notes)
    return Split(train, validation, test, float(wafers.is_defective.mean()), notes)


def for_fitting(
    wafers: Wafers, seed: int, by: str, teaching: bool
) -> tuple[Wafers, Wafers, list[str]]:
    """The wafers to train on, those that choose the threshold, and notes. None is kept for a test.

    Unlabelled wafers go as normals do. If `teaching`, two thirds of the defects are trained on.
    """
    keys, defective = map_keys(wafers, seed), wafers.is_defective
    sides, notes = _sides(keys, np.where(defective, wafers.label, NORMAL), wafers.lot, seed, by)
    sides = sides.clip(max=VALIDATION)
    # Whole lots cannot be spared from a product that has few, nor from a few reviewed wafers.
    scarce = wafers.is_normal & (2 * wafers.is_normal.sum() < (~defective).sum())
    for rows in groups(product_numbers(wafers)):
        held = sides[rows] == VALIDATION
        lots = set(wafers.lot[rows[~held]])
        scarce[rows] |= len(lots) < MIN_LOTS // 2 and bool(
            set(wafers.lot[rows[held]]) - lots - {""}
        )
    sides[scarce] = np.where(keys[scarce] % 5, TRAIN, VALIDATION)
    ranks = np.unique_inverse(keys[defective]).inverse_indices
    sides[defective] = np.where((ranks % 3 > 0) & teaching, TRAIN, VALIDATION)
    if not (sides == TRAIN)[~defective].any():
        sides[~defective] = TRAIN
    train, validation, _ = _parts(wafers, keys, sides, notes)
    return train, validation, notes


def product_numbers(wafers: Wafers) -> np.ndarray:
    """One number for each step of a named product, and else for each shape of map."""
    numbers: dict[object, int] = {}
    traits = zip(wafers.product, map(tuple, wafers.shapes.tolist()), wafers.step, strict=True)
    return np.array([numbers.setdefault((p or g, s), len(numbers)) for p, g, s in traits], int)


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


def _sides(
    keys: np.ndarray, labels: np.ndarray, lots: np.ndarray, seed: int, by: str
) -> tuple[np.ndarray, list[str]]:
    classes = np.unique_inverse([NORMAL, *labels]).inverse_indices
    normal, classes = classes[0], classes[1:]
    named = len(set(lots[classes == normal]) - {""})
    if by == "lot" and named >= MIN_LOTS:
        units = np.where(lots == "", keys, [_key(lot.encode(), seed) for lot in lots])
        if _is_usable(sides := _deal(units, classes, normal), classes == normal):
            return sides, []
    note = f"Too few lots to keep each on one side ({named}): split by wafer."
    return _deal(keys, classes, normal), [note] if by == "lot" and named else []


def _parts(wafers: Wafers, keys: np.ndarray, sides: np.ndarray, notes: list[str]) -> list[Wafers]:
    """Each side in order of key, less the maps that an earlier side has too."""
    copies = np.zeros(len(wafers), bool)
    for side in (VALIDATION, TEST):
        copies |= (sides == side) & np.isin(keys, keys[sides < side])
    if copies.any():
        notes.append(f"Left out {count(copies.sum(), 'wafer')} whose map is on another side too.")
    order = np.argsort(keys, kind="stable")
    return [wafers.take(order[((sides == s) & ~copies)[order]]) for s in (TRAIN, VALIDATION, TEST)]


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
