"""A study's bookkeeping with no Ray: the test plays the workers."""

from study.space.schema import Space
from study.trials import journal
from study.trials.events import Checked, Completed, Failed
from study.trials.plan import Plan
from study.trials.records import Check
from tests.support.studies import tiny_space


def reopened(folder, seed=0, **changes):
    """The plan of the study in `folder`, as a new driver would find it."""
    space = Space.model_validate(tiny_space(**changes))
    return Plan(journal.resume_journal(folder / "optuna.log"), space, seed, 0.5, folder / "weights")


def play(stage, f1, checks=0, worked=1):
    """Run the next trial to this F1, or with None to a failure, and return its job."""
    number, job = stage.ask()
    for each in range(1, checks + 1):
        if number in stage.active:
            stage.hear(number, Checked(each, Check(each, f1, {}), worked))
    if number in stage.active:
        metrics = dict.fromkeys(["f1", "recall", "accuracy"], f1)
        done = Completed(Check(8, f1, {}), metrics, {"f1": str(f1).encode()}, worked)
        stage.hear(number, Failed("<b>broke</b>", worked) if f1 is None else done)
    return job


def play_all(stage, *f1s):
    jobs = [play(stage, f1) for f1 in f1s]
    assert not stage.left
    return jobs
