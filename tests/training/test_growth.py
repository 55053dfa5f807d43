import csv
import json

import pytest
import torch

import mixpoet
from mixpoet.corpus.store import Corpus
from mixpoet.training.batches import plain_batch
from mixpoet.training.config import load_config
from mixpoet.training.verse import continuing, gather

NEW = "麒麟鹦鹉"


@pytest.fixture(scope="module")
def moods(corpus, own_characters, tmp_path_factory):
    """Poems whose mood is their era under another name, some with characters that the parent has never seen."""
    path = tmp_path_factory.mktemp("moods") / "moods.csv"
    rows = [("Poem", "Mood")]
    for number, text in enumerate(corpus.rows("train", ["whole"], ["jueju7"])["text"].to_pylist()):
        is_sad = any(char in text for char in own_characters["troubled"])
        rows.append((NEW[number % 4] + text[1:] if number < 40 else text, "Sad" if is_sad else "glad"))
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.mark.parametrize(
    "wiring", [["recipe=aus"], ["recipe=ig", "decoder=transformer"], ["recipe=fbasic", "tied=false"]]
)
def test_a_grown_model_computes_what_its_parent_did(wiring, new_run, corpus):
    parent = new_run(*wiring).bundle()
    more = {"mood": ["glad", "sad"], "era": ["troubled", "modern"]}
    wider = Corpus(corpus.report.model_copy(update={"factors": more}), corpus.table)
    config = continuing(load_config("smoke", ["init=parent"]), parent.manifest, more)
    material = gather(config, wider, parent)
    assert material.manifest.factors == {
        **parent.manifest.factors,
        "era": ["prosperous", "troubled", "modern"],
        "mood": more["mood"],
    }
    batch, surprisals = plain_batch(material.train[0], slice(4)), []
    for model in (parent.model.eval(), material.new_model(config).eval()):
        mix = [torch.eye(classes)[[1] * 4] for classes in model.style.classes]
        condition = model.prior_condition(
            model.keyword_encoder(batch.keyword), mix, torch.zeros(4, model.style.noise_size)
        )
        surprisals.append(model.surprisal(batch.prompt, condition, batch.tokens))
    assert torch.allclose(*surprisals, atol=1e-5)


def test_a_spreadsheets_factor_and_characters_reach_the_poems(
    cli, moods, new_run, corpus_folder, own_characters, tmp_path
):
    new_run("recipe=ig", "style=2").bundle().save(tmp_path / "parent")
    assert cli("prepare", moods, "--factor", "mood", "--out", tmp_path / "corpus")[0] == 0
    sources = [f"corpus={tmp_path / 'corpus'}", f"background={corpus_folder}", f"init={tmp_path / 'parent'}"]
    status, out, _ = cli("train", "finetune", *sources, "steps=100", "learning_rate=0.01", "--plain", tmp_path / "run")
    poet = mixpoet.load(model := out.strip())
    assert status == 0 and list(poet.describe().factors) == ["experience", "era", "mood"] and poet.vocabulary.knows(NEW)
    assert poet.write(NEW[0], seed=1).poems[0].keywords == [NEW[0]]
    assert str(corpus_folder) not in poet.manifest.model_dump_json()

    def sadness(mood):
        poems = json.loads(
            cli("generate", "--model", model, "--mix", f"mood={mood}", "-n", 8, "--seed", 1, "--json")[1]
        )["poems"]
        return sum(char in own_characters["troubled"] for poem in poems for char in "".join(poem["lines"]))

    assert sadness("sad") > 2 * sadness("glad")
    assert len(poet.write(each_mixture=True, seed=1).poems) == 12
