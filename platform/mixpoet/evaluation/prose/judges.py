"""Second opinions on a poem's topic and its rhymes, which share no table with the poet."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from mixpoet.corpus.prose.tokens import Stream
from mixpoet.text.language import Language
from mixpoet.text.prose import RESERVED

_DIMENSIONS = 200
_FULL_VOWELS = "aeiouyæøœɐɑɒɔɛɜɪɵʉʊʌʏ"
_GLIDE = "\u032f"


class TopicJudge:
    """Latent semantic analysis of paragraphs. The poet's topics come from another matrix, by another method."""

    def __init__(self, stream: Stream, paragraphs: NDArray[np.int32], words: Sequence[str], language: Language) -> None:
        plain = {*RESERVED, *language.function_words}
        self.ids = {word.lower(): index for index, word in enumerate(words) if word not in plain}
        kept = np.isin(stream.tokens, list(self.ids.values()))
        rows = np.repeat(paragraphs, np.diff(stream.starts))[kept]
        counts = csr_array((np.ones(len(rows), np.float32), (rows, stream.tokens[kept])), (rows[-1] + 1, len(words)))
        weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
        size = min(_DIMENSIONS, min(counts.shape) // 4)
        space = TruncatedSVD(size, random_state=0).fit(weighting.transform(counts))
        self.vectors = normalize(space.components_.T) * weighting.idf_[:, None]

    def _place(self, texts: Iterable[Sequence[str]]) -> np.ndarray:
        return np.array(
            [self.vectors[[self.ids[w.lower()] for w in text if w.lower() in self.ids]].sum(0) for text in texts]
        )

    def ranks(
        self, poems: Sequence[Sequence[str]], topics: Sequence[Sequence[str]], asked: Sequence[int]
    ) -> np.ndarray:
        """How many other topics, each given by its top words, are at least as near to each poem as its own."""
        nearness = self._place(poems) @ normalize(self._place(topics)).T
        return (nearness >= nearness[np.arange(len(poems)), asked][:, None]).sum(1) - 1


def read_pronunciations(lines: Iterable[str]) -> dict[str, list[str]]:
    """WikiPron's format: `word<TAB>phones`, the phones parted by spaces."""
    found = defaultdict(list)
    for word, _, phones in (line.strip().partition("\t") for line in lines):
        if phones:
            found[word].append(phones)
    return found


def outside_key(phones: str) -> str:
    """The slides' key: from the last full vowel, without a final -n after schwa. Length and diacritics do not count."""
    own = phones.split()
    start = max(
        (index for index, phone in enumerate(own) if phone[0] in _FULL_VOWELS and _GLIDE not in phone), default=0
    )
    key = "".join(c for c in "".join(own[start:]) if unicodedata.category(c) in ("Ll", "Lo"))
    return key[:-1] if key.endswith("ən") else key
