"""The rules of regulated verse, as data. The checker and the search's masks both read them from here."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import NamedTuple

LEVEL, OBLIQUE, EITHER = "P", "Z", "x"
TONE_MARKS = {LEVEL: "平", OBLIQUE: "仄", EITHER: "中"}
AS_MARKS = str.maketrans(TONE_MARKS)


@dataclass(frozen=True)
class Form:
    name: str
    lines: int
    length: int

    @property
    def size(self) -> int:
        return self.lines * self.length

    def cut(self, text: str) -> list[str]:
        return [text[start : start + self.length] for start in range(0, self.size, self.length)]


FORMS = {
    form.name: form for form in (Form("jueju5", 4, 5), Form("jueju7", 4, 7), Form("lushi5", 8, 5), Form("lushi7", 8, 7))
}
FORM_OF_SHAPE = {(form.lines, form.length): form for form in FORMS.values()}


class Standing(IntEnum):
    """How the textbooks regard a line's shape."""

    USUAL = 0
    NEEDS_RESCUE = 1
    DISPUTED = 2
    FAULT = 3


class Shape(NamedTuple):
    tones: str
    standing: Standing = Standing.USUAL
    name: str = ""


# The four kinds of line, by their last five tones. The first shape of each is the plain one.
_SHAPES = {
    "a": (Shape("xZPPZ"), Shape("xZZPZ", name="小拗"), Shape("xZxZZ", Standing.NEEDS_RESCUE, "大拗")),
    "b": (Shape("PPxZP"), Shape("ZPPZP", name="孤平自救"), Shape("ZPZZP", Standing.FAULT, "孤平")),
    "c": (
        Shape("xPPZZ"),
        Shape("PPZPZ", name="特拗"),
        Shape("PPZZZ", Standing.DISPUTED, "三仄尾"),
        Shape("ZPZPZ", Standing.DISPUTED, "特拗"),
    ),
    "d": (Shape("xZZPP"), Shape("xZPPP", Standing.FAULT, "三平尾")),
}
KINDS = "abcd"
RHYMING_KINDS = "bd"
RESCUE = "xPPZP"
"""The end of the line after a 大拗."""


def opposite(tone: str) -> str:
    return LEVEL if tone == OBLIQUE else OBLIQUE


@cache
def shapes(kind: str, length: int) -> tuple[Shape, ...]:
    """A seven-character line is a five-character one behind a foot of the opposite tone."""
    if length == 5:
        return _SHAPES[kind]
    return tuple(shape._replace(tones=EITHER + opposite(shape.tones[1]) + shape.tones) for shape in _SHAPES[kind])


def next_kind(kind: str, line: int) -> str:
    """The kind that follows line number `line` (from 0): 对 within a couplet, 粘 between couplets."""
    if line % 2 == 0:
        return "b" if kind in "ad" else "d"
    return "c" if kind == "b" else "a"


def agree(tone: str, other: str) -> bool:
    return tone == other or EITHER in (tone, other)


def pauses(length: int) -> range:
    """The columns after a pause. A line reads 2 + 3, or 2 + 2 + 3."""
    return range(2, length - 2, 2)


def splits_foot(start: int, size: int, length: int) -> bool:
    """Whether a word would straddle the pauses of a line."""
    inside_a_foot = [pause - 1 for pause in pauses(length)]
    return size > 1 and (start in inside_a_foot or start + size in inside_a_foot)
