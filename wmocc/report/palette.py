"""Colours. They differ in lightness or along blue to orange, so colour-blind readers lose none."""

import numpy as np

INK, MUTED, RULE = "#1f2933", "#5a6672", "#d9dee3"
BLUE, ORANGE, SKY, AMBER = "#0072b2", "#c85200", "#56b4e9", "#e69f00"  # after Okabe and Ito

HEAT_LEVELS = 8
SHARE_STEPS = 250  # from no wafer of a stack failing at a die to all
UNTESTED = 255  # the code of a product's die that has no result


def _ramp(levels: int, *stops: str) -> list[list[int]]:
    """Opaque RGBA colours, evenly spaced along the stops."""
    channels = np.array([list(bytes.fromhex(stop[1:] + "ff")) for stop in stops]).T
    places = np.linspace(0, len(stops) - 1, levels)
    mixed = [np.interp(places, range(len(stops)), channel) for channel in channels]
    return np.transpose(mixed).round().astype(int).tolist()


_CLEAR = [[0, 0, 0, 0]]
_PASSING = _ramp(1, "#e3e8ed")
_FAILING = _ramp(HEAT_LEVELS, "#3a506b", "#b8641c", "#d55e00")

# These two are indexed by a die's code: see `drawings`.
PLAIN = _CLEAR + _PASSING + _FAILING[:1] * HEAT_LEVELS
OVERLAY = _CLEAR + _PASSING + _FAILING

[UNTESTED_COLOUR] = _ramp(1, "#faf0cd")
SHARE = _ramp(51, "#eef2f5", "#8fc1e3", "#2b7bba", "#0b437f", "#061a38")  # from none to most
BINS = _ramp(8, BLUE, "#d55e00", "#009e73", "#cc79a7", AMBER, SKY, "#5d3a9b", INK)  # then the last
