"""Train a model on prepared wafers, validate it as it goes, and calibrate it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from wmocc.errors import TrainingFailed, WmoccError
from wmocc.model import canvas
from wmocc.model.autoencoder import Autoencoder, new_model
from wmocc.settings import Settings
from wmocc.synthesis.draws import Draws
from wmocc.synthesis.normals import discs, normal_maps
from wmocc.training.dataset import Prepared, Stacks
from wmocc.training.loop import Training
from wmocc.verdicts.calibration import Calibration, Reference, calibrate, choose_rule
from wmocc.verdicts.inference import score_stacks

SIMULATED_NORMALS, FEW_NORMALS = 2000, 100


@dataclass(frozen=True)
class Check:
    step: int
    steps: int
    losses: dict[str, float]
    val_f1: float  # on a sample until the last step; NaN without both normals and defects


@dataclass(frozen=True)
class Fitted:
    model: Autoencoder
    calibration: Calibration
    reference: Reference
    set_aside: tuple[int, int]  # how many training wafers, and of how many


def fit(
    settings: Settings,
    data: Prepared,
    defect_share: float,
    on_check: Callable[[Check], None] | None = None,
    on_step: Callable[[int], None] | None = None,
) -> Fitted:
    if data.backbone != settings.backbone:
        raise WmoccError(f"The wafers were prepared for the {data.backbone} backbone.")
    model = new_model(settings)
    device, training = model.centre.device, Training(model, data)
    rule = choose_rule(settings, data.normal.sum(), data.defective.sum())

    def scored(stacks: Stacks, rough: bool) -> tuple[np.ndarray, np.ndarray]:
        rows, scores = score_stacks(model, stacks, device, rough)
        if not np.isfinite(scores).all():
            raise TrainingFailed("Training diverged: scores are not finite. Lower learning_rate.")
        return rows, scores

    def validated(wafers: Stacks, normals: Stacks, rough: bool = False) -> Fitted:
        simulated = scored(normals, rough)[1]
        if np.ptp(simulated) <= 1e-5 * np.abs(simulated).max() + 1e-12:
            raise TrainingFailed(
                "The model collapsed: every wafer gets the same score. "
                "Lower learning_rate, or raise exposure_weight or reconstruction_weight."
            )
        rows, scores = scored(wafers, rough)
        train = scored(data.train_sample, rough)[1] if rule == "stepping" else np.empty(0)
        reference = Reference(scores[data.normal[rows]], simulated)
        defects = scores[data.defective[rows]]
        calibration = calibrate(settings, rule, defects, reference, train, defect_share)
        return Fitted(model, calibration, reference, training.batches.set_aside())

    few = _simulated_normals(FEW_NORMALS, settings.backbone)
    rough = bool(settings.exposure_weight)  # without it, scores can lie too close for bfloat16
    for step, losses in training.run(on_step):
        if step == settings.steps:
            count = max(FEW_NORMALS, SIMULATED_NORMALS - data.normal.sum())
            fitted = validated(data.validation, _simulated_normals(count, settings.backbone))
        elif on_check:
            fitted = validated(data.validation_sample, few, rough)
        if on_check:
            f1 = fitted.calibration.validation.get("f1", np.nan)
            on_check(Check(step, settings.steps, losses, f1))
    return fitted


def _simulated_normals(count: int, backbone: str) -> Stacks:
    draw = Draws(count, torch.Generator().manual_seed(0))
    maps = normal_maps(discs(48, 20, draw), draw).numpy()
    return [(np.arange(count), canvas.for_scoring(maps, backbone))]
