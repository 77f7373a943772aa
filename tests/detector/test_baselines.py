"""What a detector learns to be ordinary, and what it never does. Each case has its control."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support import fab, faint, patterns
from tests.support.fab import lots
from wmocc import Detector, Wafers

SENSOR, DRIVER, RAMP = fab.PRODUCTS
QUICK = {"steps": 4}  # baselines and statistics need no training


def edited(wafers, change, **fields):
    """With other maps, and so without bins."""
    known = {name: getattr(wafers, name) for name in ("product", "lot", "wafer", "corner")}
    return Wafers.from_maps([change(each.copy()) for each in wafers], **known | fields)


def with_blob(cells):
    cells[10:19, 12:21] = 2
    return cells


def without_top(cells):
    cells[:3] = 0
    return cells


@pytest.fixture(scope="module")
def fitted():
    return Detector(**QUICK).fit(fab.history(lots=8))


@pytest.fixture(scope="module")
def builtin():
    return Detector.load("builtin")


def test_a_low_yield_is_ordinary_only_where_the_baseline_says_so(fitted, builtin):
    sound = lots(RAMP, 3, 900)
    assert fitted.predict(sound).mean() < 0.03 < 0.5 < builtin.predict(sound).mean()


def test_one_false_alarm_rate_holds_on_every_product(fitted):
    cut = fitted.threshold_for(0.1)
    for product in fab.PRODUCTS:
        assert 0.02 < np.mean(fitted.decision_function(lots(product, 8, 900)) > cut) < 0.2


@pytest.mark.parametrize(
    ("product", "problem", "reason", "bin"),
    [
        (SENSOR, "yield drop", ["yield"], ""),
        (DRIVER, "odd slots", ["bin"], "12"),
        (DRIVER, "ring in one bin", ["bin", "pattern"], "20"),
    ],
)
def test_yield_and_bins_are_judged_and_named(fitted, product, problem, reason, bin):
    wafers = fab.lot(product, "new", problem)
    bad, found = fab.is_bad(wafers), fitted.verdicts(wafers)
    assert found.defective[bad].mean() > 0.9 and found.defective[~bad].sum() <= 1
    assert np.mean(np.isin(found.reason, reason)[bad] & (found.bin == bin)[bad]) > 0.7
    assert np.median(found.dies_lost[bad]) > 20
    assert np.array_equal(found.score, fitted.decision_function(wafers))


def test_without_statistics_those_go_unseen():
    wafers = fab.lot(SENSOR, "new", "yield drop")
    assert Detector(statistics=False, **QUICK).fit(lots(SENSOR, 4)).predict(wafers).sum() <= 1


@pytest.mark.parametrize(
    ("shape", "side"),
    [
        *((shape, 60) for shape in faint.SHAPES),
        (faint.cloud, 300),
        (faint.ring, 300),
        (faint.streak, 120),
    ],
)
def test_faint_patterns_are_caught(builtin, shape, side):
    product = fab.Product("FINE", side, side, 0.015, 0.1)
    calm = fab.lot(product, "calm", count=12)
    found = builtin.verdicts(faint.planted(calm, shape))
    assert found.defective.mean() > 0.8 and builtin.predict(calm).sum() <= 1


def test_an_unknown_product_or_step_is_scored_without_a_baseline(fitted):
    wafers = fab.lot(fab.Product("NEW", 33, 45, 0.05, 0.1), "new", "plain pattern")
    found = fitted.verdicts(wafers)
    assert not found.has_baseline.any() and np.array_equal(found.defective, fab.is_bad(wafers))
    assert fitted.verdicts(fab.lot(DRIVER, "new")).has_baseline.all()


def test_each_step_has_its_own_baseline():
    steps = [
        replace(lots(replace(DRIVER, loss=loss), 4), step=np.full(100, step, object))
        for step, loss in (("CP1", 0.02), ("CP2", 0.15))
    ]
    detector = Detector(**QUICK).fit(Wafers.concatenate(steps))
    assert detector.predict(steps[1]).mean() < 0.05
    assert detector.predict(replace(steps[1], step=steps[0].step)).mean() > 0.95


@pytest.mark.parametrize("tested", ["top", "sample"])
def test_partial_wafers_are_judged_on_their_tested_dies(fitted, tested):
    wafers = fab.lot(DRIVER, "new", "plain pattern", tested=tested)
    bad, found = fab.is_bad(wafers), fitted.verdicts(wafers)
    assert found.defective[bad].mean() > 0.9 and found.defective[~bad].sum() <= 1
    assert found.coverage == pytest.approx(wafers.counts()[0] / DRIVER.grid()[2].sum())
    heat, cells = fitted.explain(wafers)[1], wafers[1]
    assert heat[cells == 2].max() > 0.5 and not heat[cells < 2].any()


@pytest.mark.parametrize(
    "keeps", [lambda y, x: (y % 2 == 0) & (x % 2 == 0), lambda y, x: (y * 40 + x + y // 3) % 4 == 0]
)
def test_a_sampled_pattern_shows_with_no_baseline(builtin, keeps):
    sound = patterns.plain(30, 40)
    blobs = patterns.painted(
        sound, lambda cells: np.hypot(*(np.indices(cells.shape) - 15)) < 7, np.random.default_rng(0)
    )
    sampled = (
        builtin.predict([cells * keeps(*np.indices(cells.shape)) for cells in each])
        for each in (sound, blobs)
    )
    assert next(sampled).sum() <= 1 and next(sampled).all()


@pytest.mark.parametrize("named", [True, False])
def test_coverage_of_an_unknown_product_goes_by_the_input(builtin, named):
    whole, small = fab.lot(DRIVER, "A", count=2), fab.lot(RAMP, "B", count=2)
    parts = [fab.lot(DRIVER, "C", tested=tested, count=2) for tested in ("top", "sample")]
    wafers = Wafers.concatenate([*parts, small, whole])
    wafers = wafers if named else replace(wafers, product=np.full(8, "", object))
    dies = wafers.counts()[0]
    expected = dies / np.where(wafers.lot == "B", dies[4], dies[-1])
    pieces = (wafers.take(slice(row, row + 1)) for row in range(8))
    assert builtin.verdicts_in(pieces).coverage == pytest.approx(expected)


@pytest.mark.parametrize("bare", [False, True])
def test_a_signature_stays_on_its_dies_and_its_product(tmp_path, builtin, bare):
    fields = {"corner": (np.nan, np.nan), "product": None} if bare else {}
    Detector(**QUICK).fit(edited(lots(DRIVER, 4), with_blob, **fields)).save(tmp_path)
    detector, new = Detector.load(tmp_path), edited(lots(DRIVER, 1, 900), with_blob, **fields)
    assert "a signature of 81 dies" in detector.baselines_.describe()[0]
    assert builtin.predict(new).all() and detector.predict(new).sum() <= 1
    assert detector.predict(edited(new, without_top)).sum() <= 1
    assert detector.predict(edited(new, lambda cells: cells[::-1, ::-1])).all()
    assert bare or detector.predict(replace(new, product=np.full(25, "OTHER", object))).all()


@pytest.mark.parametrize(
    ("affected", "sound", "named"), [(1, 3, True), (1, 0, False), (3, 125, True)]
)
def test_an_excursion_never_becomes_normal(affected, sound, named):
    parts = [
        edited(lots(DRIVER, affected), with_blob),
        edited(lots(DRIVER, 5, 50), np.copy).take(slice(sound)),
    ]
    history = Wafers.concatenate(parts)
    detector = Detector(steps=30).fit(
        history if named else replace(history, lot=np.full(25, "", object))
    )
    assert detector.predict(edited(lots(DRIVER, 1, 900), with_blob)).all()
    assert len(detector.set_aside_) >= 25 * affected


def test_a_clean_wafer_shows_no_heat(builtin):
    wafers = fab.lot(DRIVER, "new", "plain pattern")
    hottest, bad = np.array([heat.max() for heat in builtin.explain(wafers)]), fab.is_bad(wafers)
    assert hottest[bad].min() > 0.8 and hottest[~bad].max() < 0.2


def test_fit_sums_up_many_products_in_a_few_lines():
    wafers = patterns.plain(300, 20)
    wafers = replace(wafers, product=(np.arange(300) // 10).astype(str).astype(object))
    lines = Detector(steps=1).fit(wafers).baselines_.describe()
    assert len(lines) == 21 and "smaller baselines" in lines[-1] and "yield 9" in lines[0]


@pytest.mark.parametrize(
    ("product", "problem", "reason", "place"),
    [
        (SENSOR, "faint spot", "pattern", "mid-radius, 7 o'clock"),
        (RAMP, "faint spot", "pattern", "mid-radius, 7 o'clock"),
        (DRIVER, "odd slots", "slots", "odd slots"),
        (DRIVER, "weak site", "site", "site 4"),
        (DRIVER, "", "", ""),
    ],
)
def test_a_lot_is_judged_by_its_stack_slots_and_sites(fitted, product, problem, reason, place):
    [lot] = fitted.lots(fab.lot(product, "new", problem))
    assert (lot.defective, lot.reason, lot.place) == (bool(problem), reason, place)
    assert problem != "faint spot" or (lot.flagged <= 3 and lot.bin == "8")


def test_a_lot_that_loses_dies_in_every_bin_names_none(fitted):
    wafers = fab.lot(replace(SENSOR, loss=0.08, swing=0), "new")
    [lot] = fitted.lots(wafers)
    assert (lot.reason, lot.bin) == ("yield", "")
