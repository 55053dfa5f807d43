"""Beam search over a batch of poems, as tensor operations that never wait for the device."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from mixpoet.decoding.constraints import Constraints
from mixpoet.models.prompt import Stepper
from mixpoet.text.vocabulary import BLOCK, START

CANDIDATES_PER_BEAM = 3


class Taste(NamedTuple):
    """Soft preferences, applied to each step's best candidates."""

    noise: Tensor | None = None
    """[positions, poems, candidates], from each poem's own random stream."""
    phrases: Tensor | None = None
    """[common, common]: the penalty on each pair of tokens. The last row and column stand for all rarer ones."""


def candidates(beam: int) -> int:
    return max(CANDIDATES_PER_BEAM * beam, 8)


def top(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(count)` over rows, reading only the blocks with the best maxima, where the best values lie."""
    poems, blocks = len(scores), scores.size(1) // BLOCK
    if blocks <= count:
        return scores.topk(min(count, scores.size(1)))
    by_block = scores.view(poems, blocks, BLOCK)
    best = by_block.amax(2).topk(count, sorted=False).indices
    values, places = by_block.gather(1, best.unsqueeze(2).expand(-1, -1, BLOCK)).view(poems, -1).topk(count)
    return values, torch.add(places % BLOCK, best.gather(1, places // BLOCK), alpha=BLOCK)


def search(
    stepper: Stepper,
    output: Callable[[Tensor], Tensor],
    rules: Constraints,
    taste: Taste,
    beam: int,
    commit: bool,
) -> tuple[Tensor, Tensor]:
    """Returns tokens [poems, beam, positions] and scores [poems, beam], best first. -inf marks a dead hypothesis."""
    form = rules.form
    parents = torch.zeros_like(rules.drafts[..., 0])
    previous, totals = parents + START, parents.float()
    for position in range(form.size):
        logits = output(stepper.step(previous, parents, position))
        scores = rules.restrict(logits.log_softmax(2, dtype=torch.float32), position)
        scores, places = top(scores.add_(totals.unsqueeze(2)).flatten(1), candidates(beam))
        parents, columns = places // logits.size(2), places % logits.size(2)
        tokens = rules.tokens(parents, columns)

        line_ends = (position + 1) % form.length == 0
        if position in rules.closing:
            scores.masked_fill_(rules.is_copy(parents, tokens, position), -torch.inf)
        if taste.phrases is not None and position % form.length:
            last = len(taste.phrases) - 1
            pairs = tokens.clamp(max=last).add_(previous.gather(1, parents).clamp_(max=last), alpha=last + 1)
            scores += taste.phrases.take(pairs)

        is_last = position == form.size - 1
        noisy = scores if taste.noise is None or is_last else scores + taste.noise[position, :, : scores.size(1)]
        kept = noisy.topk(1 if commit and line_ends and not is_last else beam).indices
        totals, parents, previous = scores.gather(1, kept), parents.gather(1, kept), tokens.gather(1, kept)
        rules.advance(parents, columns.gather(1, kept), previous, position)
    return rules.drafts[..., : form.size], totals
