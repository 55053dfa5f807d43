"""Topics: non-negative factors of a matrix of words by the words around them."""

import warnings
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_WORDS, _CONTEXTS, _WINDOW = 15_000, 5000, 5
_ITERATIONS, _ASSOCIATES = 120, 24


class Meanings(NamedTuple):
    loadings: NDArray[np.float32]
    """W of the slides' Eq. 1: [vocabulary, topics], each topic with a peak of 1."""
    associates: NDArray[np.uint16]
    """[vocabulary, 24]: the words that keep each word the most company, or 0."""


def _together(rows: NDArray[np.int32], paragraphs: NDArray[np.int32], size: int) -> Any:
    """Sparse [words, contexts]: how often the two are within a window in one paragraph."""
    from scipy.sparse import csr_array

    counts = csr_array((size, size), dtype=np.float32)
    for gap in range(1, _WINDOW + 1):
        near = (paragraphs[gap:] == paragraphs[:-gap]) & (rows[gap:] != rows[:-gap])
        counts += csr_array((np.ones(near.sum(), np.float32), (rows[gap:][near], rows[:-gap][near])), counts.shape)
    return (counts + counts.T)[:, :_CONTEXTS]


def factorise(
    tokens: NDArray[np.int32], paragraphs: NDArray[np.int32], is_content: NDArray[np.bool_], topics: int
) -> Meanings:
    """On positive pointwise mutual information. `paragraphs` has a number for each token; low ids are common words."""
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    words = np.flatnonzero(is_content)[:_WORDS]
    row_of = np.full(len(is_content), -1, dtype=np.int32)
    row_of[words] = np.arange(len(words))
    kept = row_of[tokens] >= 0
    matrix = _together(row_of[tokens[kept]], paragraphs[kept], len(words))
    counts, rows = matrix.data, np.repeat(np.arange(len(words)), np.diff(matrix.indptr))
    expected = matrix.sum(axis=1)[rows] * matrix.sum(axis=0)[matrix.indices] / counts.sum()
    information = np.log(counts / expected).clip(0)

    associates, closeness = np.zeros((len(is_content), _ASSOCIATES), dtype=np.uint16), information * np.log(counts)
    for word, (start, end) in zip(words, pairwise(matrix.indptr), strict=True):
        best = start + np.argsort(-closeness[start:end], kind="stable")[:_ASSOCIATES]
        own = words[matrix.indices[best[closeness[best] > 0]]]
        associates[word, : len(own)] = own

    matrix.data = information * counts / (counts + 1)  # a pair that was seen once says little, however rare its words
    matrix.eliminate_zeros()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        factors = NMF(topics, init="nndsvd", max_iter=_ITERATIONS, random_state=0).fit_transform(matrix)
    loadings = np.zeros((len(is_content), topics), dtype=np.float32)
    loadings[words] = factors / factors.max(0).clip(1e-9)
    return Meanings(loadings, associates)
