"""A whole evaluation: Table 2 with a human row, and the numbers behind the figures."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.decomposition import PCA
from tabulate import tabulate

from mixpoet.evaluation.metrics import Examiner, Row, guard_holds, lines_of
from mixpoet.evaluation.panel import Panel
from mixpoet.evaluation.samples import Samples, mixture_name, write_samples
from mixpoet.models.prompt import KEYWORD_SLOTS
from mixpoet.poets.poet import Poet

PEOPLE = "People"
_POINTS, _TOP_WORDS, _TOP_KEYWORDS = 150, 200, 8
_WIDEST = 10
_LATENT_KEYWORD = "春风"


class Entry(NamedTuple):
    version: str
    row: Row
    poems: list[list[str]]
    """One for each of the report's keywords."""
    views: dict[str, Any]


@dataclass(frozen=True)
class Report:
    protocol: dict[str, Any]
    instruments: dict[str, str]
    """The hashes of the scorer and the judges."""
    keywords: list[str]
    entries: dict[str, Entry]

    def as_json(self) -> dict[str, Any]:
        rows = {
            name: {
                "version": entry.version,
                "fluency_guard": guard_holds(entry.row),
                "metrics": {metric: estimate._asdict() for metric, estimate in entry.row.items()},
            }
            for name, entry in self.entries.items()
        }
        return {"protocol": self.protocol, "instruments": self.instruments, "rows": rows}


def evaluate(poets: Iterable[tuple[str, Poet]], panel: Panel) -> Report:
    examiner = Examiner(panel)
    entries = {PEOPLE: Entry("", examiner.human, panel.human, {"words": _word_curve(panel.human)})}
    for name, poet in poets:
        samples = write_samples(poet, panel)
        free = lines_of(samples.free)
        views = {"words": _word_curve(free[: len(panel.human)])}
        if poet.manifest.factors:
            views |= _factor_views(poet, samples, panel)
        entries[name] = Entry(poet.version, examiner.examine(samples), free, views)
    return Report(panel.protocol.model_dump(), panel.names, panel.keywords[: panel.paired], entries)


def _word_curve(poems: Sequence[Sequence[str]]) -> Any:
    """Fig. 4c: the share of all words that the k commonest make up. A word is a pair of characters on a foot."""
    counts = Counter(line[start : start + 2] for poem in poems for line in poem for start in range(0, len(line) - 1, 2))
    return (np.cumsum([count for _, count in counts.most_common(_TOP_WORDS)]) / counts.total()).tolist()


def _flat(groups: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Each group's points on the first two principal components of them all."""
    plane = PCA(2, random_state=0).fit(np.concatenate(list(groups.values())))
    return {name: plane.transform(points).round(3).tolist() for name, points in groups.items()}


@torch.no_grad()
def _factor_views(poet: Poet, samples: Samples, panel: Panel) -> dict[str, Any]:
    model, device = poet.composer.model, poet.composer.device
    keywords = [_LATENT_KEYWORD, *panel.keywords]
    states = model.keyword_encoder(torch.tensor(poet.vocabulary.encode_padded(keywords, KEYWORD_SLOTS), device=device))
    chances = dict(zip(poet.factors, (logits[1:].log_softmax(1) for logits in model.style.infer(states)), strict=True))
    random, latents, likeliest = torch.Generator().manual_seed(0), {}, {}
    for mixture in samples.mixtures:
        indices = {factor: poet.factors[factor].index(name) for factor, name in mixture.items()}
        best = (
            torch.stack([chances[factor][:, index] for factor, index in indices.items()])
            .sum(0)
            .argsort(descending=True)
        )
        likeliest[mixture_name(mixture)] = [panel.keywords[i] for i in best[:_TOP_KEYWORDS].tolist()]
        if model.style.noise_size > 1:
            mix = [torch.eye(len(poet.factors[f]), device=device)[[index] * _POINTS] for f, index in indices.items()]
            noise = torch.randn(_POINTS, model.style.noise_size, generator=random).to(device)
            drawn = model.style.sample_prior(states[[0] * _POINTS], mix, noise)
            latents[mixture_name(mixture)] = torch.cat(drawn, 1).cpu().numpy()

    # Fig. 4b: the first mixture's poems, between people's poems of each of its classes.
    first, groups = samples.mixtures[0], {}
    for factor, name in first.items():
        labels = panel.human_labels.get(factor, ())
        groups[f"people: {name}"] = [p for p, label in zip(panel.human, labels, strict=False) if label == name]
    groups[f"generated: {mixture_name(first)}"] = lines_of(samples.by_mixture[0])
    vectors = {name: panel.scorer.vectors(poems[:_POINTS]) for name, poems in groups.items() if poems}
    return {"keywords": likeliest, "poems": _flat(vectors)} | ({"latents": _flat(latents)} if latents else {})


_COLUMNS = {
    "inter_js": ("inter-JS %", 100, 2),
    "intra_js": ("intra-JS %", 100, 2),
    "intra_js_without_keyword": ("without keyword %", 100, 2),
    "lms": ("LMS", 1, 2),
    "lms_share": ("of people's %", 100, 0),
    "fluency": ("Fluency v", 1, 2),
    "coherence_share": ("Coherence, of people's %", 100, 0),
    "real_or_generated": ("Real or generated %", 100, 1),
}
_RATES = {
    "keyword_rate": ("Keyword %", 100, 1),
    "valid_form": ("Valid form %", 100, 1),
    "copy_rate": ("Copies %", 100, 1),
}


def _cell(row: Row, metric: str, scale: int, decimals: int) -> str:
    if metric not in row:
        return "-"
    value, low, high = row[metric]
    return f"{scale * value:.{decimals}f} ±{scale * (high - low) / 2:.{decimals}f}"


def _table(rows: Mapping[str, Row], columns: Mapping[str, tuple[str, int, int]], guard: bool = False) -> str:
    cells = [
        [name, *(_cell(row, metric, *style[1:]) for metric, style in columns.items())]
        + ["holds" if guard_holds(row) else "FAILS"] * guard
        for name, row in rows.items()
        if columns.keys() & row.keys()
    ]
    headers = ["Model", *(style[0] for style in columns.values())] + ["Fluency guard"] * guard
    return tabulate(cells, headers, "github", disable_numparse=True)


def _turned_table(rows: Mapping[str, Row], columns: Mapping[str, tuple[str, int, int]]) -> str:
    cells = [
        [style[0], *(_cell(row, metric, *style[1:]) for row in rows.values())] for metric, style in columns.items()
    ]
    return tabulate(cells, ["", *rows], "github", disable_numparse=True)


def tables(report: Report) -> str:
    """Markdown. After ± stands half the width of the 95% bootstrap interval."""
    rows = {name: entry.row for name, entry in report.entries.items()}
    parts = [_table(rows, _COLUMNS), _table(rows, _RATES, guard=True)]
    names = list(dict.fromkeys(metric for row in rows.values() for metric in row))
    for source in dict.fromkeys(name.split(".")[1] for name in names if name.startswith("control.")):
        columns = {
            name: (name.split(".", 2)[2] + (" F1 %" if name.startswith("f1.") else " %"), 100, 0)
            for name in names
            if name.startswith((f"control.{source}.", f"f1.{source}."))
        }
        table = (_table if len(columns) <= _WIDEST else _turned_table)(rows, columns)
        parts.append(f"Control, by the judges of {source} labels:\n\n{table}")
    return "\n\n".join([*parts, ", ".join(f"{name} {digest}" for name, digest in report.instruments.items())])
