"""Plain operations on stacks of maps."""

from functools import lru_cache

import numpy as np

OFF, PASS, FAIL = 0, 1, 2
MAX_SIDE = 1024


def groups(keys: np.ndarray) -> list[np.ndarray]:
    """The indexes that hold each distinct key, in order of key."""
    order = np.argsort(keys, kind="stable")
    cuts = np.flatnonzero(keys[order][1:] != keys[order][:-1]) + 1
    return np.split(order, cuts) if len(keys) else []


def boxes(maps: np.ndarray) -> np.ndarray:
    """(4, B): the top, bottom, left and right of the smallest grid that holds each map's dies."""
    ends = []
    for occupied in (np.asarray(maps.any(axis=2)), np.asarray(maps.any(axis=1))):
        ends += [occupied.argmax(axis=1), occupied.shape[1] - occupied[:, ::-1].argmax(axis=1)]
    return np.stack(ends)


def trimmed(values: np.ndarray, wafer: np.ndarray) -> np.ndarray:
    """A view of the part of `values` that lies in the box of `wafer`."""
    top, bottom, left, right = boxes(wafer[None])[:, 0]
    return values[top:bottom, left:right]


def resized(maps: np.ndarray, height: int, width: int) -> np.ndarray:
    """Nearest-neighbour resize of (..., H, W). `benchmarks.libraries` shows scikit-image's cost."""
    rows = (2 * np.arange(height) + 1) * maps.shape[-2] // (2 * height)
    columns = (2 * np.arange(width) + 1) * maps.shape[-1] // (2 * width)
    return maps.take(rows, axis=-2).take(columns, axis=-1)


@lru_cache(maxsize=1024)
def radius(height: int, width: int) -> np.ndarray:
    """(H, W): each cell's distance from the centre of a wafer that fills the grid; 1 at its rim."""
    y, x = ((2 * np.arange(side, dtype=np.float32) + 1) / side - 1 for side in (height, width))
    return np.hypot(y[:, None], x)


def depth(height: int, width: int) -> np.ndarray:
    """(H, W): how many dies lie between each cell's centre and that rim."""
    return (1 - radius(height, width)) * (height * width) ** 0.5 / 2


def counted(marks: np.ndarray) -> np.ndarray:
    """(B,): how many cells of each (B, H, W) map are not 0. Eight at a time is quickest."""
    bits = np.packbits(marks.reshape(len(marks), -1), axis=1)
    return np.bitwise_count(bits).sum(axis=1, dtype=np.int32)
