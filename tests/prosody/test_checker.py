import random

import pytest

from mixpoet import check
from mixpoet.prosody.books import get_book, pinyin
from mixpoet.prosody.pasted import numbered_blocks

STORK_TOWER = ["白日依山尽", "黄河入海流", "欲穷千里目", "更上一层楼"]
SPRING_VIEW = "国破山河在，城春草木深。感时花溅泪，恨别鸟惊心。烽火连三月，家书抵万金。白头搔更短，浑欲不胜簪。"
CLIMBING = (
    "风急天高猿啸哀，渚清沙白鸟飞回。无边落木萧萧下，不尽长江滚滚来。"
    "万里悲秋常作客，百年多病独登台。艰难苦恨繁霜鬓，潦倒新停浊酒杯。"
)


def rules(findings):
    return [(finding.rule, finding.line, finding.position) for finding in findings]


@pytest.mark.parametrize(
    ("text", "form", "rhyme"),
    [
        ("，".join(STORK_TOWER), "jueju5", "十一尤"),
        ("送客西辞黄鹤楼，烟花三月下扬州。孤帆远影碧空尽，唯见长江天际流。", "jueju7", "十一尤"),
        (SPRING_VIEW, "lushi5", "十二侵"),
        (CLIMBING, "lushi7", "十灰"),
    ],
)
def test_regulated_poems_pass(text, form, rhyme):
    verdict = check(text)
    assert (verdict.ok, verdict.form, verdict.rhyme) == (True, form, rhyme)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("白日依山尽，黄海入海流，欲穷千里目，更上一层楼", ("失对", 2, 2)),
        ("白日依山尽，黄河入海流，极目千山外，高人独上楼", ("失粘", 3, 2)),
        ("白日依山尽，大河入海流，欲穷千里目，更上一层楼", ("孤平", 2, 1)),
        ("白日依山尽，黄河入海流，欲穷千里目，更上千层楼", ("三平尾", 4, 3)),
        ("白日依山尽，黄河入海流，欲穷千里目，更上一层台", ("出韵", 4, 5)),
        ("白日依山尽，黄河入海流，欲穷千里目，更看一江流", ("重韵", 4, 5)),
        ("白日依海尽，黄河入海流，欲穷千里目，更上一层楼", ("大拗", 1, 4)),
        ("白日依山尽，黄河入海流，欲穷千里天，更上一层楼", ("平仄", 3, 5)),
        ("白日依山尽，黄河入海流，欲穷千里，更上一层楼", ("字数", 3, None)),
        ("白日依山尽，黄河入海流", ("句数", None, None)),
    ],
)
def test_each_fault_is_named_and_placed(text, fault):
    assert rules(check(text).faults) == [fault]


@pytest.mark.parametrize(
    ("text", "licence"),
    [
        ("向晚意不适，驱车登古原。夕阳无限好，只是近黄昏。", ("拗救", 1, 4)),
        ("岐王宅里寻常见，崔九堂前几度闻。正是江南好风景，落花时节又逢君。", ("特拗", 3, 5)),
        ("寥落古行踪，宫花寂寞红。白头宫女在，闲坐说玄功。", ("孤雁出群", 1, 5)),
    ],
)
def test_licences_pass_and_are_named(text, licence):
    verdict = check(text)
    assert verdict.ok
    assert licence in rules(verdict.licences)


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("白日依山尽，黄河入海流，将穷万里目，更上一层楼", "三仄尾"),
        ("寥落古行宫，宫花寂寞红。白头宫女在，闲坐说玄宗。", "孤雁入群"),
        ("寥落古行宫，宫花寂寞红。白头宫女在，闲坐说玄宗。", "重字"),
        ("白日依山尽，黄河入海流，欲穷千里秀，更上一层楼", "撞韵"),
        ("白日依山尽，秋河入海流，欲穷千里目，更上一层楼", "挤韵"),
        ("白日依山尽，黄河入海流，欲穷千里目，更看一层楼", "多音"),
    ],
)
def test_disputed_points_only_warn(text, rule):
    verdict = check(text)
    assert verdict.ok
    assert rule in [warning.rule for warning in verdict.warnings]


