"""The pipeline: sentences, today's spelling, no slurs, splits, pronunciation."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from mixpoet.corpus import store
from mixpoet.corpus.cleaning import Dropped
from mixpoet.corpus.prose.sources import DUTCH_LICENCE, Source, dutch_books, read_lines, read_paragraphs
from mixpoet.corpus.prose.spelling import Speller, read_respellings
from mixpoet.corpus.prose.store import SENTENCES_FILE, WORDS_FILE, ProseReport
from mixpoet.corpus.prose.voices import Voice, read_dictionary
from mixpoet.errors import BadInput
from mixpoet.files import sha256
from mixpoet.text.language import Language, any_of, read_language
from mixpoet.text.prose import sentences

FEWEST_SENTENCES = 200
MOST_WORDS = 100_000
"""That are given a pronunciation."""
_HELD_OUT_PERCENT = 2

Pronouncer = Callable[[Sequence[str]], list[list[str]]]


def prepare_dutch(out: Path, mirror: str | None = None) -> ProseReport:
    language = read_language("nl")
    Voice(language.voice, {})  # before the download, in case eSpeak is missing
    books, respellings, dictionary = dutch_books(mirror)
    return prepare_files(books, out, language, respellings, dictionary, DUTCH_LICENCE)


def prepare_files(
    files: Sequence[Source],
    out: Path,
    language: Language,
    respellings: Source | None = None,
    dictionary: Source | None = None,
    licence: str = "As the source files",
) -> ProseReport:
    voice = Voice(language.voice, read_dictionary(read_lines(dictionary)) if dictionary else {})
    table = read_respellings(read_lines(respellings)) if respellings else {}
    for source, found, form in (
        (respellings, table, "`old modern`"),
        (dictionary, voice.dictionary, "`word<TAB>/IPA/`"),
    ):
        if source and not found:
            raise BadInput(f"{source.path} has no line of the form {form}", "files")
    return prepare_prose(read_paragraphs(files), out, language, voice, table, licence)


def prepare_prose(
    paragraphs: Iterable[tuple[str, str]],
    out: Path,
    language: Language,
    pronounce: Pronouncer,
    respellings: Mapping[str, str],
    licence: str,
) -> ProseReport:
    """`paragraphs` are each one's origin and text."""
    store.require_replaceable(out)
    abbreviations, pool = set(language.abbreviations), dict[str, str]()
    origins, numbers, raw = [], [], []
    for number, (origin, text) in enumerate(tqdm(paragraphs, desc="Reading", unit="paragraph", leave=False)):
        origins.append(origin)
        for sentence in sentences(text, abbreviations):
            raw.append([pool.setdefault(token, token) for token in sentence])  # each string once in memory
            numbers.append(number)
    spell = Speller(language, respellings, raw)
    spelt = [spell(sentence) for sentence in tqdm(raw, desc="Respelling", unit="sentence", leave=False)]
    respelled = sum(
        a.lower() != b.lower() for old, new in zip(raw, spelt, strict=True) for a, b in zip(old, new, strict=True)
    )

    counts = Counter(token for sentence in spelt for token in sentence)
    slurs = set(filter(any_of(language.slurs).fullmatch, counts))
    kept, dropped = [], []
    for number, sentence in zip(numbers, spelt, strict=True):
        if slurs.isdisjoint(sentence):
            kept.append((number, " ".join(sentence)))
        else:
            dropped.append(Dropped(origins[number], "holds a slur", " ".join(sentence)))
    if len(kept) < FEWEST_SENTENCES:
        raise BadInput(f"a poet needs at least {FEWEST_SENTENCES} sentences, and there are {len(kept)}", "files")
    table = _tabulate(kept)
    words = [word for word, _ in counts.most_common() if word not in slurs and _is_word(word, language)][:MOST_WORDS]
    with store.replacing(out, dropped) as folder:
        pq.write_table(table, folder / SENTENCES_FILE, compression="zstd")
        pq.write_table(pa.table({"word": words, "ipa": pronounce(words)}), folder / WORDS_FILE, compression="zstd")
        report = ProseReport(
            data_hash=sha256(folder / SENTENCES_FILE),
            words_hash=sha256(folder / WORDS_FILE),
            licence=licence,
            sentences=len(kept),
            words=sum(text.count(" ") - text.count(" ,") for _, text in kept),
            respelled=respelled,
            dropped=store.tally(row.reason for row in dropped),
            splits=store.tally_column(table["split"]),
            language=language,
        )
        store.write_report(report, folder)
    return report


def _is_word(token: str, language: Language) -> bool:
    return token in language.capitals or (token.islower() and token.replace("'", "").replace("-", "").isalpha())


def _tabulate(kept: list[tuple[int, str]]) -> pa.Table:
    """A paragraph goes whole to one split, chosen by a hash of its text, so its copies go with it."""
    hashes: dict[int, int] = {}
    for number, text in kept:
        hashes[number] = zlib.crc32(text.encode(), hashes.get(number, 0))
    by_lot = ["valid"] * _HELD_OUT_PERCENT + ["test"] * _HELD_OUT_PERCENT + ["train"] * (100 - 2 * _HELD_OUT_PERCENT)
    numbers, texts = zip(*kept, strict=True)
    splits = [by_lot[hashes[number] % 100] for number in numbers]
    return pa.table({"paragraph": pa.array(numbers, pa.int32()), "split": splits, "text": texts})
