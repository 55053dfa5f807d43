"""A checkpoint: weights, optimisers and the step. Schedules, data and random numbers all follow from the step."""

import hashlib
from dataclasses import dataclass
from typing import Literal

import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from mixpoet.errors import BadInput
from mixpoet.text.schema import Schema
from mixpoet.training.config import TrainConfig, flattened
from mixpoet.training.optimiser import Optimiser

_FREE_ON_RESUME = {
    "workers",
    "device",
    "threads",
    "log_every",
    "checkpoint_every",
    "corpus",
    "background",
    "init",
    "result",
}


class Entry(Schema):
    """What a run logs at one step."""

    step: int
    time: float
    metrics: dict[str, float]
    poems: dict[str, str]


class Note(Schema):
    format_version: Literal[1] = 1
    step: int
    config: TrainConfig
    data_hash: str
    metrics: dict[str, float]
    checksum: str = ""
    unsent: list[Entry] = []
    """What had not reached the run's log when the checkpoint was stored."""


@dataclass(frozen=True)
class Checkpoint:
    note: Note
    state: bytes
    """safetensors."""

    def restore_model(self, model: nn.Module) -> None:
        _fill(model, _under(load(self.state), "recipe/model."))

    def restore(self, optimiser: Optimiser) -> None:
        tensors = load(self.state)
        _fill(optimiser.recipe, _under(tensors, "recipe/"))
        for name, adam in optimiser.optimisers.items():
            parameters = [parameter for group in adam.param_groups for parameter in group["params"]]
            for path, value in _under(tensors, f"{name}/").items():
                index, key = path.split("/")
                adam.state[parameters[int(index)]][key] = value.to(optimiser.device, copy=True)

    def require_same_run(self, config: TrainConfig, data_hash: str) -> None:
        if data_hash != self.note.data_hash:
            raise BadInput("the corpus is not the one that this run began on", "resume")
        old, new = (
            dict(flattened(c.model_dump(mode="json", exclude=_FREE_ON_RESUME))) for c in (self.note.config, config)
        )
        for key in [key for key in old | new if old.get(key) != new.get(key)][:1]:
            raise BadInput(f"the run began with {key}={old.get(key)}, not {new.get(key)}", "resume")


def _own_tensors(module: nn.Module) -> dict[str, Tensor]:
    """Each tensor once: the state dict would list the shared embedding under all its names."""
    return dict([*module.named_parameters(), *module.named_buffers()])


@torch.no_grad()
def _fill(module: nn.Module, tensors: dict[str, Tensor]) -> None:
    for name, target in _own_tensors(module).items():
        target.copy_(tensors[name])


def _under(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


def take_checkpoint(optimiser: Optimiser, note: Note) -> Checkpoint:
    tensors = {f"recipe/{name}": value for name, value in _own_tensors(optimiser.recipe).items()}
    for name, adam in optimiser.optimisers.items():
        for index, moments in adam.state_dict()["state"].items():
            tensors |= {f"{name}/{index}/{key}": value for key, value in moments.items()}
    state = save({name: value.detach().cpu().contiguous() for name, value in tensors.items()})
    return Checkpoint(note.model_copy(update={"checksum": hashlib.sha256(state).hexdigest()}), state)
