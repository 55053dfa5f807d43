"""A training spec: a preset or a YAML file, with `key=value` overrides."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, model_validator

from mixpoet.decoding.config import DecodingConfig
from mixpoet.errors import BadInput
from mixpoet.models.config import Factors, ModelConfig, ProseConfig
from mixpoet.text.messages import FormName
from mixpoet.text.schema import Schema
from mixpoet.text.specs import parse_yaml

NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
_VERSE_KEYS = {"forms", "max_poems", "model", "decoding", "alpha", "beta", "bow", "free_nats", "kl_annealing"}
_VERSE_KEYS |= {"discriminator_updates", "keywordless", "validation_poems", "background", "new_characters", "new_pull"}


class Stage(Schema):
    name: str = Field(pattern=NAME)
    share: float = Field(gt=0)
    """Its part of the run's steps, in proportion to the other stages'."""
    rate: float = Field(1.0, gt=0)
    """Its peak learning rate, as a multiple of the run's."""
    kinds: tuple[Literal["whole", "half", "excerpt"], ...] = Field(("whole", "half"), min_length=1)
    labelled: float | None = Field(None, gt=0, le=1)
    """The share of labelled poems to draw; as in the corpus if omitted. 1 is the paper's fine-tuning."""
    balance: float = Field(0.0, ge=0, le=1)
    """How far labelled poems are drawn as if all mixtures were equally common."""
    own: float | None = Field(None, gt=0, le=1)
    """With a `background`, the share of poems to draw from the corpus itself."""
    likelihood_only: bool = False
    """Without the recipe's second objective: AUS's adversary, USPG's style loss, MRL's rewards."""


class TrainConfig(Schema):
    name: str = Field("mixpoet", pattern=NAME)
    """The registered model that the result becomes a version of."""
    corpus: str | None = None
    """A prepared corpus, local or on S3. The default corpus if omitted."""
    background: str | None = None
    """`default`, or another prepared corpus, to mix in. It is unlabelled in the factors that it lacks."""
    forms: tuple[FormName, ...] = Field(("jueju5", "jueju7", "lushi5", "lushi7"), min_length=1)
    max_poems: int | None = Field(None, ge=1)
    """From the corpus, and as many again from its background."""
    init: str | None = None
    """A model to start from. Its sizes, vocabulary and decoding replace the spec's. The corpus may add factors."""
    new_characters: int = Field(0, ge=0, le=8192)
    """At most this many of the corpus's characters are added to the vocabulary of `init`."""
    new_pull: float = Field(0.85, ge=0, le=3)
    """How hard the search leans towards the characters of a new factor's classes. Those of zh have about 0.3."""
    seed: int = Field(0, ge=0, lt=2**32)

    vocabulary: int = Field(5632, ge=64, le=65_536)
    model: ModelConfig = ModelConfig()
    decoding: DecodingConfig = DecodingConfig()
    prose: ProseConfig | None = None
    """If given, the model is a poet that learns from prose, and the keys of Chinese verse do not apply."""
    storage: Literal["fp32", "int8"] = "fp32"

    alpha: float = Field(1.0, ge=0)
    beta: float = Field(1.0, ge=0)
    bow: float = Field(1.0, ge=0)
    free_nats: float = Field(0.0, ge=0)
    """KL that each subspace may use unpunished."""
    kl_annealing: float = Field(0.3, ge=0, le=1)
    """The part of the run over which the KL's weight rises to 1."""
    discriminator_updates: int = Field(5, ge=1, le=32)
    keywordless: float = Field(0.08, ge=0, le=1)
    """The share of poems that are shown without a keyword."""

    steps: int = Field(20_000, ge=1)
    batch_size: int = Field(128, ge=1)
    """Poems a step over all workers, so the number of workers changes neither it nor the learning rate."""
    learning_rate: float = Field(1e-3, gt=0)
    weight_decay: float = Field(0.01, ge=0)
    stages: tuple[Stage, ...] = Field((Stage(name="pretrain", share=1),), min_length=1)

    workers: int = Field(1, ge=1, le=1024)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int | None = Field(None, ge=1, le=256)
    """CPU threads a worker. If omitted, the workers share this machine's cores, or have one each on a cluster."""
    log_every: int = Field(50, ge=1)
    checkpoint_every: int = Field(1000, ge=1)
    """Also when the model is validated and writes sample poems."""
    result: Literal["last", "best"] = "last"
    """Which checkpoint becomes the model. The best has the lowest `valid/prior_nll`."""
    validation_poems: int = Field(2048, ge=1)

    @model_validator(mode="after")
    def _check_batch(self) -> Self:
        if self.batch_size < self.workers:
            raise ValueError("batch_size must be at least the number of workers")
        for key in sorted(_VERSE_KEYS) if self.prose else ():
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{key} does not apply to a poet that learns from prose")
        return self

    def applicable(self) -> dict[str, Any]:
        """Those that apply to its kind of model."""
        return self.model_dump(mode="json", exclude=_VERSE_KEYS if self.prose else {"prose"})

    @property
    def sample_form(self) -> FormName:
        """The form in which the model is tried out while it trains."""
        return "jueju7" if "jueju7" in self.forms else self.forms[0]

    def as_yaml(self) -> str:
        """A spec that `mixpoet train` accepts."""
        return yaml.safe_dump(self.applicable(), sort_keys=False, allow_unicode=True)

    def check_against(self, factors: Factors) -> None:
        if self.model.recipe in ("aus", "ig") and not self.init:
            self.model.subspaces(list(factors))

    def factors_from(self, available: Factors) -> Factors:
        """The factors whose labels the recipe learns from."""
        return available if self.model.recipe in ("aus", "ig", "fbasic") else {}


