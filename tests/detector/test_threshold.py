import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from wmocc.evaluation import metrics
from wmocc.settings import Settings
from wmocc.verdicts import thresholds
from wmocc.verdicts.calibration import Calibration, choose_rule


@st.composite
def scored(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    defective = np.r_[True, False, rng.random(draw(st.integers(0, 25))) < 0.4]
    return (rng.normal(size=len(defective)) + defective).round(1), defective


def f1(scores, defective, cut, share):
    return metrics.summary(scores, defective, cut, share)["f1"]


@given(scored(), st.floats(0.05, 0.95))
def test_no_threshold_beats_the_best(case, share):
    scores, defective = case
    cut = metrics.best_f1(scores, defective, share)
    weights = np.where(defective, share / defective.sum(), (1 - share) / (~defective).sum())
    best = f1_score(defective, scores > cut, sample_weight=weights)
    assert best == pytest.approx(max(f1(*case, other, share) for other in [-99, *scores]))


@given(scored())
def test_stepping_matches_the_papers_walk(case):
    scores, defective = case
    train = np.random.default_rng(0).normal(size=50)
    place = 0
    while (scores[~defective] > train.mean() + 0.1 * train.std() * place).any():
        place += 1
    walk = train.mean() + 0.1 * train.std() * np.arange(place, -100, -1)
    cut = thresholds.stepping(train, scores, defective, 0.464)
    assert np.isclose(walk, cut).any()
    assert f1(*case, cut, 0.464) == pytest.approx(max(f1(*case, each, 0.464) for each in walk))


@pytest.mark.parametrize(("rate", "count"), [(0.01, 99), (0.01, 499), (0.05, 199)])
def test_a_false_alarm_rate_holds_on_new_normals(rate, count):
    samples = np.random.default_rng(0).random((2000, count))
    exceeded = [1 - thresholds.for_false_alarms(sample, rate) for sample in samples]
    assert np.mean(exceeded) == pytest.approx(rate, rel=0.07)


def calibration(normals):
    return Calibration("false_alarms", 1, 1, normals, target_false_alarms=0.01)


@settings(max_examples=40)
@given(
    st.integers(10, 3000),
    st.sampled_from([0.001, 0.01, 0.02, 0.05, 0.2]),
    st.sampled_from([-6, 0, 3]),
)
def test_the_promised_rate_holds_for_any_number_of_normals(count, rate, level):
    """A score is drawn through a uniform number, so its true chance of being exceeded is known."""
    true, promised = [], []
    for uniform in np.random.default_rng(count).random((300, count)):
        found = calibration(np.logaddexp(0, level - np.log(-np.log(uniform))))
        cut = found.threshold_for(rate)
        true.append(-np.expm1(-np.exp(level - np.log(np.expm1(cut)))))
        promised.append(found.false_alarms_at(cut))
    assert max(promised) <= max(rate, 1 / (count + 1)) + 1e-12
    assert np.mean(true) <= np.mean(promised) + 3 * np.std(true) / 300**0.5


@given(st.integers(1, 400), st.integers(0, 99), st.sampled_from([0, 5]))
def test_asking_for_more_false_alarms_never_flags_fewer(count, seed, shift):
    found = calibration(np.random.default_rng(seed).lognormal(size=count) - shift)
    cuts = [found.threshold_for(rate) for rate in np.geomspace(1e-4, 0.9, 30)]
    assert cuts == sorted(cuts, reverse=True) and cuts[0] >= found.normals.max()


def test_a_few_normals_say_what_they_can_resolve():
    found = calibration(np.linspace(5, 9, 20))
    said = found.at(found.threshold_for(0.01)).describe()
    assert found.threshold_for(0.01) > 9 and "at most 4.8 false alarms per 100" in said
    assert "Expect 47.6 false alarms" in found.at(7.3).describe()
    assert np.isnan(calibration(np.empty(0)).false_alarms_at(1))


def test_labels_that_cannot_tell_leave_the_threshold_where_it_was():
    scores, defective = np.r_[np.linspace(0, 1, 50), np.linspace(20, 30, 10)], np.arange(60) >= 50
    assert thresholds.best_f1_near(2.2, scores, defective, 0.2) == 2.2
    assert 5 < thresholds.best_f1_near(2.2, scores + 5, defective, 0.2) < 25


@pytest.mark.parametrize(
    ("params", "normals", "defects", "rule"),
    [
        ({}, 100, 50, "best_f1"),
        ({"false_alarms": 0.05}, 100, 50, "false_alarms"),
        ({}, 100, 0, "false_alarms"),
        ({"threshold_rule": "best_f1"}, 100, 0, "false_alarms"),
        ({"threshold_rule": "stepping"}, 100, 1, "false_alarms"),
        ({}, 0, 50, "unlabelled"),
        ({}, 0, 0, "unlabelled"),
    ],
)
def test_the_rule_follows_the_labels(params, normals, defects, rule):
    assert choose_rule(Settings(**params), normals, defects) == rule
