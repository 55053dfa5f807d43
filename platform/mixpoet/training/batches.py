"""Batches as a pure function of the seed and the step, so a run resumes anywhere and on any number of workers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mixpoet.corpus.store import KINDS
from mixpoet.errors import BadInput
from mixpoet.models.prompt import KEYWORD_SLOTS, Prompt
from mixpoet.text.vocabulary import PAD
from mixpoet.training.config import Stage, TrainConfig
from mixpoet.training.examples import UNLABELLED, Group

_SPAN_KEYWORDS, _DOUBLE_KEYWORDS = 0.2, 0.1
_HINTED, _RHYME_HINTED = 0.15, 0.2


class Batch(NamedTuple):
    """Poems of one form, so nothing is padded."""

    tokens: Tensor
    labels: Tensor
    weights: Tensor
    """[poems]: each one's part in Eq. 8, a mean over the labelled poems plus β times a mean over the others."""
    keyword: Tensor
    genre: Tensor
    rhyme: Tensor
    hints: Tensor

    @property
    def prompt(self) -> Prompt:
        return Prompt(self.keyword, self.genre, self.rhyme, self.hints)


def poem_weights(labelled: NDArray[np.bool_], beta: float) -> NDArray[np.float32]:
    return np.where(labelled, 1 / max(labelled.sum(), 1), beta / max((~labelled).sum(), 1)).astype(np.float32)


def plain_batch(group: Group, rows: NDArray[np.int64] | slice, beta: float = 1.0) -> Batch:
    """Each poem with its first keyword and no hint."""
    tokens, labels = group.tokens[rows], group.labels[rows]
    keyword = np.pad(group.keywords[rows, 0], ((0, 0), (0, KEYWORD_SLOTS - 2)))
    integers = (tokens, labels, keyword, group.genre[rows], np.zeros(len(tokens)), np.zeros_like(tokens))
    tokens_, labels_, *prompt = (torch.from_numpy(array.astype(np.int64)) for array in integers)
    weights = poem_weights((labels != UNLABELLED).any(1), beta if labels.size else 1)
    return Batch(tokens_, labels_, torch.from_numpy(weights), *prompt)


