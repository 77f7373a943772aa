"""Wafers as pictures: one byte a die, which indexes a list of colours in `palette`."""

import base64
import gzip
import io

import numpy as np
from matplotlib.image import imsave

from wmocc.data.maps import FAIL, OFF, resized
from wmocc.data.wafers import Wafers
from wmocc.report.palette import HEAT_LEVELS, PLAIN, SHARE_LEVELS


def coded(wafer: np.ndarray, heat: np.ndarray | float = 0) -> np.ndarray:
    """0 off the wafer, then a code for each level of heat: of passing dies, then failing ones."""
    level = np.rint(np.clip(heat, 0, 1) * (HEAT_LEVELS - 1))
    return ((wafer != OFF) * (1 + level + HEAT_LEVELS * (wafer == FAIL))).astype(np.uint8)


def stacked(lot: Wafers, shape: tuple[int, int]) -> np.ndarray:
    """0 off the wafer, then a code for the share of wafers that fail at each die.

    Wafers of another grid are stretched to `shape`.
    """
    present, failing = np.zeros((2, *shape))
    for _, maps in lot.stacks():
        stretched = resized(maps, *shape)
        present += (stretched != OFF).sum(axis=0)
        failing += (stretched == FAIL).sum(axis=0)
    level = np.rint(failing / np.maximum(present, 1) * (SHARE_LEVELS - 1))
    return ((present > 0) * (1 + level)).astype(np.uint8)


def png(wafer: np.ndarray) -> str:
    """The address of an image with one pixel a die."""
    file = io.BytesIO()
    imsave(file, np.array(PLAIN, np.uint8)[coded(wafer)], format="png", metadata={"Software": ""})
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def packed(content: bytes) -> str:
    """Text that `unpack` in drawings.js turns back into the bytes."""
    return base64.b64encode(gzip.compress(content, 5, mtime=0)).decode()


def sheet(pictures: list[np.ndarray]) -> str:
    """Pictures packed end to end, each after its height and width."""
    return packed(b"".join(np.array(p.shape, "<u2").tobytes() + p.tobytes() for p in pictures))
