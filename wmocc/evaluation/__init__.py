"""How well verdicts agree with labels, and how sure that is.

It works on arrays of scores, and may import `data` alone.
"""

from wmocc.evaluation.bootstrap import interval
from wmocc.evaluation.bootstrap import metrics as resampled_metrics
from wmocc.evaluation.bootstrap import units as resampled_units
from wmocc.evaluation.breakdown import Breakdown, breakdown
from wmocc.evaluation.measure import Evaluation, baselines, caveats, evaluate, within_noise
from wmocc.evaluation.metrics import from_rates, share_interval

__all__ = [
    "Breakdown",
    "Evaluation",
    "baselines",
    "breakdown",
    "caveats",
    "evaluate",
    "from_rates",
    "interval",
    "resampled_metrics",
    "resampled_units",
    "share_interval",
    "within_noise",
]
