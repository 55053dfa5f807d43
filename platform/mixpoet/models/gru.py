"""The paper's line-by-line generator (section 3.1)."""

import torch
from torch import Tensor, nn

from mixpoet.models.config import ModelConfig
from mixpoet.models.layers import GateTable, TokenGates
from mixpoet.models.operations import Operations
from mixpoet.models.prompt import MAX_LENGTH, MAX_LINES, Genre, Prompt, follow
from mixpoet.models.recurrence import gru_states, gru_update


class GruDecoder(nn.Module):
    """A line's first input is the last character of the line before, so no step is spent on an end mark."""

    def __init__(self, config: ModelConfig, embedding: nn.Embedding, condition_size: int) -> None:
        super().__init__()
        hidden, context = config.hidden_size, config.context_size
        self.window, self.context_size = config.window, context
        self.size = config.embedding_size if config.tied else hidden
        self.opening = nn.Linear(condition_size, hidden)
        self.length = nn.Embedding((MAX_LENGTH + 1) * 2 * MAX_LINES, hidden)
        self.genre = nn.Embedding(len(Genre), hidden)
        self.token_gates: TokenGates | GateTable = TokenGates(embedding, 3 * hidden)
        self.context_gates = nn.Linear(context, 3 * hidden, bias=False)
        self.state_gates = nn.Linear(hidden, 3 * hidden)
        self.summary = nn.Linear(config.window * hidden, context)
        self.merge = nn.Linear(2 * context, context)
        readout = [nn.Linear(hidden, self.size), nn.Tanh()] if config.tied else []
        self.readout: nn.Module = nn.Sequential(nn.Dropout(config.dropout), *readout)
        for table in (self.length, self.genre):
            nn.init.normal_(table.weight, std=0.1)

    def first_states(self, prompt: Prompt, condition: Tensor) -> Tensor:
        """Eq. 2: [poems, lines, hidden]. The length embedding o_i also tells which line of how many it is."""
        _, lines, length = prompt.hints.shape
        first = (2 * length + (lines == MAX_LINES)) * MAX_LINES
        opening = self.opening(condition)
        offsets = self.genre(prompt.genre).unsqueeze(1) + self.length.weight[first : first + lines]
        return torch.tanh(opening.unsqueeze(1) + offsets.to(opening.dtype))

    def advance(self, gates: Tensor, state: Tensor) -> Tensor:
        """Eq. 1."""
        return gru_update(gates, self.state_gates(state), state)

    def next_context(self, context: Tensor, states: list[Tensor]) -> Tensor:
        """Eqs. 4 and 5, from the states of a finished line."""
        windows = [torch.cat(states[t : t + self.window], -1) for t in range(len(states) - self.window + 1)]
        summary = torch.tanh(self.summary(torch.stack(windows))).sum(0).to(context.dtype)
        return torch.tanh(self.merge(torch.cat([context, summary], -1)))

    def forward(self, prompt: Prompt, condition: Tensor, previous: Tensor) -> Tensor:
        """`previous` [poems, lines * length] is the poem shifted by one. Returns [poems, lines * length, size]."""
        length = prompt.hints.size(2)
        # With the strides of `.T.unsqueeze(0)`, each bf16 product on a CPU would first copy the weight.
        weight, bias, lines = self.state_gates.weight.unsqueeze(0).mT, self.state_gates.bias, list[Tensor]()
        token_gates = self.token_gates(previous.T).split(length)
        context = token_gates[0].new_zeros(len(previous), self.context_size)
        for gates, state in zip(token_gates, self.first_states(prompt, condition).unbind(1), strict=True):
            if lines:
                context = self.next_context(context, list(lines[-1].unbind()))
                gates = gates + self.context_gates(context)
            lines.append(gru_states(gates.unsqueeze(0), state.unsqueeze(0), weight, bias).squeeze(0))
        return self.readout(torch.cat(lines)).transpose(0, 1)

    def stepper(self, prompt: Prompt, condition: Tensor, beam: int, operations: Operations) -> "GruStepper":
        return GruStepper(self, prompt, condition, operations)


class GruStepper:
    def __init__(self, decoder: GruDecoder, prompt: Prompt, condition: Tensor, operations: Operations) -> None:
        self.decoder, self.operations, self.length = decoder, operations, prompt.hints.size(2)
        self.first_states = decoder.first_states(prompt, condition)
        self.context = self.first_states.new_zeros(len(condition), 1, decoder.context_size)
        self.table = decoder.token_gates.table()
        self.context_gates = self.first_states.new_zeros(len(condition), 1, self.table.size(1))
        self.line: list[tuple[Tensor, Tensor]] = []

    def step(self, previous: Tensor, parents: Tensor, position: int) -> Tensor:
        line, column = divmod(position, self.length)
        if column == 0:
            if line:
                self._close_line(parents)
            state, sources = self.first_states[:, line : line + 1], torch.zeros_like(parents)
        else:
            state, sources = self.line[-1][0], parents
            if self.context_gates.size(1) > 1:
                self.context_gates = follow(self.context_gates, parents)
        state = self.operations.gru(self.table, previous, self.context_gates, self.decoder.state_gates, state, sources)
        self.line.append((state, parents))
        return self.decoder.readout(state)

    def _close_line(self, survivors: Tensor) -> None:
        """Trace each survivor back through the line, so that only survivors pay for a context vector."""
        states = []
        for column in reversed(range(self.length)):
            state, parents = self.line[column]
            states.append(follow(state, survivors))
            if column:
                survivors = parents.gather(1, survivors)
        self.context = self.decoder.next_context(follow(self.context, survivors), states[::-1])
        self.context_gates = self.decoder.context_gates(self.context)
        self.line = []
