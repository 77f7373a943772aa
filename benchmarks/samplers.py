"""Whether TPE and pruning pay: best validation F1 against time, beside plain random search.

python -m benchmarks.samplers DATA [--space NAME] [--seconds N] [--seeds N]
"""

import argparse
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks import common
from benchmarks.study_run import Run

WAYS = {"TPE with pruning": {}, "Random, unpruned": {"sampler": "random", "pruning": False}}
LOOKS = 4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="labelled WM-811K wafers")
    parser.add_argument("--space", default="prior")
    parser.add_argument("--seconds", type=int, default=240)
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    times = [given.seconds * (look + 1) // LOOKS for look in range(LOOKS)]

    def best_so_far(seed, changes):
        """Neither starts from the defaults, which would leave little to find."""
        changes = changes | {"space": given.space, "trials": 10_000, "start": {}}
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
            Run("ours", given.data, Path(scratch, "run"), seed, **changes) as run,
        ):
            ends = run.until(lambda _: False, given.seconds)
        return [max((c.f1 for c in ends if c.seconds <= time), default=0) for time in times]

    common.print_table(("Search", *(f"{time} s" for time in times), "At the end, by seed"), [])
    for name, changes in WAYS.items():
        runs = [best_so_far(seed, changes) for seed in range(given.seeds)]
        means = [f"{mean(look):.4f}" for look in zip(*runs, strict=True)]
        common.print_row((name, *means, ", ".join(f"{run[-1]:.4f}" for run in runs)))


if __name__ == "__main__":
    main()
