"""What released versions stored must open, whole, in every later one. Never make these files again: add a folder."""

import json
import shutil
from pathlib import Path

import pytest

import mixpoet
from mixpoet.cluster.inputs import sources_of
from mixpoet.poets.kinds import open_bundle
from mixpoet.training.config import load_config
from mixpoet.training.shelf import Shelf

pytestmark = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parent.glob("v*/*")), ids=lambda f: f"{f.parent.name}-{f.name}"
)


def test_the_bundle_computes_what_it_did_on_the_corpus(folder):
    facts = json.loads((folder / "facts.json").read_bytes())
    config, corpus, gather = sources_of(load_config(str(folder / "run" / "spec.yaml"), [f"corpus={folder / 'corpus'}"]))
    assert len(corpus.table) == facts["rows"]
    measured = gather(config).validate(open_bundle(folder / "bundle").model)
    assert measured["prior_nll"] == pytest.approx(facts["prior_nll"], abs=1e-3)
    response = mixpoet.load(folder / "bundle").write(seed=1)
    assert (response.version, len(response.poems[0].lines)) == (facts["version"], 4)


def test_the_checkpoint_resumes_to_the_same_end(folder, cli, tmp_path):
    run = shutil.copytree(folder / "run", tmp_path / "run")
    assert Shelf(run / "checkpoints").latest.note.step == 4
    assert cli("train", "--resume", run, f"corpus={folder / 'corpus'}")[0] == 0
    assert [json.loads(line)["step"] for line in (run / "metrics.jsonl").read_text().splitlines()][-1] == 8
    resumed, stored = (mixpoet.load(own / "bundle").manifest.metrics["prior_nll"] for own in (run, folder))
    assert resumed == pytest.approx(stored, abs=0.01)  # CPUs differ in their arithmetic
