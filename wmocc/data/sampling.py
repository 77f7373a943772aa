"""A wafer that was tested only here and there, seen as a smaller one that is whole."""

import numpy as np

from wmocc.data.maps import counted, groups

SPARSE = 0.6  # the share of dies tested, within the part that was, below which a map is squeezed


def may_be_sampled(maps: np.ndarray) -> np.ndarray:
    """A quick first look at trimmed maps, (B, H, W). A whole round wafer fills 0.79 of its grid."""
    return counted(maps) < 0.8 * SPARSE * maps[0].size


def squeezed(cells: np.ndarray) -> np.ndarray:
    """For each cell of a map without the gaps, the flat index of its die in `cells`, or -1.

    Rows are merged into bands and each band's dies are pushed together, so that every die is kept
    and neighbours stay neighbours.
    """
    y, x = cells.nonzero()
    spans = [np.ptp(x[row]) + 1 for row in groups(y)]
    density = len(y) / (np.mean(spans) * len(cells))
    if density >= SPARSE:
        return np.where(cells > 0, np.arange(cells.size).reshape(cells.shape), -1)
    bands = [band[x[band].argsort(kind="stable")] for band in groups(y // round(density**-0.5))]
    scale = len(y) / sum(np.ptp(x[band]) + 1 for band in bands)
    starts = np.array([round(x[band].mean() * scale - len(band) / 2) for band in bands])
    starts -= starts.min()
    found = np.full((len(bands), max(starts + [len(band) for band in bands])), -1)
    for row, start, band in zip(found, starts, bands, strict=True):
        row[start : start + len(band)] = y[band] * cells.shape[1] + x[band]
    return found