def test_the_books_differ():
    entering = "白日依山尽，黄河入海流，欲穷千里白，更上一层楼"
    assert [check(entering, book).ok for book in ("pingshui", "xinyun", "tongyun")] == [True, False, False]
    eng_and_ong = "大日依山尽，黄河入海东，欲穷千里目，更上万重峰"
    assert [check(eng_and_ong, book).ok for book in ("xinyun", "tongyun")] == [True, False]


@pytest.mark.parametrize(
    ("book", "classes"),
    [
        (
            "xinyun",
            "一麻 二波 二波 三皆 三皆 十二齐 十二齐 十二齐 十三支 十四姑 五微 九文 九文 七尤 八寒 十一庚 十一庚",
        ),
        ("tongyun", "一啊 二喔 三鹅 三鹅 三鹅 四衣 六迂 十六儿 四衣 五乌 八欸 十二恩 十二恩 十欧 十一安 十四英 十五雍"),
    ],
)
def test_modern_rhyme_classes(book, classes):
    assert [get_book(book).entry(char).rhymes[0] for char in "花多河斜靴衣鱼儿诗无微云文游元英雄"] == classes.split()


def test_two_tone_characters_are_marked_and_read_by_their_place():
    assert check("，".join(STORK_TOWER)).tones[3][0] == "中"
    assert (pinyin("重", "P"), pinyin("重", "Z"), pinyin("白", "Z")) == ("chóng", "zhòng", "bái")


@pytest.mark.parametrize(
    "text",
    [
        "白日依山盡，黃河入海流。欲窮千里目，更上一層樓。",
        "白日依山尽,黄河入海流.欲穷千里目,更上一层楼!",
        "\r\n".join(STORK_TOWER),
        "".join(STORK_TOWER),
        "白日依山尽黄河入海流\n欲穷千里目更上一层楼",
        "\n".join(" ".join(line) for line in STORK_TOWER),
        "\ufeff登鹳雀楼\n[唐] 王之涣\n" + "\n".join(STORK_TOWER),
        "题鹳雀楼上\n" + "，".join(STORK_TOWER),
        "《登鹳雀楼》王之涣 " + "，".join(STORK_TOWER),
        "# On the Stork Tower\n" + "\n".join(f"{n}. {line}" for n, line in enumerate(STORK_TOWER, 1)),
        "“白日依山尽（一作落），黄河入海流。欲穷千里目，更上一层楼。”",
    ],
)
def test_poems_as_people_paste_them(text):
    verdict = check(text)
    assert (verdict.ok, verdict.lines) == (True, STORK_TOWER)


def test_ten_lines_are_not_a_titled_lushi():
    assert rules(check("白日依山尽，黄河入海流。\n" + SPRING_VIEW).faults) == [("句数", None, None)]


def test_blocks_join_what_is_too_short():
    rows = ["登鹳雀楼", "", "王之涣", "", *"\n\n".join(STORK_TOWER).split("\n"), "", "", SPRING_VIEW, "", "残句"]
    blocks = list(numbered_blocks(rows))
    assert [number for number, _ in blocks] == [1, 14, 16]
    assert [check(block).ok for _, block in blocks] == [True, True, False]


def test_a_block_of_whole_poems_is_parted():
    assert [block for _, block in numbered_blocks([SPRING_VIEW, CLIMBING])] == [SPRING_VIEW, CLIMBING]
    assert len(list(numbered_blocks([SPRING_VIEW[:24], SPRING_VIEW[24:]]))) == 1


def test_shuffled_poems_fail():
    rng, characters = random.Random(0), [char for char in CLIMBING if char not in "，。"]
    assert not any(check("".join(rng.sample(characters, 28))).ok for _ in range(500))
