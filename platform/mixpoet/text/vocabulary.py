"""Characters to token ids and back."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

PAD, UNKNOWN, START = 0, 1, 2
SPECIALS = 3
BLOCK = 64
"""Sizes are rounded up to this, for matrix kernels and for the search's block-wise top-k."""
_LAST_CODE = 0xFFFF


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32)


class Vocabulary:
    """The special tokens, then the characters by falling frequency, then padding."""

    def __init__(self, characters: str) -> None:
        self.characters = characters
        self.size = -(-(SPECIALS + len(characters)) // BLOCK) * BLOCK
        self.ids = {char: index for index, char in enumerate(characters, SPECIALS)}
        self._by_code = np.full(_LAST_CODE + 1, UNKNOWN, dtype=np.int64)
        self._by_code[code_points(characters)] = list(self.ids.values())

    @classmethod
    def build(cls, texts: Iterable[str], limit: int, min_count: int) -> Self:
        """Keep the commonest characters of the basic CJK block, which every Chinese font can show."""
        counts, texts = np.zeros(0xA000 - 0x4E00, dtype=np.int64), iter(texts)
        while part := list(islice(texts, 100_000)):
            counts += np.bincount(code_points("".join(part)), minlength=0xA000)[0x4E00:0xA000]
        ranked = np.argsort(-counts, kind="stable")[: limit - SPECIALS]
        return cls("".join(chr(0x4E00 + index) for index in ranked if counts[index] >= min_count))

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.characters.encode()).hexdigest()

    def knows(self, text: str) -> bool:
        return all(char in self.ids for char in text)

    def encode(self, text: str) -> NDArray[np.int64]:
        return self._by_code[np.minimum(code_points(text), _LAST_CODE)]

    def encode_padded(self, texts: Sequence[str], width: int) -> NDArray[np.int64]:
        """[texts, width], cut or filled with PAD."""
        codes = np.array(texts, dtype=f"<U{width}").view(np.uint32).reshape(len(texts), width)
        return np.where(codes == 0, PAD, self._by_code[np.minimum(codes, _LAST_CODE)])

    def character(self, token: int) -> str:
        return self.characters[token - SPECIALS]
