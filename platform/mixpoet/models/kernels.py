"""The fastest arithmetic that this machine has, chosen automatically."""

import copy
from functools import cache
from typing import Literal

import torch
from torch import Tensor, nn

from mixpoet.errors import BadInput
from mixpoet.models.gru import GruDecoder
from mixpoet.models.layers import TokenGates
from mixpoet.models.model import PoemModel

Precision = Literal["fp32", "bf16", "fp16", "int8"]
_TYPICAL_ROWS = 16


@cache
def _cpu_has(*features: str) -> bool:
    capabilities = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and any(capabilities.get(name) for name in features)


def _has_vnni() -> bool:
    return _cpu_has("avx512_vnni", "avx_vnni")


def pick_device(choice: str) -> torch.device:
    if choice == "cuda" and not torch.cuda.is_available():
        raise BadInput("torch sees no GPU on this machine", "device")
    return torch.device("cuda" if choice != "cpu" and torch.cuda.is_available() else "cpu")


def training_precision(device: torch.device) -> Precision:
    fast = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else _cpu_has("avx512_bf16")
    return "bf16" if fast else "fp32"


def writing_precision(device: torch.device) -> Precision:
    if device.type == "cuda":
        return training_precision(device)
    return "int8" if _has_vnni() else "fp16" if _cpu_has("avx2") else "fp32"


def quantise(weight: Tensor, limit: int = 127) -> tuple[Tensor, Tensor]:
    """int8 values, and a scale for each row."""
    scale = weight.abs().amax(1, keepdim=True).clamp_min(1e-12) / limit
    return (weight / scale).round().to(torch.int8), scale


class HalfLinear(nn.Module):
    """fp16 weights, packed once, and fp32 arithmetic. At a beam's few rows the time goes on reading the weights."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.quantized.linear_prepack_fp16(linear.weight, linear.bias)
        self.product = torch.ops.quantized.linear_dynamic_fp16

    def forward(self, inputs: Tensor) -> Tensor:
        return self.product(inputs, self.packed)


class Int8Linear(nn.Module):
    """Each input row has its own scale and the sums are exact, so no row affects another."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        # Without VNNI, pairs of products are summed in 16 bits, which 8-bit weights would overflow.
        weight, scale = quantise(linear.weight.detach(), 127 if _has_vnni() else 63)
        self.packed = torch.ops.onednn.qlinear_prepack(weight, [_TYPICAL_ROWS, linear.in_features])
        self.scale = scale.flatten() / 127
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.unshift = -128 * weight.sum(1) * self.scale
        self.offset = None if linear.bias is None else linear.bias.detach()
        self.shift = torch.tensor(128.5)
        self.product = torch.ops.onednn.qlinear_pointwise.default

    def forward(self, inputs: Tensor) -> Tensor:
        peak = inputs.abs().amax(-1, keepdim=True).add_(1e-12)
        unsigned = torch.addcdiv(self.shift, inputs, peak, value=127).to(torch.uint8)
        sums = self.product(
            unsigned,
            1.0,
            0,
            self.packed,
            self.scale,
            self.zeros,
            self.unshift,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return sums.mul_(peak) if self.offset is None else torch.addcmul(self.offset, sums, peak, out=sums)


class ExactLinear(nn.Module):
    """Sums in fp64, so that the fp32 result is the same whichever kernel the batch's size selects."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = linear.double()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.linear(inputs.double()).float()


def fast_linear(linear: nn.Linear, precision: Precision) -> nn.Module:
    """For the CPU."""
    return Int8Linear(linear) if precision == "int8" else HalfLinear(linear) if precision == "fp16" else linear


@torch.no_grad()
def frozen(model: PoemModel, precision: Precision, device: torch.device) -> PoemModel:
    """A copy for writing only. The decoder and the output layer, which run at every step, are made fast."""
    model = copy.deepcopy(model).to(device).eval().requires_grad_(False)
    decoder = model.decoder
    if isinstance(decoder, GruDecoder) and isinstance(decoder.token_gates, TokenGates):
        decoder.token_gates = nn.Embedding.from_pretrained(decoder.token_gates.table())
    if precision == "bf16":
        # The style keeps its fp32 embedding: the weights that it infers are shown to users.
        model.decoder, model.output = (
            copy.deepcopy(decoder).bfloat16(),
            copy.deepcopy(model.output).bfloat16(),
        )
    elif precision != "fp32":
        for name, module in list(model.named_modules()):
            if isinstance(module, nn.Linear):
                is_hot = name.startswith(("decoder.", "output"))
                model.set_submodule(name, fast_linear(module, precision) if is_hot else ExactLinear(module))
    return model
