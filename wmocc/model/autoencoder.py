"""The one model. The paper's three and ours differ only in their settings."""

import torch
from torch import Tensor, nn
from torch.func import functional_call

from wmocc.model import equations as eq
from wmocc.model.backbones import ConvEncoder, Decoder, LinearEncoder, planes
from wmocc.model.canvas import PAPER_SIDE, STRIDE
from wmocc.model.hardware import keep_freed_memory, pick_device
from wmocc.settings import Settings

LOG_VARIANCE_OFFSET = -6.0  # draws start close to the mean


class Autoencoder(nn.Module):
    centre: Tensor
    radius: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = s = settings
        # With nothing else to learn, a bias alone would map every wafer to the centre.
        bias = bool(s.reconstruction_weight or s.exposure_weight)
        conv = s.backbone == "conv"
        self.encoder = (ConvEncoder if conv else LinearEncoder)(s.width, bias)
        self.mean = nn.Linear(self.encoder.features, s.latent_dim, bias)
        if s.reconstruction_weight or s.adversarial_weight:
            self.log_variance = nn.Linear(self.encoder.features, s.latent_dim, bias)
        if s.reconstruction_weight:
            self.decoder = Decoder(s.latent_dim, s.width, STRIDE if conv else PAPER_SIDE)
        if s.adversarial_weight:
            self.critic = nn.Sequential(
                nn.Linear(s.latent_dim, 64), nn.LeakyReLU(0.2), nn.Linear(64, 1), nn.Flatten(0)
            )
        self.register_buffer("centre", torch.zeros(s.latent_dim))
        self.register_buffer("radius", torch.zeros(()))

    def encode(self, dies: Tensor, failing: Tensor) -> Tensor:
        return self.mean(self.encoder(dies, failing).float())

    def losses(
        self, maps: Tensor, counts: Tensor, noise: Tensor, warm: Tensor, half: bool = False
    ) -> dict[str, Tensor]:
        """The mean of each term in use, unweighted, and the critic's own loss.

        `maps` holds B normals and, with exposure, B defective copies, of which `counts` marks
        those whose defect shows. `noise` is (2, B, N). R stays 0 while `warm` is 0.
        """
        s, size = self.settings, noise.shape[1]
        dies, failing = planes(maps)
        with torch.autocast(maps.device.type, torch.bfloat16, enabled=half, cache_enabled=False):
            features = self.encoder(dies, failing)
        features = features.float()
        mean = self.mean(features)
        squared = eq.squared_distance(mean, self.centre)
        self.radius.copy_(warm * eq.best_radius(squared[:size], s.nu))

        latent = mean[:size]
        if s.reconstruction_weight or s.adversarial_weight:
            log_variance = self.log_variance(features[:size]) + LOG_VARIANCE_OFFSET
            latent = latent + noise[0] * (log_variance.clamp(max=4) / 2).exp()
        terms = self._terms(dies[:size], failing[:size], latent, squared[:size])
        if s.exposure_weight:
            terms["exposure"] = eq.push(squared[size:]) * counts / counts.mean().clamp(min=0.1)
        if s.adversarial_weight:
            terms["critic"] = self._critic_loss(latent.detach(), noise[1])
        return {name: term.mean() for name, term in terms.items()}

    def weighted(self, terms: dict[str, Tensor]) -> Tensor:
        weights = [
            1 if name == "critic" else getattr(self.settings, f"{name}_weight") for name in terms
        ]
        return torch.stack([w * t for w, t in zip(weights, terms.values(), strict=True)]).sum(dim=0)

    def forward(self, dies: Tensor, failing: Tensor) -> Tensor:
        """The anomaly score of each wafer, from its latent mean."""
        mean = self.encode(dies, failing)
        squared = eq.squared_distance(mean, self.centre)
        if self.settings.scoring == "loss":
            return self.weighted(self._terms(dies, failing, mean, squared))
        if self.settings.scoring == "boundary":
            return squared - self.radius.square()
        return eq.distance(squared)

    def _terms(
        self, dies: Tensor, failing: Tensor, latent: Tensor, squared: Tensor
    ) -> dict[str, Tensor]:
        s, terms = self.settings, {}
        if s.reconstruction_weight:
            target = self.decoder.target(dies, failing)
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


def new_model(settings: Settings) -> Autoencoder:
    keep_freed_memory()
    with torch.random.fork_rng(devices=[]):  # the caller's own random numbers go on undisturbed
        torch.default_generator.manual_seed(settings.seed)
        return Autoencoder(settings).to(pick_device(settings.device))
