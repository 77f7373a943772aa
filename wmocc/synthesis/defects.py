"""Lay synthetic defects over wafers."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wmocc.data.maps import FAIL
from wmocc.data.patterns import PATTERNS
from wmocc.data.sheets import expected
from wmocc.model.backbones import Planes
from wmocc.model.geometry import Grid
from wmocc.settings import Settings
from wmocc.synthesis.draws import Draws
from wmocc.synthesis.families import DRAWERS, OTHER, UNSURE


class Defects(NamedTuple):
    sheets: Tensor  # (B, 2, S, S)
    shows: Tensor  # (B,) whether the defect stands out from the background
    names: Tensor  # (B, patterns) and `parts` (B, S, S), as in a `Batch`
    parts: Tensor


def add_defects(
    sheets: Tensor, settings: Settings, generator: torch.Generator, mixed: float = 0
) -> Defects:
    """Copies of square `sheets` with a defect each. A share `mixed` of them gets more than one."""
    dies, failing, usual = Planes.of(sheets)
    background = expected(dies, failing, usual).clamp(0.01, 0.98)
    failed, spared = failing.clone(), torch.ones_like(dies)
    shows = torch.zeros(len(sheets), dtype=torch.bool, device=sheets.device)
    names = dies.new_zeros(len(sheets), len(PATTERNS))
    numbers = torch.arange(len(PATTERNS), device=sheets.device)
    for count in filter(
        None, (round(share * len(sheets)) for share in (1, mixed, 0.7 * mixed, 0.3 * mixed))
    ):
        rows = slice(count)
        chance, name = _drawn(dies[rows], settings.family_weights, generator)
        hit = (Draws(count, generator).noise(*dies.shape[1:]) < chance).float()
        so_far = 1 - (1 - background[rows]) * spared[rows]
        showing = _shows(failed[rows], hit, chance, so_far, dies[rows], settings)
        failed[rows] = torch.maximum(failed[rows], hit)
        spared[rows] *= 1 - chance
        shows[rows] |= showing
        own = (name == numbers) * (2.0 * showing[:, None] - 1) - (name == UNSURE).float()
        names[rows] = torch.where(names[rows] == 1, 1, torch.where(own == 0, names[rows], own))

    damaged = sheets.clone()
    damaged[:, 0] = torch.maximum(sheets[:, 0], failed.byte() * FAIL)
    parts = (1 - spared) / (1 - spared * (1 - background))
    known = shows[:, None]
    parts = torch.where(known[:, None] & (failed > 0), parts, -1)
    return Defects(damaged, shows, torch.where(known, names, -1), parts)


def _drawn(
    dies: Tensor, weights: Mapping[str, float], generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """The chance that each die is hit, and (B, 1) the number of each defect's name."""
    order = torch.randperm(len(dies), generator=generator, device=dies.device)
    shares = np.cumsum(list(weights.values()))
    cuts = (shares[:-1] / shares[-1] * len(dies)).round().astype(int).tolist()
    chance, names = torch.empty_like(dies), torch.full_like(order, OTHER)[:, None, None]
    for family, rows in zip(weights, order.tensor_split(cuts), strict=True):
        if len(rows):
            field, names[rows] = DRAWERS[family](Grid(dies[rows]), Draws(len(rows), generator))
            chance[rows] = field.float()
    return chance * dies, names[:, 0]


def _shows(
    before: Tensor,
    hit: Tensor,
    chance: Tensor,
    background: Tensor,
    dies: Tensor,
    settings: Settings,
) -> Tensor:
    """Whether enough dies were hit, and chance alone would hardly have failed them."""
    failed = torch.maximum(before, hit)
    ratio = 1 - 0.98 * chance + failed * (0.98 * chance / background)
    evidence = ratio.log().sum((1, 2))  # the log likelihood ratio of defect to background
    enough = settings.min_dies + 0.03 * dies.sum((1, 2)).sqrt()
    return (evidence > settings.min_evidence) & ((failed - before).sum((1, 2)) >= enough)
