"""A poem as its source gives it, and the reader of the default corpus."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mixpoet.corpus.download import AUTHORS_FILE, POEM_FILES
from mixpoet.text.normalise import normalise

_DIGITS = str.maketrans("○〇一二三四五六七八九", "00123456789")
_YEARS = re.compile(r"[^，。]{0,12}?（([0-9]{3,4}|？)？?～([0-9]{3,4}|？)")

Years = tuple[int | None, int | None]


@dataclass(slots=True)
class Record:
    origin: str
    """The file and the row, for the report."""
    text: str
    title: str = ""
    author: str = ""
    dynasty: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    flaw: str = ""
    """Why the row cannot be used, if it cannot."""


def read_default(folder: Path) -> Iterator[Record]:
    for name in POEM_FILES:
        dynasty = name.split(".")[1]
        for row, poem in enumerate(json.loads((folder / name).read_bytes()), 1):
            yield Record(f"{name}:{row}", "".join(poem["paragraphs"]), poem["title"], poem["author"], dynasty)


def song_years(folder: Path) -> dict[str, Years]:
    """Birth and death of the Song poets, from their biographies. Namesakes are left out."""
    years: dict[str, Years] = {}
    seen = set()
    for author in json.loads((folder / AUTHORS_FILE).read_bytes()):
        name = normalise(author["name"])
        if name in seen:
            years.pop(name, None)
        elif match := _YEARS.match(author["desc"][:60].translate(_DIGITS)):
            born, died = (int(year) if year.isdigit() else None for year in match.groups())
            years[name] = born, died
        seen.add(name)
    return years
