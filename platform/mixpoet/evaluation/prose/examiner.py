"""A row of results for a poet that learnt from prose. docs/prose.md defines each figure."""

import statistics
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from tqdm import tqdm

from mixpoet.corpus.prose.store import ProseCorpus
from mixpoet.corpus.prose.tokens import choose_vocabulary, encode
from mixpoet.evaluation.diversity import inter_similarity
from mixpoet.evaluation.estimates import Estimate, bootstrap
from mixpoet.evaluation.metrics import Row
from mixpoet.evaluation.prose.judges import TopicJudge, outside_key
from mixpoet.evaluation.prose.perplexity import surprisals
from mixpoet.models.ngrams import Trigram
from mixpoet.poets.prose.bundle import ProseBundle
from mixpoet.poets.prose.poet import ProsePoet
from mixpoet.prosody.schemes import rhyme_groups
from mixpoet.text.language import any_of
from mixpoet.text.messages import Poem
from mixpoet.text.prose import sentences, words_of

SCHEMES = ("ABAB", "AABB", "ABBA")
_JUDGE_VOCABULARY, _TOP_WORDS, _TOP = 30_000, 20, 3
_BLOCK = 512


class ProseExaminer:
    """Its judges are fitted on the corpus's training split, and see nothing of a poet but its text."""

    def __init__(self, corpus: ProseCorpus, split: str, outside: Mapping[str, Sequence[str]] | None = None) -> None:
        """`outside` has other people's pronunciations, as phones parted by spaces."""
        self.corpus, self.held_out, self.outside = corpus, corpus.rows(split)["text"], outside or {}
        self.language, train = corpus.report.language, corpus.rows("train")
        self.words = choose_vocabulary(train["text"], corpus.words["word"], _JUDGE_VOCABULARY)
        stream = encode(train["text"], self.words)
        self.scorer = Trigram.estimate(stream.tokens, len(self.words))
        self.topic_judge = TopicJudge(stream, train["paragraph"].to_numpy(), self.words, self.language)

    @cached_property
    def _known_sentences(self) -> set[str]:
        return {text[:-2].replace(" ,", "").lower() for text in self.corpus.table["text"].to_pylist()}

    def write(self, poet: ProsePoet, count: int, seed: int = 0, **fields: Any) -> tuple[list[Poem], float]:
        """Poems on every topic in turn, and the median seconds for one."""
        poems, seconds = [], []
        for number in tqdm(range(count), desc=f"Writing with {poet.name}", unit="poem", leave=False):
            asked: dict[str, Any] = {
                "topic": number % len(poet.topics),
                "scheme": SCHEMES[number % len(SCHEMES)],
                "seed": seed * count + number,
            }
            started = time.perf_counter()
            poems += poet.write(**asked | fields).poems
            seconds.append(time.perf_counter() - started)
        return poems, statistics.median(seconds)

    def examine(self, poet: ProsePoet, poems: Sequence[Poem]) -> Row:
        barred = any_of(self.language.slurs)
        words = [[words_of(line.lower()) for line in poem.lines] for poem in poems]
        return {
            "valid_form": bootstrap([poet.check("\n".join(poem.lines), poem.rhyme).ok for poem in poems]),
            **self._outside_rhyme(poems, words),
            **self._topics(poet, poems, words),
            **self._fluency(poems),
            "inter_js": inter_similarity([[word for line in own for word in line] for own in words], pairwise),
            "copy_rate": bootstrap([self._copies(poem) for poem in poems]),
            "slur_rate": bootstrap([any(barred.fullmatch(word) for line in own for word in line) for own in words]),
        }

    def _copies(self, poem: Poem) -> bool:
        parts = [*poem.lines, *map(" ".join, sentences(" ".join(poem.lines), ()))]
        return any(" ".join(words_of(part.lower())) in self._known_sentences for part in parts)

    def _outside_rhyme(self, poems: Sequence[Poem], words: Sequence[Sequence[list[str]]]) -> Row:
        pairs = [
            (own[a][-1], own[b][-1])
            for poem, own in zip(poems, words, strict=True)
            for (a, first), (b, second) in combinations(enumerate(rhyme_groups(poem.rhyme.split())), 2)
            if first == second
        ]
        keys = [[set(map(outside_key, self.outside.get(word, ()))) for word in pair] for pair in pairs]
        agreed = [not one.isdisjoint(other) for one, other in keys if one and other]
        return (
            {"outside_rhyme": bootstrap(agreed), "outside_coverage": Estimate.exact(len(agreed) / len(pairs))}
            if agreed
            else {}
        )

    def _topics(self, poet: ProsePoet, poems: Sequence[Poem], words: Sequence[Sequence[list[str]]]) -> Row:
        described, texts = poet.topics.top_words(_TOP_WORDS), [[word for line in own for word in line] for own in words]
        asked = [max(poem.topic, key=poem.topic.__getitem__) for poem in poems]
        others = [
            [word for word in text if word not in described[topic]] for text, topic in zip(texts, asked, strict=True)
        ]
        return {
            name: bootstrap(self.topic_judge.ranks(own, described, asked) < _TOP)
            for name, own in (("control.corpus.topic", texts), ("topic_without_top_words", others))
        }

    def _mean_log_probability(self, passages: Iterable[Sequence[str]]) -> np.ndarray:
        """A token, for each passage. Names and unknown words, which are cheap and never written, do not count."""
        means = []
        for passage in passages:
            tokens = encode([". .", *passage], self.words).tokens
            logs = np.log(self.scorer.probabilities(tokens))
            means.append(logs[[self.words[token][0] != "<" for token in tokens[2:]]].mean())
        return np.array(means)

    @cached_property
    def _prose(self) -> np.ndarray:
        texts = self.held_out.to_pylist()
        return self._mean_log_probability(texts[start : start + 2] for start in range(0, len(texts), 2))

    def _fluency(self, poems: Sequence[Poem]) -> Row:
        cased = {word.lower(): word for word in self.language.capitals}
        passages = (
            [
                " ".join(cased.get(token.lower(), token.lower()) for token in own)
                for own in sentences(" ".join(poem.lines), ())
            ]
            for poem in poems
        )
        own = self._mean_log_probability(passages)
        return {
            "fluency": bootstrap(own),
            "prose_fluency": bootstrap(self._prose),
            "fluency_margin": bootstrap(own - self._prose.mean()),
        }

    def perplexities(self, bundle: ProseBundle) -> Row:
        """On the held-out split, against an unpruned trigram model of the same tokens that reads left to right."""
        words = bundle.tables.words.tolist()
        held_out, baseline = (
            encode(self.held_out, words),
            Trigram.estimate(encode(self.corpus.rows("train")["text"], words).tokens, len(words)),
        )
        nats = np.stack(
            [
                *surprisals(bundle.model, bundle.trigram, held_out.backwards()),
                -np.log(baseline.probabilities(held_out.tokens)),
            ],
            1,
        )
        blocks = np.array([part.mean(0) for part in np.array_split(nats, max(1, len(nats) // _BLOCK))])
        row = {
            name: bootstrap(blocks[:, column], lambda own: np.exp(own.mean()))
            for column, name in enumerate(("network_perplexity", "perplexity", "trigram_perplexity"))
        }
        return row | {"perplexity_gain": bootstrap(blocks[:, 1] - blocks[:, 2], lambda own: 1 - np.exp(own.mean()))}
