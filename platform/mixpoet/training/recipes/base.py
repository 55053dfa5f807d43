"""A recipe turns a batch into updates. The loop applies each before it asks for the next."""

from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from torch import Tensor, nn

from mixpoet.models.model import PoemModel
from mixpoet.training.batches import Batch
from mixpoet.training.config import Stage, TrainConfig

MAIN = "main"
Model = TypeVar("Model", bound=nn.Module)
Inputs = TypeVar("Inputs", bound=tuple[Tensor, ...])


class Schedule(NamedTuple):
    """Scalars on the device, so that one recorded CUDA graph serves every step."""

    kl_weight: Tensor
    temperature: Tensor


class Update(NamedTuple):
    optimiser: str
    loss: Tensor
    terms: dict[str, Tensor]
    """Scalars to log."""


class Recipe(nn.Module, Generic[Model, Inputs]):
    """Holds the model, and the networks that only training needs. Checkpoints keep both; a bundle only the model."""

    def __init__(self, model: Model, config: TrainConfig) -> None:
        super().__init__()
        self.model: Model = model
        self.config = config

    def groups(self) -> dict[str, list[nn.Parameter]]:
        """The parameters of each optimiser."""
        return {MAIN: list(self.parameters())}

    def updates(self, batch: Inputs, schedule: Schedule, stage: Stage) -> Iterator[Update]:
        raise NotImplementedError


VerseRecipe = Recipe[PoemModel, Batch]


def weighed(batch: Batch, values: Tensor) -> Tensor:
    """This worker's part of Eq. 8's expectations."""
    return (batch.weights * values).sum()


def means(**terms: Tensor) -> dict[str, Tensor]:
    return {name: values.detach().float().mean() for name, values in terms.items()}
