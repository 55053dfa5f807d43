"""A trained model with room made for new characters, factors and classes. Until it trains on, it writes as before."""

from collections.abc import Mapping

import torch
from torch import Tensor

from mixpoet.models.config import Factors, ModelConfig
from mixpoet.models.model import PoemModel
from mixpoet.models.styles import LatentStyle
from mixpoet.poets.bundle import Bundle
from mixpoet.text.vocabulary import SPECIALS

_RARE = 500
_READS_CONDITION = ("decoder.condition.weight", "decoder.opening.weight", "style.bag.0.weight")


def grown_config(config: ModelConfig, old: Factors, factors: Factors) -> ModelConfig:
    """A new factor gets a latent subspace as large as the first one's."""
    if config.recipe not in ("aus", "ig") or factors.keys() == old.keys():
        return config
    sizes = dict(zip(old, config.subspaces(list(old)), strict=True))
    return config.model_copy(update={"latent_size": dict.fromkeys(factors, next(iter(sizes.values()))) | sizes})


@torch.no_grad()
def inherit(model: PoemModel, parent: Bundle, has_new_characters: bool) -> None:
    """Fill a new model from its parent. New inputs have no weight yet, and new characters resemble the rarest."""
    known, old = SPECIALS + len(parent.manifest.characters), dict(parent.model.named_parameters())
    by_token = {
        id(model.embedding.weight),
        *map(id, model.output.parameters()),
        id(getattr(model.style, "bag_bias", 0)),
    }
    gaps = _gaps(model, parent.model)
    for name, parameter in model.named_parameters():
        if name not in old:
            continue
        values: Tensor = old[name]
        if id(parameter) in by_token and has_new_characters:
            values = values[:known]
            parameter.mul_(0.3 * (parameter.dim() > 1)).add_(values[-_RARE:].mean(0))
        elif name in gaps:
            at, size = gaps[name]
            values = torch.cat([values[:, :at], values.new_zeros(len(values), size), values[:, at:]], 1)
            parameter.zero_()
        parameter[tuple(map(slice, values.shape))] = values


def _gaps(model: PoemModel, parent: PoemModel) -> Mapping[str, tuple[int, int]]:
    """For each layer that reads all factors: where new columns go between the old ones, and how many."""

    def latent_size(own: PoemModel) -> int:
        return sum(own.style.subspaces) if isinstance(own.style, LatentStyle) else 0

    config, old = model.config, len(parent.style.classes)
    gaps = dict.fromkeys(
        _READS_CONDITION, (config.keyword_size + latent_size(parent), latent_size(model) - latent_size(parent))
    )
    if isinstance(parent.style, LatentStyle):
        new = len(model.style.classes) - old
        gaps["style.recognition.0.weight"] = parent.style.poem_size + old * config.factor_size, new * config.factor_size
    return gaps
