"""What a study claims, and what it puts down to chance."""

from types import SimpleNamespace

import numpy as np
import pytest

from study.manifest import Origin
from study.output import answer
from study.output.importance import important
from study.trials.commands import reproduce
from study.trials.records import Check, Job, Outcome, Record
from wmocc.evaluation import evaluate, from_rates


def record(f1, validation=None, **params):
    outcome = Outcome(1, validation or {"f1": f1})
    return Record(
        "search", 0, "complete", params, Job("", {}), None, [Check(1, f1, {})], outcome, 0
    )


def drawn(chance, trials, effect):
    for _ in range(trials):
        params = {f"x{n}": chance.random() for n in range(10)} | {"on": bool(chance.integers(2))}
        yield record(0.5 + 0.01 * (chance.normal() + effect(params)), **params)


@pytest.mark.parametrize("trials", [8, 20, 60])
def test_chance_is_seldom_taken_for_importance(trials):
    chance = np.random.default_rng(0)
    named = [bool(important([*drawn(chance, trials, lambda _: 0)])) for _ in range(200)]
    assert np.mean(named) < 0.08


@pytest.mark.parametrize(
    ("effect", "name"),
    [
        (lambda p: 6 * p["x3"], "x3"),
        (lambda p: -25 * (p["x5"] - 0.5) ** 2, "x5"),
        (lambda p: 4 * p["on"], "on"),
    ],
)
def test_a_setting_that_matters_is_named(effect, name):
    assert next(iter(important([*drawn(np.random.default_rng(0), 30, effect)]))) == name


@pytest.mark.parametrize(
    ("defects", "normals", "misses", "warned"),
    [
        (7, 40, [1, 1, 1, 1], "4 trials tie"),
        (20, 500, [1, 2, 3], "could be 0.1"),
        (200, 500, [5, 100], None),
        (12_000, 4000, [400, 401, 420], None),
    ],
)
def test_a_small_validation_split_is_warned_of(defects, normals, misses, warned):
    validation = np.rec.fromarrays([np.arange(defects + normals) < defects], names="is_defective")
    found = [from_rates(1 - missed / defects, 0.0, 0.464) for missed in misses]
    data = SimpleNamespace(validation=validation, defect_share=0.464)
    warning = answer.too_small([record(each["f1"], each) for each in found], data)
    assert warned in warning if warned else warning is None


@pytest.mark.parametrize(
    ("ours", "theirs", "said"),
    [
        (0.5, 5, "Trial 1 gained on the control"),
        (0.5, 0.51, "gained nothing that stands out from chance"),
        (5, 0.5, "gained nothing. Trial 1 led on validation"),
    ],
)
def test_a_gain_is_claimed_only_if_its_interval_is_above_zero(wafers, scores, ours, theirs, said):
    winner, control = (
        SimpleNamespace(
            finalist=SimpleNamespace(name="Trial 1"),
            scores=scores,
            evaluation=evaluate(wafers, scores, threshold, 0.464),
        )
        for threshold in (ours, theirs)
    )
    gain = answer.gain(winner, control, SimpleNamespace(test=wafers, defect_share=0.464))
    f1s = [each.evaluation.metrics["f1"] for each in (winner, control)]
    assert gain.interval[0] <= gain.f1 == pytest.approx(f1s[0] - f1s[1])
    assert gain.f1 <= gain.interval[1]
    assert said in answer.sentence(winner, control, gain, [])


def test_the_command_that_reproduces_a_run_gives_a_switch_no_value():
    origin = Origin("prior", ["a b.csv"], {"skip_broken": True, "pass_bins": "1,2"})
    command = reproduce({}, origin)
    assert "'a b.csv' --out reproduced --skip-broken --pass-bins 1,2 --set" in command
