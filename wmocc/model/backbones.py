"""Encoders and decoders."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from wmocc.data.sheets import decoded, expected
from wmocc.model import evidence
from wmocc.model.geometry import Grid
from wmocc.runtime.canvas import PAPER_SIDE

# Channels (in widths), kernel and stride. Striding at once is most of the speed.
CONVS = [(1, 4, 2), (2, 3, 2), (2, 3, 1), (2, 3, 2)]


class Planes(NamedTuple):
    """A batch of sheets as floats, each (B, H, W)."""

    dies: Tensor
    failing: Tensor
    usual: Tensor  # the baseline's failure rate; 0 where there is none

    @classmethod
    def of(cls, sheets: Tensor) -> Self:
        cells, codes = sheets.float().unbind(dim=1)
        dies = cells.clamp(max=1)
        return cls(dies, cells - dies, decoded(codes) * dies)

    def take(self, rows: slice) -> Self:
        return type(self)(*(each[rows] for each in self))


class Encoded(NamedTuple):
    features: Tensor  # (B, F)
    inner: tuple[Tensor, ...] = ()  # what a `Describer` works from


def one_hot(dies: Tensor, failing: Tensor) -> Tensor:
    return torch.stack([1 - dies, dies - failing, failing], dim=1)  # (B, 3, H, W)


class LinearEncoder(nn.Module):
    """The paper's: linear layers over the one-hot 64 x 64 map."""

    def __init__(self, width: int, bias: bool) -> None:
        super().__init__()
        self.features = width
        self.layers = nn.Sequential(
            nn.Linear(3 * PAPER_SIDE**2, 2 * width, bias),
            nn.LeakyReLU(0.1),
            nn.Linear(2 * width, width, bias),
            nn.LeakyReLU(0.1),
        )

    def forward(self, planes: Planes) -> Encoded:
        return Encoded(self.layers(one_hot(planes.dies, planes.failing).flatten(1)))


class ConvEncoder(nn.Module):
    """One pixel a die, on a grid of any size.

    There is no batch norm: batches of one grid size each would disagree on its statistics.
    """

    def __init__(self, width: int, bias: bool) -> None:
        super().__init__()
        self.features = 4 * width
        self.evidence, self.convs = evidence.Evidence(), nn.ModuleList()
        channels = 4
        for scale, kernel, stride in CONVS:
            padding = (kernel - stride + 1) // 2
            conv = nn.Conv2d(channels, scale * width, kernel, stride, padding, bias=bias)
            nn.init.kaiming_normal_(conv.weight)
            conv.weight.data = conv.weight.data.contiguous(memory_format=torch.channels_last)
            self.convs.append(conv)
            channels = conv.out_channels
        self.head = nn.Linear(2 * channels + evidence.COUNT, self.features, bias)

    def forward(self, planes: Planes) -> Encoded:
        dies, failing, usual = planes
        grid, even = Grid(dies), expected(dies, failing, usual)
        excess, radial = failing - even, grid.r * (2 / grid.radius) - 1
        facts = self.evidence(grid, excess, even, usual)
        x = torch.stack([dies, 2 * excess, 4 * even, radial * dies], dim=1)
        layers = [x.contiguous(memory_format=torch.channels_last)]  # (B, 4, H, W)
        for conv in self.convs:
            y = conv(layers[-1]).relu_()
            layers.append(layers[-1] + y if y.shape == layers[-1].shape else y)
        features = self.head(torch.cat([pooled(layers[-1], dies), facts], dim=1)).relu()
        return Encoded(features, (layers[-2], layers[-1], facts))


def pooled(x: Tensor, dies: Tensor) -> Tensor:
    """(B, 2C): the mean over the wafer and the maximum of (B, C, H / STRIDE, W / STRIDE)."""
    weights = summed(dies, *x.shape[2:])[:, None]
    return torch.cat([(x * weights).sum((2, 3)) / weights.sum((2, 3)), x.amax((2, 3))], dim=1)


def summed(planes: Tensor, rows: int, columns: int) -> Tensor:
    """(B, H, W) summed in equal blocks down to (B, rows, columns). Pooling takes no free size."""
    count, height, width = planes.shape
    bands = planes.reshape(count, rows, height // rows, width).sum(dim=2)
    return bands.reshape(count, rows, columns, width // columns).sum(dim=3)


class Decoder(nn.Module):
    """Rebuilds the one-hot map at `side` x `side`, with a softmax over each cell's channels."""

    def __init__(self, latent_dim: int, width: int, side: int) -> None:
        super().__init__()
        self.side = side
        self.layers = nn.Sequential(
            nn.Linear(latent_dim, width),
            nn.LeakyReLU(0.1),
            nn.Linear(width, 2 * width),
            nn.LeakyReLU(0.1),
            nn.Linear(2 * width, 3 * side**2),
        )

    def forward(self, latent: Tensor) -> Tensor:
        return self.layers(latent).float().view(-1, 3, self.side, self.side).softmax(dim=1)

    def target(self, dies: Tensor, failing: Tensor) -> Tensor:
        """The one-hot map, averaged down. A canvas's sides are multiples of the decoder's."""
        sums = (
            summed(each, self.side, self.side) for each in (dies, failing, torch.ones_like(dies))
        )
        dies, failing, cells = sums
        return one_hot(dies / cells, failing / cells)
