"""Beam search with the form inside it. Each line grows leftwards from its rhyme word.

A sentence takes one line or two, and is written from its end. The sentences before it are its context.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from mixpoet.decoding.prose.brief import Brief, Lines
from mixpoet.decoding.prose.lexicon import Lexicon
from mixpoet.decoding.prose.reader import Reader, State
from mixpoet.decoding.prose.taste import Leanings
from mixpoet.models.operations import top
from mixpoet.text.prose import CLOSERS, COMMA, RESERVED
from mixpoet.text.vocabulary import BLOCK

_STOP, _COMMA = RESERVED.index("."), RESERVED.index(COMMA)
_CANDIDATES, _CARRIED = 6, 0.25
_RUN_ON_COST = 1.0
Scores = NDArray[np.float32]


class Draft(NamedTuple):
    score: float
    lines: dict[int, tuple[int, ...]]
    """The finished lines, by their number, each from right to left."""
    line: tuple[int, ...]
    """The line under way, from its closing mark, if it has one."""
    syllables: int = 0
    appetite: float = 1.0
    weakest: float = 0.0
    wear: Scores | float = 0.0
    """The penalties for the words of the finished lines."""


class Finished(NamedTuple):
    draft: Draft
    state: State
    row: int


class Turn(NamedTuple):
    """One line to write."""

    number: int
    closes_sentence: bool
    opens_sentence: bool
    keyword: int | None


def plan_turns(brief: Brief, run_on: float, random: np.random.Generator) -> list[Turn]:
    hosts = dict(zip(random.permutation(len(brief.groups)).tolist(), brief.keywords, strict=False))
    turns, line = [], 0
    for stanza_end in np.cumsum(brief.stanzas):
        while line < stanza_end:
            last = line + int(line + 1 < stanza_end and random.random() < run_on)
            turns += [Turn(own, own == last, own == line, hosts.get(own)) for own in range(last, line - 1, -1)]
            line = last + 1
    return turns


def _rhyme_word(line: tuple[int, ...]) -> int:
    return line[line[0] < len(RESERVED)]


class Search:
    def __init__(self, reader: Reader, lexicon: Lexicon, brief: Brief, leanings: Leanings, beam: int) -> None:
        self.reader, self.lexicon, self.brief, self.beam = reader, lexicon, brief, beam
        self.leanings, self.taste = leanings, leanings.taste

    def write(self, random: np.random.Generator) -> Lines | None:
        """None if no line fits."""
        drafts, state = [Draft(0.0, {}, ())], self.reader.start()
        for turn in plan_turns(self.brief, self.taste.run_on, random):
            if turn.closes_sentence:
                state = self.reader.read(state, torch.full((len(drafts),), _STOP))
                drafts = [draft._replace(line=(_STOP,)) for draft in drafts]
            if not (best := self._rerank(turn, list(self._lines(turn, drafts, state)))):
                return None
            drafts, states = [own.draft for own in best], [own.state.take([own.row]) for own in best]
            states = [
                self.reader.read(s, torch.tensor(d.line)) if d.line else s for d, s in zip(drafts, states, strict=True)
            ]
            state = State(*map(torch.cat, zip(*states, strict=True)))
        return [list(reversed(line)) for _, line in sorted(drafts[0].lines.items())]

    def _lines(self, turn: Turn, drafts: list[Draft], state: State) -> Iterator[Finished]:
        """Every finished line that the beam meets."""
        drafts = [draft._replace(wear=self._wear(draft.lines)) for draft in drafts]
        while drafts:
            chances = self.reader.predict(state, self.reader.config.ngram).numpy()
            for row, draft in enumerate(drafts):
                if draft.syllables >= self.brief.syllables[turn.number][0] and turn.keyword in (None, *draft.line):
                    yield from (Finished(own, state, row) for own in self._endings(turn, draft, chances[row]))
            if not (chosen := self._choose(turn, drafts, self._scores(turn, drafts, chances))):
                return
            drafts = [self._extend(drafts[row], word, score, chances[row, word]) for row, word, score in chosen]
            rows, words, _ = zip(*chosen, strict=True)
            state = self.reader.read(state.take(list(rows)), torch.tensor(words))

    def _scores(self, turn: Turn, drafts: list[Draft], chances: Scores) -> Scores:
        """[drafts, vocabulary in whole blocks], -inf where the form forbids a word."""
        lexicon, leanings, size = self.lexicon, self.leanings, chances.shape[1]
        scores = np.full((len(drafts), -(-size // BLOCK) * BLOCK), -np.inf, dtype=np.float32)
        for row, own, draft in zip(scores[:, :size], chances, drafts, strict=True):
            np.add(own, leanings.bias, out=row)
            row += np.float32(draft.appetite) * leanings.pull + np.float32(draft.score)
            owed = [] if turn.keyword is None or turn.keyword in draft.line else [turn.keyword]
            for_keyword = row[owed]
            row += lexicon.no_longer_than(
                self.brief.syllables[turn.number][1] - draft.syllables - lexicon.syllables[owed].sum()
            )
            row += draft.wear
            self._penalise(row, draft.line)
            row[self.brief.keywords] = -np.inf
            row[owed] = for_keyword
            if not draft.syllables:
                row += self._rhyme_bias(turn, draft)
        return scores

    def _wear(self, lines: dict[int, tuple[int, ...]]) -> Scores:
        bias = np.zeros(len(self.lexicon.words), dtype=np.float32)
        self._penalise(bias, chain.from_iterable(lines.values()))
        return bias

    def _penalise(self, scores: Scores, written: Iterable[int]) -> None:
        for word in written:
            scores[self.lexicon.forms(word)] -= np.inf if self.lexicon.is_content[word] else self.taste.repeat

    def _rhyme_bias(self, turn: Turn, draft: Draft) -> Scores:
        """A line rhymes with those of its letter, and with no other."""
        lexicon, leanings, groups = self.lexicon, self.leanings, self.brief.groups
        ends = {number: _rhyme_word(line) for number, line in draft.lines.items()}
        bias = np.full(len(lexicon.words), -np.inf, dtype=np.float32)
        if earlier := [word for number, word in ends.items() if groups[number] == groups[turn.number]]:
            bias[lexicon.partners(earlier, leanings.may_rhyme)] = 0
        else:
            is_open = leanings.may_rhyme & ~np.isin(lexicon.keys, lexicon.keys[list(ends.values())])
            bias[is_open] = leanings.outlook(groups.count(groups[turn.number]))[is_open]
        return bias + leanings.as_rhyme

    def _choose(self, turn: Turn, drafts: list[Draft], scores: Scores) -> list[tuple[int, int, float]]:
        """Half of the beam is kept for lines that hold the keyword, and no rhyme word takes more than a third."""
        best = top(torch.from_numpy(scores), _CANDIDATES if drafts[0].syllables else self.beam)[1].tolist()
        extra = [] if turn.keyword is None else [turn.keyword]
        offers = {(row, word): float(scores[row, word]) for row, words in enumerate(best) for word in (*words, *extra)}
        size, chosen = -(-self.beam // (1 + len(extra))), []
        banks, by_end = Counter[bool](), Counter[tuple[bool, int]]()
        for (row, word), score in sorted(offers.items(), key=lambda offer: -offer[1]):
            if score == -np.inf:
                break
            line = (*drafts[row].line, word)
            bank, end = turn.keyword in line, _rhyme_word(line)
            if banks[bank] < size and by_end[bank, end] < max(2, size // 3):
                chosen.append((row, word, score))
                banks[bank] += 1
                by_end[bank, end] += 1
        return chosen

    def _extend(self, draft: Draft, word: int, score: float, log_chance: float) -> Draft:
        appetite = draft.appetite * self.taste.sated ** float(self.brief.relevance[word])
        weakest = min(draft.weakest, float(log_chance - self.lexicon.log_frequency[word])) if draft.syllables else 0.0
        syllables = draft.syllables + int(self.lexicon.syllables[word])
        return Draft(score, draft.lines, (*draft.line, word), syllables, appetite, weakest, draft.wear)

    def _endings(self, turn: Turn, draft: Draft, chances: Scores) -> Iterator[Draft]:
        """A line begins where a sentence can begin, or after a comma, or with a word that opens a phrase."""
        lines, score = draft.lines | {turn.number: draft.line}, draft.score + self.taste.weakest * draft.weakest
        if turn.opens_sentence:
            yield Draft(score + self.taste.start * float(np.logaddexp.reduce(chances[: len(CLOSERS)])), lines, ())
            return
        yield Draft(score + self.taste.start * float(chances[_COMMA]), lines, (_COMMA,))
        if self.lexicon.opens[draft.line[-1]]:
            after_a_word = np.log(max(1e-6, 1 - np.exp(chances[: len(RESERVED)]).sum()))
            yield Draft(score + float(after_a_word) - _RUN_ON_COST, lines, ())

    def _rerank(self, turn: Turn, finished: list[Finished]) -> list[Finished]:
        """The best lines that the corpus does not have, each with a rhyme word of its own."""
        if not finished:
            return []
        finished.sort(key=lambda own: -own.draft.score)
        poems = [own.draft.lines for own in finished]
        is_copy = self.lexicon.are_copies([lines[turn.number][::-1] for lines in poems])
        if turn.opens_sentence and not turn.closes_sentence:
            is_copy |= self.lexicon.are_copies([(*own[turn.number + 1], *own[turn.number])[::-1] for own in poems])
        kept: dict[int, Finished] = {}
        for own, lines, copied in zip(finished, poems, is_copy, strict=True):
            if not copied and len(kept) < max(1, _CARRIED * self.beam):
                kept.setdefault(_rhyme_word(lines[turn.number]), own)
        return list(kept.values())
