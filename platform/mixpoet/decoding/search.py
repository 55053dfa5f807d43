"""Beam search over a batch of poems, as tensor operations that never wait for the device."""

from typing import NamedTuple

import torch
from torch import Tensor

from mixpoet.decoding.constraints import Constraints
from mixpoet.models.model import PoemModel
from mixpoet.models.prompt import Stepper
from mixpoet.text.vocabulary import START

CANDIDATES_PER_BEAM = 3


class Taste(NamedTuple):
    """Soft preferences, applied to each step's best candidates."""

    noise: Tensor | None = None
    """[positions, poems, candidates], from each poem's own random stream."""
    phrases: Tensor | None = None
    """[common, common]: the penalty on each pair of tokens. The last row and column stand for all rarer ones."""


def candidates(beam: int) -> int:
    return max(CANDIDATES_PER_BEAM * beam, 8)


def search(
    model: PoemModel,
    stepper: Stepper,
    rules: Constraints,
    taste: Taste,
    beam: int,
    commit: bool,
) -> tuple[Tensor, Tensor]:
    """Returns tokens [poems, beam, positions] and scores [poems, beam], best first. -inf marks a dead hypothesis."""
    form, operations = rules.form, model.operations
    parents = torch.zeros_like(rules.drafts[..., 0])
    tokens, totals = parents + START, parents.float()
    for position in range(form.size):
        column, is_last = position % form.length, position == form.size - 1
        width = 1 if commit and column == form.length - 1 and not is_last else beam
        phrases = taste.phrases if column else None
        noise = None if taste.noise is None or is_last else taste.noise[position]
        is_sifted = position in rules.closing or phrases is not None or noise is not None

        scores = operations.log_softmax(model.output(stepper.step(tokens, parents, position)))
        biases = rules.restrict(scores, position)
        totals, parents, columns = operations.best(scores, totals, *biases, candidates(beam) if is_sifted else width)
        tokens = rules.advance(parents, columns, position)
        if position in rules.closing:
            totals.masked_fill_(rules.is_copy(position), -torch.inf)
        if phrases is not None:
            totals += _wear(phrases, rules.drafts.narrow(2, position - 1, 2))
        if is_sifted:
            noisy = totals if noise is None else totals + noise[:, : totals.size(1)]
            # Stable, since a poem without noise passes through here only if another in its batch has some.
            kept = noisy.argsort(dim=1, descending=True, stable=True)[:, :width]
            totals, parents, tokens = totals.gather(1, kept), parents.gather(1, kept), tokens.gather(1, kept)
            rules.keep(kept)
    return rules.drafts[..., : form.size], totals


def _wear(phrases: Tensor, pairs: Tensor) -> Tensor:
    first, second = pairs.clamp(max=len(phrases) - 1).unbind(2)
    return phrases.take(second.add(first, alpha=len(phrases)))
