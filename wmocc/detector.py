"""The one object that the commands, the study and users' programs all use."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from wmocc import storage
from wmocc.data.arguments import as_wafers
from wmocc.data.baselines import Baselines
from wmocc.data.wafers import Wafers
from wmocc.errors import WmoccError
from wmocc.lazy import require
from wmocc.runtime.network import EMBEDDING
from wmocc.settings import NAMES, Settings, check_names, checked
from wmocc.threads import keep_freed_memory, on_all_cores
from wmocc.verdicts import coverage, reasons, records, scale
from wmocc.verdicts.calibration import Calibration
from wmocc.verdicts.looks import Look, looks
from wmocc.verdicts.reasons import Verdicts
from wmocc.verdicts.scorer import Scores
from wmocc.wording import count

if TYPE_CHECKING:
    from wmocc.training.fitting import Check
    from wmocc.training.prepared import Prepared
    from wmocc.verdicts.lots import Lot

log = logging.getLogger("wmocc")

PIECE_CELLS = 1 << 24  # scored at a time

Maps = Wafers | Iterable[Any]


class Detector:
    """Learns from normal wafers and flags the rest. Its parameters are those of `Settings`.

    A higher score is more abnormal, and `predict` gives 1 for a score above `threshold_`.
    """

    def __init__(self, **params: Any) -> None:
        self.settings = Settings()  # the one copy, which a fitted model shares
        self.set_params(**params)
        keep_freed_memory()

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
        """Learn the baselines, train, and choose the threshold on wafers that are held out.

        `y` replaces the wafers' own labels: 0 normal, 1 defective, None or NaN unlabelled.
        """
        require("train", "Fitting")
        from wmocc.training.dataset import from_labels

        settings = checked(self.get_params())
        data, share, aside = from_labels(as_wafers(X, y), settings)
        if len(aside):
            log.info(f"Set aside {count(len(aside), 'wafer')} as likely defective.")
        self._fit(settings, data, share, on_step=on_step)
        self.set_aside_ = aside.compact()
        return self

    def fit_prepared(
        self, data: "Prepared", on_check: Callable[["Check"], None] | None = None
    ) -> Self:
        """Fit on wafers that are split already. `on_check` gets progress, and may raise to stop."""
        assert data.held_out
        defects, normals = data.held_out.defective.sum(), data.held_out.normal.sum()
        share = float(defects / max(defects + normals, 1))
        return self._fit(checked(self.get_params()), data, share, on_check=on_check)

    def _fit(self, settings: Settings, data: "Prepared", share: float, **callbacks: Any) -> Self:
        from wmocc.training.fitting import fit

        share = settings.defect_share or share
        self.scorer_, self.calibration_ = fit(settings, data, share, **callbacks)
        self.settings = settings
        return self

    @property
    def baselines_(self) -> Baselines:
        return self.scorer_.baselines

    @property
    def validation_(self) -> dict[str, float]:
        return self.calibration_.validation

    @property
    def threshold_(self) -> float:
        return self.calibration_.threshold

    @threshold_.setter
    def threshold_(self, value: float) -> None:
        self.calibration_ = self._fitted().at(value)

    def decision_function(self, X: Maps) -> np.ndarray:
        def scores(wafers: Wafers) -> np.ndarray:
            return self.scorer_.of_survey(self.scorer_.survey(wafers)).total

        return np.concatenate([*self._each(scores, [as_wafers(X)])])

    def predict(self, X: Maps) -> np.ndarray:
        return (self.decision_function(X) > self.threshold_).astype(int)

    def verdicts(self, X: Maps) -> Verdicts:
        """Each wafer's score, and for a flagged one the reason, bin, pattern and place."""
        return self.verdicts_in([as_wafers(X)])

    def verdicts_in(
        self,
        pieces: Iterable[Wafers],
        on_look: Callable[[int, Look], None] | None = None,
        apart: bool = False,
    ) -> Verdicts:
        """As `verdicts`, for wafers that come a piece at a time. See `on_all_cores` for `apart`.

        `on_look` gets the row and look of each flagged wafer, which a page would work out again.
        """
        self._fitted()
        judge = partial(reasons.judge, self.scorer_, self.threshold_, on_look is not None)
        parts, outlines, done = [], [], 0
        for part in self._each(judge, pieces, apart):
            parts.append(part.verdicts)
            outlines += [each._replace(rows=done + each.rows) for each in part.outlines]
            for row, look in part.looks.items():
                on_look(done + row, look)  # type: ignore[misc]
            done += len(part.verdicts.score)
        found = Verdicts.concatenate(parts)
        return replace(found, coverage=coverage.filled(found.coverage, outlines))

    def lots(self, X: Maps, verdicts: Verdicts | None = None, apart: bool = False) -> "list[Lot]":
        """A verdict on each product, lot and step. Give the wafers' `verdicts` if you have them."""
        from wmocc.verdicts import lots

        wafers = as_wafers(X)
        return lots.judge(wafers, verdicts or self.verdicts(wafers), self.baselines_, apart)

    def explain(self, X: Maps) -> list[np.ndarray]:
        """For each map, one of its shape that rates each die's part in a defect from 0 to 1."""
        return [look.heat for look in self.looks(X)]

    def embed(self, X: Maps) -> np.ndarray:
        """A unit vector for each wafer. Those of like patterns have a product near 1."""
        return np.array([look.embedding for look in self.looks(X)]).reshape(-1, EMBEDDING)

    def looks(self, X: Maps, scores: np.ndarray | None = None) -> list[Look]:
        """Each wafer's names, heat map, place and embedding, flagged or not.

        If none is flagged, their `scores` spare working those out again.
        """
        known = scores is not None and not (scores > self.threshold_).any()

        def of_piece(wafers: Wafers) -> list[tuple[Look, float]]:
            survey = self.scorer_.survey(wafers)
            own = Scores.alone(np.zeros(len(survey))) if known else self.scorer_.of_survey(survey)
            seen = dict(
                looks(self.scorer_, survey, own, self.threshold_, np.ones(len(survey), bool))
            )
            return [(seen[row], score) for row, score in enumerate(own.total.tolist())]

        found = [each for part in self._each(of_piece, [as_wafers(X)]) for each in part]
        scores = scores if known and scores is not None else np.array([each[1] for each in found])
        # Heat fades below the threshold, so that a clean wafer shows next to none.
        short = (scale.log_odds(scores) - scale.log_odds(self.threshold_)).clip(max=0)
        for (look, _), belief in zip(found, np.exp(short).tolist(), strict=True):
            look.heat[:] *= belief
        return [look for look, _ in found]

    def threshold_for(self, false_alarms: float) -> float:
        """The threshold that flags this share of good wafers."""
        checked({"false_alarms": false_alarms})
        return self._fitted().threshold_for(false_alarms)

    def false_alarms_at(self, threshold: float) -> float:
        return self._fitted().false_alarms_at(threshold)

    def save(self, folder: str | Path) -> None:
        storage.write(folder, self.to_files())

    @classmethod
    def load(cls, folder: str | Path, device: str = "auto") -> Self:
        """A saved detector or, for the text "builtin", the one that ships."""
        self = cls()
        self.scorer_, self.calibration_ = records.from_files(storage.read(folder), device)
        self.settings = self.scorer_.network.settings
        return self

    def fingerprint(self) -> str:
        """A short name for the network and its baselines, whatever the threshold."""
        return storage.fingerprint(self._stored().arrays)

    def to_files(self) -> dict[str, bytes]:
        return storage.pack(self._stored())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self.settings.get_params()

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn, they are checked by the next `fit`, and change nothing until then."""
        check_names(params)
        self.settings = self.settings.changed(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def _fitted(self) -> Calibration:
        if not hasattr(self, "calibration_"):
            raise WmoccError("This detector is not fitted. Call `fit`, or `Detector.load`.")
        return self.calibration_

    def _stored(self) -> storage.Stored:
        calibration = self._fitted()
        return records.to_stored(self.scorer_, calibration)

    def _each(
        self, function: Callable[[Wafers], Any], pieces: Iterable[Wafers], apart: bool = False
    ) -> Iterator[Any]:
        self._fitted()
        parts = (part for piece in pieces for part in _cut(piece))
        if self.scorer_.network.on_gpu:
            return map(function, parts)
        return on_all_cores(function, map(Wafers.compact, parts) if apart else parts, apart=apart)


def _cut(wafers: Wafers) -> Iterator[Wafers]:
    """Into equal parts of up to about `PIECE_CELLS`."""
    ends = np.r_[0, wafers.shapes.prod(axis=1).cumsum()]
    evenly = np.linspace(0, ends[-1], 2 + ends[-1] // PIECE_CELLS)[1:-1]
    cuts = sorted({*ends.searchsorted(evenly).tolist()} - {len(wafers)})
    return (wafers.take(slice(*each)) for each in pairwise([0, *cuts, len(wafers)]))
