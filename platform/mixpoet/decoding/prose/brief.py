"""What one poem must be, and what it should lean towards."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Brief(NamedTuple):
    stanzas: list[int]
    """The number of lines in each."""
    groups: list[int]
    """For each line, the first line that it rhymes with."""
    syllables: list[tuple[int, int]]
    """The least and the most, for each line."""
    allowed: NDArray[np.bool_]
    """[vocabulary]"""
    relevance: NDArray[np.float32]
    """[vocabulary]: how much each word belongs in the poem. The topic's strongest have 1."""
    keywords: list[int]
    adventure: float


Lines = list[list[int]]
"""A poem's tokens in reading order. A line's last token may be a mark."""
