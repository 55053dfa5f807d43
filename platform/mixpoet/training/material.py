"""Everything that a run learns from, made once and handed to each worker. The loop knows no more of a model."""

from abc import ABC, abstractmethod
from typing import Any, Generic, Protocol

from mixpoet.corpus.store import DEFAULT
from mixpoet.poets.kinds import AnyBundle
from mixpoet.text.messages import Request
from mixpoet.training.checkpoint import Checkpoint
from mixpoet.training.config import TrainConfig
from mixpoet.training.optimiser import Batch
from mixpoet.training.recipes.base import Model, Recipe


class StageBatches(Protocol):
    def at(self, step: int, rank: int, workers: int) -> Batch:
        """A worker's rows of the batch for the stage's step number `step`."""
        ...


class Material(ABC, Generic[Model]):
    @property
    @abstractmethod
    def hashes(self) -> dict[str, str]:
        """`data_hash` and `vocabulary_hash`."""

    @abstractmethod
    def new_model(self, config: TrainConfig) -> Model: ...

    @abstractmethod
    def recipe(self, model: Model, config: TrainConfig) -> Recipe[Model, Any]: ...

    @abstractmethod
    def batches(self, config: TrainConfig, stage: int) -> StageBatches: ...

    @abstractmethod
    def validate(self, model: Model) -> dict[str, float]:
        """Held-out measures. `prior_nll` is the one that compares models."""

    @abstractmethod
    def sample_requests(self, config: TrainConfig) -> list[Request]: ...

    @abstractmethod
    def bundle(self, model: Model, config: TrainConfig, metrics: dict[str, float]) -> AnyBundle: ...

    @property
    def data_hash(self) -> str:
        return self.hashes["data_hash"]

    def bundle_from(self, checkpoint: Checkpoint) -> AnyBundle:
        model = self.new_model(checkpoint.note.config)
        checkpoint.restore_model(model)
        return self.bundle(model.eval(), checkpoint.note.config, checkpoint.note.metrics)


def training_keys(config: TrainConfig) -> dict[str, Any]:
    """For the manifest. Where the corpus and the first weights lay is no business of whoever gets the bundle."""
    elsewhere = ("model", "decoding", "prose", "corpus", "init")
    keys = {key: value for key, value in config.applicable().items() if key not in elsewhere}
    return {key: value for key, value in keys.items() if key != "background" or value == DEFAULT}
