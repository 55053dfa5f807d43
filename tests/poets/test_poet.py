import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from mixpoet import BadInput, Request, check
from mixpoet.decoding.copies import LineFilter
from mixpoet.decoding.search import search
from mixpoet.evaluation.panel import fit_judges
from mixpoet.models.prompt import Prompt
from mixpoet.poets import composer
from mixpoet.poets.poet import Poet
from mixpoet.prosody.books import get_book
from mixpoet.prosody.forms import FORMS

BOOKS = st.sampled_from(["pingshui", "xinyun", "tongyun"])
CHARACTERS = "山云江天秋高清明寒烟花城南归来春风月水雨夜日白落细万里故客东红光香"
WORDS = st.text(CHARACTERS, min_size=1, max_size=3)


def assert_valid(poem, request):
    text, verdict = "".join(poem.lines), check("，".join(poem.lines), request.book)
    assert verdict.ok, (poem.lines, verdict.faults)
    assert all(any(word in line for line in poem.lines) for word in poem.keywords)
    assert not any(word in line for word in request.avoid for line in poem.lines)
    assert "".join(line[0] for line in poem.lines).startswith(request.acrostic)
    assert all(re.match(own.replace("_", "."), line) for own, line in zip(request.template, poem.lines, strict=False))
    assert list(map(len, poem.tones)) == [len(line.split()) for line in poem.pinyin] == list(map(len, poem.lines))
    given_ = "".join([*request.template, request.acrostic, *poem.keywords])
    assert all(
        text.count(char) == 1 or (text.count(char) == 2 and 2 * char in text) for char in set(text) - set(given_)
    )


@given(
    st.fixed_dictionaries(
        {"form": st.sampled_from(list(FORMS)), "book": BOOKS, "seed": st.integers(0, 99), "beam": st.integers(1, 3)},
        optional={
            "keyword": WORDS | st.tuples(WORDS, WORDS).map(",".join),
            "acrostic": st.text(CHARACTERS, max_size=4),
            "rhyme": st.sampled_from(["东", "阳"]),
            "avoid": st.lists(st.text("兵田宫军村珠", min_size=1, max_size=2), max_size=4),
            "n": st.integers(1, 2),
            "adventure": st.floats(0, 1),
        },
    )
)
def test_untrained_weights_still_write_valid_poems(untrained, fields):
    response = untrained.write(**fields)
    assert len({tuple(poem.lines) for poem in response.poems}) == fields.get("n", 1)
    for poem in response.poems:
        assert_valid(poem, Request.parse(fields))
        assert poem.keywords or "keyword" not in fields


@given(st.sampled_from(list(FORMS)), BOOKS, st.integers(0, 99), st.floats(0, 1), st.booleans())
def test_any_part_of_a_valid_poem_can_be_completed_at_the_first_try(untrained, form, book, seed, kept, same_rhyme):
    first = untrained.write(form=form, book=book, seed=seed).poems[0]
    random = np.random.default_rng(seed)
    template = ["".join(char if random.random() < kept else "_" for char in line) for line in first.lines]
    request = Request(form=form, book=book, template=template, rhyme=first.rhyme * same_rhyme, seed=seed, beam=1)
    order = untrained._accept(request)
    untrained._fill([order], attempt=0)
    assert_valid(order.poems[0], request)


def test_beam_one_is_greedy(new_run):
    bundle = new_run("recipe=basic").bundle()
    poet, vocabulary = Poet(bundle, precision="fp32"), bundle.vocabulary
    lines = poet.write(form="jueju5", beam=1, template=["_日依山尽"], seed=0).poems[0].lines
    tokens = torch.tensor(vocabulary.encode("".join(lines))).view(1, 4, 5)
    blank = torch.zeros(1, 4, dtype=torch.long)
    prompt = Prompt(blank, blank[:, 0], blank[:, 0], tokens * 0)
    first = bundle.model.eval().output(bundle.model.features(prompt, bundle.model.keyword_encoder(blank), tokens))[0, 0]
    free = [token for char, token in vocabulary.ids.items() if char not in "日依山尽"]
    assert tokens[0, 0, 0] == free[first[free].argmax()]


def test_a_line_of_the_corpus_is_never_written(new_run):
    bundle, seen = new_run("recipe=basic").bundle(), set()
    for _ in range(3):
        lines = Poet(bundle).write("春风", beam=1, seed=0).poems[0].lines
        assert seen.isdisjoint(lines)
        seen.update(lines)
        copies = LineFilter(bundle.tables.lines)
        copies.add(torch.tensor(bundle.vocabulary.encode("".join(lines))).view(4, 7))
        bundle = replace(bundle, tables=bundle.tables._replace(lines=copies.bits))


