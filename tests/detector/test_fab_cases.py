"""Each row of benchmarks/trust.py in small: simulated wafers, short fits, and so looser limits."""

import numpy as np
import pytest

import wmocc
from tests.support import cases, fits, patterns
from wmocc.data.split import split
from wmocc.synthesis import simulate

STEPS = 60


@pytest.fixture(scope="module")
def data():
    parts = split(simulate(8000, 0.3, families=["blob", "band", "ring", "arc"]), by="wafer")
    return fits.Sides(parts.train, parts.validation, parts.test)


@pytest.fixture(scope="module")
def clean(data):
    return cases.defaults(data, 0, steps=2 * STEPS)


def test_defaults(clean):
    assert clean["f1"] > 0.95 and clean["even f1"] > 0.95
    assert min(clean[name] for name in ("auroc", "blob", "band", "ring", "arc")) > 0.98


def test_a_requested_false_alarm_rate_holds(clean):
    assert clean["asked 0.01"] < 0.025 and 0.025 < clean["asked 0.05"] < 0.08


def test_patterns_that_wm811k_does_not_label(clean):
    assert min(clean[each.__name__] for each in patterns.FAB) > 0.85
    assert np.mean([clean[each.__name__] for each in patterns.INVENTED]) > 0.8


def test_very_small_and_very_large_grids(clean):
    assert max(clean["8 alarms"], clean["300 alarms"]) < 0.1
    assert min(clean["8 blob"], clean["300 blob"], clean["300 scratch"]) > 0.7


def test_hidden_defects_cost_little(data, clean):
    assert cases.dirty_labels(data, 0, steps=STEPS)["auroc"] > clean["auroc"] - 0.01


def test_no_labels(data):
    found = cases.no_labels(data, 0, steps=STEPS)
    assert found["f1"] > 0.92 and found["false_alarms"] < 0.05


def test_few_normals(data):
    assert cases.few_normals(data, 0, steps=STEPS)["f1"] > 0.94


def test_unseen_grids(data, clean):
    assert cases.unseen_grids(data, 0, steps=STEPS)["f1"] > clean["seen f1"] - 0.03


def test_a_signature_is_excused_on_its_own_product_alone(data):
    found = cases.signatures(data, 0, steps=STEPS)
    for kind in ("cluster", "row"):
        assert found[f"{kind} alarms"] < 0.1
        assert min(found[f"{kind} elsewhere"], found[f"{kind} recall"]) > 0.85


def test_a_real_detector_carries_over_to_other_data(real_data):
    real = fits.sides(real_data / "wm811k-labelled.parquet", False)
    detector = fits.fitted(real.train, real.calibration, steps=100)
    assert fits.judged(detector, real.judged)["f1"] > 0.96
    mixed = wmocc.read(real_data / "formats" / "MixedWM38-sample.npz")
    assert fits.judged(detector, mixed)["auroc"] > 0.99


def radius(cells):
    return np.hypot(*(np.indices(cells.shape) - 14.5))


@pytest.mark.parametrize("quirk", ["low yield", "failing rim"])
def test_a_fab_whose_normal_wafers_all_look_odd_is_still_learnt(quirk):
    rng = np.random.default_rng(0)
    place = (lambda cells: True) if quirk == "low yield" else (lambda cells: radius(cells) > 14)
    strength = 0.33 if quirk == "low yield" else 0.8
    normals = patterns.painted(patterns.plain(1300, 30), place, rng, strength)
    new, seen = normals.take(slice(300)), normals.take(slice(300, None))
    detector = wmocc.Detector(steps=STEPS, false_alarms=0.05).fit(seen)
    assert cases.flagged(detector, new) < 0.12
    assert cases.flagged(detector, patterns.with_pattern(new, patterns.blob, strength=1)) > 0.85


def test_an_untrained_model_without_labels_does_not_flag_everything(wafers):
    detector = wmocc.Detector(steps=1).fit(list(wafers))
    assert cases.flagged(detector, wafers.take(wafers.is_normal)) < 0.3
