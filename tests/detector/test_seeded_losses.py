"""A change that is meant to leave training alone must leave these losses alone."""

import pytest

from tests.support import patterns
from wmocc import Detector
from wmocc.training.dataset import prepare

PAPER = {"backbone": "linear", "exposure_weight": 0, "scoring": "loss"}
TERMS = ("reconstruction", "adversarial", "hypersphere", "critic", "exposure", "description")


@pytest.mark.parametrize(
    ("params", "first", "last"),
    [
        (
            {"learning_rate": 0.0005},  # a higher one magnifies each library's rounding
            (0.37529, 0.60453, 0.89468, 1.44378, 0.41465, 2.49266),
            (0.37401, 0.65167, 0.22483, 1.40140, 0.17539, 2.07563),
        ),
        (PAPER, (0.44437, 0.68729, 1.64593, 1.38655), (0.40832, 0.69839, 2.71672, 1.40507)),
    ],
)
def test_a_seeded_fit_gives_its_recorded_losses(monkeypatch, params, first, last):
    monkeypatch.setattr("wmocc.training.loop.has_bfloat16", lambda _: False)  # some CPUs have it
    detector, seen = (
        Detector(steps=16, device="cpu", init="fresh", nu=0.44, simulated_share=0.25, **params),
        [],
    )
    data = prepare(patterns.plain(60, 24), patterns.plain(20, 24, seed=1), detector.backbone)
    detector.fit_prepared(data, seen.append)
    assert seen[0].losses == pytest.approx(dict(zip(TERMS, first, strict=False)), rel=1e-3)
    assert seen[-1].losses == pytest.approx(dict(zip(TERMS, last, strict=False)), rel=1e-2)
