"""Which rhymes a request leaves open."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixpoet.decoding.automaton import FREE
from mixpoet.decoding.demands import Demands
from mixpoet.decoding.masks import OPEN_RHYME, BookMasks
from mixpoet.errors import unsatisfiable
from mixpoet.prosody.books import Book
from mixpoet.prosody.forms import LEVEL, OBLIQUE, Form

_SPARE_WORDS = 12


class Rhyming(NamedTuple):
    rhyme: int
    first: str | None
    """The tone in which a fixed end of the first line is read."""
    first_rhymes: bool | None
    """Whether the first line must rhyme, must not, or may (None)."""


def is_scarce(supply: NDArray[np.int64], form: Form) -> NDArray[np.bool_]:
    """For each class. A scarce one's words are kept for the ends of lines, and the search never opens it by itself."""
    return supply < form.lines // 2 + _SPARE_WORDS


def _rhymes_of(char: str, book: Book) -> tuple[str, ...]:
    entry = book.entry(char)
    return entry.rhymes if entry else ()


def rhyme_options(demands: Demands, masks: BookMasks, supply: NDArray[np.int64]) -> list[Rhyming]:
    """The best first. `supply` is the number of words that each class has left."""
    length, book = demands.form.length, masks.book
    first, ends = demands.fixed[length - 1], demands.fixed[2 * length - 1 :: 2 * length]
    accepted, needs_first = _accepted_rhymes(demands, book)
    possible = [name for name in accepted or book.classes if supply[masks.numbers[name]] >= ends.count(FREE)]
    if not possible:
        raise unsatisfiable(f"too few rhyme words are left in {'、'.join(accepted) or 'any class'}", "rhyme")
    rhymes = [masks.numbers[name] for name in possible]
    if not accepted:  # leave it to the search; failing that, a keyword may have to be the rhyme word
        own = [masks.numbers[name] for word in demands.words for name in _rhymes_of(word[-1], book) if name in possible]
        rhymes = [int(supply[1:].argmax()) + 1 if is_scarce(supply, demands.form)[1:].all() else OPEN_RHYME, *own]
    if first == FREE:
        may = needs_first or None
        return [Rhyming(r, None, may if r == OPEN_RHYME or supply[r] > ends.count(FREE) else False) for r in rhymes]

    entry, own_names = book.entry(first), () if first in ends else _rhymes_of(first, book)
    names = [name for name in own_names if name in possible]
    names += [name for name in possible if any(book.are_neighbours(name, own) for own in own_names) and not needs_first]
    as_level = [Rhyming(masks.numbers[name], LEVEL, True) for name in dict.fromkeys(names)]
    can_be_oblique = (entry is None or entry.tone != LEVEL) and not needs_first
    as_oblique = [Rhyming(rhyme, OBLIQUE, False) for rhyme in rhymes if can_be_oblique]
    if not as_level and not as_oblique:
        wanted = "、".join(accepted) or "a class with enough words"
        raise unsatisfiable(f"{demands.place(length - 1)} must be a rhyme word of its own in {wanted}", demands.field)
    return as_level + as_oblique if entry and entry.usual == LEVEL else as_oblique + as_level


def _accepted_rhymes(demands: Demands, book: Book) -> tuple[tuple[str, ...], bool]:
    """The classes that the request and the fixed ends of even lines leave, which is () if they say nothing.

    Also whether the first line must rhyme: a quatrain needs that to end in a neighbouring class (孤雁入群).
    """
    accepted, form, seen = demands.rhymes, demands.form, set()
    for position in range(2 * form.length - 1, form.size, 2 * form.length):
        if (char := demands.fixed[position]) == FREE:
            continue
        own = _rhymes_of(char, book)
        near = tuple(name for name in accepted if any(book.are_neighbours(name, other) for other in own))
        if not own:
            problem = f"has no level rhyme in {book.name}"
        elif char in seen:
            problem = "repeats a rhyme word"
        elif shared := tuple(name for name in own if not accepted or name in accepted):
            accepted = shared
            seen.add(char)
            continue
        elif near and position == form.size - 1:
            return near, form.lines == 4
        else:
            problem = f"rhymes in {'、'.join(own)}, not in {'、'.join(accepted)}"
        raise unsatisfiable(f"{demands.place(position)} must rhyme, but {problem}", demands.field)
    return accepted, False
