"""The verdict on a poem: its tones, its rhyme, and what is wrong with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mixpoet.prosody import forms
from mixpoet.prosody.books import Book, Entry, final_of
from mixpoet.prosody.forms import AS_MARKS, EITHER, LEVEL, OBLIQUE, Standing
from mixpoet.prosody.scansion import LEAST_FAULT_COST, Fit, is_unrescued, scan

_UNLISTED = Entry(EITHER, EITHER, (), ())
_TONE_WORDS = {LEVEL: "a level tone (平)", OBLIQUE: "an oblique tone (仄)"}


@dataclass(frozen=True, slots=True)
class Finding:
    """A fault, a warning or a licence taken. `line` and `position` count from 1."""

    rule: str
    message: str
    line: int | None = None
    position: int | None = None
    character: str | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    ok: bool
    book: str
    lines: list[str]
    title: str = ""
    form: str | None = None
    rhyme: str | None = None
    tones: list[str] = field(default_factory=list)
    """平, 仄, or 中 for a character that has both tones."""
    faults: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    licences: list[Finding] = field(default_factory=list)
    """Accepted departures from the plain pattern, such as 特拗."""


class Reading(NamedTuple):
    """A poem of regular shape, looked up and scanned."""

    lines: Sequence[str]
    book: Book
    entries: list[list[Entry]]
    tones: list[str]
    rhyme: str | None
    fits: tuple[Fit, ...]

    def finding(self, rule: str, line: int, position: int, message: str) -> Finding:
        text = self.lines[line]
        return Finding(rule, message, line + 1, position % len(text) + 1, text[position])

    @property
    def rhyming_lines(self) -> list[int]:
        return [line for line, fit in enumerate(self.fits) if fit.kind in forms.RHYMING_KINDS]

    @property
    def ok(self) -> bool:
        return all(standing != Standing.FAULT for standing, _ in _findings(self))

    def spoken_tones(self) -> list[str]:
        """One tone a character: the one that its place demands, or else its usual one."""
        return [
            "".join(
                wanted if entry.tone == EITHER != wanted else entry.usual
                for entry, wanted in zip(entries, fit.shape.tones, strict=True)
            )
            for entries, fit in zip(self.entries, self.fits, strict=True)
        ]


def read(lines: Sequence[str], book: Book) -> Reading:
    entries = [[book.entry(char) or _UNLISTED for char in line] for line in lines]
    tones = ["".join([entry.tone for entry in line]) for line in entries]
    first, ends = entries[0][-1], [line[-1] for line in entries[1::2]]
    rhyme = max(
        (rhyme for end in ends for rhyme in end.rhymes),
        key=lambda rhyme: 2 * sum(rhyme in end.rhymes for end in ends) + (rhyme in first.rhymes),
        default=None,
    )
    first_rhymes = rhyme is not None and (rhyme in first.rhymes or _is_neighbour(first, rhyme, book))
    usual = ["".join([entry.usual for entry in line]) for line in entries]
    cost, fits = scan(usual, first_rhymes)
    if cost >= LEAST_FAULT_COST and usual != tones:  # rarer readings count only where the usual ones fail
        _, fits = scan(tones, first_rhymes)
    return Reading(lines, book, entries, tones, rhyme, fits)


def _is_neighbour(entry: Entry, rhyme: str, book: Book) -> bool:
    return any(book.are_neighbours(own, rhyme) for own in entry.rhymes)


Graded = Iterator[tuple[Standing, Finding]]


def _tone_findings(poem: Reading) -> Graded:
    for line, fit in enumerate(poem.fits):
        link = "失对" if line % 2 else "失粘"
        if line and forms.next_kind(poem.fits[line - 1].kind, line - 1) != fit.kind:
            relation = "differ from" if line % 2 else "match"
            message = f"the tone of the second character must {relation} that in line {line}"
            yield Standing.FAULT, poem.finding(link, line, 1, message)
        for position in fit.wrong:
            rule = link if line and position == 1 else "平仄"
            message = f"this place needs {_TONE_WORDS[fit.shape.tones[position]]}"
            yield Standing.FAULT, poem.finding(rule, line, position, message)
        if fit.shape.name:
            yield _shape_finding(poem, line)


def _shape_finding(poem: Reading, line: int) -> tuple[Standing, Finding]:
    shape = poem.fits[line].shape
    ending = f"the line ends {shape.tones[-5:].translate(AS_MARKS)}"
    if shape.standing != Standing.NEEDS_RESCUE:
        return shape.standing, poem.finding(shape.name, line, -5 if shape.name == "孤平" else -3, ending)
    if is_unrescued(poem.fits[line], poem.fits[line + 1]):
        message = f"{ending}, so the next must end {forms.RESCUE.translate(AS_MARKS)}"
        return Standing.FAULT, poem.finding(shape.name, line, -2, message)
    return Standing.USUAL, poem.finding("拗救", line, -2, f"{ending}, and the next line makes up for it")


def _rhyme_findings(poem: Reading) -> Graded:
    rhyming, seen = poem.rhyming_lines, set()
    for line in rhyming:
        char, entry = poem.lines[line][-1], poem.entries[line][-1]
        if char in seen:
            yield Standing.FAULT, poem.finding("重韵", line, -1, "this rhyme word is used twice")
        seen.add(char)
        if poem.rhyme in entry.rhymes or entry.tone == OBLIQUE:  # an oblique ending is a fault of tone already
            continue
        if poem.rhyme is None or not entry.rhymes:
            yield (
                Standing.FAULT,
                poem.finding("出韵", line, -1, "the book gives this character no level rhyme"),
            )
            continue
        message = f"its class is {entry.rhymes[0]}; the poem rhymes in {poem.rhyme}"
        neighbour = _is_neighbour(entry, poem.rhyme, poem.book)
        in_class = sum(poem.rhyme in poem.entries[other][-1].rhymes for other in rhyming)
        if neighbour and line == 0:
            yield Standing.USUAL, poem.finding("孤雁出群", line, -1, message)
        elif neighbour and line == len(poem.lines) - 1 and in_class >= 2:
            yield Standing.DISPUTED, poem.finding("孤雁入群", line, -1, message)
        else:
            yield Standing.FAULT, poem.finding("出韵", line, -1, message)


def _blemishes(poem: Reading) -> Iterator[Finding]:
    rhyming, seen = poem.rhyming_lines, set()
    rhyme_sound = final_of(poem.lines[1][-1])
    for line, text in enumerate(poem.lines):
        shape = poem.fits[line].shape.tones
        for position, (char, entry) in enumerate(zip(text, poem.entries[line], strict=True)):
            if entry is _UNLISTED:
                yield poem.finding("未收", line, position, "not in the book, so either tone is accepted")
            elif entry.tone == EITHER and (wanted := shape[position]) not in (EITHER, entry.usual):
                yield poem.finding("多音", line, position, f"fits only in its rarer reading, {_TONE_WORDS[wanted]}")
            if char in seen and char != text[position - 1 : position]:
                yield poem.finding("重字", line, position, "this character is repeated")
            elif line in rhyming and poem.rhyme in entry.usual_rhymes and char != text[-1]:
                yield poem.finding("挤韵", line, position, "the rhyme sounds inside the line")
            seen.add(char)
        if line not in rhyming and rhyme_sound and final_of(text[-1]) == rhyme_sound:
            yield poem.finding("撞韵", line, -1, "a line that should not rhyme ends on the rhyme's final")


def _findings(poem: Reading) -> Graded:
    yield from _tone_findings(poem)
    yield from _rhyme_findings(poem)


def _form_of(lines: Sequence[str]) -> forms.Form | None:
    lengths = set(map(len, lines))
    return forms.FORM_OF_SHAPE.get((len(lines), lengths.pop())) if len(lengths) == 1 else None


def is_regulated(lines: Sequence[str], book: Book) -> bool:
    """`check_lines(...).ok`, without the cost of the warnings."""
    return _form_of(lines) is not None and read(lines, book).ok


def _shape_fault(lines: Sequence[str]) -> Finding:
    if len(lines) not in (4, 8):
        return Finding("句数", f"a jueju has 4 lines and a lüshi 8; this has {len(lines)}")
    lengths = [len(line) for line in lines]
    expected = max((5, 7), key=lengths.count)
    line = next(line for line, length in enumerate(lengths) if length != expected)
    return Finding("字数", f"all lines need 5 characters, or all 7; this one has {lengths[line]}", line + 1)


def check_lines(lines: Sequence[str], book: Book, title: str = "") -> Verdict:
    """Judge normalised lines."""
    form = _form_of(lines)
    if form is None:
        return Verdict(False, book.name, list(lines), title, faults=[_shape_fault(lines)])
    poem = read(lines, book)
    found: dict[Standing, list[Finding]] = {Standing.USUAL: [], Standing.DISPUTED: [], Standing.FAULT: []}
    for standing, finding in _findings(poem):
        found[standing].append(finding)
    return Verdict(
        ok=not found[Standing.FAULT],
        book=book.name,
        lines=list(lines),
        title=title,
        form=form.name,
        rhyme=poem.rhyme,
        tones=[tones.translate(AS_MARKS) for tones in poem.tones],
        faults=found[Standing.FAULT],
        warnings=[*found[Standing.DISPUTED], *_blemishes(poem)],
        licences=found[Standing.USUAL],
    )
