"""The paper's equations, and the terms of exposure. Losses are per wafer, (B,)."""

import torch
from torch import Tensor
from torch.nn import functional as F

REAL, FAKE = 1.0, 0.0  # the critic's labels for encoded wafers and for the prior (Eq. 3)


def squared_distance(latent: Tensor, centre: Tensor) -> Tensor:
    return (latent - centre).square().sum(dim=1)


def soft_boundary(squared: Tensor, radius: Tensor, nu: float) -> Tensor:
    """Eq. 1, whose λ term is the optimiser's weight decay."""
    return radius.square() + (squared - radius.square()).relu() / nu


def best_radius(squared: Tensor, nu: float) -> Tensor:
    """The R that minimises Eq. 1: it leaves a share `nu` of the points outside."""
    ordered = squared.detach().sort().values
    return ordered[min(int((1 - nu) * len(ordered) + 1e-9), len(ordered) - 1)].sqrt()


def first_centre(latent: Tensor, margin: float = 0.1) -> Tensor:
    """Eq. 1's c: the mean of a first pass, kept off zero, which zero weights would reach."""
    mean = latent.mean(dim=0)
    return mean.abs().clamp(min=margin).copysign(mean)


def critic_loss(on_wafers: Tensor, on_draws: Tensor, draw_labels: Tensor) -> Tensor:
    """Eq. 2 and 3 as the critic sees them, from its logits: −log D(e(x)) − log(1 − D(z))."""
    draws = F.binary_cross_entropy_with_logits(on_draws, draw_labels, reduction="none")
    return F.softplus(-on_wafers) + draws


def fooling_loss(on_wafers: Tensor) -> Tensor:
    """Eq. 3 as the encoder sees it, in the form that does not saturate: −log(1 − D(e(x)))."""
    return F.softplus(on_wafers)


def reconstruction_loss(rebuilt: Tensor, target: Tensor) -> Tensor:
    """Eq. 3's L1 term, as a mean over channels and cells."""
    return (rebuilt - target).abs().flatten(1).mean(dim=1)


def prior_sigma(radius: Tensor, latent_dim: int, sigma_scale: float) -> Tensor:
    """Eq. 5 to 7: at a scale of 1, a draw's expected squared distance from the centre is R²."""
    return sigma_scale * radius / latent_dim**0.5


def prior_draws(noise: Tensor, centre: Tensor, radius: Tensor, sigma_scale: float) -> Tensor:
    """Eq. 4 and 7, from standard normal `noise`, (B, N)."""
    return centre + prior_sigma(radius, noise.shape[1], sigma_scale) * noise


def draw_labels(draws: Tensor, centre: Tensor, radius: Tensor) -> Tensor:
    """Eq. 8: a draw outside the sphere gets the wafers' label, which pulls the encoder inside."""
    return torch.where(squared_distance(draws, centre) > radius.square(), REAL, FAKE)


def distance(squared: Tensor) -> Tensor:
    """d = √(1 + ‖z − c‖²) − 1, written so that small values keep their digits."""
    return squared / ((1 + squared).sqrt() + 1)


def pull(squared: Tensor, radius: Tensor) -> Tensor:
    """Eq. 1's hinge on d, without its 1/ν, so that it balances `push`."""
    return (distance(squared) - distance(radius.square())).relu()


def push(squared: Tensor) -> Tensor:
    """−log(1 − e^−d), for synthetic defects."""
    return -torch.log(1e-6 - torch.expm1(-distance(squared)))


def naming_loss(logits: Tensor, names: Tensor) -> Tensor:
    """Cross entropy for each of a wafer's names. A target below 0 is unknown, and costs nothing."""
    each = F.binary_cross_entropy_with_logits(logits, names.clamp(min=0), reduction="none")
    return (each * (names >= 0)).sum(dim=1)


def locating_loss(logits: Tensor, parts: Tensor) -> Tensor:
    """The same for each failing die's part in the defect, as a mean over those dies."""
    known = (parts >= 0).flatten(1).sum(dim=1)
    return naming_loss(logits.flatten(1), parts.flatten(1)) / (known + 20)
