"""A request's hard constraints, resolved: what is fixed, where keywords may go, and which rhyme it has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from mixpoet.decoding.automaton import FREE, Layout, Word, compile_layout, first_clash
from mixpoet.decoding.masks import OPEN_RHYME, BookMasks
from mixpoet.errors import unsatisfiable
from mixpoet.prosody.forms import EITHER, LEVEL, OBLIQUE, TONE_MARKS, Form, splits_foot
from mixpoet.text.vocabulary import Vocabulary

_AMPLE = 12
"""Rhyme words beyond the need. A class with fewer is kept for the ends of lines, or not opened at all."""


@dataclass(frozen=True)
class Demands:
    """Normalised text. `fixed` has a character or FREE for each position."""

    form: Form
    fixed: str
    words: tuple[str, ...] = ()
    rhymes: tuple[str, ...] = ()
    """The classes that the caller accepts; all if empty."""
    avoid: tuple[str, ...] = ()
    field: str = "template"
    """The request's field to blame for `fixed`."""

    def place(self, position: int) -> str:
        line, column = divmod(position, self.form.length)
        return f"{self.fixed[position]} (line {line + 1}, character {column + 1})"


@dataclass(frozen=True)
class Plan:
    demands: Demands
    moves: NDArray[np.int64]
    rhyme: int
    banned: NDArray[np.int64]
    """Tokens that are never chosen freely."""
    supply: NDArray[np.int64]
    """[rhymes]: how many words each class has left."""

    @property
    def scarce(self) -> NDArray[np.bool_]:
        return self.supply < self.demands.form.lines // 2 + _AMPLE


def make_plan(demands: Demands, masks: BookMasks, vocabulary: Vocabulary) -> Plan:
    """The strictest plan that can be met. Raises the conflict if there is none."""
    taken = "".join(word for word in demands.avoid if len(word) == 1) + "".join(demands.words)
    banned = np.unique(vocabulary.encode(taken + demands.fixed))
    supply = masks.supply - masks.members[:, banned].sum(1)
    options = list(_rhyme_options(demands, masks, supply))
    for lenient, placement, (rhyme, first) in product((False, True), range(3), options):
        words = tuple(_word(word, demands, masks, supply, rhyme, placement) for word in demands.words)
        tones = _fixed_tones(demands, masks, lenient)
        if first is not None:
            tones = tones[: demands.form.length - 1] + first + tones[demands.form.length :]
        free_ends = demands.fixed[demands.form.length * 2 - 1 :: demands.form.length * 2].count(FREE)
        first_rhymes = first is not None or rhyme == OPEN_RHYME or supply[rhyme] > free_ends
        moves = compile_layout(Layout(demands.form, tones, words, lenient, bool(first_rhymes)))
        if moves is not None:
            return Plan(demands, moves, rhyme, banned, supply)
    raise _conflict(demands, masks)


def _fixed_tones(demands: Demands, masks: BookMasks, lenient: bool) -> str:
    """A writer may mean either reading of a character, but the usual one is tried first."""

    def tone(char: str) -> str:
        entry = masks.book.entry(char)
        return EITHER if entry is None else entry.tone if lenient else entry.usual

    return "".join([char if char == FREE else tone(char) for char in demands.fixed])


def _rhymes_of(char: str, masks: BookMasks) -> tuple[str, ...]:
    entry = masks.book.entry(char)
    return entry.rhymes if entry else ()


def _rhyme_options(demands: Demands, masks: BookMasks, supply: NDArray[np.int64]) -> Iterator[tuple[int, str | None]]:
    """Rhymes to try, the best first, each with the tone in which a fixed end of the first line is read."""
    length, book = demands.form.length, masks.book
    first = demands.fixed[length - 1]
    needed = demands.fixed[2 * length - 1 :: 2 * length].count(FREE)
    accepted = _accepted_rhymes(demands, masks)
    pinned = [name for name in accepted or book.classes if supply[masks.numbers[name]] >= needed]
    if not pinned:
        raise unsatisfiable(f"too few rhyme words are left in {'、'.join(accepted) or 'any class'}", "rhyme")
    unpinned = [masks.numbers[name] for name in pinned]
    if not accepted:  # leave it to the search; failing that, a keyword may have to be the rhyme word
        own = [masks.numbers[name] for word in demands.words for name in _rhymes_of(word[-1], masks) if name in pinned]
        ample = supply[1:].max() >= demands.form.lines // 2 + _AMPLE
        unpinned = [OPEN_RHYME if ample else int(supply[1:].argmax()) + 1, *own]
    if first == FREE:
        yield from ((rhyme, None) for rhyme in unpinned)
        return
    own_names, entry = _rhymes_of(first, masks), book.entry(first)
    if first in demands.fixed[2 * length - 1 :: 2 * length]:
        own_names = ()
    rhyming = [name for name in own_names if name in pinned]
    rhyming += [name for name in pinned if any(book.are_neighbours(name, own) for own in own_names)]
    as_level = [(masks.numbers[name], LEVEL) for name in dict.fromkeys(rhyming)]
    as_oblique = [(rhyme, OBLIQUE) for rhyme in unpinned] if entry is None or entry.tone != LEVEL else []
    if not as_level and not as_oblique:
        wanted = "、".join(accepted) or "any class with enough words"
        message = f"{demands.place(length - 1)} is level, so it must be a rhyme word of its own in {wanted}"
        raise unsatisfiable(message, demands.field)
    yield from as_level + as_oblique if entry and entry.usual == LEVEL else as_oblique + as_level


