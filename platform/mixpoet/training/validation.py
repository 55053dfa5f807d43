"""Held-out measures that compare across recipes and weights, and that show a collapsed latent early."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from mixpoet.evaluation.estimates import macro_f1
from mixpoet.models.model import PoemModel
from mixpoet.models.styles import LatentStyle, Mix
from mixpoet.training import losses
from mixpoet.training.batches import Batch, plain_batch
from mixpoet.training.examples import UNLABELLED, Group
from mixpoet.training.optimiser import moved

_POEMS_AT_ONCE = 256


def held_out_batches(groups: Sequence[Group], device: torch.device) -> Iterator[Batch]:
    for group in groups:
        for start in range(0, len(group.tokens), _POEMS_AT_ONCE):
            yield moved(plain_batch(group, slice(start, start + _POEMS_AT_ONCE)), device)


@torch.no_grad()
def validate(
    model: PoemModel, groups: Sequence[Group], surprisal: Callable[..., Tensor] = PoemModel.surprisal
) -> dict[str, float]:
    """Nats a character, and the poem classifiers' macro-F1.

    `prior_nll` draws z from the prior, as writing does. `nll` draws it from the posterior, and
    `shuffle_cost.FACTOR` is how much that rises when one subspace is taken from another poem.
    """
    random, totals, characters = torch.Generator().manual_seed(0), defaultdict[str, float](float), 0
    guesses = defaultdict(list)
    for batch in held_out_batches(groups, model.device):
        keyword_state = model.keyword_encoder(batch.keyword)
        noise = torch.randn(len(batch.tokens), model.style.noise_size, generator=random).to(model.device)
        mix = _known_or(batch.labels, model.style.infer(keyword_state))
        conditions = {"prior_nll": model.prior_condition(keyword_state, mix, noise)}
        if isinstance(style := model.style, LatentStyle):
            poem_state = style.read(keyword_state, batch.tokens)
            logits = style.classify(poem_state)
            for index, name in enumerate(style.factors):
                guesses[name].append(torch.stack([batch.labels[:, index], logits[index].argmax(1)]))
            mix = _known_or(batch.labels, logits)
            latents = style.sample_posterior(poem_state, mix, noise)
            conditions["nll"] = style.condition(keyword_state, mix, latents)
            for index, name in enumerate(style.factors or ["latent"]):
                shuffled = [z.roll(1, 0) if i == index else z for i, z in enumerate(latents)]
                conditions[f"shuffle_cost.{name}"] = style.condition(keyword_state, mix, shuffled)
        for name, condition in conditions.items():
            totals[name] += surprisal(model, batch.prompt, condition, batch.tokens).float().sum().item()
        characters += batch.tokens.numel()
    metrics = {
        name: (total - (totals["nll"] if name.startswith("shuffle") else 0)) / characters
        for name, total in totals.items()
    }
    for name, parts in guesses.items():
        labels, guessed = (pairs := torch.cat(parts, 1))[:, pairs[0] != UNLABELLED]
        if len(labels):
            metrics[f"f1.{name}"] = macro_f1(labels.cpu().numpy(), guessed.cpu().numpy())
    return metrics


def _known_or(labels: Tensor, logits: list[Tensor]) -> Mix:
    if not labels.size(1):
        return [losses.one_hot(own.argmax(1), own.size(1)) for own in logits]
    return [
        torch.where((known != UNLABELLED).unsqueeze(1), losses.one_hot(known, own.size(1)), own.softmax(1))
        for known, own in zip(labels.unbind(1), logits, strict=True)
    ]
