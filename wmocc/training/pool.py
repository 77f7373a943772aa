"""The real wafers that training draws from, and how hidden defects are kept out of them."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from wmocc.data.maps import groups
from wmocc.model.backbones import planes
from wmocc.model.evidence import clustering
from wmocc.settings import Settings
from wmocc.training.dataset import Bucket

# In odds of being a defect.
SUSPECT = 20.0
LENIENT = 50.0  # the cut for a product with no suspects
TRUSTING, STRICT = 2000.0, 0.7  # and for one of nothing else, in a clean pool and a dirty one
DIRTY = 0.05  # the share of suspects at which the pool's labels count for nothing
TOO_DIRTY = 0.3  # with more suspects among labelled normals, it is the model that is wrong
LOW_YIELD, MANY = 0.28, 50  # a failing share that simulated normals never reach; wafers


class Pool:
    """Real wafers of one canvas side: at most `limit` of each product."""

    def __init__(
        self, bucket: Bucket, limit: int, settings: Settings, device: torch.device
    ) -> None:
        rng = np.random.default_rng(settings.seed)
        rows = np.concatenate([rng.permutation(each)[:limit] for each in groups(bucket.products)])
        _, products, counts = np.unique(bucket.products, return_inverse=True, return_counts=True)
        count = torch.tensor(counts[products[rows]], dtype=torch.float32, device=device)
        self.maps = torch.tensor(bucket.maps[rows], device=device)
        self.products = torch.tensor(products[rows], device=device)
        self.stands_for = count / count.clamp(max=limit)  # how many of the bucket's wafers
        # On the die grid a product weighs as the root of its count, so rare ones are normal too.
        self.weights = self.stands_for * count ** (-0.5 if settings.backbone == "conv" else 0.0)
        self.kept = torch.arange(len(self.maps), device=device)

    def draw(self, count: int, generator: torch.Generator) -> Tensor:
        rows = torch.multinomial(self.weights[self.kept], count, True, generator=generator)
        return self.maps[self.kept[rows]]

    def by_product(self, at_least: int = 1) -> list[Tensor]:
        """The rows of each product that has this many wafers."""
        products = self.products.argsort(stable=True).split(self.products.bincount().tolist())
        return [rows for rows in products if len(rows) >= at_least]

    @cached_property
    def low_yield(self) -> list[Tensor]:
        """The products whose wafers mostly fail heavily but at random. For them, that is normal."""
        return [rows for rows in self.by_product(MANY) if _has_low_yield(self.maps[rows[:200]])]


def product_limit(buckets: Iterable[Bucket], settings: Settings) -> int:
    """How many wafers of a product to train on.

    Cleaning scores all of them twice, which would outlast a short fit that draws only a few.
    So the commonest products are thinned until a wafer is drawn about twice.
    """
    counts = np.concatenate([np.unique(b.products, return_counts=True)[1] for b in buckets])
    wanted = settings.steps * settings.batch_size // 3 if settings.cleans else counts.sum()
    limits = range(2 * MANY, counts.max())
    return limits.start + bisect_left(limits, wanted, key=lambda n: np.minimum(counts, n).sum())


def clean(pools: list[Pool], odds_of: Callable[[Tensor], Tensor], labelled: bool) -> None:
    """Keep the wafers that look normal enough.

    How normal depends on the company. Where the pool is dirty and many of a product's wafers
    are plainly defective, its doubtful ones probably are too. In a clean pool they are the
    product's quirks, which the model is there to learn.
    """
    odds = [odds_of(pool.maps) for pool in pools]
    for pool, each in zip(pools, odds, strict=True):
        _excuse(each, pool.low_yield)
    if labelled and _dirt(pools, odds) > TOO_DIRTY:
        for pool, each in zip(pools, odds, strict=True):
            _excuse(each, pool.by_product())

    company = TRUSTING * (STRICT / TRUSTING) ** min(_dirt(pools, odds) / DIRTY, 1)
    for pool, each in zip(pools, odds, strict=True):
        share = pool.products.bincount((each > SUSPECT).float()) / pool.products.bincount()
        cut = LENIENT * (company / LENIENT) ** share[pool.products].sqrt()
        pool.kept = (each < cut).nonzero()[:, 0]


def _dirt(pools: list[Pool], odds: list[Tensor]) -> float:
    """The share of suspects among all training wafers."""
    counts = torch.cat([pool.stands_for for pool in pools])
    return float(counts[torch.cat(odds) > SUSPECT].sum() / counts.sum())


def _has_low_yield(maps: Tensor) -> bool:
    dies, failing = planes(maps)
    rate = (failing.sum((1, 2)) / dies.sum((1, 2))).median()
    return bool(rate > LOW_YIELD and clustering(dies, failing).median() < 3)


def _excuse(odds: Tensor, products: list[Tensor]) -> None:
    """Take all but the oddest tenth of each product for normal, whatever the model says."""
    for rows in products:
        odds[rows[odds[rows].argsort()[: round(0.9 * len(rows))]]] = 0
