"""Replay a training step as one CUDA graph: these models are bound by kernel launches."""

from collections.abc import Callable

import torch
from torch import Tensor

from wmocc.training.batches import Batch

Step = Callable[[Batch], dict[str, Tensor]]

EAGER_STEPS = 3  # a graph cannot hold the first steps, which make the optimiser's state


class Replay:
    """A step for each batch shape, which reads its batch from buffers that never move.

    On a CPU the same buffers feed an ordinary step, so all but the capture can be tested there.
    """

    def __init__(self, step: Step) -> None:
        self.step = step
        self.buffers: dict[torch.Size, Batch] = {}
        self.calls: dict[torch.Size, int] = {}
        self.graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, dict[str, Tensor]]] = {}

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        shape = batch.maps.shape
        if shape not in self.buffers:
            self.buffers[shape], self.calls[shape] = Batch(*map(torch.empty_like, batch)), 0
        buffers = self.buffers[shape]
        for buffer, values in zip(buffers, batch, strict=True):
            buffer.copy_(values)
        self.calls[shape] += 1
        if not batch.maps.is_cuda:
            return self.step(buffers)
        if self.calls[shape] <= EAGER_STEPS:
            return self._on_side_stream(buffers)
        if shape not in self.graphs:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):  # records the step without running it
                self.graphs[shape] = graph, self.step(buffers)
        graph, terms = self.graphs[shape]
        graph.replay()
        return dict(zip(terms, torch.stack([*terms.values()]), strict=True))  # a copy

    def _on_side_stream(self, batch: Batch) -> dict[str, Tensor]:
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            terms = self.step(batch)
        torch.cuda.current_stream().wait_stream(stream)
        return terms
