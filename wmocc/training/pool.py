"""The real wafers that training draws from, and how hidden defects are kept out of them."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from wmocc.prepared import Bucket
from wmocc.settings import Settings

# In odds of being a defect.
SUSPECT = 20.0
LENIENT = 50.0  # the cut for a product with no suspects
TRUSTING, STRICT = 2000.0, 0.7  # and for one of nothing else, in a clean pool and a dirty one
DIRTY = 0.05  # the share of suspects at which the pool's labels count for nothing


class Pool:
    """Real wafers of one canvas side."""

    def __init__(self, bucket: Bucket, settings: Settings, device: torch.device) -> None:
        _, products, counts = np.unique(bucket.products, return_inverse=True, return_counts=True)
        # On the die grid a product weighs as the root of its count, so rare ones are normal too.
        weights = counts[products] ** (-0.5 if settings.backbone == "conv" else 0.0)
        self.maps = torch.tensor(bucket.maps, device=device)
        self.products = torch.tensor(products, device=device)
        self.weights = torch.tensor(weights, dtype=torch.float32, device=device)
        self.kept = torch.arange(len(self.maps), device=device)

    def draw(self, count: int, generator: torch.Generator) -> Tensor:
        rows = torch.multinomial(self.weights[self.kept], count, True, generator=generator)
        return self.maps[self.kept[rows]]


def clean(pools: list[Pool], odds_of: Callable[[Tensor], Tensor]) -> None:
    """Keep the wafers that look normal enough.

    How normal depends on the company. Where the pool is dirty and many of a product's wafers
    are plainly defective, its doubtful ones probably are too. In a clean pool they are the
    product's quirks, which the model is there to learn.
    """
    odds = [odds_of(pool.maps) for pool in pools]
    suspects = [(each > SUSPECT).float() for each in odds]
    dirt = sum(each.sum() for each in suspects) / max(sum(map(len, suspects)), 1)
    for pool, each, suspect in zip(pools, odds, suspects, strict=True):
        share = pool.products.bincount(suspect) / pool.products.bincount()
        company = TRUSTING * (STRICT / TRUSTING) ** min(float(dirt) / DIRTY, 1)
        cut = LENIENT * (company / LENIENT) ** share[pool.products].sqrt()
        pool.kept = (each < cut).nonzero()[:, 0]
