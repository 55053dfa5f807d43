"""`mixpoet jobs`."""

import contextlib
from pathlib import Path
from typing import Any

import click

from mixpoet.cli.streams import echo_json, json_option, say

spec_argument = click.argument("spec", type=click.Path(path_type=Path))
values_argument = click.argument("values", nargs=-1, metavar="[KEY=VALUE]...")


@click.group()
def jobs() -> None:
    """Run the specs in jobs/, here or on the cluster at RAY_API_SERVER_ADDRESS.

    \b
    mixpoet jobs run jobs/pipeline.yaml corpus=corpora/default preset=smoke promote=--force
    mixpoet jobs submit jobs/pipeline.yaml corpus=s3://bucket/corpora/default workers=8
    mixpoet jobs logs raysubmit_5f0c… --follow
    """


@jobs.command()
@spec_argument
@values_argument
def run(spec: Path, values: tuple[str, ...]) -> int:
    """Run a spec's steps here, and print their results. It exits as the first step that fails."""
    from mixpoet.cluster.jobs import read_job, run_job

    job, given = read_job(spec, values)
    status, results = run_job(job, given, say)
    echo_json(results)
    return status


@jobs.command()
@spec_argument
@values_argument
@click.option("--no-wait", is_flag=True, help="Print the job's id and return.")
def submit(spec: Path, values: tuple[str, ...], no_wait: bool) -> int:
    """Run a spec on the cluster, show its log, and exit as it does. Ctrl-C leaves the job running."""
    from mixpoet.cluster import jobs as api

    with api.jobs_api() as client:
        click.echo(job := api.submit(client, spec, values))
        return 0 if no_wait else _follow(client, job, is_result=False)


def _follow(client: Any, job: str, is_result: bool) -> int:
    from mixpoet.cluster import jobs as api

    with contextlib.ExitStack() as stack:
        stack.callback(say, f"The job may still be running: mixpoet jobs status {job}")
        for text in api.follow(client, job):
            click.echo(text, nl=False, err=not is_result)
        stack.pop_all()
    return api.exit_status(client.get_job_info(job)) or 0


@jobs.command()
@click.argument("job", required=False)
@json_option
def status(job: str | None, as_json: bool) -> None:
    """A job's state and exit status, or those of all jobs."""
    from tabulate import tabulate

    from mixpoet.cluster.jobs import exit_status, jobs_api

    with jobs_api() as client:
        found = [client.get_job_info(job)] if job else [own for own in client.list_jobs() if own.submission_id]
        rows = [
            {"job": own.submission_id, "status": own.status.value, "exit": exit_status(own), "command": own.entrypoint}
            for own in sorted(found, key=lambda own: own.start_time or 0)
        ]
    echo_json({"jobs": rows}) if as_json else click.echo(tabulate(rows, "keys"))


@jobs.command()
@click.argument("job")
@click.option("--follow", is_flag=True, help="Go on until the job ends, and exit as it does.")
def logs(job: str, follow: bool) -> int:
    """A job's output."""
    from mixpoet.cluster.jobs import jobs_api

    with jobs_api() as client:
        if follow:
            return _follow(client, job, is_result=True)
        click.echo(client.get_job_logs(job), nl=False)
    return 0


@jobs.command()
@click.argument("job")
def cancel(job: str) -> None:
    """Stop a job. Its run is marked as killed, and can be resumed."""
    from mixpoet.cluster.jobs import jobs_api

    with jobs_api() as client:
        say(f"Stopping {job}" if client.stop_job(job) else f"{job} had already ended")
