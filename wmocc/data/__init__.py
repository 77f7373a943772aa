"""Wafers in memory, what their products have in common, and the split.

It imports no other package of wmocc, and knows neither files nor torch.
"""

from wmocc.data.split import fingerprint
from wmocc.data.split import split as split_wafers

__all__ = ["fingerprint", "split_wafers"]
