import json

import pytest

import mixpoet
from mixpoet.prosody.sounds import Ear
from mixpoet.text.language import read_language


@pytest.mark.parametrize(
    ("ipa", "key", "syllables", "is_sure"),
    [
        (["rˈɵstɛɪdən"], "ɛidə", 3, False),
        (["ɔm.bə.ˈsxɛi.də", "ɔnbəsxˈɛɪdən"], "ɛidə", 4, True),
        (["xə.ˈleːrt", "ɣəlˈɪːrt"], "ert", 2, True),
        (["ˈtrɑuʋ", "trˈʌʊ"], "ɑu", 1, True),
        (["zˈeːən"], "eə", 2, True),
        (["ˈluːp", "lˈoːp"], "up", 1, False),
    ],
)
def test_the_key_runs_from_the_last_full_vowel(ipa, key, syllables, is_sure):
    sound = Ear(read_language("nl")).hear(ipa)
    assert (sound.key, sound.syllables, sound.is_sure) == (key, syllables, is_sure)


@pytest.mark.parametrize(
    ("ends", "scheme", "rules"),
    [
        ("hond nacht grond zacht", "ABAB", []),
        ("licht plicht zee mee", "AABB", []),
        ("TIJD, maan! gaan kwijt.", "ABBA", []),
        ("hond herdershond", "AA", ["same word"]),
        ("staan ontstaan", "AA", ["same word"]),
        ("zee zee", "AA", ["same word"]),
        ("zee boom", "AB", ["no rhyme"]),
        ("computerscherm arm zwerm warm", "ABAB", []),
    ],
)
def test_schemes_are_found(ends, scheme, rules):
    verdict = mixpoet.check("\n".join(f"ik zie daar {end}" for end in ends.split()))
    assert (verdict.scheme, [fault.rule for fault in verdict.faults]) == (scheme, rules)


def test_a_scheme_that_is_asked_for_is_held_to():
    poem = "daar loopt een hond / door de nacht / over de grond / van de"
    verdict = mixpoet.check(poem, scheme="abab")
    assert [(f.rule, f.line) for f in verdict.faults + verdict.warnings] == [("no rhyme", 4), ("dangling", 4)]
    assert mixpoet.check(poem, scheme="sonnet").faults[0].rule == "length"


def test_one_file_may_hold_both_scripts(cli):
    chinese = "On the tower\n\n白日依山尽，黄河入海流。欲穷千里目，更上一层楼。"
    text = f"een hond\r\nde grond\r\n\r\n{chinese}\n\nTitel\n\nde zee\nga mee\n"
    status, out, _ = cli("check", "--json", stdin=text)
    verdicts = [json.loads(line) for line in out.splitlines()]
    assert status == 0 and [v.get("scheme") or v["form"] for v in verdicts] == ["AA", "jueju5", "AA"]
