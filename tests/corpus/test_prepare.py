import pytest

from mixpoet.corpus import labels, store
from mixpoet.corpus.cleaning import clean
from mixpoet.corpus.keywords import KeywordFinder
from mixpoet.corpus.prepare import prepare
from mixpoet.corpus.records import Record
from mixpoet.corpus.splits import assign_splits
from mixpoet.errors import BadInput

POEM = "白日依山盡，黃河入海流。欲窮千里目，更上一層樓。"
EIGHT = "国破山河在，城春草木深。感时花溅泪，恨别鸟惊心。烽火连三月，家书抵万金。白头搔更短，浑欲不胜簪。"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (POEM, "duplicate"),
        (POEM.replace("一層", "幾層"), "near duplicate"),
        (EIGHT.replace("山", "□"), "lost characters"),
        (EIGHT.replace("山", "{汸番}"), "lost characters"),
        (EIGHT + "见《文苑》卷3", "editorial notes"),
        (EIGHT.replace("山", ""), "lines are not"),
        (EIGHT[:12], "fewer than 4"),
        ("n/a", "no Chinese"),
    ],
)
def test_each_drop_has_its_reason(text, reason):
    kept, dropped = clean([Record("first", POEM), Record("second", text)])
    assert [poem.text.split("|")[1] for poem in kept] == ["黄河入海流"]
    assert [(row.origin, row.reason[: len(reason)]) for row in dropped] == [("second", reason)]


def test_notes_go_and_supplied_characters_stay():
    (poem,), _ = clean([Record("", "白日依山盡（一作「落（？）」），黃[河]入海流。欲窮千里目，更上一層樓。〖1〗")])
    assert poem.text.split("|") == ["白日依山尽", "黄河入海流", "欲穷千里目", "更上一层楼"]


def test_splits_share_no_line(corpus):
    lines = {split: set("|".join(corpus.rows(split)["text"].to_pylist()).split("|")) for split in corpus.report.splits}
    assert len(lines) == 3
    assert sum(map(len, lines.values())) == len(set().union(*lines.values()))


def test_poems_linked_by_a_line_share_a_split():
    poems = [f"own {number}|shared {number // 3}" for number in range(600)]
    splits = assign_splits(poems)
    assert set(splits) == {"train", "valid", "test"}
    assert all(len(set(splits[start : start + 3])) == 1 for start in range(0, 600, 3))


def test_keywords_are_words_of_their_poem(corpus):
    rows = corpus.table.slice(0, 300).to_pylist()
    assert any(row["keywords"] for row in rows)
    assert all(len(word) == 2 and word in row["text"] for row in rows for word in row["keywords"])


def test_textrank_prefers_the_words_of_the_scene():
    war, farm = ["沙场", "烽火", "铁骑", "弓刀"], ["桑麻", "鸡犬", "茅屋", "稻花"]
    poems = [[f"{word}之乎也" for word in words] for words in (war, farm) for _ in range(200)]
    poems.append([f"{word}之乎也" for word in ["桑麻", *war[:3]]])
    (stray,) = KeywordFinder(lambda: [poems[:150], poems[150:]])(poems[-1:])
    assert stray[-1] == "桑麻"


def test_rules_label_only_when_sure():
    rules = labels.Rules({"李纲": (1083, 1140), "苏轼": (1037, 1101)})
    assert (
        rules.experience("出塞", ["秦时明月汉时关", "万里长征人未还", "但使龙城飞将在", "不教胡马度阴山"]) == "military"
    )
    assert (
        rules.experience("", ["昼出耘田夜绩麻", "村庄儿女各当家", "童孙未解供耕织", "也傍桑阴学种瓜"]) == "countryside"
    )
    assert rules.experience("登鹳雀楼", ["白日依山尽", "黄河入海流", "欲穷千里目", "更上一层楼"]) is None
    poets = [("王维", "tang"), ("韦庄", "tang"), ("杜甫", "tang"), ("李纲", "song"), ("苏轼", "song"), ("王维", "song")]
    eras = [rules.era(Record("", "", author=author, dynasty=dynasty)) for author, dynasty in poets]
    assert eras == ["prosperous", "troubled", None, "troubled", None, None]


def test_the_report_adds_up(tmp_path):
    report = prepare([Record("a", POEM), Record("b", EIGHT), Record("c", POEM)], tmp_path, {})
    assert (report.read, report.poems, report.dropped) == (3, 2, {"duplicate": 1})
    assert report.rows == {"whole": 2, "half": 2}
    assert store.read_dropped(tmp_path) == [{"origin": "c", "reason": "duplicate"}]


def test_a_corpus_replaces_only_a_corpus(tmp_path):
    prepare([Record("a", POEM)], tmp_path, {})
    assert prepare([Record("a", EIGHT)], tmp_path, {}).rows["half"] == 2
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(BadInput, match="in use"):
        prepare([Record("a", POEM)], tmp_path, {})
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_damaged_corpus_is_refused(tmp_path):
    prepare([Record("a", POEM)], tmp_path, {})
    (tmp_path / store.POEMS_FILE).write_bytes(b"PAR1")
    with pytest.raises(BadInput, match="checksum"):
        store.open_corpus(tmp_path)
