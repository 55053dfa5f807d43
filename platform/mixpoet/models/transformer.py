"""A decoder that attends to the keyword and to every earlier line, and sees fixed characters coming."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mixpoet.models.config import ModelConfig
from mixpoet.models.layers import attend_and_gate
from mixpoet.models.operations import Operations
from mixpoet.models.prompt import KEYWORD_SLOTS, MAX_LENGTH, MAX_LINES, RHYMES, Genre, Prompt, follow
from mixpoet.text.vocabulary import PAD

LOOKAHEAD = 3


class Block(nn.Module):
    """Attention and a gated feed-forward layer side by side: two matrix products a layer, not four."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        size, hidden = config.embedding_size, config.hidden_size
        self.norm = nn.LayerNorm(size)
        self.expand = nn.Linear(size, 3 * size + 2 * hidden, bias=False)
        self.contract = nn.Linear(size + hidden, size, bias=False)
        self.dropout = config.dropout
        nn.init.normal_(self.expand.weight, std=0.03)
        nn.init.normal_(self.contract.weight, std=0.02 / (2 * config.layers) ** 0.5)

    def forward(self, stream: Tensor, middle: Callable[[Tensor], Tensor]) -> Tensor:
        """`middle` is `attend_and_gate`, over whatever the stream may see."""
        change = self.contract(middle(self.expand(self.norm(stream))))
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
        middle = partial(attend_and_gate, heads=self.heads, head_size=self.size // self.heads, attend=_attend_causally)
        for block in self.blocks:
            stream = block(stream, middle)
        return self.norm(stream[:, KEYWORD_SLOTS:])

    def stepper(self, prompt: Prompt, condition: Tensor, beam: int, operations: Operations) -> "TransformerStepper":
        return TransformerStepper(self, prompt, condition, beam, operations)


class TransformerStepper:
    """A poem's hypotheses share one store of keys and values, and each sees only its own ancestors there.

    Reordering the beam then moves a mask, not the store.
    """

    def __init__(
        self, decoder: TransformerDecoder, prompt: Prompt, condition: Tensor, beam: int, operations: Operations
    ) -> None:
        self.decoder, self.operations = decoder, operations
        self.keyword, self.positions = decoder.setting(prompt, condition)
        poems, steps, size = self.positions.shape
        room = KEYWORD_SLOTS + steps * beam
        shape = (2, poems, decoder.heads, room, size // decoder.heads)
        self.stores = [self.positions.new_empty(shape) for _ in decoder.blocks]
        self.sight = self.positions.new_full((poems, KEYWORD_SLOTS + 1, KEYWORD_SLOTS + 1), -torch.inf).triu_(1)
        self.only_itself = self.positions.new_full((poems, beam, beam), -torch.inf)
        self.only_itself.diagonal(dim1=1, dim2=2).zero_()

    def step(self, previous: Tensor, parents: Tensor, position: int) -> Tensor:
        beams = previous.size(1)
        stream = self.positions[:, position : position + 1] + self.decoder.embedding(previous)
        if position == 0:
            stream = torch.cat([self.keyword, stream], 1)
        else:
            self.sight = torch.cat([follow(self.sight, parents), self.only_itself[:, :beams, :beams]], 2)
        for block, store in zip(self.decoder.blocks, self.stores, strict=True):
            stream = block(stream, partial(self.operations.attend, store, self.sight))
        if position == 0:
            stream, self.sight = stream[:, -1:], self.sight[:, -1:]
        return self.decoder.norm(stream)


def _attend_causally(parts: Tensor) -> Tensor:
    queries, keys, values = parts.unbind()
    return F.scaled_dot_product_attention(queries, keys, values, is_causal=True)
