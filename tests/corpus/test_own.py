import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mixpoet.corpus.cleaning import clean
from mixpoet.corpus.own import read_own
from mixpoet.errors import BadInput

FIRST, SECOND = "白日依山尽，黄河入海流。欲穷千里目，更上一层楼。", "红豆生南国，春来发几枝。愿君多采撷，此物最相思。"
ROWS = [{"content": FIRST, "mood": "glad"}, {"content": SECOND, "mood": "sad"}]
CSV = f"content,mood\n{FIRST},glad\n{SECOND},sad\n"
EXPECTED = [("白日依山尽", {"mood": "glad"}), ("红豆生南国", {"mood": "sad"})]


def read(path, factors=("mood",), **options):
    records, _ = read_own([path], factors, **options)
    return [(poem.text.split("|")[0], poem.labels) for poem in clean(records)[0]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", CSV),
        ("a.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        (
            "a.csv",
            "My poems, 2026\n\n" + CSV.replace(",", ";").replace("content", " Poem ").replace("sad", "SAD") + ";\n",
        ),
        ("a.csv", CSV.replace(FIRST, '"白日依山盡,黃河入海流\n欲窮千里目,更上一層樓"')),
        ("a.tsv", CSV.replace(",", "\t")),
        ("a.json", json.dumps(ROWS)),
        ("a.json", "\n".join(map(json.dumps, ROWS))),
        (
            "a.jsonl",
            "\n\n".join(
                json.dumps({"Paragraphs": [r["content"][:12], r["content"][12:]], "MOOD": r["mood"]}) for r in ROWS
            ),
        ),
    ],
)
def test_text_files_as_people_save_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read(tmp_path / name) == EXPECTED


def test_spreadsheets_parquet_and_plain_text(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["My poems"], [], ["Content", "Mood"], [FIRST, "glad"], [], [SECOND, "sad"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "a.xlsx")
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    (tmp_path / "a.txt").write_text(f"登鹳雀楼\n{FIRST}\n\n{SECOND}\n", "utf-8")
    assert read(tmp_path / "a.xlsx") == read(tmp_path / "a.parquet") == EXPECTED
    assert read(tmp_path / "a.txt", ()) == [(line, {}) for line, _ in EXPECTED]


def test_cqcf_labels(tmp_path):
    rows = [{"label": "1 -1", "content": FIRST}, {"label": "-1 0", "content": SECOND}]
    (tmp_path / "a.json").write_text("\n".join(map(json.dumps, rows)))
    assert [labels for _, labels in read(tmp_path / "a.json", ())] == [
        {"experience": "countryside"},
        {"era": "prosperous"},
    ]


def test_an_unreadable_row_is_listed_by_its_line(tmp_path):
    (tmp_path / "a.jsonl").write_text(f"{json.dumps(ROWS[0])}\n\n{{broken\n")
    kept, dropped = clean(read_own([tmp_path / "a.jsonl"])[0])
    assert len(kept) == 1
    assert [(row.origin, row.reason) for row in dropped] == [("a.jsonl:3", "not valid JSON")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CSV.encode("gb18030"), "--encoding"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (CSV.replace("content", "verse").encode(), "no column named content"),
        (CSV.replace("mood", "tone").encode(), "no column is named 'mood'"),
        (CSV.replace("sad", "glad").encode(), "2 to 64 classes"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        read(tmp_path / "a.csv")
