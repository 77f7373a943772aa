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
            {},
            (0.37523, 0.60510, 0.90509, 1.44315, 0.40648, 2.48712),
            (0.35019, 1.08209, 0.11182, 1.09167, 0.21043, 1.43746),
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
