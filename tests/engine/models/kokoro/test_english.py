"""Kokoro's English, and the dictionaries that it comes from."""

import logging

import httpx
import pytest

from evenvox.engine.frontend.cast import Cast
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.models import open_card, prepare
from evenvox.engine.models.kokoro import dictionaries
from evenvox.engine.models.kokoro.english import open_dictionaries
from evenvox.engine.models.kokoro.phonemes import AMERICAN
from evenvox.engine.models.kokoro.published import MISAKI_WHEEL
from evenvox.engine.options import Options
from evenvox.engine.text import Sentence
from support.kokoro import card, misaki_wheel


def said(text, voice="af_heart", own_card=None):
    return (own_card or card()).narrator(voice, Options()).transcribe(Sentence(text, (), 0.0), False).phonemes


# The phonemes are the output of misaki 0.9.4.
@pytest.mark.parametrize(
    ("text", "american", "british"),
    [
        (
            "The owl flew to a barn, to eat in the dark.",
            "ði ˈWl flˈu tə ɐ bˈɑɹn, tʊ ˈit ɪn ðə dˈɑɹk.",
            "ði ˈWl flˈuː tə ɐ bˈɑːn, tʊ ˈiːt ɪn ðə dˈɑːk.",
        ),
        (
            "I am an heir, and that's who I am.",
            "ˌI ɐm ɐn ˈɛɹ, ænd ðˈæts hˌu ˌI æm.",
            "ˌI ɐm ɐn ˈɛː, and ðˈats hˌuː ˌI am.",
        ),
        (
            "Is that what he had? I know that he can.",
            "ˌɪz ðˈæt wˌʌt hi hˌæd? ˌI nˈO ðæt hi kˈæn.",
            "ˌɪz ðˈat wˌɒt hiː hˌad? ˌI nˈQ ðat hiː kˈan.",
        ),
        (
            '"Wait," she said—twice (or so); fine.',
            "“wˈAt,” ʃi sˈɛd—twˈIs (ɔɹ sˌO); fˈIn.",
            "“wˈAt,” ʃiː sˈɛd—twˈIs (ɔː sˌQ); fˈIn.",
        ),
        (
            "Nasa's unfriended emojis were retweeting.",
            "nˈæsəz ˌʌnfɹˈɛndᵻd ɪmˈOʤiz wɜɹ ɹitwˈiTɪŋ.",
            "nˈasəz ʌnfɹˈɛndɪd ɪmˈQʤiz wɜː ɹˌiːtwˈiːtɪŋ.",
        ),
        (
            "A well-kept, twenty-one-gun iPhone app.",
            "ɐ wˌɛlkˈɛpt, twˌɛntiwˈʌnɡˌʌn ˈIfˌOn ˈæp.",
            "ɐ wˌɛlkˈɛpt, twˈɛntiwˌʌnɡˈʌn ˈIfˌQn ˈap.",
        ),
        (
            "The FBI and NATO like HTML.",
            "ði ˌɛfbˌiˈI ænd nˈATO lˈIk ˌAʧtˌiˌɛmˈɛl.",
            "ði ˌɛfbˌiːˈI and nˈAtQ lˈIk ˌAʧtˌiːˌɛmˈɛl.",
        ),
        ("We Can Get a B in it.", "wˌi kˌæn ɡˌɛt ɐ bˈi ɪn ɪt.", "wˌiː kˌan ɡˌɛt ɐ bˈiː ɪn ɪt."),
        ("Zorblat met the Quenneths.", "zˈɔɹblæt mˈɛt ðə kwˈɛnəθs.", "zˈɔːblat mˈɛt ðə kwˈɛnəθs."),
    ],
)
def test_phonemes_are_those_of_misaki(text, american, british):
    assert (said(text), said(text, "bf_emma")) == (american, british)


@pytest.mark.parametrize("voice", ["af_heart", "bf_emma"])
def test_t_and_sh_stay_apart(voice):
    assert said("a hotshot in a nutshell", voice).count("tʃ") == 2


def test_letters_are_said_as_the_text_reader_writes_them():
    assert said("six A-M, I A-E A, G P U's") == "sˈɪks ˈA ˈɛm, ˈI ˈA ˈi ˈA, ʤˈi pˈi jˈuz"


@pytest.mark.parametrize(
    ("text", "phonemes"),
    [
        ("He left—fast -- and ran - far (home).", "hˌi lˈɛft—fˈæst — ænd ɹˈæn — fˈɑɹ, hˈOm."),
        ("Nice (/niːs/) is big.", "nˈIs, nis, ɪz bˈɪɡ."),
    ],
)
def test_dashes_reach_the_model_and_a_transcriptions_slashes_do_not(text, phonemes):
    cast, stream = Cast.open(Catalog([card()]), Options())
    stream.push(text)
    stream.flush()
    assert cast.lead.narrator.transcribe(stream.pop(), with_spans=True).phonemes == phonemes


def test_marks_alone_are_not_spoken_and_signs_are():
    assert said('"..." —') == ""
    assert said("-5 % + 3.5") == "mˈInəs fˈIv pəɹsˈɛnt plˈʌs θɹˈi pYnt fˈIv"


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """An empty cache, and no network. Returns a list that gains an entry at each attempt to use it."""
    misaki_wheel()
    attempts = []

    def get(url, **_):
        attempts.append(url)
        raise httpx.ConnectError("no network")

    monkeypatch.setenv("EVENVOX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(httpx, "get", get)
    return attempts


def test_a_copy_of_the_wheel_needs_no_network_and_is_read_once(offline, tmp_path):
    (tmp_path / MISAKI_WHEEL).symlink_to(misaki_wheel())
    dictionaries.prepare([tmp_path])
    dictionaries.prepare([])
    assert set(open_dictionaries()) == {"en-us", "en-gb"}
    assert offline == []
    with dictionaries.location().open("r+b") as file:
        file.seek(2**20)
        file.write(b"damage")
    assert open_dictionaries() == {}


def test_without_the_dictionaries_a_start_warns_and_says_what_to_do(offline, tmp_path, caplog):
    dictionaries.prepare([tmp_path])
    (tmp_path / MISAKI_WHEEL).write_text("<html>")
    dictionaries.prepare([tmp_path])
    unreachable, damaged = (record.message for record in caplog.records if record.levelno == logging.WARNING)
    assert f"put {MISAKI_WHEEL} beside the model" in unreachable
    assert "does not match the checksum" in damaged


def test_seeded_weights_fetch_nothing_and_speak_through_espeak(offline):
    seeded = open_card(prepare("kokoro", seeded=True))
    assert said("It is in the box.", own_card=seeded) == AMERICAN.phonemes("It is in the box.")
    assert offline == []
