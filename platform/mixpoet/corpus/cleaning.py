"""From records to verse of regular shape, each poem once."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mixpoet.corpus.records import Record
from mixpoet.text.normalise import HAN, han_runs, normalise

_NOTE = re.compile(r"\([^()]*\)|〖[^〖〗]*〗")
_LOST = re.compile(r"[□○■�\ue000-\uf8ff]|\{[^{}]*\}")
_SUPPLIED = re.compile(r"[\[\]〔〕「」『』“”‘’\"']")
_FOREIGN = re.compile(rf"[^\W{HAN}]|[()《》]")
_SERMON = re.compile("偈|颂古|拈古|颂.{1,4}首|金丹|悟真|丹诀|真赞|自赞|禅师赞")


class Verse(NamedTuple):
    record: Record
    lines: list[str]


@dataclass(frozen=True, slots=True)
class Dropped:
    origin: str
    reason: str
    text: str


def clean(records: Iterable[Record], dropped: list[Dropped]) -> Iterator[Verse]:
    """Yield the poems to keep, and append the others to `dropped`."""
    owners: dict[str, int] = {}
    for number, record in enumerate(records):
        text, notes = normalise(record.text), 1
        while notes:
            text, notes = _NOTE.subn("", text)
        lines = han_runs(_SUPPLIED.sub("", text))
        record.title, record.author = normalise(record.title), normalise(record.author)
        reason = record.flaw or _flaw(text, lines) or _repetition(lines, owners)
        if not reason and record.dynasty and _SERMON.search(record.title):
            reason = "doctrinal verse"
        if reason:
            dropped.append(Dropped(record.origin, reason, record.text))
        else:
            for line in lines:
                owners.setdefault(line, number)
            yield Verse(record, lines)


def _flaw(text: str, lines: list[str]) -> str | None:
    if not lines:
        return "no Chinese text"
    if _LOST.search(text):
        return "lost characters"
    if _FOREIGN.search(text):
        return "editorial notes, digits or letters in the text"
    if set(map(len, lines)) not in ({5}, {7}):
        return "lines are not all of 5 or all of 7 characters"
    if len(lines) < 4 or len(lines) % 2:
        return "fewer than 4 lines, or an odd number"
    return None


def _repetition(lines: list[str], owners: dict[str, int]) -> str | None:
    """The same poem stands under several titles and poets, often with a character or two changed."""
    known = [owners[line] for line in lines if line in owners]
    if len(known) == len(lines) and len(set(known)) == 1:
        return "duplicate"
    return "near duplicate: half of its lines are in earlier poems" if 2 * len(known) >= len(lines) else None
