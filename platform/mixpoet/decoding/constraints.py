"""The plans of a batch as tensors, and the state of every hypothesis under them."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mixpoet.decoding.automaton import DEAD, FIRST_WORD, FREE, MAX_WORDS, MOVES
from mixpoet.decoding.copies import LineFilter
from mixpoet.decoding.masks import OPEN_RHYME, BookMasks
from mixpoet.decoding.plan import Plan
from mixpoet.models.prompt import follow
from mixpoet.prosody.forms import Form, pauses
from mixpoet.text.vocabulary import PAD, SPECIALS, Vocabulary

WORD_BONUS = 2.0
"""Nats for each character of a keyword, so that hypotheses which put it off do not crowd out the rest."""


class Constraints:
    """A hypothesis is a row of `drafts`: its tokens, PAD where still open; its state; its rhyme; its keywords' heads.

    Fixed characters stand in the draft from the start, and a keyword is written whole when it begins, so a
    forced move only reads the draft.
    """

    def __init__(
        self,
        plans: Sequence[Plan],
        masks: BookMasks,
        vocabulary: Vocabulary,
        copies: LineFilter,
        bias: Tensor,
    ) -> None:
        def tensor(values: object) -> Tensor:
            return torch.as_tensor(np.asarray(values), device=bias.device)

        self.masks, self.copies = masks, copies
        self.form = form = plans[0].demands.form
        moves, starts = _joined([plan.moves for plan in plans])
        self.moves, self.open_moves = tensor(moves), tensor((moves != DEAD) @ (1 << np.arange(MOVES)))
        fixed = vocabulary.encode_padded([plan.demands.fixed.replace(FREE, "\0") for plan in plans], form.size)
        self.hints = tensor(fixed).view(-1, form.lines, form.length)
        self.written_lines = (self.hints == PAD).any(2)
        last_open = form.length - 1 - (fixed == PAD).reshape(-1, form.lines, form.length)[..., ::-1].argmax(2)
        self.closing = {
            *(last_open + np.arange(0, form.size, form.length)).flat,
            *range(form.length - 1, form.size, form.length),
        }
        """The positions that can complete a line. Found any later, a copy might already fill the whole beam."""

        words = [word for plan in plans for word in ("", *plan.demands.words, "", "", "", "")[:MOVES]]
        spellings = vocabulary.encode_padded(words, form.length).reshape(len(plans), MOVES, -1)
        self.spellings = [tensor(spellings[..., : form.length - column]) for column in range(form.length)]
        """For each column, [poems, MOVES, the rest of the line]: what each move writes ahead."""
        heads = spellings[:, FIRST_WORD : FIRST_WORD + MAX_WORDS, 0]
        self.drafts = tensor(np.column_stack([fixed, starts, [plan.rhyme for plan in plans], heads])).unsqueeze(1)
        self.places = _places(form, bias.device)
        spellings = spellings[:, :SPECIALS]
        sizes = (spellings != PAD).sum(2)
        self.word_sizes = tensor(sizes).unsqueeze(1)
        self.word_tails = tensor(np.take_along_axis(spellings, np.maximum(sizes - 1, 0)[..., None], 2)).mT
        self.word_columns = {form.length - size for size in sizes.flat if size}

        inner, end = (tensor(closed) for closed in _closed(plans, masks))
        bias[:, :SPECIALS] = WORD_BONUS * self.word_sizes[:, 0]
        self.doubling = (masks.doubling_bias - bias.clamp(min=0)).unsqueeze(1)
        """Takes a favoured character's bonus back the second time, or lines would fill with doubles."""
        self.inner_bias = bias.masked_fill(inner, -torch.inf).unsqueeze(1)
        self.end_bias = bias.masked_fill(end, -torch.inf).unsqueeze(1)
        self.avoided = [tensor(part) for part in _avoided(plans, vocabulary, form.length)]

    def restrict(self, scores: Tensor, position: int) -> tuple[Tensor, Tensor, Tensor]:
        """Close what the drafts forbid in log-probabilities [poems, beams, vocabulary], in place.

        The first columns become the scores of the moves that are not a free choice. Returns what is still to be
        added: a bias for each poem, and a table of biases with the row of it for each hypothesis.
        """
        drafts, size, column = self.drafts, self.form.size, position % self.form.length
        places = self.places[position]
        if self.avoided:
            self._close_avoided(scores, drafts.narrow(2, position - column, self.form.length), column)
        move_scores = scores.gather(2, drafts.index_select(2, places.moves))
        if column in self.word_columns:  # a keyword that would end the line must have the rhyme
            mismatch = self.masks.rhyme_bias[drafts.narrow(2, size + 1, 1), self.word_tails]
            move_scores += torch.where(self.word_sizes == self.form.length - column, mismatch, 0)
        if places.may_double:
            before = drafts.narrow(2, position - 1, 1)
            scores.scatter_add_(2, before, self.doubling.expand_as(scores).gather(2, before))
        scores.scatter_(2, drafts.index_select(2, places.used), -torch.inf)
        scores[..., :SPECIALS] = move_scores
        ends_line = column == self.form.length - 1
        if ends_line:
            scores += torch.embedding(self.masks.rhyme_bias, drafts.select(2, size + 1))
        open_moves = self.open_moves.take(drafts.select(2, size))
        return self.end_bias if ends_line else self.inner_bias, self.masks.move_bias, open_moves

    def _close_avoided(self, scores: Tensor, line: Tensor, column: int) -> None:
        """Close each character that would complete an avoided word, with what is written or fixed around it."""
        surroundings, tokens = self.avoided
        length = self.form.length
        window = torch.nn.functional.pad(line, (length - 1, length - 1))[..., column : column + 2 * length - 1]
        matches = ((window.unsqueeze(2) == surroundings) | (surroundings == PAD)).all(3)
        scores.scatter_(2, tokens * matches, -torch.inf)

    def advance(self, parents: Tensor, columns: Tensor, position: int) -> Tensor:
        """Make a hypothesis of each score column and parent [poems, candidates]. Returns their new characters."""
        size, column = self.form.size, position % self.form.length
        self.drafts = drafts = follow(self.drafts, parents)
        moves = self.masks.move_of.take(columns)
        drafts.narrow(2, position, self.form.length - column).clamp_min_(follow(self.spellings[column], moves))
        # A free choice finds its place open, and a move's column is below every character.
        tokens, states = drafts.select(2, position).clamp_min_(columns), drafts.select(2, size)
        torch.take(self.moves, moves.add_(states, alpha=MOVES), out=states)
        if column == self.form.length - 1:
            rhymes = drafts.select(2, size + 1)
            rhymes.copy_(torch.where(rhymes == OPEN_RHYME, self.masks.rhyme_of.take(tokens), rhymes))
        return tokens

    def is_copy(self, position: int) -> Tensor:
        """Whether each hypothesis has completed a line of the corpus. A line that the caller fixed whole is theirs."""
        line, length = position // self.form.length, self.form.length
        lines = self.drafts.narrow(2, line * length, length)
        return self.copies.holds(lines) & (lines != PAD).all(2) & self.written_lines[:, line : line + 1]

    def keep(self, hypotheses: Tensor) -> None:
        self.drafts = follow(self.drafts, hypotheses)


