"""A sheet is a map with its baseline: (2, H, W) uint8, the cells and each die's usual failure rate.

The functions here work alike on NumPy's arrays and torch's tensors.
"""

from typing import Any


def coded[Array: Any](rates: Array) -> Array:
    """Rates as whole numbers from 1 to 255, closer together at low rates. 0 is no baseline."""
    return (255 * rates.clip(0, 1) ** 0.5).round().clip(1, 255)


def decoded[Array: Any](codes: Array) -> Array:
    """`coded` undone, from floating-point codes."""
    return codes * codes * (1 / 255**2)


def expected[Array: Any](dies: Array, failing: Array, usual: Array) -> Array:
    """Each die's chance of failing on a wafer with no pattern, at this wafer's own yield.

    It is the baseline, moved up or down as a whole. Dies that nearly always fail have no say in
    how far, and without a baseline it is flat. `dies` may count the wafers of a stack. Each array
    is (B, H, W).
    """
    usual = usual.clip(1e-4, 0.995)
    say = 1 - usual
    room = say * usual
    rooms = room * dies
    shift = (_total(say * failing) - _total(rooms)) / (_total(say * rooms) + 1e-9)
    return (usual + shift * room).clip(0, 1) * dies


def _total[Array: Any](values: Array) -> Array:
    return values.sum(axis=(1, 2), keepdims=True)
