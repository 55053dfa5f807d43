"""Training's speed on Ray Train's workers."""

import statistics
from typing import Any

import torch

from mixpoet.benchmarks.machine import describe
from mixpoet.benchmarks.stand_in import stand_in
from mixpoet.benchmarks.training import steady
from mixpoet.cluster.startup import ray_session
from mixpoet.poets.bundle import Bundle
from mixpoet.training.config import TrainConfig

_WARM_UP = 3


def bench_workers(config: TrainConfig, shipped: Bundle, repeats: int) -> dict[str, Any]:
    config = steady(config).model_copy(update={"steps": _WARM_UP + repeats, "log_every": 1, "checkpoint_every": 10**6})
    with ray_session(cpus=config.workers):
        from mixpoet.cluster.workers import fit_on_workers

        rates = [step.metrics["train/poems_per_second"] for step in fit_on_workers(config, stand_in(config, shipped))]
    own = {"workers": config.workers, "threads": config.threads, "batch_size": config.batch_size}
    return {"poems_per_second": statistics.median(rates[_WARM_UP:]), **describe(torch.device("cpu")), **own}
