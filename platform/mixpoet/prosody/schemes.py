"""Rhyme schemes, and the checker of verse that follows them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from string import ascii_letters

from mixpoet.errors import BadInput
from mixpoet.prosody.checker import Finding
from mixpoet.prosody.sounds import Sounds
from mixpoet.text.language import Language
from mixpoet.text.prose import words_of

MAX_LINES = 48
UNRHYMED = "X"
_NAMED = {"SONNET": "ABBA ABBA CDC DCD", "LIMERICK": "AABBA"}


def read_scheme(text: str) -> list[str]:
    """The stanzas of `ABAB CDCD`, a letter a line."""
    text = text.strip().upper()
    stanzas = _NAMED.get(text, text).replace("/", " ").replace(",", " ").replace("-", " ").split()
    if all(len(stanza) == 1 for stanza in stanzas):  # A-B-A-B
        stanzas = ["".join(stanzas)]
    letters = "".join(stanzas)
    if not (letters.isascii() and letters.isalpha()):
        raise BadInput(f"{text!r} is neither `sonnet` nor a letter for each line, as in ABAB CDCD", "scheme")
    if len(letters) > MAX_LINES:
        raise BadInput(f"it has {len(letters)} lines, and the limit is {MAX_LINES}", "scheme")
    return stanzas


def rhyme_groups(stanzas: Iterable[str]) -> list[int]:
    """For each line, the first line that it must rhyme with. That is itself, for an X."""
    letters = "".join(stanzas)
    return [line if letter == UNRHYMED else letters.index(letter) for line, letter in enumerate(letters)]


@dataclass(frozen=True)
class SchemeVerdict:
    ok: bool
    language: str
    title: str
    lines: list[str]
    scheme: str
    """As found, with a space between stanzas."""
    keys: list[str]
    """Each line's rhyme, in IPA."""
    syllables: list[int]
    faults: list[Finding]
    warnings: list[Finding]


def stanzas_of(text: str) -> tuple[str, list[list[str]]]:
    """The title, which is a line alone above the poem, and the stanzas. Slashes may stand for line breaks."""
    rows = text.strip().splitlines()
    rows = [row.strip() for row in (rows if len(rows) > 1 else text.split("/"))]
    stanzas = [list(group) for filled, group in groupby(rows, lambda row: bool(words_of(row))) if filled]
    has_title = len(stanzas) > 1 and len(stanzas[0]) == 1 and len(stanzas[1]) > 1
    return (stanzas[0][0], stanzas[1:]) if has_title else ("", stanzas)


def check_scheme(text: str, sounds: Sounds, language: Language, scheme: str = "") -> SchemeVerdict:
    title, stanzas = stanzas_of(text)
    lines = [line for stanza in stanzas for line in stanza]
    if len(lines) > MAX_LINES:
        raise BadInput(f"one poem may have at most {MAX_LINES} lines; part poems by blank lines", "text")
    words = [words_of(line) for line in lines]
    ends = [own[-1] for own in words]
    keys = [sounds[end].key for end in ends]
    faults = [*_kin_rhymes(ends, keys, sounds), *_departures(ends, keys, scheme)]
    warnings = [
        _finding("dangling", line, f"the line ends on {end}")
        for line, end in enumerate(ends)
        if end.lower() in (*language.dangling, *language.openers)
    ] + [
        _finding("unknown word", line, f"the sound of {end} is guessed from its spelling")
        for line, end in enumerate(ends)
        if end.lower() not in sounds.known and end not in sounds.known
    ]
    letters = iter([ascii_letters.swapcase()[list(dict.fromkeys(keys)).index(key)] for key in keys])
    found = " ".join("".join(next(letters) for _ in stanza) for stanza in stanzas)
    syllables = [sum(sounds[word].syllables for word in own) for own in words]
    return SchemeVerdict(not faults, language.name, title, lines, found, keys, syllables, faults, warnings)


def _finding(rule: str, line: int | None, message: str) -> Finding:
    return Finding(rule=rule, message=message, line=None if line is None else line + 1)


def _kin_rhymes(ends: list[str], keys: list[str], sounds: Sounds) -> Iterator[Finding]:
    first: dict[tuple[str, str], int] = {}
    for line, end in enumerate(ends):
        if (other := first.setdefault((keys[line], sounds.head(end)), line)) != line:
            yield _finding("same word", line, f"{end} and {ends[other]} are one word or its compounds, and no rhyme")


def _departures(ends: list[str], keys: list[str], scheme: str) -> Iterator[Finding]:
    if not scheme:
        if len(set(keys)) == len(keys):
            yield _finding("no rhyme", None, "no two lines rhyme")
    elif len(groups := rhyme_groups(read_scheme(scheme))) != len(keys):
        yield _finding("length", None, f"the scheme has {len(groups)} lines, and the poem {len(keys)}")
    else:
        for line, first in enumerate(groups):
            if keys[line] != keys[first]:
                yield _finding("no rhyme", line, f"{ends[line]} does not rhyme with {ends[first]}")
