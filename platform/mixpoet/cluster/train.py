"""A training job: Ray Train works, MLflow records, and the result is registered."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from mixpoet.cluster.startup import ray_session
from mixpoet.errors import BadInput
from mixpoet.tracking.registry import register
from mixpoet.tracking.runs import TrackedRun
from mixpoet.training.checkpoint import Checkpoint, Shelf
from mixpoet.training.config import TrainConfig, flattened, load_config
from mixpoet.training.loop import Progress
from mixpoet.training.material import Material
from mixpoet.training.plain import SPEC_FILE

_CHECKPOINTS = "checkpoints"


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


def record(run: TrackedRun, progress: Progress) -> None:
    run.log_metrics(progress.metrics, progress.step)
    if progress.poems:
        run.log_poems(progress.poems, progress.step)


def publish(run: TrackedRun, material: Material[Any], checkpoint: Checkpoint) -> str:
    """Register the checkpoint's model. Returns its reference."""
    config = checkpoint.note.config
    with tempfile.TemporaryDirectory(prefix="mixpoet-") as scratch:
        material.bundle_from(checkpoint).save(Path(scratch, "bundle"), config.storage)
        reference = register(run, Path(scratch, "bundle"), config.name)
    run.set_tag("model", reference)
    return reference


def unfinished_run(name_or_id: str) -> tuple[TrackedRun, TrainConfig]:
    run = TrackedRun.find(name_or_id, "train")
    if run.status == "FINISHED":
        raise BadInput(f"the run {name_or_id} has finished; to train its model further, set init", "resume")
    with tempfile.TemporaryDirectory(prefix="mixpoet-") as scratch:
        return run, load_config(str(run.download(SPEC_FILE, Path(scratch))))


class TrainJob:
    def __init__(self, config: TrainConfig, material: Material[Any], resumed: TrackedRun | None = None) -> None:
        self.config, self.material = config, material
        self.run = resumed or start_run(config, config.name, "train", material.hashes)
        self.model = ""
        """The registered version's reference, once the job is done."""

    def __iter__(self) -> Iterator[Progress]:
        with tempfile.TemporaryDirectory(prefix="mixpoet-") as scratch:
            shelf = Shelf(self.run.download(_CHECKPOINTS, Path(scratch)))
            if last := shelf.latest():
                last.require_same_run(self.config, self.material.data_hash)
            with self.run.running(), ray_session(cpus=self.config.workers):
                from mixpoet.cluster.workers import fit_on_workers

                with closing(fit_on_workers(self.config, self.material, last)) as steps:
                    for progress in steps:
                        if progress.checkpoint:
                            slot = shelf.put(last := progress.checkpoint)
                            self.run.log_folder(slot, f"{_CHECKPOINTS}/{slot.name}")
                        record(self.run, progress)
                        yield progress
                if last:
                    self.model = publish(self.run, self.material, last)
