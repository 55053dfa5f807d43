"""What the search prefers, beyond what the language model finds likely."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixpoet.decoding.prose.brief import Brief
from mixpoet.decoding.prose.lexicon import Lexicon


class Taste(NamedTuple):
    """In nats, unless they are shares. Every push costs some grammar: blind ratings put the gentlest settings first."""

    word: float = 1.4
    """Paid for each word, so that a line of many short words can compete with one of few long ones."""
    length: float = 0.1
    """Charged for each syllable of a word beyond two."""
    whim: float = 0.4
    """Gumbel noise on the content words, drawn once a poem."""
    topic: float = 2.5
    """For a line's first word of the topic. Each further one earns `sated` times as much as the last."""
    sated: float = 0.7
    stray: float = 1.0
    """Charged for a content word that has nothing to do with the topic."""
    repeat: float = 0.5
    """For each time that a function word has been used. A content word is never used twice."""
    stranger: float = 4.0
    """Charged for a pronoun that is not of the poem's person."""
    weak_rhyme: float = 2.5
    """Charged for rhyming on a function word."""
    foresight: float = 0.85
    """How much a rhyme's first word is judged by the partners that it leaves for the other lines."""
    run_on: float = 0.25
    """The chance that a sentence takes two lines."""
    start: float = 3.0
    """Reranking: how many times it counts that a sentence or a clause can begin where the line does."""
    weakest: float = 2.0
    """Reranking: for each nat by which a line's worst-fitting word fits worse than at random."""


class Leanings:
    """A taste, worked out over the vocabulary for one poem."""

    def __init__(self, taste: Taste, lexicon: Lexicon, brief: Brief, random: np.random.Generator) -> None:
        self.taste, self._lexicon, self._outlooks = taste, lexicon, dict[int, NDArray[np.float32]]()
        whim = 2 * brief.adventure * taste.whim * (random.gumbel(size=len(lexicon.words)) - np.euler_gamma).clip(max=3)
        content = whim - taste.stray * (1 - 8 * brief.relevance).clip(0)
        strangers = np.any(lexicon.persons, 0) & ~lexicon.persons[random.integers(len(lexicon.persons))]
        bias = taste.word - taste.length * (lexicon.syllables - 2).clip(0) - taste.stranger * strangers
        self.bias = np.where(brief.allowed, bias + content * lexicon.is_content, -np.inf).astype(np.float32)
        self.pull = np.float32(taste.topic) * brief.relevance
        self.as_rhyme = np.float32(-taste.weak_rhyme) * ~lexicon.is_content
        self.may_rhyme = brief.allowed & lexicon.rhymes
        self._promise = lexicon.endings * np.exp(self.pull + whim + self.as_rhyme) * self.may_rhyme

    def outlook(self, lines: int) -> NDArray[np.float32]:
        """For the first of so many lines on one rhyme: the promise of each word's worst partner that is needed."""
        if lines not in self._outlooks:
            keys, onsets = self._lexicon.keys, self._lexicon.onsets
            best = np.zeros((keys.max() + 1, max(onsets.max() + 1, lines + 1)))
            np.maximum.at(best, (keys, onsets), self._promise)  # partners must differ in their onsets
            ranked = -np.sort(-best, axis=1)
            worst = ranked[keys, lines - 2 + (best[keys, onsets] >= ranked[keys, lines - 2])] if lines > 1 else keys**0
            with np.errstate(divide="ignore"):
                self._outlooks[lines] = (self.taste.foresight * np.log(worst)).astype(np.float32)
        return self._outlooks[lines]
