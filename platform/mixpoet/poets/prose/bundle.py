"""A bundle of a poet that learnt from prose. Its tables are a compressed NumPy archive, which holds no pickle."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from mixpoet.files import require_unused, staged
from mixpoet.models.ngrams import Trigram
from mixpoet.models.prose import ProseModel
from mixpoet.poets.manifest import PROSE_TABLES_FILE, SOUNDS_FILE, ProseManifest, broken, write_manifest
from mixpoet.poets.weights import Storage, read_weights, write_weights
from mixpoet.prosody.sounds import Sounds

_TRIGRAM = "trigram_"


class ProseTables(NamedTuple):
    words: NDArray[np.str_]
    """[vocabulary]"""
    writable: NDArray[np.bool_]
    endings: NDArray[np.float32]
    """How often each word ends a clause, as a share of all clauses."""
    topics: NDArray[np.uint8]
    """[topics, vocabulary]: W of the slides' Eq. 1, each topic scaled to a peak of 255."""
    copies: NDArray[np.uint8]
    """The bits of a `LineFilter` of the corpus's sentences and clauses."""


@dataclass(frozen=True)
class ProseBundle:
    manifest: ProseManifest
    model: ProseModel
    trigram: Trigram
    sounds: Sounds
    tables: ProseTables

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
                tables = ProseTables(*(archive[name] for name in ProseTables._fields))
                own = {name.removeprefix(_TRIGRAM): archive[name] for name in archive if name.startswith(_TRIGRAM)}
            trigram = Trigram.from_arrays(own)
        except (KeyError, ValueError, zipfile.BadZipFile) as error:
            raise broken(folder, f"its tables do not fit its manifest ({error})") from None
        with torch.random.fork_rng(devices=[]):
            model = ProseModel(manifest.config, len(tables.words))
        read_weights(model, folder)
        sounds = Sounds.from_bytes((folder / SOUNDS_FILE).read_bytes(), manifest.language.prefixes)
        return cls(manifest, model.eval(), trigram, sounds, tables)
