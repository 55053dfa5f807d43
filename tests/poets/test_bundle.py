import json

import pytest

import mixpoet
from mixpoet.poets.poet import Poet
from mixpoet.references import STARTERS, model_folder


@pytest.fixture
def saved(new_run, tmp_path):
    bundle = new_run().bundle()
    bundle.save(tmp_path)
    return bundle


def test_a_saved_bundle_writes_the_same_poems(saved, tmp_path):
    assert mixpoet.load(tmp_path).write("春风", seed=1).poems == Poet(saved).write("春风", seed=1).poems
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}


def test_a_bundle_overwrites_nothing(saved, tmp_path):
    with pytest.raises(mixpoet.BadInput, match="in use"):
        saved.save(tmp_path)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "weights.safetensors").write_bytes(b"x"), "weights.safetensors does not match"),
        (lambda folder: (folder / "tables.safetensors").unlink(), "tables.safetensors: No such file"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "manifest.json"),
        (lambda folder: edit(folder / "manifest.json", format_version=2), "later mixpoet"),
        (lambda folder: edit(folder / "manifest.json", characters="山"), "do not fit"),
    ],
)
def test_a_broken_bundle_names_the_cause(saved, tmp_path, damage, cause):
    damage(tmp_path)
    with pytest.raises(mixpoet.BadInput, match=cause):
        mixpoet.load(tmp_path)


@pytest.mark.parametrize("name", STARTERS)
def test_a_starter_is_at_most_16_mb(name):
    assert sum(path.stat().st_size for path in model_folder(name).iterdir()) <= 16_000_000
