"""The fastest arithmetic that this machine has, chosen automatically."""

import copy
import ctypes
import sys
from typing import Literal, cast

import torch
from torch import Tensor, nn

from mixpoet.errors import BadInput
from mixpoet.models.gru import GruDecoder
from mixpoet.models.layers import GateTable, TokenGates
from mixpoet.models.model import PoemModel

Precision = Literal["fp32", "bf16", "int8"]


def _cpu_has(feature: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(feature))


def pick_device(choice: str) -> torch.device:
    if choice == "cuda" and not torch.cuda.is_available():
        raise BadInput("torch sees no GPU on this machine", "device")
    return torch.device("cuda" if choice != "cpu" and torch.cuda.is_available() else "cpu")


def training_precision(device: torch.device) -> Precision:
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(False) else "fp32"
    return "bf16" if torch.backends.mkldnn.is_available() and _cpu_has("avx512_bf16") else "fp32"


def writing_precision(device: torch.device) -> Precision:
    if device.type == "cuda":
        return training_precision(device)
    # The compiled kernels run on torch's own OpenMP threads.
    shares_threads = sys.platform == "linux" and hasattr(ctypes.CDLL(None), "GOMP_parallel")
    if not shares_threads or not _cpu_has("avx2"):
        return "fp32"
    from mixpoet.models.compiled.jit import compiles_for

    return "int8" if compiles_for("avx2") else "fp32"


class ExactLinear(nn.Module):
    """Sums in fp64, so that the fp32 result is the same whichever kernel the batch's size selects."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = linear.double()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.linear(inputs.double()).float()


def fast_linear(linear: nn.Linear, precision: Precision) -> nn.Module:
    """For the CPU."""
    if precision != "int8":
        return linear
    from mixpoet.models.compiled.linear import Int8Linear

    return Int8Linear(linear)


@torch.no_grad()
def frozen(model: PoemModel, precision: Precision, device: torch.device) -> PoemModel:
    """A copy for writing only. The decoder and the output layer, which run at every step, are made fast."""
    model = copy.deepcopy(model).to(device).eval().requires_grad_(False)
    decoder = model.decoder
    if isinstance(decoder, GruDecoder) and isinstance(decoder.token_gates, TokenGates):
        decoder.token_gates = GateTable.from_pretrained(decoder.token_gates.table())
    if precision == "bf16":
        # The style keeps its fp32 embedding: the weights that it infers are shown to users.
        model.decoder, model.output = (
            copy.deepcopy(decoder).bfloat16(),
            copy.deepcopy(model.output).bfloat16(),
        )
    elif precision == "int8":
        _compile(model)
    return model


def _compile(model: PoemModel) -> None:
    from mixpoet.models.compiled.linear import Int8Linear
    from mixpoet.models.compiled.operations import CompiledOperations, compiled_norm

    model.operations = CompiledOperations()
    if isinstance(model.decoder, GruDecoder) and model.config.tied:
        model.decoder.readout = Int8Linear(cast(nn.Linear, model.get_submodule("decoder.readout.1")), tanh=True)
    for name, module in list(model.named_modules()):
        is_hot = name.startswith(("decoder.", "output"))
        if isinstance(module, nn.Linear):
            model.set_submodule(name, Int8Linear(module) if is_hot else ExactLinear(module))
        elif isinstance(module, nn.LayerNorm) and is_hot:
            model.set_submodule(name, compiled_norm(module))
