"""Wafers as pictures: one byte a die, which indexes a list of colours in `palette`."""

import base64
import gzip
import io
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wmocc.data.maps import FAIL, OFF
from wmocc.report.layout import View
from wmocc.report.palette import PLAIN, SHARE_STEPS, UNTESTED


class Picture(NamedTuple):
    view: View
    notch: str
    codes: np.ndarray
    bins: np.ndarray | None = None  # codes of the bin plane, on the frame too


def framed(view: View, codes: np.ndarray) -> np.ndarray:
    """A wafer on its product's frame, with `UNTESTED` for the dies that it lacks.

    `codes` are 0 off the wafer, 1 for a passing die, and else 2 plus the die's level of heat.
    """
    codes = view.laid(codes)
    codes[view.dies & (codes == OFF)] = UNTESTED
    return codes


def stacked(view: View, maps: np.ndarray) -> np.ndarray:
    """0 off the frame, then a code for the share of the wafers that fail at each tested die."""
    tested, failing = (maps != OFF).sum(axis=0), (maps == FAIL).sum(axis=0)
    level = np.ceil(failing * SHARE_STEPS / np.maximum(tested, 1))
    return np.where(tested, 1 + level, UNTESTED * view.dies).astype(np.uint8)


def png(wafer: np.ndarray) -> str:
    """The address of an image with one pixel a die."""
    from matplotlib.image import imsave

    file = io.BytesIO()
    imsave(file, np.array(PLAIN, np.uint8)[wafer], format="png", metadata={"Software": ""})
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def packed(content: bytes, effort: int = 4) -> str:
    """Text that `unpack` in data.js turns back into the bytes."""
    return base64.b64encode(gzip.compress(content, effort, mtime=0)).decode()


def sheet(pictures: Sequence[Picture], bins: Sequence[str] = ()) -> str:
    """A line of JSON that describes the pictures, and then their bytes.

    The bins of a picture follow its codes, in as many planes of one byte a die as they need.
    """
    heads: list[dict[str, Any]] = []
    planes, depth = [], (len(bins).bit_length() + 7) // 8
    for view, notch, codes, own in pictures:
        layers = [] if own is None else [(own >> 8 * n).astype(np.uint8) for n in range(depth)]
        head = {"shape": codes.shape, "y": view.y, "x": view.x, "isRound": view.is_round}
        heads.append(head | {"notch": notch, "binPlanes": len(layers)})
        planes += [codes, *layers]
    line = json.dumps({"bins": bins, "pictures": heads}).encode()
    return packed(b"".join([line, b"\n", *(plane.tobytes() for plane in planes)]))
