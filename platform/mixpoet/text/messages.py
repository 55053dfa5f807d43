"""Requests and responses, shared by the library, the CLI and HTTP."""

import operator
import re
import secrets
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, field_validator

from mixpoet.text.schema import Schema

MAX_POEMS = 50
MAX_BEAM = 64
MAX_SEED = 2**53 - 1
"""The largest integer that JavaScript reads back unchanged."""


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


FormName = Annotated[Literal["jueju5", "jueju7", "lushi5", "lushi7"], BeforeValidator(_lowered)]
BookName = Annotated[Literal["pingshui", "xinyun", "tongyun"], BeforeValidator(_lowered)]
Phrase = Annotated[str, Field(max_length=64)]
Weights = dict[Phrase, Annotated[float, Field(ge=0, le=1e6)]]
Mix = dict[str, dict[str, float]]
Syllables = Annotated[int, Field(ge=3, le=24)]
_RANGE = re.compile(r"(\d{1,3})(?:\s*[-–]\s*(\d{1,3}))?")

VERSE_FIELDS = ("form", "book", "mix", "acrostic", "template", "rhyme")
PROSE_FIELDS = ("scheme", "topic", "syllables", "method")


class Request(Schema):
    """What to write. Every field is optional."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"keyword": "春风", "mix": {"experience": "military"}, "seed": 7},
                {"form": "jueju5", "acrostic": "春夏秋冬", "rhyme": "东", "avoid": ["死"]},
            ]
        }
    )

    model: str | None = Field(None, max_length=1024, description="Which model writes.")
    keyword: str = Field("", max_length=200, description="A word, or two parted by a comma, to appear unbroken.")
    form: FormName = "jueju7"
    book: BookName = Field("pingshui", description="The rhyme book that decides tones and rhymes.")
    n: int = Field(1, ge=1, le=MAX_POEMS, description="How many distinct poems.")
    seed: int | None = Field(None, ge=0, le=MAX_SEED, description="Replays a response. Drawn if omitted.")
    beam: int | None = Field(None, ge=1, le=MAX_BEAM, description="Search width. The model's own if omitted.")
    adventure: float = Field(0.5, ge=0, le=1, description="0 is safe and familiar, 1 is bold.")
    mix: dict[Phrase, Weights] = Field(
        {},
        max_length=32,
        description="For each factor, a class or weights over classes. The rest is inferred from the keyword.",
    )
    each_mixture: bool = Field(False, description="Write `n` poems in every mixture of the factors not in `mix`.")
    acrostic: Phrase = Field("", description="The first characters of the lines.")
    template: tuple[Phrase, ...] = Field(
        (), max_length=8, description="A string a line: characters are kept, each _ is written."
    )
    rhyme: Phrase = Field("", description="A rhyme class (一东) or a character that has the rhyme (风).")
    avoid: tuple[Phrase, ...] = Field((), max_length=500, description="Characters and words to leave out.")

    scheme: str = Field("", max_length=128, description="Prose models: a letter a line, as in ABAB CDCD, or `sonnet`.")
    topic: dict[Annotated[int, Field(ge=0)], Annotated[float, Field(ge=0, le=1e6)]] = Field(
        {}, max_length=500, description="Prose models: a topic's number, or weights over numbers."
    )
    syllables: tuple[tuple[Syllables, Syllables], ...] = Field(
        (), max_length=48, description="Prose models: `8-11` for all lines, or `8,6` and so on for the lines in turn."
    )
    method: Literal["search", "filter"] = Field("search", description="Prose models: `filter` is the slow baseline.")

    @field_validator("topic", mode="before", json_schema_input_type=int | dict[str, float])
    @classmethod
    def _number_as_weights(cls, topic: Any) -> Any:
        return {topic: 1.0} if isinstance(topic, int | str) and not isinstance(topic, bool) else topic

    @field_validator(
        "syllables", mode="before", json_schema_input_type=int | str | tuple[int, int] | list[tuple[int, int]]
    )
    @classmethod
    def _as_ranges(cls, syllables: Any) -> Any:
        if isinstance(syllables, int | str):
            matches = [_RANGE.fullmatch(part.strip()) for part in str(syllables).split(",")]
            if not all(matches):
                raise ValueError("give a number or a range, or one for each line in turn: 10, 8-11 or 8,6")
            return [(match[1], match[2] or match[1]) for match in matches if match]
        is_pair = isinstance(syllables, list | tuple) and syllables and all(isinstance(n, int) for n in syllables)
        return [syllables] if is_pair else syllables

    @field_validator("syllables")
    @classmethod
    def _rising(cls, ranges: tuple[tuple[int, int], ...]) -> tuple[tuple[int, int], ...]:
        if any(fewest > most for fewest, most in ranges):
            raise ValueError("a range runs from the fewest to the most; write 8,6 for lines of 8 and of 6")
        return ranges

    @field_validator("mix", mode="before", json_schema_input_type=dict[str, str | Weights])
    @classmethod
    def _class_as_weights(cls, mix: Any) -> Any:
        if not isinstance(mix, dict):
            return mix
        return {factor: {value: 1.0} if isinstance(value, str) else value for factor, value in mix.items()}


def drawn_seed(request: Request) -> int:
    return secrets.randbits(31) if request.seed is None else request.seed


class Poem(Schema):
    lines: list[str]
    mix: Mix = Field({}, description="The weights used for every factor, given or inferred.")
    tones: list[str] = Field([], description="平 or 仄 for each character, a string a line.")
    rhyme: str = Field(
        description="The rhyme class, in the request's book; or the scheme, with spaces between stanzas."
    )
    pinyin: list[str] = []
    keywords: list[str] = Field(description="The words placed in the poem: the keyword, or its stand-ins.")
    topic: dict[int, float] = Field({}, exclude_if=operator.not_, description="Prose models: the weights used.")
    syllables: list[int] = Field([], exclude_if=operator.not_, description="Prose models: for each line.")


class Response(Schema):
    model: str
    version: str
    seed: int
    poems: list[Poem]
    notes: list[str] = Field([], description="Where the request could not be followed to the letter.")


class ModelInfo(Schema):
    name: str
    version: str
    language: str = "zh"
    factors: dict[str, list[str]] = {}
    forms: tuple[FormName, ...] = ()
    topics: list[list[str]] = Field([], description="Prose models: each topic's strongest words.")
    beam: int
    licence: str


class CheckRequest(Schema):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"text": "白日依山尽，黄河入海流。欲穷千里目，更上一层楼。"}]}
    )

    text: str = Field(max_length=2000, description="One poem, with or without a title.")
    book: BookName = "pingshui"
    scheme: str = Field("", max_length=128, description="For a poem in Dutch: the scheme that it should follow.")
