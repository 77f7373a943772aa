"""Orthogonalised momentum (Muon) for the hidden convolutions, and AdamW for the rest."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw  # the class would import torch's compiler, which takes 1.5 s

from wmocc.settings import Settings

MOMENTUM = 0.95
MUON_RATE = 2.5  # times the learning rate


class Optimiser:
    """The rate is a tensor and nothing is read back, so a CUDA graph can hold a step."""

    def __init__(self, model: nn.Module, settings: Settings, half: bool) -> None:
        self.filters: list[Tensor] = [p for p in model.parameters() if p.ndim == 4]
        self.others: list[Tensor] = [p for p in model.parameters() if p.ndim != 4]
        self.rate = self.others[0].new_tensor(settings.learning_rate)
        self.decay, self.dtype = settings.weight_decay, torch.bfloat16 if half else torch.float32
        self.means = [torch.zeros_like(p) for p in self.others]
        self.squares = [torch.zeros_like(p) for p in self.others]
        self.counts = [p.new_zeros(()) for p in self.others]
        # Each filter bank is a matrix. Padded with zeros to one size, they are moved all at once.
        rows = max((len(p) for p in self.filters), default=0)
        columns = max((p[0].numel() for p in self.filters), default=0)
        self.slopes = self.rate.new_zeros(len(self.filters), rows, columns)
        self.momenta = torch.zeros_like(self.slopes)

    def state(self) -> list[Tensor]:
        return [*self.means, *self.squares, *self.counts, self.momenta]

    @torch.no_grad()
    def step(self) -> None:
        adamw(
            self.others,
            _gradients(self.others),
            self.means,
            self.squares,
            [],
            self.counts,
            fused=True,
            capturable=self.rate.is_cuda,
            amsgrad=False,
            beta1=0.9,
            beta2=0.99,
            lr=self.rate,
            weight_decay=self.decay,
            eps=1e-8,
            maximize=False,
        )
        if self.filters:
            self._move_filters(MUON_RATE * self.rate)

    def _move_filters(self, rate: Tensor) -> None:
        for matrix, gradient in zip(self.slopes, _gradients(self.filters), strict=True):
            _as_filters(matrix, gradient.shape).copy_(gradient)
        self.momenta.mul_(MOMENTUM).add_(self.slopes)
        ahead = self.slopes.add(self.momenta, alpha=MOMENTUM)
        updates, shrink = rate * orthogonalised(ahead, self.dtype).float(), 1 - rate * self.decay
        for weight, update in zip(self.filters, updates, strict=True):
            weight.mul_(shrink).sub_(_as_filters(update, weight.shape))


def orthogonalised(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """(n, rows, columns) with their singular values moved close to 1, by Newton-Schulz steps."""
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)).to(dtype)
    for _ in range(4):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def _as_filters(matrix: Tensor, shape: torch.Size) -> Tensor:
    """The top left corner of `matrix`, seen as a channels-last filter bank."""
    filters, channels, height, width = shape
    corner = matrix[:filters, : height * width * channels]
    return corner.view(filters, height, width, channels).permute(0, 3, 1, 2)


def _gradients(parameters: list[Tensor]) -> list[Tensor]:
    return [cast(Tensor, each.grad) for each in parameters]
