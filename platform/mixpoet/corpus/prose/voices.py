"""Words to IPA: from eSpeak NG, and from a dictionary where it has them."""

import ctypes
from collections.abc import Iterable, Mapping, Sequence

from mixpoet.errors import BadInput

_NO_AUDIO, _DO_NOT_EXIT, _UTF8, _IPA = 2, 0x8000, 1, 2


def read_dictionary(lines: Iterable[str]) -> dict[str, str]:
    """`word<TAB>/IPA/` a line, as in ipa-dict. Of several pronunciations the first counts."""
    pairs = (line.strip().partition("\t") for line in lines)
    return {word: ipa.split(",")[0].strip("/ ").replace("'", "ˈ") for word, _, ipa in pairs if ipa}


class Voice:
    def __init__(self, name: str, dictionary: Mapping[str, str]) -> None:
        try:
            import espeakng_loader
        except ImportError:
            hint = "install the extra that brings it (GPL-3): pip install '.[prose]' in mixpoet's checkout"
            raise BadInput(f"preparing prose needs eSpeak NG; {hint}", "language") from None
        self.dictionary, self._espeak = dictionary, ctypes.CDLL(espeakng_loader.get_library_path())
        self._espeak.espeak_Initialize(_NO_AUDIO, 0, espeakng_loader.get_data_path().encode(), _DO_NOT_EXIT)
        self._espeak.espeak_TextToPhonemes.restype = ctypes.c_char_p
        if self._espeak.espeak_SetVoiceByName(name.encode()):
            raise BadInput(f"eSpeak NG has no voice {name!r}", "language")

    def __call__(self, words: Sequence[str]) -> list[list[str]]:
        """Each word's pronunciations, the dictionary's first."""
        return [[*filter(None, [self.dictionary.get(word)]), self._spoken(word)] for word in words]

    def _spoken(self, word: str) -> str:
        text = ctypes.c_char_p(word.encode())
        return self._espeak.espeak_TextToPhonemes(ctypes.byref(text), _UTF8, _IPA).decode().strip()
