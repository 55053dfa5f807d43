"""Job specs: mixpoet commands in a row, run here or through the Ray Jobs API."""

import json
import logging
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any, Literal

from pydantic import Field

from mixpoet.errors import BadInput, MixpoetError
from mixpoet.references import S3
from mixpoet.text.schema import Schema
from mixpoet.text.specs import parse_yaml

_STOP_SECONDS = 60
_RESULTS = {"prepare": ("out",), "train": ("model", "run"), "tune": ("spec", "run"), "evaluate": (), "models": ()}
_CANCELLED = 130


class Step(Schema):
    command: Literal["prepare", "train", "tune", "evaluate", "models"]
    arguments: tuple[str, ...] = ()
    """`$name` is a value or an earlier step's result, and `$here` the spec's folder. `$name...` is several, or none."""
    unless_exists: str = ""
    """A file or folder, local or on S3, that makes the step needless."""


class JobSpec(Schema):
    values: dict[str, str | int | float | None] = {}
    """With their defaults. One that is null must be given."""
    steps: tuple[Step, ...] = Field(min_length=1)


def read_job(path: Path, overrides: Sequence[str]) -> tuple[JobSpec, dict[str, str]]:
    if not path.is_file():
        raise BadInput(f"{path} is not a file", "spec")
    job = JobSpec.parse(parse_yaml(path.read_bytes(), str(path)))
    values = dict(job.values)
    for name, equals, value in (override.partition("=") for override in overrides):
        if not equals or name not in values:
            raise BadInput(f"{name!r} is not one of the spec's values, given as key=value: {', '.join(values)}", "spec")
        values[name] = value
    for name in (name for name, value in values.items() if value is None):
        raise BadInput(f"give {name}=…", "spec")
    known = {*values, "here"}
    for step in job.steps:
        for text in (*step.arguments, step.unless_exists):
            if not Template(text).is_valid() or not known.issuperset(Template(text).get_identifiers()):
                raise BadInput(f"{text!r} names neither a value nor an earlier step's result; write $$ for a $", "spec")
        known.update(_RESULTS[step.command])
    return job, {"here": f"{path.parent}/"} | {name: str(value) for name, value in values.items()}


def _arguments(step: Step, values: Mapping[str, str]) -> Iterator[str]:
    for text in step.arguments:
        filled = Template(text.removesuffix("...")).substitute(values)
        try:
            yield from shlex.split(filled) if text.endswith("...") else [filled]
        except ValueError as error:
            raise BadInput(f"{filled}: {error}", "spec") from None


def _as_shell(code: int) -> int:
    """A signal's negative number becomes 128 plus that number."""
    return code if code >= 0 else 128 - code


def _exists(place: str) -> bool:
    if not place.startswith(S3):
        return Path(place).expanduser().exists()
    from mixpoet.storage.s3 import exists

    return exists(place)


def run_job(job: JobSpec, values: Mapping[str, str], announce: Callable[[str], None]) -> tuple[int, dict[str, str]]:
    """The exit status of the first step that fails, or 0; and the steps' results. No shell reads any argument."""
    results: dict[str, str] = {}
    for number, step in enumerate(job.steps, 1):
        command = [step.command, *_arguments(step, {**values, **results}), *["--json"] * bool(_RESULTS[step.command])]
        if step.unless_exists and _exists(made := Template(step.unless_exists).substitute({**values, **results})):
            announce(f"{number}/{len(job.steps)} {step.command}: skipped, since {made} exists")
            continue
        announce(f"{number}/{len(job.steps)} mixpoet {shlex.join(command)}")
        with subprocess.Popen(
            [sys.executable, "-m", "mixpoet", *command], stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                output, _ = process.communicate()
            except KeyboardInterrupt:  # the whole process group has had the signal
                process.communicate(timeout=_STOP_SECONDS)
                raise
        announce(output.rstrip())
        if process.returncode:
            return _as_shell(process.returncode), results
        results |= {name: json.loads(output)[name] for name in _RESULTS[step.command]}
    return 0, results


@contextmanager
def jobs_api() -> Iterator[Any]:
    """Ray's client finds the dashboard from `RAY_API_SERVER_ADDRESS` or `RAY_ADDRESS`."""
    if not (address := os.environ.get("RAY_API_SERVER_ADDRESS") or os.environ.get("RAY_ADDRESS")):
        hint = "such as http://127.0.0.1:8265; `mixpoet jobs run` needs no cluster"
        raise BadInput(f"set RAY_API_SERVER_ADDRESS to the cluster's dashboard, {hint}")
    from ray.exceptions import AuthenticationError
    from ray.job_submission import JobSubmissionClient

    logging.getLogger("ray").setLevel(logging.ERROR)
    try:
        yield JobSubmissionClient(address)
    except AuthenticationError:
        raise MixpoetError(f"{address} wants the cluster's token, in RAY_AUTH_TOKEN or ~/.ray/auth_token") from None
    except (OSError, RuntimeError) as error:
        failure = BadInput if "status code 404" in str(error) else MixpoetError
        raise failure(f"Ray's Jobs API at {address}: {str(error).strip().splitlines()[-1]}") from None


def submit(client: Any, path: Path, overrides: Sequence[str]) -> str:
    """This package goes along, so that all nodes run the same code; and of the spec's folder, only the YAML files."""
    read_job(path, overrides)
    with tempfile.TemporaryDirectory(prefix="mixpoet-") as scratch:
        for spec in {path, *path.parent.glob("*.yaml")}:
            shutil.copyfile(spec, Path(scratch, spec.name))
        shutil.copytree(str(files("mixpoet")), Path(scratch, "mixpoet"), ignore=shutil.ignore_patterns("__pycache__"))
        environment = {"working_dir": scratch, "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(_STOP_SECONDS)}}
        entrypoint = shlex.join(["exec", "python", "-m", "mixpoet", "jobs", "run", f"./{path.name}", *overrides])
        return client.submit_job(entrypoint=entrypoint, runtime_env=environment)


def exit_status(found: Any) -> int | None:
    """Of Ray's `JobDetails`: the job's own, or None while it runs."""
    if not found.status.is_terminal():
        return None
    code = {"SUCCEEDED": 0, "STOPPED": _CANCELLED}.get(found.status.value, found.driver_exit_code or 1)
    return _as_shell(code)


def follow(client: Any, job: str) -> Iterator[str]:
    """The job's log as it grows, until it ends."""
    shown, is_over = 0, False
    while not is_over:
        is_over = exit_status(client.get_job_info(job)) is not None
        log = client.get_job_logs(job)
        yield log[shown:]
        shown = len(log)
        time.sleep(0 if is_over else 2)
