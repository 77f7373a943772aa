"""Training batches, made on the device many steps at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wmocc.settings import Settings
from wmocc.synthesis.defects import add_defects
from wmocc.synthesis.draws import Draws
from wmocc.synthesis.normals import discs, normal_maps
from wmocc.training.dataset import SIDES, Prepared
from wmocc.training.pool import Pool, product_limit

# How often each canvas comes up, before the data's own grids are mixed in.
TURNS = dict(zip(SIDES, (0.03, 0.33, 0.37, 0.17, 0.07, 0.03), strict=True))
FULL_BATCH_SIDE = 48  # larger canvases take fewer wafers, so that steps cost about the same
CHUNK_CELLS = {"cpu": 1 << 19, "cuda": 1 << 24}
HALF_TRUST = 50  # a bucket of this many wafers fills half of the real wafers' share


class Batch(NamedTuple):
    maps: Tensor  # (B, S, S) normals; with exposure, B defective copies follow
    counts: Tensor  # (B,) 1.0 where the copy's defect shows
    noise: Tensor  # (2, B, N) for the encoder's draw and the prior's


class Batches:
    def __init__(self, data: Prepared, settings: Settings, device: torch.device) -> None:
        self.settings, self.device = settings, device
        self.generator = torch.Generator(device).manual_seed(settings.seed)
        self.rng = np.random.default_rng(settings.seed)
        limit = product_limit(data.buckets.values(), settings)
        self.pools = {side: Pool(b, limit, settings, device) for side, b in data.buckets.items()}
        weights = {side: pool.weights.sum().item() for side, pool in self.pools.items()}
        self.turns = {side: weight / sum(weights.values()) for side, weight in weights.items()}
        if settings.simulates:
            self.turns = {side: 0.8 * TURNS[side] + 0.2 * self.turns.get(side, 0) for side in SIDES}
        self.restart(real=True)

    def restart(self, real: bool) -> None:
        """Drop the batches made ahead. Unless `real`, go on with simulated wafers alone."""
        self.streams = {s: self._stream(s, self.pools.get(s) if real else None) for s in self.turns}

    def set_aside(self) -> tuple[int, int]:
        """How many real wafers cleaning has set aside, and of how many."""
        total = sum(len(pool.maps) for pool in self.pools.values())
        return total - sum(len(pool.kept) for pool in self.pools.values()), total

    def __next__(self) -> Batch:
        chances = np.array(list(self.turns.values()))
        return next(self.streams[self.rng.choice(list(self.turns), p=chances / chances.sum())])

    def size(self, side: int) -> int:
        if self.settings.backbone == "linear" or side <= FULL_BATCH_SIDE:
            return self.settings.batch_size
        return max(2, round(self.settings.batch_size * (FULL_BATCH_SIDE / side) ** 1.5))

    def _stream(self, side: int, pool: Pool | None) -> Iterator[Batch]:
        s, size = self.settings, self.size(side)
        steps = min(max(1, CHUNK_CELLS[self.device.type] // (size * side**2)), 32)
        while True:
            maps = self.normals(side, pool, steps * size)
            counts = torch.ones(len(maps), device=self.device)
            chunk = maps.view(steps, size, side, side)
            if s.exposure_weight:
                damaged, shows = add_defects(maps, s.families, self.generator)
                chunk, counts = torch.cat([chunk, damaged.view_as(chunk)], dim=1), shows.float()
            shape = (steps, 2, size, s.latent_dim)
            noise = torch.randn(shape, generator=self.generator, device=self.device)
            yield from map(Batch, chunk, counts.view(steps, size), noise)

    def normals(self, side: int, pool: Pool | None, count: int) -> Tensor:
        real, parts = count, []
        if self.settings.simulates:
            kept = len(pool.kept) if pool else 0
            real = round(count * (1 - self.settings.simulated_share) * kept / (kept + HALF_TRUST))
        if pool and real:
            parts.append(pool.draw(real, self.generator))
        if real < count:
            draw = Draws(count - real, self.generator)
            smallest = max((each + 1 for each in SIDES if each < side), default=7)
            parts.append(normal_maps(discs(side, smallest, draw), draw))
        maps = torch.cat(parts)
        return self._moved(maps) if self.settings.backbone == "conv" else maps

    def _moved(self, maps: Tensor) -> Tensor:
        """Shuffled, and in all eight orientations."""
        for turn in (lambda m: m.flip(1), lambda m: m.flip(2), lambda m: m.mT):
            some, others = self._shuffled(maps).tensor_split(2)
            maps = torch.cat([turn(some), others])
        return self._shuffled(maps)

    def _shuffled(self, maps: Tensor) -> Tensor:
        return maps[torch.randperm(len(maps), generator=self.generator, device=self.device)]
