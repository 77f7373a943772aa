"""The driver's bookkeeping on a real journal, with this file playing the workers."""

from functools import partial

import pytest

from study.trials import finalists
from study.trials.events import Checked, Failed
from study.trials.records import Check
from tests.support.plays import play, reopened
from wmocc import WmoccError


@pytest.fixture
def reopen(tmp_path):
    return partial(reopened, tmp_path)


def test_only_the_best_weights_are_kept(reopen):
    search = reopen().search
    for f1 in (0.5, 0.9, None, 0.7, 0.7, 0.1):
        play(search, f1)
    assert [trial.number for trial in search.best] == [1, 3]
    assert sorted(path.name for path in search.weights.iterdir()) == ["1", "3"]
    assert reopen().search.best == search.best


def test_a_trial_that_fails_late_never_wins(reopen):
    search = reopen().search
    number, _ = search.ask()
    search.hear(number, Checked(1, Check(1, 0.99, {}), 1))
    search.hear(number, Failed("diverged", 1))
    play(search, 0.5)
    assert [trial.number for trial in search.best] == [1]


def test_pruning_remembers_across_a_restart_and_spares_enough_finalists(reopen):
    search = reopen().search
    play(search, 0.9, checks=7)
    play(search, 0.2, checks=7)
    search = reopen().search
    play(search, 0.3, checks=7)
    assert search.counts == {"complete": 2, "pruned": 1}
    assert len(search.records()[2].checks) == 2
    search = reopen(pruning=False).search
    play(search, 0.1, checks=7)
    assert search.counts["complete"] == 3


@pytest.mark.parametrize("sampler", ["tpe", "random"])
def test_an_interrupted_trial_runs_again_and_later_draws_are_new(reopen, sampler):
    search = reopen(sampler=sampler).search
    first = play(search, 0.5)
    _, interrupted = search.ask()
    search = reopen(sampler=sampler).search
    assert search.left == 5
    assert play(search, 0.5) == interrupted
    assert play(search, 0.5).settings["nu"] not in (
        first.settings["nu"],
        interrupted.settings["nu"],
    )


def test_a_journal_cut_at_any_byte_resumes(reopen, tmp_path):
    changes = {"trials": 2, "start": {"nu": 0.5}, "retrain": {"steps": None, "seeds": 2}}

    def complete():
        plan = reopen(**changes)
        search = plan.search
        while search.left:
            play(search, 0.5, checks=2)
        again = plan.retraining()
        while again.left:
            play(again, 0.6)
        assert [t.state for t in search.records()] == ["complete"] * 2
        assert [len(each.trainings) for each in finalists.choose(plan, again)] == [2, 2, 2]

    complete()
    whole = (tmp_path / "optuna.log").read_bytes()
    ends = [place for place, byte in enumerate(whole) if byte == ord("\n")]
    for cut in ends:  # each leaves a line unfinished, which is as good as any cut within it
        (tmp_path / "optuna.log").write_bytes(whole[:cut])
        complete()


def test_the_search_begins_at_start_and_follows_the_seed(reopen, tmp_path):
    def jobs(seed):
        (tmp_path / "optuna.log").unlink(missing_ok=True)
        search = reopen(seed, start={"nu": 0.5}).search
        return [play(search, 0.5).settings["nu"] for _ in range(2)]

    assert jobs(1) == jobs(1) != jobs(2)
    assert jobs(1)[0] == 0.5


def test_early_failures_stop_the_study_but_later_ones_do_not(reopen):
    search = reopen(trials=20).search
    with pytest.raises(WmoccError, match=r"first 5 trials all failed.*broke"):
        for _ in range(5):
            play(search, None)
    search = reopen(trials=20).search
    for f1 in (0.5, *[None] * 6):
        play(search, f1)