def test_famous_lines_are_kept_when_given_and_not_restored_when_blanked(zh):
    lines = zh.write(template=["白日依山尽", "黄河入海流", "欲穷千_目", "更上一层楼"], n=20, seed=0).poems
    assert {poem.lines[1] for poem in lines} == {"黄河入海流"}
    assert "欲穷千里目" not in {poem.lines[2] for poem in lines}
    assert len({poem.lines[2] for poem in lines}) == 20


def test_a_seed_replays_whatever_shares_the_batch(zh):
    requests = [
        Request(keyword=word, seed=seed, n=1 + seed % 2) for seed, word in enumerate(["春风", "明月", "孤城", "雨"])
    ]
    crowd = [Request(form="lushi5"), *requests, Request(avoid=("何处",), rhyme="东"), Request(rhyme="nope")]
    assert zh.write_many(crowd)[1:5] == [zh.write_many([request])[0] for request in requests]
    assert zh.write("春风", seed=1).poems != zh.write("春风", seed=2).poems


def test_a_drawn_seed_and_an_inferred_mix_replay(zh):
    first = zh.write("江村")
    assert first.poems[0].mix["experience"]["countryside"] > 0.5
    assert zh.write("江村", seed=first.seed, mix=first.poems[0].mix).poems[0].lines == first.poems[0].lines


def test_two_tone_characters_stand_in_their_usual_tone(zh):
    book = get_book("pingshui")
    for poem in zh.write("看花", n=12, seed=0).poems:
        usual = "".join(book.entry(char).usual for char in "".join(poem.lines))
        assert usual.translate(str.maketrans("PZ", "平仄")) == "".join(poem.tones)


@pytest.mark.parametrize(
    ("keyword", "used", "noted"),
    [
        ("春風", ["春风"], False),
        ("蝴蝶", ["蝴蝶"], False),
        ("区块链", ["区块链"], False),
        ("细雨,微风", ["细雨", "微风"], False),
        ("春江花月夜", ["春江花月夜"], False),
        ("我想写一首关于明月和故乡的诗", ["明月", "故乡"], True),
        ("AI时代", ["时代"], True),
    ],
)
def test_keywords(zh, keyword, used, noted):
    response = zh.write(keyword, seed=0)
    assert (response.poems[0].keywords, bool(response.notes)) == (used, noted)
    assert_valid(response.poems[0], Request())


@pytest.mark.parametrize("keyword", ["咖啡", "𠀀", "千山江天云烟"])
def test_stand_ins_are_named(zh, keyword):
    response = zh.write(keyword, seed=0)
    assert response.poems[0].keywords[0] in response.notes[0].removeprefix(keyword)
    assert_valid(response.poems[0], Request())


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("acrostic", ["春夏秋冬", "一帆风顺", "山高水长", "咖啡"])
def test_acrostics(zh, form, acrostic):
    fields = {"keyword": "春风", "form": form, "acrostic": acrostic, "seed": 0}
    assert_valid(zh.write(**fields).poems[0], Request(**fields))


@pytest.mark.parametrize(
    ("rhyme", "book", "name"),
    [("风", "pingshui", "一东"), ("上平三江韻", "pingshui", "三江"), ("东", "xinyun", "十一庚")],
)
def test_rhyme_by_class_or_example(zh, rhyme, book, name):
    poem = zh.write(rhyme=rhyme, book=book, form="lushi5", seed=0).poems[0]
    assert poem.rhyme == name
    assert all(name in get_book(book).entry(line[-1]).rhymes for line in poem.lines[1::2])


def test_avoided_words_are_kept_from_forming_around_fixed_characters(zh):
    fields = {"template": ["_风_____"], "seed": 0, "beam": 1}
    avoid = []
    for _ in range(4):
        line = zh.write(**fields, avoid=avoid).poems[0].lines[0]
        assert not any(word in line for word in avoid)
        avoid += [line[:2], line[1:3]]


