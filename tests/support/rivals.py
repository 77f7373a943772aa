"""What a fab has without wmocc: yield and bin limits, and a scan statistic."""

import numpy as np
from scipy import ndimage
from scipy.special import xlogy

WINDOWS = (3, 5, 7, 9, 13, 17, 25, 33, 41)


def beyond_limits(history, wafers, sigmas=4):
    """Whether the failure rate, or any bin's, is so many robust sigmas above its product's."""

    def roots(some, names):
        rates = [
            [np.mean(cells[cells > 0] == 2)]
            + [np.mean(((some.bins(row) == n) & (cells == 2))[cells > 0]) for n in names]
            for row, cells in enumerate(some)
        ]
        return np.arcsin(np.sqrt(rates))

    found, names = np.zeros(len(wafers), bool), history.planes["bin"].names
    for product in set(history.product) & set(wafers.product):
        past, rows = (
            roots(history.take(history.product == product), names),
            wafers.product == product,
        )
        middle = np.median(past, axis=0)
        spread = 1.4826 * np.median(abs(past - middle), axis=0)
        found[rows] = (
            (roots(wafers.take(rows), names) > middle + sigmas * spread) & (spread > 0)
        ).any(axis=1)
    return found


def log_likelihood_ratio(seen, dies, all_seen, all_dies):
    """Of one rate among `dies` and a lower one on the rest, against one rate for all."""

    def fit(failing, count):
        share = failing / np.maximum(count, 1)
        return xlogy(failing, share) + xlogy(count - failing, 1 - share)

    ratio = fit(seen, dies) + fit(all_seen - seen, all_dies - dies) - fit(all_seen, all_dies)
    return ratio * (seen * all_dies > all_seen * dies)


def inner_dies(cells):
    """All but three rings of rim."""
    return ndimage.binary_erosion(ndimage.binary_fill_holes(cells > 0), iterations=3) & (cells > 0)


def scan_statistic(cells):
    """The best ratio of any square window."""
    dies = inner_dies(cells)
    planes = np.stack([dies & (cells == 2), dies]).astype(float)
    return max(
        log_likelihood_ratio(
            *np.rint(ndimage.uniform_filter(planes, (1, side, side), mode="constant") * side**2),
            *planes.sum(axis=(1, 2)),
        ).max()
        for side in WINDOWS
    )
