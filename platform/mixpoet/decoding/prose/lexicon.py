"""A vocabulary's words as arrays: how they sound, and where in a line they may stand."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from mixpoet.decoding.copies import LineFilter
from mixpoet.prosody.sounds import Sounds
from mixpoet.text.language import Language
from mixpoet.text.prose import RESERVED

_HASH_BASE = np.uint64(0x9E3779B97F4A7C15)
"""Part of the bundle format."""


def fingerprints(tokens: np.ndarray, starts: np.ndarray) -> torch.Tensor:
    """[phrases, 4] for a `LineFilter`, from the words of each phrase that begins at one of `starts`."""
    places = np.arange(len(tokens)) - np.repeat(starts, np.diff(starts, append=len(tokens))) + 1
    terms = tokens.astype(np.uint64) * _HASH_BASE ** places.astype(np.uint64)
    return torch.from_numpy(np.add.reduceat(terms, starts).astype("<u8").view("<u2").reshape(-1, 4).astype(np.int64))


class Usage(NamedTuple):
    """What a bundle knows of its words from the corpus."""

    words: NDArray[np.str_]
    writable: NDArray[np.bool_]
    endings: NDArray[np.float32]
    """How often each word ends a clause, as a share of all clauses."""
    topics: NDArray[np.uint8]
    """[topics, vocabulary]: W of the slides' Eq. 1, each topic scaled to a peak of 255."""
    associates: NDArray[np.uint16]
    """[vocabulary, some]: the words that keep each word the most company, or 0."""
    copies: NDArray[np.uint8]
    """The bits of a `LineFilter` of the corpus's sentences and clauses."""


class Lexicon:
    def __init__(self, usage: Usage, sounds: Sounds, language: Language, frequency: NDArray[np.float32]) -> None:
        self.words: list[str] = usage.words.tolist()
        self.ids = {word.lower(): index for index, word in enumerate(self.words)}
        self.sounds, self.writable, self.endings = sounds, usage.writable, usage.endings
        self.log_frequency, self._copies = np.log(frequency), LineFilter(torch.from_numpy(usage.copies))
        own = [sounds[word] for word in self.words[len(RESERVED) :]]
        self.syllables = _padded([sound.syllables for sound in own])
        self.keys = _padded(_numbered(sound.key for sound in own))
        self.onsets = _padded(_numbered(sound.onset for sound in own))
        self.opens = self.among(language.openers)
        self.is_content = self.writable & ~self.among(language.function_words)
        may_end = self.writable & ~self.opens & ~self.among(language.dangling)
        self.rhymes = may_end & _padded([sound.is_sure for sound in own]).astype(bool)
        self.persons = [self.among(pronouns) for pronouns in language.persons] or [self.among(())]
        stems = "\n".join(self.words)
        for pattern, replacement in language.stem_rules:
            stems = re.sub(pattern, replacement, stems, flags=re.MULTILINE)
        self._stems, self._forms = np.array(_numbered(stems.split("\n"))), dict[int, NDArray[np.int64] | int]()
        self._fitting = np.where(self.syllables > np.arange(self.syllables.max() + 1)[:, None], -np.inf, 0).astype(
            np.float32
        )

    def no_longer_than(self, syllables: int) -> NDArray[np.float32]:
        """[vocabulary]: 0, or -inf for a word that has more."""
        return self._fitting[min(syllables, len(self._fitting) - 1)]

    def among(self, words: Iterable[str]) -> NDArray[np.bool_]:
        found = np.zeros(len(self.words), dtype=bool)
        found[[self.ids[word.lower()] for word in words if word.lower() in self.ids]] = True
        return found

    def forms(self, word: int) -> NDArray[np.int64] | int:
        """The content words that share a content word's stem. Any other word stands alone."""
        if word not in self._forms:
            kin = (self._stems == self._stems[word]) & self.is_content
            self._forms[word] = np.flatnonzero(kin) if self.is_content[word] else word
        return self._forms[word]

    def partners(self, earlier: Sequence[int], allowed: NDArray[np.bool_]) -> NDArray[np.int64]:
        """The words that rhyme with all of `earlier`: the same key, after another sound, in another word."""
        same = np.flatnonzero(allowed & (self.keys == self.keys[earlier[0]]))
        same = same[~np.isin(self.onsets[same], self.onsets[list(earlier)])]
        heads = {self.sounds.head(self.words[word]) for word in earlier}
        return np.array([w for w in same.tolist() if self.sounds.head(self.words[w]) not in heads], dtype=np.int64)

    def are_copies(self, phrases: Sequence[Sequence[int]]) -> NDArray[np.bool_]:
        """Whether the corpus has each phrase, given in reading order, as a sentence or a clause."""
        words = [[token for token in phrase if token >= len(RESERVED)] for phrase in phrases]
        starts = np.cumsum([0, *map(len, words[:-1])])
        return self._copies.holds(fingerprints(np.concatenate(words), starts)).numpy()


def _numbered(values: Iterable[str]) -> list[int]:
    numbers: dict[str, int] = {}
    return [numbers.setdefault(value, len(numbers) + 1) for value in values]


def _padded(values: Sequence[int]) -> NDArray[np.int64]:
    return np.array([0] * len(RESERVED) + list(values), dtype=np.int64)
