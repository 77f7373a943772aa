"""Train a model on prepared wafers, validate it as it goes, and calibrate it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from wmocc.errors import TrainingFailed, WmoccError
from wmocc.model.autoencoder import Autoencoder, new_model
from wmocc.model.export import OnGpu, weights_of
from wmocc.model.hardware import usual_defaults
from wmocc.runtime import graphs
from wmocc.runtime.network import Network
from wmocc.settings import Settings
from wmocc.synthesis.draws import Draws
from wmocc.synthesis.normals import discs, normal_sheets
from wmocc.training.loop import Training
from wmocc.training.prepared import Prepared
from wmocc.verdicts import records, scale
from wmocc.verdicts.calibration import Calibration, calibrate, choose_rule
from wmocc.verdicts.networks import network_of
from wmocc.verdicts.scorer import Scorer

OWN_NAMING = 200  # with so many named defects, a fab's labels settle which of two names comes first
TAIL = 3.0  # log odds from the 90th percentile of a product's ordinary wafers to about the 99th
HALF_LEVELLED = 30  # a product with this many wafers is brought half of the way


@dataclass(frozen=True)
class Check:
    step: int
    steps: int
    losses: dict[str, float]
    val_f1: float  # on a sample until the last step; NaN without both normals and defects


@usual_defaults()
def fit(
    settings: Settings,
    data: Prepared,
    defect_share: float,
    on_check: Callable[[Check], None] | None = None,
    on_step: Callable[[int], None] | None = None,
) -> tuple[Scorer, Calibration]:
    if data.backbone != settings.backbone:
        raise WmoccError(f"The wafers were prepared for the {data.backbone} backbone.")
    model, held = first_model(settings, data.names), data.held_out
    assert held
    named = sum((each.names > 0).sum() for each in data.defects.values())
    if settings.describes and named >= OWN_NAMING:
        model.describer.leanings.zero_()
    rule = choose_rule(settings, held.normal.sum(), held.defective.sum(), held.presumed)

    def calibrated(rows: np.ndarray, last: bool = False) -> tuple[Scorer, Calibration]:
        scorer = scorer_for(model, data)
        _check_sound(scorer.network)
        if last and settings.checks and rule != "best_f1":  # F1 is best at equal odds, not rates
            scorer = _levelled(scorer, data)
        scores = scorer.scores(held.exhibit.only(rows)).total
        needs_train = rule == "stepping" or not settings.gives_odds
        train = scorer.scores(data.ordinary).total if needs_train else np.empty(0)
        normals, defects = scores[rows & held.normal], scores[rows & held.defective]
        found = calibrate(settings, rule, normals, defects, train, defect_share)
        return scorer, replace(found, presumed=held.presumed, simulated=data.simulated)

    for step, losses in Training(model, data).run(on_step):
        if step == settings.steps:
            scorer, calibration = calibrated(held.normal | held.defective, last=True)
        elif on_check:
            scorer, calibration = calibrated(held.sample)
        if on_check:
            on_check(Check(step, settings.steps, losses, calibration.validation.get("f1", np.nan)))
    return scorer, calibration


def scorer_for(model: Autoencoder, data: Prepared) -> Scorer:
    """The model as it stands. On a CPU it runs as it will once it is saved."""
    network = network_of(model.settings, model.names, weights_of(model))
    if model.device.type == "cuda":
        network = replace(network, on_gpu=OnGpu(model))
    # Its own names for a pattern drift as it learns to overlook it, so cleaning's judge stays on.
    allowances = data.labelling.lesson(model.settings.slips).allowances
    judge = records.builtin() if allowances else None
    return records.scorer_of(network, data.baselines, allowances, judge)


def first_model(settings: Settings, names: tuple[str, ...]) -> Autoencoder:
    """A new model, with the shipped detector's encoder and describer where the settings allow."""
    model = new_model(settings, names)
    if not settings.starts_warm:
        return model
    shipped = records.builtin()
    start = {name: torch.tensor(values) for name, values in shipped.weights.items()}
    own = model.state_dict()
    # The score is the length of the latent vector, so its strongest directions serve for any size.
    _, lengths, ways = torch.linalg.svd(
        torch.column_stack([start["mean.weight"], start["mean.bias"]])
    )
    latent = lengths[:, None] * ways[: len(lengths)]
    start |= {"mean.weight": latent[:, :-1], "mean.bias": latent[:, -1]}
    for name, values in own.items():
        if name.startswith(("encoder.", "describer.", "mean.")):
            rows = min(len(values), len(start[name]))
            values[rows:] *= 0.01
            values[:rows] = start[name][:rows]
    if settings.describes:
        own["describer.names.bias"][len(shipped.names) :] = -4  # the fab's own start as rare
    return model


def _levelled(scorer: Scorer, data: Prepared) -> Scorer:
    """With the network's odds brought down on each product where they run high.

    One threshold then serves all products. The statistics have limits of their own for each.
    """
    keys, by_step = data.ordinary.keys, dict(scorer.baselines.by_step)
    odds = scale.log_odds(scorer.scores(data.ordinary).network, scorer.network.settings.tilt)
    for number, (key, baseline) in enumerate(by_step.items()):
        if len(own := odds[keys == number]):
            gap = np.log(scale.DEFAULT_ODDS) - TAIL - np.quantile(own, 0.9)
            offset = min(float(gap), 0) * len(own) / (len(own) + HALF_LEVELLED)
            by_step[key] = replace(baseline, offset=offset)
    return replace(scorer, baselines=replace(scorer.baselines, by_step=by_step))


def _check_sound(network: Network) -> None:
    draw = Draws(100, torch.Generator().manual_seed(0))
    [scores] = network.run(graphs.SCORE, normal_sheets(discs(32, 20, draw), draw).numpy())
    if not np.isfinite(scores).all():
        raise TrainingFailed("Training diverged: scores are not finite. Lower learning_rate.")
    if np.ptp(scores) <= 1e-5 * np.abs(scores).max() + 1e-12:
        raise TrainingFailed(
            "The model collapsed: every wafer gets the same score. "
            "Lower learning_rate, or raise exposure_weight or reconstruction_weight."
        )
