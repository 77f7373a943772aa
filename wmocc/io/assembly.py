"""From passes to wafers, each on the smallest grid that holds its dies."""

import numpy as np

from wmocc.data.columns import Plane
from wmocc.data.maps import MAX_SIDE
from wmocc.data.wafers import TEXT_COLUMNS, Wafers
from wmocc.errors import WmoccError
from wmocc.io.context import Context
from wmocc.io.passes import Pass
from wmocc.io.spacing import fits, indexes

STRAY_GAP = 16  # empty rows or columns


def spaced(each: Pass, pitch: np.ndarray) -> Pass:
    """The pass with its empty rows and columns put back."""
    places = [_places(each, axis, pitch[axis]) for axis in (0, 1)]
    shape = places[0][-1] + 1, places[1][-1] + 1
    if shape == each.cells.shape:
        return each
    layers = {name: np.zeros(shape, layer.dtype) for name, layer in each.layers.items()}
    for name, layer in layers.items():
        layer[np.ix_(*places)] = each.layers[name]
    return Pass(each.axes, layers, each.text, each.extra)


def assemble(passes: list[Pass], pitch: np.ndarray, context: Context) -> Wafers:
    """Wafers from passes that have been `spaced`."""

    def layer(name: str) -> np.ndarray:
        found = (p.layers[name] if name in p.layers else np.zeros_like(p.cells) for p in passes)
        return np.concatenate([each.ravel() for each in found])

    planes = {
        name: Plane(layer(name), tuple(codes)[1:])
        for name, codes in context.codes.items()
        if any(name in each.layers for each in passes)
    }
    named = {name for each in passes for name in each.text}.intersection(TEXT_COLUMNS)
    others = dict.fromkeys(name for each in passes for name in each.extra)
    return Wafers.from_cells(
        layer("cells"),
        np.array([each.cells.shape for each in passes]),
        1,
        planes=planes,
        corner=[(each.axes[0][0], each.axes[1][0]) for each in passes],
        pitch=pitch,
        extra={name: [each.extra.get(name, "") for each in passes] for name in others},
        **{name: [each.text.get(name, "") for each in passes] for name in named},
    )


def _places(each: Pass, axis: int, step: float) -> np.ndarray:
    values = each.axes[axis]
    places = indexes(values, step)
    if step == 1 and places[-1] == len(values) - 1 and not (values - values[0] - places).any():
        return places
    wafer = f"{each.text['source']}: Wafer {each.text['wafer']}"
    gaps = np.diff(places)
    if len(gaps) and gaps.max() > STRAY_GAP:  # a few dies further from the rest than those are wide
        cut = gaps.argmax() + 1
        dies = np.argwhere(each.cells)
        few, rest = sorted((dies[dies[:, axis] < cut], dies[dies[:, axis] >= cut]), key=len)
        far = 8 * len(few) <= len(rest) and gaps.max() > np.ptp(places[rest[:, axis]])
        if far or gaps.max() >= MAX_SIDE:
            y, x = (each.axes[n][place] for n, place in enumerate(few[0]))
            raise WmoccError(
                f"{wafer} has a die at X {x:g}, Y {y:g}, {gaps.max():,} places from the rest. "
                "Mend or remove that die."
            )
    if not fits(values, step):
        raise WmoccError(
            f"{wafer} has {'YX'[axis]} coordinates that are not evenly spaced. "
            "Give each die's row and column, or its centre."
        )
    if places[-1] >= MAX_SIDE:
        raise WmoccError(
            f"{wafer} has {'YX'[axis]} from {values[0]:g} to {values[-1]:g}, a grid over the limit "
            f"of {MAX_SIDE:,} dies a side. Give evenly spaced coordinates with one origin."
        )
    return places