def _preset_folder() -> Path:
    return Path(str(files(__package__) / "presets"))


def presets(folder: Path | None = None) -> list[str]:
    return sorted(path.stem for path in (folder or _preset_folder()).glob("*.yaml"))


def read_spec(spec: str, folder: Path | None = None, ancestors: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A preset's or a file's keys, over those of the preset or file that its `preset` key names."""
    folder = folder or _preset_folder()
    beside = ancestors[-1].parent if ancestors else Path()
    path = folder / f"{spec}.yaml" if spec in presets(folder) else beside / spec
    if not path.is_file():
        raise BadInput(f"{spec!r} is neither a file nor a preset ({', '.join(presets(folder))})", "spec")
    if path.resolve() in ancestors:
        raise BadInput(f"{path} builds on itself", "spec")
    keys = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(keys, dict):
        raise BadInput(f"{path} must hold `key: value` lines", "spec")
    base = keys.pop("preset", None)
    return merged(read_spec(str(base), folder, (*ancestors, path.resolve())), keys) if base else keys


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = {key for key in over if isinstance(over[key], dict) and isinstance(base.get(key), dict)}
    return {**base, **over, **{key: merged(base[key], over[key]) for key in both}}


def flattened(keys: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys and their values. Stages are numbered."""
    if isinstance(keys, list) and keys and isinstance(keys[0], dict):
        keys = dict(enumerate(keys))
    if not isinstance(keys, dict):
        yield prefix.removesuffix("."), keys
        return
    for key, value in keys.items():
        yield from flattened(value, f"{prefix}{key}.")


def with_values(config: TrainConfig, values: Mapping[str, Any]) -> TrainConfig:
    """Set dotted keys. A key of `model`, `decoding` or `prose` may go without its prefix: `latent_size=64`."""
    keys = config.applicable()
    for key, value in values.items():
        path = key.split(".")
        if path[0] not in keys:
            path[:0] = [section for section in ("model", "decoding", "prose") if path[0] in keys.get(section, ())][:1]
        holder: Any = keys
        for part, following in zip(path, [*path[1:], None], strict=True):
            slot: Any = part
            if isinstance(holder, list):
                if not part.isdecimal() or int(part) >= len(holder):
                    raise BadInput(f"{part!r} is not a position from 0 to {len(holder) - 1}", key)
                slot = int(part)
            elif following is not None and not isinstance(holder.get(slot), dict | list):
                holder[slot] = {}
            if following is None:
                holder[slot] = value
            elif not isinstance(holder := holder[slot], dict | list):
                raise BadInput("unknown key", key, "unknown_field")
    return TrainConfig.parse(keys)


def parse_overrides(overrides: Sequence[str]) -> dict[str, Any]:
    values = {}
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals or not key:
            raise BadInput(f"{override!r} is not of the form key=value")
        values[key] = parse_yaml(value, override)
    return values


def load_config(spec: str, overrides: Sequence[str] = ()) -> TrainConfig:
    return with_values(TrainConfig.parse(read_spec(spec)), parse_overrides(overrides))
