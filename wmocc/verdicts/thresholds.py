"""Rules that turn scores into a threshold. A wafer is flagged when its score is above it."""

import math

import numpy as np

from wmocc.evaluation.metrics import best_among, between, from_rates, rates
from wmocc.verdicts import scale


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

    It takes 1 / `rate` − 1 normals to promise that. With fewer, the threshold lies above them all,
    as far as the spacing of the highest suggests.
    """
    ordered = np.sort(normal_scores)
    rank = math.ceil((len(ordered) + 1) * (1 - rate) - 1e-9)
    if rank <= len(ordered):
        return float(ordered[max(rank, 1) - 1])
    in_odds = ordered[0] > 0  # where a tail is close to exponential
    top = ordered[-max(len(ordered) // 4, 5) :]
    top = scale.log_odds(top) if in_odds else top
    beyond = top[-1] - (top[1:] - top[0]).sum() / max(len(top) - 1, 1) * math.log(
        (len(ordered) + 1) * rate
    )
    return float(max(scale.score(beyond) if in_odds else beyond, ordered[-1]))


def best_f1_near(
    default: float, scores: np.ndarray, defective: np.ndarray, defect_share: float
) -> float:
    """Of the thresholds within one mistake of the best F1, the one nearest to `default`.

    So a few labels move the threshold only as far as they show a gain.
    """
    candidates = np.append(between(scores), default)
    recall, alarms = rates(scores, defective, candidates)
    f1 = from_rates(recall, alarms, defect_share)["f1"]
    good = candidates[f1 >= f1.max() - 0.5 / defective.sum()]
    return float(good[np.abs(good - default).argmin()])
