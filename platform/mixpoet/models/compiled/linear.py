"""A linear layer in 8-bit integers, for AVX2 and VNNI, which give the same results.

The usual int8 kernel widens every product to 32 bits, which leaves it no faster than fp32 without VNNI. There, this one
sums 32 products in a 16-bit lane first. By Cauchy-Schwarz that cannot overflow, since the lane's weights and inputs
are scaled to norms whose product is below 2**15. Each input row is scaled by itself, so no row affects another.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mixpoet.models.compiled import vectors as v
from mixpoet.models.compiled.jit import Floats, Words, in_parallel, kernel, part
from mixpoet.models.compiled.vectors import WIDTH

_ROWS = 4
_PANELS = 2 if v.IS_WIDE else 1
"""A tile is so many rows, and so many panels of WIDTH outputs. Its sums take eight registers, enough to keep the
multipliers busy."""
DEPTH = 4 * WIDTH
"""A block of inputs has one scale. Its step n takes inputs n and n + 16 in one lane, n + 32 and n + 48 in the other."""
_START, _SCALE, _CODE = WIDTH, WIDTH + 1, WIDTH + 2
"""A block's code is a word a step, then the lanes' first values, then the scale."""
_ROUNDING = 2.9
"""What rounding can add to the norm of 32 values."""
_WEIGHT_NORM, _INPUT_NORM = 255 - _ROUNDING, 128 - _ROUNDING
_INPUT_PAIR = 127
"""The most that a lane's two inputs may total in one step, or the instruction could saturate."""
_TILES_AT_ONCE = 8
"""Their codes stay in the nearest cache while the weights stream past."""
_Rows = tuple[Any, Any, Any, Any]
"""A vector for each row of a tile. They are written out, since a loop's values would not stay in registers."""


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, tanh: bool = False) -> None:
        super().__init__()
        self.tanh, self.size, self.depth = tanh, linear.out_features, linear.in_features
        spare = -self.size % (_PANELS * WIDTH)
        weight = F.pad(linear.weight.detach().float(), (0, -self.depth % DEPTH, 0, spare))
        norm = weight.view(len(weight), -1, 2 * WIDTH).norm(dim=2).amax(1)
        scale = torch.maximum(norm / _WEIGHT_NORM, weight.abs().amax(1) / 127).clamp_min(1e-20)
        unsigned = weight.div_(scale.unsqueeze(1)).round_().add_(128).to(torch.uint8)
        panels = unsigned.view(len(weight) // WIDTH, WIDTH, -1, 4, WIDTH).permute(0, 2, 4, 1, 3)
        self.weights = panels.contiguous().view(torch.int32).flatten(2).numpy()
        """[panels of outputs, blocks, steps x outputs]: four weights a word, each shifted by 128."""
        bias = torch.zeros(self.size) if linear.bias is None else linear.bias.detach().float()
        self.affine = torch.stack([scale, F.pad(bias, (0, spare))]).numpy()

    def forward(self, inputs: Tensor) -> Tensor:
        shape = inputs.shape
        if self.depth % DEPTH:
            inputs = F.pad(inputs, (0, -self.depth % DEPTH))
        rows = np.ascontiguousarray(inputs.numpy()).reshape(-1, self.weights.shape[1] * DEPTH)
        outputs = product(rows, self.weights, self.affine, self.tanh)[: len(rows), : self.size]
        return torch.from_numpy(outputs.reshape(*shape[:-1], self.size))

    __call__ = forward  # a poem makes hundreds of calls, and none has a hook


@kernel
def product(rows: Floats, weights: Words, affine: Floats, tanh: bool) -> Floats:
    tiles = -(-len(rows) // _ROWS)
    codes = np.empty((tiles, weights.shape[1], _ROWS, _CODE), np.int32)
    outputs = np.empty((tiles * _ROWS, affine.shape[1]), np.float32)
    in_parallel(_encode, tiles, (rows, codes))
    in_parallel(_multiply, len(weights) // _PANELS, (codes, weights, affine, tanh, outputs))
    return outputs


@part
def _encode(first: int, last: int, rows: Floats, codes: Words) -> None:
    blocks = codes.shape[1]
    for row in range(first * _ROWS, last * _ROWS):
        tile, line = divmod(row, _ROWS)
        for block in range(blocks):
            at = (min(row, len(rows) - 1) * blocks + block) * DEPTH
            a, b = v.load(rows, at), v.load(rows, at + WIDTH)
            c, d = v.load(rows, at + 2 * WIDTH), v.load(rows, at + 3 * WIDTH)
            norm = np.sqrt(max(v.total(a * a + b * b), v.total(c * c + d * d)))
            pair = v.peak(v.greater(v.absolute(a) + v.absolute(b), v.absolute(c) + v.absolute(d)))
            scale = np.float32(max(norm * (1 / _INPUT_NORM), pair * (1 / _INPUT_PAIR), 1e-20))
            gain = np.float32(1) / scale
            a, b, c, d = v.rounded(a * gain), v.rounded(b * gain), v.rounded(c * gain), v.rounded(d * gain)
            v.store(codes, ((tile * blocks + block) * _ROWS + line) * _CODE, v.pack(a, b, c, d))
            # This cancels the weights' shift. The lanes may wrap around on the way, and still end on the true sums.
            low, high = -128 * int(v.total(a + b)), -128 * int(v.total(c + d))
            codes[tile, block, line, _START] = v.lanes(low, high)
            codes[tile, block, line, _SCALE] = scale.view(np.int32)


@part
def _multiply(first: int, last: int, codes: Words, weights: Words, affine: Floats, tanh: bool, outputs: Floats) -> None:
    for start in range(0, len(codes), _TILES_AT_ONCE):
        for panel in range(first * _PANELS, last * _PANELS, _PANELS):
            for tile in range(start, min(start + _TILES_AT_ONCE, len(codes))):
                left, right = _tile(codes, tile, weights, panel)
                _finish(left, affine, tanh, outputs, tile, panel)
                if _PANELS == 2:
                    _finish(right, affine, tanh, outputs, tile, panel + 1)


@part
def _tile(codes: Words, tile: int, weights: Words, panel: int) -> tuple[_Rows, _Rows]:
    """The sums of the first panel and the last. Where they are the same one, the compiler drops the second."""
    blocks, zero = codes.shape[1], v.floats(0.0)
    left = right = zero, zero, zero, zero
    for block in range(blocks):
        code, at = codes[tile, block], (panel * blocks + block) * WIDTH * WIDTH
        a = b = v.words(code[0, _START]), v.words(code[1, _START]), v.words(code[2, _START]), v.words(code[3, _START])
        for step in range(WIDTH):
            a = _add_step(a, v.load(weights, at + step * WIDTH), code, step)
            b = _add_step(b, v.load(weights, at + ((_PANELS - 1) * blocks * WIDTH + step) * WIDTH), code, step)
        left, right = _add_block(left, a, code), _add_block(right, b, code)
    return left, right


@part
def _add_step(lanes: _Rows, weights: Any, code: Words, step: int) -> _Rows:
    return (
        v.add_products(lanes[0], weights, code[0, step]),
        v.add_products(lanes[1], weights, code[1, step]),
        v.add_products(lanes[2], weights, code[2, step]),
        v.add_products(lanes[3], weights, code[3, step]),
    )


@part
def _add_block(sums: _Rows, lanes: _Rows, code: Words) -> _Rows:
    return (
        v.multiply_add(v.widen(lanes[0]), np.int32(code[0, _SCALE]).view(np.float32), sums[0]),
        v.multiply_add(v.widen(lanes[1]), np.int32(code[1, _SCALE]).view(np.float32), sums[1]),
        v.multiply_add(v.widen(lanes[2]), np.int32(code[2, _SCALE]).view(np.float32), sums[2]),
        v.multiply_add(v.widen(lanes[3]), np.int32(code[3, _SCALE]).view(np.float32), sums[3]),
    )


@part
def _finish(sums: _Rows, affine: Floats, tanh: bool, outputs: Floats, tile: int, panel: int) -> None:
    width = outputs.shape[1]
    scale, bias = v.load(affine, panel * WIDTH), v.load(affine, width + panel * WIDTH)
    for line in range(_ROWS):
        own = v.multiply_add(sums[line], scale, bias)
        v.store(outputs, (tile * _ROWS + line) * width + panel * WIDTH, v.tanh(own) if tanh else own)
