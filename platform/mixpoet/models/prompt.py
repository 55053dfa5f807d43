"""What a decoder is told before it writes, and how the search drives it."""

from enum import IntEnum
from typing import NamedTuple, Protocol

from torch import Tensor

KEYWORD_SLOTS = 4
MAX_LINES = 8
MAX_LENGTH = 7
RHYMES = 31
"""The level classes of the Pingshui book, counted from 1. 0 leaves the rhyme open."""


class Genre(IntEnum):
    """All verse teaches the language, but only the first kind is what users ask for."""

    LYRIC = 0
    OCCASIONAL = 1
    UNREGULATED = 2
    HALF = 3
    EXCERPT = 4


class Prompt(NamedTuple):
    keyword: Tensor
    """[poems, KEYWORD_SLOTS] tokens."""
    genre: Tensor
    """[poems]"""
    rhyme: Tensor
    """[poems]"""
    hints: Tensor
    """[poems, lines, length]: the characters fixed in advance, PAD elsewhere. Its shape is the form."""


class Stepper(Protocol):
    def step(self, previous: Tensor, parents: Tensor, position: int) -> Tensor:
        """Advance by one character.

        `previous` [poems, beams] is each hypothesis's last token, and `parents` [poems, beams] the
        hypothesis of the step before that it extends. Returns features [poems, beams, size].
        """
        ...


def follow(values: Tensor, parents: Tensor) -> Tensor:
    """Reorder [poems, old beams, size] to [poems, new beams, size]."""
    return values.gather(1, parents.unsqueeze(2).expand(-1, -1, values.size(2)))
