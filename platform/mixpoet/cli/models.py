"""`mixpoet models` and `mixpoet ui`."""

import shutil
import webbrowser
from pathlib import Path

import click

from mixpoet.cli.evaluate import corpus_option, device_option
from mixpoet.cli.serve import wait_for_interrupt
from mixpoet.cli.streams import echo_json, json_option, say
from mixpoet.errors import BadInput, MixpoetError

alias_option = click.option("--alias", default="champion", show_default=True)


@click.group()
def models() -> None:
    """List registered models, and move their aliases.

    \b
    mixpoet models list
    mixpoet models promote models:/zh/3
    mixpoet models rollback zh
    mixpoet models export models:/zh@champion s3://bucket/bundles/zh
    """


@models.command("list")
@json_option
def list_models(as_json: bool) -> None:
    """Every version, with its aliases and its run."""
    from tabulate import tabulate

    from mixpoet.tracking.registry import list_versions

    versions = list_versions()
    if as_json:
        echo_json({"models": versions})
    elif versions:
        click.echo(
            tabulate([v | {"aliases": ", ".join(v["aliases"])} for v in versions], "keys", disable_numparse=True)
        )
    else:
        say("No model is registered yet. `mixpoet train smoke` makes one.")


@models.command()
@click.argument("candidate")
@alias_option
@click.option("--keywords", type=int, default=300, show_default=True, help="To evaluate on; a fifth in every mixture.")
@click.option("--force", is_flag=True, help="Skip the evaluation. The bundle must still be whole.")
@corpus_option
@device_option
def promote(candidate: str, alias: str, keywords: int, force: bool, corpus: str | None, device: str) -> None:
    """Move the alias to CANDIDATE (models:/NAME/VERSION), if it passes the gates against the alias's holder."""
    from mixpoet.cluster.promotion import run_gates
    from mixpoet.tracking import registry

    found = registry.look_up(candidate)
    candidate, holder = f"models:/{found.name}/{found.version}", registry.holder(found.name, alias)
    if not registry.ALIAS.fullmatch(alias):
        raise BadInput("use letters, digits, _ and -, and neither `latest` nor v with a number", "alias")
    registry.fetch_bundle(candidate)
    if not force and holder != candidate:
        gates = run_gates(candidate, holder, corpus, keywords, device)
        for gate in gates:
            click.echo(f"{'pass' if gate.passed else 'FAIL'}  {gate.name}: {gate.detail}")
        if failed := [gate.name for gate in gates if not gate.passed]:
            raise MixpoetError(f"{candidate} failed {', '.join(failed)}; the alias {alias} has not moved")
    registry.move_alias(found.name, alias, str(found.version), holder)
    click.echo(f"models:/{found.name}@{alias} is {candidate}")


@models.command()
@click.argument("name")
@alias_option
def rollback(name: str, alias: str) -> None:
    """Undo the last promotion of the model NAME."""
    from mixpoet.tracking.registry import roll_back

    click.echo(f"models:/{name}@{alias} is {roll_back(name, alias)}")


@models.command()
@click.argument("reference")
@click.argument("target")
def export(reference: str, target: str) -> None:
    """Copy a model's bundle to a new folder or s3://… prefix, from where it loads without MLflow."""
    from mixpoet import files
    from mixpoet.poets.manifest import read_manifest
    from mixpoet.references import S3, model_folder
    from mixpoet.storage import s3

    read_manifest(folder := model_folder(reference))
    if target.startswith(S3):
        s3.require_unused(target)
        s3.upload(folder, target)
    else:
        files.require_unused(Path(target), "target")
        with files.staged(Path(target)) as fresh:
            shutil.copytree(folder, fresh, dirs_exist_ok=True)
    click.echo(target)


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=5001, show_default=True)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def ui(port: int, no_browser: bool) -> None:
    """Open MLflow's UI on the embedded store, until Ctrl-C."""
    from mixpoet.cluster.dashboard import mlflow_ui

    with mlflow_ui(port) as address:
        click.echo(address())
        if not no_browser:
            webbrowser.open(address())
        wait_for_interrupt()
