"""Count prose into the tables that a bundle ships."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from mixpoet.corpus.prose.tokens import Stream
from mixpoet.decoding.copies import LineFilter
from mixpoet.decoding.prose.lexicon import Usage, fingerprints
from mixpoet.errors import BadInput
from mixpoet.models.topics import factorise
from mixpoet.prosody.sounds import Ear, Sounds
from mixpoet.text.language import Language, any_of
from mixpoet.text.prose import CLOSERS, COMMA, RESERVED

_PARTS, _SPREAD = 32, 5


def hear_words(words: pa.Table, language: Language, known: Sounds | None) -> Sounds:
    ear = Ear(language)
    heard = {word: ear.hear(ipa) for word, ipa in zip(words["word"].to_pylist(), words["ipa"].to_pylist(), strict=True)}
    return Sounds({**(known.known if known else {}), **heard}, language.prefixes)


def copy_bits(stream: Stream, known: NDArray[np.uint8] | None) -> NDArray[np.uint8]:
    """A filter of the stream's sentences and clauses, and of those already `known`."""
    is_word, prints = stream.tokens > RESERVED.index(COMMA), []
    for marks in (len(CLOSERS), len(CLOSERS) + 1):
        phrase = np.cumsum(stream.tokens < marks)[is_word]
        prints.append(fingerprints(stream.tokens[is_word], np.flatnonzero(np.diff(phrase, prepend=-1))))
    return LineFilter.of(prints, None if known is None else torch.from_numpy(known)).bits.numpy()


def _widespread(tokens: NDArray[np.int32], size: int) -> NDArray[np.bool_]:
    """A common word that only a few stretches of the corpus use is one book's dialect or jargon."""
    counts = np.array([np.bincount(part, minlength=size) for part in np.array_split(tokens, _PARTS)])
    return (counts > 0).sum(0) >= (counts.sum(0) // 2).clip(max=_SPREAD)


def count_tables(
    stream: Stream,
    paragraphs: NDArray[np.int32],
    words: Sequence[str],
    sounds: Sounds,
    language: Language,
    topics: int,
    copies: NDArray[np.uint8],
) -> Usage:
    """`paragraphs` has a number for each sentence."""
    tokens, barred, plain = stream.tokens, any_of([*language.slurs, *language.unwritten]), language.function_words
    writable = np.array(
        [word not in RESERVED and not barred.fullmatch(word) and sounds[word].syllables > 0 for word in words]
    )
    writable &= _widespread(tokens, len(words))
    is_content = writable & np.array([word not in plain for word in words])
    if is_content.sum() < 10 * topics:
        raise BadInput(f"the corpus has {is_content.sum()} content words, too few for {topics} topics", "prose.topics")
    loadings, associates = factorise(tokens, np.repeat(paragraphs, np.diff(stream.starts)), is_content, topics)
    endings = np.bincount(tokens[:-1][tokens[1:] <= RESERVED.index(COMMA)], minlength=len(words)) + 0.1
    return Usage(
        np.array(words),
        writable,
        (endings / endings.sum()).astype(np.float32),
        (255 * loadings.T).round().astype(np.uint8),
        associates,
        copies,
    )
