"""Lay synthetic defects over wafers."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from wmocc.data.maps import FAIL, OFF
from wmocc.model.geometry import Grid
from wmocc.synthesis.draws import Draws
from wmocc.synthesis.families import FIELDS

MIN_EVIDENCE = 12.0  # nats
MIN_DIES = 4


def add_defects(
    maps: Tensor, families: Sequence[str], generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Copies of square `maps` with a defect each, and whether it shows against the background."""
    count, side = len(maps), maps.shape[1]
    dies, draw = (maps != OFF).float(), Draws(count, generator)
    order = torch.randperm(count, generator=generator, device=maps.device)
    shares = np.cumsum([FIELDS[name][1] for name in families])
    cuts = (shares[:-1] / shares[-1] * count).round().astype(int).tolist()
    chance = torch.empty_like(dies)
    for name, rows in zip(families, order.tensor_split(cuts), strict=True):
        if len(rows):
            chance[rows] = FIELDS[name][0](Grid(dies[rows]), Draws(len(rows), generator)).float()
    chance *= dies
    damaged = torch.maximum(maps, (draw.noise(side, side) < chance).byte() * FAIL)
    return damaged, _shows(maps, damaged, chance, dies)


def _shows(before: Tensor, after: Tensor, chance: Tensor, dies: Tensor) -> Tensor:
    """Whether enough dies were hit, and chance alone would hardly have failed them."""
    count, failed = dies.sum((1, 2)), (after >> 1).float()
    failing = (before >> 1).sum((1, 2))
    background = (failing / count).clamp(0.01, 0.9)[:, None, None]
    ratio = 1 - 0.98 * chance + failed * (0.98 * chance / background)
    evidence = ratio.log().sum((1, 2))  # the log likelihood ratio of defect to background
    added = failed.sum((1, 2)) - failing
    return (evidence > MIN_EVIDENCE) & (added >= MIN_DIES + 0.03 * count.sqrt())
