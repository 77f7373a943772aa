"""Time the two things that are written by hand beside the libraries that could do them.

python -m benchmarks.libraries
"""

from timeit import repeat

import numpy as np
from skimage.transform import resize
from sklearn.metrics import roc_auc_score

from benchmarks import common
from wmocc.data.maps import resized
from wmocc.evaluation.metrics import weighted_auroc


def milliseconds(call):
    return f"{1000 * min(repeat(call, number=1, repeat=10)):.2f} ms"


def main():
    rng = np.random.default_rng(0)
    maps = rng.integers(0, 3, (1000, 33, 29), np.uint8)
    scores, defective, weights = rng.random(15_000), rng.random(15_000) < 0.5, rng.random(15_000)
    area = weighted_auroc(scores, defective)
    cases = {
        "Resizing 1,000 maps to 64 x 64": (
            lambda: resized(maps, 64, 64),
            lambda: resize(maps, (1000, 64, 64), order=0, anti_aliasing=False),
        ),
        "AUROC of one resample of 15,000 wafers": (
            lambda: area(weights),
            lambda: roc_auc_score(defective, scores, sample_weight=weights),
        ),
    }
    rows = ([name, *map(milliseconds, calls)] for name, calls in cases.items())
    common.print_table(("Task", "wmocc", "Library"), rows)


if __name__ == "__main__":
    main()
