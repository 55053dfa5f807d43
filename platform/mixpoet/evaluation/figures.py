"""The paper's Figures 3 and 4, from a report."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mixpoet.evaluation.report import Report

_CHINESE_FONT = "DroidSansFallback-subset.ttf"


def draw_figures(report: Report, folder: Path) -> None:
    path = str(files(__package__) / _CHINESE_FONT)
    font_manager.fontManager.addfont(path)
    family = ["DejaVu Sans", font_manager.FontProperties(fname=path).get_name()]
    with rc_context(
        {
            "font.family": family,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "text.parse_math": False,
        }
    ):
        figures = {
            "3-control": _control(report),
            "4a-latent-space": _panels(report, "latents", "z for 春风, by mixture", _scatter),
            "4b-poems": _panels(report, "poems", "Generated among human poems", _scatter),
            "4c-word-frequency": _word_curves(report),
            "4d-keywords": _panels(report, "keywords", "The likeliest keywords of each mixture", _keywords),
        }
        for name, figure in figures.items():
            if figure:
                figure.savefig(folder / f"figure-{name}.png", dpi=100)


def _control(report: Report) -> Figure | None:
    rows = {name: entry.row for name, entry in report.entries.items() if any(m.startswith("f1.") for m in entry.row)}
    judges = list(dict.fromkeys(m.removeprefix("f1.") for row in rows.values() for m in row if m.startswith("f1.")))
    if not judges:
        return None
    figure = Figure((max(9, 3 * len(judges)), 4), layout="constrained")
    for axes, kind, title in zip(
        figure.subplots(1, 2, sharey=True), ("control", "f1"), ("Accuracy", "Macro-F1"), strict=True
    ):
        for index, (name, row) in enumerate(rows.items()):
            value, low, high = np.array([row.get(f"{kind}.{judge}", [np.nan] * 3) for judge in judges]).T
            places = np.arange(len(judges)) + 0.8 * ((index + 0.5) / len(rows) - 0.5)
            axes.bar(places, value, 0.8 / len(rows), yerr=np.abs([value - low, high - value]), label=name)
        axes.set_xticks(range(len(judges)), ["{1}\n({0} judge)".format(*judge.split(".", 1)) for judge in judges])
        axes.set(title=title, ylim=(0, 1))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    return figure


def _word_curves(report: Report) -> Figure:
    figure = Figure((7, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, entry in report.entries.items():
        axes.plot(range(1, len(entry.views["words"]) + 1), 100 * np.array(entry.views["words"]), label=name)
    axes.set(xlabel="k", ylabel="% of all words", title="What the k commonest words cover")
    figure.legend(loc="outside right upper")
    return figure


def _panels(report: Report, view: str, title: str, draw: Callable[[Axes, Any], None]) -> Figure | None:
    views = {name: entry.views[view] for name, entry in report.entries.items() if view in entry.views}
    if not views:
        return None
    is_text = draw is _keywords
    room = max(1, *(len(own) / 6 for own in views.values()))  # six mixtures fit
    size = (7 + room, 2.4 * room * len(views) + 0.4) if is_text else (4 * len(views) + 2 + 0.8 * room, 3.5 + room / 2)
    figure = Figure(size, layout="constrained")
    figure.suptitle(title)
    grid = figure.subplots(*((len(views), 1) if is_text else (1, len(views))), squeeze=False)
    for axes, (name, own) in zip(grid.flat, views.items(), strict=True):
        draw(axes, own)
        axes.set(title=name, xticks=[], yticks=[])
    if not is_text:
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    return figure


def _scatter(axes: Axes, groups: dict[str, list[list[float]]]) -> None:
    for name, points in groups.items():
        across, up = np.array(points).T
        axes.scatter(across, up, s=9, alpha=0.7, label=name)


def _keywords(axes: Axes, words: dict[str, list[str]]) -> None:
    axes.axis("off")
    cells = [[name, "、".join(own)] for name, own in words.items()]
    table = axes.table(cells, colWidths=[0.33, 0.67], cellLoc="left", loc="center", edges="horizontal")
    table.auto_set_font_size(False)
    table.scale(1, 1.6)
