"""Topics: non-negative factors of a matrix of words by the words around them."""

import warnings

import numpy as np
from numpy.typing import NDArray

_WORDS, _CONTEXTS, _WINDOW = 15_000, 5000, 5
_ITERATIONS = 120


def factorise(
    tokens: NDArray[np.int32], paragraphs: NDArray[np.int32], is_content: NDArray[np.bool_], topics: int
) -> NDArray[np.float32]:
    """The slides' Eq. 1, on positive pointwise mutual information. Returns W: [vocabulary, topics].

    `paragraphs` has a number for each token. Token ids fall in frequency, so the first are the commonest.
    """
    from scipy.sparse import csr_array
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    words = np.flatnonzero(is_content)[:_WORDS]
    row_of = np.full(len(is_content), -1, dtype=np.int32)
    row_of[words] = np.arange(len(words))
    kept = row_of[tokens] >= 0
    rows, paragraphs = row_of[tokens[kept]], paragraphs[kept]
    counts = csr_array((len(words), len(words)), dtype=np.float32)
    for gap in range(1, _WINDOW + 1):
        near = (paragraphs[gap:] == paragraphs[:-gap]) & (rows[gap:] != rows[:-gap])
        counts += csr_array((np.ones(near.sum(), np.float32), (rows[gap:][near], rows[:-gap][near])), counts.shape)
    matrix = (counts + counts.T)[:, :_CONTEXTS].tocoo()
    expected = matrix.sum(axis=1)[matrix.row] * matrix.sum(axis=0)[matrix.col] / matrix.sum()
    # A pair that was seen once says little, however rare its words are.
    matrix.data = np.log(matrix.data / expected).clip(0) * matrix.data / (matrix.data + 1)
    matrix.eliminate_zeros()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        factors = NMF(topics, init="nndsvd", max_iter=_ITERATIONS, random_state=0).fit_transform(matrix.tocsr())
    loadings = np.zeros((len(is_content), topics), dtype=np.float32)
    loadings[words] = factors / factors.max(0).clip(1e-9)
    return loadings
