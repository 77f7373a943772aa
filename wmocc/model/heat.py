"""Which dies lie behind a verdict."""

import torch
from torch import Tensor
from torch.nn import functional as F

from wmocc.model.autoencoder import Autoencoder

PATH = (0.35, 0.8)  # two points find the dies of synthetic defects as well as four do


def heat(model: Autoencoder, dies: Tensor, failing: Tensor) -> Tensor:
    """(B, H, W) from 0 to 1: integrated gradients of the score, from a wafer that fails evenly.

    A die shares in its neighbours' heat, which quietens lone failures.
    """
    even = dies * (failing.sum((1, 2)) / dies.sum((1, 2))).clamp(max=0.2)[:, None, None]
    slope = torch.zeros_like(failing)
    with torch.enable_grad():
        for share in PATH:
            between = even.lerp(failing, share).requires_grad_()
            slope += torch.autograd.grad(model(dies, between).sum(), between)[0]
    blame = slope * failing
    blame = (blame + 3 * F.avg_pool2d(blame, 3, stride=1, padding=1)).relu() * failing
    return (blame / blame.amax((1, 2), keepdim=True).clamp(min=1e-12)).sqrt()
