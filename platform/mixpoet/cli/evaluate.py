"""`mixpoet evaluate` and `mixpoet ratings`."""

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mixpoet.cli.streams import echo_json, encoding_option, json_option, say
from mixpoet.errors import BadInput

if TYPE_CHECKING:
    from mixpoet.evaluation.report import Report
    from mixpoet.poets.prose.bundle import ProseBundle

corpus_option = click.option("--corpus", help="A prepared corpus, in place of the default one.")
device_option = click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True)


@click.command()
@click.argument("references", nargs=-1, required=True, metavar="[NAME=]REF...")
@click.option("--out", type=click.Path(path_type=Path), help="A new folder for the figures and the rating sheet.")
@click.option("--labelled", multiple=True, help="Poems with outside labels, such as CQCF's sample, for more judges.")
@click.option("--plain-search", is_flag=True, help="The paper's beam search, whatever each bundle's own decoding is.")
@click.option("--split", help="test (default), or valid for choosing between models.")
@click.option("--keywords", type=int, help="How many, with the factors inferred. The default is 4500.")
@click.option("--mixture-keywords", type=int, help="How many in every mixture. The default is 300.")
@click.option("--form", help="The default is jueju7.")
@click.option("--adventure", type=float, help="The default is 0.5.")
@click.option("--seed", type=int, help="The default is 0.")
@click.option(
    "--rated", type=click.IntRange(1), default=50, show_default=True, help="Poems a side on the rating sheet."
)
@click.option("--scorer", default="scorer", help="The language model that scores fluency. The default is shipped.")
@click.option(
    "--poems", type=click.IntRange(2), default=500, show_default=True, help="For nl: how many, on all topics."
)
@click.option("--pronunciations", help="For nl: `word<TAB>phones` lines, such as WikiPron's, to judge the rhymes by.")
@click.option("--method", type=click.Choice(["search", "filter"]), default="search", help="For nl: how it writes.")
@click.option("--no-mlflow", is_flag=True, help="Log nothing.")
@corpus_option
@device_option
@json_option
def evaluate(
    references: tuple[str, ...],
    out: Path | None,
    labelled: tuple[str, ...],
    plain_search: bool,
    rated: int,
    scorer: str,
    poems: int,
    pronunciations: str | None,
    method: str,
    no_mlflow: bool,
    corpus: str | None,
    device: str,
    as_json: bool,
    **protocol_fields: Any,
) -> None:
    """The paper's evaluation, with a human row: diversity, fluency, coherence and control.

    \b
    mixpoet evaluate zh --out results
    mixpoet evaluate IG=models:/paper/1 AUS=models:/paper/2 --plain-search --labelled cqcf_train_sample.json
    mixpoet evaluate zh --keywords 300 --mixture-keywords 30      a quick look
    mixpoet evaluate nl --pronunciations wikipron_nld.tsv.gz
    """
    from mixpoet.cluster.inputs import background_of, corpus_at, panel_for
    from mixpoet.decoding.config import DecodingConfig
    from mixpoet.evaluation import report as reports
    from mixpoet.evaluation.panel import Protocol
    from mixpoet.evaluation.prose.report import prose_table
    from mixpoet.files import require_unused
    from mixpoet.models.kernels import pick_device
    from mixpoet.poets.bundle import Bundle
    from mixpoet.poets.kinds import open_bundle
    from mixpoet.poets.poet import Poet
    from mixpoet.poets.prose.bundle import ProseBundle
    from mixpoet.references import model_folder, split_name

    protocol = Protocol.parse({name: value for name, value in protocol_fields.items() if value is not None})
    if out:
        require_unused(out, "out")
    bundles = {name or ref: open_bundle(model_folder(ref)) for name, ref in map(split_name, references)}
    verse = {name: bundle for name, bundle in bundles.items() if isinstance(bundle, Bundle)}
    prose = {name: bundle for name, bundle in bundles.items() if isinstance(bundle, ProseBundle)}
    if verse and prose:
        raise BadInput("evaluate models of Chinese verse and models that learnt from prose apart", "model")
    say("Fitting the judges")
    if prose:
        fields = {"seed": protocol.seed, "adventure": protocol.adventure, "method": method}
        report = _of_prose(prose, corpus, protocol.split, pronunciations, poems, fields)
    else:
        manifests = [bundle.manifest for bundle in verse.values()]
        factors = [name for manifest in manifests for name in manifest.factors]
        panel = panel_for(corpus_at(corpus, background_of(manifests)), protocol, scorer, device, labelled, factors)
        for name in {*factors}.difference(*panel.judges.values()):
            say(f"No judge knows {name}: give the model's own corpus with --corpus, or poems with --labelled")
        decoding = DecodingConfig() if plain_search else None
        report = reports.evaluate(((n, Poet(b, n, pick_device(device), decoding)) for n, b in verse.items()), panel)
    tables = prose_table(report) if prose else reports.tables(report)
    echo_json(report.as_json()) if as_json else click.echo(tables)
    with tempfile.TemporaryDirectory(prefix="mixpoet-") as scratch:
        _write_files(report, tables, out or Path(scratch), rated)
        if not no_mlflow:
            _log(report, out or Path(scratch), {"plain_search": plain_search})


