"""A corpus as arrays of tokens, one group of poems a form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mixpoet.corpus.keywords import KEYWORDS
from mixpoet.corpus.store import BACKGROUND, KINDS
from mixpoet.models.config import Factors
from mixpoet.models.prompt import Genre
from mixpoet.prosody.forms import FORMS
from mixpoet.text.vocabulary import Vocabulary

UNLABELLED = -1


class Group(NamedTuple):
    tokens: NDArray[np.int16]
    """[poems, lines, length]"""
    keywords: NDArray[np.int16]
    """[poems, KEYWORDS, 2], PAD where a poem has fewer."""
    labels: NDArray[np.int16]
    """[poems, factors]"""
    genre: NDArray[np.int8]
    kind: NDArray[np.int8]
    """An index into KINDS."""
    is_background: NDArray[np.bool_]


def _column(rows: pa.Table, name: str, otherwise: bool | None) -> pa.ChunkedArray:
    if name in rows.column_names:
        return rows[name]
    return pa.chunked_array([pa.repeat(pa.scalar(otherwise, pa.string() if otherwise is None else None), len(rows))])


def own_rows(table: pa.Table) -> pa.Table:
    return table.filter(pc.invert(_column(table, BACKGROUND, False)))


def _indices(column: pa.ChunkedArray, values: Sequence[str]) -> NDArray[np.int16]:
    return pc.index_in(column, pa.array(values, pa.string())).fill_null(UNLABELLED).to_numpy().astype(np.int16)


def _genres(rows: pa.Table, kind: NDArray[np.int8]) -> NDArray[np.int8]:
    cases = {
        Genre.EXCERPT: kind == KINDS.index("excerpt"),
        Genre.HALF: kind == KINDS.index("half"),
        Genre.UNREGULATED: ~rows["regulated"].to_numpy(),
        Genre.OCCASIONAL: rows["occasional"].to_numpy(),
    }
    return np.select(list(cases.values()), list(cases), Genre.LYRIC).astype(np.int8)


def encode(table: pa.Table, vocabulary: Vocabulary, factors: Factors) -> list[Group]:
    groups = []
    for form in FORMS.values():
        rows = table.filter(pc.field("form") == form.name)
        if not len(rows):
            continue
        text = "".join(rows["text"].to_pylist()).replace("|", "")
        keywords = pc.binary_join(rows["keywords"], "").to_pylist()
        labels = np.array(
            [_indices(_column(rows, name, None), classes) for name, classes in factors.items()], dtype=np.int16
        )
        kind = _indices(rows["kind"], KINDS).astype(np.int8)
        groups.append(
            Group(
                vocabulary.encode(text).astype(np.int16).reshape(-1, form.lines, form.length),
                vocabulary.encode_padded(keywords, 2 * KEYWORDS).astype(np.int16).reshape(-1, KEYWORDS, 2),
                labels.reshape(len(factors), len(rows)).T,
                _genres(rows, kind),
                kind,
                _column(rows, BACKGROUND, False).to_numpy(),
            )
        )
    return groups


def thinned(table: pa.Table, limit: int | None) -> pa.Table:
    """At most `limit` rows, evenly spread over the corpus; and as many again of its background."""
    if BACKGROUND in table.column_names:
        return pa.concat_tables(_spread(part, limit) for part in (own_rows(table), table.filter(pc.field(BACKGROUND))))
    return _spread(table, limit)


def _spread(table: pa.Table, limit: int | None) -> pa.Table:
    if limit is None or len(table) <= limit:
        return table
    return table.take(np.linspace(0, len(table) - 1, limit).astype(np.int64))
