"""The slides' own method: sample whole verses towards a topic, and keep one when it fits the scheme."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import torch

from mixpoet.decoding.prose.brief import Brief, Lines
from mixpoet.decoding.prose.lexicon import Lexicon
from mixpoet.decoding.prose.reader import Reader
from mixpoet.text.prose import CLOSERS, COMMA, RESERVED

_AT_ONCE, _MOST_SAMPLES = 128, 32_768
_TOPIC = 2.0
_PARTNERS = 9
"""A rhyme is begun only on a key that so many words have, or the filter might wait for ever."""


def _verses(reader: Reader, lexicon: Lexicon, brief: Brief, random: np.random.Generator) -> Iterator[list[int]]:
    """Sentences in reading order. One is given up once it is longer than any line may be."""
    allowed = brief.allowed | (np.arange(len(lexicon.words)) <= RESERVED.index(COMMA))
    bias = torch.from_numpy(np.where(allowed, _TOPIC * brief.relevance, -np.inf).astype(np.float32))
    most = max(most for _, most in brief.syllables)
    for _ in range(_MOST_SAMPLES // _AT_ONCE):
        state, tokens = reader.start(_AT_ONCE), np.zeros((_AT_ONCE, 1), dtype=np.int64)
        while len(tokens):
            state = reader.read(state, torch.from_numpy(tokens[:, -1]))
            sums = (reader.predict(state, 0) + bias).softmax(1).cumsum(1)
            lots = torch.from_numpy(random.random((len(tokens), 1), np.float32)) * sums[:, -1:]
            tokens = np.hstack([tokens, torch.searchsorted(sums, lots).numpy()])
            is_done = tokens[:, -1] < len(CLOSERS)
            yield from (verse[-2::-1].tolist() for verse in tokens[is_done] if len(verse) > 2)
            going = np.flatnonzero(
                ~is_done & (lexicon.syllables[tokens].sum(1) <= most) & (tokens.shape[1] <= 2 * most)
            )
            state, tokens = state.take(torch.from_numpy(going)), tokens[going]


def sample_and_filter(reader: Reader, lexicon: Lexicon, brief: Brief, random: np.random.Generator) -> Lines | None:
    """A verse that one line turns down is offered to the next before any more are sampled."""
    verses, may_rhyme = _verses(reader, lexicon, brief, random), brief.allowed & lexicon.rhymes
    lines: Lines = []
    spare: Lines = []
    for number, (fewest, most) in enumerate(brief.syllables):
        ends = [line[-2] for line in lines]
        earlier = [end for end, group in zip(ends, brief.groups, strict=False) if group == brief.groups[number]]
        if earlier:
            fits = np.isin(np.arange(len(may_rhyme)), lexicon.partners(earlier, may_rhyme))
        else:
            wanted = max(brief.groups.count(number), min(_PARTNERS, may_rhyme.sum() // 500))
            has_partners = np.bincount(lexicon.keys, may_rhyme)[lexicon.keys] >= wanted
            fits = may_rhyme & has_partners & ~np.isin(lexicon.keys, lexicon.keys[ends])
        offered, spare = iter(spare), []
        for verse in chain(offered, verses):
            if (
                fits[verse[-2]]
                and fewest <= lexicon.syllables[verse].sum() <= most
                and not lexicon.are_copies([verse])[0]
            ):
                lines.append(verse)
                break
            spare.append(verse)
        else:
            return None
        spare += offered
    return lines
