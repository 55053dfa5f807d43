"""The latent discriminator C of Eqs. 10-12."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm


class Discriminator(nn.Module):
    """A projection discriminator (Miyato and Koyama 2018) with spectral norm. High logits mean "posterior"."""

    def __init__(self, latent_size: int, hidden_size: int, classes: Sequence[int]) -> None:
        super().__init__()
        self.features = nn.Sequential(
            spectral_norm(nn.Linear(latent_size, hidden_size)),
            nn.LeakyReLU(0.2),
            spectral_norm(nn.Linear(hidden_size, hidden_size)),
            nn.LeakyReLU(0.2),
        )
        self.verdict = spectral_norm(nn.Linear(hidden_size, 1))
        self.projection = spectral_norm(nn.Linear(sum(classes), hidden_size, bias=False))

    def forward(self, latent: Tensor, mix: Tensor) -> Tensor:
        """[..., poems, latent] and [poems, all classes] to logits [..., poems]."""
        with torch.autocast(latent.device.type, enabled=False):  # the power iteration writes into fp32 buffers
            features = self.features(latent)
            return self.verdict(features).squeeze(-1) + (features * self.projection(mix)).sum(-1)
