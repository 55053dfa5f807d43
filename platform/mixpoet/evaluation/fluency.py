"""Fluency and coherence under a frozen language model that was trained apart from the model on trial."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mixpoet.models.kernels import frozen
from mixpoet.models.prompt import KEYWORD_SLOTS, Genre, Prompt
from mixpoet.poets.bundle import Bundle

Lines = Sequence[str]
_POEMS_AT_ONCE = 128


def band_score(values: Tensor, mean: Tensor | float, deviation: Tensor | float) -> Tensor:
    """LMS: 1 inside a band around people's mean log-probability, falling off on both sides."""
    return (-((values - mean).abs() - 0.25 * deviation).clamp(min=0)).exp()


class Scorer:
    def __init__(self, bundle: Bundle, device: torch.device) -> None:
        self.name, self.vocabulary = bundle.manifest.version, bundle.vocabulary
        self.model, self.device = frozen(bundle.model, "fp32", device), device

    def _encode(self, poems: Sequence[Lines]) -> Tensor:
        tokens = self.vocabulary.encode("".join(map("".join, poems))).reshape(len(poems), len(poems[0]), -1)
        return torch.as_tensor(tokens, device=self.device)

    def _setting(self, tokens: Tensor) -> tuple[Prompt, Tensor]:
        """No keyword, no hint, and the style that the model finds likeliest."""
        keyword = tokens.new_zeros(len(tokens), KEYWORD_SLOTS)
        state, style = self.model.keyword_encoder(keyword), self.model.style
        mix = [logits.softmax(1) for logits in style.infer(state)]
        condition = self.model.prior_condition(state, mix, state.new_zeros(len(tokens), style.noise_size))
        return Prompt(keyword, keyword[:, 0] + Genre.LYRIC, keyword[:, 0], torch.zeros_like(tokens)), condition

    @torch.no_grad()
    def _score(self, tokens: Tensor) -> NDArray[np.float32]:
        parts = [-self.model.surprisal(*self._setting(part), part).mean(2) for part in tokens.split(_POEMS_AT_ONCE)]
        return torch.cat(parts).cpu().numpy()

    def lines(self, poems: Sequence[Lines]) -> NDArray[np.float32]:
        """[poems, lines]: v, each line's mean log-probability a character, given the lines before it."""
        return self._score(self._encode(poems))

    def coherence(self, poems: Sequence[Lines], strangers: Sequence[Lines]) -> NDArray[np.float32]:
        """[poems]: how much likelier the later lines are after their own earlier lines than after a stranger's."""
        own, other = self._encode(poems), self._encode(strangers)
        estranged = [self._score(torch.cat([other[:, :n], own[:, n:]], 1))[:, n] for n in range(1, own.size(1))]
        return (self._score(own)[:, 1:] - np.stack(estranged, 1)).mean(1)

    @torch.no_grad()
    def vectors(self, poems: Sequence[Lines]) -> NDArray[np.float32]:
        """[poems, size]: the mean of the model's last layer over each poem."""
        tokens = self._encode(poems).split(_POEMS_AT_ONCE)
        return torch.cat([self.model.features(*self._setting(part), part).mean(1) for part in tokens]).cpu().numpy()
