"""Labels teach the detector, in both directions."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.support import fab, patterns
from tests.support.fab import lots
from wmocc import Detector, Wafers
from wmocc.training import prepare
from wmocc.training.lessons import Labelling

SENSOR, DRIVER, _ = fab.PRODUCTS
STEPS = 400


def marked(wafers, place, label, strength=0.85):
    wafers = patterns.painted(replace(wafers, planes={}), place, np.random.default_rng(0), strength)
    return replace(wafers, label=np.full(len(wafers), label, object))


def band(cells):
    return abs(np.hypot(*(np.indices(cells.shape) - 19)) - 11) < 1.3


def pin_marks(cells, rng=np.random.default_rng(0)):  # noqa: B008
    """Four dies around a gap, anywhere: too few and too far apart for any generator's defect."""
    y, x = np.indices(cells.shape) - rng.integers(15, 40, 2)[:, None, None]
    return (abs(y) + abs(x) == 2) & (y * x == 0)


@pytest.fixture(scope="module")
def history():
    return replace(lots(DRIVER, 12), planes={})


def test_twenty_marks_make_a_pattern_harmless_and_keep_other_catches(history, tmp_path):
    harmless, new = (
        marked(w, band, "none")
        for w in (lots(DRIVER, 1, 100).take(slice(20)), lots(DRIVER, 4, 800))
    )
    unmarked = replace(harmless, label=np.full(20, "", object))
    assert Detector(steps=4).fit(Wafers.concatenate([history, unmarked])).predict(new).all()
    Detector(steps=STEPS).fit(Wafers.concatenate([history, harmless])).save(tmp_path)
    detector = Detector.load(tmp_path)
    assert detector.predict(new).mean() <= 0.05
    for problem in ("plain pattern", "excursion", "yield drop"):
        wafers = replace(lots(DRIVER, 1, 901, problem), planes={})
        assert detector.predict(wafers)[fab.is_bad(wafers)].mean() > 0.85, problem


def test_a_missed_kind_is_learnt_and_gets_the_fabs_own_name():
    past, missed, new, sound = (
        lots(SENSOR, *each) for each in [(12, 0), (1, 100), (2, 900), (4, 910)]
    )
    missed, new = (
        marked(each, pin_marks, "Pin marks", 1) for each in (missed.take(slice(20)), new)
    )
    assert Detector.load("builtin").predict(new).mean() < 0.1
    detector = Detector().fit(Wafers.concatenate([past, missed]))
    found = detector.verdicts(new)
    assert found.defective.mean() > 0.8 and detector.predict(sound).mean() < 0.06
    assert np.mean(["Pin marks" in each for each in found.pattern]) > 0.7


def test_labelling_the_history_loses_no_catches():
    past, later = fab.history(lots=12, products=[DRIVER]), fab.later(products=[DRIVER])
    bad = fab.is_bad(later)
    without, labelled = (
        Detector(steps=60).fit(each).predict(later) for each in (past, fab.labelled(past))
    )
    assert labelled[bad].sum() >= without[bad].sum() - 2 and labelled[~bad].mean() < 0.03


def test_labels_speed_training_up_only_as_far_as_they_are_news():
    past, plain = (
        replace(w, planes={}) for w in (lots(SENSOR, 4), lots(SENSOR, 1, 50, "excursion"))
    )
    known = replace(plain, label=np.full(len(plain), "Edge-Loc", object))
    missed = marked(lots(SENSOR, 1, 100), pin_marks, "Loc", 1)
    renamed = replace(known, label=np.full(len(plain), "Etch", object))
    found = (prepare(past, past, "conv", defects=each) for each in (known, missed, renamed))
    assert [each.labelling.lesson(0.04).news for each in found] == [0, 1, 1]


def test_a_few_labelled_defects_do_not_turn_slips_into_harmless_patterns():
    slips, few = Counter(Center=90, Loc=110, Scratch=30), Counter(Center=9, Loc=12, Scratch=2)
    allowances = {name: {} for name in [*slips, "Donut"]}
    assert Labelling(10_000, slips, few, allowances).lesson(0.04).harmless == []
    singled_out = Labelling(10_000, slips + Counter(Donut=200), few, allowances)
    assert singled_out.lesson(0.04).harmless == ["Donut"]


def test_a_trial_can_obey_a_pattern_that_the_default_takes_for_slips(history):
    normals = replace(history, label=np.full(len(history), "none", object))
    rare, new = (
        marked(w, band, "none")
        for w in (lots(DRIVER, 1, 100).take(slice(10)), lots(DRIVER, 2, 800))
    )
    data = prepare(Wafers.concatenate([normals, rare]), normals.take(slice(50)), "conv")
    usual, obedient = (
        Detector(**each).fit_prepared(data)
        for each in ({"steps": 40}, {"steps": STEPS, "slips": 0.01})
    )
    assert usual.predict(new).mean() > 0.9 and obedient.predict(new).mean() < 0.2
