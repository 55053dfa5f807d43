"""Count a corpus into the tables that a bundle ships."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from mixpoet.corpus.store import KINDS
from mixpoet.decoding.copies import LineFilter
from mixpoet.models.config import Factors
from mixpoet.poets.bundle import Bundle
from mixpoet.poets.tables import COMMON, Tables
from mixpoet.text.vocabulary import SPECIALS
from mixpoet.training.examples import UNLABELLED, Group

_WORDS = 12_000
_WORN_PER_MILLION = 30
_COUNTED_PER_MILLION = 4
_GUESSED = 0.3
"""The share of all poems that a factor with few labels takes to be its classes'."""
_PRIOR_CHARACTERS = 50_000
"""How much ordinary text each class's counts are smoothed with, unless the classes have less themselves."""


def count_tables(groups: Sequence[Group], classes: Sequence[int], size: int, lines: Tensor) -> Tables:
    counts = sum((np.bincount(group.tokens.ravel(), minlength=size) for group in groups), np.ones(size))
    frequency = counts / counts.sum()
    by_class = (_class_counts(groups, [g.labels[:, i] for g in groups], n, size) for i, n in enumerate(classes))
    pull = [_class_pull(own, frequency) for own in by_class]
    phrases, wear = _phrases(groups)
    return Tables(
        log_frequency=torch.tensor(np.log(frequency), dtype=torch.float32),
        class_pull=torch.tensor(np.concatenate([np.zeros((0, size)), *pull]), dtype=torch.float16),
        phrases=torch.tensor(phrases, dtype=torch.int32),
        phrase_wear=torch.tensor(wear, dtype=torch.float16),
        doubled=torch.tensor(_doubled(groups, counts)),
        words=torch.tensor(_words(groups, size), dtype=torch.int16),
        lines=lines,
    )


def grown_tables(parent: Bundle, factors: Factors, groups: Sequence[Group], counted: Tables, strength: float) -> Tables:
    """The parent's, with what was `counted` in the new corpus for its new characters, words, factors and classes."""
    old, size, known = parent.tables, len(counted.log_frequency), SPECIALS + len(parent.manifest.characters)
    inherited = _by_factor(F.pad(old.class_pull, (0, size - len(old.log_frequency))), parent.manifest.factors)
    frequency, chosen = counted.log_frequency.exp().double().numpy(), []
    for index, (name, pull) in enumerate(_by_factor(counted.class_pull, factors).items()):
        is_same = factors[name] == parent.manifest.factors.get(name)
        chosen.append(inherited[name] if is_same else _taught_pull(groups, index, pull, frequency, strength))
    rarest = old.log_frequency[known - 1]
    return old._replace(
        log_frequency=torch.cat([old.log_frequency[:known], counted.log_frequency[known:].clamp(max=rarest)]),
        class_pull=torch.cat(chosen) if chosen else counted.class_pull,
        doubled=torch.cat([old.doubled[:known], counted.doubled[known:]]),
        words=torch.cat([old.words, counted.words[(counted.words >= known).any(1)]]),
        lines=counted.lines,
    )


def _by_factor(pull: Tensor, factors: Factors) -> dict[str, Tensor]:
    return dict(zip(factors, pull.split([*map(len, factors.values())]) if factors else (), strict=True))


def _lines(groups: Sequence[Group]) -> list[NDArray[np.int16]]:
    """Halves are left out: their lines are in the whole poems."""
    return [g.tokens[g.kind != KINDS.index("half")].reshape(-1, g.tokens.shape[2]) for g in groups]


def line_bits(groups: Sequence[Group], known: Tensor | None) -> Tensor:
    """The bits of a filter that holds these poems' lines, and those already `known`."""
    return LineFilter.of([torch.from_numpy(lines) for lines in _lines(groups)], known).bits


def _class_counts(groups: Sequence[Group], labels: Sequence[np.ndarray], classes: int, size: int) -> np.ndarray:
    """[classes, vocabulary]. `labels` has an array for each group."""
    pairs = list(zip(groups, labels, strict=True))
    return np.array(
        [sum(np.bincount(g.tokens[own == c].ravel(), minlength=size) for g, own in pairs) for c in range(classes)]
    )


def _class_pull(counts: np.ndarray, frequency: NDArray[np.float64]) -> np.ndarray:
    counts = counts + np.clip(counts.sum() / len(counts), 1, _PRIOR_CHARACTERS) * frequency
    logs = np.log(counts / counts.sum(1, keepdims=True))
    return (logs - logs.mean(0)).clip(-1, 1)


def _taught_pull(
    groups: Sequence[Group], factor: int, counted: Tensor, frequency: np.ndarray, strength: float
) -> Tensor:
    """For a factor with few labels. The unlabelled poems that a class's pull fits best are counted as that class's."""
    classes, pull = len(counted), counted.float().numpy()
    scores = [np.stack([own[group.tokens].mean((1, 2)) for own in pull], 1) for group in groups]
    leads = [np.diff(np.sort(own, 1)[:, -2:], axis=1)[:, 0] for own in scores]
    guesses, least = np.concatenate([own.argmax(1) for own in scores]), np.zeros(classes)
    for label in np.unique(guesses):
        own = np.concatenate(leads)[guesses == label]
        least[label] = np.quantile(own, max(0, 1 - _GUESSED * len(guesses) / classes / len(own)))
    labels = [
        np.where(
            (known := group.labels[:, factor]) != UNLABELLED,
            known,
            np.where(lead >= least[own.argmax(1)], own.argmax(1), UNLABELLED),
        )
        for group, own, lead in zip(groups, scores, leads, strict=True)
    ]
    pull = _class_pull(_class_counts(groups, labels, classes, len(frequency)), frequency)
    return torch.tensor(pull * strength / np.sqrt((pull**2 @ frequency).mean()).clip(0.1), dtype=torch.float16)


def _phrases(groups: Sequence[Group]) -> tuple[np.ndarray, np.ndarray]:
    counts, total = np.zeros(COMMON * COMMON, dtype=np.int64), 1
    for lines in _lines(groups):
        first, second = lines[:, :-1].astype(np.int32), lines[:, 1:]
        common = (np.maximum(first, second) < COMMON - 1) & (np.minimum(first, second) >= SPECIALS)
        counts += np.bincount((first * COMMON + second)[common], minlength=len(counts))
        total += first.size
    (phrases,) = np.nonzero(counts >= max(2, _COUNTED_PER_MILLION * total / 1e6))
    return phrases, np.log1p(counts[phrases] * 1e6 / total / _WORN_PER_MILLION)


def _doubled(groups: Sequence[Group], counts: np.ndarray) -> np.ndarray:
    twice = np.concatenate([lines[:, 1:][lines[:, 1:] == lines[:, :-1]] for lines in _lines(groups)])
    return np.bincount(twice, minlength=len(counts)) >= np.maximum(3, 0.002 * counts)


def _words(groups: Sequence[Group], size: int) -> np.ndarray:
    pairs = np.concatenate([group.keywords.reshape(-1, 2) for group in groups]).astype(np.int64)
    words, counts = np.unique(pairs[pairs.min(1) >= SPECIALS] @ [size, 1], return_counts=True)
    return np.stack(np.divmod(words[np.argsort(-counts, kind="stable")[:_WORDS]], size), 1)