class Batches:
    """The batches of one stage."""

    def __init__(self, groups: Sequence[Group], config: TrainConfig, stage: int, rhyme_of: NDArray[np.int64]) -> None:
        self.groups, self.config, self.stage, self.rhyme_of = groups, config, stage, rhyme_of
        chances = _chances(groups, config.stages[stage])
        self.counts = [-(-round(own.sum()) // config.batch_size) for own in chances]
        self.chances = chances
        self._epoch: tuple[int, list[tuple[int, NDArray[np.int64]]]] = (-1, [])

    def _deal(self, epoch: int) -> list[tuple[int, NDArray[np.int64]]]:
        random, hands = np.random.default_rng([self.config.seed, self.stage, epoch]), []
        for index, (chances, count) in enumerate(zip(self.chances, self.counts, strict=True)):
            if count:  # systematic sampling: each poem comes as often as its chance says, give or take one
                marks = (np.arange(count * self.config.batch_size) + random.random()) / (count * self.config.batch_size)
                rows = np.searchsorted(np.cumsum(chances), marks * chances.sum()).clip(max=len(chances) - 1)
                hands += [(index, hand) for hand in random.permutation(rows).reshape(count, -1)]
        return [hands[index] for index in random.permutation(len(hands))]

    def at(self, step: int, rank: int = 0, workers: int = 1) -> Batch:
        """A worker's rows of the batch for the stage's step number `step`."""
        epoch, index = divmod(step, sum(self.counts))
        if epoch != self._epoch[0]:
            self._epoch = epoch, self._deal(epoch)
        which, rows = self._epoch[1][index]
        group, random = self.groups[which], np.random.default_rng([self.config.seed, self.stage, step, 1])
        batch = plain_batch(group, rows, self.config.beta)
        tokens = batch.tokens.numpy()
        keyword = _keywords(tokens, group.keywords[rows], self.config.keywordless, random)
        rhyme = self.rhyme_of[tokens[:, -1, -1]] * (random.random(len(rows)) < _RHYME_HINTED)
        batch = batch._replace(
            keyword=torch.from_numpy(keyword),
            rhyme=torch.from_numpy(rhyme),
            hints=torch.from_numpy(_hints(tokens, random)),
        )
        return Batch(*(tensor[rank::workers].contiguous() for tensor in batch))


def _chances(groups: Sequence[Group], stage: Stage) -> list[NDArray[np.float64]]:
    """How often each poem comes in an epoch of the stage."""
    chances = np.isin(np.concatenate([g.kind for g in groups]), [KINDS.index(k) for k in stage.kinds]).astype(float)
    labels, total = np.concatenate([group.labels for group in groups]), chances.sum()
    if not total:
        raise BadInput(f"the corpus has no {' or '.join(stage.kinds)} poems for the stage {stage.name}", "stages")
    labelled = (labels != UNLABELLED).any(1) & (chances > 0)
    if labelled.any():
        mixtures = np.ravel_multi_index(tuple(labels[labelled].T + 1), tuple(labels.max(0) + 2))
        _, mixture, sizes = np.unique(mixtures, return_inverse=True, return_counts=True)
        share = stage.labelled or labelled.sum() / total
        chances[~labelled] *= (1 - share) * total / max(total - labelled.sum(), 1)
        # A mixture of a handful of poems is not raised to the rank of the common ones: they would be learnt by heart.
        balanced = np.maximum(sizes[mixture], 0.02 * labelled.sum()) ** -stage.balance
        chances[labelled] = balanced * share * total / balanced.sum()
    is_background = np.concatenate([group.is_background for group in groups])
    if stage.own and chances[is_background].any() and chances[~is_background].any():
        for rows, share in ((~is_background, stage.own), (is_background, 1 - stage.own)):
            chances[rows] *= share * total / chances[rows].sum()
    return np.split(chances, np.cumsum([len(group.kind) for group in groups])[:-1])


def _keywords(tokens: np.ndarray, words: np.ndarray, keywordless: float, random: np.random.Generator) -> np.ndarray:
    """Mostly one TextRank word; also two, any stretch on the metre, or none, since users ask for all of these."""
    poems, lines, length = tokens.shape
    rows, slots, lot = np.arange(poems), np.arange(KEYWORD_SLOTS), random.random((poems, 1))
    known = (words[:, :, 0] != PAD).sum(1)
    first = (random.random(poems) * known).astype(int)
    second = words[rows, (first + 1) % np.maximum(known, 1)] * ((lot < _DOUBLE_KEYWORDS) & (known > 1)[:, None])
    keyword = np.concatenate([words[rows, first], second], 1).astype(np.int64)

    starts = random.choice([*range(0, length - 2, 2), length - 2, length - 1], (poems, 1))
    sizes = np.minimum(random.choice([1, 1, 2, 2, 2, 3, 4], (poems, 1)), length - starts)
    spans = tokens[rows[:, None], random.integers(lines, size=(poems, 1)), np.minimum(starts + slots, length - 1)]
    keyword = np.where(lot > 1 - _SPAN_KEYWORDS, spans * (slots < sizes), keyword)
    return keyword * (random.random((poems, 1)) >= keywordless)


def _hints(tokens: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Reveal some poems in part, as acrostics and templates do: first characters, whole lines, or any few."""
    poems, lines, length = tokens.shape
    manner = random.integers(3, size=(poems, 1, 1))
    revealed = np.select(
        [manner == 0, manner == 1],
        [np.arange(length) == 0, random.random((poems, lines, 1)) < 0.35],
        random.random(tokens.shape) < 0.5 * random.random((poems, 1, 1)),
    )
    return tokens * (revealed & (random.random((poems, 1, 1)) < _HINTED))
