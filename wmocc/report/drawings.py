"""Wafers as pictures: one byte a die, which indexes a list of colours in `palette`."""

import base64
import gzip
import io
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.image import imsave

from wmocc.data.maps import FAIL, OFF
from wmocc.report.layout import View
from wmocc.report.palette import HEAT_LEVELS, PLAIN, SHARE_LEVELS, UNTESTED


def coded(wafer: np.ndarray, heat: np.ndarray | float = 0) -> np.ndarray:
    """0 off the wafer, then a code for each level of heat: of passing dies, then failing ones."""
    level = np.rint(np.clip(heat, 0, 1) * (HEAT_LEVELS - 1))
    return ((wafer != OFF) * (1 + level + HEAT_LEVELS * (wafer == FAIL))).astype(np.uint8)


def framed(view: View, wafer: np.ndarray, heat: np.ndarray | float = 0) -> np.ndarray:
    """A wafer `coded` on its product's frame, with `UNTESTED` for the dies that it lacks."""
    codes = view.laid(coded(wafer, heat))
    codes[view.dies & (codes == OFF)] = UNTESTED
    return codes


def stacked(views: Sequence[View], wafers: Iterable[np.ndarray]) -> np.ndarray:
    """0 off the frame, then a code for the share of the wafers that fail at each tested die."""
    maps = np.array([view.laid(wafer) for view, wafer in zip(views, wafers, strict=True)])
    tested, failing = (maps != OFF).sum(axis=0), (maps == FAIL).sum(axis=0)
    level = np.ceil(failing * (SHARE_LEVELS - 1) / np.maximum(tested, 1))
    return np.where(tested, 1 + level, UNTESTED * views[0].dies).astype(np.uint8)


def png(wafer: np.ndarray) -> str:
    """The address of an image with one pixel a die."""
    file = io.BytesIO()
    imsave(file, np.array(PLAIN, np.uint8)[coded(wafer)], format="png", metadata={"Software": ""})
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def packed(content: bytes) -> str:
    """Text that `unpack` in drawings.js turns back into the bytes."""
    return base64.b64encode(gzip.compress(content, 5, mtime=0)).decode()


def sheet(pictures: Iterable[tuple[View, np.ndarray]]) -> str:
    """Pictures packed end to end, each after its height, its width and whether it is round."""
    heads = ((np.array([*p.shape, view.is_round], "<u2"), p) for view, p in pictures)
    return packed(b"".join(head.tobytes() + picture.tobytes() for head, picture in heads))
