"""What shapes a poem besides its keyword: nothing, factors, or factors and a latent subspace for each.

A mix is a list with one [poems, classes] tensor of weights a factor.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mixpoet.models.config import Factors, ModelConfig
from mixpoet.models.encoders import ENCODERS
from mixpoet.models.layers import mlp

Mix = list[Tensor]


class Style(nn.Module):
    """Factor embeddings e(y) and the classifiers p(y|w). With no factors, this is Basic's empty style."""

    def __init__(self, config: ModelConfig, factors: Factors) -> None:
        super().__init__()
        self.factors = factors
        self.classes = [len(classes) for classes in factors.values()]
        self.size, self.noise_size = config.factor_size * len(factors), 0
        self.embeddings = nn.ModuleList(nn.Linear(n, config.factor_size, bias=False) for n in self.classes)
        self.keyword_classifiers = nn.ModuleList(mlp(config.keyword_size, config.encoder_size, n) for n in self.classes)

    def infer(self, keyword_state: Tensor) -> list[Tensor]:
        """Logits of p(y|w)."""
        return [classifier(keyword_state).float() for classifier in self.keyword_classifiers]

    def embed(self, mix: Mix) -> list[Tensor]:
        return [embedding(weights) for embedding, weights in zip(self.embeddings, mix, strict=True)]

    def sample_prior(self, keyword_state: Tensor, mix: Mix, noise: Tensor) -> list[Tensor]:
        """z, a tensor a subspace, from standard normal `noise` [poems, noise_size]."""
        return []

    def condition(self, keyword_state: Tensor, mix: Mix, latents: list[Tensor]) -> Tensor:
        """[e(w); z; e(y)], for the decoder."""
        return torch.cat([keyword_state, *latents, *self.embed(mix)], 1)


class Gaussian(NamedTuple):
    mean: Tensor
    log_variance: Tensor

    @classmethod
    def of(cls, parameters: Tensor) -> "Gaussian":
        mean, log_variance = parameters.float().chunk(2, 1)
        return cls(mean, log_variance.clamp(-12, 6))

    def sample(self, noise: Tensor) -> Tensor:
        return self.mean + noise * (0.5 * self.log_variance).exp()


class LatentStyle(Style):
    """Adds the poem encoder and the classifiers q(y|x,w). `poem_state` below is [e(w); h]."""

    def __init__(self, config: ModelConfig, factors: Factors, embedding: nn.Embedding, subspaces: list[int]) -> None:
        super().__init__(config, factors)
        self.subspaces = subspaces
        self.noise_size = sum(subspaces)
        self.size += self.noise_size
        self.poem_size = config.keyword_size + 2 * config.encoder_size
        self.encoder = ENCODERS[config.encoder](config, embedding)
        self.dropout = nn.Dropout(config.dropout)
        self.poem_classifiers = nn.ModuleList(mlp(self.poem_size, config.encoder_size, n) for n in self.classes)

    def read(self, keyword_state: Tensor, tokens: Tensor) -> Tensor:
        return torch.cat([keyword_state, self.dropout(self.encoder(tokens))], 1)

    def classify(self, poem_state: Tensor) -> list[Tensor]:
        """Logits of q(y|x,w)."""
        return [classifier(poem_state).float() for classifier in self.poem_classifiers]

    def sample_posterior(self, poem_state: Tensor, mix: Mix, noise: Tensor) -> list[Tensor]:
        raise NotImplementedError

    def each_factor(self, state: Tensor, mix: Mix) -> list[Tensor]:
        """[state; e(y_i)] for each subspace. Without factors there is one subspace, which sees the state alone."""
        return [torch.cat([state, factor], 1) for factor in self.embed(mix)] or [state]


