"""One MLflow run: its settings, metrics, poems and files."""

import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit
from urllib.request import url2pathname

import psutil

from mixpoet.errors import BadInput, MixpoetError
from mixpoet.tracking.client import connected, experiment_id, tracking_uri
from mixpoet.tracking.outbox import patiently

KIND = "mixpoet.kind"
PARENT = "mlflow.parentRunId"
_NOT_IN_A_NAME = re.compile(r"[^\w./ -]")


def code_version() -> str:
    """The release, and the commit too when the package runs from its checkout."""
    root = Path(__file__).parents[3]
    if not shutil.which("git") or not (root / ".git").exists() or not (root / "platform" / "mixpoet").is_dir():
        return version("mixpoet")
    described = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=root, capture_output=True, text=True)
    return f"{version('mixpoet')}+{described.stdout.strip()}".rstrip("+")


class TrackedRun:
    def __init__(self, run_id: str) -> None:
        self.id = run_id

    @classmethod
    def start(cls, name: str, kind: str, params: Mapping[str, Any], tags: Mapping[str, str] | None = None) -> Self:
        with connected() as client:
            all_tags = {KIND: kind, "code_version": code_version(), **(tags or {})}
            run = cls(client.create_run(experiment_id(), run_name=name, tags=all_tags).info.run_id)
        run.log_params(params)
        return run

    @classmethod
    def find(cls, name_or_id: str, kind: str) -> Self:
        with connected() as client:
            runs = client.search_runs([experiment_id()], f"tags.`{KIND}` = '{kind}'", max_results=50_000)
        matches = [run.info.run_id for run in runs if name_or_id in (run.info.run_id, run.info.run_name)]
        if len(matches) != 1:
            problem = f"is the name of several; give one id of {', '.join(matches[:5])}" if matches else "was not found"
            raise BadInput(f"the {kind} run {name_or_id!r} {problem}", "resume")
        return cls(matches[0])

    @property
    def status(self) -> str:
        with connected() as client:
            return client.get_run(self.id).info.status

    @contextmanager
    def running(self) -> Iterator[None]:
        """Mark the run as running, and afterwards by how the block ended."""
        with connected() as client:
            client.update_run(self.id, "RUNNING")
        try:
            yield
        except BaseException as error:
            with suppress(MixpoetError):  # that MLflow is away too must not hide the cause
                self.end("FAILED", {"error": str(error)[:1000]}) if isinstance(error, Exception) else self.end("KILLED")
            raise
        patiently(lambda: self.end("FINISHED"))

    def end(self, status: str, tags: Mapping[str, str] | None = None) -> None:
        with connected() as client:
            for name, value in (tags or {}).items():
                client.set_tag(self.id, name, value)
            client.set_terminated(self.id, status)

    def log_params(self, params: Mapping[str, Any]) -> None:
        with connected() as client:
            from mlflow.entities import Param

            client.log_batch(self.id, params=[Param(key, str(value)) for key, value in params.items()])

    def log_metrics(self, metrics: Mapping[str, float], step: int = 0, when: float | None = None) -> None:
        with connected() as client:
            from mlflow.entities import Metric

            now = int(1000 * (when or time.time()))
            client.log_batch(
                self.id, [Metric(_NOT_IN_A_NAME.sub(" ", key), value, now, step) for key, value in metrics.items()]
            )

    def log_poems(self, poems: Mapping[str, str], step: int) -> None:
        with connected() as client:
            client.log_table(
                self.id,
                {"step": [step], **{keyword: [poem] for keyword, poem in poems.items()}},
                "poems.json",
            )

    def log_text(self, text: str, name: str) -> None:
        with connected() as client:
            client.log_text(self.id, text, name)

    def log_folder(self, folder: Path, name: str | None = None) -> None:
        with connected() as client:
            client.log_artifacts(self.id, str(folder), name)

    def set_tag(self, name: str, value: str) -> None:
        with connected() as client:
            client.set_tag(self.id, name, value)

    def download(self, name: str, folder: Path) -> Path:
        """`folder / name`, which is absent if the run has no such artifact."""
        with connected() as client:
            if any(artifact.path == name for artifact in client.list_artifacts(self.id)):
                client.download_artifacts(self.id, name, str(folder))
        return folder / name

    def working_folder(self, name: str, scratch: Path) -> tuple[Path, Callable[[Sequence[Path]], None] | None]:
        """The artifact folder `name` on this machine; and if that is a copy, a function that sends files back.

        Artifacts on S3 are sent straight there, so that works while the tracking server is away.
        """
        with connected() as client:
            from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

            uri = client.get_run(self.id).info.artifact_uri
            if urlsplit(uri).scheme == "file" and not tracking_uri().startswith("http"):
                return Path(url2pathname(urlsplit(uri).path), name), None
            repository = get_artifact_repository(uri, tracking_uri())

        def send(paths: Sequence[Path]) -> None:
            with connected():
                for path in paths:
                    repository.log_artifact(str(path), path.parent.relative_to(scratch).as_posix())

        return self.download(name, scratch), send


def system_metrics() -> dict[str, float]:
    """Of the machine that calls it, in the names that MLflow's System metrics tab shows."""
    memory = psutil.virtual_memory()
    return {
        "system/cpu_utilization_percentage": psutil.cpu_percent(),
        "system/system_memory_usage_megabytes": (memory.total - memory.available) / 1e6,
        "system/process_memory_megabytes": psutil.Process().memory_info().rss / 1e6,
    }