def _of_prose(
    bundles: "dict[str, ProseBundle]",
    corpus: str | None,
    split: str,
    pronunciations: str | None,
    poems: int,
    fields: dict[str, Any],
) -> "Report":
    from mixpoet.cluster.inputs import prose_at
    from mixpoet.corpus.prose.sources import Source, read_lines
    from mixpoet.evaluation.prose.examiner import ProseExaminer
    from mixpoet.evaluation.prose.judges import read_pronunciations
    from mixpoet.evaluation.prose.report import evaluate_prose
    from mixpoet.references import local_path

    outside = read_pronunciations(read_lines(Source(local_path(pronunciations), "utf-8")) if pronunciations else ())
    if pronunciations and not outside:
        raise BadInput(f"{pronunciations} has no line of the form `word<TAB>phones`", "pronunciations")
    language, *others = {bundle.manifest.language.name for bundle in bundles.values()}
    if others:
        raise BadInput("evaluate models of different languages apart", "model")
    return evaluate_prose(bundles, ProseExaminer(prose_at(corpus, language), split, outside), poems, fields)


def _write_files(report: "Report", tables: str, folder: Path, rated: int) -> None:
    from mixpoet.evaluation.figures import draw_figures
    from mixpoet.evaluation.ratings import export_sheet

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tables.md").write_text(tables + "\n", "utf-8")
    (folder / "report.json").write_text(json.dumps(report.as_json(), ensure_ascii=False, indent=1), "utf-8")
    poems = {name: entry.poems for name, entry in report.entries.items()}
    (folder / "poems.json").write_text(json.dumps(poems, ensure_ascii=False, indent=1), "utf-8")
    if report.keywords:  # prose has no human poems to be rated beside, and none of the paper's figures
        draw_figures(report, folder)
        export_sheet(poems, report.keywords[:rated], folder, report.protocol["seed"])


def _log(report: "Report", folder: Path, settings: dict[str, Any]) -> None:
    """A parent run with the files, and a nested run for each row, so that MLflow can compare them."""
    from mixpoet.tracking.runs import PARENT, TrackedRun

    params = report.protocol | report.instruments | settings
    parent = TrackedRun.start("evaluation", "evaluation", params)
    with parent.running():
        parent.log_folder(folder)
        for name, entry in report.entries.items():
            run = TrackedRun.start(name, "row", params | {"bundle_version": entry.version}, {PARENT: parent.id})
            with run.running():
                run.log_metrics({f"eval/{metric}": estimate.value for metric, estimate in entry.row.items()})
    say(f"Logged to MLflow as run {parent.id}")


@click.command()
@click.argument("key", type=click.Path(path_type=Path))
@click.argument("sheets", nargs=-1, required=True, type=click.Path(path_type=Path))
@encoding_option
@json_option
def ratings(key: Path, sheets: tuple[Path, ...], encoding: str, as_json: bool) -> None:
    """Score returned rating sheets, one a rater, against the key that `evaluate --out` wrote.

    \b
    mixpoet ratings results/rating-key.csv first.csv second.xlsx
    """
    from tabulate import tabulate

    from mixpoet.evaluation.ratings import CRITERIA, score_sheets

    scores = score_sheets(key, sheets, encoding)
    if as_json:
        return echo_json(scores)
    rows = [
        [name, row["poems"]]
        + [f"{row['means'][c]:.2f}" + "*" * ((row["p"][c] < 0.05) + (row["p"][c] < 0.01)) for c in CRITERIA]
        + ["{value:.0%} ({low:.0%} to {high:.0%})".format(**row["share"])]
        for name, row in scores["rows"].items()
    ]
    click.echo(
        tabulate(
            rows,
            ["Source", "Poems", *map(str.title, CRITERIA), "Of people's"],
            "github",
            disable_numparse=True,
        )
    )
    kappa = "needs two raters of the same poems" if scores["kappa"] is None else f"{scores['kappa']:.2f}"
    click.echo(f"\nDiffers from people: * p < 0.05, ** p < 0.01. Quadratic weighted kappa: {kappa}")
