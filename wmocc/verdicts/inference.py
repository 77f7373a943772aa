"""Run a model over many maps."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from wmocc.model.canvas import Stack
from wmocc.model.hardware import exact_float32, has_bfloat16
from wmocc.threads import map_ahead

BATCH_CELLS = {"cpu": 1 << 18, "cuda": 1 << 23}  # on a CPU, what stays in its cache
MAX_THREADS = 8  # more would only queue for Python's lock

Item = TypeVar("Item")
Result = TypeVar("Result")
Model = Callable[[Tensor], Tensor]


def outputs(
    model: Model, stacks: Iterable[Stack], device: torch.device, rough: bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows and what `model` gives for them, a batch at a time.

    If `rough`, it runs in bfloat16 where the hardware has that.
    """
    half = rough and has_bfloat16(device)

    @torch.no_grad()
    def run(batch: Stack) -> tuple[np.ndarray, np.ndarray]:
        rows, maps = batch
        with torch.autocast(device.type, torch.bfloat16, enabled=half), exact_float32(device):
            found = model(torch.asarray(maps, device=device, copy=True))
        return rows, found.float().cpu().numpy()

    return on_all_cores(run, _batches(stacks, BATCH_CELLS[device.type]), device, ahead=3)


def on_all_cores(
    function: Callable[[Item], Result], items: Iterable[Item], device: torch.device, ahead: int = 0
) -> Iterator[Result]:
    """As `map`, with items of its own for each core, and so many more waiting for each.

    torch's threads gain little by sharing such small batches, and the statistics gain nothing.
    """
    items, threads = iter(items), torch.get_num_threads()
    first = list(islice(items, 2))
    if device.type != "cpu" or threads == 1 or len(first) < 2:
        yield from map(function, chain(first, items))
        return
    workers = min(threads, MAX_THREADS)

    def set_up() -> None:
        torch.get_num_threads()  # or torch would later give this thread its default
        torch.set_num_threads(threads // workers)

    try:
        yield from map_ahead(function, chain(first, items), workers, ahead * workers, set_up)
    finally:
        torch.set_num_threads(threads)  # the workers' number had become the default


def by_row(
    model: Model, stacks: Iterable[Stack], count: int, device: torch.device, rough: bool = False
) -> np.ndarray:
    """The number that `model` gives for each of `count` rows; NaN where `stacks` lack the row."""
    found = np.full(count, np.nan)
    for rows, values in outputs(model, stacks, device, rough):
        found[rows] = values
    return found


def _batches(stacks: Iterable[Stack], cells: int) -> Iterator[Stack]:
    for rows, maps in stacks:
        size = max(1, cells // (maps.shape[2] * maps.shape[3]))
        for first in range(0, len(rows), size):
            yield rows[first : first + size], maps[first : first + size]
