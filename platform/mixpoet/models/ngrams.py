"""A trigram model with interpolated, modified Kneser-Ney smoothing."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
_STEPS_A_NAT = 16


class Order(NamedTuple):
    """What a context does not give to its own words goes to the order below, so any pruning still sums to one."""

    keys: Ids
    """Sorted: context * vocabulary + word."""
    shares: NDArray[np.float32]


def _order(keys: Ids, counts: Ids, size: int, kept: NDArray[np.bool_]) -> Order:
    n1, n2, n3, n4 = np.bincount(counts.clip(max=5), minlength=5)[1:5] + 1
    y = n1 / (n1 + 2 * n2)
    discounts = np.clip([0, 1 - 2 * y * n2 / n1, 2 - 3 * y * n3 / n2, 3 - 4 * y * n4 / n3], 0.1, [1, 0.95, 1.9, 2.9])
    context = np.cumsum(np.diff(keys // size, prepend=-1) > 0) - 1
    shares = (counts - discounts[counts.clip(max=3)]) / np.bincount(context, counts)[context]
    return Order(keys[kept], shares[kept].astype(np.float32))


class Trigram:
    def __init__(self, words: NDArray[np.float32], pairs: Order, triples: Order) -> None:
        self.words, self.orders, self.size = words, (pairs, triples), len(words)
        self._totals = [np.concatenate([[0], np.cumsum(order.shares, dtype=np.float64)]) for order in self.orders]

    @classmethod
    def estimate(cls, tokens: NDArray[np.int32], size: int, least_count: int = 1) -> Self:
        """Pairs and triples seen less than `least_count` times are pruned."""
        stream = tokens.astype(np.int64)
        triples, counts = np.unique((stream[:-2] * size + stream[1:-1]) * size + stream[2:], return_counts=True)
        pairs, pair_of, contexts = np.unique(triples % size**2, return_inverse=True, return_counts=True)
        words = np.bincount(pairs % size, minlength=size) + 0.5
        return cls(
            (words / words.sum()).astype(np.float32),
            _order(pairs, contexts, size, np.bincount(pair_of, counts) >= least_count),
            _order(triples, counts, size, counts >= least_count),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        """For a compressed file: gaps between keys, and each share in a byte, rounded down."""
        arrays: dict[str, np.ndarray] = {"words": self.words}
        for length, (keys, shares) in enumerate(self.orders, 2):
            contexts, words = np.divmod(keys, self.size)
            gaps = np.diff(contexts, prepend=0)
            arrays[f"contexts{length}"] = gaps.astype(np.uint32)
            arrays[f"words{length}"] = words.astype(np.uint16).view(np.uint8).reshape(-1, 2).T.copy()
            arrays[f"shares{length}"] = np.ceil(-_STEPS_A_NAT * np.log(shares) - 1e-3).clip(1, 255).astype(np.uint8)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        def order(length: int) -> Order:
            words = arrays[f"words{length}"].T.copy().view(np.uint16).ravel()
            keys = np.cumsum(arrays[f"contexts{length}"], dtype=np.int64) * len(arrays["words"]) + words
            return Order(keys, np.exp(arrays[f"shares{length}"] / np.float32(-_STEPS_A_NAT)))

        return cls(arrays["words"], order(2), order(3))

    def _spans(self, level: int, contexts: Ids) -> tuple[Ids, Ids, NDArray[np.float64]]:
        """Where each context's entries begin and end, and what they leave to the order below."""
        first, last = (np.searchsorted(self.orders[level].keys, (contexts + i) * self.size) for i in (0, 1))
        return first, last, 1 - (self._totals[level][last] - self._totals[level][first])

    def probabilities(self, tokens: NDArray[np.int32]) -> NDArray[np.float64]:
        """Of `tokens[2:]`, each given the two before it."""
        stream = tokens.astype(np.int64)
        result = self.words[stream[2:]].astype(np.float64)
        for level, contexts in enumerate((stream[1:-1], stream[:-2] * self.size + stream[1:-1])):
            (keys, shares), wanted = self.orders[level], contexts * self.size + stream[2:]
            result *= self._spans(level, contexts)[2]
            places = np.searchsorted(keys, wanted)
            found = np.flatnonzero(places < len(keys))
            found = found[keys[places[found]] == wanted[found]]
            result[found] += shares[places[found]]
        return result

    def add_to(self, rows: NDArray[np.float32], before: Ids, last: Ids, weight: float) -> None:
        """Add `weight` times each row's distribution, given its two last tokens, to `rows` [rows, vocabulary]."""
        weights = np.full(len(rows), weight)
        for level, contexts in ((1, before * self.size + last), (0, last)):
            (keys, shares), (first, end, rest) = self.orders[level], self._spans(level, contexts)
            for row, context, own, start, stop in zip(rows, contexts, weights.tolist(), first, end, strict=True):
                row[keys[start:stop] - context * self.size] += own * shares[start:stop]
            weights = weights * rest
        rows += weights.astype(np.float32)[:, None] * self.words
