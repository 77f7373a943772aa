"""The step from one die to the next, where coordinates are in millimetres or microns."""

import numpy as np

from wmocc.data.maps import MAX_SIDE
from wmocc.io.passes import Pass

EVIDENCE = 4  # equal gaps in one wafer, before whole numbers are taken to count anything but dies
SLACK = 0.25  # of a step: how far rounding may have moved a coordinate
JITTER = 0.01  # of a step: how far a coordinate may be off, beyond its last digit
SAME_UNITS = 1.9  # a sampled wafer is less than this much wider than one that has every die


def pitches(passes: list[Pass]) -> np.ndarray:
    """(n, 2): each pass's step in Y and X, which it shares with the other wafers of its product."""
    found = np.ones((len(passes), 2))
    products: dict[str, dict[tuple[bytes, bytes], list[int]]] = {}
    for place, each in enumerate(passes):
        grids = products.setdefault(each.text.get("product", ""), {})
        grids.setdefault((each.axes[0].tobytes(), each.axes[1].tobytes()), []).append(place)
    for grids in products.values():
        alike = list(grids.values())
        axes = [passes[places[0]].axes for places in alike]
        for frame in _frames(axes):
            pitch = [_step([axes[each][axis] for each in frame]) for axis in (0, 1)]
            found[[place for each in frame for place in alike[each]]] = pitch
    return found


def indexes(values: np.ndarray, step: float) -> np.ndarray:
    return np.rint((values - values[0]) / step).astype(np.int64)


def fits(values: np.ndarray, step: float, slack: float = SLACK) -> bool:
    """Whether the values lie a whole number of steps apart, but for rounding."""
    places = indexes(values, step)
    errors = values - values[0] - places * step
    last_digit = next((10.0**-n for n in range(6) if (values.round(n) == values).all()), 0)
    allowed = min(slack * step, max(0.75 * last_digit, JITTER * step))
    return bool(np.ptp(errors) < 2 * allowed and np.diff(places).all())


def _frames(grids: list[tuple[np.ndarray, np.ndarray]]) -> list[list[int]]:
    """Groups of grids in one unit. One whose dies lie further apart than another's is a sample of
    that one, unless it is also far wider."""
    gaps = [min(_usual(np.diff(values)) for values in axes) for axes in grids]
    widths = [max(map(np.ptp, axes)) for axes in grids]
    frames: list[list[int]] = []
    finest = widest = 0.0
    for each in sorted(range(len(grids)), key=lambda each: (gaps[each], -widths[each])):
        ratio = gaps[each] / finest if frames and np.isfinite(gaps[each]) else 1
        sampled = abs(ratio - round(ratio)) < SLACK / 2 and widths[each] < SAME_UNITS * widest
        if not frames or not (ratio < 1.05 or sampled):
            frames.append([])
            finest, widest = gaps[each], 0.0
        frames[-1].append(each)
        widest = max(widest, widths[each])
    return [part for frame in frames for part in _agreeing(frame, grids)]


def _agreeing(frame: list[int], grids: list[tuple[np.ndarray, np.ndarray]]) -> list[list[int]]:
    """The frame, or its grids one by one if no step suits them all."""
    for axis in (0, 1):
        axes = [grids[each][axis] for each in frame]
        step = _step(axes)
        if not all(fits(values, step) for values in axes):
            return [[each] for each in frame]
    return [frame]


def _step(axes: list[np.ndarray]) -> float:
    gaps = np.concatenate([np.diff(values) for values in axes])
    whole = all(map(_are_whole, axes))
    if not len(gaps) or (whole and gaps.min() == 1):
        return 1.0
    may_count_dies = whole and max(map(np.ptp, axes)) < MAX_SIDE
    for parts in (1,) if may_count_dies else range(1, 9):  # the nearest dies may not be neighbours
        step = float(f"{gaps.sum() / np.rint(gaps * parts / _usual(gaps)).sum():.10g}")
        if all(fits(values, step, SLACK / parts**2) for values in axes):
            equal = max(np.count_nonzero(np.diff(indexes(v, step)) == 1) for v in axes)
            if equal >= EVIDENCE or (not may_count_dies and (parts > 1 or _spread(gaps))):
                return step
    return 1.0


def _usual(gaps: np.ndarray) -> float:
    """The gap between nearest dies, which rounding may have made uneven."""
    return float(gaps[gaps < 1.6 * gaps.min()].mean()) if len(gaps) else np.inf


def _spread(gaps: np.ndarray) -> bool:
    """False for a die or two at -32768 or the like, which are strays and no lattice."""
    return len(gaps) > 1 or gaps[0] % 1 != 0


def _are_whole(values: np.ndarray) -> bool:
    return not (values % 1).any()
