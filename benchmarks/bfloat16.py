"""What training in bfloat16 costs in F1, on a processor that has it.

python -m benchmarks.bfloat16 DATA
"""

import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import mean, stdev
from unittest.mock import patch

from benchmarks import common
from tests.support import fits
from wmocc.model.hardware import has_bfloat16, pick_device

WITHOUT = {"wmocc.training.loop.has_bfloat16": False}
SEEDS, STEPS = 8, 600


def validation_f1(data, seed, answers):
    sides = fits.sides(data, final=True)  # for the whole validation split; none judges on test
    with ExitStack() as stack:
        for function, answer in answers.items():
            stack.enter_context(patch(function, return_value=answer))
        detector = fits.fitted(sides.train, sides.calibration, seed=seed, steps=STEPS)
    return detector.validation_["f1"]


if __name__ == "__main__":
    if not has_bfloat16(pick_device("auto")):
        sys.exit("This machine has no bfloat16, so both ways would train in float32.")
    data = Path(sys.argv[1])
    calls = [partial(validation_f1, data, s, way) for way in ({}, WITHOUT) for s in range(SEEDS)]
    f1s = common.side_by_side(calls)
    ours, exact = f1s[:SEEDS], f1s[SEEDS:]
    error = ((stdev(ours) ** 2 + stdev(exact) ** 2) / SEEDS) ** 0.5
    print(f"Mean validation F1: {mean(ours):.4f} against float32's {mean(exact):.4f}.")
    print(f"The standard error of the difference is {error:.4f}.")
