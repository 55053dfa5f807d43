"""Score given poems on the very kernels that write, which `PoemModel.surprisal` does not use."""

import torch
from torch import Tensor

from mixpoet.models.model import PoemModel
from mixpoet.models.prompt import Prompt
from mixpoet.text.vocabulary import START


def stepwise_surprisal(model: PoemModel, prompt: Prompt, condition: Tensor, tokens: Tensor) -> Tensor:
    """-log p of each character, in the shape of `tokens`: [poems, lines, length]."""
    stepper, parents = model.stepper(prompt, condition, 1), tokens.new_zeros(len(tokens), 1)
    previous, scores = parents + START, []
    for position, wanted in enumerate(tokens.flatten(1).split(1, 1)):
        log_p = model.operations.log_softmax(model.output(stepper.step(previous, parents, position)))
        scores.append(log_p.squeeze(1).gather(1, wanted))
        previous = wanted
    return -torch.cat(scores, 1).view(tokens.shape)
