from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wmocc import Detector, Wafers
from wmocc.data.split import for_fitting, map_keys, split


def made(labels, seed=0, lots=None, side=8):
    maps = np.random.default_rng(seed).integers(1, 3, (len(labels), side, side))
    return Wafers.from_maps(maps, label=labels, lot=lots, wafer=range(len(labels)))


def sides(parts):
    return parts.train, parts.validation, parts.test


def test_the_papers_counts_follow_from_its_labels():
    counts = {"none": 147_431, "Loc": 3593, "Edge-Loc": 5189, "Edge-Ring": 9680, "Center": 4294}
    counts |= {"Scratch": 1193, "Random": 866, "Near-full": 149, "Donut": 555}
    parts = split(made([*Counter(counts).elements()]))
    assert np.abs(np.subtract([*map(len, sides(parts))], [117_944, 27_500, 27_506])).max() <= 1
    assert Counter(parts.validation.label)["Loc"] == 1796
    assert Counter(parts.test.label)["Loc"] == 1797


@given(st.integers(0, 1000), st.integers(1, 300), st.integers(1, 25), st.sampled_from([2, 3, 8]))
def test_nothing_straddles_and_no_defect_trains(seed, count, lot_size, side):
    rng = np.random.default_rng(seed)
    labels = ["none", *rng.choice(["none", "Loc", "Donut", ""], count - 1, p=[0.7, 0.1, 0.1, 0.1])]
    parts = split(made(labels, seed, np.arange(count) // lot_size, side))
    by_lot = not any("split by wafer" in note for note in parts.notes)
    assert parts.train.is_normal.all() and len(parts.train)
    for one, other in combinations(sides(parts), 2):
        assert not set(map_keys(one)) & set(map_keys(other))
        assert not (by_lot and set(one.lot) & set(other.lot))
    left_out = sum(int(note.split()[2]) for note in parts.notes if note.startswith("Left out"))
    assert sum(map(len, sides(parts))) + left_out == count - labels.count("")


def test_the_split_follows_its_seed_and_not_the_order_of_rows(wafers):
    def names(parts):
        return [list(zip(side.lot, side.wafer, strict=True)) for side in sides(parts)]

    shuffled = wafers.take(np.random.default_rng(0).permutation(len(wafers)))
    assert names(split(wafers)) == names(split(shuffled)) != names(split(wafers, seed=1))


def test_lots_stay_whole_unless_too_few_or_not_wanted(wafers):
    whole, by_wafer = split(wafers), split(wafers, by="wafer")
    assert not set(whole.train.lot) & set(whole.test.lot)
    assert set(by_wafer.train.lot) & set(by_wafer.test.lot)
    assert 0.78 < len(whole.train) / wafers.is_normal.sum() < 0.82
    assert "split by wafer" in split(wafers.take(slice(100))).notes[0]


def test_a_fit_uses_every_wafer_and_every_defect(wafers):
    unlabelled = replace(wafers, label=np.where(wafers.is_normal, "", wafers.label))
    train, held, _ = for_fitting(unlabelled, 0, "lot", teaching=True)
    assert len(train) + len(held) == 1500 and held.is_defective.sum() == 100
    train, held, _ = for_fitting(
        replace(wafers, product=np.full(1500, "P", object)), 0, "lot", False
    )
    assert train.is_normal.all() and held.is_defective.sum() == 300
    assert not set(train.lot) & set(held.take(held.is_normal).lot)


def test_a_defect_in_every_lot_still_gives_a_threshold_by_f1():
    labels = np.where(np.arange(1000) % 25 == 0, "Loc", "none")
    detector = Detector(steps=1).fit(made(labels, lots=np.arange(1000) // 25))
    assert detector.calibration_.rule == "best_f1"


def test_a_product_with_one_lot_is_not_held_out_whole():
    lots = np.arange(500) // 25
    wafers = replace(made([""] * 500, lots=lots), product=lots.astype(str).astype(object))
    train, held, _ = for_fitting(wafers, 0, "lot", teaching=True)
    assert len(set(train.product)) == 20 and len(held)
