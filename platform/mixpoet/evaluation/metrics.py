"""A row of the results table, for people or for a model. docs/evaluation.md defines each figure."""

from collections.abc import Sequence

import numpy as np
import torch

from mixpoet.evaluation.diversity import inter_similarity, intra_similarity
from mixpoet.evaluation.estimates import Estimate, bootstrap, macro_f1
from mixpoet.evaluation.fluency import band_score
from mixpoet.evaluation.judges import real_or_generated
from mixpoet.evaluation.panel import Panel
from mixpoet.evaluation.samples import Samples, mixture_name
from mixpoet.prosody.books import get_book
from mixpoet.prosody.checker import is_regulated
from mixpoet.text.messages import Poem

Row = dict[str, Estimate]
Lines = Sequence[str]


def lines_of(poems: Sequence[Poem]) -> list[list[str]]:
    return [poem.lines for poem in poems]


class Examiner:
    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        scores = panel.scorer.lines(panel.human)
        self._mean, self._deviation = float(scores.mean()), float(scores.std())
        self.human = self._of_any(panel.human) | self._human_control()

    def _of_any(self, poems: Sequence[Lines]) -> Row:
        panel, book = self.panel, get_book("pingshui")
        scores = panel.scorer.lines(poems)
        return {
            "inter_js": inter_similarity(poems),
            "lms": bootstrap(band_score(torch.from_numpy(scores), self._mean, self._deviation).mean(1).numpy()),
            "fluency": bootstrap(scores.mean(1)),
            "coherence": bootstrap(panel.scorer.coherence(poems, [*poems[1:], poems[0]])),
            "valid_form": bootstrap([is_regulated(lines, book) for lines in poems]),
            "copy_rate": bootstrap([not panel.training_lines.isdisjoint(lines) for lines in poems]),
        }

    def _human_control(self) -> Row:
        """How often the judges agree with the labels of real poems. A model far above this is a caricature."""
        row: Row = {}
        for source, judges in self.panel.judges.items():
            for factor, judge in judges.items():
                labelled = [
                    (p, y) for p, y in zip(self.panel.human, self.panel.human_labels.get(factor, ()), strict=False) if y
                ]
                if labelled:
                    poems, truth = zip(*labelled, strict=True)
                    row |= _control(f"{source}.{factor}", np.array(truth)[:, None], judge.classify(poems)[:, None])
        return row

    def examine(self, samples: Samples) -> Row:
        panel, free = self.panel, lines_of(samples.free)
        row = self._of_any(free)
        row["lms_share"] = row["lms"].share_of(self.human["lms"].value)
        row["coherence_share"] = row["coherence"].share_of(self.human["coherence"].value)
        row["fluency_margin"] = self._margin(free)
        row["real_or_generated"] = real_or_generated(panel.human[: panel.paired], free[: panel.paired])
        row["keyword_rate"] = bootstrap(
            [any(k in line for line in p) for k, p in zip(panel.keywords, free, strict=True)]
        )
        if samples.by_mixture:
            by_keyword = list(zip(*samples.by_mixture, strict=True))
            row["intra_js"] = bootstrap([intra_similarity(lines_of(poems)) for poems in by_keyword])
            row["intra_js_without_keyword"] = bootstrap(
                [intra_similarity(lines_of(p), p[0].keywords) for p in by_keyword]
            )
            row |= self._mixtures(samples)
        return row

    def _margin(self, poems: Sequence[Lines]) -> Estimate:
        """The fluency guard holds while this is at least 0."""
        return bootstrap(self.panel.scorer.lines(poems).mean(1) - self._mean)

    def _mixtures(self, samples: Samples) -> Row:
        row, names = Row(), list(map(mixture_name, samples.mixtures))
        for source, judges in self.panel.judges.items():
            hits = []
            for factor in [factor for factor in samples.mixtures[0] if factor in judges]:
                said = np.stack([judges[factor].classify(lines_of(poems)) for poems in samples.by_mixture], 1)
                truth = np.broadcast_to(np.array([mixture[factor] for mixture in samples.mixtures]), said.shape)
                row |= _control(f"{source}.{factor}", truth, said)
                hits.append(truth == said)
            for name, own in zip(names, np.all(hits, 0).T, strict=True) if hits else ():
                row[f"control.{source}.{name}"] = bootstrap(own)
        for name, poems in zip(names, samples.by_mixture, strict=True):
            if name:
                row[f"fluency_margin.{name}"] = self._margin(lines_of(poems))
        return row


def _control(name: str, truth: np.ndarray, said: np.ndarray) -> Row:
    """`truth` and `said` are [units, poems of a unit] class names."""
    codes = np.unique(np.stack([truth, said], 1).astype(str), return_inverse=True)[1].reshape(len(truth), 2, -1)
    return {
        f"control.{name}": bootstrap((codes[:, 0] == codes[:, 1]).mean(1)),
        f"f1.{name}": bootstrap(codes, lambda rows: macro_f1(rows[:, 0], rows[:, 1])),
    }


def guard_holds(row: Row) -> bool:
    """For the poems with inferred factors, and for each mixture."""
    return all(margin.value >= 0 for name, margin in row.items() if name.startswith("fluency_margin"))
