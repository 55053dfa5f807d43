"""A checkpoint: weights, optimisers and the step. Schedules, data and random numbers all follow from the step."""

import hashlib
import logging
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from mixpoet.errors import BadInput
from mixpoet.files import staged
from mixpoet.text.schema import Schema
from mixpoet.training.config import TrainConfig, flattened
from mixpoet.training.optimiser import Optimiser

STATE_FILE = "state.safetensors"
NOTE_FILE = "checkpoint.json"
_SLOTS = ("a", "b")
_FREE_ON_RESUME = {"workers", "device", "threads", "log_every", "checkpoint_every", "corpus", "init"}


class Note(Schema):
    format_version: Literal[1] = 1
    step: int
    config: TrainConfig
    data_hash: str
    metrics: dict[str, float]
    checksum: str = ""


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


class Shelf:
    """A folder with two slots that take turns, so that one whole checkpoint outlasts any failed write."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._next = 0

    def put(self, checkpoint: Checkpoint) -> Path:
        slot = self.folder / _SLOTS[self._next]
        with staged(slot) as fresh:
            (fresh / STATE_FILE).write_bytes(checkpoint.state)
            (fresh / NOTE_FILE).write_text(checkpoint.note.model_dump_json(indent=2), "utf-8")
            shutil.rmtree(slot, ignore_errors=True)
        self._next = 1 - self._next
        return slot

    def latest(self) -> Checkpoint | None:
        """The newest whole checkpoint. The next `put` leaves it alone."""
        slots = [index for index, name in enumerate(_SLOTS) if (self.folder / name).exists()]
        whole = {index: found for index in slots if (found := _read(self.folder / _SLOTS[index]))}
        if slots and not whole:
            raise BadInput(f"every checkpoint in {self.folder} is damaged", "resume", "broken_checkpoint")
        if not whole:
            return None
        newest = max(whole, key=lambda index: whole[index].note.step)
        self._next = 1 - newest
        return whole[newest]


def _read(folder: Path) -> Checkpoint | None:
    try:
        checkpoint = Checkpoint(Note.parse((folder / NOTE_FILE).read_bytes()), (folder / STATE_FILE).read_bytes())
        if hashlib.sha256(checkpoint.state).hexdigest() != checkpoint.note.checksum:
            raise BadInput("its checksum differs")
    except (OSError, BadInput) as error:
        logging.getLogger(__name__).warning("Skipping the damaged checkpoint in %s: %s", folder, error)
        return None
    return checkpoint
