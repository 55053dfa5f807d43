"""A Bloom filter of the corpus's lines. It never misses one, and turns away about 8% of new lines too."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

BITS_PER_LINE = 5.3
_SMALLEST = 2**17
_FULLEST = 0.7
"""With this share of its bits set, a filter turns away a third of new lines."""
# Part of the bundle format. With ids below 2**16 and seven terms, no sum passes 2**63.
_MULTIPLIERS = [[pow(48271, 97 + 7 * probe + place, 2**40 - 87) for place in range(7)] for probe in range(3)]


class LineFilter:
    def __init__(self, bits: Tensor) -> None:
        self.bits = bits
        self._multipliers = torch.tensor(_MULTIPLIERS, device=bits.device)

    @classmethod
    def of(cls, parts: Sequence[Tensor], known: Tensor | None = None) -> "LineFilter":
        """Of the lines in `parts`, and of those in the bits `known`, unless so many more would choke these."""
        size = max(_SMALLEST, int(sum(map(len, parts)) * BITS_PER_LINE / 8))
        copies = cls(torch.zeros(size, dtype=torch.uint8) if known is None else known)
        for lines in parts:
            copies.add(lines)
        is_choked = known is not None and np.bitwise_count(copies.bits.numpy()).mean() > 8 * _FULLEST
        return cls.of(parts) if is_choked else copies

    def _places(self, lines: Tensor) -> Tensor:
        sums = (lines.unsqueeze(-2) * self._multipliers[:, : lines.size(-1)]).sum(-1)
        return sums % (8 * len(self.bits) - 1)

    def add(self, lines: Tensor) -> None:
        """`lines` is [lines, length] tokens."""
        bits = np.unpackbits(self.bits.numpy(), bitorder="little")
        for chunk in lines.split(100_000):
            bits[self._places(chunk.long()).numpy()] = 1
        self.bits = torch.from_numpy(np.packbits(bits, bitorder="little"))

    def holds(self, lines: Tensor) -> Tensor:
        """[..., length] tokens to [...] booleans."""
        places = self._places(lines)
        return ((self.bits.take(places >> 3) >> (places & 7)) & 1).bool().all(-1)
