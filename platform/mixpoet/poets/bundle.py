"""A bundle of Chinese verse: one folder that is enough to write poems. It holds JSON and safetensors, and no pickle."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from mixpoet.errors import BadInput
from mixpoet.files import require_unused, staged
from mixpoet.models.model import PoemModel
from mixpoet.poets.manifest import TABLES_FILE, Manifest, broken, read_manifest, write_manifest
from mixpoet.poets.tables import Tables
from mixpoet.poets.weights import Storage, read_weights, write_weights
from mixpoet.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    model: PoemModel
    tables: Tables

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.manifest.characters)

    def save(self, folder: Path, storage: Storage = "fp32") -> None:
        require_unused(folder, "out")
        with staged(folder) as fresh:
            write_weights(self.model, fresh, storage)
            (fresh / TABLES_FILE).write_bytes(save(self.tables._asdict()))
            write_manifest(self.manifest, fresh)

    @classmethod
    def read(cls, folder: Path, manifest: Manifest) -> "Bundle":
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random stream alone
            model = PoemModel(manifest.config, manifest.factors, Vocabulary(manifest.characters).size)
        read_weights(model, folder)
        try:
            return cls(manifest, model.eval(), Tables(**load_file(folder / TABLES_FILE)))
        except (SafetensorError, TypeError) as error:
            raise broken(folder, f"its tables do not fit its manifest ({error})") from None


def load_bundle(folder: Path) -> Bundle:
    if not isinstance(manifest := read_manifest(folder), Manifest):
        raise BadInput(f"{manifest.name} learnt from prose, and this needs a model of Chinese verse", "model")
    return Bundle.read(folder, manifest)
