import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mixpoet.errors import BadInput
from mixpoet.text.messages import Request
from mixpoet.text.normalise import han_runs, normalise
from mixpoet.text.vocabulary import BLOCK, PAD, UNKNOWN, Vocabulary


@pytest.mark.parametrize(
    ("given_", "expected"),
    [
        ("雲開見月", "云开见月"),
        ("隠疎簷鬰髪爲粧", "隐疏檐郁发为妆"),
        ("乾坤", "乾坤"),
        ("\ufeff春\u200b风", "春风"),
        ("⼭", "山"),
    ],
)
def test_normalise(given_, expected):
    assert normalise(given_) == expected


@given(st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x9FFF), max_size=10))
def test_normalising_keeps_one_character_for_one(text):
    assert len("".join(han_runs(normalise(text)))) == len(text)


def test_vocabulary_ranks_by_frequency_and_pads():
    vocabulary = Vocabulary.build(["山水水", "水山云|𠀀𠀀𠀀𠀀"], limit=64, min_count=2)
    assert vocabulary.characters == "水山"
    assert vocabulary.size == BLOCK
    assert vocabulary.encode_padded(["山云", "𠀀", "水水水水"], 3).tolist() == [
        [4, UNKNOWN, PAD],
        [UNKNOWN, PAD, PAD],
        [3] * 3,
    ]


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"form": "haiku"}, "form"),
        ({"colour": 1}, "colour"),
        ({"n": 51}, "n"),
        ({"seed": -1}, "seed"),
        ({"adventure": float("nan")}, "adventure"),
        ({"mix": {"era": {"troubled": -1}}}, "mix.era.troubled"),
        ({"keyword": "春" * 201}, "keyword"),
        ({"keyword": "\ud800"}, "keyword"),
    ],
)
def test_a_wrong_request_names_its_field(fields, field):
    with pytest.raises(BadInput) as raised:
        Request.parse(fields)
    assert raised.value.field == field


def test_errors_cross_processes_whole():
    error = pickle.loads(pickle.dumps(BadInput("no", "form", "unsatisfiable")))
    assert isinstance(error, BadInput)
    assert error.as_json() == {"error": {"code": "unsatisfiable", "field": "form", "message": "no"}}
