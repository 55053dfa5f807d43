"""From a request's topic, weights or keywords to how much each word belongs in the poem."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mixpoet.errors import BadInput
from mixpoet.poets.manifest import PROSE_TABLES_FILE

_KEYWORD_TOPICS = 3


class Topics:
    def __init__(self, loadings: NDArray[np.uint8], words: Sequence[str]) -> None:
        self.loadings, self._words = loadings / np.float32(255), words
        self._lengths = np.linalg.norm(self.loadings, axis=0).clip(1e-6)

    def __len__(self) -> int:
        return len(self.loadings)

    def top_words(self, count: int = 10) -> list[list[str]]:
        ranked = np.argsort(-self.loadings, axis=1, kind="stable")[:, :count]
        return [
            [self._words[word] for word in row if own[word]] for row, own in zip(ranked, self.loadings, strict=True)
        ]

    def weights(
        self, asked: Mapping[int, float], keywords: Sequence[int], random: np.random.Generator
    ) -> dict[int, float]:
        """They sum to one. With nothing to go by, a topic is drawn."""
        if strangers := [topic for topic in asked if topic >= len(self)]:
            raise BadInput(f"there is no topic {strangers[0]}; they run from 0 to {len(self) - 1}", "topic")
        if asked and not any(asked.values()):
            raise BadInput("give at least one topic a weight above 0", "topic")
        shares = (self.loadings[:, keywords] / self._lengths[keywords]).sum(1)
        picked = {int(topic): float(shares[topic]) for topic in np.argsort(-shares, kind="stable")[:_KEYWORD_TOPICS]}
        weights = asked or (picked if shares.any() else {int(random.integers(len(self))): 1.0})
        total = sum(weights.values())
        return {topic: share for topic, weight in weights.items() if (share := round(weight / total, 3))}

    def relevance(self, weights: Mapping[int, float]) -> NDArray[np.float32]:
        """A word counts if it is strong in the topics, and the more if it is in few others."""
        strength = np.array(list(weights.values()), dtype=np.float32) @ self.loadings[list(weights)]
        relevance = strength / np.sqrt(self._lengths)
        return (relevance / np.partition(relevance, -10)[-10].clip(1e-6)).clip(max=1)


def read_topics(folder: Path) -> Topics:
    """Of a bundle, without its network."""
    with np.load(folder / PROSE_TABLES_FILE) as archive:
        return Topics(archive["topics"], archive["words"].tolist())
