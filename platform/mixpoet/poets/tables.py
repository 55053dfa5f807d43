"""What a bundle knows of its corpus besides the weights."""

from typing import NamedTuple

import torch
from torch import Tensor

COMMON = 2048
"""Stock phrases are counted among this many tokens."""


class Tables(NamedTuple):
    log_frequency: Tensor
    """[vocabulary]"""
    class_pull: Tensor
    """[all classes, vocabulary]: the log of how much more a class uses a character than its factor's others do."""
    phrases: Tensor
    """Common pairs of characters, as `first * COMMON + second`."""
    phrase_wear: Tensor
    """How worn each of `phrases` is: 0 for a rare pair, about 3 for 何处."""
    doubled: Tensor
    """[vocabulary]: whether poets reduplicate the character, as in 萧萧."""
    words: Tensor
    """[words, 2] tokens of the corpus's keywords, the commonest first."""
    lines: Tensor
    """The bits of the `LineFilter`."""

    def phrase_matrix(self) -> Tensor:
        matrix = torch.zeros(COMMON * COMMON)
        matrix[self.phrases.long()] = self.phrase_wear.float()
        return matrix.view(COMMON, COMMON)
