import json
import shutil

import pandas as pd
import pytest

from mixpoet.references import model_folder
from mixpoet.tracking import registry
from mixpoet.tracking.client import tracking_uri
from mixpoet.tracking.runs import TrackedRun


@pytest.fixture(scope="module")
def ladder(new_run, tmp_path_factory):
    """Versions 1 and 3 are the shipped model; version 2 is untrained."""
    good, bad = (tmp_path_factory.mktemp("model") / "bundle" for _ in range(2))
    shutil.copytree(model_folder("zh"), good)
    new_run().bundle().save(bad)
    return [
        registry.register(TrackedRun.start("ladder", "train", {}), folder, "ladder") for folder in (good, bad, good)
    ]


def test_pyfunc_loads_without_pickle(ladder, zh, monkeypatch):
    import mlflow

    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    monkeypatch.setenv("MLFLOW_ALLOW_PICKLE_DESERIALIZATION", "false")
    model = mlflow.pyfunc.load_model(ladder[0])
    assert model.input_example["keyword"][0] == "春风"
    answers = model.predict(
        pd.DataFrame({"keyword": ["春风", "x"], "seed": [1, 1], "mix": ['{"era": "troubled"}', None]})
    )
    assert answers["poem"][0].split() == zh.write("春风", seed=1, mix={"era": "troubled"}).poems[0].lines
    assert "no Chinese character" in answers["error"][1]


def test_promotion_passes_gates_and_rolls_back(ladder, cli, corpus_folder):
    def promote(reference):
        return cli("models", "promote", reference, "--corpus", corpus_folder, "--keywords", 20, "--device", "cpu")

    def champion():
        versions = json.loads(cli("models", "list", "--json")[1])["models"]
        return [v["reference"] for v in versions if v["aliases"] == ["champion"] and v["reference"] in ladder]

    assert promote(ladder[0])[0] == 0
    status, out, err = promote(ladder[1])
    assert (status, champion()) == (1, [ladder[0]])
    assert "FAIL  coherence" in out
    assert "coherence" in err
    assert (promote(ladder[2])[0], champion()) == (0, [ladder[2]])
    assert (cli("models", "rollback", "ladder")[0], champion()) == (0, [ladder[0]])
    assert cli("models", "rollback", "ladder")[0] == 2
