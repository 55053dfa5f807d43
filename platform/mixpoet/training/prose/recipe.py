"""Passages of prose, and the likelihood of their words under a sampled softmax."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from mixpoet.corpus.prose.tokens import Stream
from mixpoet.models.config import ProseConfig
from mixpoet.models.prose import ProseModel
from mixpoet.training.config import Stage, TrainConfig
from mixpoet.training.recipes.base import MAIN, Recipe, Schedule, Update, means

_FLATTENING = 0.75


class Passages(NamedTuple):
    tokens: Tensor
    """[passages, window + 1]"""
    rivals: Tensor
    """[rivals] distinct tokens."""
    chances: Tensor
    """[rivals]: the probability with which each was drawn."""


def inclusion_chances(counts: NDArray[np.int64], size: int) -> NDArray[np.float64]:
    """At most 1 each and `size` together: the commonest words are always rivals."""
    weights, chances = (counts + 1.0) ** _FLATTENING, np.zeros(len(counts))
    while (open_ := chances < 1).any():
        chances[open_] = weights[open_] * (size - (~open_).sum()) / weights[open_].sum()
        if chances.max() <= 1:
            break
        chances = chances.clip(max=1)
    return chances


class PassageBatches:
    """A pure function of the seed and the step. An epoch tiles the stream from a random offset."""

    def __init__(
        self, stream: Stream, vocabulary_size: int, config: TrainConfig, prose: ProseConfig, stage: int
    ) -> None:
        self.tokens, self.config, self.window, self.stage = stream.backwards(), config, prose.window, stage
        self.rivals = min(prose.rivals, vocabulary_size)
        self.chances = inclusion_chances(np.bincount(self.tokens, minlength=vocabulary_size), self.rivals)
        self.batches = -(-len(self.tokens) // (self.window * config.batch_size))
        self._epoch: tuple[int, NDArray[np.int64]] = (-1, np.zeros(0, dtype=np.int64))

    def at(self, step: int, rank: int = 0, workers: int = 1) -> Passages:
        epoch, index = divmod(step, self.batches)
        if epoch != self._epoch[0]:
            random = np.random.default_rng([self.config.seed, self.stage, epoch])
            starts = self.window * random.permutation(self.batches * self.config.batch_size)
            self._epoch = epoch, starts.reshape(self.batches, -1) + random.integers(self.window)
        places = self._epoch[1][index, rank::workers, None] + np.arange(self.window + 1)
        marks = np.arange(self.rivals) + np.random.default_rng([self.config.seed, self.stage, step, 1]).random()
        rivals = np.searchsorted(np.cumsum(self.chances), marks).clip(max=len(self.chances) - 1)
        tokens = torch.from_numpy(self.tokens.take(places, mode="wrap")).long()
        return Passages(tokens, torch.from_numpy(rivals), torch.from_numpy(self.chances[rivals]).float())


class SampledLikelihood(Recipe[ProseModel, Passages]):
    """Each rival stands for 1 / chance words, so their sum estimates the whole softmax's without bias."""

    def updates(self, batch: Passages, schedule: Schedule, stage: Stage) -> Iterator[Update]:
        model, targets = self.model, batch.tokens[:, 1:].flatten()
        features = model(batch.tokens[:, :-1]).flatten(0, 1)
        words, sizes = torch.cat([targets, batch.rivals]), [len(targets), len(batch.rivals)]
        own_vectors, rival_vectors = model.embedding(words).split(sizes)
        own_bias, rival_bias = F.embedding(words, model.output.bias.unsqueeze(1)).squeeze(1).split(sizes)
        own = (features * own_vectors).sum(1) + own_bias
        rivals = F.linear(features, rival_vectors, rival_bias - batch.chances.log()).float()
        rivals = rivals.masked_fill_(batch.rivals == targets.unsqueeze(1), -60)  # no word is its own rival
        nll = -torch.cat([own.float().unsqueeze(1), rivals], 1).log_softmax(1)[:, 0]
        yield Update(MAIN, nll.sum() / (self.config.batch_size * batch.tokens[:, 1:].size(1)), means(nll=nll))
