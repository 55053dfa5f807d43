"""The arithmetic of a step of writing, besides its linear layers. `compiled.operations` has it fused, for CPUs."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mixpoet.models.layers import attend_and_gate
from mixpoet.models.prompt import follow
from mixpoet.models.recurrence import gru_update
from mixpoet.text.vocabulary import BLOCK


def top(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(count)` over rows, reading only the blocks with the best maxima, where the best values lie."""
    poems, blocks = len(scores), scores.size(1) // BLOCK
    if blocks <= count:
        return scores.topk(min(count, scores.size(1)))
    by_block = scores.view(poems, blocks, BLOCK)
    best = by_block.amax(2).topk(count, sorted=False).indices
    values, places = by_block.gather(1, best.unsqueeze(2).expand(-1, -1, BLOCK)).view(poems, -1).topk(count)
    return values, torch.add(places % BLOCK, best.gather(1, places // BLOCK), alpha=BLOCK)


class Operations:
    """In torch, for any device. None of them waits for it. Tensors are [poems, beams, size] unless said otherwise."""

    def gru(
        self, table: Tensor, tokens: Tensor, context: Tensor, recurrent: nn.Module, state: Tensor, parents: Tensor
    ) -> Tensor:
        """Go on from each parent's `state`. The input gates are a token's row of `table`, plus `context`."""
        state = follow(state, parents)
        return gru_update(torch.embedding(table, tokens) + context, recurrent(state), state)

    def attend(self, store: Tensor, sight: Tensor, expanded: Tensor) -> Tensor:
        """`attend_and_gate` over the places of `store` where `sight` is 0; it is -inf at the others that are in use.

        The new keys and values go to the last of them. `store` is [2, poems, heads, places, head size].
        """

        def attend(parts: Tensor) -> Tensor:
            used = store.narrow(3, 0, sight.size(2))
            used[:, :, :, -parts.size(3) :] = parts[1:]
            return F.scaled_dot_product_attention(parts[0], used[0], used[1], sight.unsqueeze(1))

        return attend_and_gate(expanded, store.size(2), store.size(4), attend)

    def log_softmax(self, logits: Tensor) -> Tensor:
        """In fp32. It may overwrite `logits`."""
        return logits.log_softmax(2, dtype=torch.float32)

    def best(
        self, scores: Tensor, totals: Tensor, bias: Tensor, table: Tensor, rows: Tensor, count: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each poem's best sums, best first, with their beams and columns. It may overwrite `scores`.

        A sum has a score, its hypothesis's total and row of `table`, and its poem's `bias` [poems, 1, size].
        """
        sums = scores.add_(torch.embedding(table, rows)).add_(bias).add_(totals.unsqueeze(2))
        values, places = top(sums.flatten(1), count)
        return values, places // scores.size(2), places % scores.size(2)
