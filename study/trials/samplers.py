"""Optuna's studies, each with the sampler and the pruner that the space asks for."""

import optuna
from optuna.pruners import BasePruner, NopPruner, SuccessiveHalvingPruner
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.storages import BaseStorage

from study.space.schema import Space
from study.trials.journal import RETRAIN, SEARCH

SEEDS = 2**32


def open_search(journal: BaseStorage, space: Space, seed: int) -> optuna.Study:
    study = _open(journal, SEARCH, _pruner(space))
    tried = len(study.get_trials(deepcopy=False))
    study.sampler = _sampler(space, seed, tried)
    if space.start and not tried:
        study.enqueue_trial(space.start)
    return study


def open_retraining(journal: BaseStorage) -> optuna.Study:
    return _open(journal, RETRAIN, NopPruner())


def _open(journal: BaseStorage, name: str, pruner: BasePruner) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(
        storage=journal, study_name=name, direction="maximize", pruner=pruner, load_if_exists=True
    )


def _sampler(space: Space, seed: int, tried: int) -> BaseSampler:
    draws = (seed + 1_000_003 * tried) % SEEDS  # or a resumed study would repeat its first draws
    if space.sampler == "tpe":
        return TPESampler(seed=draws, n_startup_trials=space.random_trials)
    return RandomSampler(draws)


def _pruner(space: Space) -> BasePruner:
    """Optuna's ASHA, not Tune's: its rungs are in the journal, so they survive a restart."""
    if space.pruning is None:
        return NopPruner()
    return SuccessiveHalvingPruner(space.pruning.first_check, space.pruning.reduction_factor)
