"""Blind rating on the criteria of Table 3: the sheet that goes out, and the scores of those that come back."""

import csv
import random
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.metrics import cohen_kappa_score

from mixpoet.corpus.readers import cell_text, read_rows
from mixpoet.errors import BadInput
from mixpoet.evaluation.estimates import bootstrap
from mixpoet.evaluation.report import PEOPLE

CRITERIA = ("fluency", "coherence", "meaning", "aesthetics", "relevance", "overall")
SHEET_FILE, KEY_FILE = "rating-sheet.csv", "rating-key.csv"
_SCALE = (1, 2, 3, 4, 5)

Sheet = dict[str, list[int]]
"""Each poem's id, and its scores on the criteria."""


def export_sheet(
    poems: Mapping[str, Sequence[Sequence[str]]], keywords: Sequence[str], folder: Path, seed: int
) -> None:
    """Every source's poem on each keyword, shuffled. Only the key, which raters must not see, names the sources."""
    items = [
        (source, word, "，".join(own[i]) + "。") for source, own in poems.items() for i, word in enumerate(keywords)
    ]
    random.Random(seed).shuffle(items)
    sheet = [("id", "keyword", "poem", *CRITERIA)] + [
        (str(n), w, p, *[""] * len(CRITERIA)) for n, (_, w, p) in enumerate(items, 1)
    ]
    # A leading quote keeps a spreadsheet from running a model's name as a formula.
    key = [("id", "source")] + [(str(n), f"'{s}" if s[0] in "=+-@" else s) for n, (s, _, _) in enumerate(items, 1)]
    for name, rows in ((SHEET_FILE, sheet), (KEY_FILE, key)):
        with (folder / name).open("w", encoding="utf-8-sig", newline="") as file:  # the mark tells Excel the encoding
            csv.writer(file).writerows(rows)


def _rows(path: Path, columns: Sequence[str], encoding: str) -> dict[str, tuple[int, list[str]]]:
    rows = {}
    for line, row in read_rows(path, ("id",), encoding):
        if isinstance(row, str) or not set(columns) <= row.keys():
            problem = row if isinstance(row, str) else f"it needs the columns {', '.join(columns)}"
            raise BadInput(f"{path}, line {line}: {problem}")
        number, *cells = (cell_text(row.get(name)) for name in ("id", *columns))
        if number in rows:
            raise BadInput(f"{path}, line {line}: poem {number} stands twice")
        rows[number] = line, cells
    return rows


def _read_sheet(path: Path, sources: Mapping[str, str], encoding: str) -> Sheet:
    """A rater may leave whole poems unrated."""
    sheet = {}
    for number, (line, cells) in _rows(path, CRITERIA, encoding).items():
        if not any(cells):
            continue
        if number not in sources:
            raise BadInput(f"{path}, line {line}: the key has no poem {number!r}")
        scores = [re.sub(r"[.,]0+$", "", cell) for cell in cells]
        for criterion, score in zip(CRITERIA, scores, strict=True):
            if score not in map(str, _SCALE):
                raise BadInput(f"{path}, line {line}: {criterion} is {score!r}, not a whole number from 1 to 5")
        sheet[number] = list(map(int, scores))
    return sheet


def score_sheets(key: Path, paths: Sequence[Path], encoding: str = "utf-8") -> dict[str, Any]:
    """Means, each source's overall share of people's, and two-sided Mann-Whitney p-values against people."""
    sources = {number: cells[0] for number, (_, cells) in _rows(key, ("source",), encoding).items()}
    sheets = [_read_sheet(path, sources, encoding) for path in paths]
    by_source = defaultdict(list)
    for number, source in sources.items():
        if given := [sheet[number] for sheet in sheets if number in sheet]:
            by_source[source].append(np.mean(given, 0))
    if PEOPLE not in by_source:
        raise BadInput("none of the human poems has been rated")
    people, rows = np.array(by_source[PEOPLE]), {}
    for source, scores in sorted(
        ((s, np.array(own)) for s, own in by_source.items()), key=lambda item: -item[1][:, -1].mean()
    ):
        rows[source] = {
            "poems": len(scores),
            "means": dict(zip(CRITERIA, scores.mean(0).tolist(), strict=True)),
            "share": bootstrap(scores[:, -1]).share_of(people[:, -1].mean())._asdict(),
            "p": dict(zip(CRITERIA, np.nan_to_num(mannwhitneyu(scores, people).pvalue, nan=1).tolist(), strict=True)),
        }
    return {"raters": len(sheets), "kappa": _agreement(sheets), "rows": rows}


def _agreement(sheets: Sequence[Sheet]) -> float | None:
    """Quadratic weighted kappa over all criteria, averaged over the pairs of raters who share poems."""
    kappas = []
    for one, other in combinations(sheets, 2):
        pairs = np.array([(one[number], other[number]) for number in one if number in other])
        if len(np.unique(pairs)) > 1:
            kappas.append(
                cohen_kappa_score(pairs[:, 0].ravel(), pairs[:, 1].ravel(), labels=_SCALE, weights="quadratic")
            )
    return float(np.mean(kappas)) if kappas else None
