"""How a model decodes. The defaults are the paper's plain beam search."""

from typing import Literal

from pydantic import Field

from mixpoet.text.messages import MAX_BEAM
from mixpoet.text.schema import Schema


class DecodingConfig(Schema):
    """`latent`, `noise`, `whim` and `argument` are the values at a request's default `adventure`."""

    beam: int = Field(20, ge=1, le=MAX_BEAM)
    commit: bool = True
    """Keep only the best hypothesis at the end of each line, rather than search whole poems."""
    infer: Literal["class", "weights"] = "class"
    """Whether an omitted factor takes the keyword's likeliest class or its probabilities."""
    latent: float = Field(1.0, ge=0, le=2)
    """The spread of z around the prior's centre."""
    noise: float = Field(0.0, ge=0, le=2)
    """Gumbel noise on the choice of hypotheses. It never enters their scores."""
    whim: float = Field(0.0, ge=0, le=3)
    """Gumbel noise on the vocabulary, drawn once a poem. It triples at the highest `adventure`."""
    stock: float = Field(0.0, ge=0, le=2)
    """The penalty on stock phrases, by how common each pair of characters is."""
    argument: float = Field(0.0, ge=0, le=8)
    """The penalty on words that set up a condition or a conclusion (若, 应, 始信). A small model seldom earns them."""
    plan: float = Field(0.0, ge=0, le=2)
    """The pull towards the characters that z and the keyword foresee (the IG model's bag of words)."""
    style: float = Field(0.0, ge=0, le=4)
    """The pull towards the characters of the classes asked for, beyond what the keyword implies."""
