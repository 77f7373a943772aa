"""The two stages: the search, and the retraining of its finalists."""

from pathlib import Path

import optuna
from optuna.pruners import BasePruner, NopPruner, SuccessiveHalvingPruner
from optuna.samplers import RandomSampler, TPESampler
from optuna.storages import BaseStorage

from study.space.schema import Space
from study.trials import records
from study.trials.journal import RETRAIN, SEARCH
from study.trials.records import Job, Record
from study.trials.stage import Stage

SEEDS = 2**32


def search(
    journal: BaseStorage, space: Space, seed: int, defect_share: float, weights: Path
) -> Stage:
    study = _open(journal, SEARCH, _pruner(space))
    tried = len(study.get_trials(deepcopy=False))
    draws = (seed + 1_000_003 * tried) % SEEDS  # or a resumed study would repeat its first draws
    study.sampler = (
        TPESampler(seed=draws, n_startup_trials=space.random_trials)
        if space.sampler == "tpe"
        else RandomSampler(draws)
    )
    if space.start and not tried:
        study.enqueue_trial(space.start)

    def make_job(trial: optuna.Trial) -> Job:
        if space.configs:
            name, params = list(space.configs.items())[trial.number]
        else:
            name = f"Trial {trial.number}"
            params = {key: each.suggest(trial, key) for key, each in space.search.items()}
        shared = {"seed": seed, "defect_share": defect_share}
        return Job(name, space.settings(params | shared).get_params())

    return Stage(study, make_job, space.trials, space.finalists, weights)


def retrain(journal: BaseStorage, space: Space, best: list[Record], weights: Path) -> Stage:
    """Train `best` as `space.retrain` asks, less what was done before the study was extended."""
    study = _open(journal, RETRAIN, NopPruner())
    steps = space.retrain.steps
    known = {(each.job.of, each.job.settings["seed"]) for each in records.read(study)}
    for trial in best:
        for repeat in range(0 if steps else 1, space.retrain.seeds):
            seed = (trial.job.settings["seed"] + repeat) % SEEDS
            if (trial.number, seed) not in known:
                settings = trial.job.settings | {"seed": seed} | ({"steps": steps} if steps else {})
                records.enqueue(study, Job(trial.job.name, settings, trial.number))
    total = len(study.get_trials(deepcopy=False))
    return Stage(study, records.job_of, total, total, weights)


def _open(journal: BaseStorage, name: str, pruner: BasePruner) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(
        storage=journal, study_name=name, direction="maximize", pruner=pruner, load_if_exists=True
    )


def _pruner(space: Space) -> BasePruner:
    """Optuna's ASHA, not Tune's: its rungs are in the journal, so they survive a restart."""
    if space.pruning is None:
        return NopPruner()
    return SuccessiveHalvingPruner(space.pruning.first_check, space.pruning.reduction_factor)
