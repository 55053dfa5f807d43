"""A bundle's `manifest.json`, for each kind of poet. Reading one needs no torch."""

import hashlib
import json
from pathlib import Path
from typing import Any, ClassVar, Literal

from mixpoet.decoding.config import DecodingConfig
from mixpoet.errors import BadInput
from mixpoet.files import sha256
from mixpoet.models.config import Factors, ModelConfig, ProseConfig
from mixpoet.text.language import Language
from mixpoet.text.messages import FormName
from mixpoet.text.schema import Schema

FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"
WEIGHTS_FILE = "weights.safetensors"
TABLES_FILE = "tables.safetensors"
PROSE_TABLES_FILE = "tables.npz"
SOUNDS_FILE = "sounds.tsv.gz"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class Manifest(Schema):
    files: ClassVar = (WEIGHTS_FILE, TABLES_FILE)

    format_version: Literal[1] = 1
    name: str
    config: ModelConfig
    decoding: DecodingConfig
    factors: Factors
    forms: tuple[FormName, ...]
    """The forms that it was trained on. It writes the others validly, but not well."""
    data_hash: str
    licence: str
    metrics: dict[str, float] = {}
    training: dict[str, Any] = {}
    """The spec that made it."""
    checksums: dict[str, str] = {}
    characters: str

    @property
    def recipe(self) -> str:
        return self.config.recipe

    @property
    def version(self) -> str:
        """Changes with anything that could change a poem."""
        return _digest(self.model_dump_json(include={"config", "decoding", "factors", "checksums", "characters"}))


class ProseManifest(Schema):
    files: ClassVar = (WEIGHTS_FILE, PROSE_TABLES_FILE, SOUNDS_FILE)
    recipe: ClassVar = "prose"

    format_version: Literal[1] = 1
    kind: Literal["prose"] = "prose"
    name: str
    config: ProseConfig
    data_hash: str
    licence: str
    metrics: dict[str, float] = {}
    training: dict[str, Any] = {}
    checksums: dict[str, str] = {}
    language: Language

    @property
    def version(self) -> str:
        return _digest(self.model_dump_json(include={"config", "language", "checksums"}))


def broken(folder: Path, problem: str) -> BadInput:
    return BadInput(f"the bundle in {folder} cannot be used: {problem}", "model", "broken_bundle")


def write_manifest(manifest: Manifest | ProseManifest, folder: Path) -> None:
    """With the checksums of the files that are there."""
    sealed = manifest.model_copy(update={"checksums": {name: sha256(folder / name) for name in manifest.files}})
    (folder / MANIFEST_FILE).write_text(sealed.model_dump_json(indent=2) + "\n", "utf-8")


def read_manifest(folder: Path) -> Manifest | ProseManifest:
    """The manifest, once every file has matched its checksum."""
    try:
        raw = json.loads((folder / MANIFEST_FILE).read_bytes())
        if isinstance(raw, dict) and raw.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
            raise BadInput(f"format version {raw['format_version']} needs a later mixpoet")
        manifest = ProseManifest.parse(raw) if isinstance(raw, dict) and "kind" in raw else Manifest.parse(raw)
        damaged = [name for name in manifest.files if sha256(folder / name) != manifest.checksums.get(name)]
    except OSError as error:
        raise broken(folder, f"{Path(error.filename).name}: {error.strerror}") from None
    except (ValueError, BadInput) as error:
        raise broken(folder, f"{MANIFEST_FILE}: {error}") from None
    if damaged:
        raise broken(folder, f"{damaged[0]} does not match its checksum")
    return manifest
