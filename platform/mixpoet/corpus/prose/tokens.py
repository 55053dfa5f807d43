"""Sentences as one stream of token ids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mixpoet.text.prose import NAME, RESERVED, UNKNOWN


class Stream(NamedTuple):
    tokens: NDArray[np.int32]
    """In reading order."""
    starts: NDArray[np.int64]
    """[sentences + 1]: where each begins, and where the last ends."""

    def backwards(self) -> NDArray[np.int32]:
        """The sentences in their order, each from its closing mark back to its first word."""
        mirror = np.repeat(self.starts[:-1] + self.starts[1:] - 1, np.diff(self.starts))
        return self.tokens[mirror - np.arange(len(self.tokens))]


def choose_vocabulary(texts: pa.ChunkedArray, words: pa.ChunkedArray, limit: int) -> list[str]:
    """The reserved tokens, then the commonest of `words` in the texts."""
    counted = pa.Table.from_struct_array(pc.list_flatten(pc.split_pattern(texts, " ")).combine_chunks().value_counts())
    counted = counted.filter(pc.field("values").isin(words) & (pc.field("counts") > 1))
    ranked = counted.sort_by([("counts", "descending"), ("values", "ascending")])["values"]
    return [*RESERVED, *ranked[: limit - len(RESERVED)].to_pylist()]


def encode(texts: pa.ChunkedArray | Sequence[str], vocabulary: Sequence[str]) -> Stream:
    """`texts` are tokens parted by spaces."""
    lists = pc.split_pattern(texts if isinstance(texts, pa.ChunkedArray) else pa.array(texts, pa.string()), " ")
    flat = pc.list_flatten(lists)
    strangers = pc.if_else(pc.match_substring_regex(flat, r"^\p{Lu}"), RESERVED.index(NAME), RESERVED.index(UNKNOWN))
    tokens = pc.coalesce(pc.index_in(flat, pa.array(vocabulary)), strangers)
    starts = np.concatenate([[0], np.cumsum(pc.list_value_length(lists), dtype=np.int64)])
    return Stream(np.asarray(tokens).astype(np.int32), starts)
