"""Texts that would crash espeak-ng, or lose their end in it, are spoken whole."""

import random
import re

import pytest

from evenvox.engine.errors import SpeechError
from evenvox.engine.text.phonemes import espeak
from support.awkward import LANGUAGES, awkward_text


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "é." * 110),
        ("en", "中." * 70),
        ("en", "ġ.." * 70),
        ("mk", "A.B." * 60),
        ("ar", "Loading ⣯ done."),
        ("bn", "আমি ⓜ ভাল।"),
        ("bg", "ↇℹ.\u20fb5."),
        ("hi", "☠ ☡ ☢ ☣ ☤ ☥ ☦ ☧ ☨ ☩ ☪ ☫"),
        ("ms", "💵 💶 💷 💸 💹 💺 💻 💼 💽 💾 💿 📀"),
        ("da", "D'" * 87),
        ("da", "⑰-Ⓜ-"),
        ("lt", "Sഭ-൛െ"),
        ("vi", "ຐ-ແ"),
        ("vi", "UX-W읂-A뉄귔"),
        ("ba", "\u0667-\u0659"),
        ("am", "391.317.654.806.023.937.265.518"),
        ("en", "\x01B1 \x0150Y [\x02"),
    ],
    ids=lambda value: ascii(value[:8]),
)
def test_what_follows_a_known_trigger_is_spoken(language, text):
    last_word = espeak().phonemes("384", language)
    assert espeak().phonemes(f"{text}, 384", language).endswith(last_word)


@pytest.mark.parametrize(
    ("language", "text", "sound", "count"),
    [
        ("en", "é." * 110, "kj", 110),  # each is "e acute"
        ("en", "中." * 70, "tʃ", 70),  # each is "zhong"
        ("en", "中" * 280, "tʃ", 280),
        ("en", "x" * 200, "ks", 200),
        ("en", "banana" * 45, "b", 45),
        ("en", "b1" * 170, "b", 170),
        ("en", "😀" * 30, "ɡɹ", 30),
        ("en", "3." + "7" * 100, "v", 100),
        ("de", "7" * 200, "z", 200),
        ("de", "-5°", "minʊs", 1),
        ("quc", "C" * 40, "s", 40),
        ("ka", "жук man " * 40, "uk", 40),
        ("ka", "жук man " * 40, "man", 40),
        ("ko", "하나 " * 90, "n", 90),
        ("ja", "さくら" * 60, "k", 60),
    ],
    ids=lambda value: ascii(str(value)[:4]),
)
def test_nothing_is_dropped_from_a_long_word_or_clause(language, text, sound, count):
    assert re.sub("[ˈˌː]", "", espeak().phonemes(text, language)).count(sound) == count


@pytest.mark.parametrize("text", ["Wait..", "x ¡ b", "\x01B1 a", "\x0120Y a"])
def test_no_text_changes_how_the_next_is_read(text):
    innocent = "It is, as they say (at times), a fine day for it/them"
    expected = espeak().phonemes(innocent, "en")
    espeak().phonemes(text, "en")
    assert espeak().phonemes(innocent, "en") == expected


def test_a_language_that_comes_without_its_rules_is_refused():
    with pytest.raises(SpeechError, match="'fo' is not one that espeak-ng knows"):
        espeak().phonemes("Hey ⋱", "fo")


def test_awkward_texts_are_spoken_in_every_language(say):
    for language in LANGUAGES:
        rng, last_word = random.Random(language), espeak().phonemes("384", language)
        for normalize in (True, False):
            for sentence in say(awkward_text(rng), language, 350, normalize=normalize):
                assert espeak().phonemes(f"{sentence}, 384", language).endswith(last_word), (language, sentence)
