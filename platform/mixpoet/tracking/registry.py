"""Bundles as versions of registered models, and the aliases that point at them."""

import hashlib
import json
import re
import shutil
import tempfile
from importlib.metadata import version as installed
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from mixpoet.errors import BadInput, MixpoetError
from mixpoet.files import home, staged
from mixpoet.poets.manifest import Manifest, read_manifest
from mixpoet.tracking.client import connected, tracking_uri
from mixpoet.tracking.runs import TrackedRun

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

_REFERENCE = re.compile(r"models:/([^@/]+)(?:@([\w-]+)|/(\d+))")
ALIAS = re.compile(r"(?!latest$|v\d+$)[\w-]{1,255}", re.ASCII | re.IGNORECASE)
_BUNDLE_IN_MODEL = "artifacts/bundle"
# mixpoet itself is not listed: an index may hold another project of that name.
_REQUIREMENTS = ("filelock", "numpy", "opencc", "pandas", "platformdirs", "pydantic", "pyyaml", "safetensors", "torch")


def register(run: TrackedRun, bundle: Path, name: str) -> str:
    """Log the bundle in the folder `…/bundle` as a pyfunc model. Returns the new version's reference."""
    manifest = read_manifest(bundle)
    with connected() as client, tempfile.TemporaryDirectory() as scratch:
        from mlflow.exceptions import MlflowException

        # A call that was cut off may have got through.
        for found in client.search_model_versions(f"run_id = '{run.id}'"):
            if found.tags.get("bundle_version") == manifest.version and found.name == name:
                return f"models:/{name}/{found.version}"
        _save_pyfunc(bundle, Path(scratch, "model"), "春风" if isinstance(manifest, Manifest) else "")
        run.log_folder(Path(scratch, "model"), "model")
        try:
            client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        tags = {
            "bundle_version": manifest.version,
            "recipe": manifest.recipe,
            "data_hash": manifest.data_hash,
        }
        source = f"{client.get_run(run.id).info.artifact_uri}/model"
        return f"models:/{name}/{client.create_model_version(name, source, run.id, tags).version}"


def _save_pyfunc(bundle: Path, folder: Path, example_keyword: str) -> None:
    import mlflow.pyfunc
    import pandas as pd
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, Schema

    texts = ("keyword", "form", "book", "acrostic", "rhyme", "mix", "template", "avoid", "scheme", "topic", "syllables")
    types = dict.fromkeys(texts, "string") | {
        "n": "long",
        "seed": "long",
        "beam": "long",
        "adventure": "double",
    }
    signature = ModelSignature(
        Schema([ColSpec(kind, name, required=False) for name, kind in types.items()]),
        Schema([ColSpec("string", name) for name in ("poem", "response", "error")]),
    )
    mlflow.pyfunc.save_model(
        str(folder),
        python_model=str(Path(__file__).with_name("pyfunc_model.py")),
        artifacts={"bundle": str(bundle)},
        signature=signature,
        input_example=pd.DataFrame([{"keyword": example_keyword, "seed": 1}]),
        pip_requirements=[f"{name}=={installed(name).partition('+')[0]}" for name in _REQUIREMENTS],
    )


def look_up(reference: str) -> "ModelVersion":
    match = _REFERENCE.fullmatch(reference)
    if not match:
        raise BadInput(f"{reference!r} is neither models:/NAME@ALIAS nor models:/NAME/VERSION", "model")
    name, alias, number = match.groups()
    with connected() as client:
        return client.get_model_version_by_alias(name, alias) if alias else client.get_model_version(name, number)


def cache_folder(key: str) -> Path:
    return home() / "cache" / "models" / hashlib.sha256(f"{tracking_uri()} {key}".encode()).hexdigest()[:16]


def fetch_bundle(reference: str) -> Path:
    """The version's bundle, in the cache. Only a whole bundle gets there."""
    found = look_up(reference)
    folder = cache_folder(f"{found.name} {found.version} {found.creation_timestamp}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")), connected() as client:
        from mlflow.artifacts import download_artifacts

        if not folder.exists():
            with staged(folder) as fresh, tempfile.TemporaryDirectory() as scratch:
                uri = client.get_model_version_download_uri(found.name, found.version)
                model = Path(download_artifacts(uri, dst_path=scratch, tracking_uri=tracking_uri()))
                bundle = model / _BUNDLE_IN_MODEL if (model / "MLmodel").exists() else model
                read_manifest(bundle)
                shutil.copytree(bundle, fresh, dirs_exist_ok=True)
    return folder


def list_versions() -> list[dict[str, Any]]:
    with connected() as client:
        return [
            {
                "reference": f"models:/{model.name}/{found.version}",
                "aliases": [alias for alias, held in model.aliases.items() if str(held) == str(found.version)],
                "recipe": found.tags.get("recipe"),
                "bundle_version": found.tags.get("bundle_version"),
                "run": found.run_id,
            }
            for model in client.search_registered_models(max_results=1000)
            for found in client.search_model_versions(f"name = {model.name!r}", order_by=["version_number"])
        ]


def holder(name: str, alias: str) -> str | None:
    """The reference of the version that has the alias."""
    with connected() as client:
        number = client.get_registered_model(name).aliases.get(alias)
    return None if number is None else f"models:/{name}/{number}"


def _history(name: str, alias: str) -> tuple[str, list[str]]:
    """The tag that lists the alias's earlier holders, and its value."""
    with connected() as client:
        tag = f"mixpoet.before.{alias}"
        return tag, json.loads(client.get_registered_model(name).tags.get(tag, "[]"))


def move_alias(name: str, alias: str, number: str, expected: str | None) -> None:
    """`expected` is the holder that the candidate was compared with."""
    (tag, earlier), current = _history(name, alias), holder(name, alias)
    if current != expected:
        raise MixpoetError(f"the alias {alias} moved to {current} meanwhile; promote again")
    with connected() as client:
        client.set_registered_model_alias(name, alias, number)
        if current and (held := current.rpartition("/")[2]) != number:
            client.set_registered_model_tag(name, tag, json.dumps([*earlier, held][-100:]))


def roll_back(name: str, alias: str) -> str:
    tag, earlier = _history(name, alias)
    if not earlier:
        raise BadInput(f"no version of {name} held the alias {alias} before this one", "alias")
    with connected() as client:
        client.set_registered_model_alias(name, alias, earlier[-1])
        client.set_registered_model_tag(name, tag, json.dumps(earlier[:-1]))
    return f"models:/{name}/{earlier[-1]}"
