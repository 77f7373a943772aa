"""The one training loop, and what feeds it.

It may import `synthesis`, `verdicts`, `model` and `data`. Only fitting imports it.
"""

from wmocc.training.dataset import prepare

__all__ = ["prepare"]
