"""Labels for the default corpus, by rules over titles, words and the poets' dates.

A rule speaks only when it is sure: most poems stay unlabelled, and the model's classifiers spread the labels.
"""

import re
from collections.abc import Mapping, Sequence
from importlib.resources import files

import yaml

from mixpoet.corpus.records import Record, Years

FACTORS = {"experience": ["military", "countryside", "other"], "era": ["prosperous", "troubled"]}
_SURE = 3
_MARGIN = 2
_SONG_FALLS = (1127, 1276)


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(sorted(words.split(), key=len, reverse=True)))


class Rules:
    def __init__(self, song_years: Mapping[str, Years]) -> None:
        lists = yaml.safe_load(files(__package__).joinpath("labels.yaml").read_bytes())
        self._subjects = {name: list(map(_any_of, own.values())) for name, own in lists["experience"].items()}
        self._tang = {poet: era for era, poets in lists["tang_poets"].items() for poet in poets.split()}
        self._song_years = song_years

    def __call__(self, record: Record, lines: Sequence[str]) -> dict[str, str | None]:
        return {"experience": self.experience(record.title, lines), "era": self.era(record)}

    def experience(self, title: str, lines: Sequence[str]) -> str | None:
        text, per_quatrain = "|".join(lines), (4 / len(lines)) ** 0.5
        scores: dict[str, float] = {
            name: 3 * bool(titles.search(title))
            + per_quatrain * (2 * len(set(proofs.findall(text))) + len(set(hints.findall(text))))
            for name, (titles, proofs, hints) in self._subjects.items()
        }
        best, second, _ = sorted(scores, key=scores.__getitem__, reverse=True)
        if scores[best] < _SURE or scores[best] - scores[second] < _MARGIN:
            return None
        # "other" says what a poem is not, so any sign of the army or the farm withholds it.
        return None if best == "other" and scores[second] else best

    def era(self, record: Record) -> str | None:
        """A Song poet is of a troubled time if he or she was grown when a capital fell, and outlived it."""
        if record.dynasty == "tang":
            return self._tang.get(record.author)
        born, died = self._song_years.get(record.author, (None, None))
        if born and died and any(18 <= fall - born <= 55 and died >= fall + 2 for fall in _SONG_FALLS):
            return "troubled"
        return None
