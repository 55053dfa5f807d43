"""The terms of the paper's objectives. Each returns one value a poem unless it says otherwise."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from mixpoet.models.styles import Gaussian
from mixpoet.training.examples import UNLABELLED


class FactorTerms(NamedTuple):
    weights: Tensor
    """[poems, classes]: the label where there is one, else a Gumbel-softmax sample of q(y|x,w)."""
    keyword: Tensor
    """-log p(y|w), in expectation under q where there is no label (Eqs. 6 and 7)."""
    poem: Tensor
    """-log q(y|x,w) where there is a label (Eq. 8), else 0."""
    entropy: Tensor
    """H(q(y|x,w)) where there is none (Eq. 7), else 0."""


def one_hot(labels: Tensor, classes: int) -> Tensor:
    """All zero for UNLABELLED."""
    return (labels.unsqueeze(1) == torch.arange(classes, device=labels.device)).float()


def factor_terms(keyword_logits: Tensor, poem_logits: Tensor, labels: Tensor, temperature: Tensor) -> FactorTerms:
    """Most poems have a label for one factor at most, so Eqs. 6 and 7 are chosen factor by factor."""
    known, label = (labels != UNLABELLED).unsqueeze(1), one_hot(labels, poem_logits.size(1))
    log_q = poem_logits.log_softmax(1)
    gumbel = -torch.empty_like(log_q).exponential_().clamp_min(1e-20).log()
    sample = ((log_q + gumbel) / temperature).softmax(1)
    return FactorTerms(
        weights=torch.where(known, label, sample),
        keyword=-(torch.where(known, label, log_q.exp()) * keyword_logits.log_softmax(1)).sum(1),
        poem=-(label * log_q).sum(1),
        entropy=-(~known * log_q.exp() * log_q).sum(1),
    )


def gaussian_kl(posterior: Gaussian, prior: Gaussian) -> Tensor:
    spread = posterior.log_variance - prior.log_variance
    shift = (posterior.mean - prior.mean).square() * (-prior.log_variance).exp()
    return 0.5 * (spread.exp() + shift - 1 - spread).sum(1)


def bag_of_words(log_probabilities: Tensor, tokens: Tensor) -> Tensor:
    return -log_probabilities.gather(1, tokens.flatten(1)).sum(1)


def discriminator_loss(posterior_logits: Tensor, prior_logits: Tensor) -> Tensor:
    """Eq. 11, negated, as a mean over the poems."""
    return (F.softplus(-posterior_logits) + F.softplus(prior_logits)).mean()


def adversarial_loss(posterior_logits: Tensor, prior_logits: Tensor) -> Tensor:
    """Eq. 12, negated, as a mean over the poems."""
    return (F.logsigmoid(posterior_logits) - F.logsigmoid(prior_logits)).mean()


def policy_loss(surprisal: Tensor, rewards: Tensor) -> Tensor:
    """REINFORCE, with the batch's mean reward as the baseline."""
    return surprisal * ((rewards - rewards.mean()) / (rewards.std(correction=0) + 1e-6)).detach()
