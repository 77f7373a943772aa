"""The driver's bookkeeping on a real journal, with this file playing the workers."""

import pytest
from optuna.trial import TrialState

from study.space.schema import Space
from study.trials import finalists, journal, plan
from study.trials.events import Checked, Completed, Failed
from study.trials.records import Check
from tests.support.studies import tiny_space
from wmocc import WmoccError


@pytest.fixture
def reopen(tmp_path):
    """Open the study as a new driver would."""

    def reopen(seed=0, **changes):
        space = Space.model_validate(tiny_space(**changes))
        storage = journal.resume_journal(tmp_path / "optuna.log")
        search = plan.search(storage, space, seed, 0.5, tmp_path)
        return space, search, lambda: plan.retrain(storage, space, search.best, tmp_path)

    return reopen


def check(number, f1):
    return Check(number, f1 or 0, {})


def play(stage, f1, checks=0):
    number, job = stage.ask()
    for each in range(1, checks + 1):
        if number in stage.active:
            stage.hear(number, Checked(each, check(each, f1), 1))
    if number in stage.active:
        done = Completed(check(8, f1), {"f1": f1}, {"f1": str(f1).encode()}, 1)
        stage.hear(number, Failed("broke", 1) if f1 is None else done)
    return job


def test_only_the_best_weights_are_kept(reopen):
    _, search, _ = reopen()
    for f1 in (0.5, 0.9, None, 0.7, 0.7, 0.1):
        play(search, f1)
    assert [trial.number for trial in search.best] == [1, 3]
    assert sorted(path.name for path in search.weights.iterdir()) == ["1", "3"]
    assert reopen()[1].best == search.best


def test_a_trial_that_fails_late_never_wins(reopen):
    _, search, _ = reopen()
    number, _ = search.ask()
    search.hear(number, Checked(1, check(1, 0.99), 1))
    search.hear(number, Failed("diverged", 1))
    play(search, 0.5)
    assert [trial.number for trial in search.best] == [1]


def test_pruning_remembers_across_a_restart_and_spares_enough_finalists(reopen):
    _, search, _ = reopen()
    play(search, 0.9, checks=7)
    play(search, 0.2, checks=7)
    _, search, _ = reopen()
    play(search, 0.3, checks=7)
    assert search.counts == {"complete": 2, "pruned": 1}
    assert len(search.records()[2].checks) == 2
    _, search, _ = reopen(pruning=False)
    play(search, 0.1, checks=7)
    assert search.counts["complete"] == 3


@pytest.mark.parametrize("sampler", ["tpe", "random"])
def test_an_interrupted_trial_runs_again_and_later_draws_are_new(reopen, sampler):
    _, search, _ = reopen(sampler=sampler)
    first = play(search, 0.5)
    _, interrupted = search.ask()
    _, search, _ = reopen(sampler=sampler)
    assert search.left == 5
    assert play(search, 0.5) == interrupted
    assert play(search, 0.5).settings["nu"] not in (
        first.settings["nu"],
        interrupted.settings["nu"],
    )


def test_a_journal_cut_at_any_byte_resumes(reopen, tmp_path):
    changes = {"trials": 2, "start": {"nu": 0.5}, "retrain": {"seeds": 2}}

    def complete():
        space, search, retrain = reopen(**changes)
        while search.left:
            play(search, 0.5, checks=2)
        again = retrain()
        while again.left:
            play(again, 0.6)
        assert [t.state for t in search.study.trials] == [TrialState.COMPLETE] * 2
        assert [len(each.trainings) for each in finalists.choose(space, search, again)] == [2, 2]

    complete()
    whole = (tmp_path / "optuna.log").read_bytes()
    ends = [place for place, byte in enumerate(whole) if byte == ord("\n")]
    for cut in ends:  # each leaves a line unfinished, which is as good as any cut within it
        (tmp_path / "optuna.log").write_bytes(whole[:cut])
        complete()


def test_the_search_begins_at_start_and_follows_the_seed(reopen, tmp_path):
    def jobs(seed):
        (tmp_path / "optuna.log").unlink(missing_ok=True)
        _, search, _ = reopen(seed, start={"nu": 0.5})
        return [play(search, 0.5).settings["nu"] for _ in range(2)]

    assert jobs(1) == jobs(1) != jobs(2)
    assert jobs(1)[0] == 0.5


def test_early_failures_stop_the_study_but_later_ones_do_not(reopen):
    _, search, _ = reopen(trials=20)
    with pytest.raises(WmoccError, match=r"first 5 trials all failed.*broke"):
        for _ in range(5):
            play(search, None)
    _, search, _ = reopen(trials=20)
    for f1 in (0.5, *[None] * 6):
        play(search, f1)


def test_finalists_rank_by_their_mean_over_seeds(reopen):
    space, search, retrain = reopen(trials=2, retrain={"steps": 50, "seeds": 2})
    play(search, 0.9), play(search, 0.8)
    again = retrain()
    jobs = [play(again, f1) for f1 in (0.99, 0.5, 0.8, 0.9)]
    plan = [(job.of, job.settings["seed"], job.settings["steps"]) for job in jobs]
    assert plan == [(0, 0, 50), (0, 1, 50), (1, 0, 50), (1, 1, 50)]
    winner, second = finalists.choose(space, search, again)
    assert (winner.trial.number, winner.validation["f1"]) == (1, pytest.approx(0.85))
    assert (winner.weights / "f1").read_text() == "0.9"
    assert second.validation["f1"] == pytest.approx(0.745)
    assert retrain().left == 0


def test_a_finalist_whose_retraining_fails_stays_as_it_was(reopen):
    space, search, retrain = reopen(trials=1, retrain={"steps": 50, "seeds": 2})
    play(search, 0.7)
    again = retrain()
    play(again, 0.99), play(again, None)
    [only] = finalists.choose(space, search, again)
    assert (only.validation["f1"], only.problem) == (0.7, "broke")
    assert (only.weights / "f1").read_text() == "0.7"
