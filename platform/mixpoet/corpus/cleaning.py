"""From records to verse of regular shape, each poem once."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from tqdm import tqdm

from mixpoet.corpus.records import Record
from mixpoet.corpus.repeats import repeated_lines
from mixpoet.text.normalise import HAN, han_runs, normalise

_NOTE = re.compile(r"\([^()]*\)|〖[^〖〗]*〗")
_LOST = re.compile(r"[□○■�\ue000-\uf8ff]|\{[^{}]*\}")
_SUPPLIED = re.compile(r"[\[\]〔〕「」『』“”‘’\"']")
_FOREIGN = re.compile(rf"[^\W{HAN}]|[()《》]")
_SERMON = re.compile("偈|颂古|拈古|颂.{1,4}首|金丹|悟真|丹诀|真赞|自赞|禅师赞")
_name = lru_cache(100_000)(normalise)


@dataclass(frozen=True, slots=True)
class Dropped:
    origin: str
    reason: str
    text: str


def clean(records: Iterable[Record]) -> tuple[list[Record], list[Dropped]]:
    """The poems to keep, whose `text` has become their lines joined by `|`; and the others. Both keep their order."""
    records = [_normalised(record) for record in tqdm(records, desc="Cleaning", unit="poem", leave=False, delay=1)]
    sound = [record for record in records if not record.flaw]
    owners: dict[str, int] = {}
    for number, shared in repeated_lines([record.text for record in sound]):
        record = sound[number]
        record.flaw = _repetition([owners[line] for line in shared if line in owners], record.text.count("|") + 1)
        if not (record.flaw or _is_sermon(record)):
            for line in shared:
                owners.setdefault(line, number)
    for record in sound:
        record.flaw = record.flaw or ("doctrinal verse" if _is_sermon(record) else "")
    dropped = [Dropped(record.origin, record.flaw, record.text) for record in records if record.flaw]
    return [record for record in sound if not record.flaw], dropped


def _normalised(record: Record) -> Record:
    """In place, since a large corpus has no room for two of each."""
    text, notes = normalise(record.text), 1
    while notes:
        text, notes = _NOTE.subn("", text)
    lines = han_runs(_SUPPLIED.sub("", text))
    record.title, record.author = normalise(record.title), _name(record.author)
    record.flaw = record.flaw or _flaw(text, lines) or ""
    record.text = record.text if record.flaw else "|".join(lines)
    return record


def _is_sermon(record: Record) -> bool:
    return bool(record.dynasty and _SERMON.search(record.title))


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


def _repetition(known: list[int], lines: int) -> str:
    """The same poem stands under several titles and poets, often with a character or two changed.

    `known` is the earlier poem that has it, for each line that one has.
    """
    if len(known) == lines and len(set(known)) == 1:
        return "duplicate"
    return "near duplicate: half of its lines are in earlier poems" if 2 * len(known) >= lines else ""
