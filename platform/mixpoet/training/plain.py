"""Training in this process alone, with neither Ray nor MLflow."""

import json
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import torch

from mixpoet.errors import BadInput
from mixpoet.files import write_whole
from mixpoet.models.kernels import pick_device
from mixpoet.training.checkpoint import Checkpoint
from mixpoet.training.config import TrainConfig
from mixpoet.training.loop import Progress, Run, fit
from mixpoet.training.material import Material
from mixpoet.training.shelf import Shelf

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
    if shelf.latest:
        shelf.latest.require_same_run(config, material.data_hash)
    steps = fit_here(config, material, shelf.latest)
    write_whole(folder / SPEC_FILE, config.as_yaml().encode())
    for progress in steps:
        with (folder / "metrics.jsonl").open("a", encoding="utf-8") as log:
            print(
                json.dumps({"step": progress.step, **progress.metrics, **progress.poems}, ensure_ascii=False),
                file=log,
            )
        if progress.checkpoint:
            shelf.put(progress.checkpoint)
        yield progress
    material.bundle_from(shelf.result(config.result)).save(folder / "bundle", config.storage)
