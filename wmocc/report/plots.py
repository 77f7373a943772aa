"""Figures, for the pages and for MLflow. None uses pyplot, so none needs closing."""

import numpy as np
from matplotlib.figure import Figure

from wmocc.evaluation import Evaluation
from wmocc.wafers import Wafers


def figures(wafers: Wafers, scores: np.ndarray, evaluation: Evaluation) -> dict[str, Figure]:
    """One detector's figures by name: `confusion`, `patterns` and `threshold`."""
    return {name: Figure() for name in ("confusion", "patterns", "threshold")}
