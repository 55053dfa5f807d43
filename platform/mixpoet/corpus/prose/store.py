"""A prepared corpus of prose on disk: `sentences.parquet`, `words.parquet` and the report `corpus.json`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from mixpoet.corpus.store import read_report, read_table
from mixpoet.text.language import Language
from mixpoet.text.schema import Schema

SENTENCES_FILE = "sentences.parquet"
"""`paragraph`, `split`, and `text`: tokens parted by spaces, the last of them a closing mark."""
WORDS_FILE = "words.parquet"
"""`word` and its pronunciations `ipa`, the commonest first."""


class ProseReport(Schema):
    format_version: Literal[1] = 1
    kind: Literal["prose"] = "prose"
    data_hash: str
    """SHA-256 of `sentences.parquet`."""
    words_hash: str
    licence: str
    sentences: int
    words: int
    respelled: int
    dropped: dict[str, int]
    splits: dict[str, int]
    language: Language


@dataclass(frozen=True)
class ProseCorpus:
    report: ProseReport
    table: pa.Table
    words: pa.Table

    def rows(self, split: str) -> pa.Table:
        return self.table.filter(pc.field("split") == split)


def open_prose(folder: Path) -> ProseCorpus:
    report = read_report(folder, ProseReport)
    sentences = read_table(folder / SENTENCES_FILE, report.data_hash)
    return ProseCorpus(report, sentences, read_table(folder / WORDS_FILE, report.words_hash))
