"""A prepared corpus on disk: `poems.parquet`, `dropped.parquet` and the report `corpus.json`."""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mixpoet.corpus.cleaning import Dropped
from mixpoet.errors import BadInput
from mixpoet.files import home, require_unused, sha256, staged
from mixpoet.text.schema import Schema

POEMS_FILE = "poems.parquet"
DROPPED_FILE = "dropped.parquet"
REPORT_FILE = "corpus.json"
DEFAULT = "default"
BACKGROUND = "is background"
"""A column of a joined corpus. No factor can have this name."""
_OWN_FILES = {POEMS_FILE, DROPPED_FILE, REPORT_FILE, "sentences.parquet", "words.parquet"}
_Report = TypeVar("_Report", bound=Schema)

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


def default_folder(language: str = "zh") -> Path:
    return home() / "corpora" / (DEFAULT if language == "zh" else f"default-{language}")


def tally(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(values).most_common())


def tally_column(column: pa.ChunkedArray) -> dict[str, int]:
    counts = Counter({row["values"]: row["counts"] for row in column.drop_null().value_counts().to_pylist()})
    return dict(counts.most_common())


def require_replaceable(out: Path) -> None:
    """A corpus replaces only another corpus, never a folder that holds anything else."""
    if not ((out / REPORT_FILE).is_file() and {path.name for path in out.iterdir()} <= _OWN_FILES):
        require_unused(out, "out")


@contextmanager
def replacing(out: Path, dropped: Sequence[Dropped]) -> Iterator[Path]:
    """A folder with the list of what was dropped. It takes the place of `out` if the block succeeds."""
    with staged(out) as folder:
        columns = {
            name: pa.array([getattr(row, name) for row in dropped], pa.string())
            for name in ("origin", "reason", "text")
        }
        pq.write_table(pa.table(columns), folder / DROPPED_FILE, compression="zstd")
        yield folder
        shutil.rmtree(out, ignore_errors=True)


def write_report(report: Schema, folder: Path) -> None:
    (folder / REPORT_FILE).write_text(report.model_dump_json(indent=2), "utf-8")


def read_report(folder: Path, schema: type[_Report]) -> _Report:
    if not (folder / REPORT_FILE).is_file():
        raise BadInput(f"{folder} is not a prepared corpus; `mixpoet prepare` makes one", "corpus")
    try:
        keys = json.loads((folder / REPORT_FILE).read_bytes())
        if ("kind" in keys) == ("kind" in schema.model_fields):
            return schema.parse(keys)
    except (ValueError, TypeError, BadInput) as error:
        raise BadInput(f"{folder / REPORT_FILE} is damaged or from a later release ({error})", "corpus") from None
    held, wanted = ("prose", "Chinese poems") if "kind" in keys else ("Chinese poems", "prose")
    raise BadInput(f"{folder} holds {held}, and this model learns from {wanted}", "corpus")


def read_table(path: Path, checksum: str) -> pa.Table:
    if not path.is_file() or sha256(path) != checksum:
        raise BadInput(f"{path} is missing or does not match its checksum; prepare it again", "corpus")
    return pq.read_table(path)


@dataclass(frozen=True)
class Corpus:
    report: Report
    table: pa.Table

    def rows(self, split: str, kinds: Sequence[str] = KINDS, forms: Sequence[str] | None = None) -> pa.Table:
        wanted = (pc.field("split") == split) & pc.field("kind").isin(kinds)
        return self.table.filter(wanted & pc.field("form").isin(forms) if forms else wanted)

    def joined(self, background: "Corpus") -> "Corpus":
        """With the factors of both. Where one lacks a factor, its poems are unlabelled."""
        own, other = self.report, background.report
        parts = [
            c.table.append_column(BACKGROUND, pa.repeat(c is background, len(c.table))) for c in (self, background)
        ]
        both = {
            "factors": joined_factors(other.factors, own.factors),
            "data_hash": hashlib.sha256(f"{own.data_hash} {other.data_hash}".encode()).hexdigest(),
            "licence": f"{own.licence}; {other.licence}",
        }
        return Corpus(own.model_copy(update=both), pa.concat_tables(parts, promote_options="default"))


def joined_factors(old: dict[str, list[str]], new: dict[str, list[str]]) -> dict[str, list[str]]:
    """The old factors and classes keep their places."""
    return {name: list(dict.fromkeys([*old.get(name, ()), *new.get(name, ())])) for name in old | new}


def open_corpus(folder: Path) -> Corpus:
    report = read_report(folder, Report)
    return Corpus(report, read_table(folder / POEMS_FILE, report.data_hash))


def read_dropped(folder: Path) -> list[dict[str, str]]:
    return pq.read_table(folder / DROPPED_FILE, columns=["origin", "reason"]).to_pylist()
