"""Beam search with the form inside it. Each line grows leftwards from its rhyme word.

A sentence takes one line or two, and is written from its end. The sentences before it are its context.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mixpoet.decoding.prose.brief import Brief, Lines
from mixpoet.decoding.prose.lexicon import Lexicon
from mixpoet.decoding.prose.reader import Reader, State
from mixpoet.text.prose import CLOSERS, COMMA, RESERVED

_STOP, _COMMA = RESERVED.index("."), RESERVED.index(COMMA)
_CANDIDATES, _CARRIED = 6, 0.25


class Taste(NamedTuple):
    """In nats. They were set by reading poems on topics and keywords of our own choice."""

    rarity: float = 0.35
    """How much of a word's rarity is forgiven, so that a line may say something."""
    syllable: float = 1.0
    """Paid for each syllable, so that long lines can compete with short ones."""
    topic: float = 5.0
    """For a line's first word of the topic. Each further one earns `sated` times as much as the last."""
    sated: float = 0.5
    whim: float = 0.7
    """Gumbel noise on the content words, drawn once a poem."""
    repeat: float = 1.0
    """For each time that a function word has been used. A content word is never used twice."""
    weakest: float = 0.6
    """Reranking: for each nat by which a line's worst-fitting word fits worse than at random."""
    run_on: float = 0.5
    """The chance that a sentence takes two lines."""


class Draft(NamedTuple):
    score: float
    lines: dict[int, tuple[int, ...]]
    """The finished lines, by their number, each from right to left."""
    line: tuple[int, ...]
    """The line under way, from its closing mark, if it has one."""
    syllables: int = 0
    appetite: float = 1.0
    weakest: float = 0.0


class Turn(NamedTuple):
    """One line to write."""

    number: int
    closer: int | None
    """The sentence's mark, if this line ends it."""
    opens_sentence: bool
    keyword: int | None


def plan_turns(brief: Brief, lexicon: Lexicon, taste: Taste, random: np.random.Generator) -> list[Turn]:
    room = [most for _, most in brief.syllables]
    hosts: dict[int, int] = {}
    for word in brief.keywords:
        free = [line for line, most in enumerate(room) if line not in hosts and most >= lexicon.syllables[word]]
        hosts[int(random.choice(free))] = word
    turns, line = [], 0
    for stanza_end in np.cumsum(brief.stanzas):
        while line < stanza_end:
            size = 2 if line + 1 < stanza_end and random.random() < taste.run_on else 1
            for number in reversed(range(line, line + size)):
                turns.append(
                    Turn(number, _STOP if number == line + size - 1 else None, number == line, hosts.get(number))
                )
            line += size
    return turns


