"""Detectors that earlier releases saved must go on giving their scores.

Each folder under `stored` was fitted on simulated wafers by the release that brought in its format,
which also wrote the scores of `maps` beside it. Add to them, and never change one.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from wmocc import Detector, Wafers

STORED = sorted(Path(__file__).with_name("stored").iterdir())


def maps():
    for height, width in ((9, 12), (30, 30), (41, 70)):
        y, x = np.indices((height, width))
        disc = np.hypot((2 * y + 1) / height - 1, (2 * x + 1) / width - 1) < 1
        signature = (y // 4 == 2) & (x // 4 == 2)
        yield disc * (1 + (((y * y + 3 * x * y) % 11 == 1) | signature))


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_detector_gives_its_scores_and_saves_again(folder, tmp_path):
    scores = json.loads((folder / "scores.json").read_text())
    Detector.load(folder).save(tmp_path)
    for detector in (Detector.load(folder), Detector.load(tmp_path)):
        assert detector.decision_function(maps()) == pytest.approx(scores, rel=1e-4)
        assert (
            detector.threshold_ == json.loads((folder / "detector.json").read_text())["threshold"]
        )
        assert "per 100 good wafers" in detector.calibration_.describe()
        detector.threshold_ = min(scores) - 1
        verdicts = detector.verdicts(Wafers.from_maps(maps()))
        assert all(verdicts.pattern) and (verdicts.coverage > 0.99).all()
