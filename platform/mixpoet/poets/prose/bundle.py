"""A bundle of a poet that learnt from prose. Its tables are a compressed NumPy archive, which holds no pickle."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from mixpoet.decoding.prose.lexicon import Usage
from mixpoet.files import require_unused, staged
from mixpoet.models.ngrams import Trigram
from mixpoet.models.prose import ProseModel
from mixpoet.poets.manifest import PROSE_TABLES_FILE, SOUNDS_FILE, ProseManifest, broken, write_manifest
from mixpoet.poets.weights import Storage, read_weights, write_weights
from mixpoet.prosody.sounds import Sounds

_TRIGRAM = "trigram_"


@dataclass(frozen=True)
class ProseBundle:
    manifest: ProseManifest
    model: ProseModel
    trigram: Trigram
    sounds: Sounds
    tables: Usage

    def save(self, folder: Path, storage: Storage = "fp32") -> None:
        require_unused(folder, "out")
        arrays = self.tables._asdict() | {_TRIGRAM + name: array for name, array in self.trigram.arrays().items()}
        with staged(folder) as fresh:
            write_weights(self.model, fresh, storage)
            np.savez_compressed(fresh / PROSE_TABLES_FILE, allow_pickle=False, **arrays)
            (fresh / SOUNDS_FILE).write_bytes(self.sounds.to_bytes())
            write_manifest(self.manifest, fresh)

    @classmethod
    def read(cls, folder: Path, manifest: ProseManifest) -> "ProseBundle":
        try:
            with np.load(folder / PROSE_TABLES_FILE) as archive:
                tables = Usage(*(archive[name] for name in Usage._fields))
                own = {name.removeprefix(_TRIGRAM): archive[name] for name in archive if name.startswith(_TRIGRAM)}
            trigram = Trigram.from_arrays(own)
        except (KeyError, ValueError, zipfile.BadZipFile) as error:
            raise broken(folder, f"its tables do not fit its manifest ({error})") from None
        with torch.random.fork_rng(devices=[]):
            model = ProseModel(manifest.config, len(tables.words))
        read_weights(model, folder)
        sounds = Sounds.from_bytes((folder / SOUNDS_FILE).read_bytes(), manifest.language.prefixes)
        return cls(manifest, model.eval(), trigram, sounds, tables)
