"""Run a model over many maps."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

from wmocc.model.backbones import planes

BATCH_CELLS = {"cpu": 1 << 17, "cuda": 1 << 23}  # on a CPU, what stays in its cache


@torch.no_grad()
def apply(model: Callable[[Tensor, Tensor], Tensor], maps: Tensor, half: bool = False) -> Tensor:
    """`model` over (n, H, W) maps, a batch at a time; in bfloat16 if `half`."""
    size = max(1, BATCH_CELLS[maps.device.type] // maps[0].numel())
    with torch.autocast(maps.device.type, torch.bfloat16, enabled=half):
        return torch.cat([model(*planes(batch)).float() for batch in maps.split(size)])


def score_stacks(
    model: Callable[[Tensor, Tensor], Tensor],
    stacks: Iterable[tuple[np.ndarray, np.ndarray]],
    device: torch.device,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that `stacks` hold, in order, and their scores."""
    all_rows, scores = [np.empty(0, int)], [np.empty(0)]
    for rows, maps in stacks:
        all_rows.append(rows)
        scores.append(apply(model, torch.tensor(maps, device=device)).cpu().numpy())
    rows = np.concatenate(all_rows)
    order = rows.argsort()
    return rows[order], np.concatenate(scores)[order]
