"""The recurrent language model of the poet that learns from prose."""

import torch
from torch import Tensor, nn

from mixpoet.models.config import ProseConfig


class ProseModel(nn.Module):
    """It reads sentences in their order, and each from its closing mark back to its first word.

    So a line's rhyme word is chosen first, and the sentences before it are its context.
    """

    def __init__(self, config: ProseConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(vocabulary_size, config.embedding_size)
        self.inputs = nn.Sequential(nn.LayerNorm(config.embedding_size), nn.Dropout(config.dropout))
        self.lstm = nn.LSTM(config.embedding_size, config.hidden_size, config.layers, batch_first=True)
        self.readout = nn.Sequential(
            nn.Dropout(config.dropout),
            nn.Linear(config.hidden_size, config.embedding_size),
            nn.LayerNorm(config.embedding_size),
        )
        self.output = nn.Linear(config.embedding_size, vocabulary_size)
        self.output.weight = self.embedding.weight
        nn.init.normal_(self.embedding.weight, std=0.02)

    def forward(self, tokens: Tensor) -> Tensor:
        """[passages, tokens] to the features that predict each next token."""
        with torch.autocast(tokens.device.type, enabled=False):  # errors would add up along the recurrence
            outputs, _ = self.lstm(self.inputs(self.embedding(tokens)))
        return self.readout(outputs)
