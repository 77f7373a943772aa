"""Orthogonalised momentum (Muon) for the hidden convolutions, and AdamW for the rest."""

import torch
from torch import Tensor, nn

from wmocc.settings import Settings

MOMENTUM = 0.95
MUON_RATE = 2.5  # times the learning rate


class Optimiser:
    """The rate is a tensor and nothing is read back, so a CUDA graph can hold a step."""

    def __init__(self, model: nn.Module, settings: Settings, half: bool) -> None:
        parameters = list(model.parameters())
        device = parameters[0].device
        self.filters = [p for p in parameters if p.ndim == 4]
        self.momenta = [torch.zeros_like(p) for p in self.filters]
        self.rate = torch.tensor(settings.learning_rate, device=device)
        self.decay, self.dtype = settings.weight_decay, torch.bfloat16 if half else torch.float32
        self.adam = torch.optim.AdamW(
            [p for p in parameters if p.ndim != 4],
            self.rate,
            betas=(0.9, 0.99),
            weight_decay=self.decay,
            fused=True,
            capturable=device.type == "cuda",
        )

    @torch.no_grad()
    def step(self) -> None:
        self.adam.step()
        rate = MUON_RATE * self.rate
        for weight, momentum in zip(self.filters, self.momenta, strict=True):
            assert weight.grad is not None
            momentum.mul_(MOMENTUM).add_(weight.grad)
            ahead = weight.grad.add(momentum, alpha=MOMENTUM).permute(0, 2, 3, 1)
            update = orthogonalised(ahead.flatten(1).to(self.dtype)).view(ahead.shape)
            weight.mul_(1 - rate * self.decay).addcmul_(update.permute(0, 3, 1, 2), -rate)


def orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values moved close to 1, by Newton-Schulz steps."""
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
