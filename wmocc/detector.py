"""The one object that the commands, the study and users' programs all use."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch

from wmocc import storage
from wmocc.data.arguments import as_wafers
from wmocc.data.signatures import Signatures
from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.model import canvas
from wmocc.model.autoencoder import Autoencoder, new_model
from wmocc.model.heat import heat
from wmocc.settings import ADAPTER, NAMES, Settings, check_names, checked
from wmocc.verdicts import inference
from wmocc.verdicts.calibration import Calibration, Reference
from wmocc.wording import count

if TYPE_CHECKING:
    from wmocc.training.dataset import Prepared
    from wmocc.training.fitting import Check

log = logging.getLogger("wmocc")

MACHINE = {"device", "execution"}  # settings of one machine, which a saved detector leaves out

Maps = Wafers | Iterable[Any]


class Detector:
    """Learns from normal wafers and flags the rest. Its parameters are those of `Settings`.

    A higher score is more abnormal, and `predict` gives 1 for a score above `threshold_`.
    """

    def __init__(self, **params: Any) -> None:
        self.settings = Settings()  # the one copy, which a fitted model shares
        self.set_params(**params)

    def __getattr__(self, name: str) -> Any:
        if name not in NAMES:
            raise AttributeError(f"'Detector' object has no attribute {name!r}")
        return getattr(self.settings, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in NAMES:
            self.set_params(**{name: value})
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        changed = (f"{k}={v!r}" for k, v in self.get_params().items() if v != getattr(Settings, k))
        return f"Detector({', '.join(changed)})"

    def fit(self, X: Maps, y: Any = None, *, on_step: Callable[[int], None] | None = None) -> Self:
        """Split the wafers, train, and calibrate on validation. The test split goes unused.

        `y` replaces the wafers' own labels: 0 normal, 1 defective, None or NaN unlabelled.
        """
        from wmocc.training.dataset import from_labels

        settings = checked(self.get_params())
        data, share = from_labels(as_wafers(X, y), settings)
        return self._fit(settings, data, share, on_step=on_step)

    def fit_prepared(
        self, data: "Prepared", on_check: Callable[["Check"], None] | None = None
    ) -> Self:
        """Fit on wafers that are split already. `on_check` gets progress, and may raise to stop."""
        share = data.defective.sum() / max(data.defective.sum() + data.normal.sum(), 1)
        return self._fit(checked(self.get_params()), data, float(share), on_check=on_check)

    def _fit(self, settings: Settings, data: "Prepared", share: float, **callbacks: Any) -> Self:
        from wmocc.training.fitting import fit

        fitted = fit(settings, data, settings.defect_share or share, **callbacks)
        self.settings, self.model_, self.signatures_ = settings, fitted.model, data.signatures
        self.calibration_, self.reference_ = fitted.calibration, fitted.reference
        self.threshold_, self.simulated_ = fitted.calibration.threshold, data.simulated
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
        return inference.score_stacks(model, stacks, model.centre.device)[1]

    def predict(self, X: Maps) -> np.ndarray:
        return (self.decision_function(X) > self.threshold_).astype(int)

    def explain(self, X: Maps) -> list[np.ndarray]:
        """For each map, one of its shape that rates each die's part in the score from 0 to 1."""
        model, wafers = self._fitted_model(), as_wafers(X)
        backbone, device = model.settings.backbone, model.centre.device
        stacks, heats = canvas.scoring_stacks(wafers, backbone, self.signatures_), {}
        for rows, found in inference.outputs(partial(heat, model), stacks, device, rough=True):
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
            self = cls()
            self.settings = checked(record["settings"])
            self.reference_ = Reference(arrays.pop("normals.real"), arrays.pop("normals.simulated"))
            self.calibration_ = Calibration(**record["calibration"])
            self.signatures_ = Signatures.from_json(record["signatures"])
            self.threshold_, self.simulated_ = float(record["threshold"]), record["simulated"]
            self.model_ = new_model(self.settings)
            self.model_.load_state_dict({name: torch.tensor(a) for name, a in arrays.items()})
        except WmoccError:
            raise
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise WmoccError(
                f"The detector's {storage.MANIFEST} is damaged. Copy it anew."
            ) from error
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self.settings.get_params()

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn, they are checked by the next `fit`, and change nothing until then."""
        check_names(params)
        self.settings = replace(self.settings, **params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def _fitted_model(self) -> Autoencoder:
        if not hasattr(self, "model_"):
            raise WmoccError("This detector is not fitted. Call `fit`, or `Detector.load`.")
        return self.model_
