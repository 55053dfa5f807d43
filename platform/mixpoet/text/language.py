"""What a poet that learns from prose must be told of its language. All of it is data."""

import re
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator

from mixpoet.errors import BadInput
from mixpoet.text.schema import Schema
from mixpoet.text.specs import parse_yaml

_FOLDER = Path(str(files(__package__) / "languages"))


def _compilable(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is no regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compilable)]


class CaseEnding(Schema):
    """An ending that adjectives have lost, as in Dutch `den ouden man`."""

    ending: str
    witness: str
    """A word after which adjectives always had it. The corpus then shows which words these are."""
    after: tuple[str, ...]


class Language(Schema):
    name: str
    voice: str
    """eSpeak NG's."""
    abbreviations: tuple[str, ...] = ()
    """Words whose full stop ends no sentence."""
    capitals: tuple[str, ...] = ()
    """Words with a capital that poems may use. All others count as names, and are never written."""
    digraphs: tuple[str, ...] = ()
    """Letters that take a capital together."""

    dated: tuple[str, ...] = ()
    """Words that give an old spelling away. A corpus that hardly has them is not respelt."""
    respellings: dict[str, str] = {}
    possessives: dict[str, str] = {}
    """Respellings that hold only before a noun: not after one of `articles`, and not before a mark."""
    articles: tuple[str, ...] = ()
    spelling_rules: tuple[tuple[Pattern, str], ...] = ()
    case_ending: CaseEnding | None = None

    slurs: tuple[Pattern, ...] = ()
    """Sentences that hold one are not learnt from."""
    unwritten: tuple[Pattern, ...] = ()
    """Words that are learnt, but that no poem holds."""
    openers: tuple[str, ...] = ()
    """Prepositions and conjunctions. A sentence may run on into a line that begins with one. None ends a line."""
    dangling: tuple[str, ...] = ()
    """Other words that end no line."""
    plain: tuple[str, ...] = ()
    """The rest of the words that belong to no topic."""
    persons: tuple[tuple[str, ...], ...] = ()
    """Sets of pronouns. A poem draws one, and shuns the others."""
    stem_rules: tuple[tuple[Pattern, str], ...] = ()
    """Replacements after which the forms of one word are equal. A poem uses only one of them."""
    prefixes: tuple[str, ...] = ()

    diphthongs: tuple[str, ...] = ()
    sounds: tuple[tuple[Pattern, str], ...] = ()
    """Replacements in a word's IPA that make sounds equal which rhyme."""
    rhyme_from: Literal["stress", "full vowel"] = "stress"
    """A rhyme begins at the last stressed vowel (`stress`), or at the last that is not a schwa (`full vowel`)."""

    def capitalised(self, text: str) -> str:
        """A clitic passes its capital on: 's Avonds."""
        clitic, text = re.fullmatch(r"('\w+ )?(.*)", text).groups("")  # type: ignore[union-attr]
        size = next((len(letters) for letters in self.digraphs if text.startswith(letters)), 1)
        return clitic + text[:size].upper() + text[size:]

    @property
    def function_words(self) -> set[str]:
        return {*self.openers, *self.dangling, *self.plain}


def languages() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def read_language(name: str) -> Language:
    """A language of the package, or a YAML file like theirs."""
    path = _FOLDER / f"{name.lower()}.yaml" if name.lower() in languages() else Path(name)
    if not path.is_file():
        raise BadInput(f"{name!r} is neither a YAML file nor one of zh, {', '.join(languages())}", "language")
    return Language.parse(parse_yaml(path.read_bytes(), str(path), "language"))


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    """For `fullmatch`. Of no patterns, it matches nothing."""
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns) or "(?!)", re.IGNORECASE)
