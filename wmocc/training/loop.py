"""Train a model, pausing at even intervals so that the caller can validate it."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import torch
from torch import Tensor

from wmocc.errors import TrainingFailed
from wmocc.model import equations as eq
from wmocc.model.autoencoder import Autoencoder, Batch
from wmocc.model.hardware import has_bfloat16, sparing_a_core
from wmocc.runtime import canvas
from wmocc.training.batches import Batches
from wmocc.training.cuda_graph import Replay, Step
from wmocc.training.optimiser import Optimiser
from wmocc.training.prepared import Prepared

CHECKS = 8
WARM_UP = 0.1  # share of the steps during which R is 0


class Training:
    def __init__(self, model: Autoencoder, data: Prepared) -> None:
        self.model, self.data, self.settings = model, data, model.settings
        self.device = model.device
        self.half = has_bfloat16(self.device)
        self.batches = Batches(data, self.settings, self.device)
        self.optimiser = Optimiser(model, self.settings, self.half)
        self.warm = torch.zeros((), device=self.device)
        self.losses: Callable[..., dict[str, Tensor]] = model.losses
        if self.settings.execution == "compiled":
            torch.compiler.reset()  # or a worker's earlier fits would use up torch's eight graphs
            self.losses = torch.compile(model.losses, dynamic=False)

    def run(
        self, on_step: Callable[[int], None] | None = None
    ) -> Iterator[tuple[int, dict[str, float]]]:
        """Yield the steps done and each term's mean since the last pause, `CHECKS` times."""
        s, batches = self.settings, self.batches
        pauses = {math.ceil(s.steps * (i + 1) / CHECKS) for i in range(CHECKS)}
        if s.hypersphere_weight and not s.exposure_weight:
            self.model.centre.copy_(eq.first_centre(self._training_latents()))

        news = self.data.labelling.lesson(s.slips).news * s.starts_warm
        rate = s.learning_rate * (1 + (s.teaching_boost - 1) * news)
        take_step, history = self._stepper(), []
        for start, stop in pairwise(sorted({0} | pauses)):
            with sparing_a_core():
                for step in range(start, stop):
                    self.optimiser.rate.fill_(rate * schedule(step / s.steps))
                    self.warm.fill_(step >= WARM_UP * s.steps)
                    history.append(take_step(next(batches)))
                    if on_step:
                        on_step(step + 1)
            yield stop, self._pause(stop, history)
            history = []

    def step(self, batch: Batch) -> dict[str, Tensor]:
        self.model.zero_grad()
        terms = self.losses(batch, self.warm, self.half)
        self.model.weighted(terms).backward()
        self.optimiser.step()
        return {name: term.detach() for name, term in terms.items()}

    def _stepper(self) -> Step:
        execution = self.settings.execution
        if execution == "eager" or (execution == "auto" and self.device.type != "cuda"):
            return self.step
        state = [*self.model.parameters(), self.model.radius, *self.optimiser.state()]
        return Replay(self.step, state, optional=execution == "auto")

    def _pause(self, step: int, history: list[dict[str, Tensor]]) -> dict[str, float]:
        losses = {n: torch.stack([h[n] for h in history]).mean().item() for n in history[0]}
        if not all(map(math.isfinite, losses.values())):
            raise TrainingFailed(f"Training diverged by step {step}. Lower learning_rate.")
        if self.settings.scoring != "distance":  # these scores use R, and one batch's is noisy
            squared = eq.squared_distance(self._training_latents(), self.model.centre)
            self.model.radius.copy_(eq.best_radius(squared, self.settings.nu))
        return losses

    @torch.no_grad()
    def _training_latents(self) -> Tensor:
        batches = canvas.batches(self.data.ordinary.stacks, 1 << 20)
        return torch.cat(
            [self.model.encode(torch.tensor(s, device=self.device)) for _, s in batches]
        )


def schedule(progress: float) -> float:
    """The share of the peak learning rate: up for a twentieth of the run, then down to zero."""
    return min(0.05 + 19 * progress, (1 - progress) / 0.95)
