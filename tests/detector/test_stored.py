"""Detectors that earlier releases saved must go on giving their scores. Never remake these.

They are tiny, and were fitted on simulated wafers alone.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from wmocc import Detector

STORED = Path(__file__).parent / "stored"


def maps():
    for height, width in ((9, 12), (30, 30), (41, 70)):
        y, x = np.indices((height, width))
        disc = np.hypot((2 * y + 1) / height - 1, (2 * x + 1) / width - 1) < 1
        yield disc * (1 + ((y * y + 3 * x * y) % 11 == 1))


@pytest.mark.parametrize(
    ("name", "scores"), json.loads((STORED / "scores.json").read_text()).items()
)
def test_a_stored_detector_gives_its_scores(name, scores):
    assert Detector.load(STORED / name).decision_function(maps()) == pytest.approx(scores, rel=1e-2)
