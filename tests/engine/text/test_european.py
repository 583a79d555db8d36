"""German, Spanish, French, Italian, Portuguese and Dutch, and the minus sign everywhere.

Each line of `european.txt` is `language: written → spoken`, with `‖` between sentences. All are model-written and
model-labelled.
"""

import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from evenvox.engine.text.phonemes import espeak

LINES = (Path(__file__).parent / "european.txt").read_text(encoding="utf-8").splitlines()
READINGS = [re.fullmatch("(.+?): (.+) → (.+)", line).groups() for line in LINES]
LANGUAGES = sorted({language for language, _, _ in READINGS})
DEBRIS = [
    *"0129.,:/-–−%€$°ºª½x ",
    " 000",
    "9" * 40,
    "1. ",
    "Dr. ",
    " h",
    " Uhr",
    "er",
    "XV",
    " km",
    ", ",
    "٣",
    "ß",
    "İ",
]


def words(sentences):
    return re.findall(r"\w+", " ".join(sentences).lower())


@pytest.mark.parametrize(("language", "written", "spoken"), READINGS, ids=[line[:40] for line in LINES])
def test_readings_hold_whole_and_a_character_at_a_time(say, language, written, spoken):
    assert " ‖ ".join(say(written, language)).lower() == spoken.lower()
    assert words(say(list(written), language)) == words([spoken])


@pytest.mark.parametrize("language", LANGUAGES)
def test_damaged_text_keeps_its_words_however_it_is_cut_and_leaves_no_digit(speak, say, language):
    rng = random.Random(language)
    for _ in range(60):
        characters = list(rng.choice([" ", ", "]).join(written for _, written, _ in rng.choices(READINGS, k=3)))
        for _ in range(rng.randint(0, 15)):
            characters.insert(rng.randint(0, len(characters)), rng.choice(DEBRIS))
        text = "".join(characters)
        sentences = speak(text, language)
        spoken = [sentence.text for sentence in sentences]
        assert words(say(list(text), language)) == words(spoken), text
        assert not re.search("[0-9]", " ".join(spoken)), text
        assert all(word.start < word.end for sentence in sentences for word in sentence.words)


def test_each_written_word_is_timed_by_its_own_reading(speak):
    (sentence,) = speak("Am 3. Mai sind es -21 °C bei 20 km/h.", "de")
    assert [(word.text, sentence.text[word.start : word.end]) for word in sentence.words][1:] == [
        ("3.", "dritten"),
        ("Mai", "Mai"),
        ("sind", "sind"),
        ("es", "es"),
        ("-21", "minus einundzwanzig"),
        ("°C", "Grad Celsius"),
        ("bei", "bei"),
        ("20", "zwanzig"),
        ("km/h.", "Kilometern pro Stunde."),
    ]


@pytest.mark.parametrize("language", ["ar", "cs", "fi", "hi", "ka", "pl", "ru", "sw", "tr", "vi"])
def test_a_minus_sign_is_heard_in_languages_without_rules(say, language):
    plain, *signed = (espeak().phonemes(say(f"a {sign}5", language)[0], language) for sign in ("", "-", "−", "–"))
    assert len(set(signed)) == 1
    assert len(signed[0].split()) > len(plain.split())


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("pl", "Jest -5 stopni.", "Jest minus 5 stopni."),
        ("pl", "COVID-19 trwa 3-5 dni.", "COVID-19 trwa 3-5 dni."),
        ("pl", "Dziś jest 9 maja 2024.", "Dziś jest dziewiąty maja dwa tysiące dwudziestego czwartego."),
        (
            "pl",
            "Od 22 lipca 1993 r.",
            "Od dwudziestego drugiego lipca tysiąc dziewięćset dziewięćdziesiątego trzeciego roku.",
        ),
        ("ja", "気温は-5度です。", "気温はマイナス 5度です。"),
    ],
)
def test_languages_with_few_rules_change_only_signs_and_polish_dates(say, language, written, spoken):
    assert say(written, language) == [spoken]


def test_english_and_naming_a_language_load_no_other_language():
    program = (
        "import sys; from evenvox.engine.text import languages, load_language;"
        "load_language('en'); languages.find_language('de');"
        "print([name for name in sys.modules if 'babel' in name or 'european' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
