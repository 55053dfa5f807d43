import gzip
import json
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from mixpoet.corpus.prose.spelling import Speller
from mixpoet.corpus.prose.store import open_prose
from mixpoet.corpus.prose.tokens import encode
from mixpoet.text.language import read_language
from mixpoet.text.prose import RESERVED, sentences

OLD = "Zoo zag hij den ouden man tusschen de groote boomen. De oude vrouw gaf hare hand aan Pieter, en zeide niets."


def respelt(text):
    language = read_language("nl")
    raw = list(sentences(text, language.abbreviations))
    return [" ".join(sentence) for sentence in map(Speller(language, {}, raw), raw)]


def test_old_spelling_is_modernised_and_modern_text_left_alone():
    assert respelt(" ".join([OLD] * 10))[:2] == [
        "zo zag hij de oude man tussen de grote bomen .",
        "de oude vrouw gaf haar hand aan Pieter , en zei niets .",
    ]
    assert respelt("Ik dien de crooner onder een den.") == ["ik dien de crooner onder een den ."]


def test_speech_abbreviations_and_dashes_do_not_break_a_sentence():
    assert respelt("„Kom!” riep dr. Jansen--en ging; ’s avonds (laat) kwam hij") == [
        "kom , riep dr Jansen , en ging ;",
        "'s avonds , laat , kwam hij .",
    ]


def test_sentences_are_read_in_order_and_each_backwards():
    stream = encode(["a b .", "c Piet x ?"], [*RESERVED, "a", "b", "c"])
    words = np.array([*RESERVED, "a", "b", "c"])[stream.backwards()]
    assert " ".join(words) == ". b a ? <unk> <name> c"


def test_files_as_people_save_them_give_the_same_corpus(cli, english_text, prose_folder, tmp_path):
    wrapped = "\n\n".join(textwrap.fill(paragraph, 72) for paragraph in english_text.splitlines())
    variants = {
        "windows.txt": ("\ufeffTHE TALES\n\n" + english_text).replace("\n", "\r\n").encode(),
        "wrapped.txt": wrapped.encode(),
        "packed.txt.gz": gzip.compress(english_text.encode()),
    }
    for name, content in variants.items():
        (tmp_path / name).write_bytes(content)
        assert cli("prepare", tmp_path / name, "--language", "EN", "--out", tmp_path / "out")[0] == 0
        assert open_prose(tmp_path / "out").table["text"] == open_prose(prose_folder).table["text"], name


@pytest.mark.parametrize(
    ("content", "cause"), [("café.".encode("latin-1"), "--encoding"), (b"Too little.", "at least 200 sentences")]
)
def test_bad_files_are_named(cli, tmp_path, content, cause):
    (tmp_path / "a.txt").write_bytes(content)
    status, _, error = cli("prepare", tmp_path / "a.txt", "--language", "nl", "--out", tmp_path / "out")
    assert status == 2 and cause in error and not (tmp_path / "out").exists()


def test_the_default_books_come_from_a_mirror(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("MIXPOET_HOME", str(tmp_path))
    asked = []

    class Mirror(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            body = f"{OLD}\nHij ging _naar_ het café[1] met eene walvisch.\n\n  Een vers.\n\nDe nikker sliep. {OLD}"
            book = (
                f"Licence\n*** START OF THIS PROJECT GUTENBERG EBOOK ***\n\n{body}\n\nEnd of Project Gutenberg's\nLaw."
            )
            text = {"spelling": "walvisch walvis", "nl.txt": "man\t/'mɑn/"}.get(self.path.split("/")[-1], book)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(text.encode("latin-1" if self.path.endswith("-8.txt") else "utf-8"))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = ("prepare", "--language", "nl", "--source", f"http://127.0.0.1:{server.server_port}", "--json")
        status, out, _ = cli(*command)
        assert (status, cli(*command)[0], len(asked)) == (0, 0, 53)  # the second time from the cache
        server.shutdown()
    assert json.loads(out)["dropped"] == {"holds a slur": 51}
    texts = set(open_prose(tmp_path / "corpora" / "default-nl").table["text"].to_pylist())
    assert len(texts) == 3 and "hij ging naar het café met een walvis ." in texts
