"""Requests in, rhyming poems out, from a model that has read only prose."""

import copy
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import cycle, islice

import numpy as np
import torch

from mixpoet.decoding.prose.brief import Brief, Lines
from mixpoet.decoding.prose.lexicon import Lexicon
from mixpoet.decoding.prose.reader import Reader
from mixpoet.decoding.prose.sampling import sample_and_filter
from mixpoet.decoding.prose.search import Search
from mixpoet.decoding.prose.taste import Leanings, Taste
from mixpoet.errors import BadInput, MixpoetError, unsatisfiable
from mixpoet.models.kernels import writing_precision
from mixpoet.poets.base import BasePoet
from mixpoet.poets.prose.bundle import ProseBundle
from mixpoet.poets.prose.topics import Topics
from mixpoet.prosody.schemes import SchemeVerdict, check_scheme, read_scheme, rhyme_groups
from mixpoet.text.language import any_of
from mixpoet.text.messages import VERSE_FIELDS, ModelInfo, Poem, Request, Response, drawn_seed
from mixpoet.text.prose import CLOSERS, RESERVED, words_of

BEAM = 20
_SCHEME, _SYLLABLES = "ABAB", ((8, 11),)
_ATTEMPTS, _KEYWORDS = 4, 2
_FOR_COMPANY = 0.7


