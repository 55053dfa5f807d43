"""The GRU: one step of it, and a whole text at once for training."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


def gru_update(input_gates: Tensor, state_gates: Tensor, state: Tensor) -> Tensor:
    """The GRU's arithmetic, apart from its two products, so that input gates can be computed ahead."""
    return _cell(input_gates, state_gates, state)[0]


def _cell(input_gates: Tensor, state_gates: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The next state, and what its gradient needs."""
    sizes = [2 * state.size(-1), state.size(-1)]
    input_switches, input_news = input_gates.split(sizes, -1)
    state_switches, state_news = state_gates.split(sizes, -1)
    switches = (input_switches + state_switches).sigmoid_()
    reset, keep = switches.chunk(2, -1)
    news = torch.addcmul(input_news, reset, state_news).tanh_()
    return torch.lerp(news, state, keep), switches, state_news, news


def gru_states(input_gates: Tensor, state: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """[GRUs, steps, poems, size]: the states of several GRUs side by side, in the precision of `input_gates`.

    Those are [GRUs, steps, poems, 3 * size], `state` is [GRUs, poems, size], `weight` is [GRUs, size, 3 * size].
    """
    dtype = input_gates.dtype
    return _States.apply(input_gates, state.to(dtype), weight.to(dtype), None if bias is None else bias.to(dtype))


class _States(torch.autograd.Function):
    """Autograd would make and add a gradient of the whole weight at every step. Here one product makes it."""

    @staticmethod
    def forward(ctx: Any, input_gates: Tensor, state: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        states, kept = [state], list[Tensor]()
        for gates in input_gates.unbind(1):
            state, *parts = _cell(gates, state @ weight if bias is None else bias.baddbmm(state, weight), state)
            states.append(state)
            kept += parts
        history = torch.stack(states, 1)
        ctx.save_for_backward(weight, history, *kept)
        return history[:, 1:]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        weight, history, *kept = ctx.saved_tensors
        size, d_state = weight.size(1), torch.zeros_like(history[:, 0])
        d_gates, d_news = history.new_empty(*d_states.shape[:3], 3 * size), torch.empty_like(history[:, 1:])
        for step in reversed(range(d_states.size(1))):
            switches, state_news, news = kept[3 * step : 3 * step + 3]
            (reset, keep), (d_reset, d_keep, d_state_news) = switches.chunk(2, -1), d_gates[:, step].chunk(3, -1)
            d_after, d_switches = d_state + d_states[:, step], d_gates[:, step, :, : 2 * size]
            d_state = d_after * keep
            torch.mul(d_after, history[:, step] - news, out=d_keep)
            torch.ops.aten.tanh_backward(d_after.sub_(d_state), news, grad_input=d_news[:, step])
            torch.mul(d_news[:, step], state_news, out=d_reset)
            torch.mul(d_news[:, step], reset, out=d_state_news)
            torch.ops.aten.sigmoid_backward(d_switches, switches, grad_input=d_switches)
            d_state.baddbmm_(d_gates[:, step], weight.mT)
        rows = d_gates.flatten(1, 2)
        d_weight = history[:, :-1].flatten(1, 2).mT @ rows
        d_bias = rows.sum((0, 1)) if ctx.needs_input_grad[3] else None
        d_gates[..., 2 * size :] = d_news  # the input gates share the switches' gradient with the state's
        return d_gates, d_state, d_weight, d_bias
