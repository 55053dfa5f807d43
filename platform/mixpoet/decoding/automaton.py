"""A form's rules and a request's fixed parts, compiled to a table of moves with no dead end.

A state is a place in the poem, the line shapes still open there, and the keywords placed so far. Only
states from which a valid poem can be finished are kept, so the search never has to back up.
"""

from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixpoet.prosody import forms
from mixpoet.prosody.forms import EITHER, LEVEL, OBLIQUE, Form, Standing

# The moves. The first three stand in the score columns of the special tokens, which are never written.
FORCED, FIRST_WORD, SECOND_WORD, LEVEL_MOVE, OBLIQUE_MOVE = range(5)
MOVES = 5
MAX_WORDS = 2
FREE = "_"
DEAD = 0
"""The state with no moves. The search starts in the last state."""


class Word(NamedTuple):
    tones: str
    starts: frozenset[int]
    """The positions in the poem where it may begin."""
    rhymes: bool | None
    """Whether it may stand in a rhyme's place. None: only if the rhyme turns out to be its own."""


class Layout(NamedTuple):
    form: Form
    tones: str
    """For each position FREE, or the tone of the character that is fixed there."""
    words: tuple[Word, ...] = ()
    lenient: bool = False
    """Admit every shape that the checker does, not only the usual ones."""
    first_rhymes: bool | None = None
    """Whether the first line must rhyme, must not, or may (None)."""


Open = frozenset[tuple[str, str, bool]]
"""The ways to finish the current line: its kind, its remaining tones, and whether the next must rescue it."""


@cache
def _lines(kind: str, length: int, lenient: bool, rescuing: bool) -> Open:
    worst = Standing.DISPUTED if lenient else Standing.USUAL
    return frozenset(
        (kind, "".join(tones), shape.standing == Standing.NEEDS_RESCUE)
        for shape in forms.shapes(kind, length)
        if shape.standing <= worst
        for tones in product(*(LEVEL + OBLIQUE if tone == EITHER else tone for tone in shape.tones))
        if not rescuing or all(map(forms.agree, tones[-5:], forms.RESCUE))
    )


@cache
def _after(ways: Open, tone: str, position: int, length: int, lenient: bool) -> Open:
    left = frozenset((kind, tones[1:], owed) for kind, tones, owed in ways if forms.agree(tone, tones[0]))
    line, column = divmod(position, length)
    if column < length - 1:
        return left
    return frozenset().union(*(_lines(forms.next_kind(kind, line), length, lenient, owed) for kind, _, owed in left))


def _opening(layout: Layout) -> Open:
    kinds = [kind for kind in forms.KINDS if layout.first_rhymes in (None, kind in forms.RHYMING_KINDS)]
    return frozenset().union(*(_lines(kind, layout.form.length, layout.lenient, False) for kind in kinds))


def first_clash(layout: Layout) -> int | None:
    """The first position whose fixed character no pattern admits, given those before it."""
    ways = _opening(layout)
    for position, tone in enumerate(layout.tones):
        ways = _after(ways, EITHER if tone == FREE else tone, position, layout.form.length, layout.lenient)
        if not ways:
            return position
    return None


@lru_cache(maxsize=2048)
def compile_layout(layout: Layout) -> NDArray[np.int64] | None:
    """[states, MOVES] successors, DEAD where a move is closed; None if no poem has this layout."""
    form, rows = layout.form, [[DEAD] * MOVES]

    @cache
    def state(position: int, ways: Open, unplaced: frozenset[int], pending: str) -> int:
        """`pending` holds the tones of the rest of a word that has begun."""
        if not ways or (position == form.size and unplaced):
            return DEAD
        row, sure = [DEAD] * MOVES, position == form.size

        def move(tone: str, unplaced: frozenset[int] = unplaced, pending: str = "") -> int:
            return state(position + 1, _after(ways, tone, position, form.length, layout.lenient), unplaced, pending)

        if pending:
            row[FORCED] = move(pending[0], pending=pending[1:])
        elif position < form.size and layout.tones[position] != FREE:
            row[FORCED] = move(layout.tones[position])
        elif position < form.size:
            row[LEVEL_MOVE], row[OBLIQUE_MOVE] = move(LEVEL), move(OBLIQUE)
        sure |= any(row)
        for index in () if pending else sorted(unplaced):
            word = layout.words[index]
            fits = word.rhymes if ends_on_rhyme(word.tones, position, form.length) else True
            if position in word.starts and fits is not False:
                row[FIRST_WORD + index] = move(word.tones[0], unplaced - {index}, word.tones[1:])
                sure |= bool(fits and row[FIRST_WORD + index])
        if not sure:
            return DEAD
        rows.append(row)
        return len(rows) - 1

    start = state(0, _opening(layout), frozenset(range(len(layout.words))), "")
    state.cache_clear()
    return np.array(rows) if start != DEAD else None


def ends_on_rhyme(tones: str, start: int, length: int) -> bool:
    """A line that ends on a level tone rhymes."""
    return tones[-1] == LEVEL and (start + len(tones)) % length == 0
