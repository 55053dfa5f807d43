"""Jaccard similarity, on the sets of character bigrams of a poem's lines joined by `|`."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from mixpoet.evaluation.estimates import Estimate, resamples

Lines = Sequence[str]


def bigrams(lines: Lines) -> set[str]:
    text = "|".join(lines)
    return {text[start : start + 2] for start in range(len(text) - 1)}


def inter_similarity(poems: Sequence[Lines], pairs_of: Callable[[Lines], Iterable[object]] = bigrams) -> Estimate:
    """The mean over all pairs of poems. The bootstrap draws poems, and pairs no poem with itself."""
    sets = CountVectorizer(analyzer=pairs_of, binary=True, dtype=np.float32).fit_transform(poems)
    shared = (sets @ sets.T).toarray()
    sizes = shared.diagonal().copy()
    similarity = shared / (sizes[:, None] + sizes - shared)
    np.fill_diagonal(similarity, 0)
    draws = np.stack([np.bincount(rows, minlength=len(poems)) for rows in resamples(len(poems))]).astype(np.float32)
    pairs = np.maximum(len(poems) ** 2 - np.square(draws).sum(1), 1)
    return Estimate.of(similarity.sum() / (len(poems) ** 2 - len(poems)), ((draws @ similarity) * draws).sum(1) / pairs)


def intra_similarity(poems: Sequence[Lines], without: Sequence[str] = ()) -> float:
    """The mean over pairs of one keyword's poems, leaving out the bigrams of the words in `without`."""
    ignored = set[str]().union(*(bigrams([word]) for word in without))
    sets = [bigrams(poem) - ignored for poem in poems]
    return float(np.mean([len(one & other) / len(one | other) for one, other in combinations(sets, 2)]))
