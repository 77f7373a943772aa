"""What `mlflow.pyfunc.load_model` and `mlflow models serve` load: raw maps in, verdicts out."""

from typing import Any

import numpy as np
import pandas as pd

from wmocc import Detector, Wafers, WmoccError


class Model:
    def __init__(self, detector: Detector) -> None:
        self.detector = detector

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """Score maps: a list or array of them, or a table or dict with them in a column `map`."""
        if isinstance(model_input, pd.DataFrame | dict):
            if "map" not in model_input:
                raise WmoccError("Put the wafer maps in a column called `map`.")
            model_input = [np.array(list(each)) for each in model_input["map"]]
        wafers = model_input if isinstance(model_input, Wafers) else Wafers.from_maps(model_input)
        scores = self.detector.decision_function(wafers)
        defective = (scores > self.detector.threshold_).astype(int)
        return pd.DataFrame({"score": scores, "defective": defective})


def _load_pyfunc(path: str) -> Model:
    """MLflow looks for this name."""
    return Model(Detector.load(path))
