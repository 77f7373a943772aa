"""Whole labelled data sets of simulated wafers."""

from collections.abc import Sequence

import numpy as np
import torch

from wmocc.settings import FAMILIES
from wmocc.synthesis.defects import add_defects
from wmocc.synthesis.grid import Dice
from wmocc.synthesis.normals import discs, normal_maps
from wmocc.wafers import NORMAL, Wafers

LOT_SIZE = 25
PRODUCTS = 12
# A study folder without its simulated wafers resumes only if they come out the same.
PATTERNS = tuple(family for family in FAMILIES if family != "stroke")


def simulate(
    count: int, defect_share: float = 0.2, seed: int = 0, families: Sequence[str] = PATTERNS
) -> Wafers:
    """Lots of 25 wafers from a dozen products. Defects come in some lots, labelled by family."""
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    lot = np.arange(count) // LOT_SIZE
    products = discs(48, 22, Dice(PRODUCTS, generator))
    maps = normal_maps(products[lot % PRODUCTS], Dice(count, generator))

    trouble = rng.random(count // LOT_SIZE + 1)[lot] + 0.5 * rng.random(count)
    defective = np.argsort(-trouble)[: round(defect_share * count)]
    labels = np.full(count, NORMAL, object)
    labels[defective] = rng.choice(families, len(defective)).tolist()
    for family in families:
        rows = torch.from_numpy(np.flatnonzero(labels == family))
        while len(rows):
            damaged, shows = add_defects(maps[rows], [family], generator)
            maps[rows[shows]] = damaged[shows]
            rows = rows[~shows]
    return Wafers.from_maps(
        (_trimmed(each) for each in maps.numpy()),
        lot=[f"SIM{number + 1:04}" for number in lot],
        wafer=np.arange(count) % LOT_SIZE + 1,
        label=labels,
    )


def _trimmed(cells: np.ndarray) -> np.ndarray:
    rows, columns = cells.nonzero()
    return cells[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