@pytest.mark.parametrize(
    ("fields", "field", "cause"),
    [
        ({"template": ["山山山山山山山"]}, "template", "line 1, character 4"),
        ({"template": ["_山_____", "_山_____"]}, "template", "line 2, character 2"),
        ({"template": ["", "______月"]}, "template", "no level rhyme"),
        ({"template": ["", "______风", "", "______山"]}, "template", "十五删, not in 一东"),
        ({"template": ["", "______风", "", "______风"]}, "template", "repeats a rhyme word"),
        ({"template": ["______山"], "rhyme": "东"}, "template", "line 1, character 7"),
        ({"template": ["春风"]}, "template", "2 places"),
        ({"template": ["春______"], "acrostic": "秋"}, "acrostic", "template has 春"),
        ({"acrostic": "春夏秋冬天", "form": "jueju7"}, "acrostic", "5 lines"),
        ({"acrostic": "love"}, "acrostic", "not a Chinese character"),
        ({"keyword": "春风", "avoid": ["风"]}, "avoid", "keyword holds it"),
        ({"keyword": "spring"}, "keyword", "no Chinese character"),
        ({"rhyme": "月"}, "rhyme", "oblique"),
        ({"mix": {"mood": "sad"}}, "mix", "experience, era"),
        ({"mix": {"era": "modern"}}, "mix.era", "prosperous, troubled"),
        ({"mix": {"era": {"troubled": 0}}}, "mix.era", "above 0"),
        ({"template": ["白日依山尽", "黄河入海流", "欲穷千里目", "更上一层楼"], "n": 2}, "n", "only 1"),
    ],
)
def test_refusals_name_the_conflict(zh, fields, field, cause):
    with pytest.raises(BadInput, match=cause) as raised:
        zh.write(**fields)
    assert raised.value.field == field


@pytest.mark.parametrize(
    ("fields", "absent"),
    [
        ({"keyword": "千里", "template": ["", "", "欲穷千_目"]}, "欲穷千里目"),
        ({"keyword": "罗浮", "template": ["幽_凿___浮", "暇_吾_兴_由", "仙__吟_照_", "九龙飞动碧云秋"]}, None),
        ({"template": ["", "____红", "", "____宗"]}, None),
    ],
)
def test_tight_templates(zh, fields, absent):
    response = zh.write(**fields, seed=0)
    assert_valid(response.poems[0], Request(**fields))
    assert not response.notes
    assert absent not in response.poems[0].lines


def test_a_copy_is_seen_before_a_fixed_ending(zh):
    order = zh._accept(Request(template=("", "", "欲穷_里目"), beam=1, adventure=0, seed=0))
    zh._fill([order], attempt=0)
    assert order.poems[0].lines[2] != "欲穷千里目"


def test_each_mixture(zh):
    poems = zh.write("春风", each_mixture=True, seed=0).poems
    chosen = [{factor: max(weights, key=weights.get) for factor, weights in poem.mix.items()} for poem in poems]
    assert chosen == zh.mixtures()
    assert len(zh.write("春风", each_mixture=True, mix={"era": "troubled"}, n=2).poems) == 6


def test_weights_shift_the_style_smoothly(zh, corpus):
    judge = fit_judges(
        [t.split("|") for t in corpus.table["text"].to_pylist()], {"f": corpus.table["experience"].to_pylist()}
    )["f"]
    chances = []
    for weight in (0, 0.5, 1):
        mix = {"experience": {"military": weight, "countryside": 1 - weight}}
        chances.append(judge.probability([p.lines for p in zh.write(mix=mix, n=24, seed=0).poems], "military").mean())
    assert chances[0] < chances[1] < chances[2]


@pytest.mark.parametrize("decoder", ["gru", "transformer"])
def test_the_search_in_torch_is_valid_and_reads_no_value(new_run, monkeypatch, decoder):
    """This is the path of a GPU, which would have to wait for each value read."""

    class Blind(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            assert not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags) or (
                operation == torch.ops.aten.index.Tensor and all(index.dtype == torch.long for index in args[1])
            )
            seen.add(operation)
            return operation(*args, **kwargs or {})

    def blind_search(*arguments):
        with Blind():
            return search(*arguments)

    seen = set()
    monkeypatch.setattr(composer, "search", blind_search)
    poet = Poet(new_run(f"decoder={decoder}", "noise=0.3", "stock=0.3").bundle(), precision="fp32")
    request = Request(keyword="春风", acrostic="山高", avoid=("山水",), n=2, seed=0)
    for poem in poet.write_many([request])[0].poems:
        assert_valid(poem, request)
    assert torch.ops.aten.gather.default in seen
    assert not {torch.ops.aten.item.default, torch.ops.aten.is_nonzero.default} & seen
