"""Basic, fBasic, CVAE and USPG, on the shared generator."""

from collections.abc import Iterator
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mixpoet.models.gru import GruDecoder
from mixpoet.models.layers import TokenGates
from mixpoet.models.model import PoemModel
from mixpoet.models.prompt import MAX_LENGTH, MAX_LINES, Prompt
from mixpoet.text.vocabulary import START
from mixpoet.training import losses
from mixpoet.training.batches import Batch
from mixpoet.training.config import Stage, TrainConfig
from mixpoet.training.recipes.base import MAIN, Schedule, Update, VerseRecipe, means, weighed
from mixpoet.training.recipes.mixpoet import IsotropicGaussian


class Supervised(VerseRecipe):
    """fBasic, and Basic when there is no factor. A missing label embeds as zero."""

    def updates(self, batch: Batch, schedule: Schedule, stage: Stage) -> Iterator[Update]:
        style, keyword_state = self.model.style, self.model.keyword_encoder(batch.keyword)
        mix = [losses.one_hot(batch.labels[:, i], classes) for i, classes in enumerate(style.classes)]
        surprisal = self.model.surprisal(batch.prompt, style.condition(keyword_state, mix, []), batch.tokens)
        loss = surprisal.sum((1, 2))
        for label, logits in zip(mix, style.infer(keyword_state), strict=True):
            loss = loss - (label * logits.log_softmax(1)).sum(1)
        yield Update(MAIN, weighed(batch, loss), means(nll=surprisal))


class HybridVae(IsotropicGaussian):
    """CVAE: a deconvolutional decoder beside the GRU rebuilds the poem from z, in place of the bag of words."""

    def __init__(self, model: PoemModel, config: TrainConfig) -> None:
        super().__init__(model, config)
        size = model.config.embedding_size
        self.deconvolution = nn.Sequential(
            nn.Unflatten(1, (-1, 1)),
            nn.ConvTranspose1d(model.config.keyword_size + model.style.size, size, MAX_LINES),
            nn.Tanh(),
            nn.ConvTranspose1d(size, size, MAX_LENGTH, stride=MAX_LENGTH),
            nn.Tanh(),
        )

    def auxiliary(self, condition: Tensor, tokens: Tensor) -> tuple[str, Tensor]:
        _, lines, length = tokens.shape
        features = self.deconvolution(condition).mT.unflatten(1, (MAX_LINES, MAX_LENGTH))[:, :lines, -length:]
        logits = F.linear(features.flatten(0, 2), self.model.embedding.weight)
        return "deconvolution", F.cross_entropy(logits, tokens.flatten(), reduction="none").view(len(tokens), -1).sum(1)


class UnsupervisedStyles(VerseRecipe):
    """USPG: ten unnamed styles, kept apart by how well a classifier recovers them from a softly decoded line."""

    STYLE_WEIGHT = 0.1
    KEYWORDS_A_STEP = 16

    def __init__(self, model: PoemModel, config: TrainConfig) -> None:
        super().__init__(model, config)
        self.styles = model.style.classes[0]
        self.recover = nn.Linear(model.config.embedding_size, self.styles)

    def updates(self, batch: Batch, schedule: Schedule, stage: Stage) -> Iterator[Update]:
        keyword_state = self.model.keyword_encoder(batch.keyword)
        drawn = losses.one_hot(torch.randint_like(batch.genre, self.styles), self.styles)
        condition = self.model.style.condition(keyword_state, [drawn], [])
        surprisal = self.model.surprisal(batch.prompt, condition, batch.tokens)
        loss, terms = weighed(batch, surprisal.sum((1, 2))), means(nll=surprisal)
        if not stage.likelihood_only:
            style_loss = self.style_loss(batch.prompt, keyword_state)
            per_poem = style_loss * batch.tokens[0].numel() / self.config.workers
            loss, terms = torch.lerp(loss, per_poem, self.STYLE_WEIGHT), terms | means(style=style_loss)
        yield Update(MAIN, loss, terms)

    def style_loss(self, prompt: Prompt, keyword_state: Tensor) -> Tensor:
        model, decoder = self.model, cast(GruDecoder, self.model.decoder)
        rows = torch.arange(min(self.KEYWORDS_A_STEP, len(keyword_state)) * self.styles, device=keyword_state.device)
        poems, styles = rows // self.styles, rows % self.styles
        condition = model.style.condition(keyword_state[poems], [losses.one_hot(styles, self.styles)], [])
        state = decoder.first_states(Prompt(*(part[poems] for part in prompt)), condition)[:, 0]
        expected, line = model.embedding.weight[START].expand(len(rows), -1), []
        for _ in range(prompt.hints.size(2)):
            state = decoder.advance(cast(TokenGates, decoder.token_gates).linear(expected), state)
            expected = model.output(decoder.readout(state)).softmax(1) @ model.embedding.weight
            line.append(expected)
        return F.cross_entropy(self.recover(torch.stack(line).mean(0)), styles)
