"""A checkpoint: weights, optimisers and the step. Schedules, data and random numbers all follow from the step."""

from pathlib import Path
from typing import Literal

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from mixpoet.errors import BadInput
from mixpoet.files import sha256, staged
from mixpoet.text.schema import Schema
from mixpoet.training.config import TrainConfig
from mixpoet.training.optimiser import Optimiser

STATE_FILE = "state.safetensors"
NOTE_FILE = "checkpoint.json"


class Note(Schema):
    format_version: Literal[1] = 1
    step: int
    config: TrainConfig
    data_hash: str
    metrics: dict[str, float]
    checksum: str = ""


def _own_tensors(module: nn.Module) -> dict[str, Tensor]:
    """Each tensor once: the state dict would list the shared embedding under all its names."""
    return dict([*module.named_parameters(), *module.named_buffers()])


@torch.no_grad()
def _fill(module: nn.Module, tensors: dict[str, Tensor]) -> None:
    for name, target in _own_tensors(module).items():
        target.copy_(tensors[name])


def save_checkpoint(folder: Path, optimiser: Optimiser, note: Note) -> None:
    tensors = {f"recipe/{name}": value for name, value in _own_tensors(optimiser.recipe).items()}
    for name, adam in optimiser.optimisers.items():
        for index, state in adam.state_dict()["state"].items():
            tensors |= {f"{name}/{index}/{key}": value for key, value in state.items()}
    with staged(folder) as fresh:
        save_file({name: value.detach().cpu().contiguous() for name, value in tensors.items()}, fresh / STATE_FILE)
        note = note.model_copy(update={"checksum": sha256(fresh / STATE_FILE)})
        (fresh / NOTE_FILE).write_text(note.model_dump_json(indent=2), "utf-8")


def read_note(folder: Path) -> Note:
    try:
        note = Note.parse((folder / NOTE_FILE).read_bytes())
        if sha256(folder / STATE_FILE) != note.checksum:
            raise BadInput(f"{STATE_FILE} does not match its checksum")
    except (OSError, BadInput) as error:
        raise BadInput(f"the checkpoint in {folder} cannot be used: {error}", "resume", "broken_checkpoint") from None
    return note


def _under(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


def restore_model(folder: Path, model: nn.Module) -> Note:
    note = read_note(folder)
    _fill(model, _under(load_file(folder / STATE_FILE), "recipe/model."))
    return note


def restore_checkpoint(folder: Path, optimiser: Optimiser) -> Note:
    note, tensors = read_note(folder), load_file(folder / STATE_FILE)
    _fill(optimiser.recipe, _under(tensors, "recipe/"))
    for name, adam in optimiser.optimisers.items():
        parameters = [parameter for group in adam.param_groups for parameter in group["params"]]
        for path, value in _under(tensors, f"{name}/").items():
            index, key = path.split("/")
            adam.state[parameters[int(index)]][key] = value.to(optimiser.device, copy=True)
    return note
