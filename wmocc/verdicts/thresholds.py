"""Rules that turn scores into a threshold. A wafer is flagged when its score is above it."""

import math

import numpy as np

from wmocc.evaluation.metrics import best_among


def stepping(
    train_scores: np.ndarray, scores: np.ndarray, defective: np.ndarray, defect_share: float
) -> float:
    """The paper's rule, in steps of a tenth of the training scores' spread.

    Step up from the training mean until every normal is accepted, then walk down past the
    lowest score and keep the best F1 seen. Between two scores F1 cannot change, so only the
    step at or above each score is tried, and one below them all.
    """
    mean, step = train_scores.mean(), 0.1 * train_scores.std()
    places = np.ceil((scores - mean) / step)
    top = max(places[~defective].max(), 0)
    steps = np.unique([*np.minimum(places, top), top, places.min() - 1])
    return best_among(mean + step * steps[::-1], scores, defective, defect_share)


def for_false_alarms(normal_scores: np.ndarray, rate: float) -> float:
    """The threshold that a new normal exceeds with a chance of at most `rate` (conformal).

    It takes 1 / `rate` − 1 normals to promise that; with fewer, this is their highest score.
    """
    rank = math.ceil((len(normal_scores) + 1) * (1 - rate) - 1e-9)
    return float(np.sort(normal_scores)[min(max(rank, 1), len(normal_scores)) - 1])
