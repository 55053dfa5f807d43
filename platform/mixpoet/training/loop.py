"""The one training loop. It yields progress, and its caller decides where that goes."""

import time
from collections.abc import Generator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist

from mixpoet.errors import MixpoetError
from mixpoet.poets.kinds import AnyBundle, poet_of
from mixpoet.text.messages import Response
from mixpoet.training.checkpoint import Checkpoint, Note, take_checkpoint
from mixpoet.training.config import TrainConfig
from mixpoet.training.material import Material
from mixpoet.training.memory import keep_freed_memory
from mixpoet.training.optimiser import Terms, build_optimiser
from mixpoet.training.schedules import moment, stage_ends


class Progress(NamedTuple):
    step: int
    """Steps done."""
    stage: str
    metrics: dict[str, float]
    poems: dict[str, str]
    checkpoint: Checkpoint | None
    """Rank 0 makes one every `checkpoint_every` steps and at the end, and then adds held-out measures and poems."""


class Run:
    """One worker's state."""

    def __init__(self, config: TrainConfig, material: Material[Any], device: torch.device, rank: int = 0) -> None:
        self.config, self.material, self.device, self.rank = config, material, device, rank
        if device.type == "cpu":
            keep_freed_memory()
        torch.manual_seed(config.seed)  # every worker starts from the same weights
        self.model = material.new_model(config)
        self.optimiser = build_optimiser(material.recipe(self.model, config).to(device), device)
        self.step, self.held_out = 0, dict[str, float]()
        self._batches = cache(lambda stage: material.batches(config, stage))

    def advance(self) -> Terms:
        now = moment(self.config, self.step)
        batch = self._batches(now.stage).at(now.stage_step, self.rank, self.config.workers)
        # Seeded by the step, dropout and noise need no state in a checkpoint.
        seed = int(np.random.SeedSequence([self.config.seed, self.step, self.rank]).generate_state(1)[0])
        (torch.cuda.manual_seed if self.device.type == "cuda" else torch.default_generator.manual_seed)(seed)
        self.step += 1
        return self.optimiser.step(batch, now)

    def bundle(self) -> AnyBundle:
        return self.material.bundle(self.model, self.config, self.held_out)

    def checkpoint(self) -> Checkpoint:
        note = Note(
            step=self.step,
            config=self.config,
            data_hash=self.material.data_hash,
            metrics=self.held_out,
        )
        return take_checkpoint(self.optimiser, note)

    def restore(self, checkpoint: Checkpoint) -> None:
        checkpoint.restore(self.optimiser)
        self.step, self.held_out = checkpoint.note.step, checkpoint.note.metrics


def fit(run: Run) -> Generator[Progress, None, None]:
    config, ends = run.config, stage_ends(run.config)
    while run.step < config.steps:
        now, first, started = moment(config, run.step), run.step, time.perf_counter()
        stops = [
            ends[now.stage],
            *(n * (first // n + 1) for n in (config.log_every, config.checkpoint_every)),
        ]
        run.optimiser.recipe.train()
        metrics = _summary([run.advance() for _ in range(first, min(stops))], first)
        metrics["train/learning_rate"] = now.learning_rate
        metrics["train/poems_per_second"] = (run.step - first) * config.batch_size / (time.perf_counter() - started)
        poems, checkpoint = {}, None
        if run.rank == 0 and (run.step % config.checkpoint_every == 0 or run.step == config.steps):
            run.held_out = run.material.validate(run.model.eval())
            metrics |= {f"valid/{name}": value for name, value in run.held_out.items()}
            poems, checkpoint = _sample_poems(run), run.checkpoint()
        yield Progress(run.step, config.stages[now.stage].name, metrics, poems, checkpoint)


def _summary(steps: list[Terms], first: int) -> dict[str, float]:
    """Means over the steps and the workers. This is the only place where the loop waits for the device."""
    names, values = steps[0].names, torch.stack([terms.values for terms in steps])
    if dist.is_initialized():
        dist.all_reduce(values)
        values /= dist.get_world_size()
    values = values.cpu()
    for step, term in (~values.isfinite()).nonzero()[:1].tolist():
        message = f"training diverged at step {first + step + 1}: {names[term]} is {values[step, term]}"
        raise MixpoetError(f"{message}; the last checkpoint is kept", code="diverged")
    return {f"train/{name}": value for name, value in zip(names, values.mean(0).tolist(), strict=True)}


def _sample_poems(run: Run) -> dict[str, str]:
    requests = run.material.sample_requests(run.config)
    results = poet_of(run.bundle(), device=run.device).write_many(requests)
    return {
        request.keyword: " / ".join(result.poems[0].lines) if isinstance(result, Response) else str(result)
        for request, result in zip(requests, results, strict=True)
    }
