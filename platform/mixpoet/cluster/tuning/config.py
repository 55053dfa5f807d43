"""A search: the training spec, the space over its keys, the budget and the objective."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from mixpoet.errors import BadInput
from mixpoet.text.schema import Schema
from mixpoet.training.config import (
    NAME,
    TrainConfig,
    load_config,
    merged,
    parse_overrides,
    presets,
    read_spec,
    with_values,
)

Choice = bool | int | float | str
_NOT_SEARCHABLE = ("corpus", "init", "name", "device", "workers")


class Range(Schema):
    """`choices`, or `low` and `high`: whole numbers if both are."""

    choices: tuple[Choice, ...] = ()
    low: int | float = 0
    high: int | float = 0
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.model_fields_set & {"low", "high"} != (set() if self.choices else {"low", "high"}):
            raise ValueError("give either choices, or low and high")
        if not self.choices and self.low >= self.high:
            raise ValueError("low must be below high")
        if self.log and self.low <= 0:
            raise ValueError("a log range needs low above 0")
        return self

    @property
    def extremes(self) -> tuple[Choice, ...]:
        return self.choices or (self.low, self.high)


class Objective(Schema):
    """`control * accuracy - likelihood * prior_nll - diversity * inter_js`, less any shortfall of the fluency guard."""

    likelihood: float = Field(1.0, ge=0)
    control: float = Field(1.0, ge=0)
    diversity: float = Field(5.0, ge=0)
    keywords: int = Field(96, ge=10)
    """Poems with the factors inferred, at each checkpoint. A quarter as many are written in every mixture."""


class TuneConfig(Schema):
    name: str = Field("search", pattern=NAME)
    train: str = "paper"
    """The preset or spec that trials start from."""
    fixed: dict[str, Any] = {}
    """Keys that every trial overrides."""
    space: dict[str, Range] = Field(min_length=1)
    baseline: dict[str, Choice] = {}
    """Values of the space for a first trial that is never stopped early, to compare the rest with."""
    trials: int = Field(16, ge=1, le=10_000)
    minutes: float | None = Field(None, gt=0)
    concurrency: int | None = Field(None, ge=1)
    seed: int = Field(0, ge=0, lt=2**32)
    objective: Objective = Objective()


def _trial_values(config: TuneConfig) -> Iterator[dict[str, Choice]]:
    """Each key's extremes, with the other keys at their first value."""
    first = {key: own.extremes[0] for key, own in config.space.items()}
    yield from (first | {key: value} for key, own in config.space.items() for value in own.extremes)


def check_space(config: TuneConfig, base: TrainConfig) -> None:
    for key in config.space.keys() & _NOT_SEARCHABLE:
        raise BadInput("this key cannot be searched; put it under `fixed`", f"space.{key}")
    if config.baseline and config.baseline.keys() != config.space.keys():
        raise BadInput(f"give a value for each of {', '.join(config.space)}", "baseline")
    for key, value in config.baseline.items():
        own = config.space[key]
        if value not in own.choices and (own.choices or isinstance(value, str) or not own.low <= value <= own.high):
            raise BadInput(f"{value!r} lies outside the space", f"baseline.{key}")
    for values in _trial_values(config):
        try:
            with_values(base, values)
        except BadInput as error:
            raise BadInput(f"{error.message} (trying {values})", f"space.{error.field or ''}".rstrip(".")) from None


def trial_configs(config: TuneConfig, base: TrainConfig) -> list[TrainConfig]:
    return [with_values(base, values) for values in _trial_values(config)]


def load_search(spec: str, overrides: Sequence[str] = ()) -> tuple[TuneConfig, TrainConfig]:
    """An override that is not a key of the search goes to every trial, and leaves the space if it was in it."""
    keys = read_spec(spec, Path(str(files(__package__) / "presets")))
    for key, value in parse_overrides(overrides).items():
        keys = (
            merged(keys, _nested(key, value))
            if key.split(".")[0] in TuneConfig.model_fields
            else _fixing(keys, key, value)
        )
    config = TuneConfig.parse(keys)
    beside = Path(spec).parent / config.train
    base = load_config(str(beside) if config.train not in presets() and beside.is_file() else config.train)
    base = with_values(base, config.fixed)
    check_space(config, base)
    return config, base


def _nested(key: str, value: Any) -> dict[str, Any]:
    """`space.latent_size.era.high` is the `high` of the dotted key `latent_size.era`."""
    section, *path = key.split(".")
    if section == "space" and len(path) > 1 and path[-1] in Range.model_fields:
        return {section: {".".join(path[:-1]): {path[-1]: value}}}
    return {section: {".".join(path): value} if path else value}


def _fixing(keys: Mapping[str, Any], key: str, value: Any) -> dict[str, Any]:
    sections = [section for section in ("space", "baseline") if isinstance(keys.get(section), dict)]
    without = {section: {k: v for k, v in keys[section].items() if k != key} for section in sections}
    return merged({**keys, **without}, {"fixed": {key: value}})
