"""One training step: a recipe's updates, applied alike on every worker."""

from collections import Counter
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor, nn

from mixpoet.models.kernels import training_precision
from mixpoet.training.config import Stage
from mixpoet.training.recipes.base import MAIN, Inputs, Recipe, Schedule
from mixpoet.training.schedules import Moment

_CLIP = 2.0
_EAGER_STEPS = 2
"""Before a graph is recorded: they create the optimisers' state and the libraries' workspaces."""


Batch = tuple[Tensor, ...]
"""A named tuple of the recipe's. The shape of its first tensor decides all the others'."""


def moved(batch: Inputs, device: torch.device) -> Inputs:
    return type(batch)(*(tensor.to(device) for tensor in batch))


class Terms(NamedTuple):
    names: tuple[str, ...]
    values: Tensor


class Optimiser:
    """DistributedDataParallel suits one backward pass a step. AUS makes seven, so each sums its own gradients."""

    def __init__(self, recipe: Recipe[Any, Any], device: torch.device) -> None:
        self.recipe, self.device, self.groups = recipe, device, recipe.groups()
        self.scalars = torch.zeros(3, device=device)
        self.rate, *schedule = self.scalars.unbind()
        self.schedule = Schedule(*schedule)
        self.bf16 = training_precision(device) == "bf16"
        self.optimisers = {name: self._adam(name, parameters) for name, parameters in self.groups.items()}

    def _adam(self, name: str, parameters: list[nn.Parameter]) -> torch.optim.AdamW:
        decay = self.recipe.config.weight_decay if name == MAIN else 0.0
        return torch.optim.AdamW(
            [
                {"params": [p for p in parameters if p.dim() > 1], "weight_decay": decay},
                {"params": [p for p in parameters if p.dim() <= 1], "weight_decay": 0.0},
            ],
            lr=self.rate,
            betas=(0.5, 0.99) if name in ("discriminator", "adversary") else (0.9, 0.98),
            fused=True,
            capturable=self.device.type == "cuda",
        )

    def step(self, batch: Batch, moment: Moment) -> Terms:
        self._load(self.scalars, torch.tensor([moment.learning_rate, moment.kl_weight, moment.temperature]))
        return self._run(batch, self.recipe.config.stages[moment.stage])

    def _load(self, target: Tensor, values: Tensor) -> None:
        target.copy_(values)

    def _run(self, batch: Batch, stage: Stage) -> Terms:
        updates, terms = self.recipe.updates(moved(batch, self.device), self.schedule, stage), dict[str, Tensor]()
        while True:
            with torch.autocast(self.device.type, torch.bfloat16, self.bf16):
                update = next(updates, None)
            if update is None:
                return Terms(tuple(terms), torch.stack(list(terms.values())))
            norm = self._apply(update.optimiser, update.loss)
            terms |= update.terms
            if update.optimiser == MAIN:
                terms |= {"loss": update.loss.detach() * self.recipe.config.workers, "gradient_norm": norm}

    def _apply(self, name: str, loss: Tensor) -> Tensor:
        parameters, optimiser = self.groups[name], self.optimisers[name]
        loss.backward(inputs=parameters)
        if dist.is_initialized():
            # Labels are masked by arithmetic, never by a branch, so every worker has the same gradients to sum.
            gradients = {p: p.grad.flatten() for p in parameters if p.grad is not None}
            flat = torch.cat(list(gradients.values()))
            dist.all_reduce(flat)
            for parameter, summed in zip(gradients, flat.split([p.numel() for p in gradients]), strict=True):
                parameter.grad = summed.view_as(parameter)
        norm = nn.utils.clip_grad_norm_(parameters, _CLIP, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        return norm


class GraphedOptimiser(Optimiser):
    """On a GPU the step is thousands of small kernels. It is recorded once for each form and stage, then replayed."""

    def __init__(self, recipe: Recipe[Any, Any], device: torch.device) -> None:
        super().__init__(recipe, device)
        self._graphs: dict[object, tuple[torch.cuda.CUDAGraph, Batch, Terms]] = {}
        self._seen: Counter[object] = Counter()
        self._pool, self._stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream(device)

    def _load(self, target: Tensor, values: Tensor) -> None:
        target.copy_(values.pin_memory(), non_blocking=True)

    def _run(self, batch: Batch, stage: Stage) -> Terms:
        key = (batch[0].shape, stage.likelihood_only)
        self._seen[key] += 1
        if self._seen[key] <= _EAGER_STEPS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                terms = super()._run(batch, stage)
            torch.cuda.synchronize()
            return terms
        if key not in self._graphs:
            graph, inputs = torch.cuda.CUDAGraph(), moved(batch, self.device)
            # Other threads, such as NCCL's watchdog, may go on using the device meanwhile.
            with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
                self._graphs[key] = graph, inputs, super()._run(inputs, stage)
        graph, inputs, terms = self._graphs[key]
        for target, values in zip(inputs, batch, strict=True):
            self._load(target, values)
        graph.replay()
        return Terms(terms.names, terms.values.clone())


def build_optimiser(recipe: Recipe[Any, Any], device: torch.device) -> Optimiser:
    return (GraphedOptimiser if device.type == "cuda" else Optimiser)(recipe, device)
