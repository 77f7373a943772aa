"""Whole labelled data sets of simulated wafers."""

from collections.abc import Sequence

import numpy as np
import torch

from wmocc.data.maps import trimmed
from wmocc.data.wafers import NORMAL, Wafers
from wmocc.settings import FAMILIES, checked
from wmocc.synthesis.defects import add_defects
from wmocc.synthesis.draws import Draws
from wmocc.synthesis.normals import discs, normal_sheets

LOT_SIZE = 25
PRODUCTS = 12


def simulate(
    count: int, defect_share: float = 0.2, seed: int = 0, families: Sequence[str] = FAMILIES
) -> Wafers:
    """Lots of 25 wafers from a dozen products. Defects come in some lots, labelled by family."""
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    lot = np.arange(count) // LOT_SIZE
    products = discs(48, 22, Draws(PRODUCTS, generator))
    sheets = normal_sheets(products[lot % PRODUCTS], Draws(count, generator))

    trouble = rng.random(count // LOT_SIZE + 1)[lot] + 0.5 * rng.random(count)
    defective = np.argsort(-trouble)[: round(defect_share * count)]
    labels = np.full(count, NORMAL, object)
    labels[defective] = rng.choice(families, len(defective)).tolist()
    for family in families:
        rows = torch.from_numpy(np.flatnonzero(labels == family))
        while len(rows):
            damaged, shows, *_ = add_defects(
                sheets[rows], checked({"families": [family]}), generator
            )
            sheets[rows[shows]] = damaged[shows]
            rows = rows[~shows]
    return Wafers.from_maps(
        (trimmed(each, each) for each in sheets[:, 0].numpy()),
        lot=[f"SIM{number + 1:04}" for number in lot],
        wafer=np.arange(count) % LOT_SIZE + 1,
        label=labels,
    )
