"""A change that is meant to leave training alone must leave these losses alone."""

import pytest

from tests.support import patterns
from wmocc import Detector
from wmocc.training.dataset import prepare

PAPER = {"backbone": "linear", "exposure_weight": 0, "scoring": "loss"}
TERMS = ("reconstruction", "adversarial", "hypersphere", "critic", "exposure")


@pytest.mark.parametrize(
    ("params", "first", "last"),
    [
        (
            {},
            (0.37534, 0.62706, 0.52063, 1.40671, 0.61279),
            (0.34561, 1.25013, 0.21166, 1.02280, 0.14046),
        ),
        (PAPER, (0.44437, 0.68990, 1.42203, 1.38394), (0.40190, 0.71962, 1.59395, 1.38026)),
    ],
)
def test_a_seeded_fit_gives_its_recorded_losses(monkeypatch, params, first, last):
    for module in ("wmocc.training.loop", "wmocc.verdicts.inference"):  # only some CPUs have it
        monkeypatch.setattr(f"{module}.has_bfloat16", lambda device: False)
    detector, seen = Detector(steps=16, device="cpu", **params), []
    data = prepare(patterns.plain(60, 24), patterns.plain(20, 24, seed=1), detector.backbone)
    detector.fit_prepared(data, seen.append)
    assert seen[0].losses == pytest.approx(dict(zip(TERMS, first, strict=False)), rel=1e-3)
    assert seen[-1].losses == pytest.approx(dict(zip(TERMS, last, strict=False)), rel=1e-2)
