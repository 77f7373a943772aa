"""How long the score page takes to write and to open: `python benchmarks/report_page.py [COUNT]`.

The wafers are simulated. Scores and heat maps are made up, so no detector's time is included.
"""

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import numpy as np
from playwright.sync_api import sync_playwright
from scipy.ndimage import uniform_filter

from wmocc.report import score_page
from wmocc.synthesis import simulate

DISTINCT = 5000  # far more than gzip's window holds, so repeating them saves no bytes


def write(path: Path, count: int) -> None:
    rows = np.arange(count)
    wafers = simulate(DISTINCT, defect_share=0.15).take(rows % DISTINCT)
    wafers = replace(wafers, lot=np.array([f"LOT{row // 25:05}" for row in rows], object))
    scores = np.exp(np.random.default_rng(0).normal(-2.5, 1, count) + 3.5 * wafers.is_defective)
    start = perf_counter()
    score_page(
        path,
        title="Benchmark",
        wafers=wafers,
        scores=scores,
        threshold=0.5,
        explain=lambda some: [uniform_filter(1.0 * (each == 2), 5) for each in some],
        false_alarms_at=lambda threshold: 0.03,
        rule="",
    )
    print(f"{count:,} wafers, {np.sum(scores > 0.5):,} flagged: {path.stat().st_size / 1e6:.1f} MB")
    print(f"Write: {perf_counter() - start:.1f} s")


def browse(path: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for name, action in {
            "Open": lambda: page.goto(path.as_uri()),
            "Move the slider": lambda: page.fill("#slider", "140"),
            "Search": lambda: page.fill("#search", "LOT00042"),
            "Show lots": lambda: page.click("#show-lots"),
        }.items():
            start = perf_counter()
            action()
            page.wait_for_function(
                "document.querySelector('.card') && !document.querySelector('canvas:not(.painted)')"
            )
            print(f"{name}: {perf_counter() - start:.2f} s")
        print(*page.locator("#limit").all_inner_texts())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "page.html"), int(sys.argv[1]) if sys.argv[1:] else 100_000)
        browse(path)
