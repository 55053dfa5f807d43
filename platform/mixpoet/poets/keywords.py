"""Place the keyword, or the nearest known words where it cannot stand as it is."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from mixpoet.decoding.automaton import MAX_WORDS
from mixpoet.decoding.demands import Demands
from mixpoet.decoding.plan import Plan
from mixpoet.errors import BadInput, unsatisfiable
from mixpoet.prosody.books import mandarin
from mixpoet.text.normalise import han_runs, normalise
from mixpoet.text.vocabulary import Vocabulary

_NEIGHBOURS = 12


class Lexicon:
    """The corpus's keywords, near one another by their characters' embeddings."""

    def __init__(self, words: Tensor, vocabulary: Vocabulary, embedding: Tensor) -> None:
        self._tokens, self.vocabulary, self._embedding = words.long(), vocabulary, embedding

    @cached_property
    def _ranks(self) -> dict[str, int]:
        words = ("".join(map(self.vocabulary.character, pair)) for pair in self._tokens.tolist())
        return {word: rank for rank, word in enumerate(words)}

    @cached_property
    def _directions(self) -> Tensor:
        table = self._embedding.float().cpu()
        return F.normalize(table - table.mean(0))

    @cached_property
    def _vectors(self) -> Tensor:
        return F.normalize(F.embedding_bag(self._tokens, self._directions))

    def within(self, phrase: str) -> list[str]:
        """The words of a phrase, the commonest first and none overlapping."""
        starts = [i for i in range(len(phrase) - 1) if phrase[i : i + 2] in self._ranks and len(phrase) > 2]
        taken: list[int] = []
        for start in sorted(starts, key=lambda i: self._ranks[phrase[i : i + 2]]):
            if all(abs(start - other) > 1 for other in taken):
                taken.append(start)
        return [phrase[start : start + 2] for start in taken]

    def nearest(self, phrase: str) -> list[str]:
        """Words, then the phrase's own known characters. With none known, its sound decides, or else commonness."""
        known = [char for char in phrase if char in self.vocabulary.ids]
        sounds = {reading for char in phrase for reading in mandarin(char)[:1]}
        known = known or [c for c in self.vocabulary.characters if sounds.intersection(mandarin(c)[:1])][:1]
        wanted = F.normalize(self._directions[self.vocabulary.encode("".join(known))].sum(0), dim=0)
        commonness = -0.02 * torch.arange(1, len(self._tokens) + 1).log()
        best = (self._vectors @ wanted + commonness).topk(min(_NEIGHBOURS, len(self._tokens))).indices
        return ["".join(map(self.vocabulary.character, pair)) for pair in self._tokens[best].tolist()] + known


class Placed(NamedTuple):
    plan: Plan
    words: list[str]
    notes: list[str]


def place_keyword(keyword: str, demands: Demands, lexicon: Lexicon, plan: Callable[[Demands], Plan]) -> Placed:
    asked = list(dict.fromkeys(han_runs(text := normalise(keyword))))
    if keyword.strip() and not asked:
        raise BadInput(f"{keyword!r} has no Chinese character; for Dutch, name the model nl", "keyword")
    for avoided in demands.avoid:
        if any(avoided in word for word in asked):
            raise unsatisfiable(f"{avoided} is to be avoided, but the keyword holds it", "avoid")
    length, placed, words = demands.form.length, plan(demands), list[str]()
    fixed = "|".join(demands.form.cut(demands.fixed))

    def fits(word: str) -> bool:
        nonlocal placed
        if not any(word in text for text in (fixed, *words)):
            if len(word) > length or not lexicon.vocabulary.knows(word) or any(a in word for a in demands.avoid):
                return False
            try:
                placed = plan(replace(demands, words=(*placed.demands.words, word)))
            except BadInput:
                return False
        words.append(word)
        return True

    waiting = deque(asked)
    while waiting and len(placed.demands.words) < MAX_WORDS:
        term = waiting.popleft()
        if fits(term):
            continue
        if inner := lexicon.within(term):
            waiting.extendleft(reversed(inner))
        else:
            any(fits(word) for word in lexicon.nearest(term))
    if asked and not words:
        raise unsatisfiable(f"neither {keyword} nor a word near it fits the open places of this poem", "keyword")
    words = list(dict.fromkeys(words))
    exact = words == asked and sum(map(str.isalnum, text)) == sum(map(len, han_runs(text)))
    return Placed(placed, words, [] if exact else [f"{keyword} cannot stand as it is; used {'、'.join(words)}"])
