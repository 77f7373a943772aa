"""The one object that the commands, the study and users' programs all use."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from wmocc import canvas, scoring, storage
from wmocc.calibration import Calibration, Reference
from wmocc.errors import WmoccError
from wmocc.inputs import as_wafers
from wmocc.model.heat import heat
from wmocc.prepared import Prepared, prepare
from wmocc.settings import ADAPTER, Settings, check_names, checked
from wmocc.signatures import Signatures
from wmocc.split import split
from wmocc.training import fitting
from wmocc.wafers import Wafers
from wmocc.wording import count

log = logging.getLogger("wmocc")

ENOUGH_NORMALS = 1000  # with fewer labelled ones to train on, unlabelled wafers join them

MACHINE = {"device", "execution"}  # settings of one machine, which a saved detector leaves out

Maps = Wafers | Iterable[Any]


class Detector(Settings):
    """Learns from normal wafers and flags the rest. Its parameters are those of `Settings`.

    A higher score is more abnormal, and `predict` gives 1 for a score above `threshold_`.
    """

    def fit(self, X: Maps, y: Any = None, *, on_step: Callable[[int], None] | None = None) -> Self:
        """Split the wafers, train, and calibrate on validation. The test split goes unused.

        `y` replaces the wafers' own labels: 0 normal, 1 defective, None or NaN unlabelled.
        """
        settings, wafers = checked(self.get_params()), as_wafers(X, y)
        if wafers.is_defective.all():
            raise WmoccError("There is no normal or unlabelled wafer to learn from. Add some.")
        parts = split(wafers, settings.split_seed, settings.split_by)
        train, unlabelled = parts.train, (~wafers.is_labelled).sum()
        for note in parts.notes:
            log.info(note)
        if not wafers.is_normal.any():
            log.info(f"No wafer is labelled normal: learning from {count(len(train), 'wafer')}.")
        elif len(parts.spare) and len(train) < ENOUGH_NORMALS and settings.cleans:
            train = Wafers.concatenate([train, parts.spare])
            log.info(f"{len(parts.spare):,} of {unlabelled:,} unlabelled wafers join training.")
        elif unlabelled:
            log.info(f"Left out {count(unlabelled, 'unlabelled wafer')}.")
        if len(train) < ENOUGH_NORMALS and settings.simulates:
            log.info(f"Only {count(len(train), 'wafer')} to train on: simulated normals fill in.")
        data = prepare(train, parts.validation, settings.backbone)
        return self._fit(settings, data, parts.defect_share, on_step=on_step)

    def fit_prepared(
        self, data: Prepared, on_check: Callable[[fitting.Check], None] | None = None
    ) -> Self:
        """Fit on wafers that are split already. `on_check` gets progress, and may raise to stop."""
        share = data.defective.sum() / max(data.defective.sum() + data.normal.sum(), 1)
        return self._fit(checked(self.get_params()), data, float(share), on_check=on_check)

    def _fit(self, settings: Settings, data: Prepared, share: float, **callbacks: Any) -> Self:
        fitted = fitting.fit(settings, data, settings.defect_share or share, **callbacks)
        self.model_, self.signatures_ = fitted.model, data.signatures
        self.calibration_, self.reference_ = fitted.calibration, fitted.reference
        self.threshold_, self.simulated_ = fitted.calibration.threshold, data.simulated
        self.validation_scores_ = fitted.validation_scores
        aside, pool = fitted.set_aside
        if aside:
            log.info(f"Set aside {aside:,} of {count(pool, 'training wafer')} as likely defective.")
        for line in data.signatures.describe():
            log.info(line)
        return self

    @property
    def validation_(self) -> dict[str, float]:
        return self.calibration_.validation

    def decision_function(self, X: Maps) -> np.ndarray:
        model = self._fitted_model()
        stacks = canvas.scoring_stacks(as_wafers(X), model.settings.backbone, self.signatures_)
        return scoring.score_stacks(model, stacks, model.centre.device)[1]

    def predict(self, X: Maps) -> np.ndarray:
        return (self.decision_function(X) > self.threshold_).astype(int)

    def explain(self, X: Maps) -> list[np.ndarray]:
        """For each map, one of its shape that rates each die's part in the score from 0 to 1."""
        model, wafers = self._fitted_model(), as_wafers(X)
        backbone, device = model.settings.backbone, model.centre.device
        stacks, heats = canvas.scoring_stacks(wafers, backbone, self.signatures_), {}
        for rows, found in scoring.outputs(partial(heat, model), stacks, device, rough=True):
            for row, values in zip(rows.tolist(), found.cpu().numpy(), strict=True):
                heats[row] = canvas.back_on_grid(values, wafers[row], backbone)
        return [heats[row] for row in range(len(wafers))]

    def threshold_for(self, false_alarms: float) -> float:
        """The threshold that flags this share of good wafers."""
        self._fitted_model()
        checked({"false_alarms": false_alarms})
        return self.reference_.threshold_for(false_alarms)

    def false_alarms_at(self, threshold: float) -> float:
        self._fitted_model()
        return self.reference_.false_alarms_at(threshold)

    def save(self, folder: str | Path) -> None:
        storage.write(folder, self.to_files())

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        return cls.from_files(storage.read(folder))

    def to_files(self) -> dict[str, bytes]:
        model = self._fitted_model()
        record = {
            "threshold": float(self.threshold_),
            "calibration": asdict(self.calibration_),
            "simulated": self.simulated_,
            "settings": ADAPTER.dump_python(model.settings, mode="json", exclude=MACHINE),
            "signatures": self.signatures_.to_json(),
        }
        arrays = {name: value.cpu().numpy() for name, value in model.state_dict().items()}
        normals = {f"normals.{kind}": scores for kind, scores in asdict(self.reference_).items()}
        return storage.pack(record, arrays | normals)

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> Self:
        try:
            record, arrays = storage.unpack(files)
            settings = checked(record["settings"])
            self = cls(**settings.get_params())
            self.reference_ = Reference(arrays.pop("normals.real"), arrays.pop("normals.simulated"))
            self.calibration_ = Calibration(**record["calibration"])
            self.signatures_ = Signatures.from_json(record["signatures"])
            self.threshold_, self.simulated_ = float(record["threshold"]), record["simulated"]
            self.model_ = fitting.new_model(settings)
            self.model_.load_state_dict({name: torch.tensor(a) for name, a in arrays.items()})
        except WmoccError:
            raise
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise WmoccError(
                f"The detector's {storage.MANIFEST} is damaged. Copy it anew."
            ) from error
        return self

    def set_params(self, **params: Any) -> Self:
        check_names(params)
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def _fitted_model(self) -> fitting.Autoencoder:
        if not hasattr(self, "model_"):
            raise WmoccError("This detector is not fitted. Call `fit`, or `Detector.load`.")
        return self.model_
