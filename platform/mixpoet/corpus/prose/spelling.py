"""One spelling for each word: its own letter case, and today's form."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from mixpoet.text.language import Language
from mixpoet.text.prose import RESERVED

_WITNESSED, _COMMON = 2, 10
_DATED_SHARE = 0.0005


def read_respellings(lines: Iterable[str]) -> dict[str, str]:
    """`old modern` a line. An entry that offers a choice (`~haar~hare`) is left out."""
    pairs = (line.split() for line in lines)
    return {pair[0]: pair[1] for pair in pairs if len(pair) == 2 and "~" not in pair[1]}


class Speller:
    """Learns from the sentences which words are names, and which are adjectives with an old case ending."""

    def __init__(self, language: Language, table: Mapping[str, str], sentences: Sequence[list[str]]) -> None:
        self.language = language
        self._inner = Counter(token for sentence in sentences for token in sentence[1:])
        self._is_dated = sum(self._inner[word] for word in language.dated) > _DATED_SHARE * self._inner.total()
        self._table = {**table, **language.respellings}
        self._rules = [(re.compile(pattern), replacement) for pattern, replacement in language.spelling_rules]
        self._capitals = {word.lower(): word for word in language.capitals}
        self._cased = {token: self._case(token) for token in {t for sentence in sentences for t in sentence}}
        self._modern = {word: self._respell(word) for word in set(self._cased.values())}
        self._declined = self._declined_adjectives(sentences)
        self._triggers = set(language.case_ending.after if language.case_ending else ())

    def _case(self, token: str) -> str:
        """A name is a word that has its capital also inside sentences."""
        lower = token.lower()
        is_name = token != lower and self._inner[token] > 3 * self._inner[lower]
        return self._capitals.get(lower) or (token if is_name else lower)

    def _respell(self, word: str) -> str:
        if word in self._table or not word.islower():
            return self._table.get(word, word)
        for pattern, replacement in self._rules:
            word = pattern.sub(replacement, word)
        return word

    def _declined_adjectives(self, sentences: Sequence[list[str]]) -> dict[str, str]:
        if (rule := self.language.case_ending) is None:
            return {}
        seen = Counter(
            second for sentence in sentences for first, second in pairwise(sentence) if first == rule.witness
        )
        bare = {word: word.removesuffix(rule.ending) for word, count in seen.items() if count >= _WITNESSED}
        return {
            word: self._modern[own]
            for word, own in bare.items()
            if own != word and own in self._modern and self._inner[own] >= max(_COMMON, seen[word] / 2)
        }

    def __call__(self, sentence: list[str]) -> list[str]:
        words, language = [self._cased[token] for token in sentence], self.language
        if not self._is_dated:
            return words
        result, is_declined = [self._modern[word] for word in words], False
        for index, word in enumerate(words[:-1]):
            is_before_noun = words[index + 1] not in RESERVED
            if is_declined and is_before_noun and word in self._declined:
                result[index] = self._declined[word]
                continue
            is_declined = word in self._triggers
            if word in language.possessives and is_before_noun and words[index - 1] not in language.articles:
                result[index] = language.possessives[word]
        return result
