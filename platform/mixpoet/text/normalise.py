"""One spelling for each character: simplified script, with variants folded."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

import opencc

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HAN_RUN = re.compile(f"[{HAN}]+")
_INVISIBLE = re.compile("[\u200b-\u200d\u2060\ufeff\ufe00-\ufe0f\U000e0100-\U000e01ef]")


@cache
def _simplifier() -> opencc.OpenCC:
    # The extra dictionaries map to characters that few fonts have.
    return opencc.OpenCC("t2s", include_tofu_risk_dictionaries=False)


@cache
def _variants() -> dict[int, str]:
    pairs = files(__package__).joinpath("variants.txt").read_text("utf-8").split()
    return {ord(variant): standard for variant, standard in map(tuple, pairs)}


def normalise(text: str) -> str:
    """Simplify, fold variants and compatibility forms, and drop invisible characters."""
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return _simplifier().convert(text.replace("\0", " ")).translate(_variants())


def han_runs(text: str) -> list[str]:
    """The stretches of Chinese characters between punctuation, spaces and other scripts."""
    return _HAN_RUN.findall(text)
