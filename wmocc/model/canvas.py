"""Maps as a backbone takes them: on the die grid, or resized as in the paper."""

from collections.abc import Iterator

import numpy as np

from wmocc.data.maps import OFF, resized, trimmed
from wmocc.data.signatures import Signatures
from wmocc.data.wafers import Wafers

PAPER_SIDE = 64
STRIDE = 8  # of the conv backbone


def padded(maps: np.ndarray, height: int, width: int) -> np.ndarray:
    """(B, H, W) in the top left corner of an off-wafer canvas."""
    canvas = np.zeros((len(maps), height, width), maps.dtype)
    canvas[:, : maps.shape[1], : maps.shape[2]] = maps
    return canvas


def for_scoring(maps: np.ndarray, backbone: str) -> np.ndarray:
    """The canvas depends on a map's own grid alone, so its score never depends on its batch."""
    if backbone == "linear":
        return resized(maps, PAPER_SIDE, PAPER_SIDE)
    height, width = (-(-side // STRIDE) * STRIDE for side in maps.shape[1:])
    return padded(maps, height, width)


def back_on_grid(values: np.ndarray, wafer: np.ndarray, backbone: str) -> np.ndarray:
    """Values for each cell of a wafer's scoring canvas, moved to the dies that they stand for."""
    on_grid = np.zeros(wafer.shape, values.dtype)
    box = trimmed(on_grid, wafer)
    if backbone == "linear":
        values = resized(values[None], *box.shape)[0]
    box[:] = values[: box.shape[0], : box.shape[1]]
    return on_grid * (wafer != OFF)


def scoring_stacks(
    wafers: Wafers, backbone: str, signatures: Signatures
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows and their canvases, with grids that share a canvas gathered into large stacks."""
    waiting: dict[tuple[int, ...], list[tuple[np.ndarray, np.ndarray]]] = {}
    for rows, maps in signatures.masked_stacks(wafers):
        canvases = for_scoring(maps, backbone)
        parts = waiting.setdefault(canvases.shape[1:], [])
        parts.append((rows, canvases))
        if sum(part.size for _, part in parts) > 1 << 20:
            yield joined(waiting.pop(canvases.shape[1:]))
    yield from map(joined, waiting.values())


def joined(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    first, second = zip(*parts, strict=True)
    return np.concatenate(first), np.concatenate(second)
