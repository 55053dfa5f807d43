"""A model's weights as safetensors, whole or in a byte each."""

from pathlib import Path
from typing import Literal

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from mixpoet.poets.manifest import WEIGHTS_FILE, broken

_SCALE = ".scale"
_SMALLEST_QUANTISED = 20_000

Storage = Literal["fp32", "int8"]


def _quantised(weight: Tensor) -> tuple[Tensor, Tensor]:
    """int8 values, and a scale for each row."""
    scale = weight.abs().amax(1, keepdim=True).clamp_min(1e-12) / 127
    return (weight / scale).round().to(torch.int8), scale


def write_weights(model: nn.Module, folder: Path, storage: Storage) -> None:
    weights = {}
    for name, parameter in model.named_parameters():
        weights[name] = parameter.detach().cpu().contiguous().clone()
        if storage == "int8" and parameter.dim() == 2 and parameter.numel() >= _SMALLEST_QUANTISED:
            weights[name], weights[name + _SCALE] = _quantised(weights[name])
    (folder / WEIGHTS_FILE).write_bytes(save(weights))


@torch.no_grad()
def read_weights(model: nn.Module, folder: Path) -> None:
    try:
        weights = load_file(folder / WEIGHTS_FILE)
        for name, parameter in model.named_parameters():
            if weights[name].shape != parameter.shape:
                raise KeyError(name)
            parameter.copy_(weights[name]).mul_(weights.get(name + _SCALE, 1))
    except (SafetensorError, KeyError) as error:
        raise broken(folder, f"its tensors do not fit its manifest ({error})") from None
