"""Prose as tokens: words, the comma, and the marks that close a sentence."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator

CLOSERS = (".", "?", "!", ";", ":")
COMMA = ","
UNKNOWN, NAME = "<unk>", "<name>"
RESERVED = (*CLOSERS, COMMA, UNKNOWN, NAME)
"""The first tokens of every prose vocabulary."""

_WORD = r"(?:(?<!\w)'(?=[a-z]{1,2}\b))?[^\W_]+(?:['-][^\W_]+)*"
_WORDS = re.compile(_WORD)
_TOKENS = re.compile(rf"{_WORD}|[.?!;:,]|--|[—–―()]")
_PAUSES = {"--", "—", "–", "―", "(", ")", COMMA}
_APOSTROPHES = str.maketrans("’ʼ", "''", "\u00ad\ufeff\u200b")
_CLOSED = re.compile(r"[.?!…][\W_]*$")
_WRAPPED = range(40, 121)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_APOSTROPHES)


def words_of(text: str) -> list[str]:
    return _WORDS.findall(_plain(text))


def paragraphs(lines: Iterable[str]) -> Iterator[str]:
    """Of a file with one paragraph a line, and alike of one whose lines are wrapped."""
    held: list[str] = []
    for line in map(str.strip, lines):
        runs_on = held and (line[:1].islower() or (len(held[-1]) in _WRAPPED and not _CLOSED.search(held[-1])))
        if held and not (line and runs_on):
            yield " ".join(held)
            held = []
        held += [line] if line else []
    if held:
        yield " ".join(held)


def sentences(paragraph: str, abbreviations: Container[str]) -> Iterator[list[str]]:
    """Each ends in one of `CLOSERS`. Quotation marks go, and dashes and brackets become commas."""
    sentence: list[str] = []
    mark = ""
    for token in _TOKENS.findall(_plain(paragraph)):
        if token in _PAUSES:
            mark = mark or COMMA
        elif token in CLOSERS:
            last = sentence[-1] if sentence else ""
            if token != "." or not (
                last.lower() in abbreviations or (len(last) == 1 and last.isupper() and last != "I")
            ):
                mark = mark if mark in CLOSERS else token
        else:
            # A small letter after . ? or ! goes on with the sentence: "Kom!" riep hij.
            if sentence and (mark == COMMA or (mark in CLOSERS[:3] and token[0].islower())):
                sentence.append(COMMA)
            elif sentence and mark:
                yield [*sentence, mark]
                sentence = []
            sentence.append(token)
            mark = ""
    if sentence:
        yield [*sentence, mark if mark in CLOSERS else "."]
