"""The fixed side of an evaluation: held-out poems and keywords, the scorer, and the judges."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from mixpoet.corpus.cleaning import clean
from mixpoet.corpus.own import read_records
from mixpoet.corpus.store import Corpus
from mixpoet.errors import BadInput
from mixpoet.evaluation.fluency import Scorer
from mixpoet.evaluation.judges import Judge
from mixpoet.text.messages import FormName
from mixpoet.text.schema import Schema

_JUDGE_POEMS = 30_000
_FEWEST_POEMS = 10


class Protocol(Schema):
    split: Literal["test", "valid"] = "test"
    """Choose between models on `valid`, and report on `test`."""
    form: FormName = "jueju7"
    keywords: int = Field(4500, ge=_FEWEST_POEMS, le=10_000)
    """For inter-JS, fluency and coherence, with the factors inferred."""
    mixture_keywords: int = Field(300, ge=2)
    """Each is written in every mixture, for intra-JS and control."""
    pairs: int = Field(1000, ge=_FEWEST_POEMS)
    """For real or generated."""
    adventure: float = Field(0.5, ge=0, le=1)
    seed: int = Field(0, ge=0, lt=2**32)


@dataclass(frozen=True)
class Panel:
    protocol: Protocol
    scorer: Scorer
    judges: dict[str, dict[str, Judge]]
    """By where their labels come from, then by factor."""
    keywords: list[str]
    """Distinct. Keyword i is that of human poem i, as far as `paired` goes."""
    paired: int
    human: list[list[str]]
    human_labels: dict[str, list[str | None]]
    training_lines: frozenset[str]

    @property
    def names(self) -> dict[str, str]:
        judges = {f"judge.{source}.{f}": j.name for source, own in self.judges.items() for f, j in own.items()}
        return {"scorer": self.scorer.name, **judges}


def fit_judges(poems: Sequence[Sequence[str]], labels: Mapping[str, Sequence[str | None]]) -> dict[str, Judge]:
    judges = {}
    for factor, own in labels.items():
        known = [(poem, label) for poem, label in zip(poems, own, strict=True) if label is not None]
        known = known[:: 1 + len(known) // _JUDGE_POEMS]
        if len({label for _, label in known}) > 1:
            judges[factor] = Judge([poem for poem, _ in known], [label for _, label in known])
    return judges


def outside_judges(paths: Sequence[Path], factors: Collection[str]) -> dict[str, Judge]:
    """Judges from labelled poems that the model has never seen the labels of, such as CQCF's sample."""
    poems, _ = clean(read_records(paths, list(factors))[0])
    judges = fit_judges(_lines([poem.text for poem in poems]), {f: [p.labels.get(f) for p in poems] for f in factors})
    if not judges:
        raise BadInput(f"these poems have no two classes of {' or '.join(factors)}", "labelled")
    return judges


def convene(corpus: Corpus, scorer: Scorer, protocol: Protocol, others: Mapping[str, dict[str, Judge]]) -> Panel:
    rows = corpus.rows(protocol.split, ["whole"], [protocol.form])
    rows = rows.take(np.random.default_rng(protocol.seed).permutation(len(rows)))
    choices: list[list[str]] = rows["keywords"].to_pylist()
    owners: dict[str, int] = {}
    for row, words in enumerate(choices):
        if fresh := [word for word in words if word not in owners]:
            owners[fresh[0]] = row
    if len(owners) < _FEWEST_POEMS:
        message = f"its {protocol.split} split needs {_FEWEST_POEMS} {protocol.form} poems with distinct keywords"
        raise BadInput(f"{message}, and has {len(owners)}", "corpus")
    keywords = list(dict.fromkeys([*owners, *(word for words in choices for word in words)]))[: protocol.keywords]
    rows = rows.take(list(dict.fromkeys([*owners.values(), *range(len(rows))]))[: protocol.keywords])

    factors, quatrains = corpus.report.factors, corpus.rows("train", ["whole", "half"], ["jueju5", "jueju7"])
    ours = fit_judges(_lines(quatrains["text"].to_pylist()), {name: quatrains[name].to_pylist() for name in factors})
    return Panel(
        protocol,
        scorer,
        {"corpus": ours, **others},
        keywords,
        paired=min(protocol.pairs, len(owners), len(keywords)),
        human=_lines(rows["text"].to_pylist()),
        human_labels={name: rows[name].to_pylist() for name in factors},
        training_lines=frozenset("|".join(corpus.rows("train", ["whole", "excerpt"])["text"].to_pylist()).split("|")),
    )


def _lines(texts: list[str]) -> list[list[str]]:
    return [text.split("|") for text in texts]
