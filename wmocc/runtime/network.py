"""A trained network, run over many maps."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from wmocc.runtime import canvas, graphs
from wmocc.settings import Settings
from wmocc.threads import on_all_cores

EMBEDDING = 64
CPU_CELLS, GPU_CELLS = 1 << 18, 1 << 23  # in a batch; on a CPU, what stays in its cache


@dataclass(frozen=True, eq=False)
class Network:
    settings: Settings
    names: tuple[str, ...]  # of the patterns that it tells apart
    weights: Mapping[str, np.ndarray]
    graphs: Mapping[str, bytes]  # with those weights in them
    on_gpu: Callable[[str, np.ndarray], list[np.ndarray]] | None = None  # in place of the graphs

    def run(self, graph: str, sheets: np.ndarray) -> list[np.ndarray]:
        return self.on_gpu(graph, sheets) if self.on_gpu else graphs.run(self.graphs[graph], sheets)

    def outputs(self, graph: str, stacks: Iterable[canvas.Stack]) -> Iterator[list[np.ndarray]]:
        """Rows and the graph's outputs for them, a batch at a time."""

        def run(batch: canvas.Stack) -> list[np.ndarray]:
            return [batch[0], *self.run(graph, batch[1])]

        if self.on_gpu:
            return map(run, canvas.batches(stacks, GPU_CELLS))
        return on_all_cores(run, canvas.batches(stacks, CPU_CELLS), ahead=3)

    def scores(self, stacks: Iterable[canvas.Stack], count: int) -> np.ndarray:
        """For each of `count` rows; NaN where `stacks` lack the row."""
        found = np.full(count, np.nan)
        for rows, scores in self.outputs(graphs.SCORE, stacks):
            found[rows] = scores
        return found

    def fits_its_settings(self) -> bool:
        """Whether it has the graphs and the sizes that they call for."""
        s, sizes = self.settings, {len(each) for each in self.weights.values() if each.ndim > 1}
        return self.graphs.keys() == {*graphs.of(s)} and {s.width, s.latent_dim} <= sizes
