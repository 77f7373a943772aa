"""Run a model over many maps."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor

from wmocc.model.backbones import planes
from wmocc.model.hardware import has_bfloat16
from wmocc.threads import map_ahead

BATCH_CELLS = {"cpu": 1 << 18, "cuda": 1 << 23}  # on a CPU, what stays in its cache
MAX_THREADS = 8  # more would only queue for Python's lock

Model = Callable[[Tensor, Tensor], Tensor]
Stack = tuple[np.ndarray, np.ndarray | Tensor]  # rows, and their (n, H, W) maps


def outputs(
    model: Model, stacks: Iterable[Stack], device: torch.device, rough: bool = False
) -> Iterator[tuple[np.ndarray, Tensor]]:
    """Rows and what `model` gives for them, a batch at a time.

    If `rough`, it runs in bfloat16 where the hardware has that.
    Each core takes batches of its own: torch's threads gain little by sharing such small ones.
    """
    half = rough and has_bfloat16(device)

    @torch.no_grad()
    def run(batch: Stack) -> tuple[np.ndarray, Tensor]:
        rows, maps = batch
        with torch.autocast(device.type, torch.bfloat16, enabled=half):
            return rows, model(*planes(torch.asarray(maps, device=device, copy=True))).float()

    batches, threads = _batches(stacks, BATCH_CELLS[device.type]), torch.get_num_threads()
    first = list(islice(batches, 2))
    if device.type != "cpu" or threads == 1 or len(first) < 2:
        yield from map(run, chain(first, batches))
        return
    workers = min(threads, MAX_THREADS)

    def set_up() -> None:
        torch.get_num_threads()  # or torch would later give this thread its default
        torch.set_num_threads(threads // workers)

    try:
        yield from map_ahead(run, chain(first, batches), workers, 3 * workers, set_up)
    finally:
        torch.set_num_threads(threads)  # the workers' number had become the default


def apply(model: Model, maps: Tensor, rough: bool = False) -> Tensor:
    """`model` over (n, H, W) maps."""
    found = outputs(model, [(np.arange(len(maps)), maps)], maps.device, rough)
    return torch.cat([values for _, values in found])


def score_stacks(
    model: Model, stacks: Iterable[Stack], device: torch.device, rough: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that `stacks` hold, in order, and their scores."""
    all_rows, scores = [np.empty(0, int)], [np.empty(0)]
    for rows, values in outputs(model, stacks, device, rough):
        all_rows.append(rows)
        scores.append(values.cpu().numpy())
    rows = np.concatenate(all_rows)
    order = rows.argsort()
    return rows[order], np.concatenate(scores)[order]


def _batches(stacks: Iterable[Stack], cells: int) -> Iterator[Stack]:
    for rows, maps in stacks:
        size = max(1, cells // (maps.shape[1] * maps.shape[2]))
        for first in range(0, len(rows), size):
            yield rows[first : first + size], maps[first : first + size]
