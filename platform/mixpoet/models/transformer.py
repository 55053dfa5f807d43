"""A decoder that attends to the keyword and to every earlier line, and sees fixed characters coming."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mixpoet.models.config import ModelConfig
from mixpoet.models.prompt import KEYWORD_SLOTS, MAX_LENGTH, MAX_LINES, RHYMES, Genre, Prompt, follow
from mixpoet.text.vocabulary import PAD

LOOKAHEAD = 3
Attend = Callable[[Tensor], Tensor]
"""[3, poems, heads, tokens, head size] queries, keys and values to [poems, heads, tokens, head size]."""


class Block(nn.Module):
    """Attention and a gated feed-forward layer side by side: two matrix products a layer, not four."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        size, hidden = config.embedding_size, config.hidden_size
        self.heads, self.parts = config.heads, [3 * size, hidden, hidden]
        self.norm = nn.LayerNorm(size)
        self.expand = nn.Linear(size, sum(self.parts), bias=False)
        self.contract = nn.Linear(size + hidden, size, bias=False)
        self.dropout = config.dropout
        nn.init.normal_(self.expand.weight, std=0.03)
        nn.init.normal_(self.contract.weight, std=0.02 / (2 * config.layers) ** 0.5)

    def forward(self, stream: Tensor, attend: Attend) -> Tensor:
        heads, gate, value = self.expand(self.norm(stream)).split_with_sizes(self.parts, -1)
        attended = attend(heads.view(*stream.shape[:2], 3, self.heads, -1).permute(2, 0, 3, 1, 4))
        change = self.contract(torch.cat([attended.transpose(1, 2).flatten(2), F.silu(gate) * value], -1))
        return stream + (F.dropout(change, self.dropout) if self.training else change)


class TransformerDecoder(nn.Module):
    def __init__(self, config: ModelConfig, embedding: nn.Embedding, condition_size: int) -> None:
        super().__init__()
        self.size = size = config.embedding_size
        self.heads, self.embedding = config.heads, embedding
        self.condition = nn.Linear(condition_size, size)
        self.genre, self.rhyme = nn.Embedding(len(Genre), size), nn.Embedding(RHYMES, size)
        self.slots = nn.Parameter(torch.empty(KEYWORD_SLOTS, size))
        self.lines = nn.Parameter(torch.empty(2, MAX_LINES, size))
        self.columns = nn.Parameter(torch.empty(2, MAX_LENGTH, size))
        self.hint_gates = nn.Parameter(0.3 * torch.randn(LOOKAHEAD + 1, size))
        self.dropout = nn.Dropout(config.dropout)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(size)
        for table in (self.genre.weight, self.rhyme.weight, self.slots, self.lines, self.columns):
            nn.init.normal_(table, std=0.03)
        nn.init.normal_(self.condition.weight, std=0.003)
        nn.init.zeros_(self.condition.bias)

    def setting(self, prompt: Prompt, condition: Tensor) -> tuple[Tensor, Tensor]:
        """The keyword's inputs [poems, KEYWORD_SLOTS, size], and all of each position's but its token."""
        _, lines, length = prompt.hints.shape
        places = self.lines[int(lines == MAX_LINES), :lines, None] + self.columns[int(length == MAX_LENGTH), :length]
        fixed = (prompt.hints != PAD).flatten(1).unsqueeze(2)
        hints = self.embedding(prompt.hints.flatten(1)) * fixed
        gist = hints.sum(1) * (fixed.sum(1) + 1).to(hints.dtype).rsqrt() * self.hint_gates[0]
        shared = (self.condition(condition) + self.genre(prompt.genre) + self.rhyme(prompt.rhyme) + gist).unsqueeze(1)
        positions, hints = shared + places.flatten(0, 1), F.pad(hints, (0, 0, 0, LOOKAHEAD))
        for ahead in range(1, LOOKAHEAD + 1):
            positions = torch.addcmul(positions, hints[:, ahead : ahead + lines * length], self.hint_gates[ahead])
        return self.embedding(prompt.keyword) + self.slots + shared, positions

    def forward(self, prompt: Prompt, condition: Tensor, previous: Tensor) -> Tensor:
        """`previous` [poems, lines * length] is the poem shifted by one. Returns [poems, lines * length, size]."""
        keyword, positions = self.setting(prompt, condition)
        stream = self.dropout(torch.cat([keyword, positions + self.embedding(previous)], 1))
        for block in self.blocks:
            stream = block(stream, _attend_causally)
        return self.norm(stream[:, KEYWORD_SLOTS:])

    def stepper(self, prompt: Prompt, condition: Tensor, beam: int) -> "TransformerStepper":
        return TransformerStepper(self, prompt, condition, beam)


class TransformerStepper:
    """A poem's hypotheses share one store of keys and values, and each sees only its own ancestors there.

    Reordering the beam then moves a mask, not the store.
    """

    def __init__(self, decoder: TransformerDecoder, prompt: Prompt, condition: Tensor, beam: int) -> None:
        self.decoder = decoder
        self.keyword, self.positions = decoder.setting(prompt, condition)
        poems, steps, size = self.positions.shape
        room = KEYWORD_SLOTS + steps * beam
        shape = (2, poems, decoder.heads, room, size // decoder.heads)
        self.stores = [self.positions.new_empty(shape) for _ in decoder.blocks]
        self.sight = self.positions.new_zeros(poems, 1, KEYWORD_SLOTS + 1)
        self.only_itself = self.positions.new_full((poems, beam, beam), -torch.inf)
        self.only_itself.diagonal(dim1=1, dim2=2).zero_()

    def step(self, previous: Tensor, parents: Tensor, position: int) -> Tensor:
        beams = previous.size(1)
        stream = self.positions[:, position : position + 1] + self.decoder.embedding(previous)
        if position == 0:
            stream, mask = torch.cat([self.keyword, stream], 1), None
        else:
            self.sight = torch.cat([follow(self.sight, parents), self.only_itself[:, :beams, :beams]], 2)
            mask = self.sight.unsqueeze(1)
        for block, store in zip(self.decoder.blocks, self.stores, strict=True):
            stream = block(stream, partial(_attend, store.narrow(3, 0, self.sight.size(2)), mask))
        return self.decoder.norm(stream[:, -beams:])


def _attend_causally(heads: Tensor) -> Tensor:
    queries, keys, values = heads.unbind()
    return F.scaled_dot_product_attention(queries, keys, values, is_causal=True)


def _attend(store: Tensor, mask: Tensor | None, heads: Tensor) -> Tensor:
    store[:, :, :, -heads.size(3) :] = heads[1:]
    keys, values = store.unbind()
    return F.scaled_dot_product_attention(heads[0], keys, values, mask, is_causal=mask is None)
