"""Time the training step, with the batch's making and every one of its updates."""

from typing import Any

import torch

from mixpoet.benchmarks.machine import describe, median_seconds
from mixpoet.benchmarks.stand_in import stand_in
from mixpoet.models.kernels import training_precision
from mixpoet.poets.bundle import Bundle
from mixpoet.training.config import Stage, TrainConfig
from mixpoet.training.loop import Run


def steady(config: TrainConfig) -> TrainConfig:
    """The spec's main stage alone, with every objective on."""
    return config.model_copy(update={"stages": (Stage(name="bench", share=1),)})


def bench_train(config: TrainConfig, shipped: Bundle, device: torch.device, repeats: int = 10) -> dict[str, Any]:
    config = steady(config).model_copy(update={"steps": 10**6, "workers": 1})
    run, steps = Run(config, stand_in(config, shipped), device), 20 if device.type == "cuda" else 1
    seconds = median_seconds(lambda _: [run.advance() for _ in range(steps)][-1].values.cpu(), repeats) / steps
    machine = describe(device)
    return {
        "poems_per_second": config.batch_size / seconds,
        "step_ms": 1000 * seconds,
        "yardsticks_a_poem": 1000 * seconds / config.batch_size / machine["yardstick_ms"],
        "batch_size": config.batch_size,
        "parameters": sum(parameter.numel() for parameter in run.model.parameters()),
        "precision": training_precision(device),
        **machine,
    }
