"""Judge a poem in whichever script it is: Chinese by a rhyme book, any other by a prose model's lexicon."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby

from mixpoet.errors import BadInput
from mixpoet.poets.manifest import SOUNDS_FILE, ProseManifest, read_manifest
from mixpoet.prosody import pasted
from mixpoet.prosody.checker import Verdict
from mixpoet.prosody.schemes import SchemeVerdict, check_scheme, read_scheme
from mixpoet.prosody.sounds import Sounds
from mixpoet.references import model_folder
from mixpoet.text.language import Language
from mixpoet.text.normalise import han_runs

MAX_CHARACTERS = 8000
_LETTERS = re.compile("[A-Za-z]{2}")


def is_alphabetic(text: str) -> bool:
    return bool(_LETTERS.search(text)) and not han_runs(text)


@lru_cache(4)
def _lexicon(model: str) -> tuple[Sounds, Language]:
    if not isinstance(manifest := read_manifest(folder := model_folder(model)), ProseManifest):
        raise BadInput(f"{model} knows only Chinese, and the poem has none", "model")
    return Sounds.from_bytes((folder / SOUNDS_FILE).read_bytes(), manifest.language.prefixes), manifest.language


def check(text: str, book: str = "pingshui", scheme: str = "", model: str = "nl") -> Verdict | SchemeVerdict:
    """Chinese verse has its tones and rhyme judged under `book`: pingshui, xinyun or tongyun.

    Other verse has its scheme found with the pronunciations of `model`, and compared with `scheme` if one is given.
    """
    if not is_alphabetic(text):
        if scheme:
            raise BadInput("a scheme is for verse in Latin letters; Chinese verse follows its form", "scheme")
        return pasted.check(text, book)
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"one poem may have at most {MAX_CHARACTERS} characters; part poems by blank lines", "text")
    return check_scheme(text, *_lexicon(model), scheme)


def poems_in(rows: Iterable[str], scheme: str = "") -> Iterator[str]:
    """Poems parted by blank rows. Stanzas in Latin letters are gathered until they have the scheme's lines.

    Without a scheme, two lines make a poem. Fewer are a title, and join what follows in either script.
    """
    wanted, held = len("".join(read_scheme(scheme))) if scheme else 2, list[list[str]]()
    blocks = (list(block) for filled, block in groupby(rows, lambda row: bool(row.strip())) if filled)
    for in_letters, own in groupby(blocks, lambda block: is_alphabetic("\n".join(block))):
        if not in_letters:
            before, held = held, []
            yield from (text for _, text in pasted.numbered_blocks(_rows(before, own)))
            continue
        for block in own:
            held.append(block[0].split("/") if len(block) == 1 else block)
            if sum(map(len, held)) - (len(held[0]) == 1) >= wanted:
                yield "\n".join(_rows(held))
                held = []
    if held:
        yield "\n".join(_rows(held))


def _rows(*runs: Iterable[list[str]]) -> Iterator[str]:
    return (row for blocks in runs for block in blocks for row in (*block, ""))
