"""From a reference to a local folder: a starter's name, a path, `s3://…` or `models:/NAME@ALIAS`."""

import os
import re
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from mixpoet.errors import BadInput

if TYPE_CHECKING:
    from mixpoet.poets.kinds import AnyPoet

STARTERS = ("zh", "nl")
SCORER = "scorer"
REGISTRY = "models:/"
S3 = "s3://"


def local_path(reference: str | os.PathLike[str]) -> Path:
    """A file or folder, brought to the cache first if it is on S3."""
    if str(reference).startswith(S3):
        from mixpoet.storage.s3 import fetch

        return fetch(str(reference))
    return Path(reference).expanduser()


def model_folder(reference: str | os.PathLike[str]) -> Path:
    if isinstance(reference, str) and reference in (*STARTERS, SCORER):
        return Path(str(files("mixpoet") / "starters" / reference))
    if str(reference).startswith(REGISTRY):
        from mixpoet.tracking.registry import fetch_bundle

        return fetch_bundle(str(reference))
    folder = local_path(reference)
    if not os.path.isdir(folder):  # noqa: PTH112  Path.is_dir raises on a name that is too long
        choices = f"{', '.join(STARTERS)}, a bundle's folder, s3://… or models:/NAME@ALIAS"
        raise BadInput(f"there is no model {str(reference)!r}; give {choices}", "model", "unknown_model")
    return folder


def model_name(reference: str | os.PathLike[str]) -> str | None:
    """The registered name, for a model of the registry. Other bundles go by the name in their manifest."""
    match = re.match(f"{REGISTRY}([^@/]+)", str(reference))
    return match[1] if match else None


def split_name(model: str) -> tuple[str | None, str]:
    """`NAME=REFERENCE`, or a reference alone."""
    match = re.fullmatch(r"([\w.-]+)=(.+)", model)
    return (match[1], match[2]) if match else (None, model)


def load(reference: str | os.PathLike[str] = "zh", device: str = "cpu") -> "AnyPoet":
    """Load a model to write with, on `cpu`, `cuda`, or the best there is (`auto`)."""
    from mixpoet.models.kernels import pick_device
    from mixpoet.poets.kinds import open_bundle, poet_of

    return poet_of(open_bundle(model_folder(reference)), model_name(reference), pick_device(device))
