"""Keywords and poems to vectors: e(w) and h of section 3.2."""

import torch
from torch import Tensor, nn

from mixpoet.models.config import ModelConfig
from mixpoet.models.layers import TokenGates
from mixpoet.models.prompt import KEYWORD_SLOTS
from mixpoet.models.recurrence import gru_states
from mixpoet.text.vocabulary import PAD


class KeywordEncoder(nn.Module):
    def __init__(self, config: ModelConfig, embedding: nn.Embedding) -> None:
        super().__init__()
        self.embedding = embedding
        self.slots = nn.Parameter(1 + 0.3 * torch.randn(KEYWORD_SLOTS, config.embedding_size))
        self.project = nn.Sequential(
            nn.LayerNorm(config.embedding_size),
            nn.Linear(config.embedding_size, config.keyword_size),
            nn.Tanh(),
        )

    def forward(self, keyword: Tensor) -> Tensor:
        """[poems, KEYWORD_SLOTS] to [poems, keyword_size]."""
        return self.project((self.embedding(keyword) * self.slots * (keyword != PAD).unsqueeze(2)).sum(1))


class GruEncoder(nn.Module):
    """The last states of a bidirectional GRU over the whole poem. Both directions advance in one product."""

    def __init__(self, config: ModelConfig, embedding: nn.Embedding) -> None:
        super().__init__()
        size = config.encoder_size
        self.gates = nn.ModuleList(TokenGates(embedding, 3 * size) for _ in range(2))
        self.recurrent = nn.Parameter(torch.empty(2, size, 3 * size).uniform_(-(size**-0.5), size**-0.5))

    def forward(self, tokens: Tensor) -> Tensor:
        """[poems, lines, length] to [poems, 2 * encoder_size]."""
        text = tokens.flatten(1).T
        gates = torch.stack([self.gates[0](text), self.gates[1](text.flip(0))])
        first = gates.new_zeros(2, len(tokens), self.recurrent.size(1))
        return gru_states(gates, first, self.recurrent)[:, -1].transpose(0, 1).flatten(1)


class BagEncoder(nn.Module):
    """Ignores order, so the latent carries a poem's scene and leaves its wording to the decoder."""

    def __init__(self, config: ModelConfig, embedding: nn.Embedding) -> None:
        super().__init__()
        self.features = TokenGates(embedding, 2 * config.encoder_size)
        self.norm = nn.LayerNorm(2 * config.encoder_size)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.norm(self.features(tokens.flatten(1)).relu().mean(1))


ENCODERS = {"gru": GruEncoder, "bag": BagEncoder}