class Search:
    def __init__(
        self,
        reader: Reader,
        lexicon: Lexicon,
        brief: Brief,
        endings: NDArray[np.float32],
        random: np.random.Generator,
        taste: Taste,
        beam: int,
    ) -> None:
        """`endings` is how often each word ends a clause."""
        self.reader, self.lexicon, self.brief, self.taste, self.beam, self.random = (
            reader,
            lexicon,
            brief,
            taste,
            beam,
            random,
        )
        self.log_frequency = np.log(reader.trigram.words)
        whim = 2 * brief.adventure * taste.whim * (random.gumbel(size=len(lexicon.words)) - np.euler_gamma).clip(max=3)
        bias = (
            taste.syllable * lexicon.syllables
            + (whim - taste.rarity * (self.log_frequency + 7).clip(-4, 0)) * lexicon.is_content
        )
        self.bias = torch.from_numpy(np.where(brief.allowed, bias, -np.inf).astype(np.float32))
        self.pull = torch.from_numpy(taste.topic * brief.relevance)
        self._too_long = cache(lambda room: np.where(lexicon.syllables > room, -np.inf, 0).astype(np.float32))
        self._outlooks = cache(self._outlook)
        self.may_rhyme = brief.allowed & lexicon.rhymes
        self.promise = endings ** (1 - taste.rarity) * np.exp(taste.topic * brief.relevance + whim) * self.may_rhyme

    def write(self) -> Lines | None:
        """None if no line fits."""
        drafts, state = [Draft(0.0, {}, ())], self.reader.start()
        for turn in plan_turns(self.brief, self.lexicon, self.taste, self.random):
            if turn.closer is not None:
                state = self.reader.read(state, torch.full((len(drafts),), turn.closer))
                drafts = [draft._replace(line=(turn.closer,)) for draft in drafts]
            if not (finished := self._rerank(turn, list(self._lines(turn, drafts, state)))):
                return None
            drafts = [draft for draft, _ in finished]
            state = State(*map(torch.cat, zip(*(own for _, own in finished), strict=True)))
        return [list(reversed(line)) for _, line in sorted(drafts[0].lines.items())]

    def _lines(self, turn: Turn, drafts: list[Draft], state: State) -> Iterator[tuple[Draft, State]]:
        """Every finished line that the beam meets."""
        fewest, most = self.brief.syllables[turn.number]
        while drafts:
            chances = self.reader.predict(state, self.reader.config.ngram)
            for row, draft in enumerate(drafts):
                if draft.syllables >= fewest and turn.keyword in (None, *draft.line):
                    yield from self._endings(turn, draft, state, row, chances[row])
            chosen = self._choose(turn, drafts, self._scores(turn, drafts, chances, most))
            drafts = [self._extend(drafts[row], word, score, float(chances[row, word])) for row, word, score in chosen]
            if drafts:
                state = self.reader.read(
                    state.take([row for row, _, _ in chosen]), torch.tensor([w for _, w, _ in chosen])
                )

    def _scores(self, turn: Turn, drafts: list[Draft], chances: Tensor, most: int) -> Tensor:
        """[drafts, vocabulary], -inf where the form forbids a word."""
        base, appetite = torch.tensor([[draft.score, draft.appetite] for draft in drafts]).T
        scores = torch.addr(chances + self.bias, appetite, self.pull).add_(base.unsqueeze(1))
        rows, owed = scores.numpy(), 0 if turn.keyword is None else self.lexicon.syllables[turn.keyword]
        for row, draft in zip(rows, drafts, strict=True):
            is_owing = turn.keyword not in (None, *draft.line)
            room = most - draft.syllables - owed * is_owing
            own = row[turn.keyword] if is_owing else 0
            if room < self.lexicon.longest:
                row += self._too_long(room)
            used = np.array([*draft.line, *(token for line in draft.lines.values() for token in line)], dtype=np.int64)
            np.subtract.at(row, used, np.where(self.lexicon.is_content[used], np.inf, self.taste.repeat))
            row[self.brief.keywords] = -np.inf
            if is_owing:
                row[turn.keyword] = own
            if not draft.syllables:
                row += self._rhyme_bias(turn, draft)
        return scores

    def _rhyme_bias(self, turn: Turn, draft: Draft) -> NDArray[np.float32]:
        """A rhyme's first word is worth as much as the partners that it leaves for the other lines."""
        lexicon, groups = self.lexicon, self.brief.groups
        ends = {number: next(token for token in line if token >= len(RESERVED)) for number, line in draft.lines.items()}
        bias = np.full(len(lexicon.words), -np.inf, dtype=np.float32)
        if earlier := [word for number, word in ends.items() if groups[number] == groups[turn.number]]:
            bias[lexicon.partners(earlier, self.may_rhyme)] = 0
            return bias
        is_open = self.may_rhyme & ~np.isin(lexicon.keys, lexicon.keys[list(ends.values())])
        bias[is_open] = self._outlooks(groups.count(groups[turn.number]))[is_open]
        return bias

    def _outlook(self, lines: int) -> NDArray[np.float32]:
        """The log of the promise of each word's worst needed partner. Partners must differ in their onsets."""
        keys, onsets = self.lexicon.keys, self.lexicon.onsets
        if lines == 1:
            return np.zeros(len(keys), dtype=np.float32)
        best = np.zeros((keys.max() + 1, max(onsets.max() + 1, lines + 1)))
        np.maximum.at(best, (keys, onsets), self.promise)
        ranked = -np.sort(-best, axis=1)
        is_among_them = best[keys, onsets] >= ranked[keys, lines - 2]
        with np.errstate(divide="ignore"):
            return 0.7 * np.log(ranked[keys, lines - 2 + is_among_them]).astype(np.float32)

    def _choose(self, turn: Turn, drafts: list[Draft], scores: Tensor) -> list[tuple[int, int, float]]:
        """Half of the beam is kept for lines that hold the keyword, and no rhyme word takes more than a third."""
        values, words = scores.topk(min(self.beam if not drafts[0].syllables else _CANDIDATES, scores.size(1)), 1)
        offers = {
            (row, word): value
            for row, pairs in enumerate(zip(words.tolist(), values.tolist(), strict=True))
            for word, value in zip(*pairs, strict=True)
        }
        if turn.keyword is not None:
            offers |= {(row, turn.keyword): value for row, value in enumerate(scores[:, turn.keyword].tolist())}
        banks: dict[bool, list[tuple[int, int, float]]] = {True: [], False: []}
        by_end: dict[tuple[bool, int], int] = {}
        size = self.beam if turn.keyword is None else -(-self.beam // 2)
        for (row, word), value in sorted(offers.items(), key=lambda offer: -offer[1]):
            if value == -np.inf:
                break
            line = (*drafts[row].line, word)
            bank, end = turn.keyword in line, line[line[0] < len(RESERVED)]
            if len(banks[bank]) < size and by_end.get((bank, end), 0) < max(2, size // 3):
                banks[bank].append((row, word, value))
                by_end[bank, end] = by_end.get((bank, end), 0) + 1
        return banks[True] + banks[False]

    def _extend(self, draft: Draft, word: int, score: float, log_chance: float) -> Draft:
        sated = self.taste.sated ** float(self.brief.relevance[word])
        weakest = min(draft.weakest, log_chance - float(self.log_frequency[word])) if draft.syllables else 0.0
        syllables = draft.syllables + int(self.lexicon.syllables[word])
        return Draft(score, draft.lines, (*draft.line, word), syllables, draft.appetite * sated, weakest)

    def _endings(
        self, turn: Turn, draft: Draft, state: State, row: int, chances: Tensor
    ) -> Iterator[tuple[Draft, State]]:
        """A line begins where a sentence can begin, or after a comma, or with a word that opens a phrase."""
        lines, score = draft.lines | {turn.number: draft.line}, draft.score + self.taste.weakest * draft.weakest
        if turn.opens_sentence:
            yield Draft(score + float(chances[: len(CLOSERS)].logsumexp(0)), lines, ()), state.take([row])
            return
        yield Draft(score + float(chances[_COMMA]), lines, (_COMMA,)), state.take([row])
        if self.lexicon.opens[draft.line[-1]]:
            yield Draft(score + float(chances[len(RESERVED) :].logsumexp(0)) - 1, lines, ()), state.take([row])

    def _rerank(self, turn: Turn, finished: list[tuple[Draft, State]]) -> list[tuple[Draft, State]]:
        """The best lines that the corpus does not have, each with a rhyme word of its own."""
        if not finished:
            return []
        finished.sort(key=lambda pair: -pair[0].score)
        is_copy = self.lexicon.are_copies([draft.lines[turn.number][::-1] for draft, _ in finished])
        if turn.opens_sentence and turn.closer is None:
            both = [(*draft.lines[turn.number + 1], *draft.lines[turn.number])[::-1] for draft, _ in finished]
            is_copy |= self.lexicon.are_copies(both)
        kept: dict[Sequence[int], tuple[Draft, State]] = {}
        for (draft, state), copied in zip(finished, is_copy, strict=True):
            if not copied and len(kept) < max(1, _CARRIED * self.beam):
                kept.setdefault(draft.lines[turn.number][:2], (draft, state))
        return [(d, self.reader.read(s, torch.tensor(d.line)) if d.line else s) for d, s in kept.values()]
