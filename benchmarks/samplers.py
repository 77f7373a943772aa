"""Whether TPE and pruning pay: best validation F1 against time, beside plain random search.

python -m benchmarks.samplers DATA [--seconds N] [--seeds N]
"""

import argparse
import os
import signal
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks import common, study_speed

WAYS = {"TPE with pruning": {}, "Random, unpruned": {"sampler": "random", "pruning": False}}
LOOKS = 4


def best_so_far(data, folder, seed, seconds, changes):
    """Neither starts from the defaults, which would leave little to find."""
    process = study_speed.start("ours", data, folder, seed, trials=10_000, start={}, **changes)
    found = []
    for _ in range(LOOKS):
        time.sleep(seconds / LOOKS)
        assert process.poll() is None, (folder / "log").read_text()
        found.append(max(study_speed.full_validation_f1s("ours", folder / "out"), default=0))
    os.killpg(process.pid, signal.SIGTERM)
    process.wait()
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="labelled WM-811K wafers")
    parser.add_argument("--seconds", type=int, default=240)
    parser.add_argument("--seeds", type=int, default=3)
    given, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for name, changes in WAYS.items():
            runs = [
                best_so_far(
                    given.data, Path(scratch, f"{name} {seed}"), seed, given.seconds, changes
                )
                for seed in range(given.seeds)
            ]
            means = [f"{statistics.mean(look):.4f}" for look in zip(*runs, strict=True)]
            rows.append((name, *means, ", ".join(f"{run[-1]:.4f}" for run in runs)))
    times = [f"{given.seconds * (look + 1) // LOOKS} s" for look in range(LOOKS)]
    common.print_table(("Search", *times, "At the end, by seed"), rows)


if __name__ == "__main__":
    main()
