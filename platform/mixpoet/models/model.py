"""The whole network: p(x | z, w, y) with its style."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mixpoet.models.config import Factors, ModelConfig
from mixpoet.models.encoders import KeywordEncoder
from mixpoet.models.gru import GruDecoder
from mixpoet.models.operations import Operations
from mixpoet.models.prompt import Prompt, Stepper
from mixpoet.models.styles import Mix, build_style
from mixpoet.models.transformer import TransformerDecoder
from mixpoet.text.vocabulary import START

_CPU_ROWS = 896
"""Logits at once. A whole batch's would leave the cache, and be fetched from the kernel anew at every step."""


class PoemModel(nn.Module):
    def __init__(self, config: ModelConfig, factors: Factors, vocabulary_size: int) -> None:
        super().__init__()
        self.config = config
        # A Transformer's output is normalised and needs a small table; a GRU's is a tanh and needs a larger one.
        decoder, spread = (GruDecoder, 0.2) if config.decoder == "gru" else (TransformerDecoder, 0.03)
        table = torch.empty(vocabulary_size, config.embedding_size).normal_(std=spread)
        self.embedding: nn.Embedding = nn.Embedding.from_pretrained(table, freeze=False)
        self.keyword_encoder = KeywordEncoder(config, self.embedding)
        self.style = build_style(config, factors, self.embedding)
        self.decoder: GruDecoder | TransformerDecoder = decoder(
            config, self.embedding, config.keyword_size + self.style.size
        )
        self.output = nn.Linear(self.decoder.size, vocabulary_size)
        if config.tied:
            self.output.weight = self.embedding.weight
        self.operations = Operations()

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    @property
    def _precision(self) -> torch.dtype:
        return self.decoder.genre.weight.dtype

    def prior_condition(self, keyword_state: Tensor, mix: Mix, noise: Tensor) -> Tensor:
        return self.style.condition(keyword_state, mix, self.style.sample_prior(keyword_state, mix, noise))

    def stepper(self, prompt: Prompt, condition: Tensor, beam: int) -> Stepper:
        return self.decoder.stepper(prompt, condition.to(self._precision), beam, self.operations)

    def features(self, prompt: Prompt, condition: Tensor, tokens: Tensor) -> Tensor:
        """[poems, lines * length, size]: what each character is predicted from."""
        return self.decoder(
            prompt, condition.to(self._precision), F.pad(tokens.flatten(1)[:, :-1], (1, 0), value=START)
        )

    def surprisal(self, prompt: Prompt, condition: Tensor, tokens: Tensor) -> Tensor:
        """-log p of each character (Eq. 3), in the shape of `tokens`: [poems, lines, length]."""
        features, rows = (
            self.features(prompt, condition, tokens).flatten(0, 1),
            tokens.numel() if tokens.is_cuda else _CPU_ROWS,
        )
        parts = zip(features.split(rows), tokens.flatten().split(rows), strict=True)
        return torch.cat([F.cross_entropy(self.output(x).float(), y, reduction="none") for x, y in parts]).view(
            tokens.shape
        )
