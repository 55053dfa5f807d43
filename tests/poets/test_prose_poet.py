import json
import random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import mixpoet
from mixpoet import BadInput, Request
from mixpoet.poets.kinds import open_bundle, poet_of
from mixpoet.references import model_folder
from mixpoet.text.language import any_of
from mixpoet.text.prose import words_of


@settings(max_examples=12)
@given(
    scheme=st.text("ABCX", min_size=1, max_size=5),
    fewest=st.integers(4, 12),
    spare=st.integers(0, 3),
    topic=st.integers(0, 49),
    seed=st.integers(0, 1000),
)
def test_every_poem_keeps_its_form(nl, scheme, fewest, spare, topic, seed):
    (poem,) = nl.write(scheme=scheme, syllables=[fewest, fewest + spare], topic=topic, seed=seed, beam=8).poems
    verdict, language = nl.check("\n".join(poem.lines), scheme), nl.manifest.language
    assert verdict.ok and not verdict.warnings
    assert len(set(verdict.keys)) == len(set(scheme) - {"X"}) + scheme.count("X")
    assert all(fewest <= count <= fewest + spare for count in verdict.syllables)
    assert not any(any_of(language.slurs).fullmatch(word) for line in poem.lines for word in words_of(line))
    assert "<" not in "".join(poem.lines) and poem.lines[-1].endswith(".")
    for before, line in zip([".", *poem.lines], poem.lines, strict=False):
        assert not before.endswith(".") or line.removeprefix("'s ")[0].isupper()


def test_a_sonnet_has_its_stanzas_and_each_line_its_own_length(nl):
    assert nl.write(scheme="sonnet", seed=1, beam=8).poems[0].rhyme == "ABBA ABBA CDC DCD"
    assert nl.write(syllables="8,6", seed=1).poems[0].syllables == [8, 6, 8, 6]


def test_the_keyword_appears_and_picks_its_topic(nl):
    for keyword in ("schip", "Maan", "de wijn"):
        (poem,) = nl.write(keyword, seed=2).poems
        word = keyword.split()[-1].lower()
        assert word in words_of(" ".join(poem.lines).lower())
        assert word in nl.topics.top_words(20)[max(poem.topic, key=poem.topic.get)]


def test_an_unknown_compound_gets_a_stand_in_and_a_note(nl):
    response = nl.write("ruimteschip", seed=1)
    assert response.poems[0].keywords[0] in "ruimteschip" and "ruimteschip" in response.notes[0]


def test_a_seed_replays_whatever_shares_the_batch(nl):
    alone = nl.write("zee", seed=5, n=2)
    assert nl.write_many([Request(keyword="nacht"), Request(keyword="zee", seed=5, n=2)])[1] == alone
    assert alone.poems[0].lines != alone.poems[1].lines


def test_avoided_and_blocked_words_are_left_out(nl):
    used = set(words_of(" ".join(nl.write(topic=1, seed=3).poems[0].lines).lower())) - {"de", "het", "een"}
    blocked = poet_of(open_bundle(model_folder("nl")), blocklist=[*used, "死"])
    for response in (nl.write(topic=1, seed=3, avoid=sorted(used)), blocked.write(topic=1, seed=3)):
        assert used.isdisjoint(words_of(" ".join(response.poems[0].lines).lower()))


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"topic": 50}, "topic"),
        ({"topic": {"1": 0}}, "topic"),
        ({"scheme": "AB1"}, "scheme"),
        ({"scheme": "A" * 49}, "scheme"),
        ({"syllables": "12-8"}, "syllables"),
        ({"syllables": "8,6,4"}, "syllables"),
        ({"keyword": "春风"}, "keyword"),
        ({"keyword": "nikker"}, "keyword"),
        ({"keyword": "zee", "avoid": ["zee"]}, "avoid"),
        ({"acrostic": "春"}, "acrostic"),
        ({"mix": {"era": "troubled"}}, "mix"),
    ],
)
def test_refusals_name_their_field(nl, fields, field):
    with pytest.raises(BadInput) as refusal:
        nl.write(**fields)
    assert refusal.value.field == field


def test_the_chinese_poet_refuses_a_scheme(zh):
    with pytest.raises(BadInput, match=r"scheme: .*prose"):
        zh.write("春风", scheme="ABAB")


def test_stepwise_probabilities_are_those_of_the_whole_passage(nl):
    from mixpoet.evaluation.prose.perplexity import surprisals

    bundle = open_bundle(model_folder("nl"))
    tokens = np.array([0, 0, *random.Random(0).sample(range(8, 500), 12)], dtype=np.int32)
    state, stepwise = nl.reader.start(), []
    with torch.inference_mode():
        for token, following in zip(tokens[1:-1].tolist(), tokens[2:], strict=True):
            state = nl.reader.read(state, torch.tensor([token]))
            chances = nl.reader.predict(state, bundle.manifest.config.ngram)[0]
            assert chances.exp().sum() == pytest.approx(1, abs=1e-3)
            stepwise.append(-chances[following].item())
    assert stepwise == pytest.approx(surprisals(bundle.model, bundle.trigram, tokens)[1], abs=0.25)


def test_english_needs_only_data_and_a_voice(cli, prose_folder, english_subjects, english_text, tmp_path):
    status, out, _ = cli("train", "nl-smoke", f"corpus={prose_folder}", "topics=3", "--plain", tmp_path / "run")
    assert status == 0
    poet = mixpoet.load(out.strip())
    subjects = [
        next(name for name, own in english_subjects.items() if own >= set(words)) for words in poet.topics.top_words(5)
    ]
    assert sorted(subjects) == sorted(english_subjects)
    for method, syllables in (("search", "6-8"), ("filter", "4-12")):
        (poem,) = poet.write("ship", scheme="AABB", syllables=syllables, method=method, seed=1).poems
        assert mixpoet.check("\n".join(poem.lines), model=out.strip()).scheme == "AABB"
        assert not any(f". {line} " in english_text for line in poem.lines)
    status, report, _ = cli("evaluate", out.strip(), "--corpus", prose_folder, "--poems", 6, "--no-mlflow", "--json")
    metrics = json.loads(report)["rows"][out.strip()]["metrics"]
    assert (status, metrics["valid_form"]["value"], metrics["copy_rate"]["value"]) == (0, 1, 0)
    assert 1 < metrics["trigram_perplexity"]["value"] < 30


def test_the_commands(cli):
    status, poem, _ = cli("generate", "zee", "--model", "nl", "--scheme", "AABB CC", "--seed", 1, "--topic", "1:2,34:1")
    assert status == 0 and [len(stanza.splitlines()) for stanza in poem.strip().split("\n\n")] == [4, 2]
    status, verdict, _ = cli("check", "--json", "--scheme", "AABB CC", stdin=f"De zee\n\n{poem}")
    assert (status, json.loads(verdict)["scheme"], json.loads(verdict)["title"]) == (0, "AABB CC", "De zee")
    assert len(json.loads(cli("topics", "--json")[1])["topics"]) == 50
