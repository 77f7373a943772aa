"""Plain operations on stacks of maps."""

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
    """Nearest-neighbour resize of (B, H, W). `benchmarks.libraries` shows scikit-image's cost."""
    rows = (2 * np.arange(height) + 1) * maps.shape[1] // (2 * height)
    columns = (2 * np.arange(width) + 1) * maps.shape[2] // (2 * width)
    return maps.take(rows, axis=1).take(columns, axis=2)
