"""Replay a training step as one CUDA graph: these models are bound by kernel launches."""

import logging
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from wmocc.model.autoencoder import Batch

log = logging.getLogger("wmocc")

Terms = dict[str, Tensor]
Step = Callable[[Batch], Terms]

CHECKED_STEPS = 3  # taken both ways before a graph is trusted; they also warm up the libraries
TOLERANCE = 0.05  # bfloat16 and atomic sums keep two runs from agreeing exactly


class Replay:
    """A graph for each batch shape, which reads its batch from buffers that never move.

    `state` is all that a step changes. If `optional`, a graph that cannot be captured or that
    disagrees with eager steps is reported, and every later step is eager.
    """

    def __init__(self, step: Step, state: Sequence[Tensor], optional: bool) -> None:
        self.step, self.state, self.optional = step, state, optional
        self.graphs: dict[torch.Size, tuple[Batch, Callable[[], Terms]]] = {}
        self.problem: str | None = None

    def __call__(self, batch: Batch) -> Terms:
        if not self.problem and batch.sheets.shape not in self.graphs:
            self._prove(Batch(*(each.clone() for each in batch)))
        if self.problem:
            return self.step(batch)
        buffers, replay = self.graphs[batch.sheets.shape]
        for buffer, values in zip(buffers, batch, strict=True):
            buffer.copy_(values)
        return replay()

    def _prove(self, buffers: Batch) -> None:
        """Take the same few steps eagerly and as a graph, and then undo them."""
        before = [each.detach().clone() for each in self.state]

        def outcome(step: Callable[[], Terms]) -> tuple[Tensor, Tensor]:
            """The losses, and how far each part of the state moved."""
            try:
                losses = [torch.stack([*step().values()]) for _ in range(CHECKED_STEPS)]
                moves = [
                    (new.detach() - old).norm() for new, old in zip(self.state, before, strict=True)
                ]
                return torch.stack(losses), torch.stack(moves)
            finally:
                for new, old in zip(self.state, before, strict=True):
                    new.detach().copy_(old)

        eager = outcome(lambda: _aside(lambda: self.step(buffers), buffers.sheets))
        try:
            replay = capture(self.step, buffers)
            losses, moves = outcome(replay)
            if not (
                torch.allclose(losses, eager[0], TOLERANCE, 1e-3)
                and torch.allclose(moves, eager[1], 5 * TOLERANCE, 1e-4)
            ):
                raise RuntimeError("its losses or weights differ from those of eager steps")
            self.graphs[buffers.sheets.shape] = buffers, replay
        except RuntimeError as error:
            if not self.optional:
                raise
            self.problem = str(error).partition("\n")[0]
            log.warning(f"Training eagerly, since the CUDA graph failed its check: {self.problem}")


def capture(step: Step, buffers: Batch) -> Callable[[], Terms]:
    """On a CPU the buffers feed an ordinary step, so all but the capture can be tested there."""
    if not buffers.sheets.is_cuda:
        return lambda: step(buffers)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):  # records the step without running it
        terms = step(buffers)

    def replay() -> Terms:
        graph.replay()
        return dict(zip(terms, torch.stack([*terms.values()]), strict=True))  # a copy

    return replay


def _aside(step: Callable[[], Terms], where: Tensor) -> Terms:
    """CUDA asks that the steps before a capture run on a stream of their own."""
    if not where.is_cuda:
        return step()
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        terms = step()
    torch.cuda.current_stream().wait_stream(stream)
    return terms
