"""What Python callers pass as wafers and labels."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from wmocc.data.wafers import NORMAL, UNLABELLED, Wafers
from wmocc.errors import WmoccError

LABELS = {0: NORMAL, 1: "defect", None: UNLABELLED}


def as_wafers(maps: Any, labels: Any = None) -> Wafers:
    if isinstance(maps, str | os.PathLike):
        raise WmoccError("Give wafers, not a path: read the file with `wmocc.read` first.")
    wafers = maps if isinstance(maps, Wafers) else Wafers.from_maps(maps)
    if labels is None:
        return wafers
    values = [None if value != value else value for value in np.ravel(labels).tolist()]  # NaN
    if len(values) != len(wafers):
        raise WmoccError(f"There are {len(wafers):,} wafers but {len(values):,} labels in y.")
    if unknown := [value for value in values if value not in LABELS]:
        raise WmoccError(f"y holds {unknown[0]!r}. Use 0 normal, 1 defective, None unlabelled.")
    return replace(wafers, label=np.array([LABELS[value] for value in values], object))
