"""Everything that changes with the step, as pure functions of it."""

import math
from itertools import accumulate
from typing import NamedTuple

from mixpoet.training.config import TrainConfig

_WARM_UP, _MOST_WARM_UP_STEPS, _FINAL_RATE = 0.1, 500, 0.02
_FINAL_TEMPERATURE = 0.3


class Moment(NamedTuple):
    stage: int
    stage_step: int
    learning_rate: float
    kl_weight: float
    temperature: float


def stage_ends(config: TrainConfig) -> list[int]:
    shares = list(accumulate(stage.share for stage in config.stages))
    return [round(config.steps * share / shares[-1]) for share in shares]


def moment(config: TrainConfig, step: int) -> Moment:
    """Each stage warms up to its rate, then falls on a cosine. `step` counts from 0."""
    ends = stage_ends(config)
    stage = next(index for index, end in enumerate(ends) if step < end)
    start = ends[stage - 1] if stage else 0
    done, steps = step - start, ends[stage] - start
    rise = min(1, (done + 1) / min(_WARM_UP * steps, _MOST_WARM_UP_STEPS))
    fall = _FINAL_RATE + (1 - _FINAL_RATE) * (1 + math.cos(math.pi * done / steps)) / 2
    return Moment(
        stage,
        done,
        learning_rate=config.learning_rate * config.stages[stage].rate * rise * fall,
        kl_weight=min(1, (step + 1) / max(config.kl_annealing * config.steps, 1)),
        temperature=_FINAL_TEMPERATURE ** (step / config.steps),
    )
