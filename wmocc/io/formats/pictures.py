"""PNGs with one pixel a die, as WM-811K is often passed round: one folder a pattern."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from PIL import Image

from wmocc.data.maps import FAIL, MAX_SIDE, OFF, PASS
from wmocc.errors import WmoccError
from wmocc.io.context import Context, NotWafers
from wmocc.io.meanings import is_known_label
from wmocc.io.table import Table, table_of

_PALETTES = np.array(  # the colours of no die, a passing one and a failing one
    [
        [(0, 0, 0), (128, 128, 128), (255, 255, 255)],
        [(68, 1, 84), (32, 144, 140), (253, 231, 36)],  # viridis
    ]
)
_NEAR = 3  # in each channel
_FIX = "Save each map with one pixel a die, in greys of 0, 128 and 255."


def tables(path: Path, context: Context) -> Iterator[Table]:
    columns: dict[str, tuple[str, Sequence[Any]]]
    columns = {"wafer": ("name", [context.stem]), "map": ("map", [_map(path)])}
    folder = PurePath(context.file).parent.name
    asked = context.options.label_column
    if asked == "folder" or (asked is None and folder and is_known_label(folder, context)):
        columns["label"] = "its folder's name", [folder]
    elif asked is None:
        context.remark("Its folder names no known pattern; --label-column folder takes it anyway.")
    yield table_of(columns)


def _map(path: Path) -> np.ndarray:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=["PNG"]) as picture:
            if max(picture.size) > MAX_SIDE:
                raise Image.DecompressionBombError
            pixels = np.asarray(picture.convert("RGB"), np.int16)
    except Image.DecompressionBombError:
        raise NotWafers(f"It is a picture of over {MAX_SIDE:,} pixels a side. {_FIX}") from None
    if pixels.max() <= FAIL:
        return _one_pixel_a_die(pixels[..., 0].astype(np.uint8))
    for palette in _PALETTES:
        near = np.abs(pixels[:, :, None] - palette).max(axis=3) <= _NEAR
        if near.any(axis=2).all():
            cells = near.argmax(axis=2).astype(np.uint8)
            if PASS not in cells and OFF in cells:  # scaled to its own range, a flawless one too
                raise WmoccError(f"Its two colours do not show whether its dies pass. {_FIX}")
            return _one_pixel_a_die(cells)
    raise NotWafers(f"It is a picture with other colours than a map's three. {_FIX}")


def _one_pixel_a_die(cells: np.ndarray) -> np.ndarray:
    """The map, less any enlargement by a whole factor."""
    edges = [np.flatnonzero(np.diff(cells, axis=axis).any(axis=1 - axis)) + 1 for axis in (0, 1)]
    runs = [np.diff(each, prepend=0, append=n) for each, n in zip(edges, cells.shape, strict=True)]
    if min(map(len, runs)) < 5 or min(each.min() for each in runs) == 1:
        return cells
    down, across = (int(np.gcd.reduce(each)) for each in runs)
    if min(down, across) == 1:
        raise WmoccError(f"It was enlarged, so its dies cannot be counted. {_FIX}")
    return cells[::down, ::across]
