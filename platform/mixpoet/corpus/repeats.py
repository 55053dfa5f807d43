"""The lines that occur more than once. Only they need be remembered, and they are few."""

from collections.abc import Iterator, Sequence

import numpy as np


def repeated_lines(poems: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """In order, each poem that may share a line, and those lines. A poem is its lines joined by `|`."""
    hashes = np.fromiter((hash(line) for poem in poems for line in poem.split("|")), np.int64)
    ordered = np.sort(hashes)
    repeated = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    if not len(repeated):
        return
    is_repeated = repeated.take(np.searchsorted(repeated, hashes), mode="clip") == hashes
    starts = np.cumsum([0, *(poem.count("|") + 1 for poem in poems)])
    for number in np.flatnonzero(np.logical_or.reduceat(is_repeated, starts[:-1])).tolist():
        lines = zip(poems[number].split("|"), is_repeated[starts[number] : starts[number + 1]], strict=True)
        yield number, [line for line, is_shared in lines if is_shared]
