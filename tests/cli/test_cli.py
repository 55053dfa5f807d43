import json
import re
import shlex
import socket
from pathlib import Path

import click
import pytest

from mixpoet.cli.main import mixpoet as mixpoet_command
from mixpoet.training.config import load_config, presets

GOOD = "白日依山尽，黄河入海流。欲穷千里目，更上一层楼。"
ROOT = Path(__file__).parents[2]


def test_generate_is_the_library(cli, zh):
    status, out, _ = cli(
        "generate", "春风", "--mix", "experience=military,era=troubled:0.7,prosperous:0.3", "--seed", 1, "--json"
    )
    mix = {"experience": "military", "era": {"troubled": 0.7, "prosperous": 0.3}}
    assert (status, json.loads(out)) == (0, zh.write("春风", mix=mix, seed=1).model_dump())


def test_generated_text_pipes_into_check(cli):
    _, poems, _ = cli("generate", "-n", 3, "--template", "白日依山尽，黄河入海流。")
    status, out, _ = cli("check", "--json", stdin=poems)
    assert (status, [json.loads(line)["lines"][1] for line in out.splitlines()]) == (0, ["黄河入海流"] * 3)


def test_requests_get_one_line_each_in_order(cli):
    lines = [
        '\ufeff{"Keyword": "春风"}',
        "",
        '{"form": "haiku"}',
        "not json",
        '{"model": "nope"}',
        '{"keyword": "明月", "form": "jueju7"}',
    ]
    status, out, _ = cli("generate", "--requests", "-", "--form", "jueju5", "--json", stdin="\r\n".join(lines))
    first, *errors, last = map(json.loads, out.splitlines())
    assert status == 2
    assert [error["error"]["code"] for error in errors] == ["invalid", "invalid_json", "unknown_model"]
    assert [(r["poems"][0]["keywords"], len(r["poems"][0]["lines"][0])) for r in (first, last)] == [
        (["春风"], 5),
        (["明月"], 7),
    ]


def test_check_marks_tones_and_exits_with_1_on_a_fault(cli):
    status, out, _ = cli("check", stdin=f"登鹳雀楼\n\n{GOOD}\n\n{GOOD.replace('黄', '大')}\n")
    assert status == 1
    assert out.startswith("登鹳雀楼\n白日依山尽\n仄仄")
    assert "fault 孤平, line 2, character 1 (大)" in out
    assert cli("check", "--encoding", "gb18030", stdin=GOOD.encode("gb18030"))[0] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("generate --form haiku", "form: Input should be 'jueju5'"),
        ("generate --mix era=modern", "prosperous, troubled"),
        ("generate --mix troubled", "era=troubled"),
        ("generate --model nowhere", "there is no model"),
        ("generate --model models:/nothing@champion", "not found"),
        ("check", "--encoding"),
        ("prepare nothing.csv", "No such file"),
        ("prepare --source nothing.tgz", "does not exist"),
        ("train smoke gamma=1", "gamma: unknown key"),
        ("train smok", "neither a file nor a preset"),
        ("train smoke corpus=nowhere", "not a prepared corpus"),
        ("train --resume nothing", "was not found"),
        ("tune smoke space.gamma.choices=[1]", "space.gamma: unknown key"),
        ("tune smoke space.beta.low=20", "low must be below high"),
        ("tune smoke space.latent_size.choices=[0,4]", "space.model.latent_size"),
        ("serve --host 0.0.0.0", "MIXPOET_API_KEYS"),
        ("serve --port 0 --model zh --model zh", "two models are named zh"),
        ("serve max_replica=3", "max_replica: unknown key"),
    ],
)
def test_bad_input_gets_one_clear_message(cli, arguments, cause):
    status, out, err = cli(*arguments.split(), stdin=GOOD.encode("gb18030"))
    assert (status, out) == (2, "")
    assert cause in err.splitlines()[-1]


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_a_port_in_use_is_refused_before_any_work(cli, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = cli(command, "--port", taken.getsockname()[1])
    assert status == 2
    assert "already in use" in err


def test_own_poems_to_a_plain_run_to_a_poem(cli, corpus, tmp_path):
    rows = corpus.rows("train", ["whole"]).slice(0, 200).to_pylist()
    (tmp_path / "a.csv").write_text(
        "Poem;Mood\n" + "".join(f"{r['text']};{r['era'] or ''}\n" for r in rows) + "too short;\n", "utf-8"
    )
    status, out, err = cli("prepare", tmp_path / "a.csv", "--factor", "mood", "--out", tmp_path / "corpus", "--json")
    assert (status, json.loads(out)["poems"]) == (0, 200)
    assert "a.csv:202" in err
    train = ["train", "smoke", f"corpus={tmp_path / 'corpus'}", "steps=4", "--plain", tmp_path / "run"]
    assert cli(*train)[0] == 0
    assert "in use" in cli(*train)[2]
    _, out, _ = cli("generate", "--model", tmp_path / "run" / "bundle", "--mix", "mood=troubled", "--json")
    assert json.loads(out)["poems"][0]["mix"] == {"mood": {"prosperous": 0, "troubled": 1}}


@pytest.mark.parametrize("what", ["train", "generate"])
def test_bench_reports_its_figures(cli, what):
    status, out, _ = cli("bench", what, "--preset", "smoke", "--poems", 4, "--repeats", 1, "--json")
    assert status == 0
    assert {"poems_per_second", "yardstick_ms", "peak_memory_mb", "cpu"} <= json.loads(out).keys()


def documented_commands():
    text = "".join(path.read_text("utf-8") for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")))
    commands = re.findall(r"^(?:\.venv/bin/)?mixpoet ((?:generate|check|topics|doctor)\b[^<\n]*)$", text, re.MULTILINE)
    return [command for command in commands if not re.search("--requests|models:/|s3://|--storage", command)]


@pytest.mark.parametrize("command", documented_commands())
def test_the_docs_examples_run(cli, command):
    status, out, _ = cli(*shlex.split(command, comments=True))
    assert (status, bool(out)) == (0, True)


def test_every_other_documented_command_has_real_options_and_keys():
    """They train, serve or need a cluster, and other tests run their like."""
    text = "".join(path.read_text("utf-8") for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")))
    text = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    commands = re.findall(r"^mixpoet ([^<>\[|\n]*)$", text.replace("\\\n", ""), re.MULTILINE)
    assert len(commands) > 30
    for words in (shlex.split(command, comments=True) for command in commands):
        command = mixpoet_command
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        arguments = command.make_parser(click.Context(command)).parse_args(words)[0].get("arguments")
        if command.name == "train" and isinstance(arguments, tuple) and arguments[0] in presets():
            load_config(arguments[0], arguments[1:])


@pytest.mark.parametrize("page", ["writing.md", "prose.md"])
def test_the_docs_python_runs(page):
    (block, *_) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    exec(block, names := {})
    assert names["poet"].version
