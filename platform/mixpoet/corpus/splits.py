"""Train, validation and test splits that share no line."""

import zlib
from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mixpoet.corpus.repeats import repeated_lines

HELD_OUT_PERCENT = 4
"""For validation, and as much again for test."""
_LARGEST_HELD_OUT = 20


def assign_splits(poems: Sequence[str]) -> list[str]:
    """Poems that share a line, directly or through others, go to one split, chosen by a hash of the text."""
    owners: dict[str, int] = {}
    links = [
        (number, owner)
        for number, lines in repeated_lines(poems)
        for line in lines
        if (owner := owners.setdefault(line, number)) != number
    ]
    ends = np.array(links, dtype=np.int64).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), (ends[0], ends[1])), shape=(len(poems), len(poems)))
    _, groups = connected_components(graph, directed=False)
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    by_group = [_split_of(poems[first], size) for first, size in zip(firsts, sizes, strict=True)]
    return [by_group[group] for group in groups]


def _split_of(poem: str, group_size: int) -> str:
    lot = zlib.crc32(poem.replace("|", "").encode()) % 100
    if group_size > _LARGEST_HELD_OUT or lot >= 2 * HELD_OUT_PERCENT:
        return "train"
    return "valid" if lot < HELD_OUT_PERCENT else "test"
