"""Keywords by TextRank, on a graph of each poem's own words.

Classical verse has no spaces, but its words sit on the metrical feet. A word is a pair of characters on a
foot that occurs together more often than chance. Two words of a poem are joined by how strongly their
characters keep company across the corpus, so the words that rank first are those central to its scene.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mixpoet.text.vocabulary import SPECIALS, Vocabulary

KEYWORDS = 4
_CANDIDATES = 10
_DAMPING = 0.85
_ITERATIONS = 12
_CHUNK = 4096
_FUNCTION_WORDS = "不何无有未莫非是为之其所以而于与且亦也矣乎哉焉者此彼谁我吾尔汝自相已犹更复又即却便只但皆须应可能得如似若欲将曾岂安那底休在到被尚虽纵忽正最共从向个些么了着著"  # noqa: E501

Ids = NDArray[np.int64]
Lines = Sequence[str]


class KeywordFinder:
    def __init__(self, parts: Callable[[], Iterable[Sequence[Lines]]]) -> None:
        """`parts` gives the corpus's poems, some at a time, as often as it is called."""
        self.vocabulary = Vocabulary.build(
            ("".join(lines) for part in parts() for lines in part), limit=6144, min_count=1
        )
        size = self.vocabulary.size
        pairs, together = np.zeros(size * size, dtype=np.int32), np.zeros((size, size), dtype=np.float32)
        for _, group in (own for part in parts() for own in self._by_shape(part)):
            found, counts = np.unique(_pairs(group, size), return_counts=True)
            pairs[found] += counts
            starts = np.arange(len(group) + 1) * group[0].size
            bags = csr_array((np.ones(group.size, np.float32), group.ravel(), starts), shape=(len(group), size))
            together += (bags.T @ bags).toarray()
        self._wordhood, self._company = _wordhood(pairs, self.vocabulary), _company(together)

    def _by_shape(self, poems: Sequence[Lines]) -> Iterator[tuple[list[int], Ids]]:
        by_shape = defaultdict(list)
        for number, lines in enumerate(poems):
            by_shape[len(lines), len(lines[0])].append(number)
        for shape, numbers in by_shape.items():
            yield numbers, self.vocabulary.encode("".join("".join(poems[n]) for n in numbers)).reshape(-1, *shape)

    def __call__(self, poems: Sequence[Lines]) -> list[list[str]]:
        """Up to four words a poem, the most central first."""
        size, character, keywords = self.vocabulary.size, self.vocabulary.character, [list[str]() for _ in poems]
        for numbers, group in self._by_shape(poems):
            for start in range(0, len(group), _CHUNK):
                ranked = _rank(_pairs(group[start : start + _CHUNK], size), self._wordhood, self._company)
                for number, pairs in zip(numbers[start : start + _CHUNK], ranked.tolist(), strict=True):
                    keywords[number] = list(
                        dict.fromkeys(character(p // size) + character(p % size) for p in pairs if p)
                    )
        return keywords


def _pairs(tokens: Ids, size: int) -> Ids:
    """[poems, lines, feet] pair ids. The last two feet overlap: three characters read 2 + 1 or 1 + 2."""
    length = tokens.shape[-1]
    starts = np.array([*range(0, length - 2, 2), length - 2])
    return tokens[..., starts] * size + tokens[..., starts + 1]


def _wordhood(by_pair: NDArray[np.int32], vocabulary: Vocabulary) -> NDArray[np.float32]:
    """For each pair id: its log count if it is a word, else 0."""
    size = vocabulary.size
    counts = by_pair[pairs := np.flatnonzero(by_pair)].astype(np.int64)
    first, second = np.divmod(pairs, size)
    expected = np.bincount(first, counts)[first] * np.bincount(second, counts)[second] / counts.sum()
    content = np.arange(size) >= SPECIALS
    content[vocabulary.encode(_FUNCTION_WORDS)] = False
    min_count = np.clip(counts.sum() // 200_000, 1, 20)
    is_word = (counts >= min_count) & (counts >= 3 * expected) & content[first] & content[second]
    wordhood = np.zeros(size * size, dtype=np.float32)
    wordhood[pairs[is_word]] = np.log1p(counts[is_word])
    return wordhood


def _company(together: NDArray[np.float32]) -> NDArray[np.float32]:
    """[characters, characters] positive pointwise mutual information of sharing a poem."""
    np.fill_diagonal(together, 0)
    totals = together.sum(0)
    expected = np.outer(totals, totals / max(totals.sum(), 1))
    return np.log(np.maximum((together + 2) / (expected + 2), 1))


def _rank(pairs: Ids, wordhood: NDArray[np.float32], company: NDArray[np.float32]) -> Ids:
    """[poems, KEYWORDS] pair ids; 0 where a poem has too few words."""
    ending = np.where(wordhood[pairs[..., -1]] > wordhood[pairs[..., -2]], pairs[..., -1], pairs[..., -2])
    pairs = np.concatenate([pairs[..., :-2], ending[..., None]], -1).reshape(len(pairs), -1)
    pairs = np.take_along_axis(pairs, np.argsort(-wordhood[pairs], kind="stable")[:, :_CANDIDATES], 1)
    weight = wordhood[pairs]
    characters = np.divmod(pairs, len(company))
    ties = sum(company[one[:, :, None], other[:, None, :]] for one in characters for other in characters)
    edges = ties * (weight[:, :, None] > 0) * (weight[:, None, :] > 0) * (1 - np.eye(pairs.shape[1]))
    flow = edges / np.maximum(edges.sum(1, keepdims=True), 1e-9)
    rank = restart = weight / np.maximum(weight.sum(1, keepdims=True), 1e-9)
    for _ in range(_ITERATIONS):
        rank = (1 - _DAMPING) * restart + _DAMPING * np.einsum("pij,pj->pi", flow, rank)
    order = np.argsort(-np.round(rank * weight, 6), kind="stable")[:, :KEYWORDS]
    return np.take_along_axis(pairs * (weight > 0), order, 1)
