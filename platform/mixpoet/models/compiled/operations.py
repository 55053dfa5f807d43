"""`Operations` for fp32 on a CPU, each in one call. Sizes that are not whole vectors are left to torch."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from mixpoet.models.compiled import gru, ranking, transformer
from mixpoet.models.compiled.linear import DEPTH, Int8Linear
from mixpoet.models.compiled.vectors import WIDTH
from mixpoet.models.operations import Operations


def _arrays(*tensors: Tensor) -> list[NDArray[np.generic]]:
    return [np.ascontiguousarray(tensor.numpy()) for tensor in tensors]


class CompiledOperations(Operations):
    def gru(
        self, table: Tensor, tokens: Tensor, context: Tensor, recurrent: nn.Module, state: Tensor, parents: Tensor
    ) -> Tensor:
        if state.size(2) % DEPTH or not isinstance(recurrent, Int8Linear):
            return super().gru(table, tokens, context, recurrent, state, parents)
        arrays = _arrays(table, tokens, context, state, parents)
        return torch.from_numpy(gru.step(*arrays, recurrent.weights, recurrent.affine))

    def attend(self, store: Tensor, sight: Tensor, expanded: Tensor) -> Tensor:
        _, _, heads, _, size = store.shape
        if size % WIDTH or (expanded.size(2) - 3 * heads * size) // 2 % WIDTH:
            return super().attend(store, sight, expanded)
        return torch.from_numpy(transformer.attend(store.numpy(), *_arrays(sight, expanded)))

    def log_softmax(self, logits: Tensor) -> Tensor:
        ranking.log_softmax(logits.numpy())
        return logits

    def best(
        self, scores: Tensor, totals: Tensor, bias: Tensor, table: Tensor, rows: Tensor, count: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, beams, columns = ranking.best(*_arrays(scores, totals, bias, table, rows), count)
        return torch.from_numpy(values), torch.from_numpy(beams), torch.from_numpy(columns)


class CompiledNorm(nn.Module):
    """A LayerNorm over [poems, tokens, whole vectors]."""

    def __init__(self, norm: nn.LayerNorm) -> None:
        super().__init__()
        self.affine, self.epsilon = torch.stack([norm.weight, norm.bias]).numpy(), norm.eps

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.from_numpy(transformer.layer_norm(*_arrays(inputs), self.affine, self.epsilon))


def compiled_norm(norm: nn.LayerNorm) -> nn.Module:
    return norm if len(norm.weight) % WIDTH else CompiledNorm(norm)