def _accepted_rhymes(demands: Demands, masks: BookMasks) -> Sequence[str]:
    """The classes that the request and the fixed ends of even lines leave; empty if they say nothing."""
    accepted, length, seen = demands.rhymes, demands.form.length, set()
    for position in range(2 * length - 1, demands.form.size, 2 * length):
        if (char := demands.fixed[position]) == FREE:
            continue
        own = _rhymes_of(char, masks)
        if not own:
            problem = f"has no level rhyme in {masks.book.name}"
        elif char in seen:
            problem = "repeats a rhyme word"
        elif accepted and not set(own) & set(accepted):
            problem = f"rhymes in {'、'.join(own)}, not in {'、'.join(accepted)}"
        else:
            accepted = tuple(name for name in own if not accepted or name in accepted)
            seen.add(char)
            continue
        raise unsatisfiable(f"{demands.place(position)} must rhyme, but {problem}", demands.field)
    return accepted


def _word(word: str, demands: Demands, masks: BookMasks, supply: NDArray[np.int64], rhyme: int, placement: int) -> Word:
    entries = [entry for char in word if (entry := masks.book.entry(char))]
    if len(entries) < len(word):
        return Word(EITHER, frozenset(), False)
    own = [masks.numbers[name] for name in entries[-1].usual_rhymes]
    rhymes: bool | None = rhyme in own
    if rhyme == OPEN_RHYME:
        rhymes = None if own and supply[own[0]] >= demands.form.lines // 2 + _AMPLE else False
    ends = demands.fixed[demands.form.length - 1 :: demands.form.length]
    if word[-1] in ends + "".join(other[-1] for other in demands.words[: demands.words.index(word)]):
        rhymes = False  # it could repeat a rhyme word
    starts = _starts(word, demands.fixed, demands.form, placement)
    return Word("".join(entry.usual for entry in entries), starts, rhymes)


def _starts(word: str, fixed: str, form: Form, placement: int) -> frozenset[int]:
    """Placement 0: on the metre, reusing fixed characters if it can. 1: on the metre. 2: anywhere."""
    starts = _starts_by_size(len(word), form, placement < 2)
    if fixed.count(FREE) == form.size:
        return starts
    starts = frozenset(s for s in starts if all(f in (FREE, c) for f, c in zip(fixed[s:], word, strict=False)))
    sharing = frozenset(s for s in starts if fixed[s : s + len(word)].strip(FREE))
    return sharing if placement == 0 and sharing else starts


@lru_cache
def _starts_by_size(size: int, form: Form, on_the_metre: bool) -> frozenset[int]:
    columns = [c for c in range(form.length - size + 1) if not (on_the_metre and splits_foot(c, size, form.length))]
    return frozenset(line * form.length + column for line in range(form.lines) for column in columns)


def _conflict(demands: Demands, masks: BookMasks) -> Exception:
    tones = _fixed_tones(demands, masks, lenient=True)
    position = first_clash(Layout(demands.form, tones, lenient=True))
    if position is not None:
        message = f"no {demands.form.name} pattern admits the {TONE_MARKS[tones[position]]} tone of"
        return unsatisfiable(f"{message} {demands.place(position)}, given what is fixed before it", demands.field)
    if demands.words:
        return unsatisfiable(f"{'、'.join(demands.words)} fits nowhere in this poem", "keyword")
    message = f"the tones need {demands.place(demands.form.length - 1)} to rhyme, and it cannot"
    return unsatisfiable(message, demands.field)
