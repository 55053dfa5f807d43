"""The plans of a batch as tensors, and the state of every hypothesis under them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mixpoet.decoding.automaton import DEAD, FIRST_WORD, FREE, MAX_WORDS, MOVES
from mixpoet.decoding.copies import LineFilter
from mixpoet.decoding.masks import OPEN_RHYME, BookMasks
from mixpoet.decoding.plan import Plan
from mixpoet.models.prompt import follow
from mixpoet.prosody.forms import pauses
from mixpoet.text.vocabulary import PAD, SPECIALS, Vocabulary

WORD_BONUS = 2.0
"""Nats for each character of a keyword, so that hypotheses which put it off do not crowd out the rest."""


class Constraints:
    """A hypothesis is a row of `drafts`: its tokens, PAD where it is still open, then its state and its rhyme.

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
        self.drafts = tensor(np.column_stack([fixed, starts, [plan.rhyme for plan in plans]])).unsqueeze(1)

        words = [word for plan in plans for word in ("", *plan.demands.words, "", "")[:SPECIALS]]
        spellings = vocabulary.encode_padded(words, form.length).reshape(len(plans), SPECIALS, -1)
        sizes = (spellings != PAD).sum(2)
        self.spellings = tensor(np.pad(spellings, ((0, 0), (0, MOVES - SPECIALS), (0, 0))))
        self.word_heads = self.spellings[:, FIRST_WORD : FIRST_WORD + MAX_WORDS, 0].unsqueeze(1)
        self.word_sizes = tensor(sizes).unsqueeze(1)
        self.word_tails = tensor(np.take_along_axis(spellings, np.maximum(sizes - 1, 0)[..., None], 2)).mT
        self.word_columns = {form.length - size for size in sizes.flat if size}

        inner, end = (tensor(closed) for closed in _closed(plans, masks))
        bias[:, :SPECIALS] = WORD_BONUS * self.word_sizes[:, 0]
        self.doubling = -bias.clamp(min=0).unsqueeze(1)
        """Takes a favoured character's bonus back the second time, or lines would fill with doubles."""
        self.inner_bias = bias.masked_fill(inner, -torch.inf).unsqueeze(1)
        self.end_bias = bias.masked_fill(end, -torch.inf).unsqueeze(1)
        self.avoided = [tensor(part) for part in _avoided(plans, vocabulary, form.length)]

    def restrict(self, scores: Tensor, position: int) -> Tensor:
        """Close what the form forbids in log-probabilities [poems, beams, vocabulary], in place.

        The first columns become the scores of the moves that are not a free choice.
        """
        size, column = self.form.size, position % self.form.length
        beams = scores.size(1)
        text, states, rhymes = self.drafts[..., :size], self.drafts[..., size], self.drafts[..., size + 1]
        if self.avoided:
            self._close_avoided(scores, text[..., position - column : position - column + self.form.length], column)
        self.move_tokens = torch.cat([text[..., position : position + 1], self.word_heads.expand(-1, beams, -1)], 2)
        move_scores = scores.gather(2, self.move_tokens)
        if column in self.word_columns:  # a keyword that would end the line must have the rhyme
            mismatch = self.masks.rhyme_bias[rhymes.unsqueeze(2), self.word_tails]
            move_scores += torch.where(self.word_sizes == self.form.length - column, mismatch, 0)
        if column and column not in pauses(self.form.length):  # the character before may be doubled: 萧萧
            text, before = text.clone(), text[..., position - 1 : position]
            scores.scatter_add_(2, before, self.doubling.expand(-1, beams, -1).gather(2, before))
            text[..., position - 1 : position] = self.masks.unless_doubled.take(before)
        scores.scatter_(2, text, -torch.inf)
        scores[..., :SPECIALS] = move_scores
        scores += torch.embedding(self.masks.move_bias, self.open_moves.take(states))
        if column < self.form.length - 1:
            return scores.add_(self.inner_bias)
        return scores.add_(self.end_bias).add_(torch.embedding(self.masks.rhyme_bias, rhymes))

    def _close_avoided(self, scores: Tensor, line: Tensor, column: int) -> None:
        """Close each character that would complete an avoided word, with what is written or fixed around it."""
        surroundings, tokens = self.avoided
        length = self.form.length
        window = torch.nn.functional.pad(line, (length - 1, length - 1))[..., column : column + 2 * length - 1]
        matches = ((window.unsqueeze(2) == surroundings) | (surroundings == PAD)).all(3)
        scores.scatter_(2, tokens * matches, -torch.inf)

    def tokens(self, parents: Tensor, columns: Tensor) -> Tensor:
        """The characters that score columns [poems, candidates] stand for."""
        moves = self.move_tokens.flatten(1).gather(1, columns.clamp(max=SPECIALS - 1).add_(parents, alpha=SPECIALS))
        return torch.where(columns < SPECIALS, moves, columns)

    def is_copy(self, parents: Tensor, tokens: Tensor, position: int) -> Tensor:
        """Whether each candidate completes a line of the corpus. A line that the caller fixed whole is theirs."""
        line, column = divmod(position, self.form.length)
        lines = follow(self.drafts.narrow(2, position - column, self.form.length), parents)
        lines[..., column] = tokens
        return self.copies.holds(lines) & (lines != PAD).all(2) & self.written_lines[:, line : line + 1]

    def advance(self, parents: Tensor, columns: Tensor, tokens: Tensor, position: int) -> None:
        size, room = self.form.size, self.form.length - position % self.form.length
        drafts, moves = follow(self.drafts, parents), self.masks.move_of.take(columns)
        ahead = drafts[..., position : position + room]
        torch.maximum(ahead, follow(self.spellings[..., :room], moves), out=ahead)
        drafts[..., position] = tokens
        drafts[..., size] = self.moves.take(moves.add_(drafts[..., size], alpha=MOVES))
        if room == 1:
            rhymes = drafts[..., size + 1]
            drafts[..., size + 1] = torch.where(rhymes == OPEN_RHYME, self.masks.rhyme_of.take(tokens), rhymes)
        self.drafts = drafts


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
