"""How words sound, as far as rhyme and syllables go."""

import gzip
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple, Self

from mixpoet.text.language import Language

_VOWELS = "aeiouyæøœɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻ"
_NOT_SOUND = re.compile(r"\(.*?\)|[.\sˌ]")
_WRITTEN_VOWELS = re.compile("[ëïöü]?[aeiouyàáâéèêíóôúû]+|[ëïöü]")
_SHORTEST_PART = 2


class Sound(NamedTuple):
    key: str
    """What must be equal in a rhyme: `ɛidə` for rusttijden."""
    syllables: int
    onset: str
    """The sound before the key."""
    is_sure: bool
    """Whether the key is stressed, and all pronunciations agree on it. Poems rhyme only on such words."""


class Ear:
    def __init__(self, language: Language) -> None:
        self._rules = [(re.compile(pattern), replacement) for pattern, replacement in language.sounds]
        self._nucleus = re.compile("|".join([*map(re.escape, language.diphthongs), f"[{_VOWELS}]"]))
        self._by_stress = language.rhyme_from == "stress"

    def hear(self, pronunciations: Sequence[str]) -> Sound:
        """The first pronunciation counts."""
        first, *others = map(self._sound, pronunciations)
        return first._replace(is_sure=first.is_sure and all(other.key == first.key for other in others))

    def _sound(self, ipa: str) -> Sound:
        ipa = _NOT_SOUND.sub("", ipa)
        for pattern, replacement in self._rules:
            ipa = pattern.sub(replacement, ipa)
        if not (vowels := list(self._nucleus.finditer(ipa))):
            return Sound(ipa, 0, "", False)
        stress = ipa.rfind("ˈ")
        stressed = next((vowel for vowel in vowels if vowel.start() > stress), vowels[-1])
        full = [vowel for vowel in vowels if vowel[0] != "ə"]
        start = (stressed if self._by_stress or not full else full[-1]).start()
        is_sure = bool(full) and start == stressed.start() and (stress >= 0 or len(full) == 1)
        return Sound(ipa[start:].replace("ˈ", ""), len(vowels), ipa[:start].replace("ˈ", "")[-1:], is_sure)


def _shared(one: str, other: str) -> str:
    """What both begin with."""
    return "".join(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


class Sounds:
    """A lexicon. A word that it lacks is heard as the known word that ends most like it."""

    def __init__(self, sounds: Mapping[str, Sound], prefixes: Iterable[str]) -> None:
        self.known, self._prefixes = sounds, set(prefixes)

    @classmethod
    def from_bytes(cls, packed: bytes, prefixes: Iterable[str]) -> Self:
        rows = (line.split("\t") for line in gzip.decompress(packed).decode().splitlines())
        return cls({word: Sound(key, int(n), onset, sure == "1") for word, key, n, onset, sure in rows}, prefixes)

    def to_bytes(self) -> bytes:
        rows = ((word, self.known[word]) for word in (backwards[::-1] for backwards in self._backwards))
        text = "".join(f"{word}\t{s.key}\t{s.syllables}\t{s.onset}\t{s.is_sure:d}\n" for word, s in rows)
        return gzip.compress(text.encode(), mtime=0)

    @cached_property
    def _backwards(self) -> list[str]:
        return sorted(word[::-1] for word in self.known)

    def __getitem__(self, word: str) -> Sound:
        if found := self.known.get(word) or self.known.get(word.lower()):
            return found
        backwards = word.lower()[::-1]
        place = bisect_left(self._backwards, backwards)
        nearest = max(self._backwards[max(place - 1, 0) : place + 1], key=lambda w: len(_shared(w, backwards)))
        syllables = max(1, len(_WRITTEN_VOWELS.findall(word.lower())))
        # An ending without a vowel tells nothing, and such a word rhymes only with itself.
        is_alike = _WRITTEN_VOWELS.search(_shared(nearest, backwards))
        return Sound(self.known[nearest[::-1]].key if is_alike else word.lower(), syllables, "", False)

    def head(self, word: str) -> str:
        """The last part of a compound: `hond` for herdershond and `staan` for ontstaan, but `plicht` for plicht."""
        word = word.lower().rpartition("-")[2]
        for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1):
            front, back = word[:cut], word[cut:]
            if back in self.known and self.known[back].key == self[word].key and self._is_part(front):
                return self.head(back)
        return word

    def _is_part(self, front: str) -> bool:
        stems = (front, front.removesuffix("s"), front.removesuffix("ge"))
        return any(s in self._prefixes or (s in self.known and _WRITTEN_VOWELS.search(s)) for s in stems)
