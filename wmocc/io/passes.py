"""One pass of the prober over one wafer, before the spacing of its dies is known."""

from dataclasses import dataclass, field

import numpy as np

from wmocc.data.wafers import IDENTITY


@dataclass
class Pass:
    """Only the rows and columns that hold a die are kept, so any unit of length will do."""

    axes: tuple[np.ndarray, np.ndarray]  # the Y of each row and the X of each column, rising
    layers: dict[str, np.ndarray]  # "cells", and the codes of "bin" and "site" if there are any
    text: dict[str, str]  # the wafer's text columns, and what else its file says by role
    extra: dict[str, str] = field(default_factory=dict)
    says_retest: bool = False

    @property
    def cells(self) -> np.ndarray:
        return self.layers["cells"]

    @property
    def identity(self) -> tuple[str, ...]:
        return tuple(self.text.get(name, "") for name in IDENTITY)

    def on(self, axes: tuple[np.ndarray, np.ndarray], layer: str = "cells") -> np.ndarray:
        """A layer on axes that include its own."""
        own = self.layers.get(layer, np.zeros((1, 1), np.uint8))
        grid = np.zeros((len(axes[0]), len(axes[1])), own.dtype)
        grid[np.ix_(*map(np.searchsorted, axes, self.axes))] = own
        return grid


def joint_axes(first: Pass, second: Pass) -> tuple[np.ndarray, np.ndarray]:
    y, x = map(np.union1d, first.axes, second.axes)
    return y, x


def overlaid(earlier: Pass, later: Pass) -> Pass:
    """The earlier pass with the later one's results, and its label if it has one."""
    axes = joint_axes(earlier, later)
    tested = later.on(axes) > 0
    layers = {
        name: np.where(tested, later.on(axes, name), earlier.on(axes, name))
        for name in earlier.layers | later.layers
    }
    text = later.text | {name: value for name, value in earlier.text.items() if value}
    text["label"] = later.text.get("label") or text.get("label", "")
    return Pass(axes, layers, text, later.extra | earlier.extra)


def mirrored(each: Pass, axis: int, total: float) -> Pass:
    """The pass with each coordinate on one axis taken from `total`."""
    y, x = ((total - v[::-1]).round(6) if n == axis else v for n, v in enumerate(each.axes))
    layers = {name: np.flip(layer, axis) for name, layer in each.layers.items()}
    return Pass((y, x), layers, each.text, each.extra, each.says_retest)
