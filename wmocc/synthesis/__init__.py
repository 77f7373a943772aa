"""Simulated normal wafers, and defect families drawn on the die grid."""

from wmocc.synthesis.lots import simulate

__all__ = ["simulate"]
