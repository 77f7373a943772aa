"""What the quality benchmarks share: their arguments, fits side by side, and tables."""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import numpy as np

HEADER = ("Measure", "Target", "Measured")


def parser(description):
    found = argparse.ArgumentParser(description=description)
    found.add_argument("data", type=Path, help="labelled WM-811K wafers")
    found.add_argument(
        "--final",
        action="store_true",
        help="judge on the test split; otherwise half of validation calibrates and half judges",
    )
    return found


def side_by_side(calls):
    """Run `calls`, one on each core, and return their results in order."""
    with (
        patch.dict(os.environ, OMP_NUM_THREADS="1"),
        ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool,
    ):
        return [future.result() for future in [pool.submit(call) for call in calls]]


def mean_of(results):
    return {key: float(np.mean([each[key] for each in results])) for key in results[0]}


def print_table(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        print_row(row)


def print_row(row):
    print("| " + " | ".join(map(str, row)) + " |", flush=True)
