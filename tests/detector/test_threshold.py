import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from wmocc.evaluation import metrics
from wmocc.settings import Settings
from wmocc.verdicts import thresholds
from wmocc.verdicts.calibration import Reference, choose_rule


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


def test_simulated_normals_fill_in_only_when_real_ones_are_too_few():
    simulated = np.linspace(0, 1, 2000)
    assert Reference(np.full(99, 0.1), simulated).threshold_for(0.01) == 0.1
    assert Reference(np.full(20, 0.1), simulated).threshold_for(0.01) > 0.4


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
