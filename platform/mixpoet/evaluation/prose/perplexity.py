"""How surprised a model is by held-out prose."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional as F

from mixpoet.models.ngrams import Trigram
from mixpoet.models.prose import ProseModel

_PASSAGE, _PASSAGES_AT_ONCE = 512, 32


@torch.no_grad()
def surprisals(model: ProseModel, trigram: Trigram, tokens: NDArray[np.int32]) -> tuple[np.ndarray, np.ndarray]:
    """Nats for each of `tokens[2:]`, over the whole vocabulary: of the network, and of its mix with the trigrams.

    `tokens` are in the model's order. The network starts afresh every 512 tokens.
    """
    stream = torch.from_numpy(tokens).long().to(model.embedding.weight.device)
    inputs, targets = (
        F.pad(part, (0, -len(part) % _PASSAGE)).view(-1, _PASSAGE) for part in (stream[1:-1], stream[2:])
    )
    parts = [
        F.cross_entropy(model.output(features), own, reduction="none")
        for rows, wanted in zip(inputs.split(_PASSAGES_AT_ONCE), targets.split(_PASSAGES_AT_ONCE), strict=True)
        for features, own in zip(model(rows), wanted, strict=True)
    ]
    alone, share = torch.cat(parts)[: len(tokens) - 2].double().cpu().numpy(), model.config.ngram
    return alone, -np.log((1 - share) * np.exp(-alone) + share * trigram.probabilities(tokens))
