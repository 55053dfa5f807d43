"""The sizes and wiring of a model. The defaults are the paper's (section 4.2)."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mixpoet.errors import BadInput
from mixpoet.text.schema import Schema

Size = Annotated[int, Field(ge=1, le=8192)]
Factors = dict[str, list[str]]


class ModelConfig(Schema):
    recipe: Literal["aus", "ig", "basic", "fbasic", "cvae", "uspg", "mrl"] = "aus"
    decoder: Literal["gru", "transformer"] = "gru"
    encoder: Literal["gru", "bag"] = "gru"
    embedding_size: Size = 256
    hidden_size: Size = 512
    """The GRU's state, or the width of the Transformer's gated feed-forward layer."""
    encoder_size: Size = 512
    """Each direction of the poem encoder, and the hidden layer of classifiers and latent networks."""
    context_size: Size = 512
    keyword_size: Size = 256
    factor_size: Size = 64
    latent_size: Size | dict[str, Size] = 256
    """In all, shared evenly between the factors; or a size for each factor."""
    latent_signal: float = Field(0.1, gt=0, le=1)
    """AUS: the share of z's variance that the networks decide; the rest is noise. It caps what z can carry."""
    window: int = Field(3, ge=1, le=5)
    layers: int = Field(4, ge=1, le=48)
    heads: int = Field(8, ge=1, le=64)
    tied: bool = True
    """Whether the output layer is the embedding."""
    dropout: float = Field(0.15, ge=0, lt=1)

    @model_validator(mode="after")
    def _check_wiring(self) -> Self:
        if self.decoder == "transformer" and self.embedding_size % self.heads:
            raise ValueError("embedding_size must be a multiple of heads")
        if self.recipe == "uspg" and self.decoder != "gru":
            raise ValueError("uspg needs the gru decoder")
        return self

    def subspaces(self, factors: Sequence[str]) -> list[int]:
        """The size of each factor's part of the latent space."""
        if not factors:
            raise BadInput(f"{self.recipe} needs a corpus with a factor; basic and cvae need none", "model.recipe")
        if isinstance(self.latent_size, int):
            return [max(1, self.latent_size // len(factors))] * len(factors)
        if set(self.latent_size) != set(factors):
            raise BadInput(f"give a size for exactly these factors: {', '.join(factors)}", "model.latent_size")
        return [self.latent_size[name] for name in factors]


class ProseConfig(Schema):
    """The poet that learns from prose."""

    embedding_size: Size = 256
    hidden_size: Size = 640
    layers: int = Field(1, ge=1, le=8)
    dropout: float = Field(0.0, ge=0, lt=1)
    window: int = Field(48, ge=4, le=1024)
    """Tokens in each of a batch's passages."""
    rivals: int = Field(1536, ge=16)
    """Words that training weighs each true word against, in place of the whole vocabulary."""
    topics: int = Field(50, ge=2, le=500)
    ngram: float = Field(0.1, ge=0, lt=1)
    """The trigram model's share of each probability."""
