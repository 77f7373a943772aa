"""Simulated normal wafers, and defect families drawn on the die grid.

It may import `model`, for its geometry, and `data`.
"""

from wmocc.synthesis.lots import simulate

__all__ = ["simulate"]
