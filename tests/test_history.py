"""Which flags make one excursion, and which tools are named."""

import numpy as np
import pytest
from scipy.stats import hypergeom

from tests.support import made_up
from wmocc import Wafers
from wmocc.history import excursions
from wmocc.history.tools import _tails


def found(spots, lots, days=None, extra=None, product=None, **verdicts):
    """For wafers that each fail at one die of a 9 x 9 grid, or at none."""
    maps = np.ones((len(spots), 9, 9), int)
    for cells, spot in zip(maps, spots, strict=True):
        if spot:
            cells[spot] = 2
    time = days and [str(np.datetime64("2026-01-01") + np.timedelta64(day, "D")) for day in days]
    wafers = Wafers.from_maps(maps, lot=lots, time=time, product=product, extra=extra or {})
    digest = made_up.digest(wafers, [bool(spot) for spot in spots], **verdicts)
    groups = excursions(digest.records)
    return groups, [sorted(int(digest.rows[lot][at]) for lot, at in g.wafers) for g in groups]


def test_place_bin_name_and_product_part_wafers():
    spots = [(0, 4), (1, 4), (0, 4), (8, 4), (0, 4), (0, 4), (0, 4), None]
    _, rows = found(
        spots,
        list("ABCDEFGH"),
        product=list("PPPPPPQP"),
        bin=["5", "5", "", "5", "7", "5", "5", ""],
        pattern=["Loc", "Edge-Loc+Loc", "Loc", "Loc", "Loc", "Scratch", "Loc", ""],
    )
    assert rows[0] == [0, 1, 2]
    assert sorted(rows[1:]) == [[3], [4], [5], [6]]


def test_a_quiet_spell_ends_an_excursion_but_not_its_kind():
    (later, earlier), rows = found([(0, 4)] * 5, list("ABCDE"), [0, 14, 29, 30, 40])
    assert rows == [[2, 3, 4], [0, 1]]
    assert (later.first, later.last, later.dies_lost) == ("2026-01-30", "2026-02-10", 3)
    assert later.kind == earlier.kind


def test_a_tool_is_named_only_if_the_products_other_lots_seldom_use_it():
    lots, product = np.repeat([f"L{n}" for n in range(60)], 2), np.repeat(["P", "Q"], [30, 90])
    extra = {
        "etcher": ["C"] * 6 + ["A", "A", "B", "B"] * 28 + ["A"] * 2,
        "card": list(product),  # rare among all lots, but all that the product has
        "tester": ["T1"] * 14 + ["T2"] * 106,
    }
    [group], _ = found([(0, 4)] * 6 + [None] * 114, list(lots), extra=extra, product=list(product))
    [tie] = group.tools
    assert tie == ("etcher", "C", (3, 3), (0, 12), pytest.approx(1 / 455))


def test_lots_picked_at_random_are_seldom_tied_to_a_tool():
    rng, lots, tied = np.random.default_rng(0), [f"L{n // 2}" for n in range(60)], 0
    for _ in range(100):
        extra = {f"tool {n}": list(rng.choice(list("ABCDEF"), 30).repeat(2)) for n in range(12)}
        [group], _ = found([(0, 4)] * 8 + [None] * 52, lots, extra=extra)
        tied += bool(group.tools)
    assert tied <= 2


@pytest.mark.parametrize("sizes", [(15, 3, 3), (10, 9, 6), (4000, 2, 700), (5, 5, 5)])
def test_tails_are_hypergeometric(sizes):
    assert _tails(*sizes) == pytest.approx(hypergeom(*sizes).sf(np.arange(-1, sizes[2])))
