"""Users' files as tables: CSV, TSV, xlsx, JSON, JSON Lines, Parquet and plain text."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from mixpoet.errors import BadInput, decoding
from mixpoet.prosody.pasted import numbered_blocks, split_title

Row = dict[str, Any]
"""Keys are stripped and lower-cased."""
Rows = Iterator[tuple[int, Row | str]]
"""Each row's line or position in its file, and the row; or why it cannot be read."""

_LFS_POINTER = b"version https://git-lfs"
_HEADER_SEARCH_ROWS = 50


def key_of(name: object) -> str:
    return str(name).strip().casefold()


def cell_text(value: Any) -> str:
    if isinstance(value, list):
        return "|".join(map(cell_text, value))
    if isinstance(value, float):  # spreadsheets and data frames store every number, and every gap, as a float
        return "" if value != value else f"{value:.15g}"
    return "" if value is None else str(value).strip()


def read_bytes(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}", "files") from None
    if content.startswith(_LFS_POINTER):
        raise BadInput(f"{path} is a Git LFS pointer, not the data; run `git lfs pull`", "files")
    return content


def read_rows(path: Path, poem_columns: Sequence[str], encoding: str) -> Rows:
    """A table's header is the first row that names one of `poem_columns`."""
    content, suffix = read_bytes(path), path.suffix.lower()
    if suffix in _BINARY_READERS:
        return _BINARY_READERS[suffix](path, poem_columns)
    if suffix not in _TEXT_READERS:
        raise BadInput(f"{path} must end in one of {' '.join([*_TEXT_READERS, *_BINARY_READERS])}", "files")
    with decoding(encoding, path):
        text = content.decode(encoding).removeprefix("\ufeff")
    return _TEXT_READERS[suffix](text, path, poem_columns)


def _keyed(row: object) -> Row | str:
    if isinstance(row, dict):
        return {key_of(key): value for key, value in row.items()}
    return {"content": row} if isinstance(row, str | list) else "not an object"


def _under_header(rows: Iterable[tuple[int, Sequence[Any]]], poem_columns: Sequence[str]) -> Rows | None:
    rows = iter(rows)
    for _, (_, cells) in zip(range(_HEADER_SEARCH_ROWS), rows, strict=False):
        header = [key_of(cell or "") for cell in cells]
        if set(header) & set(poem_columns):
            return ((number, _named(header, cells)) for number, cells in rows if any(map(cell_text, cells)))
    return None


def _named(header: list[str], cells: Sequence[Any]) -> Row | str:
    if any(map(cell_text, cells[len(header) :])):
        return "more cells than the header has; quote a poem that holds the separator"
    return dict(zip(header, [*cells, *[None] * len(header)], strict=False))


def no_column(path: Path, poem_columns: Sequence[str]) -> BadInput:
    return BadInput(f"{path} has no column named {' or '.join(poem_columns)}")


def _delimited(text: str, path: Path, poem_columns: Sequence[str]) -> Rows:
    def numbered(delimiter: str) -> Iterator[tuple[int, list[str]]]:
        reader, line = (
            csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True),
            1,
        )
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise BadInput(f"{path}, line {line}: {error}; is a quotation mark left open?", "files") from None

    # The separator is the one that brings a poem column to light. In a file of one column, the suffix decides.
    for delimiter in "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|":
        if rows := _under_header(numbered(delimiter), poem_columns):
            return rows
    raise no_column(path, poem_columns)


def _json_lines(text: str, path: Path, poem_columns: Sequence[str]) -> Rows:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                yield number, _keyed(json.loads(line))
            except (ValueError, RecursionError):
                yield number, "not valid JSON"


def _json(text: str, path: Path, poem_columns: Sequence[str]) -> Rows:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") == "Extra data":  # CCPC and CQCF are JSON Lines named .json
            return _json_lines(text, path, poem_columns)
        raise BadInput(f"{path} is not valid JSON: {error}", "files") from None
    return enumerate(map(_keyed, content if isinstance(content, list) else [content]), 1)


def _plain(text: str, path: Path, poem_columns: Sequence[str]) -> Rows:
    """Poems parted by blank lines, or one whole poem a line."""
    for number, block in numbered_blocks(io.StringIO(text, newline=None)):
        title, lines = split_title(block)
        yield number, {poem_columns[0]: block if not title else lines, "title": title}


def _spreadsheet(path: Path, poem_columns: Sequence[str]) -> Rows:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_path(path)
        sheets = [
            workbook.get_sheet_by_name(name, load_merged_cells=True).to_python(skip_empty_area=False)
            for name in workbook.sheet_names
        ]
    except CalamineError as error:
        raise BadInput(f"{path} is not a readable workbook: {error}", "files") from None
    tables = [rows for cells in sheets if (rows := _under_header(enumerate(cells, 1), poem_columns))]
    if not tables:
        raise no_column(path, poem_columns)
    return (row for rows in tables for row in rows)


def _parquet(path: Path, poem_columns: Sequence[str]) -> Rows:
    try:
        table = pq.read_table(path)
    except pa.ArrowException as error:
        raise BadInput(f"{path} is not readable Parquet: {error}", "files") from None
    return enumerate((_keyed(row) for batch in table.to_batches(10_000) for row in batch.to_pylist()), 1)


_TEXT_READERS: dict[str, Callable[[str, Path, Sequence[str]], Rows]] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".json": _json,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".txt": _plain,
}
_BINARY_READERS = {".xlsx": _spreadsheet, ".parquet": _parquet}
