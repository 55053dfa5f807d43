"""Training in this process alone, with neither Ray nor MLflow."""

import json
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import torch

from mixpoet.errors import BadInput
from mixpoet.models.kernels import pick_device
from mixpoet.training.checkpoint import Checkpoint, Shelf
from mixpoet.training.config import TrainConfig
from mixpoet.training.loop import Progress, Run, fit
from mixpoet.training.material import Material

SPEC_FILE = "spec.yaml"


def fit_here(
    config: TrainConfig, material: Material[Any], start: Checkpoint | None = None
) -> Generator[Progress, None, None]:
    if config.workers > 1:
        raise BadInput("a plain run has one worker; set workers=1", "workers")
    if config.threads:
        torch.set_num_threads(config.threads)
    run = Run(config, material, pick_device(config.device))
    if start:
        run.restore(start)
    return fit(run)


def train_into(folder: Path, config: TrainConfig, material: Material[Any]) -> Iterator[Progress]:
    """Continue from the checkpoints in `folder`, if it has any, and leave `folder/bundle`."""
    shelf = Shelf(folder / "checkpoints")
    if last := shelf.latest():
        last.require_same_run(config, material.data_hash)
    steps = fit_here(config, material, last)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SPEC_FILE).write_text(config.as_yaml(), "utf-8")
    for progress in steps:
        with (folder / "metrics.jsonl").open("a", encoding="utf-8") as log:
            print(
                json.dumps({"step": progress.step, **progress.metrics, **progress.poems}, ensure_ascii=False),
                file=log,
            )
        if progress.checkpoint:
            shelf.put(last := progress.checkpoint)
        yield progress
    if last:
        material.bundle_from(last).save(folder / "bundle", config.storage)