class GaussianStyle(LatentStyle):
    """MixPoet-IG: diagonal Gaussian priors and posteriors. Without factors, the CVAE baseline's latent."""

    def __init__(self, config: ModelConfig, factors: Factors, embedding: nn.Embedding, subspaces: list[int]) -> None:
        super().__init__(config, factors, embedding, subspaces)
        factor, hidden = config.factor_size if factors else 0, config.encoder_size
        self.priors = nn.ModuleList(mlp(config.keyword_size + factor, hidden, 2 * n, nn.LeakyReLU) for n in subspaces)
        self.posteriors = nn.ModuleList(mlp(self.poem_size + factor, hidden, 2 * n) for n in subspaces)
        self.embedding = embedding
        self.bag = mlp(config.keyword_size + self.size, hidden, config.embedding_size)
        self.bag_bias = nn.Parameter(torch.zeros(embedding.num_embeddings))

    def prior(self, keyword_state: Tensor, mix: Mix) -> list[Gaussian]:
        return [Gaussian.of(net(x)) for net, x in zip(self.priors, self.each_factor(keyword_state, mix), strict=True)]

    def posterior(self, poem_state: Tensor, mix: Mix) -> list[Gaussian]:
        return [Gaussian.of(net(x)) for net, x in zip(self.posteriors, self.each_factor(poem_state, mix), strict=True)]

    def sample(self, gaussians: list[Gaussian], noise: Tensor) -> list[Tensor]:
        return [gaussian.sample(part) for gaussian, part in zip(gaussians, noise.split(self.subspaces, 1), strict=True)]

    def sample_prior(self, keyword_state: Tensor, mix: Mix, noise: Tensor) -> list[Tensor]:
        return self.sample(self.prior(keyword_state, mix), noise)

    def sample_posterior(self, poem_state: Tensor, mix: Mix, noise: Tensor) -> list[Tensor]:
        return self.sample(self.posterior(poem_state, mix), noise)

    def bag_of_words(self, condition: Tensor) -> Tensor:
        """[poems, vocabulary] log-probabilities of the characters that the poem will hold, in any order."""
        return F.linear(self.bag(condition), self.embedding.weight, self.bag_bias).float().log_softmax(1)


class UniversalStyle(LatentStyle):
    """MixPoet-AUS: z = MLP(condition, noise) (Eq. 9), normalised per poem and blended with noise of its own.

    The discriminator compares crowds of z and never sees a poem, so nothing in Algorithm 1 stops the posterior
    from spelling the whole poem into z. The decoder then only copies, and the prior's samples read as word
    salad. The blend is a channel of fixed capacity, `size / 2 * -log(1 - latent_signal)` nats.
    """

    def __init__(self, config: ModelConfig, factors: Factors, embedding: nn.Embedding, subspaces: list[int]) -> None:
        super().__init__(config, factors, embedding, subspaces)
        prior_inputs, hidden = config.keyword_size + config.factor_size, config.encoder_size
        self.priors = nn.ModuleList(mlp(prior_inputs + n, hidden, n, nn.LeakyReLU) for n in subspaces)
        self.recognition = mlp(self.poem_size + self.size, hidden, sum(subspaces))
        self.signal, self.noise_size = config.latent_signal, 2 * sum(subspaces)

    def sample_prior(self, keyword_state: Tensor, mix: Mix, noise: Tensor) -> list[Tensor]:
        eta, static = noise.chunk(2, 1)
        inputs = zip(self.priors, self.each_factor(keyword_state, mix), eta.split(self.subspaces, 1), strict=True)
        return self._blend([net(torch.cat([condition, part], 1)) for net, condition, part in inputs], static)

    def sample_posterior(self, poem_state: Tensor, mix: Mix, noise: Tensor) -> list[Tensor]:
        eta, static = noise.chunk(2, 1)
        return self._blend(
            self.recognition(torch.cat([poem_state, *self.embed(mix), eta], 1)).split(self.subspaces, 1), static
        )

    def _blend(self, parts: Sequence[Tensor], static: Tensor) -> list[Tensor]:
        return [
            self.signal**0.5 * F.rms_norm(part.float(), part.shape[1:]) + (1 - self.signal) ** 0.5 * own
            for part, own in zip(parts, static.split(self.subspaces, 1), strict=True)
        ]


USPG_STYLES = {"style": [str(number) for number in range(10)]}


def build_style(config: ModelConfig, factors: Factors, embedding: nn.Embedding) -> Style:
    match config.recipe:
        case "aus":
            return UniversalStyle(config, factors, embedding, config.subspaces(list(factors)))
        case "ig":
            return GaussianStyle(config, factors, embedding, config.subspaces(list(factors)))
        case "cvae":
            return GaussianStyle(config, {}, embedding, config.subspaces(["latent"]))
        case "fbasic":
            return Style(config, factors)
        case "uspg":
            return Style(config, USPG_STYLES)
        case "basic" | "mrl":
            return Style(config, {})
