import csv
import json
import math
import random
import warnings

import pytest
import torch

from mixpoet.errors import BadInput
from mixpoet.evaluation.diversity import inter_similarity, intra_similarity
from mixpoet.evaluation.estimates import Estimate
from mixpoet.evaluation.fluency import Scorer, band_score
from mixpoet.evaluation.gates import gates_against
from mixpoet.evaluation.judges import real_or_generated
from mixpoet.evaluation.ratings import CRITERIA, KEY_FILE, SHEET_FILE, export_sheet, score_sheets
from mixpoet.poets.bundle import load_bundle
from mixpoet.references import SCORER, model_folder
from mixpoet.tracking.client import connected
from mixpoet.tracking.runs import TrackedRun

POEMS = [
    ["白日依山尽", "黄河入海流", "欲穷千里目", "更上一层楼"],
    ["红豆生南国", "春来发几枝", "愿君多采撷", "此物最相思"],
    ["空山不见人", "但闻人语响", "返景入深林", "复照青苔上"],
]


def test_jaccard_by_hand():
    one, other, third = ["春风", "山水"], ["春风", "江海"], ["天地", "日月"]  # the first two share 春风 and 风|
    assert inter_similarity([one, other, third]).value == pytest.approx((2 / 6) / 3)
    assert intra_similarity([one, other]) == pytest.approx(2 / 6)
    assert intra_similarity([one, other], without=["春风"]) == pytest.approx(1 / 5)


def test_lms_by_hand():
    assert band_score(torch.tensor([-4.0, -4.5, -2.5, -6.5]), -4, 2).tolist() == pytest.approx(
        [1, 1, math.exp(-1), math.exp(-2)]
    )


def test_the_shipped_scorer_knows_verse_from_its_shuffle():
    scorer, rng = Scorer(load_bundle(model_folder(SCORER)), torch.device("cpu")), random.Random(0)
    shuffled = [["".join(rng.sample(line, 5)) for line in poem] for poem in POEMS]
    assert (scorer.lines(POEMS).mean(1) > scorer.lines(shuffled).mean(1) + 1).all()
    assert (scorer.coherence(POEMS, POEMS[1:] + POEMS[:1]) > 0).all()
    assert scorer.coherence(POEMS, POEMS) == pytest.approx(0, abs=1e-5)


def test_real_or_generated_is_chance_for_twins_and_sure_for_strangers(corpus):
    poems = [text.split("|") for text in corpus.rows("train", ["whole"], ["jueju7"])["text"].to_pylist()[:300]]
    assert 0.4 < real_or_generated(poems[:150], poems[150:]).value < 0.6
    assert real_or_generated(poems[:150], [["不知何处", *poem] for poem in poems[150:]]).value > 0.95


def test_a_gate_fails_only_on_a_clear_loss():
    held = {"coherence": Estimate(1, 0.9, 1.1), "inter_js": Estimate(1, 0.9, 1.1)}
    row = {"coherence": Estimate(0.9, 0.8, 1), "inter_js": Estimate(2, 1.5, 2.5)}
    gates = gates_against(row, {"era": ["old"]}, held, {"era": ["old", "new"]})
    assert {gate.name: gate.passed for gate in gates} == {"factors": False, "coherence": True, "inter_js": False}


def test_rating_sheets_out_and_back(tmp_path):
    export_sheet({"People": POEMS * 4, "zh": POEMS[::-1] * 4}, ["山"] * 12, tmp_path, seed=0)
    assert "People" not in (tmp_path / SHEET_FILE).read_text("utf-8")
    key = list(csv.DictReader((tmp_path / KEY_FILE).read_text("utf-8-sig").splitlines()))
    assert [row["source"] for row in key] != sorted(row["source"] for row in key)
    rows = [";".join([row["id"], *["4" if row["source"] == "People" else "3,0"] * 6]) for row in key]
    sheet = tmp_path / "back.csv"
    sheet.write_text("\n".join(["My ratings", ";".join(["ID", *CRITERIA]), *rows]))
    scores = score_sheets(tmp_path / KEY_FILE, [sheet, sheet])
    assert (scores["kappa"], scores["rows"]["zh"]["share"]["value"]) == (1, 0.75)
    assert scores["rows"]["zh"]["p"]["overall"] < 0.01
    sheet.write_text(sheet.read_text().replace(";4", ";6", 1))
    with pytest.raises(BadInput, match=r"line \d+: fluency is '6'"):
        score_sheets(tmp_path / KEY_FILE, [sheet])


def test_evaluate_prints_draws_and_logs(cli, corpus_folder, tmp_path):

    sizes = ["--keywords", 12, "--mixture-keywords", 3, "--corpus", corpus_folder, "--device", "cpu"]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")  # a character that the figures' fonts lack
        status, out, err = cli("evaluate", "shipped=zh", *sizes, "--out", tmp_path, "--json")
    rows = json.loads(out)["rows"]
    metrics = {name: own["value"] for name, own in rows["shipped"]["metrics"].items()}
    assert (status, list(rows)) == (0, ["People", "shipped"])
    assert (metrics["valid_form"], metrics["keyword_rate"], metrics["copy_rate"]) == (1, 1, 0)
    assert {
        "intra_js",
        "lms_share",
        "coherence_share",
        "real_or_generated",
        "control.corpus.military+troubled",
    } < metrics.keys()
    assert len(list(tmp_path.glob("figure-*.png"))) == 5
    with connected() as client:
        assert client.get_run(TrackedRun.find("shipped", "row").id).data.metrics["eval/inter_js"] == metrics["inter_js"]
        assert "tables.md" in [artifact.path for artifact in client.list_artifacts(err.split()[-1])]
