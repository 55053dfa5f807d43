"""A request's demands, resolved: what is fixed, where keywords may go, and which rhyme it has."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from mixpoet.decoding.automaton import FREE, Layout, Word, compile_layout, ends_on_rhyme, first_clash
from mixpoet.decoding.demands import Demands
from mixpoet.decoding.masks import OPEN_RHYME, BookMasks
from mixpoet.decoding.rhymes import is_scarce, rhyme_options
from mixpoet.errors import unsatisfiable
from mixpoet.prosody.books import get_book
from mixpoet.prosody.forms import EITHER, TONE_MARKS, Form, splits_foot
from mixpoet.text.vocabulary import Vocabulary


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
        return is_scarce(self.supply, self.demands.form)


class Planner:
    def __init__(self, masks: BookMasks, vocabulary: Vocabulary, is_copy: Callable[[str], bool]) -> None:
        self.masks, self.book, self.vocabulary, self.is_copy = masks, masks.book, vocabulary, is_copy

    def plan(self, demands: Demands) -> Plan:
        """The strictest plan that can be met. Raises the conflict if there is none."""
        taken = "".join(word for word in demands.avoid if len(word) == 1) + "".join(demands.words)
        banned = np.unique(self.vocabulary.encode(taken + demands.fixed))
        supply = self.masks.supply - self.masks.members[:, banned].sum(1)
        options, length = rhyme_options(demands, self.masks, supply), demands.form.length
        # Keywords go on the metre and reuse fixed characters (placement 0), on the metre (1), or anywhere (2).
        for lenient, placement, (rhyme, first, first_rhymes) in product((False, True), range(3), options):
            words = tuple(self._word(word, demands, supply, rhyme, placement) for word in demands.words)
            tones = self._fixed_tones(demands, lenient)
            tones = tones if first is None else tones[: length - 1] + first + tones[length:]
            moves = compile_layout(Layout(demands.form, tones, words, lenient, first_rhymes))
            if moves is not None:
                return Plan(demands, moves, rhyme, banned, supply)
        raise self._conflict(demands)

    def _fixed_tones(self, demands: Demands, lenient: bool) -> str:
        """A writer may mean either reading of a character, but the usual one is tried first."""

        def tone(char: str) -> str:
            entry = self.book.entry(char)
            return EITHER if entry is None else entry.tone if lenient else entry.usual

        return "".join([char if char == FREE else tone(char) for char in demands.fixed])

    def _word(self, word: str, demands: Demands, supply: NDArray[np.int64], rhyme: int, placement: int) -> Word:
        # A character that the book lacks (the 蝴 of 蝴蝶) goes by its Mandarin tone.
        entries = [self.book.entry(char) or get_book("xinyun").entry(char) for char in word]
        tones, last = "".join(entry.usual if entry else EITHER for entry in entries), self.book.entry(word[-1])
        own = [self.masks.numbers[name] for name in last.usual_rhymes] if last else []
        rhymes: bool | None = rhyme in own
        if rhyme == OPEN_RHYME:
            rhymes = None if own and not is_scarce(supply, demands.form)[own[0]] else False
        if any(other[-1] == word[-1] for other in demands.words[: demands.words.index(word)]):
            rhymes = False  # it could repeat the other keyword as a rhyme word
        starts = _starts(len(word), demands.form, on_the_metre=placement < 2)
        if demands.fixed.strip(FREE) or len(word) == demands.form.length:
            starts = frozenset(start for start in starts if self._fits(word, tones, start, demands))
            sharing = frozenset(start for start in starts if demands.fixed[start : start + len(word)].strip(FREE))
            starts = sharing if placement == 0 and sharing else starts
        return Word(tones, starts, rhymes)

    def _fits(self, word: str, tones: str, start: int, demands: Demands) -> bool:
        """Whether the word agrees with the fixed characters, repeats no rhyme word and completes no known line."""
        fixed, length, end = demands.fixed, demands.form.length, start + len(word)
        if any(own not in (FREE, char) for own, char in zip(fixed[start:end], word, strict=True)):
            return False
        if ends_on_rhyme(tones, start, length) and fixed[end - 1] == FREE and word[-1] in fixed[length - 1 :: length]:
            return False
        line = demands.form.cut(fixed[:start] + word + fixed[end:])[start // length]
        return FREE in line or not self.is_copy(line)

    def _conflict(self, demands: Demands) -> Exception:
        tones = self._fixed_tones(demands, lenient=True)
        position = first_clash(Layout(demands.form, tones, lenient=True))
        if position is not None:
            message = f"no {demands.form.name} pattern admits the {TONE_MARKS[tones[position]]} tone of"
            return unsatisfiable(f"{message} {demands.place(position)}, given what is fixed before it", demands.field)
        if demands.words:
            return unsatisfiable(f"{'、'.join(demands.words)} fits nowhere in this poem", "keyword")
        return unsatisfiable("the tones of the first line and its rhyme cannot both be met", demands.field)


@lru_cache
def _starts(size: int, form: Form, on_the_metre: bool) -> frozenset[int]:
    columns = [c for c in range(form.length - size + 1) if not (on_the_metre and splits_foot(c, size, form.length))]
    return frozenset(line * form.length + column for line in range(form.lines) for column in columns)
