"""Where prose comes from: users' text files, or the pinned Dutch books."""

import gzip
import hashlib
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from mixpoet.corpus.download import GITHUB, fetch_all
from mixpoet.corpus.readers import read_bytes
from mixpoet.errors import BadInput, decoding
from mixpoet.files import home
from mixpoet.text.prose import paragraphs

DUTCH_LICENCE = (
    "Dutch books from Project Gutenberg (public domain in the USA) and OpenBoek (CC BY 4.0), and Mozilla "
    "Common Voice (CC0); respelt with Gertjan van Noord's oudeboeken (Apache-2.0); pronounced with eSpeak NG and the "
    "Instituut voor de Nederlandse Taal's dictionary (CC BY)"
)
_RESPELLINGS = "gertjanvannoord/oudeboeken/8605c5cc0fef1692b3e855a94175255e8dfc24d9/spelling"
_DICTIONARY = "open-dict-data/ipa-dict/f66aa83d3d6d01eccdc4381c0d57ac2adccf44df/data/nl.txt"
_START = re.compile(r"^\*\*\* ?START OF.*PROJECT GUTENBERG.*$", re.MULTILINE)
_END = re.compile(r"^(\*\*\* ?END OF|End of).*PROJECT GUTENBERG", re.MULTILINE | re.IGNORECASE)
_NOTES = re.compile(r"\[[^\[\]]{0,2000}\]|_")
_NOT_PROSE = re.compile(r"^  |    |Gutenberg|Proofread")
_NOT_TEXT = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".parquet", ".docx", ".pdf", ".epub", ".html")


class Source(NamedTuple):
    path: Path
    encoding: str


def read_lines(source: Source) -> list[str]:
    content = read_bytes(source.path)
    try:
        content = gzip.decompress(content) if source.path.suffix.lower() == ".gz" else content
    except (OSError, EOFError) as error:
        raise BadInput(f"{source.path} is not an intact gzip file: {error}", "files") from None
    with decoding(source.encoding, source.path):
        return content.decode(source.encoding).removeprefix("\ufeff").splitlines()


def read_paragraphs(sources: Sequence[Source]) -> Iterator[tuple[str, str]]:
    """Each paragraph's origin and text."""
    for source in sources:
        if source.path.suffix.lower() in _NOT_TEXT:
            raise BadInput(f"{source.path} is not plain text; save its prose as .txt", "files")
        for number, text in enumerate(paragraphs(_without_apparatus(read_lines(source))), 1):
            if not text.isupper():  # a heading
                yield f"{source.path.name}, paragraph {number}", text


def _without_apparatus(lines: list[str]) -> list[str]:
    """Of a Project Gutenberg file, leave out the licence, the notes, and what is indented: verse and tables."""
    text = "\n".join(lines)
    if not (start := _START.search(text)):
        return lines
    body = _NOTES.sub("", _END.split(text[start.end() :], 1)[0])
    blocks = [block.strip("\n") for block in body.split("\n\n")]
    return [line for block in blocks if not _NOT_PROSE.search(block) for line in (block.replace("\n", " "), "")]


def dutch_books(mirror: str | None = None) -> tuple[list[Source], Source, Source]:
    """The books, the respellings and the dictionary, brought first where the cache lacks them."""
    rows = [line.split("\t") for line in (files(__package__) / "nl-books.tsv").read_text("utf-8").splitlines()[1:]]
    encodings = {path: encoding for encoding, path, _ in rows} | dict.fromkeys((_RESPELLINGS, _DICTIONARY), "utf-8")
    folder = home() / "downloads" / "nl"
    targets = {path: folder / hashlib.sha256(path.encode()).hexdigest()[:12] / Path(path).name for path in encodings}
    hint = "On a closed network, pass --source with the address of a mirror, or give text files of your own."
    fetch_all(
        {f"{(mirror or GITHUB).rstrip('/')}/{path}": file for path, file in targets.items() if not file.exists()}, hint
    )
    *books, respellings, dictionary = (Source(targets[path], encoding) for path, encoding in encodings.items())
    return books, respellings, dictionary
