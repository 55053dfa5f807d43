"""The poems that a model is evaluated on."""

from collections.abc import Sequence
from typing import NamedTuple

from tqdm import tqdm

from mixpoet.errors import MixpoetError
from mixpoet.evaluation.panel import Panel
from mixpoet.poets.poet import Poet
from mixpoet.text.messages import Poem, Request

_DRAWS = 6
_REQUESTS_AT_ONCE = 1024


class Samples(NamedTuple):
    free: list[Poem]
    """One for each of the panel's keywords, with the factors inferred."""
    mixtures: list[dict[str, str]]
    by_mixture: list[list[Poem]]
    """[mixtures][keywords]. A model with a latent but no factor has six draws; one with neither has none."""


def mixture_name(mixture: dict[str, str]) -> str:
    return "+".join(mixture.values())


def write_samples(poet: Poet, panel: Panel) -> Samples:
    protocol, keywords = panel.protocol, panel.keywords[: panel.protocol.mixture_keywords]
    mixtures = poet.mixtures()
    if not poet.factors:
        mixtures = [{}] * _DRAWS if poet.composer.model.style.noise_size else []
    elif not poet.manifest.factors:  # USPG's ten unnamed styles: as many as MixPoet has mixtures
        mixtures = mixtures[:_DRAWS]
    asked = [(keyword, dict[str, str]()) for keyword in panel.keywords] + [(k, m) for m in mixtures for k in keywords]
    shared = {"form": protocol.form, "adventure": protocol.adventure}
    requests = [
        Request.parse({"keyword": keyword, "mix": mix, "seed": (protocol.seed << 20) + number, **shared})
        for number, (keyword, mix) in enumerate(asked)
    ]
    poems, free = _write(poet, requests), len(panel.keywords)
    return Samples(
        poems[:free], mixtures, [poems[s : s + len(keywords)] for s in range(free, len(poems), len(keywords))]
    )


def _write(poet: Poet, requests: Sequence[Request]) -> list[Poem]:
    poems = []
    with tqdm(total=len(requests), desc=f"Writing with {poet.name}", unit="poem", leave=False) as bar:
        for start in range(0, len(requests), _REQUESTS_AT_ONCE):
            batch = requests[start : start + _REQUESTS_AT_ONCE]
            for request, result in zip(batch, poet.write_many(batch), strict=True):
                if isinstance(result, MixpoetError):
                    raise MixpoetError(f"{poet.name} cannot write on {request.keyword}: {result}")
                poems.append(result.poems[0])
            bar.update(len(batch))
    return poems
