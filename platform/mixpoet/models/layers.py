"""Small parts that several networks share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def mlp(inputs: int, hidden: int, outputs: int, activation: type[nn.Module] = nn.Tanh) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), activation(), nn.Linear(hidden, outputs))


def attend_and_gate(expanded: Tensor, heads: int, head_size: int, attend: Callable[[Tensor], Tensor]) -> Tensor:
    """The middle of a Transformer's block: [queries; keys; values; gates; inputs] to [attended; gated inputs].

    `attend` takes [3, poems, heads, tokens, head size] to [poems, heads, tokens, head size].
    """
    size = 3 * heads * head_size
    hidden = (expanded.size(2) - size) // 2
    parts, gate, value = expanded.split_with_sizes([size, hidden, hidden], -1)
    attended = attend(parts.unflatten(2, (3, heads, head_size)).permute(2, 0, 3, 1, 4))
    return torch.cat([attended.transpose(1, 2).flatten(2), F.silu(gate) * value], -1)


class TokenGates(nn.Module):
    """A linear map of each token's embedding."""

    def __init__(self, embedding: nn.Embedding, size: int) -> None:
        super().__init__()
        self.embedding = embedding
        self.linear = nn.Linear(embedding.embedding_dim, size)

    def forward(self, tokens: Tensor) -> Tensor:
        if tokens.is_cuda:  # counting the distinct tokens would wait for the device
            return self.linear(self.embedding(tokens))
        distinct, places = tokens.unique(return_inverse=True)
        return F.embedding(places, self.linear(self.embedding(distinct)))

    def table(self) -> Tensor:
        return self.linear(self.embedding.weight)


class GateTable(nn.Embedding):
    """`TokenGates`, once its weights no longer change."""

    def table(self) -> Tensor:
        return self.weight
