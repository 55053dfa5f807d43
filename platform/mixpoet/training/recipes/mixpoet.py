"""MixPoet's two ways to learn the mixed latent space (section 3.3)."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from mixpoet.models.discriminator import Discriminator
from mixpoet.models.model import PoemModel
from mixpoet.models.styles import GaussianStyle, LatentStyle, Mix, UniversalStyle
from mixpoet.training import losses
from mixpoet.training.batches import Batch
from mixpoet.training.config import Stage, TrainConfig
from mixpoet.training.recipes.base import MAIN, Schedule, Update, VerseRecipe, means, weighed


class Reading(NamedTuple):
    """The step's one pass of the encoders and classifiers."""

    keyword_state: Tensor
    poem_state: Tensor
    mix: Mix
    loss: Tensor
    """[poems]: the classifiers' terms of Eq. 8."""
    terms: dict[str, Tensor]


def read(model: PoemModel, batch: Batch, schedule: Schedule, alpha: float) -> Reading:
    style = cast(LatentStyle, model.style)
    keyword_state = model.keyword_encoder(batch.keyword)
    poem_state = style.read(keyword_state, batch.tokens)
    logits = zip(style.infer(keyword_state), style.classify(poem_state), batch.labels.unbind(1), strict=True)
    factors = [losses.factor_terms(*own, schedule.temperature) for own in logits]
    none = torch.zeros_like(batch.weights)
    keyword, poem, entropy = (sum((factor[i] for factor in factors), none) for i in (1, 2, 3))
    terms = means(keyword_class=keyword, poem_class=poem, entropy=entropy) if factors else {}
    return Reading(keyword_state, poem_state, [f.weights for f in factors], keyword + alpha * poem - entropy, terms)


def noise_for(style: LatentStyle, state: Tensor) -> Tensor:
    return torch.randn(len(state), style.noise_size, device=state.device)


class IsotropicGaussian(VerseRecipe):
    """MixPoet-IG: Eq. 8 with its KL in closed form, annealed, and a bag-of-words loss (section 3.4)."""

    def updates(self, batch: Batch, schedule: Schedule, stage: Stage) -> Iterator[Update]:
        style = cast(GaussianStyle, self.model.style)
        seen = read(self.model, batch, schedule, self.config.alpha)
        posteriors, priors = (
            style.posterior(seen.poem_state, seen.mix),
            style.prior(seen.keyword_state, seen.mix),
        )
        latents = style.sample(posteriors, noise_for(style, seen.poem_state))
        condition = style.condition(seen.keyword_state, seen.mix, latents)
        surprisal = self.model.surprisal(batch.prompt, condition, batch.tokens)
        name, auxiliary = self.auxiliary(condition, batch.tokens)
        loss = surprisal.sum((1, 2)) + seen.loss + self.config.bow * auxiliary
        terms = seen.terms | means(nll=surprisal, **{name: auxiliary / batch.tokens[0].numel()})
        for factor, posterior, prior in zip(style.factors or ["latent"], posteriors, priors, strict=True):
            kl = losses.gaussian_kl(posterior, prior)
            loss = loss + schedule.kl_weight * kl * (kl.mean() >= self.config.free_nats)
            terms |= means(**{f"kl.{factor}": kl})
        yield Update(MAIN, weighed(batch, loss), terms)

    def auxiliary(self, condition: Tensor, tokens: Tensor) -> tuple[str, Tensor]:
        """A loss that only z can lower, so that the decoder cannot ignore it."""
        style = cast(GaussianStyle, self.model.style)
        return "bow", losses.bag_of_words(style.bag_of_words(condition), tokens)


class Adversarial(VerseRecipe):
    """MixPoet-AUS: Algorithm 1. Lines 6 and 7 reuse line 5's encoder pass, with fresh noise for each update."""

    def __init__(self, model: PoemModel, config: TrainConfig) -> None:
        super().__init__(model, config)
        size = sum(cast(UniversalStyle, model.style).subspaces)
        self.discriminator = Discriminator(size, model.config.encoder_size, model.style.classes)

    def groups(self) -> dict[str, list[nn.Parameter]]:
        style = cast(UniversalStyle, self.model.style)
        return {
            MAIN: list(self.model.parameters()),
            "discriminator": list(self.discriminator.parameters()),
            "adversary": [*style.priors.parameters(), *style.recognition.parameters()],
        }

    def updates(self, batch: Batch, schedule: Schedule, stage: Stage) -> Iterator[Update]:
        style = cast(UniversalStyle, self.model.style)
        seen = read(self.model, batch, schedule, self.config.alpha)
        latents = style.sample_posterior(seen.poem_state, seen.mix, noise_for(style, seen.poem_state))
        condition = style.condition(seen.keyword_state, seen.mix, latents)
        surprisal = self.model.surprisal(batch.prompt, condition, batch.tokens)
        yield Update(MAIN, weighed(batch, surprisal.sum((1, 2)) + seen.loss), seen.terms | means(nll=surprisal))
        if stage.likelihood_only:
            return

        states, mix = (seen.keyword_state.detach(), seen.poem_state.detach()), [y.detach() for y in seen.mix]
        labels, share = torch.cat(mix, 1), 1 / self.config.workers
        with torch.no_grad():
            samples = self.samples(*states, mix, self.config.discriminator_updates)
        for pair in samples.unbind(1):
            loss = losses.discriminator_loss(*self.discriminator(pair, labels))
            yield Update("discriminator", share * loss, means(discriminator=loss))
        pair = self.samples(*states, mix, 1)[:, 0]
        # For the log alone: the prior's sample with one subspace taken from the posterior's.
        parts = torch.cat([torch.full((n,), i, device=pair.device) for i, n in enumerate(style.subspaces)])
        swapped = [torch.where(parts == index, pair[0], pair[1]).detach() for index in range(len(mix))]
        posterior, prior, *swaps = self.discriminator(torch.cat([pair, torch.stack(swapped)]), labels)
        loss = losses.adversarial_loss(posterior, prior)
        right = {f"discriminator_right.{name}": own > prior for name, own in zip(style.factors, swaps, strict=True)}
        yield Update("adversary", share * loss, means(adversarial=loss, kl_estimate=posterior, **right))

    def samples(self, keyword_state: Tensor, poem_state: Tensor, mix: Mix, draws: int) -> Tensor:
        """[2, draws, poems, latent]: the posterior's, then the prior's."""
        style = cast(UniversalStyle, self.model.style)
        keyword_state, poem_state, *mix = (x.repeat(draws, 1) for x in (keyword_state, poem_state, *mix))
        posterior = style.sample_posterior(poem_state, mix, noise_for(style, poem_state))
        prior = style.sample_prior(keyword_state, mix, noise_for(style, poem_state))
        return torch.stack([torch.cat(posterior, 1), torch.cat(prior, 1)]).unflatten(1, (draws, -1))
