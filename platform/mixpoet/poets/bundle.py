"""A bundle: one folder that is enough to write poems. It holds JSON and safetensors, and no pickle."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from mixpoet.decoding.config import DecodingConfig
from mixpoet.errors import BadInput
from mixpoet.files import require_unused, sha256, staged
from mixpoet.models.config import Factors, ModelConfig
from mixpoet.models.kernels import quantise
from mixpoet.models.model import PoemModel
from mixpoet.poets.tables import Tables
from mixpoet.text.messages import FormName
from mixpoet.text.schema import Schema
from mixpoet.text.vocabulary import Vocabulary

FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"
WEIGHTS_FILE = "weights.safetensors"
TABLES_FILE = "tables.safetensors"
_SCALE = ".scale"
_SMALLEST_QUANTISED = 20_000

Storage = Literal["fp32", "int8"]


class Manifest(Schema):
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
    def version(self) -> str:
        """Changes with anything that could change a poem."""
        deciding = self.model_dump_json(include={"config", "decoding", "factors", "checksums", "characters"})
        return hashlib.sha256(deciding.encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    model: PoemModel
    tables: Tables

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.manifest.characters)


def save_bundle(bundle: Bundle, folder: Path, storage: Storage = "fp32") -> Manifest:
    require_unused(folder, "out")
    weights = {}
    for name, parameter in bundle.model.named_parameters():
        weights[name] = parameter.detach().cpu().contiguous()
        if storage == "int8" and parameter.dim() == 2 and parameter.numel() >= _SMALLEST_QUANTISED:
            weights[name], weights[name + _SCALE] = quantise(weights[name])
    with staged(folder) as fresh:
        (fresh / WEIGHTS_FILE).write_bytes(save(weights))
        (fresh / TABLES_FILE).write_bytes(save(bundle.tables._asdict()))
        checksums = {name: sha256(fresh / name) for name in (WEIGHTS_FILE, TABLES_FILE)}
        manifest = bundle.manifest.model_copy(update={"checksums": checksums})
        (fresh / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
    return manifest


def _broken(folder: Path, problem: str) -> BadInput:
    return BadInput(f"the bundle in {folder} cannot be used: {problem}", "model", "broken_bundle")


def read_manifest(folder: Path) -> Manifest:
    """The manifest, once every file has matched its checksum."""
    try:
        raw = json.loads((folder / MANIFEST_FILE).read_bytes())
        if isinstance(raw, dict) and raw.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
            raise BadInput(f"format version {raw['format_version']} needs a later mixpoet")
        manifest = Manifest.parse(raw)
        damaged = [n for n in (WEIGHTS_FILE, TABLES_FILE) if sha256(folder / n) != manifest.checksums.get(n)]
    except OSError as error:
        raise _broken(folder, f"{Path(error.filename).name}: {error.strerror}") from None
    except (ValueError, BadInput) as error:
        raise _broken(folder, f"{MANIFEST_FILE}: {error}") from None
    if damaged:
        raise _broken(folder, f"{damaged[0]} does not match its checksum")
    return manifest


def load_bundle(folder: Path) -> Bundle:
    manifest = read_manifest(folder)
    with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random stream alone
        model = PoemModel(manifest.config, manifest.factors, Vocabulary(manifest.characters).size)
    try:
        weights, tables = load_file(folder / WEIGHTS_FILE), Tables(**load_file(folder / TABLES_FILE))
        with torch.no_grad():
            for name, parameter in model.named_parameters():
                if weights[name].shape != parameter.shape:
                    raise KeyError(name)
                parameter.copy_(weights[name]).mul_(weights.get(name + _SCALE, 1))
    except (SafetensorError, KeyError, TypeError) as error:
        raise _broken(folder, f"its tensors do not fit its manifest ({error})") from None
    return Bundle(manifest, model.eval(), tables)
