"""The language model, a token at a time for many hypotheses."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mixpoet.models.kernels import Precision, fast_linear
from mixpoet.models.ngrams import Trigram
from mixpoet.models.prose import ProseModel


class State(NamedTuple):
    hidden: Tensor
    """[rows, layers, size]"""
    cell: Tensor
    recent: Tensor
    """[rows, 2]: the last two tokens."""

    def take(self, rows: Tensor | list[int]) -> "State":
        return State(*(tensor[rows] for tensor in self))


class Reader:
    @torch.no_grad()
    def __init__(self, model: ProseModel, trigram: Trigram, precision: Precision) -> None:
        self.config, self.trigram = model.config, trigram
        self.inputs = model.inputs[0](model.embedding.weight.cpu())
        self.layers = [fast_linear(_joined(model.lstm, layer), precision) for layer in range(self.config.layers)]
        self.readout = nn.Sequential(fast_linear(model.readout[1], precision), model.readout[2])  # type: ignore[arg-type]
        self.output = fast_linear(model.output, precision)

    def start(self, rows: int = 1) -> State:
        zeros = torch.zeros(rows, self.config.layers, self.config.hidden_size)
        return State(zeros, zeros, torch.zeros(rows, 2, dtype=torch.long))

    def read(self, state: State, tokens: Tensor) -> State:
        inputs, hidden, cells = self.inputs[tokens], [], []
        for index, layer in enumerate(self.layers):
            enter, forget, news, leave = layer(torch.cat([inputs, state.hidden[:, index]], 1)).chunk(4, 1)
            cells.append(forget.sigmoid() * state.cell[:, index] + enter.sigmoid() * news.tanh())
            hidden.append(inputs := leave.sigmoid() * cells[-1].tanh())
        return State(torch.stack(hidden, 1), torch.stack(cells, 1), torch.stack([state.recent[:, 1], tokens], 1))

    def predict(self, state: State, ngram: float) -> Tensor:
        """[rows, vocabulary] log-probabilities, of which the trigram model has the share `ngram`."""
        logits = self.output(self.readout(state.hidden[:, -1]))
        if not ngram:
            return logits.log_softmax(1)
        # Mixed in at the odds of the two shares, which saves a pass over the rows.
        mixed, recent = logits.softmax(1), state.recent.numpy()
        self.trigram.add_to(mixed.numpy(), recent[:, 0], recent[:, 1], ngram / (1 - ngram))
        return mixed.mul_(1 - ngram).log_()


def _joined(lstm: nn.LSTM, layer: int) -> nn.Linear:
    """A layer's four gates as one product of its input and its state."""
    own, inputs, bias, more = (
        getattr(lstm, f"{name}_l{layer}") for name in ("weight_hh", "weight_ih", "bias_ih", "bias_hh")
    )
    linear = nn.Linear(1, 1, device="meta")
    linear.weight, linear.bias = nn.Parameter(torch.cat([inputs, own], 1)), nn.Parameter(bias + more)
    linear.out_features, linear.in_features = linear.weight.shape
    return linear
