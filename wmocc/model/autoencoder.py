"""The one model. The paper's three and ours differ only in their settings."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call

from wmocc.data.patterns import PATTERNS
from wmocc.model import equations as eq
from wmocc.model.backbones import ConvEncoder, Decoder, LinearEncoder, Planes
from wmocc.model.describer import Describer, Description
from wmocc.model.hardware import pick_device, usual_defaults
from wmocc.runtime.canvas import PAPER_SIDE, STRIDE
from wmocc.settings import Settings

ENCODERS: dict[str, Callable[[int, bool], Any]] = {"conv": ConvEncoder, "linear": LinearEncoder}
LOG_VARIANCE_OFFSET = -6.0  # draws start close to the mean
NAMING = 0.3  # the weight of a wafer's names beside that of its dies


class Batch(NamedTuple):
    """One step's wafers. Only `sheets` and `noise` matter without exposure."""

    sheets: Tensor  # (B, 2, S, S) normals; with exposure, B defective ones follow
    pushes: Tensor  # (B,) how much each defect counts: 0 where it does not show
    names: Tensor  # (B, names) 1 for each pattern that it has, 0 for others, -1 if unknown
    parts: Tensor  # (B, S, S) the chance that a failing die is the defect's; -1 elsewhere
    noise: Tensor  # (2, B, N) for the encoder's draw and the prior's


class Autoencoder(nn.Module):
    centre: Tensor
    radius: Tensor

    def __init__(self, settings: Settings, names: tuple[str, ...]) -> None:
        super().__init__()
        self.settings = s = settings
        self.names = names
        # With nothing else to learn, a bias alone would map every wafer to the centre.
        bias = bool(s.reconstruction_weight or s.exposure_weight)
        conv = s.backbone == "conv"
        self.encoder = ENCODERS[s.backbone](s.width, bias)
        self.mean = nn.Linear(self.encoder.features, s.latent_dim, bias)
        if s.reconstruction_weight or s.adversarial_weight:
            self.log_variance = nn.Linear(self.encoder.features, s.latent_dim, bias)
        if s.reconstruction_weight:
            self.decoder = Decoder(s.latent_dim, s.width, STRIDE if conv else PAPER_SIDE)
        if s.adversarial_weight:
            self.critic = nn.Sequential(
                nn.Linear(s.latent_dim, 64), nn.LeakyReLU(0.2), nn.Linear(64, 1), nn.Flatten(0)
            )
        if s.describes:
            self.describer = Describer(s.width, len(names))
        self.register_buffer("centre", torch.zeros(s.latent_dim))
        self.register_buffer("radius", torch.zeros(()))

    @property
    def device(self) -> torch.device:
        return self.centre.device

    def encode(self, sheets: Tensor) -> Tensor:
        return self.mean(self.encoder(Planes.of(sheets)).features.float())

    def describe(self, sheets: Tensor) -> Description:
        planes = Planes.of(sheets)
        return self.describer(planes.dies, *self.encoder(planes).inner)

    def losses(self, batch: Batch, warm: Tensor, half: bool = False) -> dict[str, Tensor]:
        """The mean of each term in use, unweighted, and the critic's own loss.

        R stays 0 while `warm` is 0.
        """
        s, noise, size = self.settings, batch.noise, batch.noise.shape[1]
        planes = Planes.of(batch.sheets)
        with torch.autocast(noise.device.type, torch.bfloat16, enabled=half, cache_enabled=False):
            features, inner = self.encoder(planes)
            if s.describes:
                described = self.describer(*(each[size:] for each in (planes.dies, *inner)))
        features = features.float()
        mean = self.mean(features)
        squared = eq.squared_distance(mean, self.centre)
        self.radius.copy_(warm * eq.best_radius(squared[:size], s.nu))

        latent = mean[:size]
        if s.reconstruction_weight or s.adversarial_weight:
            log_variance = self.log_variance(features[:size]) + LOG_VARIANCE_OFFSET
            latent = latent + noise[0] * (log_variance.clamp(max=4) / 2).exp()
        terms = self._terms(planes.take(slice(size)), latent, squared[:size])
        if s.exposure_weight:
            pushes = batch.pushes / batch.pushes.mean().clamp(min=0.1)
            terms["exposure"] = eq.push(squared[size:]) * pushes
        if s.describes:
            naming = eq.naming_loss(described.names, batch.names)
            terms["description"] = NAMING * naming + eq.locating_loss(described.heat, batch.parts)
        if s.adversarial_weight:
            terms["critic"] = self._critic_loss(latent.detach(), noise[1])
        return {name: term.mean() for name, term in terms.items()}

    def weighted(self, terms: dict[str, Tensor]) -> Tensor:
        weights = [
            1 if name == "critic" else getattr(self.settings, f"{name}_weight") for name in terms
        ]
        return torch.stack([w * t for w, t in zip(weights, terms.values(), strict=True)]).sum(dim=0)

    def forward(self, sheets: Tensor) -> Tensor:
        """The network's score of each wafer, from its latent mean."""
        mean = self.encode(sheets)
        squared = eq.squared_distance(mean, self.centre)
        if self.settings.scoring == "loss":
            return self.weighted(self._terms(Planes.of(sheets), mean, squared))
        if self.settings.scoring == "boundary":
            return squared - self.radius.square()
        return eq.distance(squared)

    def _terms(self, planes: Planes, latent: Tensor, squared: Tensor) -> dict[str, Tensor]:
        s, terms = self.settings, {}
        if s.reconstruction_weight:
            target = self.decoder.target(planes.dies, planes.failing)
            terms["reconstruction"] = eq.reconstruction_loss(self.decoder(latent), target)
        if s.adversarial_weight:
            # Frozen here, so that one backward pass serves both players.
            frozen = {name: value.detach() for name, value in self.critic.named_parameters()}
            terms["adversarial"] = eq.fooling_loss(functional_call(self.critic, frozen, latent))
        if s.hypersphere_weight and s.exposure_weight:
            terms["hypersphere"] = eq.pull(squared, self.radius)
        elif s.hypersphere_weight:
            terms["hypersphere"] = eq.soft_boundary(squared, self.radius, s.nu)
        return terms

    def _critic_loss(self, latent: Tensor, noise: Tensor) -> Tensor:
        draws, labels = noise, torch.full_like(noise[:, 0], eq.FAKE)
        if self.settings.prior == "dsvdd":
            draws = eq.prior_draws(noise, self.centre, self.radius, self.settings.sigma_scale)
            if self.settings.relabel:
                labels = eq.draw_labels(draws, self.centre, self.radius)
        on_wafers, on_draws = self.critic(torch.cat([latent, draws])).chunk(2)
        return eq.critic_loss(on_wafers, on_draws, labels)


def new_model(settings: Settings, names: tuple[str, ...] = PATTERNS) -> Autoencoder:
    # The caller's own random numbers go on undisturbed.
    with torch.random.fork_rng(devices=[]), usual_defaults():
        torch.default_generator.manual_seed(settings.seed)
        return Autoencoder(settings, names).to(pick_device(settings.device))
