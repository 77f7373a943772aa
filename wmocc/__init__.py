"""Find wafers whose failing dies form a pattern, learning from normal wafers alone.

Each package may import only those after it here: cli, watch, report, history, detector, training,
synthesis, verdicts, model, runtime, evaluation, storage, io, data. None imports Ray, Optuna, MLflow
or `study`.
"""

from typing import TYPE_CHECKING

from wmocc.lazy import on_first_use

if TYPE_CHECKING:
    from wmocc.data.wafers import Wafers
    from wmocc.detector import Detector
    from wmocc.errors import TrainingFailed, WmoccError
    from wmocc.io import read
    from wmocc.io.outputs import replacing, why_unwritable
    from wmocc.model.hardware import gpu_problem

__all__ = [
    "Detector",
    "TrainingFailed",
    "Wafers",
    "WmoccError",
    "gpu_problem",
    "read",
    "replacing",
    "why_unwritable",
]

_HOMES = {
    "Detector": "detector",
    "TrainingFailed": "errors",
    "Wafers": "data.wafers",
    "WmoccError": "errors",
    "gpu_problem": "model.hardware",
    "read": "io",
    "replacing": "io.outputs",
    "why_unwritable": "io.outputs",
}

# Imported on first use, so that `--help` does not wait for NumPy or torch.
__getattr__ = on_first_use(__name__, _HOMES)
