"""The head that says which pattern a wafer has, and which dies belong to it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wmocc.model import evidence
from wmocc.model.backbones import pooled
from wmocc.runtime.network import EMBEDDING

FINE_STRIDE = 4  # of the layer that heat maps are drawn from


class Description(NamedTuple):
    names: Tensor  # (B, names) logits; a wafer may have several
    heat: Tensor  # (B, H, W) logits that a die, if it fails, does so through the pattern
    embedding: Tensor  # (B, EMBEDDING)


class Describer(nn.Module):
    """It works from the encoder's layers, and runs only on wafers that someone will look at."""

    leanings: Tensor  # (names,) added to the logits to rank a wafer's names

    def __init__(self, width: int, names: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2 * width, 3 * width, 3, padding=1)
        nn.init.kaiming_normal_(self.conv.weight)
        self.conv.weight.data = self.conv.weight.data.contiguous(memory_format=torch.channels_last)
        self.embed = nn.Sequential(
            nn.Linear(10 * width + evidence.COUNT, 2 * EMBEDDING),
            nn.ReLU(),
            nn.Linear(2 * EMBEDDING, EMBEDDING),
        )
        self.names = nn.Linear(EMBEDDING, names)
        self.register_buffer("leanings", torch.zeros(names))
        self.fine = nn.Linear(2 * width, FINE_STRIDE**2)
        self.coarse = nn.Linear(3 * width, 4)

    def forward(self, dies: Tensor, fine: Tensor, coarse: Tensor, facts: Tensor) -> Description:
        wide = self.conv(coarse).relu_()
        embedding = self.embed(torch.cat([pooled(coarse, dies), pooled(wide, dies), facts], dim=1))
        near = self.fine(fine.movedim(1, 3)).movedim(3, 1)  # (B, 16, H / 4, W / 4)
        far = F.pixel_shuffle(self.coarse(wide.movedim(1, 3)).movedim(3, 1), 2)
        heat = F.pixel_shuffle(near + far, FINE_STRIDE)[:, 0]
        return Description(self.names(embedding.relu()).float(), heat.float(), embedding.float())
