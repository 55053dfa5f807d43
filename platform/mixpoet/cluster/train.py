"""A training job: Ray Train works, MLflow records, and the result is registered."""

import logging
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mixpoet.cluster.startup import ray_session
from mixpoet.errors import BadInput, MixpoetError
from mixpoet.tracking.outbox import Outbox, is_outage, patiently
from mixpoet.tracking.registry import register
from mixpoet.tracking.runs import TrackedRun
from mixpoet.training.checkpoint import Checkpoint, Entry
from mixpoet.training.config import TrainConfig, flattened, load_config
from mixpoet.training.loop import Progress
from mixpoet.training.material import Material
from mixpoet.training.plain import SPEC_FILE
from mixpoet.training.shelf import Shelf

_CHECKPOINTS = "checkpoints"
_LAST_WORDS_SECONDS = 5


def start_run(
    config: TrainConfig,
    name: str,
    kind: str,
    params: Mapping[str, Any],
    tags: Mapping[str, str] | None = None,
) -> TrackedRun:
    run = TrackedRun.start(name, kind, {**params, **dict(flattened(config.applicable()))}, tags)
    run.log_text(config.as_yaml(), SPEC_FILE)
    return run


def entry_of(progress: Progress) -> Entry:
    return Entry(step=progress.step, time=time.time(), metrics=progress.metrics, poems=progress.poems)


def record(run: TrackedRun, entry: Entry) -> None:
    """MLflow keeps a point once, however often it is sent with the same time."""
    run.log_metrics(entry.metrics, entry.step, entry.time)
    if entry.poems:
        run.log_poems(entry.poems, entry.step)


def unfinished_run(name_or_id: str) -> tuple[TrackedRun, TrainConfig]:
    run = TrackedRun.find(name_or_id, "train")
    if run.status == "FINISHED":
        raise BadInput(f"the run {name_or_id} has finished; to train its model further, set init", "resume")
    with tempfile.TemporaryDirectory(prefix="mixpoet-") as scratch:
        return run, load_config(str(run.download(SPEC_FILE, Path(scratch))))


class TrainJob:
    """Each checkpoint carries the metrics that MLflow has not yet taken, so they outlive the driver too."""

    def __init__(self, config: TrainConfig, material: Material[Any], resumed: TrackedRun | None = None) -> None:
        self.config, self.material = config, material
        self.run = resumed or start_run(config, config.name, "train", material.hashes)
        self.model = ""
        """The registered version's reference, once the job is done."""
        self._outbox = Outbox(partial(record, self.run))
        self._unstored: Checkpoint | None = None

    def __iter__(self) -> Iterator[Progress]:
        with tempfile.TemporaryDirectory(prefix="mixpoet-") as scratch:
            shelf = Shelf(*self.run.working_folder(_CHECKPOINTS, Path(scratch)))
            if shelf.latest:
                shelf.latest.require_same_run(self.config, self.material.data_hash)
                for entry in shelf.latest.note.unsent:
                    self._outbox.post(entry)
            with self.run.running():
                try:
                    yield from self._fit(shelf)
                except BaseException:
                    with suppress(MixpoetError):
                        self._outbox.flush(_LAST_WORDS_SECONDS)
                    raise
                patiently(lambda: self._store(shelf))
                self._outbox.flush()
                self._publish(shelf.result(self.config.result), Path(scratch, "bundle"))

    def _fit(self, shelf: Shelf) -> Iterator[Progress]:
        # Ray prints news of lost nodes to stdout, where only the result belongs.
        with redirect_stdout(sys.stderr), ray_session(cpus=self.config.workers):
            from mixpoet.cluster.workers import fit_on_workers

            with closing(fit_on_workers(self.config, self.material, shelf.latest)) as steps:
                for progress in steps:
                    self._outbox.post(entry_of(progress))
                    if progress.checkpoint:
                        self._keep(progress.checkpoint, shelf)
                    yield progress

    def _keep(self, checkpoint: Checkpoint, shelf: Shelf) -> None:
        note = checkpoint.note.model_copy(update={"unsent": self._outbox.undelivered()})
        self._unstored = replace(checkpoint, note=note)
        try:
            self._store(shelf)
        except MixpoetError as error:
            if not is_outage(error):
                raise
            logging.getLogger(__name__).warning("Step %d is not stored, and training goes on: %s", note.step, error)

    def _store(self, shelf: Shelf) -> None:
        if self._unstored:
            shelf.put(self._unstored)
            self._unstored = None

    def _publish(self, checkpoint: Checkpoint, folder: Path) -> None:
        self.material.bundle_from(checkpoint).save(folder, self.config.storage)
        self.model = patiently(lambda: register(self.run, folder, self.config.name))
        patiently(lambda: self.run.set_tag("model", self.model))
