"""One scale for the network and the plain statistics: the log odds of a defect.

In training, pull and push balance where e^score − 1 is those odds times `tilt`, the ratio of their
weights. So odds mean the same whatever the two weights were.
"""

import numpy as np

DEFAULT_ODDS = 1.5  # at which a wafer is flagged if labels cannot tell; chosen on validation
STEEPNESS = 6.0  # odds grow as this power of a statistic's ratio to its limit


def log_odds(scores: np.ndarray | float, tilt: float = 1) -> np.ndarray:
    scores = np.maximum(scores, 1e-30, dtype=float)
    return scores + np.log(-np.expm1(-scores) / tilt)


def score(log_odds: np.ndarray | float, tilt: float = 1) -> np.ndarray:
    return np.logaddexp(0, log_odds + np.log(tilt))


def of_ratio(ratio: np.ndarray) -> np.ndarray:
    """The log odds that a check stands for: `DEFAULT_ODDS` at its limit."""
    return np.log(DEFAULT_ODDS) + STEEPNESS * np.log(np.maximum(ratio, 1e-9))
