"""Poems as people paste them: any punctuation, one line or many, a title and an author above."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from mixpoet.errors import BadInput
from mixpoet.prosody.books import get_book
from mixpoet.prosody.checker import Verdict, check_lines
from mixpoet.prosody.forms import FORM_OF_SHAPE, FORMS
from mixpoet.text.normalise import han_runs, normalise

MAX_CHARACTERS = 2000
_MAX_HEADINGS = 3
_SHORTEST_LINE = 5
_TITLE_MARKS = re.compile(r"^\s*[《〈【](.*?)[》〉】]")
_ASIDES = re.compile(r"\([^()\n]*\)|\[[^\[\]\n]*\]|[\"'“”‘’「」『』]")


def _lines_of(rows: list[str]) -> list[str]:
    """Split at punctuation, and cut unpunctuated couplets and poems to length."""
    runs = [run for row in rows for run in han_runs(row)]
    if runs and max(map(len, runs)) == 1:  # a space after every character
        runs = [run for row in rows for run in han_runs(re.sub(r"\s", "", row))]
    total = sum(map(len, runs))
    for form in FORMS.values():
        if total == form.size and all(len(run) % form.length == 0 for run in runs):
            return form.cut("".join(runs))
    return runs


def _is_poem(lines: list[str]) -> bool:
    return len(set(map(len, lines))) == 1 and (len(lines), len(lines[0])) in FORM_OF_SHAPE


def _reads_as_verse(rows: list[str]) -> bool:
    """Two runs of a line's length are a couplet: ten lines are not a lüshi under a title."""
    lengths = [len(run) for row in rows for run in han_runs(row)]
    return max(lengths.count(5), lengths.count(7)) >= 2


def split_title(text: str) -> tuple[str, list[str]]:
    """The heading, if any, and the normalised lines of one poem."""
    text, titles = normalise(text), []
    if marked := _TITLE_MARKS.match(text):
        titles, text = [marked[1]], text[marked.end() :]
    rows = [row.strip() for row in _ASIDES.sub("", text).splitlines() if han_runs(row)]
    if len(rows) == 1 and not _is_poem(_lines_of(rows)):
        rows = han_runs(rows[0])
    for skipped in range(min(_MAX_HEADINGS + 1, len(rows))):
        lines = _lines_of(rows[skipped:])
        if _is_poem(lines) and not _reads_as_verse(rows[:skipped]):
            return " ".join(titles + rows[:skipped]), lines
    # No regular poem: set aside what can only be a heading, so that the fault is told of the verse.
    while len(_lines_of(rows)) not in (4, 8) and len(rows) > 1 and not _has_verse(rows[0]):
        titles.append(rows.pop(0))
    return " ".join(titles), _lines_of(rows)


def _has_verse(text: str) -> bool:
    return any(len(run) >= _SHORTEST_LINE for run in han_runs(text))


def check(text: str, book: str = "pingshui") -> Verdict:
    """Judge one poem's tones and rhyme under `book`: pingshui, xinyun or tongyun."""
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"one poem may have at most {MAX_CHARACTERS} characters; part poems by blank lines", "text")
    title, lines = split_title(text)
    return check_lines(lines, get_book(book), title)


def numbered_blocks(rows: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Poems parted by blank rows, each with the number of its first row.

    A block too short to be a poem (a title, a stray line) joins the next. A block of whole poems, one a
    row, is parted into them.
    """
    held: list[tuple[int, str]] = []
    lines = 0
    for filled, group in groupby(enumerate(map(str.strip, rows), 1), key=lambda row: bool(row[1])):
        if filled:
            block = list(group)
            held += block
            lines += _count_lines("\n".join(row for _, row in block))
        if lines >= 4:
            yield from _parted(held)
            held, lines = [], 0
    if held:
        yield from _parted(held)


def _count_lines(block: str) -> int:
    runs = han_runs(block)
    if runs and max(map(len, runs)) == 1:  # a space after every character
        return len(runs) // _SHORTEST_LINE
    is_heading = len(runs) < 4 and not _has_verse(block)
    return 0 if is_heading else sum(max(1, len(run) // _SHORTEST_LINE) for run in runs)


def _parted(rows: list[tuple[int, str]]) -> list[tuple[int, str]]:
    text = "\n".join(row for _, row in rows)
    whole = sum(_count_lines(row) >= 4 for _, row in rows)
    if whole > 1 and 2 * whole > len(rows) and (whole > 2 or not _is_poem(split_title(text)[1])):
        return rows
    return [(rows[0][0], text)]
