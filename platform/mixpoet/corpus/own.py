"""Users' own poems and labels as records."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from tqdm import tqdm

from mixpoet.corpus import store
from mixpoet.corpus.labels import FACTORS
from mixpoet.corpus.readers import Row, cell_text, key_of, no_column, read_rows
from mixpoet.corpus.records import Record
from mixpoet.errors import BadInput
from mixpoet.text.normalise import normalise

POEM_COLUMNS = ("content", "poem", "text", "paragraphs")
MAX_CLASSES = 64


def read_records(
    paths: Sequence[Path], factors: Sequence[str], column: str | None = None, encoding: str = "utf-8"
) -> tuple[list[Record], set[str]]:
    """The records of all files, and the names of their columns. CQCF's `label` gives `experience` and `era`."""
    columns, records, seen = (key_of(column),) if column else POEM_COLUMNS, [], set[str]()
    for path in paths:
        own = set[str]()
        for number, row in tqdm(read_rows(path, columns, encoding), desc=path.name, unit="row", leave=False, delay=1):
            origin = f"{path.name}:{number}"
            own.update(() if isinstance(row, str) else row)
            records.append(
                Record(origin, "", flaw=row) if isinstance(row, str) else _record(origin, row, columns, factors)
            )
        if own and own.isdisjoint(columns):
            raise no_column(path, columns)
        seen |= own
    return records, seen


def read_own(
    paths: Sequence[Path], factors: Sequence[str] = (), column: str | None = None, encoding: str = "utf-8"
) -> tuple[list[Record], dict[str, list[str]]]:
    """The records, and each factor's classes."""
    names = [key_of(name) for name in factors]
    for name in names:
        if name in store.SCHEMA.names or not name.replace("-", "_").isidentifier():
            raise BadInput(f"a factor cannot be named {name!r}; rename the column", "factor")
    records, columns = read_records(paths, names, column, encoding)
    if not records:
        raise BadInput(f"there are no rows in {', '.join(map(str, paths))}", "files")
    counts: dict[str, Counter[str]] = {name: Counter() for name in names}
    for record in records:
        for name, value in record.labels.items():
            counts.setdefault(name, Counter())[value] += 1
    return records, {name: _classes(name, own, columns) for name, own in counts.items()}


def _record(origin: str, row: Row, columns: Sequence[str], factors: Sequence[str]) -> Record:
    text = next((text for name in columns if (text := cell_text(row.get(name)))), "")
    labels = {name: _class_name(value) for name in factors if (value := cell_text(row.get(name)))}
    if "label" not in factors:
        labels = _cqcf_labels(cell_text(row.get("label"))) | labels
    return Record(origin, text, cell_text(row.get("title")), cell_text(row.get("author")), labels=labels)


@lru_cache(1024)
def _class_name(cell: str) -> str:
    return key_of(normalise(cell)).rstrip(".。,;") or cell


def _cqcf_labels(label: str) -> dict[str, str]:
    """Two class numbers, -1 where unknown."""
    numbers = label.split()
    if len(numbers) != len(FACTORS):
        return {}
    return {
        name: classes[int(number)]
        for (name, classes), number in zip(FACTORS.items(), numbers, strict=True)
        if number in map(str, range(len(classes)))
    }


def _classes(name: str, counts: Mapping[str, int], columns: set[str]) -> list[str]:
    if name in FACTORS and counts and set(counts) <= set(FACTORS[name]):
        return FACTORS[name]
    if name not in columns:
        raise BadInput(f"no column is named {name!r}; there are: {', '.join(sorted(filter(None, columns)))}", "factor")
    if not 2 <= len(counts) <= MAX_CLASSES:
        raise BadInput(f"a factor needs 2 to {MAX_CLASSES} classes, and {name!r} has {len(counts)}", "factor")
    return sorted(counts)
