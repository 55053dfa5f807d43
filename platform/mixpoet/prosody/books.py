"""The three rhyme books: which tone and which rhyme a character has.

`readings.tsv` is written by `scripts/build_readings.py`.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from mixpoet.errors import BadInput
from mixpoet.prosody.forms import EITHER, LEVEL, OBLIQUE

_NUMERALS = [
    "一",
    "二",
    "三",
    "四",
    "五",
    "六",
    "七",
    "八",
    "九",
    "十",
    "十一",
    "十二",
    "十三",
    "十四",
    "十五",
    "十六",
]


def _numbered(heads: str) -> tuple[str, ...]:
    return tuple(numeral + head for numeral, head in zip(_NUMERALS, heads, strict=False))


PINGSHUI = _numbered("东冬江支微鱼虞齐佳灰真文元寒删") + _numbered("先萧肴豪歌麻阳庚青蒸尤侵覃盐咸")
_NEIGHBOURS = ("东冬", "江阳", "支微齐", "鱼虞", "佳灰", "真文元", "元寒删先", "萧肴豪", "庚青蒸", "覃盐咸")

# Finals by class, in the books' order. "-i" is the vowel of zhi and zi, "v" is ü.
_XINYUN = "a ia ua|o e uo|ie ve|ai uai|ei ui|ao iao|ou iu|an ian uan van|en in un vn|ang iang uang|eng ing ueng ong iong|i er v|-i|u"  # noqa: E501
_TONGYUN = "a ia ua|o uo|e ie ve|i -i|u|v|ai uai|ei ui|ao iao|ou iu|an ian uan van|en in un vn|ang iang uang|eng ing ueng|ong iong|er"  # noqa: E501
_RESPELLINGS = (
    ("^(zh|ch|sh|[rzcs])i$", "-i"),
    ("^[jqxy]u", "v"),
    ("^(zh|ch|sh|[bpmfdtnlgkhjqxrzcs])", ""),
    ("^yi?", "i"),
    ("^wu?", "u"),
    ("^iou$", "iu"),
    ("^ue([in])$", r"u\1"),
)


class Entry(NamedTuple):
    """A character in one book. Rhyme classes are level ones, the commonest first."""

    tone: str
    """LEVEL, OBLIQUE, or EITHER if the book lists both."""
    usual: str
    rhymes: tuple[str, ...]
    usual_rhymes: tuple[str, ...]
    """The classes in which poets do rhyme it. The search uses no others."""


@dataclass(frozen=True, eq=False)
class Book:
    name: str
    classes: tuple[str, ...]
    entry: Callable[[str], Entry | None]
    neighbours: tuple[str, ...] = ()

    def are_neighbours(self, one: str, other: str) -> bool:
        return any(one[-1] in group and other[-1] in group for group in self.neighbours)


@cache
def _rows() -> dict[str, str]:
    return {row[0]: row for row in files(__package__).joinpath("readings.tsv").read_text("utf-8").splitlines()}


@cache
def mandarin(char: str) -> tuple[str, ...]:
    """Pinyin readings, the one usual in verse first."""
    row = _rows().get(char)
    return tuple(row.split("\t")[5].split()) if row else ()


@cache
def syllable(reading: str) -> tuple[str, str]:
    """The tone and the final of a pinyin syllable."""
    letters = unicodedata.normalize("NFD", reading).replace("u\u0308", "v")
    tone = LEVEL if "\u0304" in letters or "\u0301" in letters else OBLIQUE
    final = re.sub("[^a-z]", "", letters)
    for pattern, replacement in _RESPELLINGS:
        final = re.sub(pattern, replacement, final)
    return tone, final


@cache
def final_of(char: str) -> str:
    """What the ear hears as a character's rhyme today: its final without the glide."""
    return re.sub("^[iuv](?=[aeo])", "", syllable(mandarin(char)[0])[1]) if mandarin(char) else ""


def _pingshui() -> Book:
    by_head = {name[-1]: name for name in PINGSHUI}

    def entry(char: str) -> Entry | None:
        _, tone, usual, rhymes, usual_rhymes, _ = _rows().get(char, "\t" * 5).split("\t")
        if not tone:
            return None
        return Entry(tone, usual, tuple(by_head[h] for h in rhymes), tuple(by_head[h] for h in usual_rhymes))

    return Book("pingshui", PINGSHUI, cache(entry), _NEIGHBOURS)


def _modern(name: str, heads: str, finals: str) -> Book:
    classes = _numbered(heads)
    by_final = {f: rhyme for rhyme, group in zip(classes, finals.split("|"), strict=True) for f in group.split()}

    def entry(char: str) -> Entry | None:
        sounds = [sound for sound in map(syllable, mandarin(char)) if sound[1] in by_final]
        if not sounds:
            return None
        usual = sounds[0][0]
        rhymes = tuple(dict.fromkeys(by_final[final] for tone, final in sounds if tone == LEVEL))
        tone = usual if all(tone == usual for tone, _ in sounds) else EITHER
        return Entry(tone, usual, rhymes, rhymes[:1] if usual == LEVEL else ())

    return Book(name, classes, cache(entry))


@cache
def get_book(name: str) -> Book:
    if name == "pingshui":
        return _pingshui()
    if name == "xinyun":
        return _modern(name, "麻波皆开微豪尤寒文唐庚齐支姑", _XINYUN)
    if name == "tongyun":
        return _modern(name, "啊喔鹅衣乌迂哀欸熬欧安恩昂英雍儿", _TONGYUN)
    raise BadInput(f"unknown book {name!r}; choose pingshui, xinyun or tongyun", "book")


@cache
def pinyin(char: str, tone: str) -> str:
    """The reading to show for a character that stands in `tone`."""
    readings = mandarin(char) or ("?",)
    entry = get_book("pingshui").entry(char)
    if entry is None or entry.tone != EITHER:
        return readings[0]
    return next((reading for reading in readings if syllable(reading)[0] == tone), readings[0])
