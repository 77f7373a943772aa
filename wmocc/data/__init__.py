"""Wafers in memory, what their products have in common, and the split.

It imports no other package of wmocc, and knows neither files nor torch.
"""
