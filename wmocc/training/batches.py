"""Training batches, made on the device many steps at a time."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from wmocc.data.sheets import coded
from wmocc.model.autoencoder import Batch
from wmocc.settings import Settings
from wmocc.synthesis.defects import add_defects
from wmocc.synthesis.draws import Draws
from wmocc.synthesis.normals import cut_short, discs, normal_sheets
from wmocc.training.cleaning import kept
from wmocc.training.prepared import SIDES, Prepared

# How often each canvas comes up, before the data's own grids are mixed in.
TURNS = dict(zip(SIDES, (0.03, 0.33, 0.37, 0.17, 0.07, 0.03), strict=True))
FULL_BATCH_SIDE = 48  # larger canvases take fewer wafers, so that steps cost about the same
CHUNK_CELLS = {"cpu": 1 << 19, "cuda": 1 << 24}
OWN_GRIDS = 0.3  # the share of the turns that follow the data's own grids
HALF_TRUST = 50  # this many real wafers of one canvas fill half of the share that is theirs
REAL_DEFECTS = 0.6  # that share among the defects, where some are labelled
FEW_DEFECTS = 10  # as `HALF_TRUST`: a few marked wafers must be enough to teach
OBEYED_SHARE = 0.1  # of the draws, for however few wafers have a pattern that is labelled normal
MIXED = 0.2  # the share of synthetic defects that come with others
UNKNOWN = 0.5  # the share of real normals that are shown without their baseline
MILD = coded(np.array(0.7)).item()  # if no die's rate in it reaches this
CUT_SHORT = 0.04  # the share of wafers that are tested only in part
NONE = torch.empty(0), torch.empty(0)


class Batches:
    def __init__(self, data: Prepared, settings: Settings, device: torch.device) -> None:
        self.data, self.settings, self.device = data, settings, device
        self.generator = torch.Generator(device).manual_seed(settings.seed)
        self.rng = np.random.default_rng(settings.seed)
        lesson = data.labelling.lesson(settings.slips)
        self.pools = self._pools(lesson.harmless)  # sheets and weights
        self.defects = {s: self._moved_in(d.sheets, d.names) for s, d in data.defects.items()}
        self.pushes = torch.tensor(lesson.pushes, dtype=torch.float32, device=device)

        weights = {side: pool[1].sum().item() for side, pool in self.pools.items()}
        self.turns = {side: weight / sum(weights.values()) for side, weight in weights.items()}
        if settings.simulates:
            self.turns = {
                s: (1 - OWN_GRIDS) * TURNS[s] + OWN_GRIDS * self.turns.get(s, 0) for s in SIDES
            }
        self.streams = {side: self._stream(side) for side in self.turns}

    def __next__(self) -> Batch:
        chances = np.array(list(self.turns.values()))
        side = int(self.rng.choice(list(self.turns), p=chances / chances.sum()))
        return next(self.streams[side])

    def size(self, side: int) -> int:
        if self.settings.backbone != "conv" or side <= FULL_BATCH_SIDE:
            return self.settings.batch_size
        return max(2, round(self.settings.batch_size * (FULL_BATCH_SIDE / side) ** 1.5))

    def normals(self, side: int, count: int) -> Tensor:
        s, parts = self.settings, []
        sheets, weights = self.pools.get(side, NONE)
        real = count
        if s.simulates:
            real = round(count * (1 - s.simulated_share) * len(sheets) / (len(sheets) + HALF_TRUST))
        if real:
            parts.append(sheets[torch.multinomial(weights, real, True, generator=self.generator)])
            # Some go as a new product's would, unless the baseline is what makes them normal.
            mild = parts[0][:, 1].amax((1, 2), keepdim=True) < MILD
            parts[0][:, 1] *= ~(mild & Draws(real, self.generator).chance(UNKNOWN))
        if real < count:
            draw = Draws(count - real, self.generator)
            smallest = max((each + 1 for each in SIDES if each < side), default=7)
            parts.append(normal_sheets(discs(side, smallest, draw), draw, known=0.5))
        if s.backbone != "conv":
            return torch.cat(parts)
        return self._turned(cut_short(torch.cat(parts), Draws(count, self.generator), CUT_SHORT))

    def _pools(self, harmless: list[str]) -> dict[int, tuple[Tensor, Tensor]]:
        normals, pools = self.data.normals, {}
        obeyed = {side: np.isin(each.patterns, harmless) for side, each in normals.items()}
        own = sum(normals[side].weights[rows].sum() for side, rows in obeyed.items())
        every = sum(each.weights.sum() for each in normals.values())
        oftener = np.clip(OBEYED_SHARE * every / (own or 1), 1, 20)
        for side, each in normals.items():
            rows = kept(each.odds, each.patterns, harmless, self.settings.cleaning_odds)
            if rows.any():
                weights = each.weights * np.where(obeyed[side], oftener, 1)
                pools[side] = self._moved_in(each.sheets[rows], weights[rows])
        return pools

    def _stream(self, side: int) -> Iterator[Batch]:
        s, size = self.settings, self.size(side)
        steps = min(max(1, CHUNK_CELLS[self.device.type] // (size * side**2)), 32)
        while True:
            normals = self.normals(side, steps * size)
            fields = self._exposed(normals) if s.exposure_weight else [normals]
            yield from self._dealt(fields, size)
            if s.simulates:  # making them costs a third of a step, so each serves twice
                yield from self._dealt([f.flip(-1).mT if f.ndim > 2 else f for f in fields], size)

    def _dealt(self, fields: list[Tensor], size: int) -> Iterator[Batch]:
        order = self._order(len(fields[0])).view(-1, size)
        sheets, *rest = (each[order].contiguous() for each in fields)
        shape = (len(order), 2, size, self.settings.latent_dim)
        noise = torch.randn(shape, generator=self.generator, device=self.device)
        if not rest:
            return map(Batch, sheets, *[noise[:, 0, :, 0]] * 3, noise)
        return map(Batch, torch.cat([sheets, rest[0]], dim=1), *rest[1:], noise)

    def _exposed(self, normals: Tensor) -> list[Tensor]:
        """The normals, a defective wafer for each, and those's pushes, names and parts."""
        damaged, shows, names, parts = add_defects(normals, self.settings, self.generator, MIXED)
        pushes = shows * torch.where(names > 0, self.pushes, 0).amax(dim=1).where(
            (names > 0).any(dim=1), 1
        )
        names = F.pad(names, (0, len(self.data.names) - names.shape[1]), value=-1)

        sheets, labels = self.defects.get(normals.shape[2], NONE)
        if real := round(len(normals) * REAL_DEFECTS * len(sheets) / (len(sheets) + FEW_DEFECTS)):
            drawn = torch.randint(
                len(sheets), (real,), generator=self.generator, device=self.device
            )
            damaged[-real:], names[-real:] = (
                self._turned(sheets[drawn], shuffle=False),
                labels[drawn],
            )
            pushes[-real:], parts[-real:] = 1, -1
            # A normal on the same dies, or a grid that only defects have would give the label away.
            dies = (damaged[-real:, 0] > 0).float()
            normals[-real:] = normal_sheets(dies, Draws(real, self.generator))
        return [normals, damaged, pushes, names, parts]

    def _turned(self, sheets: Tensor, shuffle: bool = True) -> Tensor:
        """In all eight orientations."""
        sheets = sheets[self._order(len(sheets))] if shuffle else sheets
        for turn in (lambda s: s.flip(2), lambda s: s.flip(3), lambda s: s.mT):
            some = self._order(len(sheets))[: len(sheets) // 2]
            sheets[some] = turn(sheets[some])
        return sheets

    def _order(self, count: int) -> Tensor:
        return torch.randperm(count, generator=self.generator, device=self.device)

    def _moved_in(self, sheets: np.ndarray, values: np.ndarray) -> tuple[Tensor, Tensor]:
        on_device = torch.tensor(values, dtype=torch.float32, device=self.device)
        return torch.tensor(sheets, device=self.device), on_device
