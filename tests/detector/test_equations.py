"""Each equation against values worked out by hand."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import tensor

from wmocc.model import equations as eq
from wmocc.verdicts import scale


def test_eq1_charges_only_points_outside_the_sphere():
    squared = eq.squared_distance(tensor([[1.0, 2], [4, 5], [1, 3]]), tensor([1.0, 1]))
    assert squared.tolist() == [1, 25, 4]
    # R² + (1 / νn) Σ max(0, d² − R²) = 4 + 21 / (0.5 · 3)
    assert eq.soft_boundary(squared, tensor(2.0), 0.5).mean() == pytest.approx(18)


@given(st.lists(st.floats(0, 100), min_size=1, max_size=30), st.floats(0.01, 1))
def test_eq1_is_least_at_the_best_radius(values, nu):
    squared = tensor(values, dtype=torch.float64)
    best = eq.soft_boundary(squared, eq.best_radius(squared, nu), nu).mean()
    for other in torch.linspace(0, 11, 45, dtype=torch.float64):
        assert best <= eq.soft_boundary(squared, other, nu).mean() + 1e-6


def test_the_centre_is_the_first_mean_kept_off_zero():
    centre = eq.first_centre(tensor([[1.0, 0.02, -0.05, 0], [2, 0.04, 0.01, 0]]))
    assert centre.tolist() == pytest.approx([1.5, 0.1, -0.1, 0.1])


def test_eq2_and_eq3_adversarial_terms():
    on_wafer, on_draw = tensor([math.log(4)]), tensor([-math.log(3)])  # D = 0.8 and 0.25
    fake, real = tensor([eq.FAKE]), tensor([eq.REAL])
    assert eq.critic_loss(on_wafer, on_draw, fake) == pytest.approx(-math.log(0.8 * 0.75))
    assert eq.critic_loss(on_wafer, on_draw, real) == pytest.approx(-math.log(0.8 * 0.25))
    assert eq.fooling_loss(on_wafer) == pytest.approx(-math.log(0.2))


def test_eq3_reconstruction():
    rebuilt, target = tensor([[0.2, 0.7, 0.1], [0, 0, 1]]), tensor([[0.0, 1, 0], [0, 0, 1]])
    assert eq.reconstruction_loss(rebuilt, target).tolist() == pytest.approx([0.2, 0])


def test_eq4_and_eq7_draws():
    noise = tensor([[1.0, -2, 0, 0.5]])
    draws = eq.prior_draws(noise, tensor([1.0, 1, 1, 1]), tensor(3.0), 0.8)  # σ = 0.8 · 3 / 2
    assert draws[0].tolist() == pytest.approx([2.2, -1.4, 1, 1.6])


@pytest.mark.parametrize(("factor", "outside"), [(0.8, 0.003), (1.0, 0.477), (1.2, 0.970)])
def test_eq5_to_eq8_put_draws_where_the_paper_says(factor, outside):
    """`outside` is the chance that χ² with 64 degrees of freedom exceeds 64 / factor²."""
    centre, radius = torch.ones(64), tensor(2.0)
    noise = torch.randn(20_000, 64, generator=torch.Generator().manual_seed(0))
    draws = eq.prior_draws(noise, centre, radius, factor)
    assert eq.squared_distance(draws, centre).mean() == pytest.approx(4 * factor**2, rel=0.01)
    assert eq.draw_labels(draws, centre, radius).mean() == pytest.approx(outside, abs=0.01)


def test_eq8_counts_the_boundary_as_inside():
    labels = eq.draw_labels(tensor([[0.0, 0], [3, 4], [3, 4.1]]), torch.zeros(2), tensor(5.0))
    assert labels.tolist() == [eq.FAKE, eq.FAKE, eq.REAL]


def test_exposure_terms():
    squared = tensor([0.0, 3, 15])  # d = 0, 1 and 3
    assert eq.distance(squared).tolist() == pytest.approx([0, 1, 3])
    assert eq.pull(squared, tensor(3.0).sqrt()).tolist() == pytest.approx([0, 0, 2], abs=1e-6)
    assert eq.push(squared)[1:].tolist() == pytest.approx([0.458675, 0.051069], abs=1e-5)
    assert eq.push(squared).isfinite().all()


def test_pull_and_push_balance_at_the_odds():
    squared = torch.linspace(0.01, 30, 30_000, dtype=torch.float64)
    loss = 0.5 * eq.pull(squared, tensor(0.0)) + 2 * 3 * eq.push(squared)  # 3 defects to a normal
    assert math.exp(
        scale.log_odds(eq.distance(squared[loss.argmin()]).item(), 2 / 0.5)
    ) == pytest.approx(3, rel=0.01)
