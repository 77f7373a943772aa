"""How well verdicts agree with labels, and how sure that is.

It works on arrays of scores, and may import `data` alone.
"""

from wmocc.evaluation.measure import Evaluation, baselines, caveats, evaluate, within_noise

__all__ = ["Evaluation", "baselines", "caveats", "evaluate", "within_noise"]
