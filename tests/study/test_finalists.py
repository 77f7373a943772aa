"""Who wins: the control, retraining, extending a study, and `--time`."""

import time
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from study.trials.budget import Budget
from study.trials.finalists import choose
from study.trials.records import CONTROL
from tests.support.plays import play, play_all, reopened
from tests.support.studies import TINY
from wmocc import WmoccError
from wmocc.settings import Settings, checked


@pytest.fixture
def reopen(tmp_path):
    return partial(reopened, tmp_path, retrain={"steps": 800})


def ranking(plan, again):
    return [(each.name, round(each.validation["f1"], 3)) for each in choose(plan, again)]


def test_the_control_is_what_fit_trains_and_finalists_train_as_long(reopen):
    plan = reopen(trials=1, fixed={"steps": 8}, retrain=True)
    play(plan.search, 0.9)
    control, finalist = play_all(again := plan.retraining(), 0.8, 0.8)
    usual = Settings().get_params()
    differing = {
        name
        for name, value in checked(control.settings).get_params().items()
        if value != usual[name]
    }
    assert differing - {"learn_defects"} == {"defect_share"}
    assert finalist.settings["steps"] == Settings.steps
    assert ranking(plan, again) == [("Control", 0.8), ("Trial 0", 0.8)]


def test_a_trial_of_the_defaults_is_not_retrained_beside_the_control(reopen):
    plan = reopen(trials=2, start={"nu": Settings.nu}, search={"nu": {"low": 0.1, "high": 1}})
    play_all(plan.search, 0.9, 0.8)
    play_all(again := plan.retraining(), 0.7, 0.75)
    assert ranking(plan, again) == [("Trial 1", 0.75), ("Control", 0.7)]


def test_finalists_rank_by_their_mean_over_seeds(reopen):
    plan = reopen(trials=2, retrain={"steps": 50, "seeds": 2})
    play_all(plan.search, 0.9, 0.8)
    jobs = play_all(again := plan.retraining(), 0.1, 0.2, 0.99, 0.5, 0.8, 0.9)
    expected = [(of, seed, 50) for of in (CONTROL, 0, 1) for seed in (0, 1)]
    assert [(job.of, job.settings["seed"], job.settings["steps"]) for job in jobs] == expected
    assert ranking(plan, again) == [("Trial 1", 0.85), ("Trial 0", 0.745), ("Control", 0.15)]
    assert (choose(plan, again)[0].weights / "f1").read_text() == "0.9"
    assert plan.retraining().left == 0


def test_a_finalist_whose_retraining_fails_stays_as_it_was(reopen):
    plan = reopen(trials=1, retrain={"steps": 50, "seeds": 2})
    play(plan.search, 0.7)
    play_all(again := plan.retraining(), 0.9, None, 0.99, None)
    [only] = choose(plan, again)
    assert (only.validation["f1"], only.problem) == (0.7, "<b>broke</b>")
    assert (only.weights / "f1").read_text() == "0.7"


@settings(max_examples=15)
@given(st.randoms(use_true_random=False), st.sampled_from([None, 800]), st.integers(1, 2))
def test_extending_never_makes_the_winner_worse(tmp_path_factory, chance, steps, seeds):
    folder, best, labels = tmp_path_factory.mktemp("study"), 0, {}
    for trials in (1, 3, 6, 9):
        plan = reopened(folder, trials=trials, retrain={"steps": steps, "seeds": seeds})
        while plan.search.left:
            play(plan.search, chance.random())
        again = plan.retraining(Budget(chance.choice([1e-9, 60, 1e9]), time.time()))
        while again.left:
            play(again, chance.random())
        chosen = choose(plan, again)
        assert [each.is_control for each in chosen].count(True) == 1
        assert chosen[0].validation["f1"] == max(each.validation["f1"] for each in chosen) >= best
        best = chosen[0].validation["f1"]
        for each in chosen:
            assert (each.weights / "f1").read_text() == str(each.trainings[0].f1)
            assert labels.setdefault(each.label, each.weights) == each.weights


@pytest.mark.parametrize(("seconds", "steps"), [(60, 120), (300, 600), (1800, 800)])
def test_the_time_is_shared_between_the_search_and_the_finalists(
    reopen, monkeypatch, seconds, steps
):
    """A step takes an eighth of a second, so three finalists take 200 s on two workers."""
    clock = [0.0]
    monkeypatch.setattr("time.time", lambda: clock[0])

    def work(stage):
        while stage.left:
            job = play(stage, 0.5, worked=1)
            clock[0] += job.settings["steps"] / TINY["steps"] / (2 if job.of is None else 1.5)

    plan = reopen(trials=10_000, sampler="random", fixed=TINY)
    budget = Budget(seconds, 0, lambda: 2)
    if seconds == 1800:
        play(plan.searching(budget), 0.5)
        clock[0] = 1500  # sooner than play all those trials
    work(plan.searching(budget))
    work(again := plan.retraining(budget))
    assert 0.7 * seconds < clock[0] < seconds
    lengths = {each.settings["steps"] for each in choose(plan, again)}
    assert len(lengths) == 1 and lengths.pop() == pytest.approx(steps, rel=0.1)


def test_a_trial_that_outlasts_the_time_waits_for_the_next_run(reopen):
    plan = reopen()
    job = play(plan.searching(Budget(1, time.time() - 2)), 0.5, checks=1)
    with pytest.raises(WmoccError, match="No trial completed within --time"):
        plan.retraining()
    assert play(reopen().search, 0.5) == job
