"""Colours. They differ in lightness or along blue to orange, so colour-blind readers lose none."""

import numpy as np

INK, MUTED, RULE = "#1f2933", "#5a6672", "#d9dee3"
BLUE, ORANGE, SKY, AMBER = "#0072b2", "#c85200", "#56b4e9", "#e69f00"  # after Okabe and Ito

HEAT_LEVELS = 8
SHARE_LEVELS = 51
UNTESTED, UNTESTED_COLOUR = 255, [250, 240, 205, 255]  # a product's die that has no result


def _ramp(levels: int, *stops: str) -> list[list[int]]:
    """Opaque RGBA colours, evenly spaced along the stops."""
    channels = np.array([list(bytes.fromhex(stop[1:] + "ff")) for stop in stops]).T
    places = np.linspace(0, len(stops) - 1, levels)
    mixed = [np.interp(places, range(len(stops)), channel) for channel in channels]
    return np.transpose(mixed).round().astype(int).tolist()


_CLEAR = [[0, 0, 0, 0]]
_PASSING = _ramp(HEAT_LEVELS, "#e3e8ed")
_FAILING = _ramp(HEAT_LEVELS, "#3a506b", "#b8641c", "#d55e00")

# Each is indexed by a die's code: see `drawings`.
PLAIN = _CLEAR + _PASSING + _FAILING[:1] * HEAT_LEVELS
OVERLAY = _CLEAR + _PASSING + _FAILING
HEAT = _CLEAR + 2 * _ramp(HEAT_LEVELS, "#eceff2", "#ffd58a", "#e8790f", "#7a1f00")
SHARE = _CLEAR + _ramp(SHARE_LEVELS, "#eef2f5", "#8fc1e3", "#2b7bba", "#0b437f", "#061a38")
