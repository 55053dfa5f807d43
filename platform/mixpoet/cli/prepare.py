"""`mixpoet prepare`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mixpoet.cli.streams import echo_json, encoding_option, json_option, say
from mixpoet.errors import BadInput

if TYPE_CHECKING:
    from mixpoet.corpus.prose.store import ProseReport
    from mixpoet.corpus.store import Report

_REJECTS_SHOWN = 10


@click.command()
@click.argument("files", nargs=-1)
@click.option("--out", help="A folder or s3://… prefix. The default is under MIXPOET_HOME/corpora.")
@click.option(
    "--source", help="For the default corpus: npm's archive or a folder, local or on S3. For nl: a mirror's URL."
)
@click.option("--factor", "factors", multiple=True, help="A column of FILES to use as a factor.")
@click.option("--column", help="The column that holds the poem, if not content, poem or text.")
@click.option("--language", default="zh", show_default=True, help="For prose: nl, en, or a YAML file like theirs.")
@click.option("--respellings", help="For prose FILES: `old modern` spellings, a pair a line.")
@click.option("--dictionary", help="For prose FILES: `word<TAB>/IPA/` lines, which come before eSpeak's.")
@click.option("--licence", default="As the source files", help="The credit that models trained on FILES will carry.")
@encoding_option
@json_option
def prepare(
    files: tuple[str, ...],
    out: str | None,
    source: str | None,
    factors: tuple[str, ...],
    column: str | None,
    language: str,
    respellings: str | None,
    dictionary: str | None,
    licence: str,
    encoding: str,
    as_json: bool,
) -> None:
    """Clean, label and split text for training. Without FILES, the open Tang and Song corpus, or Dutch books.

    \b
    mixpoet prepare
    mixpoet prepare --source s3://mirror/chinese-poetry-2.0.1.tgz
    mixpoet prepare poems.csv --factor mood --out corpora/moods
    mixpoet prepare --language nl novels/*.txt --out corpora/novels
    """
    from mixpoet.corpus import own, store
    from mixpoet.corpus import prepare as pipeline
    from mixpoet.corpus.prose.prepare import prepare_dutch, prepare_files
    from mixpoet.corpus.prose.sources import Source
    from mixpoet.references import S3, local_path
    from mixpoet.text.language import read_language

    prose = None if language.lower() == "zh" else read_language(language)
    if (source and files) or (not files and (factors or column or respellings or dictionary)):
        raise BadInput("--source is for a default corpus; --factor, --column, --respellings and --dictionary for FILES")
    if (factors or column) if prose else (respellings or dictionary):
        raise BadInput("--factor and --column are for poems; --respellings and --dictionary for prose")
    if prose and not files and prose.name != "nl":
        raise BadInput(f"there are no default books in {prose.name}; name some text files", "files")
    default = store.default_folder(prose.name if prose else "zh")
    out, paths = (
        out or str(default.with_name(f"own-{Path(files[0]).stem}") if files else default),
        [*map(local_path, files)],
    )
    report: Report | ProseReport
    with tempfile.TemporaryDirectory(prefix="mixpoet-") as scratch:
        folder = Path(scratch, "corpus") if out.startswith(S3) else Path(out).expanduser()
        store.require_replaceable(folder)
        if out.startswith(S3):
            from mixpoet.storage import s3

            s3.require_unused(out)
        if prose and files:
            table, ipa = (Source(local_path(name), "utf-8") if name else None for name in (respellings, dictionary))
            report = prepare_files([Source(path, encoding) for path in paths], folder, prose, table, ipa, licence)
        elif prose:
            report = prepare_dutch(folder, source)
        elif files:
            records, classes = own.read_own(paths, factors, column, encoding)
            report = pipeline.prepare(records, folder, classes, licence=licence)
        else:
            report = pipeline.prepare_default(folder, local_path(source) if source else None)
        for row in store.read_dropped(folder)[:_REJECTS_SHOWN] if files else ():
            say(f"Dropped {row['origin']}: {row['reason']}")
        if out.startswith(S3):
            s3.upload(folder, out)
    if as_json:
        return echo_json({**report.model_dump(exclude={"language"}), "out": out})
    click.echo(summary(report, out))


def summary(report: "Report | ProseReport", out: str) -> str:
    from mixpoet.corpus.store import Report

    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in counts.items())

    if isinstance(report, Report):
        head, tail = f"Kept {report.poems:,} of {report.read:,} poems in {out}", [f"Rows: {listed(report.rows)}"]
        tail += [f"Labelled {factor}: {listed(counts)}" for factor, counts in report.labels.items()]
    else:
        head = f"Kept {report.sentences:,} sentences in {out}"
        tail = [f"Words: {report.words:,}, of which {report.respelled:,} were respelt"]
    rows = [head, *(f"  dropped {count:,}: {reason}" for reason, count in report.dropped.items())]
    rows += ["  dropped.parquet lists each with its file and row"] if report.dropped else []
    return "\n".join([*rows, *tail, f"Splits: {listed(report.splits)}"])
