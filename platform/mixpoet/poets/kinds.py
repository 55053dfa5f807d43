"""Either kind of bundle, and the poet that writes with it."""

from collections.abc import Sequence
from pathlib import Path

import torch

from mixpoet.poets.bundle import Bundle
from mixpoet.poets.manifest import Manifest, read_manifest
from mixpoet.poets.poet import Poet
from mixpoet.poets.prose.bundle import ProseBundle
from mixpoet.poets.prose.poet import ProsePoet

AnyBundle = Bundle | ProseBundle
AnyPoet = Poet | ProsePoet


def open_bundle(folder: Path) -> AnyBundle:
    manifest = read_manifest(folder)
    return Bundle.read(folder, manifest) if isinstance(manifest, Manifest) else ProseBundle.read(folder, manifest)


def poet_of(
    bundle: AnyBundle, name: str | None = None, device: str | torch.device = "cpu", blocklist: Sequence[str] = ()
) -> AnyPoet:
    """A poet from prose writes on the CPU, whatever the device."""
    if isinstance(bundle, ProseBundle):
        return ProsePoet(bundle, name, blocklist)
    return Poet(bundle, name, device, blocklist=blocklist)