class _Places(NamedTuple):
    """Where in a draft one position looks."""

    moves: Tensor
    """The character of each move that is not a free choice."""
    used: Tensor
    """The characters that it may not repeat."""
    may_double: bool
    """Whether the character before is left out of those, for words like 萧萧."""


@cache
def _places(form: Form, device: torch.device) -> list[_Places]:
    places = []
    for position in range(form.size):
        may_double = position % form.length not in (0, *pauses(form.length))
        used = [place for place in range(form.size) if not (may_double and place == position - 1)]
        moves = [position, *range(form.size + 2, form.size + 2 + MAX_WORDS)]
        places.append(_Places(torch.tensor(moves, device=device), torch.tensor(used, device=device), may_double))
    return places


def _joined(tables: Sequence[np.ndarray]) -> tuple[np.ndarray, list[int]]:
    """One table for the batch, holding each distinct automaton once, and each plan's first state in it."""
    offsets: dict[int, int] = {}
    parts, total = [], 0
    for table in tables:
        if id(table) not in offsets:
            offsets[id(table)] = total
            parts.append(np.where(table == DEAD, DEAD, table + total))
            total += len(table)
    return np.concatenate(parts), [offsets[id(table)] + len(table) - 1 for table in tables]


def _closed(plans: Sequence[Plan], masks: BookMasks) -> tuple[np.ndarray, np.ndarray]:
    """[poems, vocabulary] tokens closed inside a line, and at its end."""
    inner = np.zeros((len(plans), len(masks.level)), dtype=bool)
    end = inner.copy()
    for row, plan in enumerate(plans):
        if plan.rhyme == OPEN_RHYME:
            end[row] = plan.scarce[masks.first_rhyme] & masks.level
        elif plan.scarce[plan.rhyme]:
            inner[row] = masks.members[plan.rhyme]
        banned = plan.banned[plan.banned >= SPECIALS]
        inner[row, banned] = end[row, banned] = True
    return inner, end


def _avoided(plans: Sequence[Plan], vocabulary: Vocabulary, length: int) -> tuple[np.ndarray, ...]:
    """For each character of each avoided word: its surroundings [poems, 1, rules, window] and its token."""
    words = [[vocabulary.encode(word) for word in plan.demands.avoid if 1 < len(word) <= length] for plan in plans]
    rules = max(sum(map(len, own)) for own in words)
    if not rules:
        return ()
    surroundings = np.zeros((len(plans), 1, rules, 2 * length - 1), dtype=np.int64)
    for row, own in enumerate(words):
        for rule, (word, offset) in enumerate((w, o) for w in own for o in range(len(w))):
            surroundings[row, 0, rule, length - 1 - offset :][: len(word)] = word
    tokens = surroundings[..., length - 1].copy()
    surroundings[..., length - 1] = PAD
    return surroundings, tokens
