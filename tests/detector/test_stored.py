"""Detectors that earlier releases saved must go on giving their scores."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from tests import releases
from wmocc import Detector

FIT_AND_SCORE = """
import json, numpy, wmocc

maps = list(numpy.load("maps.npz").values())
normals = numpy.load("normals.npy")
detector = wmocc.Detector(width=4, latent_dim=4, steps=100).fit(normals, [0] * len(normals))
detector.save("detector")
print(json.dumps([wmocc.__file__, detector.decision_function(maps).tolist()]))
"""


def maps():
    for height, width in ((9, 12), (30, 30), (41, 70)):
        y, x = np.indices((height, width))
        disc = np.hypot((2 * y + 1) / height - 1, (2 * x + 1) / width - 1) < 1
        yield disc * (1 + ((y * y + 3 * x * y) % 11 == 1))


def normals_with_a_signature():
    failing = np.random.default_rng(0).random((1000, 30, 30)) < 0.08
    failing[:, 8:12, 8:12] = True
    return (list(maps())[1] > 0) * (1 + failing)


@pytest.mark.parametrize("version", releases.DETECTOR_FORMATS)
def test_a_stored_detector_gives_its_scores(version, tmp_path):
    env = os.environ | releases.unpack(releases.DETECTOR_FORMATS[version], tmp_path / "release")
    np.savez(tmp_path / "maps.npz", *maps())
    np.save(tmp_path / "normals.npy", normals_with_a_signature())
    printed = subprocess.check_output([sys.executable, "-c", FIT_AND_SCORE], cwd=tmp_path, env=env)
    source, scores = json.loads(printed)
    assert source.startswith(env["PYTHONPATH"])
    detector = Detector.load(tmp_path / "detector")
    assert detector.signatures_.dies
    assert detector.decision_function(maps()) == pytest.approx(scores, rel=1e-4)
