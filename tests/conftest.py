"""A small made-up corpus in which each class has characters of its own, and models built on it."""

import io
import random
import signal
import sys

import pytest
import torch
from hypothesis import settings

import mixpoet
from mixpoet.cli.main import main
from mixpoet.corpus.prepare import prepare
from mixpoet.corpus.records import Record
from mixpoet.corpus.store import open_corpus
from mixpoet.poets.poet import Poet
from mixpoet.privacy import stay_private
from mixpoet.prosody.books import get_book
from mixpoet.prosody.forms import FORMS, next_kind, shapes
from mixpoet.training.config import load_config
from mixpoet.training.loop import Run
from mixpoet.training.verse import gather

stay_private()
# A shell's background jobs ignore Ctrl-C, and the commands that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

FACTORS = {"experience": ["military", "countryside", "other"], "era": ["prosperous", "troubled"]}
OWN = {
    "military": "兵军烽戈旗弓刀营胡沙战马剑甲鼓塞铁虏戍角",
    "countryside": "田村耕桑茅篱蚕鸡牛农麦稻豆菜牧圃笠酒竹雀",
    "other": "宫珠帘妆歌罗钗屏琴诗殿玉锦绣舞镜翠墨笔宴",
    "prosperous": "欢荣升昌嘉祥乐盛喜瑞庆泰",
    "troubled": "悲哀残孤荒忧乱泪苦恨病破",
}
COMMON = "山云江天秋高清明寒烟花城南归来时新人春风月水雨夜日白落细万里故客一古草远色叶影夏冬帆顺长微死海"
RHYMES = ("东同红空通翁鸿丛穷雄融桐蓬功虹聪笼终丰童", "阳香光乡堂霜黄芳塘凉章房梁航肠墙郎央床常")


def made_up_poem(rng, form, experience, era):
    book, kind, lines = get_book("pingshui"), rng.choice("abcd"), []
    pool = OWN[experience] * 3 + OWN[era] * 2 + COMMON
    by_tone = {tone: [c for c in pool if tone in ("x", book.entry(c).usual)] for tone in "PZx"}
    rhymes = rng.sample(rng.choice(RHYMES), form.lines)
    for number in range(form.lines):
        line = [rng.choice(by_tone[tone]) for tone in shapes(kind, form.length)[0].tones]
        lines.append("".join(line[:-1]) + (rhymes[number] if kind in "bd" else line[-1]))
        kind = next_kind(kind, number)
    return lines


def made_up_records(count):
    rng = random.Random(0)
    for number in range(count):
        labels = {factor: rng.choice(classes) for factor, classes in FACTORS.items()}
        lines = made_up_poem(rng, rng.choice(list(FORMS.values())), **labels)
        shown = {factor: value for factor, value in labels.items() if rng.random() < 0.5}
        yield Record(f"made-up:{number}", "，".join(lines) + "。", labels=shown)


@pytest.fixture(autouse=True, scope="session")
def _private_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIXPOET_HOME", str(tmp_path_factory.mktemp("home")))
        for name in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def own_characters():
    return OWN


@pytest.fixture(scope="session")
def corpus_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    prepare(made_up_records(2000), folder, FACTORS)
    return folder


@pytest.fixture(scope="session")
def corpus(corpus_folder):
    return open_corpus(corpus_folder)


@pytest.fixture(scope="session")
def new_run(corpus):
    def build(*overrides, device="cpu", rank=0):
        config = load_config("smoke", overrides)
        return Run(config, gather(config, corpus), torch.device(device), rank)

    return build


@pytest.fixture(scope="session", params=["gru", "transformer"])
def untrained(request, new_run):
    return Poet(new_run(f"decoder={request.param}").bundle())


@pytest.fixture(scope="session")
def zh():
    return mixpoet.load("zh")


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process. Returns its exit status, stdout and stderr."""

    def run(*arguments, stdin=""):
        raw = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "argv", ["mixpoet", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(raw))))
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code or 0, *capsys.readouterr()

    return run


ENGLISH = {
    "sea": (
        "ship sail wave shore tide foam gale mast crew deep boat bay reef sand whale coast storm rope deck spray",
        "drifts rolls sinks roars floats",
    ),
    "farm": (
        "field grain plough barn sheep goat hay calf wheat gate lane mill corn seed hen cart land tail horn rain",
        "grows feeds waits rests ripens",
    ),
    "war": (
        "sword shield spear foe fight knight king drum wall fear flame guard host grave blade pride raid might lord",
        "strikes falls burns bleeds calls",
    ),
}


def made_up_prose(paragraphs):
    """English in which each paragraph keeps to one of three subjects."""
    rng = random.Random(0)
    for _ in range(paragraphs):
        nouns, verbs = (words.split() for words in ENGLISH[rng.choice(list(ENGLISH))])

        def clause(nouns=nouns, verbs=verbs):
            link = rng.choice(["in", "by", "with", "from"])
            subject = rng.choice(["", "old ", "cold "]) + rng.choice(nouns)
            return f"the {subject} {rng.choice(verbs)} {link} the {rng.choice(nouns)}"

        yield " ".join(", and ".join(clause() for _ in range(rng.randint(1, 2))).capitalize() + "." for _ in range(3))


@pytest.fixture(scope="session")
def english_subjects():
    return {name: set(" ".join(words).split()) for name, words in ENGLISH.items()}


@pytest.fixture(scope="session")
def english_text():
    return "\n".join(made_up_prose(1000))


@pytest.fixture(scope="session")
def prose_folder(tmp_path_factory, english_text):
    from mixpoet.corpus.prose.prepare import prepare_files
    from mixpoet.corpus.prose.sources import Source
    from mixpoet.text.language import read_language

    folder = tmp_path_factory.mktemp("prose")
    (folder / "tales.txt").write_text(english_text)
    prepare_files([Source(folder / "tales.txt", "utf-8")], folder / "corpus", read_language("en"))
    return folder / "corpus"


@pytest.fixture(scope="session")
def nl():
    return mixpoet.load("nl")
