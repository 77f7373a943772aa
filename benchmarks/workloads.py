"""What the speed benchmark installs and scores. Each is made when it is first needed."""

import os
import shutil
import subprocess
import sys
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

import numpy as np

import wmocc
from benchmarks import common
from benchmarks.timing import timed
from tests.support import ROOT, fab, writers
from wmocc.io import write_parquet

WMOCC = Path(sys.executable).with_name("wmocc")
PRODUCTS = [
    fab.Product(name, rows, columns, loss, 0.2)
    for name, rows, columns, loss in [("A", 80, 80, 0.02), ("B", 76, 85, 0.05), ("C", 90, 72, 0.1)]
]  # of about 5,000 dies


def lots(first, end):
    """25 wafers each. One lot in twenty has a problem."""
    problems = list(fab.PROBLEMS)
    return wmocc.Wafers.concatenate(
        [
            fab.lot(PRODUCTS[n % 3], f"L{n}", problems[n // 20 % 8] * (n % 20 == 7), day=n / 11)
            for n in range(first, end)
        ]
    )


class Workloads:
    def __init__(self, data, scratch, before):
        self.data, self.scratch, self.commit = data, scratch, before
        self.csv = scratch / "scores.csv"

    @cached_property
    def plain(self):
        """A new environment with the plain install."""
        venv, source = self.scratch / "venv", self.scratch / "source"
        shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "studies", "build"))
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        install = [venv / "bin/pip", "install", "-c", ROOT / "constraints.txt", source]
        subprocess.run(install, check=True, capture_output=True)
        return venv

    @property
    def command(self):
        return self.plain / "bin/wmocc"

    @cached_property
    def fitting(self):
        return timed(WMOCC, "fit", self.data, "--out", self.scratch / "detector")

    @property
    def detector(self):
        assert self.fitting
        return self.scratch / "detector"

    @cached_property
    def before(self):
        """An earlier commit's folder, with a `detector` of its own. Training does not set speed."""
        (folder := self.scratch / "before").mkdir()
        files = subprocess.check_output(["git", "archive", self.commit, "wmocc"], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=files, cwd=folder, check=True)
        (folder / "main.py").write_text("from wmocc.cli import main\nmain()\n")
        fit = ["fit", self.data, "--out", "detector", "--set", "steps=100"]
        timed(sys.executable, "main.py", *fit, cwd=folder)
        return folder

    @cached_property
    def log(self):
        """An STDF log of a lot: 25 wafers of 1,500 dies."""
        log = writers.Log()
        for number, cells in enumerate(fab.lot(fab.Product("D", 44, 44, 0.05, 0.2), "L1"), 1):
            dies = {(x, y): int(cells[y, x]) for y, x in np.argwhere(cells).tolist()}
            log.start(str(number)).dies(dies).end(str(number))
        return log.save(self.scratch / "lot.stdf")

    def shuffled(self, count):
        """So many of the data's wafers, repeated as needed."""
        if not (path := self.scratch / f"{count}.parquet").exists():
            wafers = wmocc.read(self.data)
            order = np.random.default_rng(0).permutation(len(wafers))
            write_parquet(wafers.take(np.resize(order, count)), path)
        return path

    def history(self, count):
        """So many wafers of a simulated fab, with five failing bins, probe sites and dates."""
        if not (path := self.scratch / f"fab-{count}.parquet").exists():
            ends = np.linspace(0, count // 25, os.cpu_count() + 1).astype(int)
            parts = common.side_by_side(partial(lots, *each) for each in pairwise(ends))
            write_parquet(wmocc.Wafers.concatenate(parts), path)
        return path