class ProsePoet(BasePoet):
    def __init__(self, bundle: ProseBundle, name: str | None = None, blocklist: Sequence[str] = ()) -> None:
        self.manifest, self.tables, self.taste = bundle.manifest, bundle.tables, Taste()
        self.name, self.version = name or self.manifest.name, self.manifest.version
        self.precision = writing_precision(torch.device("cpu"))
        self.reader = Reader(copy.deepcopy(bundle.model).cpu().eval(), bundle.trigram, self.precision)
        self.lexicon = Lexicon(bundle.tables, bundle.sounds, self.manifest.language, bundle.trigram.words)
        self.topics = Topics(bundle.tables.topics, self.lexicon.words)
        self._allowed = bundle.tables.writable & ~self._named(blocklist)

    @cached_property
    def _top_words(self) -> list[list[str]]:
        """Every readiness probe asks for them."""
        return self.topics.top_words()

    def describe(self) -> ModelInfo:
        own = {"language": self.manifest.language.name, "topics": self._top_words, "beam": BEAM}
        return ModelInfo.parse({"name": self.name, "version": self.version, "licence": self.manifest.licence, **own})

    def check(self, text: str, scheme: str = "") -> SchemeVerdict:
        return check_scheme(text, self.lexicon.sounds, self.manifest.language, scheme)

    def write_many(self, requests: Sequence[Request]) -> list[Response | MixpoetError]:
        results: list[Response | MixpoetError] = []
        for request in requests:
            try:
                results.append(self._answer(request))
            except BadInput as refusal:
                results.append(refusal)
        return results

    def _named(self, texts: Sequence[str]) -> np.ndarray:
        return self.lexicon.among(word for text in texts for word in words_of(text))

    def _answer(self, request: Request) -> Response:
        self._refuse(request, VERSE_FIELDS, "a model of Chinese verse")
        seed, stanzas = drawn_seed(request), read_scheme(request.scheme or _SCHEME)
        groups, ranges = rhyme_groups(stanzas), request.syllables or _SYLLABLES
        if len(groups) % len(ranges):
            raise BadInput(f"{len(ranges)} ranges do not repeat evenly over {len(groups)} lines", "syllables")
        syllables, allowed = list(islice(cycle(ranges), len(groups))), self._allowed & ~self._named(request.avoid)
        meant, notes = self._keywords(request.keyword, allowed)
        weights = self.topics.weights(request.topic, meant, np.random.default_rng(seed))
        placed = self._placed(meant, syllables) if request.method == "search" else []
        if placed != meant:
            notes += [f"{self.lexicon.words[word]} only picked the topic" for word in meant if word not in placed]
        sizes, relevance = [len(stanza) for stanza in stanzas], self.topics.relevance(weights)
        company = self.tables.associates[meant]
        relevance[company[company > 0]] += _FOR_COMPANY  # a topic is far wider than a keyword
        brief = Brief(sizes, groups, syllables, allowed, relevance, placed, request.adventure)
        poems: list[Poem] = []
        for slot in range(request.n):
            poems.append(self._poem(request, brief, " ".join(stanzas), weights, (seed, slot), poems))
        return Response(model=self.name, version=self.version, seed=seed, poems=poems, notes=notes)

    def _keywords(self, keyword: str, allowed: np.ndarray) -> tuple[list[int], list[str]]:
        """The keyword's words, or their stand-ins. Function words count only if there is no other."""
        asked, lexicon, found, notes = list(dict.fromkeys(words_of(keyword.lower()))), self.lexicon, [], []
        if keyword.strip() and not asked:
            raise BadInput(f"{keyword!r} has no word", "keyword")
        language = self.manifest.language
        for word in [word for word in asked if word not in language.function_words] or asked:
            if any_of(language.slurs).fullmatch(word):
                raise BadInput(f"this model does not write {word}", "keyword")
            if word in lexicon.ids and lexicon.writable[lexicon.ids[word]] and not allowed[lexicon.ids[word]]:
                raise unsatisfiable(f"{word} is to be avoided, but the keyword holds it", "avoid")
            if (own := self._stand_in(word, allowed)) != word:
                notes.append(f"the model does not write {word}" + (f"; used {own}" if own else ""))
            found += [lexicon.ids[own]] if own else []
        if asked and not found:
            raise unsatisfiable(f"the model writes no word like {keyword}; `mixpoet topics` lists some", "keyword")
        return list(dict.fromkeys(found)), notes

    def _stand_in(self, word: str, allowed: np.ndarray) -> str | None:
        """The word; or else a part of it, if it is a compound; or else a word that is spelt nearly the same."""
        ids = self.lexicon.ids
        parts = [part for size in range(len(word) - 1, 2, -1) for part in (word[-size:], word[:size])]
        for part in (word, *(part for part in parts if part in ids and self.lexicon.is_content[ids[part]])):
            if part in ids and allowed[ids[part]]:
                return part
        known = [other for other, index in ids.items() if other[0] == word[0] and allowed[index]]
        return next(iter(get_close_matches(word, known, 1, 0.8)), None)

    def _placed(self, meant: list[int], syllables: list[tuple[int, int]]) -> list[int]:
        """The first keywords that leave any line room for a rhyme word."""
        room = min(most for _, most in syllables)
        return [word for word in meant if self.lexicon.syllables[word] < room][: min(_KEYWORDS, len(syllables))]

    @torch.inference_mode()
    def _poem(
        self,
        request: Request,
        brief: Brief,
        scheme: str,
        weights: dict[int, float],
        stream: tuple[int, int],
        others: list[Poem],
    ) -> Poem:
        for attempt in range(_ATTEMPTS):
            random = np.random.default_rng([*stream, attempt])
            if request.method == "filter":
                lines = sample_and_filter(self.reader, self.lexicon, brief, random)
            else:
                # Its siblings' rhymes are closed to a poem at first, or it would be much like them.
                taken = self.lexicon.among(words_of(line)[-1] for poem in others[-8:] for line in poem.lines)
                taken[brief.keywords] = False
                own = brief._replace(allowed=brief.allowed & ~taken) if attempt < 2 else brief
                own = own._replace(adventure=max(brief.adventure, 0.25 * attempt))
                beam = (request.beam or BEAM) * (1 + attempt // 2)
                leanings = Leanings(self.taste, self.lexicon, own, random)
                lines = Search(self.reader, self.lexicon, own, leanings, beam).write(random)
            texts = self._spell(lines or [])
            # The checker has the last word: a poem that it fails is never returned.
            verdict = self.check("\n".join(texts), scheme)
            if verdict.ok and all(texts != poem.lines for poem in others):
                keywords = [self.lexicon.words[word] for word in brief.keywords]
                return Poem(lines=texts, rhyme=scheme, keywords=keywords, topic=weights, syllables=verdict.syllables)
        if request.method == "filter":
            raise unsatisfiable("no sampled verse fitted in time; try another seed, or the search", "method")
        raise unsatisfiable("no poem meets these constraints together; ask for fewer lines on one rhyme", "scheme")

    def _spell(self, lines: Lines) -> list[str]:
        texts, is_start = [], True
        for line in lines:
            text = "".join(
                (" " if token >= len(RESERVED) else "") + self.lexicon.words[token] for token in line
            ).strip()
            texts.append(self.manifest.language.capitalised(text) if is_start else text)
            is_start = line[-1] < len(CLOSERS)
        return texts
