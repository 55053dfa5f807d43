"""`mixpoet doctor`."""

import click

from mixpoet.cli.streams import echo_json, json_option
from mixpoet.errors import BadInput

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command()
@click.option(
    "--storage", "places", multiple=True, metavar="s3://…", help="A prefix to try. A small object comes and goes."
)
@json_option
def doctor(places: tuple[str, ...], as_json: bool) -> int:
    """Check versions, disk, GPUs, MLflow, storage and Ray, here and on every node. Exits with 1 on a failure.

    \b
    mixpoet doctor
    RAY_ADDRESS=auto mixpoet doctor --storage s3://bucket/corpora
    """
    from mixpoet.cluster.doctor import examine
    from mixpoet.references import S3

    if not all(place.startswith(S3) for place in places):
        raise BadInput(f"give a prefix that begins with {S3}", "storage")
    symptoms = []
    for symptom in examine(places):
        symptoms.append(symptom)
        if not as_json:
            click.echo(
                f"{click.style(f'{symptom.grade:5}', fg=_COLOURS[symptom.grade])}{symptom.subject}: {symptom.found}"
            )
            click.echo(f"     To mend it, {symptom.mend}.\n" if symptom.mend else "", nl=False)
    is_well = all(symptom.grade != "fail" for symptom in symptoms)
    if as_json:
        echo_json({"ok": is_well, "checks": [symptom._asdict() for symptom in symptoms]})
    return int(not is_well)
