"""A prepared corpus on disk: `poems.parquet`, `dropped.parquet` and the report `corpus.json`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mixpoet.errors import BadInput
from mixpoet.files import home, sha256
from mixpoet.text.schema import Schema

POEMS_FILE = "poems.parquet"
DROPPED_FILE = "dropped.parquet"
REPORT_FILE = "corpus.json"

KINDS = ("whole", "half", "excerpt")
"""A poem of 4 or 8 lines; four lines of an 8-line poem; 4 or 8 lines of a poem of another length."""
SCHEMA = pa.schema(
    {
        "source": pa.int32(),
        "split": pa.string(),
        "form": pa.string(),
        "kind": pa.string(),
        "text": pa.string(),
        "keywords": pa.list_(pa.string()),
        "regulated": pa.bool_(),
        "occasional": pa.bool_(),
        "title": pa.string(),
        "author": pa.string(),
    }
)
"""`text` is the lines joined by `|`. Each factor adds a string column, null where it is unlabelled."""


class Report(Schema):
    format_version: Literal[1] = 1
    data_hash: str
    """SHA-256 of `poems.parquet`."""
    licence: str
    factors: dict[str, list[str]]
    read: int
    poems: int
    """Records kept. With those dropped, they add up to `read`."""
    dropped: dict[str, int]
    rows: dict[str, int]
    splits: dict[str, int]
    labels: dict[str, dict[str, int]]


def default_folder() -> Path:
    return home() / "corpora" / "default"


def read_report(folder: Path) -> Report:
    if not (folder / REPORT_FILE).is_file():
        raise BadInput(f"{folder} is not a prepared corpus; `mixpoet prepare` makes one", "corpus")
    try:
        return Report.parse((folder / REPORT_FILE).read_bytes())
    except BadInput as error:
        raise BadInput(f"{folder / REPORT_FILE} is damaged or from a later release ({error})", "corpus") from None


@dataclass(frozen=True)
class Corpus:
    report: Report
    table: pa.Table

    def rows(self, split: str, kinds: Sequence[str] = KINDS, forms: Sequence[str] | None = None) -> pa.Table:
        wanted = (pc.field("split") == split) & pc.field("kind").isin(kinds)
        return self.table.filter(wanted & pc.field("form").isin(forms) if forms else wanted)


def open_corpus(folder: Path) -> Corpus:
    report = read_report(folder)
    path = folder / POEMS_FILE
    if not path.is_file() or sha256(path) != report.data_hash:
        raise BadInput(f"{path} is missing or does not match its checksum; prepare it again", "corpus")
    return Corpus(report, pq.read_table(path))


def read_dropped(folder: Path) -> list[dict[str, str]]:
    return pq.read_table(folder / DROPPED_FILE, columns=["origin", "reason"]).to_pylist()
